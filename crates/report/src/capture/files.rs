//! A line for each of several captures.

use std::path::Path;

use wiretoll_energy::Priced;
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use crate::{Cell, Page, Table};

#[derive(Default)]
pub struct FileTotals {
    name: String,
    connections: u64,
    handshakes: u64,
    /// Up, down, and in handshakes.
    bytes: [u64; 3],
    is_inferred: bool,
    energy_j: Option<f64>,
    pub is_bad: bool,
}

impl FileTotals {
    pub fn new(file: &Path) -> Self {
        Self { name: file.to_string_lossy().into(), ..Self::default() }
    }

    pub fn add(&mut self, connection: &Priced) {
        self.connections += 1;
        self.handshakes += u64::from(connection.handshake.is_some());
        let bytes =
            [connection.bytes_up, connection.bytes_down, connection.phases.handshake.bytes()];
        self.bytes.iter_mut().zip(bytes).for_each(|(sum, bytes)| *sum += bytes);
        self.is_inferred |= connection.basis.contains_key("phases");
        self.energy_j = connection.energy_j().map(|joules| joules + self.energy_j.unwrap_or(0.0));
    }

    pub fn page(all: &[Self]) -> Page {
        let mut table = Table::new([
            "file",
            "connections",
            "handshakes",
            "up",
            "down",
            "in handshakes",
            "their energy*",
            "",
        ]);
        for file in all {
            let [up, down, in_handshakes] =
                file.bytes.map(|bytes| Cell::of(Dimension::Size, bytes as f64));
            let [connections, handshakes] = [file.connections, file.handshakes]
                .map(|count| Cell::of(Dimension::Count, count as f64));
            let (in_handshakes, remark) = (
                in_handshakes.marked(file.is_inferred.then_some(Basis::Inferred)),
                if file.is_bad { "damaged or unreadable" } else { "" },
            );
            table.row([
                (&file.name).into(),
                connections,
                handshakes,
                up,
                down,
                in_handshakes,
                Cell::of(Dimension::Energy, file.energy_j),
                remark.into(),
            ]);
        }
        let mut page = Page::default();
        page.table(table);
        page.note("~ is inferred, and * modelled. --csv has a line for each connection.");
        page
    }
}
