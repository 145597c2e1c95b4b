//! Writes the study that checks a finding: a connection like the captured one, before and after.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use wiretoll_phases::{Certificate, Connection, Encryption, Security, Side};
use wiretoll_study::{Credential, Study};

const LARGEST_BODY: u64 = 200_000;
const SHORTEST_RTT_MS: f64 = 10.0;
const LONGEST_RTT_MS: f64 = 2000.0;
/// The last three digits of MQTT's ports, 1883 and 8883.
const MQTT_PORT_ENDING: u16 = 883;
/// The captured keys that are given up, more each time, until the change can be run.
const GIVEN_UP: [&[&str]; 4] = [
    &[],
    &["cipher_suite"],
    &["cipher_suite", "group"],
    &["cipher_suite", "group", "certificate", "issuer", "version", "protocol"],
];

pub struct Recipe<'a> {
    pub like: &'a Connection,
    /// Lines of TOML for both cases.
    pub before: &'a str,
    /// Lines of TOML for the second.
    pub after: &'a str,
}

impl Recipe<'_> {
    /// `None` if the lab cannot run it.
    pub fn study(&self, name: &str, bytes_each: f64) -> Option<String> {
        let captured = Keys::like(self.like);
        let lines = captured.toml.lines().chain(self.before.lines());
        let keys: BTreeMap<&str, &str> = lines.filter_map(|line| line.split_once(" = ")).collect();
        for given_up in GIVEN_UP {
            let kept = keys.iter().filter(|(key, _)| !given_up.contains(key));
            let shared: String = kept.map(|(key, value)| format!("{key} = {value}\n")).collect();
            let text = format!(
                "# The estimate is {bytes_each:.0} bytes saved for each occurrence. Set link and \
                 device to your own.\n\
                 format = 1\n\
                 name = \"{name}\"\n\n\
                 {shared}\n\
                 [[case]]\nname = \"before\"\n\n\
                 [[case]]\nname = \"after\"\n{}\n",
                self.after
            );
            if is_a_study(&text) {
                return Some(text);
            }
        }
        None
    }
}

/// Keys that make a valid study together.
struct Keys {
    toml: String,
}

impl Keys {
    /// Takes over as much of the connection as the lab can run. Where two keys clash, the earlier
    /// wins.
    fn like(connection: &Connection) -> Self {
        let mut keys = Self { toml: "repeats = 5\nrate = \"10 Mbit/s\"".into() };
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
        self.try_add("size", format!("{} B", connection.layers.application.min(LARGEST_BODY)));
        if let Some(rtt_s) = connection.rtt_s {
            let rtt_ms = (rtt_s * 1e3).clamp(SHORTEST_RTT_MS, LONGEST_RTT_MS);
            self.try_add("rtt", format!("{rtt_ms:.0} ms"));
        }
        if connection.security == Security::Quic {
            self.try_add("protocol", "http/3");
        } else if connection.server.port % 1000 == MQTT_PORT_ENDING {
            self.try_add("protocol", "mqtt");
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

fn is_a_study(text: &str) -> bool {
    Study::parse(text, "", Path::new(""), &[]).is_ok()
}
