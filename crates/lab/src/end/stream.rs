//! A UDP stream from the server, and the client's count of what arrives.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wiretoll_phases::Security;
use wiretoll_study::{Mode, Params, StreamCount};

use super::datagrams::to_async;
use super::stage::Stage;
use crate::messages::ADDRESSES;

pub const CLIENT_PORT: u16 = 45_001;

/// The frame bytes that one datagram takes in the clear.
fn wire_bytes(params: &Params) -> f64 {
    let udp = f64::from(params.datagram.unwrap_or(0) + 8);
    udp + 34.0 * (udp / f64::from((params.mtu - 20) / 8 * 8)).ceil()
}

/// A tunnel that has to be dialled, like a real network, carries nothing until the client has spoken.
fn client_asks(params: &Params) -> bool {
    params.negotiates()
        || params.mode == Some(Mode::L2tp)
        || params.security == Security::Wireguard
        || params.lab.is_real()
}

pub async fn send(stage: &Stage) -> Result<StreamCount> {
    let (params, socket) = (&stage.job.params, to_async(stage.sockets[0].try_clone()?)?);
    let (datagram, duration) =
        (vec![0x55; params.datagram.unwrap_or(0) as usize], params.duration.unwrap_or(0.0));
    // The link gives a sender no push-back, so that `max` is paced at the most that it carries.
    let period = params
        .send_rate
        .map(|rate| 8.0 * datagram.len() as f64 / rate)
        .or(params.rate.map(|rate| 8.0 * wire_bytes(params) / rate));
    let client = match client_asks(params) {
        true => socket.recv_from(&mut [0]).await?.1,
        false => SocketAddr::from((ADDRESSES.client, CLIENT_PORT)),
    };
    let (started, mut sent) = (Instant::now(), 0);
    loop {
        let due = period.map_or(started.elapsed().as_secs_f64(), |period| period * sent as f64);
        if due >= duration {
            return Ok(StreamCount { sent, ..StreamCount::default() });
        }
        if let Some(wait) = Duration::from_secs_f64(due).checked_sub(started.elapsed()) {
            tokio::time::sleep(wait).await;
        }
        socket.send_to(&datagram, client).await.context("sending failed")?;
        sent += 1;
    }
}

/// Listens for the stream's length, and then until the link's queue has run dry.
pub async fn receive(stage: &Stage) -> Result<StreamCount> {
    let (params, socket) = (&stage.job.params, to_async(stage.sockets[0].try_clone()?)?);
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    stage.ports.borrow_mut().push(socket.local_addr()?.port());
    while client_asks(params) {
        socket.send_to(&[0], stage.job.server(0)).await?;
        let patience = Duration::from_secs_f64(1.0 + 4.0 * params.rtt);
        if tokio::time::timeout(patience, socket.peek_sender()).await.is_ok() {
            break;
        }
    }
    let period = params
        .send_rate
        .map_or(0.0, |rate| 8.0 * f64::from(params.datagram.unwrap_or(0)) / rate)
        .min(params.duration.unwrap_or(0.0));
    let quiet = Duration::from_secs_f64(
        0.2 + period
            + params.rtt
            + params.rate.map_or(0.0, |rate| 20.0 * 8.0 * wire_bytes(params) / rate),
    );
    let sent_by = Instant::now() + Duration::from_secs_f64(params.duration.unwrap_or(0.0));
    let (mut buffer, mut received, mut span) = (vec![0; 1 << 16], 0, None);
    while let Ok(Ok(_)) = tokio::time::timeout_at(
        (sent_by.max(Instant::now()) + quiet).into(),
        socket.recv(&mut buffer),
    )
    .await
    {
        let now = Instant::now();
        (received, span) = (received + 1, Some((span.map_or(now, |(first, _)| first), now)));
    }
    let span_s = span.map_or(0.0, |(first, last)| (last - first).as_secs_f64());
    Ok(StreamCount { received, span_s, ..StreamCount::default() })
}
