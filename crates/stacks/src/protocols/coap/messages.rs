//! CoAP's messages on a wire, at either end.

use anyhow::Result;
use coap_lite::{MessageClass, MessageType, Packet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use wiretoll_study::coap_block_bytes;

use crate::datagrams::DATAGRAM_BYTES;
use crate::trial::Trial;
use crate::wire::Wire;

pub fn block_size(trial: &Trial) -> usize {
    coap_block_bytes(trial.route.link.mtu)
}

pub fn empty(kind: MessageType, id: u16) -> Packet {
    let mut packet = Packet::new();
    packet.header.set_type(kind);
    packet.header.code = MessageClass::Empty;
    packet.header.message_id = id;
    packet
}

pub struct Messages {
    wire: Wire,
    buffer: Vec<u8>,
}

impl Messages {
    pub fn new(wire: Wire) -> Self {
        Self { wire, buffer: vec![0; DATAGRAM_BYTES] }
    }

    pub async fn send(&mut self, packet: &Packet) -> Result<()> {
        Ok(self.wire.write_all(&packet.to_bytes_unlimited()?).await?)
    }

    /// `None` once DTLS has closed. What is not CoAP is passed over.
    pub async fn next(&mut self) -> Result<Option<Packet>> {
        loop {
            let len = self.wire.read(&mut self.buffer).await?;
            if len == 0 {
                return Ok(None);
            }
            if let Ok(packet) = Packet::from_bytes(&self.buffer[..len]) {
                return Ok(Some(packet));
            }
        }
    }

    /// Sends DTLS's goodbye, if there is DTLS.
    pub async fn shut_down(&mut self) -> Result<()> {
        Ok(self.wire.shutdown().await?)
    }
}
