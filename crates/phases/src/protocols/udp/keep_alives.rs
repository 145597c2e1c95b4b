//! The keep-alives that go beside any protocol, to hold a NAT open.

use wiretoll_capture::{Nanos, View};

use crate::Phase;
use crate::ledger::Ledger;
use crate::protocols::datagram::Datagram;
use crate::time::SECOND;

// STUN's message types (RFC 8489, 5).
const BINDING_REQUEST: u16 = 0x0001;
const BINDING_INDICATION: u16 = 0x0011;
const BINDING_SUCCESS: u16 = 0x0101;

/// ICE has checked a path so long after a flow's start. Later checks only keep it (RFC 7675).
const CHECKED_WITHIN: Nanos = 2 * SECOND;

/// Whether a datagram says nothing. SIP's phones send line ends or zeros.
#[inline]
pub(super) fn is_filler(payload: View) -> bool {
    payload.len <= 1
        || (payload.is_whole() && matches!(payload.captured, b"\r\n" | b"\r\n\r\n" | [0, 0, 0, 0]))
}

/// The type of a STUN message.
#[inline]
pub(super) fn stun_type(payload: View) -> Option<u16> {
    const COOKIE: u32 = 0x2112_a442;
    let mut cursor = payload.cursor();
    let kind = cursor.u16()?;
    let _len = cursor.u16()?;
    if cursor.u32()? == COOKIE { Some(kind) } else { None }
}

#[derive(Default)]
pub(super) struct Stun {
    /// Each direction's latest request was a keep-alive.
    pinged: [bool; 2],
    has_guessed: bool,
}

impl Stun {
    /// Labels STUN's keep-alives, and returns whether the datagram is STUN at all.
    #[inline]
    pub fn read(&mut self, datagram: Datagram, ledger: &mut Ledger) -> bool {
        let Datagram { dir, start, time, payload } = datagram;
        let Some(kind) = stun_type(payload) else { return false };
        let is_keep_alive = match kind {
            BINDING_INDICATION => true,
            BINDING_REQUEST => {
                self.pinged[dir] = time - ledger.first > CHECKED_WITHIN;
                self.has_guessed |= self.pinged[dir];
                self.pinged[dir]
            }
            BINDING_SUCCESS => self.pinged[1 - dir],
            _ => false,
        };
        if is_keep_alive {
            ledger.label(dir, start, Phase::Idle);
        }
        true
    }

    pub fn has_guessed(&self) -> bool {
        self.has_guessed
    }
}
