//! Tells what each byte adds from the radio's active draw, by least squares over the active time.

use wiretoll_phases::{Connection, Side};

use crate::fit::{Class, Fitter, Shape};

/// Airtime is told from the active draw by comparing stretches of this length.
const SLICE_S: f64 = 0.02;
/// Times closer than this differ only by rounding.
const SAME_TIME_S: f64 = 1e-9;

/// What a slice's energy is explained by: its length, and its bytes up and down.
type Terms = [f64; 3];
const LENGTH: usize = 0;
const BYTES_UP: usize = 1;
const BYTES_DOWN: usize = 2;

pub(super) struct Airtime {
    pub active_w: f64,
    pub byte_up_j: f64,
    pub byte_down_j: f64,
}

struct Slice {
    from: f64,
    to: f64,
    terms: Terms,
    net_j: f64,
}

pub(super) fn airtime(
    fitter: &Fitter,
    shape: &Shape,
    connections: &[Connection],
    idle_w: f64,
) -> Airtime {
    // Bytes must explain clearly more than noise would.
    const BYTES_MUST_LEAVE: f64 = 0.7;
    const TOO_FEW_SLICES: usize = 6;
    let slices = active_slices(fitter, shape, connections, idle_w);
    let plain = non_negative_fit(&slices, &[LENGTH]);
    let full = non_negative_fit(&slices, &[LENGTH, BYTES_UP, BYTES_DOWN]);
    let bytes_matter = slices.len() > TOO_FEW_SLICES
        && squared_error(&slices, &full) < BYTES_MUST_LEAVE * squared_error(&slices, &plain);
    let [active_w, byte_up_j, byte_down_j] = if bytes_matter { full } else { plain };
    Airtime { active_w, byte_up_j, byte_down_j }
}

fn active_slices(
    fitter: &Fitter,
    shape: &Shape,
    connections: &[Connection],
    idle_w: f64,
) -> Vec<Slice> {
    let mut slices: Vec<Slice> = Vec::new();
    fitter.stretches(shape, |from, to, class| {
        if class != Class::RUN {
            return;
        }
        match slices.last_mut() {
            Some(last) if from - last.to < SAME_TIME_S && last.to - last.from < SLICE_S => {
                last.to = to;
            }
            _ => slices.push(Slice { from, to, terms: Terms::default(), net_j: 0.0 }),
        }
    });
    for slice in &mut slices {
        let length = slice.to - slice.from;
        slice.terms[LENGTH] = length;
        slice.net_j = fitter.grid.joules(slice.from, slice.to) - idle_w * length;
    }
    for mark in connections.iter().flat_map(|connection| &connection.timeline) {
        let time = shape.clock.trace_time(mark.at_s) + SAME_TIME_S;
        let index = slices.partition_point(|slice| slice.from <= time).saturating_sub(1);
        if let Some(slice) = slices.get_mut(index) {
            let term = if mark.from == Side::Client { BYTES_UP } else { BYTES_DOWN };
            slice.terms[term] += f64::from(mark.bytes);
        }
    }
    slices
}

/// The factor of each term, by coordinate descent. Those that are not `used` stay zero.
fn non_negative_fit(slices: &[Slice], used: &[usize]) -> Terms {
    const STEPS: usize = 30_000;
    let gram: [Terms; 3] = std::array::from_fn(|a| {
        std::array::from_fn(|b| weighted_sum(slices, |slice| slice.terms[a] * slice.terms[b]))
    });
    let moments: Terms =
        std::array::from_fn(|a| weighted_sum(slices, |slice| slice.terms[a] * slice.net_j));
    let mut factors = Terms::default();
    for &term in used.iter().cycle().take(STEPS) {
        if gram[term][term] > 0.0 {
            let change = (moments[term] - dot(&gram[term], &factors)) / gram[term][term];
            factors[term] = (factors[term] + change).max(0.0);
        }
    }
    factors
}

fn squared_error(slices: &[Slice], factors: &Terms) -> f64 {
    weighted_sum(slices, |slice| (slice.net_j - dot(&slice.terms, factors)).powi(2))
}

/// Each slice is weighted by its inverse length.
fn weighted_sum(slices: &[Slice], value: impl Fn(&Slice) -> f64) -> f64 {
    const SHORTEST_S: f64 = 0.001;
    slices.iter().map(|slice| value(slice) / slice.terms[LENGTH].max(SHORTEST_S)).sum()
}

fn dot(a: &Terms, b: &Terms) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
