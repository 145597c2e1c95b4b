//! MQTT's packets on a wire, at either end.

use std::collections::VecDeque;
use std::fmt::Debug;

use anyhow::{Result, anyhow};
use mqtt_protocol_core::mqtt::common::Cursor;
use mqtt_protocol_core::mqtt::connection::Event;
use mqtt_protocol_core::mqtt::packet::{Packet, Qos, v3_1_1 as v3};
use mqtt_protocol_core::mqtt::prelude::*;
use mqtt_protocol_core::mqtt::{self, Version, role};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::progress::Progress;
use crate::site::Filler;
use crate::trial::Trial;
use crate::wire::{Wire, hang_up};

const READ_BYTES: usize = 1 << 14;

/// The library acknowledges publications and pings by itself.
pub struct Connection {
    wire: Wire,
    state: mqtt::Connection<role::Any>,
    received: VecDeque<Packet>,
    buffer: Vec<u8>,
    /// Only a broker's is looked at.
    progress: Progress,
}

pub fn refused(error: impl Debug) -> anyhow::Error {
    anyhow!("MQTT 3.1.1 was not followed: {error:?}")
}

/// `None` where the study does not steer the client.
pub fn qos_of(trial: &Trial) -> Option<Qos> {
    Some(match trial.work.transfer()?.qos? {
        wiretoll_study::Qos::AtMostOnce => Qos::AtMostOnce,
        wiretoll_study::Qos::AtLeastOnce => Qos::AtLeastOnce,
        wiretoll_study::Qos::ExactlyOnce => Qos::ExactlyOnce,
    })
}

/// A publication of `size` bytes.
pub struct Message<'a> {
    pub topic: &'a str,
    pub size: u64,
    pub qos: Qos,
    pub is_retained: bool,
}

impl Connection {
    pub fn new(wire: Wire, progress: Progress) -> Self {
        let mut state = mqtt::Connection::new(Version::V3_1_1);
        state.set_auto_pub_response(true);
        state.set_auto_ping_response(true);
        Self { wire, state, received: VecDeque::new(), buffer: vec![0; READ_BYTES], progress }
    }

    pub fn new_packet_id(&mut self) -> Result<u16> {
        self.state.acquire_packet_id().map_err(refused)
    }

    pub async fn send(&mut self, packet: impl Into<Packet>) -> Result<()> {
        let events = self.state.send(packet.into());
        self.handle(events).await
    }

    pub async fn publish(&mut self, message: Message<'_>) -> Result<()> {
        let Message { topic, size, qos, is_retained } = message;
        let mut packet = v3::Publish::builder().topic_name(topic).map_err(refused)?;
        if qos != Qos::AtMostOnce {
            packet = packet.packet_id(self.new_packet_id()?);
        }
        let packet = packet.qos(qos).retain(is_retained).payload(Filler::part(0, size as usize));
        self.send(packet.build().map_err(refused)?).await
    }

    /// What is sent otherwise waits until an answer is read.
    pub async fn flush(&mut self) -> Result<()> {
        Ok(self.wire.flush().await?)
    }

    /// `None` once the peer has closed.
    pub async fn next(&mut self) -> Result<Option<Packet>> {
        while self.received.is_empty() {
            self.wire.flush().await?;
            let len = self.wire.read(&mut self.buffer).await?;
            if len == 0 {
                break;
            }
            let events = self.parse(len);
            self.handle(events).await?;
        }
        Ok(self.received.pop_front())
    }

    pub async fn close(self) -> Result<()> {
        hang_up(self.wire).await
    }

    /// Takes so many bytes from the buffer, or stops at the first error.
    fn parse(&mut self, len: usize) -> Vec<Event> {
        let mut bytes = Cursor::new(&self.buffer[..len]);
        let mut events = Vec::new();
        while bytes.position() < len as u64 {
            let more = self.state.recv(&mut bytes);
            // Only a whole packet gives events.
            self.progress.state().in_request = more.is_empty();
            let has_failed = more.iter().any(|event| matches!(event, Event::NotifyError(_)));
            events.extend(more);
            if has_failed {
                break;
            }
        }
        events
    }

    async fn handle(&mut self, events: Vec<Event>) -> Result<()> {
        for event in events {
            match event {
                Event::RequestSendPacket { packet, .. } => {
                    if !matches!(packet, Packet::V3_1_1Pingresp(_)) {
                        self.progress.state().answered();
                    }
                    self.wire.write_all(&packet.to_continuous_buffer()).await?;
                }
                Event::NotifyPacketReceived(packet) => self.received.push_back(packet),
                Event::NotifyError(error) => {
                    let error = refused(error);
                    self.progress.fail(&error.to_string());
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
