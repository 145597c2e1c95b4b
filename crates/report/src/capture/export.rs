//! Connections for programs, one at a time. The CSV's column names are the JSON's, with dots
//! between levels.

use serde::Serialize;
use wiretoll_phases::{Application, Phase};
use wiretoll_study::ConnectionRecord;
use wiretoll_units::spreadsheet_safe;

use super::json;

/// Room for most lines, and far less than the CSV writer would take for each.
const LINE_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The elements of a list, with commas between.
    Json,
    JsonLines,
    /// Connections inside a tunnel get no line, so that each column sums to the capture's total.
    Csv,
}

impl Form {
    pub fn header(self, has_file: bool) -> Vec<u8> {
        if self != Self::Csv {
            return Vec::new();
        }
        let mut names = Vec::new();
        if has_file {
            names.push("file".to_string());
        }
        for_each_column(&ConnectionRecord::default(), |group, name, _| {
            names.push(if group.is_empty() { name.into() } else { format!("{group}.{name}") });
        });
        (names.join(",") + "\n").into()
    }

    /// Adds a connection's text. That of the first of all must go through [`Self::as_first`].
    pub fn write(self, text: &mut Vec<u8>, file: Option<&str>, connection: &ConnectionRecord) {
        match self {
            Self::Json => {
                text.push(b',');
                write_json(text, file, connection);
            }
            Self::JsonLines => {
                write_json(text, file, connection);
                text.push(b'\n');
            }
            Self::Csv => write_csv(text, file, connection),
        }
    }

    /// Without the comma that parts it from an earlier connection.
    pub fn as_first(self, text: &[u8]) -> &[u8] {
        if self == Self::Json { text.strip_prefix(b",").unwrap_or(text) } else { text }
    }
}

#[derive(Serialize)]
struct InFile<'a> {
    file: &'a str,
    #[serde(flatten)]
    connection: &'a ConnectionRecord,
}

fn write_json(text: &mut Vec<u8>, file: Option<&str>, connection: &ConnectionRecord) {
    let written = match file {
        Some(file) => json::write(text, &InFile { file, connection }),
        None => json::write(text, connection),
    };
    written.expect("a connection holds only what the writer knows");
}

/// Writing to memory cannot fail.
fn write_csv(text: &mut Vec<u8>, file: Option<&str>, connection: &ConnectionRecord) {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(LINE_BYTES).from_writer(text);
    if let Some(file) = file {
        csv.write_field(spreadsheet_safe(file)).ok();
    }
    for_each_column(connection, |_, _, value| {
        csv.write_field(value).ok();
    });
    csv.write_record(None::<&[u8]>).ok();
}

/// `put` is given each column's group, its name and its value.
fn for_each_column(connection: &ConnectionRecord, mut put: impl FnMut(&str, &str, String)) {
    let words = [
        ("transport", Some(connection.transport.name())),
        ("client", Some(&connection.client[..])),
        ("server", Some(&connection.server[..])),
        ("security", Some(connection.security.name())),
        ("version", connection.version.as_deref()),
        ("cipher_suite", connection.cipher_suite.as_deref()),
        ("group", connection.group.as_deref()),
        ("sni", connection.sni.as_deref()),
        ("protocol", connection.protocol.as_ref().map(Application::name)),
    ];
    for (name, word) in words {
        put("", name, word.map(spreadsheet_safe).unwrap_or_default());
    }
    put("", "resumed", optional(connection.resumed));
    put("", "mutual", optional(connection.mutual));
    put("", "start_s", connection.start_s.to_string());
    put("", "duration_s", connection.duration_s.to_string());
    put("", "rtt_s", optional(connection.rtt_s));
    put("", "packets_up", connection.packets_up.to_string());
    put("", "packets_down", connection.packets_down.to_string());
    put("", "bytes_up", connection.bytes_up.to_string());
    put("", "bytes_down", connection.bytes_down.to_string());
    for phase in Phase::ALL {
        let cost = &connection.phases[phase];
        put(phase.name(), "duration_s", cost.duration_s.to_string());
        put(phase.name(), "bytes_up", cost.bytes_up.to_string());
        put(phase.name(), "bytes_down", cost.bytes_down.to_string());
        put(phase.name(), "energy_j", optional(cost.energy_j));
    }
    let round_trips = connection.handshake.as_ref().map(|handshake| handshake.round_trips);
    put("handshake", "round_trips", optional(round_trips));

    let layers = &connection.layers;
    put("layers", "link", layers.link.to_string());
    put("layers", "ip", layers.ip.to_string());
    put("layers", "transport", layers.transport.to_string());
    put("layers", "application", layers.application.to_string());
    put("layers", "retransmitted", layers.retransmitted.to_string());
    put("layers", "security", optional(layers.security));
    put("", "cleartext_bytes", optional(connection.cleartext_bytes));

    let waits = connection.waits;
    put("waits", "client_s", optional(waits.map(|waits| waits.client_s)));
    put("waits", "server_s", optional(waits.map(|waits| waits.server_s)));
    put("waits", "network_s", optional(waits.map(|waits| waits.network_s)));

    let bases = connection.basis.iter().map(|(field, basis)| format!("{field}={}", basis.name()));
    put("", "basis", bases.collect::<Vec<_>>().join(" "));

    for phase in Phase::ALL {
        put(phase.name(), "energy_j_low", optional(connection.phases[phase].energy_j_low));
        put(phase.name(), "energy_j_high", optional(connection.phases[phase].energy_j_high));
    }
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
