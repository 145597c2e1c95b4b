//! What a connection's frames show of its path and of its requests.

use wiretoll_phases::{Connection, Mark, PerSide, Phase, Side, TransportKind};

use crate::advice::flights::header_bytes;
use crate::advice::likeness::is_mqtt;

/// The round trip from the place of the capture to each end. Together they are the path's.
pub fn legs_s(connection: &Connection) -> Option<PerSide<f64>> {
    let marks = &connection.timeline;
    let answer = marks.iter().position(|mark| mark.from == Side::Server)?;
    let next = marks[answer..].iter().find(|mark| mark.from == Side::Client && !mark.is_copy);
    let first = marks[..answer].first()?;
    if first.phase == Phase::Data {
        return None;
    }
    let answered_s = marks[answer].at_s;
    let client =
        next.filter(|next| next.phase != Phase::Data).map_or(0.0, |it| it.at_s - answered_s);
    Some(PerSide { client, server: answered_s - first.at_s })
}

pub fn is_tcp(connection: &Connection) -> bool {
    connection.transport == TransportKind::Tcp
}

pub fn is_data(mark: &Mark) -> bool {
    mark.has_payload && mark.phase == Phase::Data
}

/// The keys for a request as large as the client's usual one.
pub fn each_request(connection: &Connection) -> String {
    let is_request = |mark: &&Mark| mark.from == Side::Client && is_data(mark) && !mark.is_copy;
    let greetings = usize::from(is_mqtt(connection));
    let requests = connection.timeline.iter().filter(is_request).skip(greetings);
    let mut sizes: Vec<u32> = requests.map(|mark| mark.bytes).collect();
    sizes.sort_unstable();
    request_of(connection, sizes.get(sizes.len() / 2).copied().unwrap_or(0).into())
}

/// The keys for a request that makes a frame of about this size.
pub fn request_of(connection: &Connection, frame_bytes: f64) -> String {
    /// What the lab's CoAP, MQTT and HTTP/1.1 put before a body, and a record around it all.
    const COAP: f64 = 11.0;
    const MQTT: f64 = 10.0;
    const HTTP: f64 = 130.0;
    const TLS_RECORD: f64 = 22.0;
    const DTLS_RECORD: f64 = 29.0;
    let (protocol, record) = match connection.transport {
        TransportKind::Tcp if is_mqtt(connection) => (MQTT, TLS_RECORD),
        TransportKind::Tcp => (HTTP, TLS_RECORD),
        _ => (COAP, DTLS_RECORD),
    };
    let record = if connection.security.encrypts() { record } else { 0.0 };
    let size = (frame_bytes - header_bytes(connection) - record - protocol).max(1.0);
    format!("workload = \"post\"\nsize = \"{size:.0} B\"")
}
