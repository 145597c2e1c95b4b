//! Where a capture's bytes and time went. It keeps no connection, so a capture may be of any size.

use std::collections::HashMap;

use wiretoll_energy::Priced;
use wiretoll_phases::{
    Application, Connection, Pause, ProtocolVersion, Security, Side, TransportKind, Waits,
};

use super::handshakes::Handshakes;
use super::totals::Totals;
use crate::stats::median;

const MAX_SERVERS: usize = 50_000;
const FIRST_EPHEMERAL_PORT: u16 = 32_768;

#[derive(Default)]
pub struct Digest {
    pub totals: Totals,
    pub handshakes: Handshakes,
    pub waits: Option<Waits>,
    servers: HashMap<String, Server>,
    opening_pauses: Vec<Pause>,
}

pub struct Server {
    pub totals: Totals,
    /// Of the last connection whose version is known, or else of the first.
    pub protection: Protection,
    pub full_handshakes: u64,
    pub resumed_handshakes: u64,
}

/// What protects a connection, or else what can be seen of it.
pub struct Protection {
    pub security: Security,
    pub version: Option<ProtocolVersion>,
    pub protocol: Option<Application>,
    pub transport: TransportKind,
}

pub struct TypicalPause {
    pub connections: u64,
    pub median_s: f64,
}

impl Protection {
    pub fn of(connection: &Connection) -> Self {
        Self {
            security: connection.security,
            version: connection.version,
            protocol: connection.protocol.clone(),
            transport: connection.transport,
        }
    }
}

impl Digest {
    pub fn add(&mut self, connection: &Priced) {
        self.totals.add(connection);
        self.handshakes.add(connection);
        if let Some(pause) = connection.opening_pause {
            self.opening_pauses.push(pause);
        }
        if let Some(waits) = connection.waits {
            *self.waits.get_or_insert_default() += waits;
        }

        let server = self.servers.entry(self.server_name(connection)).or_insert_with(|| Server {
            totals: Totals::default(),
            protection: Protection::of(connection),
            full_handshakes: 0,
            resumed_handshakes: 0,
        });
        server.totals.add(connection);
        match connection.resumed {
            Some(true) => server.resumed_handshakes += 1,
            Some(false) => server.full_handshakes += 1,
            None => {}
        }
        if connection.version.is_some() {
            server.protection = Protection::of(connection);
        }
    }

    fn server_name(&self, connection: &Connection) -> String {
        let name = connection.server_name().into_owned();
        if self.servers.len() >= MAX_SERVERS && !self.servers.contains_key(&name) {
            "(others)".into()
        } else if connection.sni.is_none() && connection.server.port >= FIRST_EPHEMERAL_PORT {
            // A peer that calls from ever new ports is still one peer.
            connection.server.host().to_string()
        } else {
            name
        }
    }

    /// With their names, the costliest first: by energy, or without it by bytes.
    pub fn servers(&self) -> Vec<(&String, &Server)> {
        let cost =
            |server: &Server| server.totals.energy_j().unwrap_or(server.totals.bytes() as f64);
        let mut servers: Vec<_> = self.servers.iter().collect();
        servers.sort_by(|(a_name, a), (b_name, b)| {
            cost(b).total_cmp(&cost(a)).then(a_name.cmp(b_name))
        });
        servers
    }

    /// How long one side kept the other waiting at the start, where that stood out.
    pub fn opening_pause(&self, by: Side) -> Option<TypicalPause> {
        let pauses = || self.opening_pauses.iter().filter(|pause| pause.by == by);
        let median_s = median(pauses().map(|pause| pause.duration_s))?;
        Some(TypicalPause { connections: pauses().count() as u64, median_s })
    }
}
