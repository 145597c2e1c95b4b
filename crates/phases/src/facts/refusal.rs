//! A packet by which one end turns the other away.

use crate::Side;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Refusal {
    pub at_s: f64,
    pub from: Side,
    pub how: Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    /// TCP's RST.
    Reset,
    /// With the answer's RCODE.
    Dns(u8),
    /// With the CONNACK's code. It means something only as an MQTT broker's first answer.
    Mqtt(u8),
}
