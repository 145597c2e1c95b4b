//! Judges two traces as wholes: their sleep floors, their wake-ups, and how often those come. The
//! two recordings need not be equally long.

use wiretoll_meter::WakeUp;
use wiretoll_study::WholeTrace;
use wiretoll_units::show::Dimension;

use super::budget::{Budget, Check, Judgement, Limit, Scope, Verdict};
use super::change::Total;
use crate::metric::Metric;
use crate::stats::Stats;

/// A wake-up with less than this share of the largest one's energy, such as paging, is counted with
/// the one before it.
const MINOR_SHARE: f64 = 0.1;
/// How far one wake-up of unchanged firmware is taken to stray from another, as a factor.
const LONE_WAKE_UP_STRAYS: f64 = 2.0;
/// How far a period may vary and still be the same period.
const PERIOD_SLACK: f64 = 1.05;

/// A major wake-up, and the minor ones up to the next.
struct Round {
    start_s: f64,
    above_floor_j: f64,
    is_truncated: bool,
}

struct Rhythm<'a> {
    trace: &'a WholeTrace,
    floor: Stats,
    rounds: Vec<Round>,
}

pub fn totals(traces: [&WholeTrace; 2]) -> Vec<Total> {
    let total = |key: &str, dimension, figure: fn(&WholeTrace) -> f64| {
        let [old, new] = traces.map(figure);
        Total { key: key.into(), dimension, old, new, basis: None }
    };
    vec![
        total("duration_s", Dimension::Time, |trace| trace.summary.duration_s),
        total("wake_ups", Dimension::Count, |trace| trace.summary.events.len() as f64),
        total("energy_j", Dimension::Energy, |trace| trace.summary.energy_j),
        total("mean_power_w", Dimension::Power, |trace| trace.summary.mean_power_w),
        total("floor_w", Dimension::Power, floor_w),
    ]
}

/// The checks that a budget on the floor, or a relative one on energy, asks for.
pub fn checks(budget: &Budget, traces: [&WholeTrace; 2]) -> Vec<Check> {
    let Some([old, new]) = rhythms(traces) else { return Vec::new() };
    let floor_check = |limit: Limit| {
        let judgement = limit.judge_means(Some(&old.floor), &new.floor, true);
        // Its repeats are parts of the sleep, which the user cannot count.
        let judgement = Judgement { repeats_needed: None, ..judgement };
        budget.check_power("the sleep floor", Scope::Floor, "floor_w", judgement)
    };
    if budget.metric == Metric::Floor {
        return vec![floor_check(budget.limit)];
    }
    if budget.metric != Metric::ENERGY || !budget.limit.is_relative() {
        return Vec::new();
    }
    let on_power = budget.limit.spread_over(old.period_s());
    let mut checks = Vec::new();
    if let Some(judgement) = judge_rounds(budget.limit, &old, &new) {
        checks.push(budget.check("a wake-up with its paging", Scope::Total, judgement));
    }
    let mean_power = judge_mean_power(on_power, &old, &new);
    checks.push(budget.check_power("the mean power", Scope::Total, "mean_power_w", mean_power));
    checks.push(floor_check(on_power));
    checks
}

fn floor_w(trace: &WholeTrace) -> f64 {
    trace.floors_w.iter().sum::<f64>() / trace.floors_w.len() as f64
}

fn above_floor_j(trace: &WholeTrace, wake_up: &WakeUp) -> f64 {
    wake_up.energy_j - floor_w(trace) * wake_up.duration_s
}

/// Both traces tell major from minor by the same energy, so that their rounds are alike.
fn rhythms(traces: [&WholeTrace; 2]) -> Option<[Rhythm<'_>; 2]> {
    let largest_j = |trace: &WholeTrace| {
        trace.summary.events.iter().map(|wake_up| above_floor_j(trace, wake_up)).reduce(f64::max)
    };
    let major_j = MINOR_SHARE * traces.into_iter().filter_map(largest_j).fold(f64::MAX, f64::min);
    Some([Rhythm::of(traces[0], major_j)?, Rhythm::of(traces[1], major_j)?])
}

impl<'a> Rhythm<'a> {
    fn of(trace: &'a WholeTrace, major_j: f64) -> Option<Self> {
        let mut rounds: Vec<Round> = Vec::new();
        for wake_up in &trace.summary.events {
            let above_floor_j = above_floor_j(trace, wake_up);
            if above_floor_j >= major_j {
                rounds.push(Round {
                    start_s: wake_up.start_s,
                    above_floor_j,
                    is_truncated: wake_up.truncated,
                });
            } else if let Some(round) = rounds.last_mut() {
                round.above_floor_j += above_floor_j;
            }
        }
        Some(Self { trace, floor: Stats::of(&trace.floors_w)?, rounds })
    }

    fn duration_s(&self) -> f64 {
        self.trace.summary.duration_s
    }

    fn above_floor_j(&self) -> f64 {
        self.trace.summary.energy_j - self.floor.mean * self.duration_s()
    }

    /// The mean time from one round's start to the next's.
    fn spacing_s(&self) -> Option<f64> {
        let [first, .., last] = &self.rounds[..] else { return None };
        Some((last.start_s - first.start_s) / (self.rounds.len() - 1) as f64)
    }

    fn period_s(&self) -> f64 {
        self.spacing_s().unwrap_or(self.duration_s())
    }

    /// The longer of the times before the first round's start and after the last's.
    fn longest_edge_s(&self) -> f64 {
        let (Some(first), Some(last)) = (self.rounds.first(), self.rounds.last()) else {
            return self.duration_s();
        };
        let start_s = self.trace.summary.start_s;
        (first.start_s - start_s).max(start_s + self.duration_s() - last.start_s)
    }

    fn whole_rounds_j(&self) -> Option<Stats> {
        let whole = self.rounds.iter().filter(|round| !round.is_truncated);
        Stats::of(&whole.map(|round| round.above_floor_j).collect::<Vec<_>>())
    }

    /// The mean power over whole periods, with a value for each that carries its share of the
    /// error.
    fn periodic_power_w(&self) -> Option<Stats> {
        let periods: Vec<_> = self.rounds.windows(2).filter(|pair| !pair[0].is_truncated).collect();
        let length_s = |pair: &[Round]| pair[1].start_s - pair[0].start_s;
        let all_s: f64 = periods.iter().map(|pair| length_s(pair)).sum();
        let rounds_w = periods.iter().map(|pair| pair[0].above_floor_j).sum::<f64>() / all_s;
        // Beacons and timers are too brief to be wake-ups, and go on all the time.
        let wake_ups = self.trace.summary.events.iter();
        let wake_ups_j: f64 = wake_ups.map(|wake_up| above_floor_j(self.trace, wake_up)).sum();
        let at_rest_w = self.floor.mean + (self.above_floor_j() - wake_ups_j) / self.duration_s();
        let value = |pair: &&[Round]| {
            let residual_j = pair[0].above_floor_j - rounds_w * length_s(pair);
            at_rest_w + rounds_w + residual_j * periods.len() as f64 / all_s
        };
        Stats::of(&periods.iter().map(value).collect::<Vec<_>>()).filter(|stats| stats.n > 1)
    }
}

fn judge_rounds(limit: Limit, old: &Rhythm, new: &Rhythm) -> Option<Judgement> {
    let old_j = old.whole_rounds_j()?;
    let new_j = new.whole_rounds_j()?;
    let mut judgement = limit.judge_means(Some(&old_j), &new_j, false);
    let is_lone = old_j.n == 1 || new_j.n == 1;
    if is_lone && new_j.mean > LONE_WAKE_UP_STRAYS * limit.given(old_j.mean) {
        judgement.verdict = Verdict::Fail;
        judgement.repeats_needed = None;
    }
    Some(judgement)
}

/// Whole periods give the true mean wherever a recording was cut. But they would miss wake-ups that
/// go on after the old firmware's had ended, and a short recording has too few.
fn judge_mean_power(limit: Limit, old: &Rhythm, new: &Rhythm) -> Judgement {
    let overall = judge_overall(limit, old, new);
    match (old.periodic_power_w(), new.periodic_power_w()) {
        (Some(old_w), Some(new_w)) if overall.verdict != Verdict::Fail => {
            limit.judge_means(Some(&old_w), &new_w, false)
        }
        _ => overall,
    }
}

/// Sets the new trace against what the old firmware would have drawn in the same time: as many
/// wake-ups as before, and more in proportion if the new recording is the longer.
fn judge_overall(limit: Limit, old: &Rhythm, new: &Rhythm) -> Judgement {
    let old_w = old.floor.mean + old.above_floor_j() / old.duration_s().min(new.duration_s());
    let new_w = new.trace.summary.mean_power_w;
    let mut judgement = limit.judge(Some(old_w), new_w, 0.0);

    // Whether each wake-up costs more is for the check that knows their spread.
    let dearer_j = match (old.whole_rounds_j(), new.whole_rounds_j()) {
        (Some(old_j), Some(new_j)) => (new_j.mean - old_j.mean).max(0.0) * new.rounds.len() as f64,
        _ => 0.0,
    };
    let floor_noise_w = new.floor.margin_beside(&old.floor, limit.factor).unwrap_or(0.0);
    let is_in_doubt = new_w - dearer_j / new.duration_s() - floor_noise_w <= limit.given(old_w);
    // The old recording may have ended just before its next wake-up.
    let could_be_the_cut = new.spacing_s().is_some_and(|spacing_s| {
        let slack_s = PERIOD_SLACK * spacing_s;
        old.longest_edge_s() <= slack_s && old.spacing_s().is_none_or(|old_s| old_s <= slack_s)
    });
    let is_cut = [old, new].iter().any(|side| side.rounds.iter().any(|round| round.is_truncated));
    let is_one_apart = old.rounds.len().abs_diff(new.rounds.len()) <= 1;
    if judgement.verdict == Verdict::Fail
        && (is_in_doubt || could_be_the_cut || is_cut && is_one_apart)
    {
        judgement.verdict = Verdict::Inconclusive;
    }
    judgement
}
