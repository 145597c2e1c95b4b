//! Recognises a packet by which its sender turns the other end away.

use wiretoll_capture::{Packet, Transport};

use super::port;
use crate::Refused;

pub(crate) fn refusal(packet: &Packet) -> Option<Refused> {
    let payload = packet.payload.captured;
    match packet.transport {
        Transport::Tcp(header) if header.rst => Some(Refused::Reset),
        Transport::Tcp(_) => mqtt_code(payload).map(Refused::Mqtt),
        Transport::Udp if packet.source.port == port::DNS => dns_code(payload).map(Refused::Dns),
        _ => None,
    }
}

/// Of a lone CONNACK that is no acceptance (MQTT 3.1.1 and 5.0, 3.2).
fn mqtt_code(payload: &[u8]) -> Option<u8> {
    const CONNACK: u8 = 0x20;
    const FIXED_HEADER_LEN: usize = 2;
    match *payload {
        [CONNACK, len, 0, code @ 1..=u8::MAX, ..]
            if FIXED_HEADER_LEN + usize::from(len) == payload.len() =>
        {
            Some(code)
        }
        _ => None,
    }
}

/// Of a response that is an error (RFC 1035, 4.1.1).
fn dns_code(payload: &[u8]) -> Option<u8> {
    const RESPONSE: u8 = 0x80;
    const CODE: u8 = 0x0f;
    let [_, _, flags, more_flags, ..] = *payload else { return None };
    let code = more_flags & CODE;
    if flags & RESPONSE != 0 && code != 0 { Some(code) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_but_zero_is_a_refusal_and_nothing_cut_short_is() {
        for code in 0..=u8::MAX {
            let connack = [0x20, 2, 0, code];
            let response = [0xab, 0xcd, 0x81, code];
            assert_eq!(mqtt_code(&connack).unwrap_or(0), code);
            assert_eq!(mqtt_code(&[0x20, 3, 0, code, 0]).unwrap_or(0), code);
            assert_eq!(mqtt_code(&[0x20, 2, 0, code, 0]), None);
            assert_eq!(dns_code(&response).unwrap_or(0), code % 16);
            assert_eq!(dns_code(&[0xab, 0xcd, 0x01, code]), None);
            for len in 0..connack.len() {
                assert_eq!((mqtt_code(&connack[..len]), dns_code(&response[..len])), (None, None));
            }
        }
    }
}
