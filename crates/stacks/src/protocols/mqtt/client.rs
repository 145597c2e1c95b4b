//! The client of MQTT.

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use mqtt_protocol_core::mqtt::packet::{Packet, Qos, SubEntry, SubOpts, v3_1_1 as v3};
use mqtt_protocol_core::mqtt::result_code::ConnectReturnCode;
use wiretoll_study::Failure;

use super::connection::{Connection, Message, qos_of, refused};
use crate::failing::UNKNOWN_CLIENT;
use crate::progress::Progress;
use crate::protocols::driver::Speaker;
use crate::protocols::transports::connect_tcp;
use crate::site::{Check, Exchange};
use crate::stage::Stage;

/// A client's id has four digits, so that its length never varies.
const CLIENT_IDS: u16 = 10_000;
const NO_KEEP_ALIVE: u16 = 0;

struct Client {
    connection: Connection,
    qos: Option<Qos>,
}

pub async fn connect(stage: &Stage, host: u32) -> Result<Box<dyn Speaker>> {
    // MQTT has its own pings, so TCP sends none.
    let wire = connect_tcp(stage, host, None).await?;
    let mut connection = Connection::new(wire, Progress::default());
    let name = if stage.failure() == Some(Failure::Login) { UNKNOWN_CLIENT } else { "device" };
    let id = format!("{name}-{:04}", stage.random().number() % CLIENT_IDS);
    let keep_alive_s = stage.trial.keep_alive_s().map_or(NO_KEEP_ALIVE, |time| time.ceil() as u16);
    let hello = v3::Connect::builder().client_id(id).map_err(refused)?;
    let hello = hello.clean_session(true).keep_alive(keep_alive_s).build().map_err(refused)?;
    connection.send(hello).await?;
    match connection.next().await? {
        Some(Packet::V3_1_1Connack(answer))
            if answer.return_code() == ConnectReturnCode::Accepted =>
        {
            Ok(Box::new(Client { connection, qos: qos_of(&stage.trial) }))
        }
        _ => bail!("the broker refused the connection"),
    }
}

impl Client {
    async fn next(&mut self) -> Result<Packet> {
        self.connection.next().await?.context("the broker closed")
    }

    async fn exchange(&mut self, exchange: &Exchange) -> Result<Vec<u8>> {
        let topic = exchange.path.trim_start_matches('/');
        let mut check = Check::new(exchange.expected);
        if let Some(size) = exchange.upload {
            self.publish(topic, size).await?;
        } else {
            let message = self.subscribe(topic).await?;
            check.feed(message.payload().as_slice())?;
        }
        check.finish()
    }

    /// Passes over all other packets.
    async fn wait_for(&mut self, is_wanted: fn(&Packet) -> bool) -> Result<()> {
        while !is_wanted(&self.next().await?) {}
        Ok(())
    }

    async fn publish(&mut self, topic: &str, size: u64) -> Result<()> {
        let qos = self.qos.unwrap_or(Qos::AtLeastOnce);
        self.connection.publish(Message { topic, size, qos, is_retained: false }).await?;
        match qos {
            Qos::AtMostOnce => self.connection.flush().await,
            Qos::AtLeastOnce => self.wait_for(|next| matches!(next, Packet::V3_1_1Puback(_))).await,
            Qos::ExactlyOnce => {
                self.wait_for(|next| matches!(next, Packet::V3_1_1Pubcomp(_))).await
            }
        }
    }

    /// Returns the topic's first message, once that is acknowledged as its QoS asks.
    async fn subscribe(&mut self, topic: &str) -> Result<v3::Publish> {
        let id = self.connection.new_packet_id()?;
        let options = SubOpts::new().set_qos(self.qos.unwrap_or(Qos::AtMostOnce));
        let entry = SubEntry::new(topic, options).map_err(refused)?;
        let request = v3::Subscribe::builder().packet_id(id).entries(vec![entry]);
        self.connection.send(request.build().map_err(refused)?).await?;
        let message = loop {
            if let Packet::V3_1_1Publish(message) = self.next().await? {
                break message;
            }
        };
        if message.qos() == Qos::ExactlyOnce {
            self.wait_for(|next| matches!(next, Packet::V3_1_1Pubrel(_))).await?;
        }
        self.connection.flush().await?;
        Ok(message)
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        self.exchange(exchange).boxed_local()
    }

    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async {
            self.connection.send(v3::Pingreq::new()).await?;
            self.wait_for(|next| matches!(next, Packet::V3_1_1Pingresp(_))).await
        }
        .boxed_local()
    }

    fn close(mut self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        async move {
            self.connection.send(v3::Disconnect::new()).await?;
            self.connection.close().await
        }
        .boxed_local()
    }
}
