//! One connection for a person: its phases, and on request its handshake message by message.

use wiretoll_decide::capture::Protection;
use wiretoll_energy::{ConnectionPrice, Priced};
use wiretoll_phases::{Connection, Handshake, Phase, Security, Side, Work};
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, Page, Table};

const SHOWN_INSIDE_A_TUNNEL: usize = 6;

/// `TLS 1.3`, `http, in the clear`, `unknown, over udp`.
pub fn protection_name(protection: &Protection) -> String {
    match (protection.security, protection.version, &protection.protocol) {
        (Security::None, _, Some(protocol)) => format!("{}, in the clear", protocol.name()),
        (Security::Unknown, ..) => format!("unknown, over {}", protection.transport.name()),
        (Security::Quic, ..) => "QUIC".into(),
        (Security::Ipsec, Some(version), _) => format!("IPsec, {}", version.name()),
        (Security::Ipsec, ..) => "IPsec".into(),
        (Security::Wireguard, ..) => "WireGuard".into(),
        (_, Some(version), _) => version.name().into(),
        (other, ..) => other.name().to_uppercase(),
    }
}

pub fn add_connection(page: &mut Page, priced: &Priced, with_ladder: bool) {
    page.heading(heading(priced));
    add_details(page, priced, priced.price.as_ref(), with_ladder);
}

fn add_details(
    page: &mut Page,
    connection: &Connection,
    price: Option<&ConnectionPrice>,
    with_ladder: bool,
) {
    page.note(facts(connection).join(", "));
    page.table(phase_table(connection, price));
    if with_ladder && let Some(handshake) = &connection.handshake {
        page.table(ladder(connection, handshake, price.map_or(&[], |price| &price.messages_j)));
        add_work(page, handshake);
    }
    for inner in connection.inner.iter().take(SHOWN_INSIDE_A_TUNNEL) {
        page.heading(format!("Inside the tunnel: {}", heading(inner)));
        add_details(page, inner, None, with_ladder);
    }
    if connection.inner.len() > SHOWN_INSIDE_A_TUNNEL {
        let more = connection.inner.len() - SHOWN_INSIDE_A_TUNNEL;
        page.note(format!("{more} more inside this tunnel; --json has them all."));
    }
}

fn heading(connection: &Connection) -> String {
    let name = connection.sni.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let start = show::seconds(connection.start_s);
    format!("{} → {}{name}, at {start}", connection.client, connection.server)
}

fn facts(connection: &Connection) -> Vec<String> {
    let mut facts = vec![protection_name(&Protection::of(connection))];
    if let Some(suite) = connection.cipher_suite {
        facts.push(suite.name().into());
    }
    if let Some(group) = connection.group {
        facts.push(group.name().into());
    }
    if connection.resumed == Some(true) {
        facts.push("resumed".into());
    }
    if connection.mutual == Some(true) {
        facts.push("mutual".into());
    }
    let Some(handshake) = &connection.handshake else { return facts };
    if handshake.early_data {
        facts.push("early data".into());
    }
    if handshake.complete {
        facts.push(show::counted(handshake.round_trips.into(), "round trip"));
    } else if let Some(alert) = &handshake.alert {
        facts.push(format!("handshake failed: {alert}"));
    } else {
        facts.push("handshake unfinished".into());
    }
    facts
}

fn phase_table(connection: &Connection, price: Option<&ConnectionPrice>) -> Table {
    let mut table = Table::new(["phase", "up", "down", "time", "energy", "mean power", "battery"]);
    for phase in Phase::ALL {
        let cost = &connection.phases[phase];
        let has_happened = cost.bytes() > 0 || cost.duration_s > 0.0;
        if !has_happened {
            continue;
        }
        let basis =
            if phase == Phase::Connect { None } else { connection.basis.get("phases").copied() };
        let mut cells = vec![
            phase.name().into(),
            exact_bytes(cost.bytes_up).marked(basis),
            exact_bytes(cost.bytes_down).marked(basis),
            Cell::of(Dimension::Time, cost.duration_s).marked(basis),
        ];
        if let Some(price) = price {
            let own = price.phases[phase];
            let energy = Cell::of(Dimension::Energy, own.energy_j).marked(price.basis);
            cells.push(energy.ranged(Dimension::Energy, own.range()));
            cells.push(Cell::of(Dimension::Power, own.mean_power_w).marked(price.basis));
            cells.push(Cell::of(Dimension::Percent, own.battery_percent).marked(price.basis));
        }
        table.row(cells);
    }
    table
}

fn exact_bytes(bytes: u64) -> Cell {
    Cell::figure(format!("{} B", show::grouped(bytes)), bytes as f64)
}

fn ladder(connection: &Connection, handshake: &Handshake, messages_j: &[f64]) -> Table {
    let size_basis = connection.basis.get("handshake.messages").copied();
    let mut table = Table::new(["at", "after", "client", "", "server", "size", "energy"]);
    let mut previous_s = connection.phases.handshake.start_s;
    for (index, message) in handshake.messages.iter().enumerate() {
        let (left, arrow, right) = match message.from {
            Side::Client => (&*message.kind, "→", ""),
            Side::Server => ("", "←", &*message.kind),
        };
        let size = match message.bytes {
            Some(bytes) => exact_bytes(bytes.into()).marked(size_basis),
            None => "?".into(),
        };
        let energy_j = messages_j.get(index).copied().filter(|joules| *joules != 0.0);
        table.row([
            Cell::of(Dimension::Time, message.at_s - connection.start_s),
            Cell::of_positive(Dimension::Time, message.at_s - previous_s),
            left.into(),
            arrow.into(),
            right.into(),
            size,
            Cell::of(Dimension::Energy, energy_j),
        ]);
        previous_s = message.at_s;
    }
    table
}

fn add_work(page: &mut Page, handshake: &Handshake) {
    for side in Side::ALL {
        let mut parts: Vec<_> = handshake.work[side].iter().map(work_phrase).collect();
        if handshake.signatures_inferred {
            parts.push("with the hidden signatures inferred".into());
        } else if handshake.signatures_hidden {
            parts.push("any signatures are hidden".into());
        }
        if !parts.is_empty() {
            page.note(format!("The {}'s public-key work~: {}.", side.name(), parts.join(", ")));
        }
    }
}

fn work_phrase(work: &Work) -> String {
    let key = work.key.map(|key| format!(" ({key})")).unwrap_or_default();
    format!("{} {}{key}", work.count, work.operation.name())
}
