//! MQTT 3.1.1, from mqtt-protocol-core. An upload is a PUBLISH at QoS 1. A download is a SUBSCRIBE
//! to the topic `N`, whose retained message has N bytes.

use std::collections::{HashSet, VecDeque};

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use mqtt_protocol_core::mqtt::common::Cursor;
use mqtt_protocol_core::mqtt::connection::Event;
use mqtt_protocol_core::mqtt::packet::{Packet, Qos, SubEntry, SubOpts, v3_1_1 as v3};
use mqtt_protocol_core::mqtt::prelude::*;
use mqtt_protocol_core::mqtt::result_code::{ConnectReturnCode, SubackReturnCode};
use mqtt_protocol_core::mqtt::{Connection, Version, role};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::site::{Check, Filler, Site};
use super::{Exchange, Speaker, hang_up};
use crate::end::Wire;
use crate::messages::Job;
use wiretoll_stacks::Progress;

const LARGEST_MESSAGE: u64 = 100_000_000;

/// Either end. The library acknowledges publications and pings by itself.
pub struct Client {
    wire: Wire,
    state: Connection<role::Any>,
    received: VecDeque<Packet>,
    buffer: Vec<u8>,
    /// Only a broker's is looked at.
    progress: Progress,
}

fn refused(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow::anyhow!("MQTT 3.1.1 was not followed: {error:?}")
}

impl Client {
    fn on(wire: Wire) -> Self {
        let mut state = Connection::new(Version::V3_1_1);
        state.set_auto_pub_response(true);
        state.set_auto_ping_response(true);
        Self {
            wire,
            state,
            received: VecDeque::new(),
            buffer: vec![0; 1 << 14],
            progress: Progress::default(),
        }
    }

    pub async fn new(wire: Wire, keep_alive: Option<f64>) -> Result<Self> {
        let (mut client, id) =
            (Self::on(wire), format!("device-{:04}", rand::random::<u16>() % 10_000));
        let connect = v3::Connect::builder().client_id(id).map_err(refused)?.clean_session(true);
        client
            .send(
                connect
                    .keep_alive(keep_alive.map_or(0, |time| time.ceil() as u16))
                    .build()
                    .map_err(refused)?,
            )
            .await?;
        match client.next().await? {
            Some(Packet::V3_1_1Connack(answer))
                if answer.return_code() == ConnectReturnCode::Accepted =>
            {
                Ok(client)
            }
            _ => bail!("the broker refused the connection"),
        }
    }

    async fn send(&mut self, packet: impl Into<Packet>) -> Result<()> {
        let events = self.state.send(packet.into());
        self.handle(events).await
    }

    async fn handle(&mut self, events: Vec<Event>) -> Result<()> {
        for event in events {
            match event {
                Event::RequestSendPacket { packet, .. } => {
                    if !matches!(packet, Packet::V3_1_1Pingresp(_)) {
                        self.progress.state().answered();
                    }
                    self.wire.write_all(&packet.to_continuous_buffer()).await?
                }
                Event::NotifyPacketReceived(packet) => self.received.push_back(packet),
                Event::NotifyError(error) => {
                    self.progress.fail(&refused(error).to_string());
                    return Err(refused(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `None` once the peer has closed.
    async fn next(&mut self) -> Result<Option<Packet>> {
        while self.received.is_empty() {
            self.wire.flush().await?;
            let len = self.wire.read(&mut self.buffer).await?;
            if len == 0 {
                break;
            }
            let (mut bytes, mut events) = (Cursor::new(&self.buffer[..len]), Vec::new());
            while bytes.position() < len as u64
                && !events.iter().any(|event| matches!(event, Event::NotifyError(_)))
            {
                let more = self.state.recv(&mut bytes);
                // Only a whole packet gives events.
                self.progress.state().in_request = more.is_empty();
                events.extend(more);
            }
            self.handle(events).await?;
        }
        Ok(self.received.pop_front())
    }

    async fn until<T>(&mut self, wanted: impl Fn(Packet) -> Option<T>) -> Result<T> {
        loop {
            if let Some(found) = wanted(self.next().await?.context("the broker closed")?) {
                return Ok(found);
            }
        }
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        async {
            let (topic, id) = (
                exchange.path.trim_start_matches('/'),
                self.state.acquire_packet_id().map_err(refused)?,
            );
            let mut check = Check::new(exchange.expected);
            if let Some(size) = exchange.upload {
                let publish = v3::Publish::builder()
                    .topic_name(topic)
                    .map_err(refused)?
                    .qos(Qos::AtLeastOnce)
                    .packet_id(id);
                self.send(
                    publish.payload(Filler::part(0, size as usize)).build().map_err(refused)?,
                )
                .await?;
                self.until(|packet| matches!(packet, Packet::V3_1_1Puback(_)).then_some(()))
                    .await?;
            } else {
                let entry = SubEntry::new(topic, SubOpts::new()).map_err(refused)?;
                self.send(
                    v3::Subscribe::builder()
                        .packet_id(id)
                        .entries(vec![entry])
                        .build()
                        .map_err(refused)?,
                )
                .await?;
                let message = self
                    .until(|packet| {
                        if let Packet::V3_1_1Publish(message) = packet {
                            Some(message)
                        } else {
                            None
                        }
                    })
                    .await?;
                check.feed(message.payload().as_slice())?;
            }
            check.finish()
        }
        .boxed_local()
    }

    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async {
            self.send(v3::Pingreq::new()).await?;
            self.until(|packet| matches!(packet, Packet::V3_1_1Pingresp(_)).then_some(())).await
        }
        .boxed_local()
    }

    fn close(mut self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        async move {
            self.send(v3::Disconnect::new()).await?;
            hang_up(self.wire).await
        }
        .boxed_local()
    }
}

pub async fn serve(wire: Wire, job: &Job, progress: Progress) -> Result<Wire> {
    let mut broker = Client { progress: progress.clone(), ..Client::on(wire) };
    let site = Site::of(job);
    // The publications at QoS 2 whose second round trip is still to come.
    let mut unreleased = HashSet::new();
    while let Some(packet) = broker.next().await? {
        match packet {
            Packet::V3_1_1Connect(_) => {
                let answer = v3::Connack::builder()
                    .session_present(false)
                    .return_code(ConnectReturnCode::Accepted);
                broker.send(answer.build().map_err(refused)?).await?;
            }
            Packet::V3_1_1Publish(message) => {
                let mut check = site.upload_check(message.topic_name());
                check.feed(message.payload().as_slice())?;
                check.finish()?;
                if message.qos() == Qos::ExactlyOnce {
                    unreleased.extend(message.packet_id());
                }
            }
            Packet::V3_1_1Pubrel(release) => {
                unreleased.remove(&release.packet_id());
            }
            Packet::V3_1_1Subscribe(request) => {
                let granted = vec![SubackReturnCode::SuccessMaximumQos0; request.entries().len()];
                broker
                    .send(
                        v3::Suback::builder()
                            .packet_id(request.packet_id())
                            .return_codes(granted)
                            .build()
                            .map_err(refused)?,
                    )
                    .await?;
                for topic in request
                    .entries()
                    .iter()
                    .map(|entry| entry.topic_filter().replace(['#', '+'], "any"))
                {
                    let size = site.size_at(&topic);
                    if size > LARGEST_MESSAGE {
                        let why = format!("a message of {size} bytes was asked for, over 100 MB");
                        progress.fail(&why);
                        bail!(why);
                    }
                    let message =
                        v3::Publish::builder().topic_name(topic).map_err(refused)?.retain(true);
                    broker
                        .send(
                            message
                                .payload(Filler::part(0, size as usize))
                                .build()
                                .map_err(refused)?,
                        )
                        .await?;
                }
            }
            Packet::V3_1_1Disconnect(_) => break,
            _ => {}
        }
        progress.state().open_exchanges = unreleased.len();
    }
    Ok(broker.wire)
}
