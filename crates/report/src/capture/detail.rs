//! One connection for a person: its phases, and on request its handshake message by message.

use wiretoll_energy::ConnectionPrice;
use wiretoll_phases::{Connection, Phase, Security, Side};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use crate::{Cell, Page, Table};

pub(super) fn basis(connection: &Connection, field: &str) -> Option<Basis> {
    connection.basis.get(field).copied()
}

/// `TLS 1.3`, `http in the clear`, `unknown protocol`.
pub(super) fn security_name(connection: &Connection) -> String {
    match (connection.security, &connection.version, &connection.protocol) {
        (Security::None, _, Some(protocol)) => format!("{}, in the clear", protocol.name()),
        (Security::Unknown, ..) => format!("unknown, over {}", connection.transport.name()),
        (Security::Quic, ..) => "QUIC".into(),
        (Security::Ipsec, Some(version), _) => format!("IPsec, {}", version.name()),
        (Security::Ipsec, ..) => "IPsec".into(),
        (Security::Wireguard, ..) => "WireGuard".into(),
        (_, Some(version), _) => version.name().into(),
        (other, ..) => other.name().to_uppercase(),
    }
}

pub(super) fn connection(
    page: &mut Page,
    connection: &Connection,
    price: Option<&ConnectionPrice>,
    with_ladder: bool,
    inside: bool,
) {
    let name = connection.sni.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let handshake = connection.handshake.as_ref();
    let facts = [
        Some(security_name(connection)),
        connection.cipher_suite.map(|suite| suite.name().into()),
        connection.group.map(|group| group.name().into()),
        (connection.resumed == Some(true)).then(|| "resumed".into()),
        (connection.mutual == Some(true)).then(|| "mutual".into()),
        handshake.filter(|handshake| handshake.early_data).map(|_| "early data".into()),
        handshake
            .filter(|handshake| handshake.complete)
            .map(|handshake| show::counted(handshake.round_trips.into(), "round trip")),
        handshake.filter(|handshake| !handshake.complete).map(|handshake| {
            handshake
                .alert
                .as_ref()
                .map_or("handshake unfinished".into(), |alert| format!("handshake failed: {alert}"))
        }),
    ];
    let place = if inside { "Inside the tunnel: " } else { "" };
    page.heading(format!(
        "{place}{} → {}{name}, at {}",
        connection.client,
        connection.server,
        show::seconds(connection.start_s)
    ));
    page.note(facts.into_iter().flatten().collect::<Vec<_>>().join(", "));

    let mut table = Table::new(["phase", "up", "down", "time", "energy", "mean power", "battery"]);
    for phase in Phase::ALL {
        let cost = &connection.phases[phase];
        if cost.bytes() > 0 || cost.duration_s > 0.0 {
            let inferred = basis(connection, "phases").filter(|_| phase != Phase::Connect);
            let [up, down] =
                [cost.bytes_up, cost.bytes_down].map(|bytes| exact_bytes(bytes).marked(inferred));
            let own = price.map(|price| price.phases[phase]);
            let priced = [
                (Dimension::Energy, own.map(|own| own.energy_j)),
                (Dimension::Power, own.and_then(|own| own.mean_power_w)),
                (Dimension::Percent, own.and_then(|own| own.battery_percent)),
            ];
            let priced = priced.map(|(dimension, value)| {
                Cell::of(dimension, value).marked(price.and_then(|price| price.basis))
            });
            table.row(
                [
                    phase.name().into(),
                    up,
                    down,
                    Cell::of(Dimension::Time, cost.duration_s).marked(inferred),
                ]
                .into_iter()
                .chain(priced),
            );
        }
    }
    page.table(table);
    if with_ladder {
        ladder(page, connection, price.map_or(&[], |price| &price.messages_j));
    }
    const MAX_INNER: usize = 6;
    connection
        .inner
        .iter()
        .take(MAX_INNER)
        .for_each(|inner| self::connection(page, inner, None, with_ladder, true));
    if let Some(more @ 1..) = connection.inner.len().checked_sub(MAX_INNER) {
        page.note(format!("{more} more inside this tunnel; --json has them all."));
    }
}

pub(super) fn exact_bytes(bytes: u64) -> Cell {
    Cell::figure(format!("{} B", show::grouped(bytes)), bytes as f64)
}

fn ladder(page: &mut Page, connection: &Connection, messages_j: &[f64]) {
    let Some(handshake) = &connection.handshake else { return };
    let mut table = Table::new(["at", "after", "client", "", "server", "size", "energy"]);
    let mut before = connection.phases.handshake.start_s;
    for (index, message) in handshake.messages.iter().enumerate() {
        let name = message.kind.to_string();
        let (left, arrow, right) = if message.from == Side::Client {
            (name, "→", String::new())
        } else {
            (String::new(), "←", name)
        };
        let pause =
            Cell::of(Dimension::Time, Some(message.at_s - before).filter(|pause| *pause > 0.0));
        let size = message.bytes.map_or("?".into(), |bytes| {
            exact_bytes(bytes.into()).marked(basis(connection, "handshake.messages"))
        });
        table.row([
            Cell::of(Dimension::Time, message.at_s - connection.start_s),
            pause,
            left.into(),
            arrow.into(),
            right.into(),
            size,
            Cell::of(
                Dimension::Energy,
                messages_j.get(index).copied().filter(|joules| *joules != 0.0),
            ),
        ]);
        before = message.at_s;
    }
    page.table(table);
    for side in Side::ALL {
        let describe = |work: &wiretoll_phases::Work| {
            format!(
                "{} {}{}",
                work.count,
                work.operation.name(),
                work.key.map(|key| format!(" ({key})")).unwrap_or_default()
            )
        };
        let mut parts: Vec<_> = handshake.work[side].iter().map(describe).collect();
        parts.extend(handshake.signatures_hidden.then(|| "any signatures are hidden".into()));
        if !parts.is_empty() {
            page.note(format!("The {}'s public-key work~: {}.", side.name(), parts.join(", ")));
        }
    }
}
