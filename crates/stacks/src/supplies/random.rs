//! What this crate's own code draws: CoAP's first message id, MQTT's client id and DTLS's cookie.
//! The libraries have their own sources.

pub trait Random {
    fn fill(&self, bytes: &mut [u8]);
}

impl dyn Random + '_ {
    pub fn bytes<const LEN: usize>(&self) -> [u8; LEN] {
        let mut bytes = [0; LEN];
        self.fill(&mut bytes);
        bytes
    }

    pub fn number(&self) -> u16 {
        u16::from_be_bytes(self.bytes())
    }
}
