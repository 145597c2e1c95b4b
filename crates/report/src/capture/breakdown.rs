//! A capture's phases on the left and its layers on the right, so that both fit the first screen.

use wiretoll_decide::capture::Totals;
use wiretoll_energy::{Energy, Range};
use wiretoll_phases::{Phase, Summary};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, Table};

pub fn breakdown(totals: &Totals, summary: &Summary, energy: Option<&Energy>) -> Table {
    let time = if totals.connections > 1 { "time, summed" } else { "time" };
    let mut table =
        Table::new(["phase", "bytes", "share", time, "energy", "   layer", "bytes", "share"]);
    // There are never more layers than phases.
    let mut layers = layer_rows(totals, summary).into_iter();
    for phase in phase_rows(totals, summary, energy) {
        table.row(phase.into_iter().chain(layers.next().unwrap_or_default()));
    }
    table
}

fn phase_rows(totals: &Totals, summary: &Summary, energy: Option<&Energy>) -> Vec<[Cell; 5]> {
    let joules = |joules: Option<f64>, range: Option<Range>| {
        let cell = Cell::of(Dimension::Energy, joules).marked(totals.energy_basis);
        cell.ranged(Dimension::Energy, range)
    };
    let part = |low, estimate, high| joules(Some(estimate), Range::of(low, Some(estimate), high));
    let empty = Cell::default;
    let mut rows = Vec::new();
    for phase in Phase::ALL {
        let cost = &totals.phases[phase];
        let basis = if phase == Phase::Connect { None } else { totals.phases_basis };
        let [bytes, share] = size_and_share(cost.bytes(), basis, summary);
        let time = Cell::of(Dimension::Time, cost.duration_s).marked(basis);
        let energy = joules(totals.phases_j[phase], totals.phase_ranges[phase]);
        rows.push([phase.name().into(), bytes, share, time, energy]);
    }
    let other_bytes = summary.other_bytes() - summary.signalling().bytes;
    if other_bytes > 0 {
        let [bytes, share] = size_and_share(other_bytes, None, summary);
        let other = energy.map(|it| part(it.other_j_low, it.other_j, it.other_j_high));
        rows.push(["other frames".into(), bytes, share, empty(), other.unwrap_or_default()]);
    }
    if let Some(energy) = energy {
        let startup = part(energy.startup_j_low, energy.startup_j, energy.startup_j_high);
        let tail = part(energy.tail_j_low, energy.tail_j, energy.tail_j_high);
        rows.push(["start-up".into(), empty(), empty(), empty(), startup]);
        rows.push(["radio tail".into(), empty(), empty(), empty(), tail]);
    }
    rows
}

fn layer_rows(totals: &Totals, summary: &Summary) -> Vec<[Cell; 3]> {
    let layers = &totals.layers;
    let parts = [
        ("application", layers.application, totals.layers_basis),
        ("security", layers.security.unwrap_or(0), totals.layers_basis),
        ("unknown payload", totals.unknown_bytes, None),
        ("headers", layers.link + layers.ip + layers.transport, None),
        ("retransmitted", layers.retransmitted, None),
    ];
    let mut rows = Vec::new();
    for (name, bytes, basis) in parts {
        if bytes > 0 {
            let [size, share] = size_and_share(bytes, basis, summary);
            rows.push([format!("   {name}").into(), size, share]);
        }
    }
    rows
}

fn size_and_share(bytes: u64, basis: Option<Basis>, summary: &Summary) -> [Cell; 2] {
    let bytes = bytes as f64;
    let share = show::share(bytes, (summary.all.bytes - summary.signalling().bytes) as f64);
    [Cell::of(Dimension::Size, bytes).marked(basis), Cell::figure(share, bytes)]
}
