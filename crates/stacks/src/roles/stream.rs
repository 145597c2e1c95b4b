//! A UDP stream from the server, and the client's count of what arrives.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::ReadBuf;
use wiretoll_study::{Link, Stream, StreamCount};

use crate::datagrams::{DATAGRAM_BYTES, SOCKET_BYTES};
use crate::hosts::ADDRESSES;
use crate::stage::Stage;
use crate::supplies::{Binding, Datagrams};

/// Where the stream goes on an emulated link.
pub const STREAM_CLIENT_PORT: u16 = 45_001;

const PAYLOAD_BYTE: u8 = 0x55;
const BITS_PER_BYTE: f64 = 8.0;
/// The client asks again after this long, and so many round trips.
const ASKING_S: f64 = 1.0;
const ASKING_ROUND_TRIPS: f64 = 4.0;
/// The silence that ends the stream has this margin, and time for so many datagrams on the link.
const QUIET_S: f64 = 0.2;
const QUIET_DATAGRAMS: f64 = 20.0;

/// The frame bytes that one datagram takes in the clear.
fn wire_bytes(stream: &Stream, link: &Link) -> f64 {
    const UDP_HEADER: u32 = 8;
    const IP_HEADER: u32 = 20;
    const ETHERNET_HEADER: u32 = 14;
    const FRAGMENT_UNIT: u32 = 8;
    let udp_bytes = stream.datagram + UDP_HEADER;
    let fragment_bytes = (link.mtu - IP_HEADER) / FRAGMENT_UNIT * FRAGMENT_UNIT;
    let fragments = udp_bytes.div_ceil(fragment_bytes);
    f64::from(udp_bytes + (ETHERNET_HEADER + IP_HEADER) * fragments)
}

/// The time from one datagram to the next, if the study sets a rate.
fn set_period_s(stream: &Stream) -> Option<f64> {
    Some(BITS_PER_BYTE * f64::from(stream.datagram) / stream.send_rate_bps?)
}

/// The time that one datagram takes on a link that has a rate.
fn airtime_s(stream: &Stream, link: &Link) -> Option<f64> {
    Some(BITS_PER_BYTE * wire_bytes(stream, link) / link.rates().down_bps?)
}

async fn send_to(socket: &dyn Datagrams, datagram: &[u8], to: SocketAddr) -> io::Result<usize> {
    poll_fn(|context| socket.poll_send(context, datagram, to)).await
}

/// Returns the sender.
async fn receive_from(socket: &dyn Datagrams, buffer: &mut [u8]) -> io::Result<SocketAddr> {
    poll_fn(|context| socket.poll_receive(context, &mut ReadBuf::new(buffer))).await
}

pub async fn send(stage: &Stage, stream: &Stream) -> Result<StreamCount> {
    let clock = stage.clock();
    let socket = stage.network().datagrams(Binding::Listening { host: 0 })?;
    let datagram = vec![PAYLOAD_BYTE; stream.datagram as usize];
    // The link gives a sender no push-back, so that `max` is paced at the most that it carries.
    let period_s = set_period_s(stream).or(airtime_s(stream, &stage.trial.route.link));
    let client = if stage.trial.client_speaks_first {
        receive_from(&*socket, &mut [0]).await?
    } else {
        SocketAddr::from((ADDRESSES.client, STREAM_CLIENT_PORT))
    };
    let started = clock.now();
    let mut sent = 0;
    loop {
        let elapsed = clock.now() - started;
        let due_s = period_s.map_or(elapsed.as_secs_f64(), |period_s| period_s * sent as f64);
        if due_s >= stream.duration_s {
            return Ok(StreamCount { sent, ..StreamCount::default() });
        }
        let due = started + Duration::from_secs_f64(due_s);
        if due > clock.now() {
            clock.sleep_until(due).await;
        }
        send_to(&*socket, &datagram, client).await.context("sending failed")?;
        sent += 1;
    }
}

/// Listens for the stream's length, and then until the link's queue has run dry.
pub async fn receive(stage: &Stage, stream: &Stream) -> Result<StreamCount> {
    let clock = stage.clock();
    let socket = stage.network().datagrams(Binding::Listening { host: 0 })?;
    socket.reserve(SOCKET_BYTES)?;
    stage.note_port(socket.local_port()?);
    if stage.trial.client_speaks_first {
        ask(stage, &*socket).await?;
    }
    let quiet = longest_silence(stream, &stage.trial.route.link);
    let sent_by = clock.now() + Duration::from_secs_f64(stream.duration_s);
    let mut buffer = vec![0; DATAGRAM_BYTES];
    let mut count = StreamCount::default();
    let mut first_arrival = None;
    loop {
        let deadline = sent_by.max(clock.now()) + quiet;
        let next = clock.timeout_at(deadline, receive_from(&*socket, &mut buffer)).await;
        if !matches!(next, Some(Ok(_))) {
            return Ok(count);
        }
        let now = clock.now();
        let first = *first_arrival.get_or_insert(now);
        count.received += 1;
        count.span_s = (now - first).as_secs_f64();
    }
}

/// Asks for the stream until it begins.
async fn ask(stage: &Stage, socket: &dyn Datagrams) -> Result<()> {
    let patience = Duration::from_secs_f64(ASKING_S + ASKING_ROUND_TRIPS * stage.trial.rtt_s());
    loop {
        send_to(socket, &[0], stage.destination(0)).await?;
        let arrival = poll_fn(|context| socket.poll_peek(context));
        if stage.clock().timeout(patience, arrival).await.is_some() {
            return Ok(());
        }
    }
}

fn longest_silence(stream: &Stream, link: &Link) -> Duration {
    let period_s = set_period_s(stream).unwrap_or(0.0).min(stream.duration_s);
    let queued_s = QUIET_DATAGRAMS * airtime_s(stream, link).unwrap_or(0.0);
    Duration::from_secs_f64(QUIET_S + period_s + link.longest_rtt_s() + queued_s)
}
