//! A line of CSV for each connection. Column names are the JSON's, with dots between levels.

use std::io::{self, Write};

use wiretoll_phases::{Connection, Phase};
use wiretoll_units::spreadsheet_safe;

pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        let mut names = Vec::new();
        columns(&Connection::default(), &mut |group, name, _| {
            names.push([group, name].join(".").trim_start_matches('.').to_string())
        });
        writer.write_record(names).map_err(into_io)?;
        Ok(Self(writer))
    }

    /// Connections inside a tunnel get no line, so that each column sums to the capture's total.
    pub fn write(&mut self, connection: &Connection) -> io::Result<()> {
        let mut fields = Vec::new();
        columns(connection, &mut |_, _, value| fields.push(value.unwrap_or_default()));
        self.0.write_record(fields).map_err(into_io)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Keeps the kind of a failed write, so that a closed pipe is known as one.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn columns(connection: &Connection, put: &mut dyn FnMut(&str, &str, Option<String>)) {
    fn plain<T: ToString>(value: impl Into<Option<T>>) -> Option<String> {
        value.into().map(|value| value.to_string())
    }
    let Connection { layers, waits, .. } = connection;
    let words = [
        ("transport", Some(connection.transport.name())),
        ("client", Some(&connection.client[..])),
        ("server", Some(&connection.server[..])),
        ("security", Some(connection.security.name())),
        ("version", connection.version.as_deref()),
        ("cipher_suite", connection.cipher_suite.as_deref()),
        ("group", connection.group.as_deref()),
        ("sni", connection.sni.as_deref()),
        ("protocol", connection.protocol.as_deref()),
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
