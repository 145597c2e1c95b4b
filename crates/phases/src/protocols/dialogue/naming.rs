//! Names a stream's protocol by its content. A port only says which weaker signs to look for.

use wiretoll_capture::Cursor;

use super::framing::{self, HTTP_2_PREFACE, MQTT_PINGREQ, MQTT_PINGRESP};
use crate::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Speaks(Protocol),
    /// Nothing that follows can name it.
    Opaque,
}

/// No other protocol starts a message so.
const SIGNATURES: &[(&[u8], Protocol)] = &[
    (b"HTTP/1.", Protocol::Http),
    (HTTP_2_PREFACE, Protocol::H2c),
    (b"RTSP/1.", Protocol::Rtsp),
    (b"SIP/2.0", Protocol::Sip),
    (b"EHLO ", Protocol::Smtp),
    (b"HELO ", Protocol::Smtp),
    (b"AMQP\0", Protocol::Amqp),
];
/// Other protocols have these verbs too, so the request's target must fit as well.
const METHODS: [&[u8]; 7] =
    [b"GET ", b"POST ", b"PUT ", b"HEAD ", b"DELETE ", b"PATCH ", b"OPTIONS "];
const TARGETS: &[(&[u8], Protocol)] = &[
    (b"/", Protocol::Http),
    (b"http://", Protocol::Http),
    (b"* HTTP/", Protocol::Http),
    (b"rtsp://", Protocol::Rtsp),
    (b"sip:", Protocol::Sip),
];
/// They count only as the first thing said, since Redis, for one, answers a command with `+OK`.
const GREETINGS: &[(&[u8], Protocol)] = &[(b"+OK", Protocol::Pop3), (b"* OK", Protocol::Imap)];

/// `own` and `other` are the first bytes of each direction.
pub(super) fn at_start(
    own: &[u8],
    other: &[u8],
    speaks_first: bool,
    ports: [u16; 2],
) -> Option<Verdict> {
    if is_tunnel_request(own) {
        return Some(Verdict::Opaque);
    }
    if speaks_first && let Some(protocol) = by_prefix(own, GREETINGS) {
        return Some(Verdict::Speaks(protocol));
    }
    if own.starts_with(b"USER ") && other.starts_with(b"220") {
        return Some(Verdict::Speaks(Protocol::Ftp));
    }
    by_message(own, ports).map(Verdict::Speaks)
}

/// For a piece that may or may not start a message. `is_first` of its direction in the capture.
pub(super) fn midway(piece: &[u8], is_first: bool, ports: [u16; 2]) -> Option<Verdict> {
    if is_tunnel_request(piece) {
        return Some(Verdict::Opaque);
    }
    if is_first && piece == [MQTT_PINGREQ, 0] {
        return Some(Verdict::Speaks(Protocol::Mqtt));
    }
    by_message(piece, ports).map(Verdict::Speaks)
}

/// What an HTTP proxy carries after this may be anything, secured or not.
fn is_tunnel_request(start: &[u8]) -> bool {
    start.starts_with(b"CONNECT ")
}

fn by_message(start: &[u8], ports: [u16; 2]) -> Option<Protocol> {
    if let Some(target) = METHODS.iter().find_map(|method| start.strip_prefix(*method)) {
        return by_prefix(target, TARGETS);
    }
    if is_mqtt_connect(start) {
        return Some(Protocol::Mqtt);
    }
    by_prefix(start, SIGNATURES).or_else(|| ports.into_iter().find_map(|port| on_port(port, start)))
}

fn by_prefix(start: &[u8], prefixes: &[(&[u8], Protocol)]) -> Option<Protocol> {
    prefixes.iter().find(|(prefix, _)| start.starts_with(prefix)).map(|(_, protocol)| *protocol)
}

/// The port's protocol, if a message bears it out.
fn on_port(port: u16, start: &[u8]) -> Option<Protocol> {
    match port {
        21 if is_numbered_reply(start) || start.starts_with(b"USER ") => Some(Protocol::Ftp),
        23 if is_telnet(start) => Some(Protocol::Telnet),
        25 | 587 if is_numbered_reply(start) => Some(Protocol::Smtp),
        53 if is_dns(start) => Some(Protocol::Dns),
        110 if start.starts_with(b"+OK") => Some(Protocol::Pop3),
        143 if start.starts_with(b"* OK") => Some(Protocol::Imap),
        502 if is_modbus(start) => Some(Protocol::Modbus),
        1883 if is_mqtt(start) => Some(Protocol::Mqtt),
        5683 | 5684 if is_coap(start) => Some(Protocol::Coap),
        _ => None,
    }
}

fn is_numbered_reply(start: &[u8]) -> bool {
    matches!(start, [b'1'..=b'5', b'0'..=b'5', b'0'..=b'9', b' ' | b'-', ..])
}

/// An option's negotiation (RFC 854), or a line of text that is not SSH's greeting.
fn is_telnet(start: &[u8]) -> bool {
    const SHORTEST_TEXT: usize = 6;
    let is_text = start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    matches!(start, [255, 250..=254, ..])
        || is_text && start.len() >= SHORTEST_TEXT && !start.starts_with(b"SSH-")
}

/// A length, an id, flags, one question, and three more counts (RFC 1035, section 4).
fn is_dns(start: &[u8]) -> bool {
    matches!(start, [_, _, _, _, _, _, 0, 1, _, _, 0, _, 0, _, ..])
}

/// A transaction's number, protocol 0, a length, a unit and a function.
fn is_modbus(start: &[u8]) -> bool {
    matches!(start, [_, _, 0, 0, 0, 2..=254, _, 1..=255, ..])
}

fn is_coap(start: &[u8]) -> bool {
    const CAPABILITIES: u8 = 0xe1;
    const LONGEST_TOKEN: usize = 8;
    let Some(header) = framing::coap(start) else { return false };
    let has_class = matches!(header.code >> 5, 0 | 2 | 4 | 5 | 7);
    header.token_len <= LONGEST_TOKEN
        && (header.code == CAPABILITIES || has_class && header.message_len == start.len())
}

fn is_mqtt_connect(start: &[u8]) -> bool {
    const CONNECT: u8 = 0x10;
    start.first() == Some(&CONNECT)
        && mqtt_string(start).is_some_and(|name| name == b"MQTT" || name == b"MQIsdp")
}

/// A ping, an acknowledgement, or a message to a topic.
fn is_mqtt(start: &[u8]) -> bool {
    const CONNACK: u8 = 0x20;
    const PUBACK: u8 = 0x40;
    const PUBLISH: u8 = 0x30;
    const LAST_PUBLISH: u8 = 0x3d;
    let is_topic = |topic: &[u8]| !topic.is_empty() && str::from_utf8(topic).is_ok();
    match start {
        [MQTT_PINGREQ | MQTT_PINGRESP, 0] | [CONNACK | PUBACK, 2, _, _] => true,
        [PUBLISH..=LAST_PUBLISH, ..] => mqtt_string(start).is_some_and(is_topic),
        _ => false,
    }
}

/// What the capture has of the string that follows a packet's type and length.
fn mqtt_string(packet: &[u8]) -> Option<&[u8]> {
    const LONGEST_LENGTH: usize = 4;
    const LAST_OF_LENGTH: u8 = 0x7f;
    let length = packet.get(1..)?;
    let last = length.iter().take(LONGEST_LENGTH).position(|byte| *byte <= LAST_OF_LENGTH)?;
    let mut body = Cursor(&length[last + 1..]);
    let len = u8::try_from(body.u16()?).ok()?;
    Some(body.take_up_to(len.into()))
}
