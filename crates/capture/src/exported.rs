//! Wireshark's exported PDUs, in which a modem's trace is saved. Tags stand before each payload,
//! and one of them names its protocol.

use crate::View;

const END_OF_TAGS: u16 = 0;
const PROTOCOL_NAME: u16 = 12;
const TAG_HEADER_BYTES: usize = 4;

/// Which way an IP packet of a modem's trace went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    Up,
    Down,
    /// Classic pcap has no place for the direction, and some pcapng files leave it out.
    Unstated,
}

impl Crossing {
    /// From the flags of a pcapng packet block.
    pub fn of_flags(flags: u32) -> Self {
        const DIRECTION_BITS: u32 = 0b11;
        const INBOUND: u32 = 1;
        const OUTBOUND: u32 = 2;
        match flags & DIRECTION_BITS {
            INBOUND => Self::Down,
            OUTBOUND => Self::Up,
            _ => Self::Unstated,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Ip,
    Ethernet,
    /// A command to the modem, or its answer.
    At,
    /// What the modem and the core network say to each other (TS 24.301).
    Nas,
    /// What the modem and the base station say to each other (TS 36.331).
    Rrc {
        channel: RrcChannel,
        is_nb_iot: bool,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RrcChannel {
    CommonUp,
    CommonDown,
    DedicatedUp,
    DedicatedDown,
    /// System information and paging.
    Broadcast,
}

#[derive(Clone, Copy, Debug)]
pub struct Exported<'a> {
    pub content: Content,
    pub payload: View<'a>,
}

impl<'a> Exported<'a> {
    /// `None` if the tags are damaged or cut off.
    pub fn parse(frame: View<'a>) -> Option<Self> {
        let mut name: &[u8] = &[];
        let mut payload = frame;
        loop {
            let mut cursor = payload.cursor();
            let kind = cursor.u16()?;
            let value = cursor.vec16()?;
            payload = payload.skip(TAG_HEADER_BYTES + value.len())?;
            match kind {
                PROTOCOL_NAME => name = value,
                END_OF_TAGS => break,
                _ => {}
            }
        }
        let name = str::from_utf8(name).unwrap_or("").trim_end_matches('\0');
        let mut content = content_named(name);
        // Nordic's converter has been seen to call a NAS message `ip`.
        if content == Content::Ip && !has_ip_length(payload) && starts_like_nas(payload) {
            content = Content::Nas;
        }
        Some(Self { content, payload })
    }
}

fn content_named(name: &str) -> Content {
    match name {
        "ip" | "ipv4" | "ipv6" => Content::Ip,
        "eth" | "eth_withoutfcs" | "eth_withfcs" | "eth_maybefcs" => Content::Ethernet,
        "at" => Content::At,
        "nas-eps" | "nas-eps_plain" => Content::Nas,
        _ => rrc_named(name).unwrap_or(Content::Unknown),
    }
}

/// Wireshark has two spellings, such as `lte_rrc.dl_dcch.nb` and `lte-rrc.dl.dcch.nb`.
fn rrc_named(name: &str) -> Option<Content> {
    let channel = name.strip_prefix("lte_rrc.").or(name.strip_prefix("lte-rrc."))?;
    let narrowband = channel.strip_suffix(".nb");
    let channel = match narrowband.unwrap_or(channel) {
        "ul_ccch" | "ul.ccch" => RrcChannel::CommonUp,
        "dl_ccch" | "dl.ccch" => RrcChannel::CommonDown,
        "ul_dcch" | "ul.dcch" => RrcChannel::DedicatedUp,
        "dl_dcch" | "dl.dcch" => RrcChannel::DedicatedDown,
        _ => RrcChannel::Broadcast,
    };
    Some(Content::Rrc { channel, is_nb_iot: narrowband.is_some() })
}

/// The version alone proves little, since a NAS message may start with 0x47 or 0x62.
fn has_ip_length(payload: View) -> bool {
    const IPV6_HEADER_BYTES: usize = 40;
    let number = |high, low| usize::from(u16::from_be_bytes([high, low]));
    match *payload.captured {
        [0x40..=0x4f, _, high, low, ..] => number(high, low) == payload.len,
        [0x60..=0x6f, _, _, _, high, low, ..] => {
            IPV6_HEADER_BYTES + number(high, low) == payload.len
        }
        _ => false,
    }
}

/// By its protocol discriminator (TS 24.007, 11.2.3.1.1).
fn starts_like_nas(payload: View) -> bool {
    const SESSION_MANAGEMENT: u8 = 2;
    const MOBILITY_MANAGEMENT: u8 = 7;
    let discriminator = payload.captured.first().map(|first| first & 0x0f);
    matches!(discriminator, Some(SESSION_MANAGEMENT | MOBILITY_MANAGEMENT))
}
