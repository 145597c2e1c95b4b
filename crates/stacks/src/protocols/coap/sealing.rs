//! OSCORE on one of a client's connections, at the speed of its device.

use anyhow::Result;
use coap_lite::Packet;

use crate::computing::Cpu;
use crate::oscore::{Loan, Requester, Sent, edhoc};

pub struct Sealing {
    pub context: Held,
    pub cpu: Cpu,
    /// EDHOC's last message, which is to travel with the first request.
    pub message_3: Option<Vec<u8>>,
}

pub enum Held {
    /// From this connection's EDHOC.
    Own(Requester),
    Standing(Loan),
}

impl Sealing {
    pub async fn protect(&mut self, request: &Packet) -> Result<(Packet, Sent)> {
        let (mut protected, sent) = self.requester().protect(request)?;
        if let Some(message_3) = self.message_3.take() {
            edhoc::combine(&mut protected, &message_3);
        }
        self.spend_time_on(request).await?;
        Ok((protected, sent))
    }

    pub async fn open(&mut self, answer: &Packet, sent: &Sent) -> Result<Packet> {
        let opened = self.requester().open(answer, sent)?;
        self.spend_time_on(&opened).await?;
        Ok(opened)
    }

    fn requester(&mut self) -> &mut Requester {
        match &mut self.context {
            Held::Own(requester) => requester,
            Held::Standing(loan) => loan.requester(),
        }
    }

    /// On all of a message's bytes in the clear, since that is what the capture is priced by.
    async fn spend_time_on(&self, message: &Packet) -> Result<()> {
        self.cpu.protect(message.to_bytes_unlimited()?.len()).await;
        Ok(())
    }
}
