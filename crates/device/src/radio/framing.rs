//! What a radio puts around an IP packet, where a capture shows another link's header.

/// A QoS data frame's header and checksum, SNAP, and CCMP's header and tag (IEEE 802.11).
const WIFI_HEADER_BYTES: u64 = 26 + 4 + 8 + 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Framing {
    /// A radio with only the four states has its figures from frames as a capture shows them.
    #[default]
    AsCaptured,
    /// A modem's rates are those of IP's bytes.
    BareIp,
    Wifi,
}

impl Framing {
    /// The bytes that the radio carries of so many frames, of whose `bytes` so many are the link's.
    pub fn on_air(self, frames: u64, bytes: u64, link_bytes: u64) -> u64 {
        match self {
            Self::AsCaptured => bytes,
            Self::BareIp => bytes.saturating_sub(link_bytes),
            Self::Wifi => bytes.saturating_sub(link_bytes) + frames * WIFI_HEADER_BYTES,
        }
    }
}
