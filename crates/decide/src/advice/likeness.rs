//! The keys of a study whose connection is like a captured one.

use std::fmt::Display;
use std::path::Path;

use wiretoll_phases::{
    Certificate, Connection, Encryption, Protocol, Security, Side, TransportKind,
};
use wiretoll_study::{Credential, Study};

use super::flights::header_bytes;

const LARGEST_BODY: u64 = 200_000;
/// What the lab's request and its answer have besides a body.
const HTTP_HEADS: u64 = 229;
/// The last three digits of MQTT's ports, 1883 and 8883.
const MQTT_PORT_ENDING: u16 = 883;

pub fn is_mqtt(connection: &Connection) -> bool {
    connection.speaks(&[Protocol::Mqtt])
        || (connection.transport == TransportKind::Tcp
            && connection.server.port % 1000 == MQTT_PORT_ENDING)
}

/// Keys that make a valid study together.
pub struct Keys {
    pub toml: String,
}

impl Keys {
    /// Takes over as much of the connection as the lab can run. Where two keys clash, the earlier
    /// wins.
    pub fn like(connection: &Connection) -> Self {
        let mut keys = Self { toml: String::new() };
        keys.add_traffic(connection);
        keys.add_security(connection);
        keys
    }

    /// No value is text that the capture chose freely, so none needs escaping.
    fn try_add(&mut self, key: &str, value: impl Display) {
        let longer = format!("{}\n{key} = \"{value}\"", self.toml);
        if is_a_study(&longer) {
            self.toml = longer;
        }
    }

    fn add_traffic(&mut self, connection: &Connection) {
        if connection.phases.data.bytes_up > connection.phases.data.bytes_down {
            self.try_add("workload", "post");
        }
        let has_heads = connection.transport == TransportKind::Tcp && !is_mqtt(connection);
        let heads = if has_heads { HTTP_HEADS } else { 0 };
        let size = connection.layers.application.saturating_sub(heads).min(LARGEST_BODY);
        self.try_add("size", format!("{size} B"));
        if connection.security == Security::Quic {
            self.try_add("protocol", "http/3");
        } else if is_mqtt(connection) {
            self.try_add("protocol", "mqtt");
        } else if connection.transport == TransportKind::Udp {
            self.try_add("protocol", "coap");
        }
    }

    fn add_security(&mut self, connection: &Connection) {
        let handshakes = connection.handshake.iter();
        let certificates = handshakes.flat_map(|handshake| &handshake.certificates);
        let chain: Vec<&Certificate> =
            certificates.filter(|certificate| certificate.from == Side::Server).collect();

        let security = match connection.security {
            Security::Quic => Security::Tls,
            other => other,
        };
        self.try_add("security", security.name());
        if let Some(number) = connection.version.and_then(|version| version.number()) {
            self.try_add("version", number);
        }
        if let Some(key) = chain.first().and_then(|leaf| leaf.key) {
            self.try_add("certificate", Credential::Key(key));
        } else if let Some(length) = hidden_chain(connection) {
            self.try_add("chain", length);
        }
        if let Some(suite) = connection.cipher_suite {
            if security == Security::Ipsec {
                self.try_add("esp", suite.name());
            } else if suite.encryption() != Encryption::Gcm {
                self.try_add("cipher_suite", suite.name());
            }
        }
        if let Some(key) = chain.first().and_then(|leaf| leaf.signed_with) {
            self.try_add("issuer", Credential::Key(key));
        }
        if let Some(group) = connection.group {
            self.try_add("group", group.name());
        }
        let has_root = chain.iter().skip(1).any(|certificate| certificate.self_signed);
        if !chain.is_empty() {
            self.try_add("chain", chain.len() - usize::from(has_root));
        }
        if has_root {
            self.try_add("send_root", true);
        }
        if connection.mutual == Some(true) {
            self.try_add("mutual", true);
        }
    }
}

/// How many of the lab's certificates come nearest to a chain that TLS 1.3 hides.
fn hidden_chain(connection: &Connection) -> Option<u32> {
    /// The server's flight without its certificates, and one of the lab's P-256 certificates.
    const BARE_FLIGHT: f64 = 570.0;
    const CERTIFICATE: f64 = 545.0;
    const LONGEST_CHAIN: f64 = 8.0;
    if connection.security != Security::Tls || !connection.version?.is_13() {
        return None;
    }
    let first = connection
        .timeline
        .iter()
        .skip_while(|mark| mark.from == Side::Client || !mark.has_payload);
    let flight = first.take_while(|mark| mark.from == Side::Server || !mark.has_payload);
    let header = header_bytes(connection);
    let payloads = flight.filter(|mark| mark.has_payload && !mark.is_copy);
    let bytes: f64 = payloads.map(|mark| f64::from(mark.bytes) - header).sum();
    Some(((bytes - BARE_FLIGHT) / CERTIFICATE).round().clamp(1.0, LONGEST_CHAIN) as u32)
}

pub fn is_a_study(text: &str) -> bool {
    Study::parse(text, "", Path::new(""), &[]).is_ok()
}
