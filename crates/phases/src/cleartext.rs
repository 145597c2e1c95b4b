//! Recognises protocols that carry no security. Anything else stays `unknown`.

/// Ports on which a stream joined half-way is searched for TLS records.
pub(crate) const TLS_PORTS: [u16; 9] = [443, 465, 636, 853, 993, 995, 5223, 8443, 8883];

const OPENINGS: &[(&[u8], &str)] = &[
    (b"GET ", "http"),
    (b"POST ", "http"),
    (b"PUT ", "http"),
    (b"HEAD ", "http"),
    (b"DELETE ", "http"),
    (b"PATCH ", "http"),
    (b"OPTIONS ", "http"),
    (b"HTTP/1.", "http"),
    (b"PRI * HTTP/2", "h2c"),
    (b"RTSP/1.", "rtsp"),
    (b"SIP/2.0", "sip"),
    (b"EHLO ", "smtp"),
    (b"HELO ", "smtp"),
    (b"* OK", "imap"),
    (b"+OK", "pop3"),
    (b"USER ", "ftp"),
    (b"AMQP\0", "amqp"),
];

/// The protocol that a stream's first bytes announce.
pub(crate) fn by_opening(start: &[u8]) -> Option<&'static str> {
    let is_mqtt = start.first() == Some(&0x10)
        && (2..=5).any(|at| {
            start.get(at..).is_some_and(|name| {
                name.starts_with(b"\0\x04MQTT") || name.starts_with(b"\0\x06MQIsdp")
            })
        });
    let known = OPENINGS.iter().find(|(opening, _)| start.starts_with(opening));
    known.map(|(_, name)| *name).or(is_mqtt.then_some("mqtt"))
}

/// The protocol of a TCP port. Web and mail ports also carry disguised traffic, so they only
/// count where the stream's opening could not be read.
pub(crate) fn by_tcp_port(port: u16, saw_opening: bool) -> Option<&'static str> {
    Some(match (port, saw_opening) {
        (53, _) => "dns",
        (21, _) => "ftp",
        (23, _) => "telnet",
        (25, _) => "smtp",
        (502, _) => "modbus",
        (1883, _) => "mqtt",
        (5683, _) => "coap",
        (80 | 8080, false) => "http",
        _ => return None,
    })
}

pub(crate) fn by_datagram(ports: [u16; 2], payload: &[u8]) -> Option<&'static str> {
    const STUN_COOKIE: [u8; 4] = [0x21, 0x12, 0xa4, 0x42];
    let by_port = |port| {
        Some(match port {
            53 => "dns",
            67 | 68 | 546 | 547 => "dhcp",
            69 => "tftp",
            123 => "ntp",
            137 | 138 => "netbios",
            514 => "syslog",
            1701 => "l2tp",
            1900 => "ssdp",
            5060 => "sip",
            5353 => "mdns",
            5355 => "llmnr",
            5683 => "coap",
            _ => return None,
        })
    };
    let is_stun = payload.get(4..8) == Some(&STUN_COOKIE);
    ports
        .into_iter()
        .find_map(by_port)
        .or(is_stun.then_some("stun"))
        .or_else(|| by_opening(payload))
}

/// MQTT's PINGREQ and PINGRESP.
pub(crate) fn is_keep_alive(protocol: Option<&str>, payload: &[u8]) -> bool {
    matches!(payload, [0xc0 | 0xd0, 0]) && protocol == Some("mqtt")
}
