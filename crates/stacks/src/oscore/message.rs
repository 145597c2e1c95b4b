//! What of a CoAP message is sealed, and what stays outside (RFC 8613, 4 and 6).

use anyhow::Result;
use coap_lite::{CoapOption, MessageClass, Packet};

use super::context::LONGEST_PARTIAL_IV;

/// Proxies need these. All other options are sealed, the blocks' too.
const OUTER_OPTIONS: [CoapOption; 3] =
    [CoapOption::UriHost, CoapOption::UriPort, CoapOption::ProxyScheme];
/// CoAP's header without a token, and the place of the code in it.
const HEADER_BYTES: usize = 4;
const CODE_AT: usize = 1;
const VERSION_1: u8 = 0x40;

// The first byte of the OSCORE option. An id context, and the reserved bits, are not taken.
const PARTIAL_IV_LEN: u8 = 0b0111;
const HAS_KID: u8 = 0b1000;

/// The value of the OSCORE option.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Label {
    /// Empty if there is none.
    pub partial_iv: Vec<u8>,
    /// The sender's id.
    pub kid: Option<Vec<u8>>,
}

impl Label {
    pub fn read(value: &[u8]) -> Option<Self> {
        let Some((&flags, rest)) = value.split_first() else { return Some(Self::default()) };
        let len = usize::from(flags & PARTIAL_IV_LEN);
        if flags & !(PARTIAL_IV_LEN | HAS_KID) != 0 || len > LONGEST_PARTIAL_IV {
            return None;
        }
        let (partial_iv, kid) = rest.split_at_checked(len)?;
        let kid = if flags & HAS_KID != 0 { Some(kid.into()) } else { None };
        Some(Self { partial_iv: partial_iv.into(), kid })
    }

    fn write(&self) -> Vec<u8> {
        if *self == Self::default() {
            return Vec::new();
        }
        let has_kid = if self.kid.is_some() { HAS_KID } else { 0 };
        let mut value = vec![has_kid | self.partial_iv.len() as u8];
        value.extend(&self.partial_iv);
        value.extend(self.kid.iter().flatten());
        value
    }
}

/// The code, the inner options and the payload.
pub fn plaintext_of(message: &Packet) -> Result<Vec<u8>> {
    let mut inner = message.clone();
    inner.set_token(Vec::new());
    for option in OUTER_OPTIONS {
        inner.clear_option(option);
    }
    let bytes = inner.to_bytes_unlimited()?;
    Ok([&[bytes[CODE_AT]], &bytes[HEADER_BYTES..]].concat())
}

/// The message that travels in place of `message`.
pub fn outer(message: &Packet, code: MessageClass, label: &Label, sealed: Vec<u8>) -> Packet {
    let mut outer = Packet::new();
    outer.header.code = code;
    copy_outside(message, &mut outer);
    outer.add_option(CoapOption::Oscore, label.write());
    outer.payload = sealed;
    outer
}

/// The message that `outer` stood for.
pub fn inner(outer: &Packet, plaintext: &[u8]) -> Option<Packet> {
    let (&code, rest) = plaintext.split_first()?;
    let mut inner = Packet::from_bytes(&[&[VERSION_1, code, 0, 0], rest].concat()).ok()?;
    copy_outside(outer, &mut inner);
    Some(inner)
}

fn copy_outside(from: &Packet, to: &mut Packet) {
    to.header.set_type(from.header.get_type());
    to.header.message_id = from.header.message_id;
    to.set_token(from.get_token().into());
    for option in OUTER_OPTIONS {
        if let Some(values) = from.get_option(option) {
            to.set_option(option, values.clone());
        }
    }
}
