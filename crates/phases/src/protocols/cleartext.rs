//! Recognises protocols that carry no security. Anything else stays `unknown`.

use crate::Protocol;

const OPENINGS: &[(&[u8], Protocol)] = &[
    (b"GET ", Protocol::Http),
    (b"POST ", Protocol::Http),
    (b"PUT ", Protocol::Http),
    (b"HEAD ", Protocol::Http),
    (b"DELETE ", Protocol::Http),
    (b"PATCH ", Protocol::Http),
    (b"OPTIONS ", Protocol::Http),
    (b"HTTP/1.", Protocol::Http),
    (b"PRI * HTTP/2", Protocol::H2c),
    (b"RTSP/1.", Protocol::Rtsp),
    (b"SIP/2.0", Protocol::Sip),
    (b"EHLO ", Protocol::Smtp),
    (b"HELO ", Protocol::Smtp),
    (b"* OK", Protocol::Imap),
    (b"+OK", Protocol::Pop3),
    (b"USER ", Protocol::Ftp),
    (b"AMQP\0", Protocol::Amqp),
];

/// The protocol that a stream's first bytes announce.
pub(crate) fn by_opening(start: &[u8]) -> Option<Protocol> {
    if let Some((_, protocol)) = OPENINGS.iter().find(|(opening, _)| start.starts_with(opening)) {
        return Some(*protocol);
    }
    if is_mqtt_connect(start) { Some(Protocol::Mqtt) } else { None }
}

fn is_mqtt_connect(start: &[u8]) -> bool {
    const CONNECT: u8 = 0x10;
    let has_name_at = |at: usize| {
        let name = start.get(at..).unwrap_or_default();
        name.starts_with(b"\0\x04MQTT") || name.starts_with(b"\0\x06MQIsdp")
    };
    // The length before the name takes one to four bytes.
    start.first() == Some(&CONNECT) && (2..=5).any(has_name_at)
}

/// A guess, which the datagram's content must bear out.
pub(crate) fn by_udp_port(port: u16) -> Option<Protocol> {
    Some(match port {
        53 => Protocol::Dns,
        67 | 68 | 546 | 547 => Protocol::Dhcp,
        69 => Protocol::Tftp,
        123 => Protocol::Ntp,
        137 | 138 => Protocol::Netbios,
        514 => Protocol::Syslog,
        1701 => Protocol::L2tp,
        1900 => Protocol::Ssdp,
        5060 => Protocol::Sip,
        5353 => Protocol::Mdns,
        5355 => Protocol::Llmnr,
        5683 => Protocol::Coap,
        _ => return None,
    })
}
