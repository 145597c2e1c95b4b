//! The server of MQTT.

use std::collections::HashSet;

use anyhow::{Result, bail};
use mqtt_protocol_core::mqtt::packet::{Packet, Qos, v3_1_1 as v3};
use mqtt_protocol_core::mqtt::result_code::{ConnectReturnCode, SubackReturnCode};

use super::connection::{Connection, Message, qos_of, refused};
use crate::failing::UNKNOWN_CLIENT;
use crate::progress::Progress;
use crate::site::Site;
use crate::stage::Stage;
use crate::wire::Wire;

const LARGEST_MESSAGE: u64 = 100_000_000;

struct Broker {
    connection: Connection,
    site: Site,
    /// What it grants a subscriber. Firmware, whose wishes the study does not know, gets 0.
    qos: Qos,
    progress: Progress,
    /// The publications at QoS 2 whose second round trip is still to come.
    unreleased: HashSet<u16>,
}

pub async fn serve(stage: &Stage, wire: Wire, progress: Progress) -> Result<()> {
    let mut broker = Broker {
        connection: Connection::new(wire, progress.clone()),
        site: Site::of(&stage.trial),
        qos: qos_of(&stage.trial).unwrap_or(Qos::AtMostOnce),
        progress,
        unreleased: HashSet::new(),
    };
    while let Some(packet) = broker.connection.next().await? {
        match packet {
            Packet::V3_1_1Connect(hello)
                if stage.failure().is_some() && hello.client_id().starts_with(UNKNOWN_CLIENT) =>
            {
                broker.answer(ConnectReturnCode::NotAuthorized).await?;
                break;
            }
            Packet::V3_1_1Connect(_) => broker.answer(ConnectReturnCode::Accepted).await?,
            Packet::V3_1_1Publish(message) => {
                broker.take(&message)?;
                stage.diary.note_upload();
            }
            Packet::V3_1_1Pubrel(release) => {
                broker.unreleased.remove(&release.packet_id());
            }
            Packet::V3_1_1Subscribe(request) => broker.subscribe(&request).await?,
            Packet::V3_1_1Disconnect(_) => break,
            _ => {}
        }
        broker.progress.state().open_exchanges = broker.unreleased.len();
    }
    broker.connection.close().await
}

impl Broker {
    async fn answer(&mut self, code: ConnectReturnCode) -> Result<()> {
        let answer = v3::Connack::builder().session_present(false).return_code(code);
        self.connection.send(answer.build().map_err(refused)?).await
    }

    fn take(&mut self, message: &v3::Publish) -> Result<()> {
        let mut check = self.site.upload_check(message.topic_name());
        check.feed(message.payload().as_slice())?;
        check.finish()?;
        if message.qos() == Qos::ExactlyOnce
            && let Some(id) = message.packet_id()
        {
            self.unreleased.insert(id);
        }
        Ok(())
    }

    async fn subscribe(&mut self, request: &v3::Subscribe) -> Result<()> {
        let code = match self.qos {
            Qos::AtMostOnce => SubackReturnCode::SuccessMaximumQos0,
            Qos::AtLeastOnce => SubackReturnCode::SuccessMaximumQos1,
            Qos::ExactlyOnce => SubackReturnCode::SuccessMaximumQos2,
        };
        let granted = vec![code; request.entries().len()];
        let answer = v3::Suback::builder().packet_id(request.packet_id()).return_codes(granted);
        self.connection.send(answer.build().map_err(refused)?).await?;
        for entry in request.entries() {
            // A message's topic may have no wildcard.
            self.send_retained(entry.topic_filter().replace(['#', '+'], "any")).await?;
        }
        Ok(())
    }

    async fn send_retained(&mut self, topic: String) -> Result<()> {
        let size = self.site.size_at(&topic);
        if size > LARGEST_MESSAGE {
            let why = format!("a message of {size} bytes was asked for, over 100 MB");
            self.progress.fail(&why);
            bail!(why);
        }
        let message = Message { topic: &topic, size, qos: self.qos, is_retained: true };
        self.connection.publish(message).await
    }
}
