//! The headers of QUIC packets (RFC 9000, section 17).

use wiretoll_capture::View;

pub(super) const VERSION_NEGOTIATION: u32 = 0;
pub(super) const V1: u32 = 1;
pub(super) const V2: u32 = 0x6b33_43cf;
pub(super) const DRAFT_29: u32 = 0xff00_001d;
pub(super) const DRAFT_32: u32 = 0xff00_0020;

/// In a packet's first byte.
pub(super) const IS_LONG: u8 = 0x80;
const MAX_ID_LEN: usize = 20;

/// Each level has its own keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Initial,
    ZeroRtt,
    Handshake,
    OneRtt,
}

impl Level {
    pub const COUNT: usize = 4;

    fn of_long_header(first: u8, version: u32) -> Option<Self> {
        let kind = (first >> 4) & 0b11;
        match (version, kind) {
            (VERSION_NEGOTIATION, _) | (V2, 0) => None,
            (V2, 1) | (_, 0) => Some(Self::Initial),
            (V2, 2) | (_, 1) => Some(Self::ZeroRtt),
            (V2, 3) | (_, 2) => Some(Self::Handshake),
            _ => None,
        }
    }

    /// Whether its packets carry nothing but the handshake.
    pub fn is_handshake(self) -> bool {
        matches!(self, Self::Initial | Self::Handshake)
    }
}

pub(super) struct Header<'a> {
    /// `None` for Retry and Version Negotiation, which have no protected payload.
    pub level: Option<Level>,
    pub version: u32,
    pub destination: &'a [u8],
    pub source: &'a [u8],
    /// The offset of the packet number.
    pub number_at: usize,
    /// Of the whole packet.
    pub len: usize,
}

impl<'a> Header<'a> {
    pub fn long(payload: View<'a>) -> Option<Self> {
        let mut cursor = payload.cursor();
        let first = cursor.u8().filter(|first| first & IS_LONG != 0)?;
        let version = cursor.u32()?;
        let destination = cursor.vec8().filter(|id| id.len() <= MAX_ID_LEN)?;
        let source = cursor.vec8().filter(|id| id.len() <= MAX_ID_LEN)?;
        let level = Level::of_long_header(first, version);
        let mut header =
            Self { level, version, destination, source, number_at: 0, len: payload.len };
        if level == Some(Level::Initial) {
            let token_len = cursor.varint()?;
            cursor.take(token_len.try_into().ok()?)?;
        }
        if level.is_some() {
            let len = usize::try_from(cursor.varint()?).ok()?;
            header.number_at = payload.offset_of(cursor);
            header.len = header.number_at.checked_add(len)?;
        }
        Some(header)
    }

    /// A short header gives neither the version nor any length.
    pub fn short(payload: View, version: u32, id_len: usize) -> Self {
        Self {
            level: Some(Level::OneRtt),
            version,
            destination: &[],
            source: &[],
            number_at: 1 + id_len,
            len: payload.len,
        }
    }
}
