//! Connections for programs, one at a time. The CSV's column names are the JSON's, with dots between levels.

use serde::Serialize;
use wiretoll_phases::{Application, Phase};
use wiretoll_study::ConnectionRecord;
use wiretoll_units::spreadsheet_safe;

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
        let mut names: Vec<String> = has_file.then(|| "file".into()).into_iter().collect();
        columns(&ConnectionRecord::default(), &mut |group, name, _| {
            names.push([group, name].join(".").trim_start_matches('.').into())
        });
        if self == Self::Csv { (names.join(",") + "\n").into() } else { Vec::new() }
    }
}

pub struct Listing {
    form: Form,
    file: Option<String>,
    text: Vec<u8>,
}

#[derive(Serialize)]
struct InFile<'a> {
    file: &'a str,
    #[serde(flatten)]
    connection: &'a ConnectionRecord,
}

impl Listing {
    pub fn new(form: Form, file: Option<&str>) -> Self {
        Self { form, file: file.map(Into::into), text: Vec::new() }
    }

    /// The text of the next connection. Writing to memory cannot fail.
    pub fn next(&mut self, connection: &ConnectionRecord) -> &[u8] {
        let (is_first, text) = (self.text.is_empty(), &mut self.text);
        text.clear();
        text.extend((self.form == Form::Json && !is_first).then_some(b','));
        match (self.form, &self.file) {
            (Form::Csv, file) => {
                let mut csv =
                    csv::WriterBuilder::new().buffer_capacity(1024).from_writer(&mut *text);
                file.iter().for_each(|file| _ = csv.write_field(spreadsheet_safe(file)));
                columns(connection, &mut |_, _, value| {
                    _ = csv.write_field(value.unwrap_or_default())
                });
                csv.write_record(None::<&[u8]>).ok()
            }
            (_, Some(file)) => serde_json::to_writer(&mut *text, &InFile { file, connection }).ok(),
            (_, None) => serde_json::to_writer(&mut *text, connection).ok(),
        };
        text.extend((self.form == Form::JsonLines).then_some(b'\n'));
        text
    }
}

fn columns(connection: &ConnectionRecord, put: &mut dyn FnMut(&str, &str, Option<String>)) {
    fn plain<T: ToString>(value: impl Into<Option<T>>) -> Option<String> {
        value.into().map(|value| value.to_string())
    }
    let ConnectionRecord { layers, waits, .. } = connection;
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
    words.into_iter().for_each(|(name, word)| put("", name, word.map(spreadsheet_safe)));
    put("", "resumed", plain::<bool>(connection.resumed));
    put("", "mutual", plain::<bool>(connection.mutual));
    put("", "start_s", plain::<f64>(connection.start_s));
    put("", "duration_s", plain::<f64>(connection.duration_s));
    put("", "rtt_s", plain::<f64>(connection.rtt_s));
    put("", "packets_up", plain::<u64>(connection.packets_up));
    put("", "packets_down", plain::<u64>(connection.packets_down));
    put("", "bytes_up", plain::<u64>(connection.bytes_up));
    put("", "bytes_down", plain::<u64>(connection.bytes_down));
    for phase in Phase::ALL {
        let cost = &connection.phases[phase];
        put(phase.name(), "duration_s", plain::<f64>(cost.duration_s));
        put(phase.name(), "bytes_up", plain::<u64>(cost.bytes_up));
        put(phase.name(), "bytes_down", plain::<u64>(cost.bytes_down));
        put(phase.name(), "energy_j", plain::<f64>(cost.energy_j));
    }
    put(
        "handshake",
        "round_trips",
        plain::<u32>(connection.handshake.as_ref().map(|handshake| handshake.round_trips)),
    );
    let parts = [
        ("link", layers.link),
        ("ip", layers.ip),
        ("transport", layers.transport),
        ("application", layers.application),
        ("retransmitted", layers.retransmitted),
    ];
    parts.into_iter().for_each(|(name, bytes)| put("layers", name, plain::<u64>(bytes)));
    put("layers", "security", plain::<u64>(layers.security));
    put("", "cleartext_bytes", plain::<u64>(connection.cleartext_bytes));
    put("waits", "client_s", plain::<f64>(waits.map(|waits| waits.client_s)));
    put("waits", "server_s", plain::<f64>(waits.map(|waits| waits.server_s)));
    put("waits", "network_s", plain::<f64>(waits.map(|waits| waits.network_s)));
    put(
        "",
        "basis",
        Some(
            connection
                .basis
                .iter()
                .map(|(field, basis)| format!("{field}={}", basis.name()))
                .collect::<Vec<_>>()
                .join(" "),
        ),
    );
}
