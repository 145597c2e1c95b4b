//! A capture's first screen: where its bytes and time went, and how much of that is security.

use wiretoll_decide::capture::Digest;
use wiretoll_energy::{Current, Energy, Picture, Priced};
use wiretoll_phases::Summary;
use wiretoll_units::show;

use super::breakdown::breakdown;
use super::detail::add_connection;
use super::headline::headline;
use super::notes::{add_energy_notes, add_traffic_notes};
use super::radio::add_radio;
use super::servers::add_servers;
use crate::page::Page;
use crate::power::{add_currents, add_pictures};

/// Up to this many connections are shown one by one.
const FEW: usize = 6;
const MAX_LADDERS: usize = 200;

/// It is gathered as connections stream past, and keeps only those that it may show.
pub struct Overview {
    with_ladders: bool,
    digest: Digest,
    kept: Vec<Priced>,
}

impl Overview {
    pub fn new(with_ladders: bool) -> Self {
        Self { with_ladders, digest: Digest::default(), kept: Vec::new() }
    }

    pub fn add(&mut self, connection: &Priced) {
        self.digest.add(connection);
        let room = if self.has_ladder(connection) { MAX_LADDERS } else { FEW };
        if self.kept.len() < room {
            self.kept.push(connection.clone());
        }
    }

    fn has_ladder(&self, connection: &Priced) -> bool {
        self.with_ladders && connection.handshake.is_some()
    }

    pub fn page(
        &self,
        name: &str,
        summary: &Summary,
        energy: Option<&Energy>,
        pictures: &[Picture],
        currents: &[Current],
    ) -> Page {
        let totals = &self.digest.totals;
        let counts = [
            show::counted(summary.all.frames, "packet"),
            show::bytes(summary.all.bytes),
            show::seconds(summary.duration_s),
            show::counted(totals.connections, "connection"),
        ];
        let mut page = Page::new(format!("{name}: {}", counts.join(", ")));
        page.lead(headline(totals, summary));
        page.table(breakdown(totals, summary, energy));
        add_traffic_notes(&mut page, &self.digest, summary);
        if let Some(energy) = energy {
            add_energy_notes(&mut page, energy);
        }
        add_radio(&mut page, summary, energy);
        add_pictures(&mut page, pictures);
        add_currents(&mut page, &Vec::from_iter(currents.iter().map(|current| (None, current))));
        let is_few = totals.connections as usize <= FEW;
        if !is_few {
            add_servers(&mut page, &self.digest);
        }
        for connection in &self.kept {
            if is_few || self.has_ladder(connection) {
                add_connection(&mut page, connection, self.with_ladders);
            }
        }
        page.paragraph(self.legend());
        page
    }

    fn legend(&self) -> String {
        let mut parts = vec!["~ inferred from sizes and times, not seen directly"];
        if self.digest.totals.energy_basis.is_some() {
            parts.push("* modelled from the device's profile");
        }
        if !self.with_ladders && self.digest.handshakes.full().is_some() {
            parts.push("--ladder shows each handshake's messages");
        }
        parts.join("; ") + "."
    }
}
