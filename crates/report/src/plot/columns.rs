//! A modelled current as each cause's mean in columns a pixel wide. That keeps its area, and bounds
//! the size of its plot.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wiretoll_energy::{Cause, Current};
use wiretoll_phases::{Phase, Side};

const COUNT: usize = 980;
/// Draws that differ by less than this share differ by rounding.
const ROUNDING: f64 = 1e-6;

pub struct Columns {
    pub time: Range<f64>,
    idle_w: f64,
    layers_w: BTreeMap<Cause, Vec<f64>>,
}

pub struct Corner {
    pub time_s: f64,
    pub watts: f64,
}

impl Columns {
    pub fn new(current: &Current, time: Range<f64>) -> Self {
        let idle_w = current.idle_w.unwrap_or(0.0);
        let mut columns = Self { time, idle_w, layers_w: BTreeMap::new() };
        let mut layers_w = BTreeMap::new();
        for piece in &current.pieces {
            let layer = layers_w.entry(piece.cause).or_insert_with(|| vec![0.0; COUNT]);
            let touched = columns.at(piece.from_s)..=columns.at(piece.to_s);
            for (column, watts) in touched.clone().zip(&mut layer[touched]) {
                let from_s = columns.start_s(column);
                let to_s = columns.start_s(column + 1);
                *watts += piece.joules_within(from_s, to_s) / (to_s - from_s);
            }
        }
        columns.layers_w = layers_w;
        columns
    }

    pub fn start_s(&self, column: usize) -> f64 {
        self.time.start + (self.time.end - self.time.start) * column as f64 / COUNT as f64
    }

    fn at(&self, time_s: f64) -> usize {
        let share = (time_s - self.time.start) / (self.time.end - self.time.start);
        ((share * COUNT as f64) as usize).min(COUNT - 1)
    }

    /// From the lowest draw above zero to the highest. `None` if nothing is drawn.
    pub fn draws_w(&self) -> Option<Range<f64>> {
        let sum_w = |column| self.layers_w.values().map(|it: &Vec<f64>| it[column]).sum::<f64>();
        let totals_w = (0..COUNT).map(|column| self.idle_w + sum_w(column));
        let drawn_w: Vec<f64> = totals_w.filter(|watts| *watts > 0.0).collect();
        let lowest_w = drawn_w.iter().copied().reduce(f64::min)?;
        Some(lowest_w..drawn_w.into_iter().reduce(f64::max)?)
    }

    /// Each cause stacked on those before it, as shapes that reach down to zero. They are to be
    /// painted in this order, so that each hides the foot of the one above it.
    pub fn outlines(&self) -> Vec<(Cause, Vec<Corner>)> {
        let mut stacked_w = vec![self.idle_w; COUNT];
        let mut outlines = Vec::new();
        for (cause, layer_w) in &self.layers_w {
            let mut corners = Vec::new();
            let mut before_w = 0.0;
            for column in 0..=COUNT {
                let mut watts = 0.0;
                if column < COUNT && layer_w[column] > 0.0 {
                    stacked_w[column] += layer_w[column];
                    watts = stacked_w[column];
                }
                if (watts - before_w).abs() > ROUNDING * watts {
                    let time_s = self.start_s(column);
                    corners.extend([Corner { time_s, watts: before_w }, Corner { time_s, watts }]);
                    before_w = watts;
                }
            }
            if !corners.is_empty() {
                outlines.push((*cause, corners));
            }
        }
        outlines.reverse();
        outlines
    }

    /// At most one for each direction in each few columns, since a tick is that wide.
    pub fn packets(&self, current: &Current) -> Vec<(usize, Side, Phase)> {
        const TICK_COLUMNS: usize = 3;
        let mut taken = BTreeSet::new();
        let mut ticks = Vec::new();
        for packet in current.packets.iter().filter(|it| self.time.contains(&it.at_s)) {
            let column = self.at(packet.at_s);
            if taken.insert((column / TICK_COLUMNS, packet.from)) {
                ticks.push((column, packet.from, packet.phase));
            }
        }
        ticks
    }
}

#[cfg(test)]
mod tests {
    use wiretoll_device::Activity;
    use wiretoll_energy::Piece;

    use super::*;

    #[test]
    fn a_pulse_thinner_than_a_column_keeps_its_area() {
        let tail = Cause::Radio(Activity::Tail);
        let pieces = vec![
            Piece { cause: tail, from_s: 0.0, to_s: 10.0, watts: 0.03 },
            Piece { cause: Cause::Sending, from_s: 5.0, to_s: 5.001, watts: 0.5 },
        ];
        let current = Current {
            title: String::new(),
            volts: None,
            idle_w: None,
            duration_s: 10.0,
            pieces,
            packets: Vec::new(),
            exchange: 5.0..5.1,
        };
        let columns = Columns::new(&current, -1.0..11.0);
        let area_j = |cause| columns.layers_w[&cause].iter().sum::<f64>() * 12.0 / COUNT as f64;
        assert!((area_j(tail) - 0.3).abs() < 1e-9);
        assert!((area_j(Cause::Sending) - 0.0005).abs() < 1e-9);
    }
}
