//! Finds where a capture lies in a trace, with no wire between the two recorders.

mod correlate;
pub(crate) mod shape;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shape::{Fitter, Freedom, Grid, REST, Run, Shape, packet_runs, phase_runs};
use wiretoll_files::parallel;
use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame};
use wiretoll_units::show;

/// A fit must correlate with the power at least this well.
const LEAST_SCORE: f64 = 0.6;
/// And the power must rise under this share of the packets' bursts.
const LEAST_MATCHED: f64 = 0.8;
/// Offsets closer than this are one answer, and their distance its uncertainty.
const SAME_ANSWER_S: f64 = 0.05;
/// Two computers' clocks that keep network time agree this well.
const CLOCKS_AGREE_S: f64 = 2.0;
const BURST_GAP_S: f64 = 0.25;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Alignment {
    /// `given`, `marker`, `correlation`, or `wall_clock` where that chose among equal fits.
    pub method: String,
    #[serde(skip)]
    pub offset_s: f64,
    pub uncertainty_s: Option<f64>,
    /// How much faster the meter's clock runs than the capture's.
    pub drift_ppm: Option<f64>,
    /// The correlation between the power and the fitted activity.
    pub score: Option<f64>,
}

impl Alignment {
    pub(crate) fn given(offset_s: f64) -> Self {
        Self { method: "given".into(), offset_s, ..Self::default() }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape {
            offset: self.offset_s,
            drift: self.drift_ppm.unwrap_or(0.0) * 1e-6,
            ..Shape::default()
        }
    }
}

struct Candidate<'a> {
    shape: Shape,
    runs: &'a [Run],
    unexplained: f64,
    residual: f64,
    /// Bursts that lie outside the trace, and those under which the power does not rise.
    outside: usize,
    missed: usize,
    bursts: usize,
}

impl Candidate<'_> {
    fn score(&self) -> f64 {
        (1.0 - self.unexplained).clamp(0.0, 1.0).sqrt()
    }

    fn fits(&self) -> bool {
        let covered = self.bursts - self.outside;
        let is_enough = covered >= self.bursts.min(3) || 2 * covered > self.bursts;
        self.score() >= LEAST_SCORE
            && is_enough
            && (covered - self.missed) as f64 >= LEAST_MATCHED * covered as f64
    }

    fn cost(&self) -> f64 {
        self.unexplained + 0.5 * (self.outside + self.missed) as f64 / self.bursts as f64
    }
}

/// An error says why no offset can be trusted.
pub(crate) fn align(
    trace: &Trace,
    connections: &[Connection],
    others: &[OtherFrame],
    capture_epoch_s: Option<f64>,
) -> Result<Alignment, String> {
    let (grid, packets, phases) =
        (Grid::new(trace), packet_runs(connections, others), phase_runs(connections));
    let (Some(first), Some(last)) = (packets.first(), packets.last()) else {
        return Err("the capture has no packets to find in it".into());
    };
    let rises = trace
        .marks
        .as_ref()
        .map(|marks| marks.iter().map(|mark| mark.from - first.from).collect::<Vec<_>>());
    let by_clock = trace
        .wall_clock
        .zip(capture_epoch_s)
        .map(|(clock, epoch_s)| (epoch_s - clock.epoch_s, clock.is_local));
    let starts = match rises.as_deref() {
        Some([]) => return Err("the marker never rises; check the line and its wiring".into()),
        Some([offset]) => {
            return Ok(Alignment {
                method: "marker".into(),
                offset_s: *offset,
                uncertainty_s: Some(trace.step()),
                ..Alignment::default()
            });
        }
        Some(rises) => rises.iter().take(64).map(|offset| (*offset, 0.01)).collect(),
        None => correlate::candidates(&grid, &packets)
            .into_iter()
            .chain(
                clock_offsets(by_clock, &grid).flat_map(|offset| [(offset, 0.08), (offset, 0.5)]),
            )
            .collect::<Vec<_>>(),
    };
    let may_drift = rises.is_none() && last.to - first.from > 20.0;
    let mut candidates = parallel::map(starts, trace.threads, |(offset, width)| {
        let start = Shape { offset, hold: width, ..Shape::default() };
        refine(&grid, [&packets, &phases], start, rises.is_none(), may_drift)
    });
    candidates.sort_by(|a, b| a.cost().total_cmp(&b.cost()));

    let advice = match clock_offsets(by_clock, &grid).next() {
        Some(offset) => format!(
            "give the trace's time at the first packet with --power-offset; the two wall clocks suggest {offset:.3} s"
        ),
        None => "give the trace's time at the first packet with --power-offset".into(),
    };
    let highest = candidates.iter().map(Candidate::score).fold(0.0, f64::max);
    candidates.retain(Candidate::fits);
    let Some(best) = candidates.first() else {
        return Err(format!(
            "no offset fits: its power does not follow the capture's packets (best correlation {highest:.2}); check that both are of the same run, or {advice}"
        ));
    };
    let distance = |candidate: &Candidate| (candidate.shape.offset - best.shape.offset).abs();
    let is_rival = |candidate: &&Candidate| {
        // The same activity under a slightly other offset has the same noise, so that small differences count.
        let overlaps = distance(candidate)
            < (last.to - first.from).min(1.0) + best.shape.hold + best.shape.tail;
        let tolerated = if overlaps {
            0.03 * best.unexplained.max(0.02)
        } else {
            0.5 * best.unexplained.max(0.02)
        };
        // A larger event elsewhere correlates better under the same noise, without being any likelier.
        let is_as_exact = !overlaps
            && candidate.residual <= 1.5 * best.residual
            && candidate.score() >= 0.85 * best.score();
        (is_as_exact || candidate.unexplained <= best.unexplained + tolerated)
            && candidate.outside + candidate.missed <= best.outside + best.missed
    };
    let rivals: Vec<_> = candidates.iter().filter(is_rival).collect();
    let mut method = if rises.is_some() { "marker" } else { "correlation" };
    let mut chosen = rivals.clone();
    if rivals.iter().any(|rival| distance(rival) > SAME_ANSWER_S) {
        let off_clock = |rival: &Candidate| {
            clock_offsets(by_clock, &grid)
                .map(|offset| (offset - rival.shape.offset).abs())
                .fold(f64::MAX, f64::min)
        };
        chosen.retain(|rival| off_clock(rival) < CLOCKS_AGREE_S);
        if chosen.is_empty()
            || chosen
                .iter()
                .any(|rival| (rival.shape.offset - chosen[0].shape.offset).abs() > SAME_ANSWER_S)
        {
            let mut offsets: Vec<f64> = rivals.iter().map(|rival| rival.shape.offset).collect();
            offsets.sort_by(f64::total_cmp);
            offsets.dedup_by(|a, b| *a - *b <= SAME_ANSWER_S);
            let listed: Vec<_> =
                offsets.iter().take(5).map(|offset| format!("{offset:.3} s")).collect();
            return Err(format!(
                "{} fit equally well ({}); {advice}",
                show::counted(offsets.len() as u64, "offset"),
                listed.join(", ")
            ));
        }
        method = "wall_clock";
    }
    let best = chosen[0];
    let spread = chosen
        .iter()
        .map(|rival| (rival.shape.offset - best.shape.offset).abs())
        .fold(0.0, f64::max);
    let uncertainty = if rises.is_some() { trace.step() } else { slack(&grid, best).max(spread) };
    if uncertainty > SAME_ANSWER_S.max(3.0 * trace.step()) {
        let (offset, within) = (best.shape.offset, show::seconds(uncertainty));
        return Err(format!(
            "no offset fits sharply: the best, {offset:.3} s, could be {within} off; check that both are of the same run, or {advice}"
        ));
    }
    Ok(Alignment {
        method: method.into(),
        offset_s: best.shape.offset,
        uncertainty_s: Some(uncertainty),
        drift_ppm: Some(best.shape.drift * 1e6).filter(|drift| *drift != 0.0),
        score: Some(best.score()),
    })
}

/// The offsets within the trace that the wall clocks allow. An unknown zone is some quarter hours off.
fn clock_offsets(by_clock: Option<(f64, bool)>, grid: &Grid) -> impl Iterator<Item = f64> {
    let zones = move |(offset, is_local): (f64, bool)| {
        (if is_local { -48..=56 } else { 0..=0 })
            .map(move |quarters| offset + 900.0 * f64::from(quarters))
    };
    by_clock
        .into_iter()
        .flat_map(zones)
        .filter(|offset| (grid.start - CLOCKS_AGREE_S..grid.end).contains(offset))
        .take(4)
}

/// The best shape near `start`. Each further freedom must earn its place, or it would blur the offset.
fn refine<'a>(
    grid: &Grid,
    models: [&'a [Run]; 2],
    start: Shape,
    may_move: bool,
    may_drift: bool,
) -> Candidate<'a> {
    let first_step = start.hold.clamp(0.02, 1.0);
    let best_of = |runs: &'a [Run]| {
        let fitter = Fitter { grid, runs, holds_run_power: false };
        let mut freedom = Freedom { offset: may_move, drift: false, lead: false };
        let mut shape = fitter.refine(start, freedom, first_step);
        for (wider, gain) in [
            (Freedom { drift: may_drift, ..freedom }, 0.97),
            (Freedom { lead: true, drift: may_drift, ..freedom }, 0.85),
        ] {
            let wider = Freedom { drift: wider.drift && (!wider.lead || freedom.drift), ..wider };
            if wider.lead || wider.drift {
                let tried = fitter.refine(shape, wider, 0.25);
                if fitter.unexplained(&tried) + 0.002 < gain * (fitter.unexplained(&shape) + 0.002)
                {
                    (shape, freedom) = (tried, wider);
                }
            }
        }
        (fitter.unexplained(&shape), shape, runs)
    };
    let by_packets = best_of(models[0]);
    let by_phases = (!models[1].is_empty())
        .then(|| best_of(models[1]))
        .filter(|fit| fit.0 < 0.85 * by_packets.0);
    let (unexplained, shape, runs) = by_phases.unwrap_or(by_packets);

    let fit = Fitter { grid, runs, holds_run_power: false }.fit(&shape, (0.0, 0.0));
    let (rest, busy) = (fit.watts([REST]).unwrap_or(0.0), fit.busy_watts().unwrap_or(0.0));
    let mut candidate = Candidate {
        shape,
        runs,
        unexplained,
        residual: fit.residual,
        outside: 0,
        missed: 0,
        bursts: 0,
    };
    for burst in models[0].chunk_by(|a, b| b.from - a.to < BURST_GAP_S) {
        let spans = burst.iter().map(|run| {
            (shape.trace_time(run.from), shape.trace_time(run.to) + shape.hold.min(0.005))
        });
        let inside: Vec<_> =
            spans.filter(|(from, to)| *from >= grid.start && *to <= grid.end).collect();
        let raised = inside
            .iter()
            .filter(|(from, to)| {
                grid.joules(*from, *to) / (to - from) > rest + 0.15 * (busy - rest)
            })
            .count();
        candidate.bursts += 1;
        candidate.outside += usize::from(2 * inside.len() < burst.len());
        candidate.missed +=
            usize::from(2 * inside.len() >= burst.len() && 4 * raised < 3 * inside.len());
    }
    candidate
}

/// How far the offset can move, with the other edges staying or not, before the fit is clearly worse.
fn slack(grid: &Grid, best: &Candidate) -> f64 {
    let (fitter, shape) = (Fitter { grid, runs: best.runs, holds_run_power: false }, best.shape);
    let limit = best.unexplained + 0.02 * best.unexplained.max(0.02);
    let is_tolerable = |shift: f64| {
        let anchored = Shape {
            offset: shape.offset + shift,
            hold: (shape.hold - shift).max(0.0),
            lead: if shape.lead > 0.0 { (shape.lead + shift).max(0.0) } else { 0.0 },
            ..shape
        };
        [Shape { offset: anchored.offset, ..shape }, anchored]
            .iter()
            .any(|shape| fitter.unexplained(shape) <= limit)
    };
    (0..40)
        .map(|power| grid.step.max(0.0005) * 1.3f64.powi(power))
        .find(|shift| !is_tolerable(*shift) && !is_tolerable(-shift))
        .unwrap_or(f64::MAX)
}
