//! A line for each of several captures.

use std::path::Path;

use wiretoll_energy::{Priced, Range};
use wiretoll_phases::Security;
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use crate::page::{Cell, Page, Table};

#[derive(Default)]
pub struct FileTotals {
    name: String,
    connections: u64,
    handshakes: u64,
    bytes_up: u64,
    bytes_down: u64,
    handshake_bytes: u64,
    phases_basis: Option<Basis>,
    energy_j: Option<f64>,
    energy_range: Option<Range>,
    has_unknown_security: bool,
    pub is_bad: bool,
}

impl FileTotals {
    pub fn new(file: &Path) -> Self {
        Self { name: file.to_string_lossy().into(), ..Self::default() }
    }

    pub fn add(&mut self, connection: &Priced) {
        self.connections += 1;
        self.handshakes += u64::from(connection.handshake.is_some());
        self.bytes_up += connection.bytes_up;
        self.bytes_down += connection.bytes_down;
        self.handshake_bytes += connection.phases.handshake.bytes();
        self.has_unknown_security |= connection.security == Security::Unknown;
        if connection.basis.contains_key("phases") {
            self.phases_basis = Some(Basis::Inferred);
        }
        // Other hosts' connections have no price, and leave the sum as it is.
        if let Some(joules) = connection.energy_j() {
            self.energy_j = Some(self.energy_j.unwrap_or_default() + joules);
        }
        if let Some(range) = connection.energy_range() {
            self.energy_range = Some(self.energy_range.unwrap_or_default() + range);
        }
    }

    fn remark(&self) -> &'static str {
        if self.is_bad {
            "damaged or unreadable"
        } else if self.has_unknown_security {
            "some security unknown"
        } else {
            ""
        }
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
            table.row([
                Cell::from(&file.name),
                Cell::of(Dimension::Count, file.connections as f64),
                Cell::of(Dimension::Count, file.handshakes as f64),
                Cell::of(Dimension::Size, file.bytes_up as f64),
                Cell::of(Dimension::Size, file.bytes_down as f64),
                Cell::of(Dimension::Size, file.handshake_bytes as f64).marked(file.phases_basis),
                Cell::of(Dimension::Energy, file.energy_j)
                    .ranged(Dimension::Energy, file.energy_range),
                Cell::from(file.remark()),
            ]);
        }
        let mut page = Page::default();
        page.table(table);
        page.note("~ is inferred, and * modelled. --csv has a line for each connection.");
        page
    }
}
