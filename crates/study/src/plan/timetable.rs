//! The schedules from which a month is worked out. `docs/plan.md` describes the method.
//!
//! Traffic that repeats together within a short *cycle* is run for many cycles. Whatever is rarer
//! is an [`Extra`]: the difference between two short runs, one with it and one without.

use std::collections::BTreeMap;

use crate::spec::{Message, Round, Schedule, Spec};
use crate::stored::{Product, Traffic};

pub const MONTH_S: f64 = 30.0 * 86_400.0;

/// A run's effort is counted in small messages. With this many, whatever happens too seldom to
/// be met changes the result by under 1%.
const EFFORT: f64 = 120.0;
/// Losses are chance, and need more messages to even out.
const LOSSY_EFFORT: f64 = 1000.0;
const BYTES_FOR_ONE_MESSAGE: f64 = 5000.0;
const KEEP_ALIVES_FOR_ONE_MESSAGE: f64 = 10.0;
/// The first has the first connection, and so is no sample of the others.
const FEWEST_CYCLES: f64 = 2.0;
/// A pause with more keep-alives than this is cut short, and the rest of it is an extra.
const MOST_KEEP_ALIVES_IN_A_PAUSE: f64 = 400.0;
/// These only show that a connection is still open when rare traffic comes.
const KEEP_ALIVES_BEFORE_RARE_TRAFFIC: f64 = 20.0;
/// Periods are whole numbers of these, so that they have common multiples.
const TICKS_A_SECOND: f64 = 1000.0;

pub struct Timetable {
    /// So many cycles, each of this length.
    pub routine: Schedule,
    pub cycles: u32,
    pub cycle_s: f64,
    pub cycles_per_month: f64,
    pub extras: Vec<Extra>,
}

pub struct Extra {
    pub with: Schedule,
    pub without: Schedule,
    /// How often a month has the difference between the two.
    pub per_month: f64,
}

struct Planner<'a> {
    traffic: &'a [Traffic],
    main: usize,
    keep_alive_s: Option<f64>,
    is_lossy: bool,
}

impl Timetable {
    pub fn of(product: &Product, spec: &Spec) -> Self {
        let planner = Planner {
            traffic: &product.traffic,
            main: product.main_index(),
            keep_alive_s: spec.work.transfer().and_then(|transfer| transfer.keep_alive_s),
            is_lossy: spec.route.link.loss > 0.0,
        };
        planner.timetable()
    }
}

impl Planner<'_> {
    fn timetable(&self) -> Timetable {
        let (frequent, cycle) = self.cycle();
        let whole_s = seconds(cycle);
        let cycles_per_month = MONTH_S / whole_s;
        let cycle_s = self.shortened_s(whole_s, MOST_KEEP_ALIVES_IN_A_PAUSE);
        let affordable = self.most_effort() / self.effort(&frequent, whole_s, cycle_s);
        let cycles = affordable.min(cycles_per_month.ceil()).max(FEWEST_CYCLES) as u32;

        let mut extras = Vec::new();
        if cycle_s < whole_s {
            extras.push(Extra {
                with: self.main_alone(1, 2.0 * cycle_s),
                without: self.main_alone(1, cycle_s),
                per_month: cycles_per_month * (whole_s - cycle_s) / cycle_s,
            });
        }
        let rare = (0..self.traffic.len()).filter(|index| !frequent.contains(index));
        extras.extend(rare.map(|index| self.rare(index)));

        let mut rounds = Vec::new();
        let first_cycle = self.rounds_of_cycle(&frequent, cycle);
        for number in 0..cycles {
            let start_s = f64::from(number) * cycle_s;
            let later = |round: &Round| Round { at_s: start_s + round.at_s, ..round.clone() };
            rounds.extend(first_cycle.iter().map(later));
        }
        let routine = Schedule { rounds, end_s: f64::from(cycles) * cycle_s };
        Timetable { routine, cycles, cycle_s, cycles_per_month, extras }
    }

    /// The traffic that fits one cycle, with the most frequent first, and that cycle in ticks.
    fn cycle(&self) -> (Vec<usize>, u64) {
        let mut others: Vec<_> = (0..self.traffic.len()).filter(|it| *it != self.main).collect();
        others.sort_by_key(|index| self.period(*index));
        let mut frequent = vec![self.main];
        let mut cycle = self.period(self.main);
        for index in others {
            let longer = common_multiple(cycle, self.period(index));
            let longer_s = seconds(longer);
            frequent.push(index);
            let fits = FEWEST_CYCLES * self.effort(&frequent, longer_s, longer_s) <= EFFORT
                && self.shortened_s(longer_s, MOST_KEEP_ALIVES_IN_A_PAUSE) == longer_s;
            if fits || longer == self.period(self.main) {
                cycle = longer;
            } else {
                frequent.pop();
            }
        }
        (frequent, cycle)
    }

    fn rounds_of_cycle(&self, frequent: &[usize], cycle: u64) -> Vec<Round> {
        let mut due = BTreeMap::<u64, Vec<Message>>::new();
        for &index in frequent {
            for at in (0..cycle).step_by(self.period(index) as usize) {
                due.entry(at).or_default().push(self.message(index));
            }
        }
        due.into_iter().map(|(at, messages)| Round { at_s: seconds(at), messages }).collect()
    }

    /// It shares the most frequent traffic's wake-up if its period is a multiple of that one's.
    /// Otherwise it comes halfway between two.
    fn rare(&self, index: usize) -> Extra {
        let per_month = MONTH_S / self.traffic[index].every_s;
        let mut samples = 1.0;
        if self.is_lossy {
            samples = per_month.min(EFFORT / self.effort_of_one(index)).max(1.0).floor();
        }
        let main_s = seconds(self.period(self.main));
        let pause_s = self.shortened_s(main_s, KEEP_ALIVES_BEFORE_RARE_TRAFFIC);
        let without = self.main_alone(1 + samples as u32, pause_s);
        let falls_together = self.period(index).is_multiple_of(self.period(self.main));
        let mut rounds = vec![without.rounds[0].clone()];
        for round in &without.rounds[1..] {
            let mut shared = round.clone();
            if falls_together {
                shared.messages.push(self.message(index));
            } else {
                let at_s = round.at_s - pause_s / 2.0;
                rounds.push(Round { at_s, messages: vec![self.message(index)] });
            }
            rounds.push(shared);
        }
        let with = Schedule { rounds, end_s: without.end_s };
        Extra { with, without, per_month: per_month / samples }
    }

    fn main_alone(&self, count: u32, pause_s: f64) -> Schedule {
        let round = |number: u32| Round {
            at_s: f64::from(number) * pause_s,
            messages: vec![self.message(self.main)],
        };
        Schedule { rounds: (0..count).map(round).collect(), end_s: f64::from(count) * pause_s }
    }

    /// No timer is longer than a month, and so no pause need be.
    fn shortened_s(&self, pause_s: f64, most_keep_alives: f64) -> f64 {
        let longest_s = self.keep_alive_s.map_or(MONTH_S, |every_s| most_keep_alives * every_s);
        pause_s.min(longest_s).min(MONTH_S)
    }

    /// For the messages of a cycle of `whole_s`, of which `simulated_s` pass.
    fn effort(&self, indices: &[usize], whole_s: f64, simulated_s: f64) -> f64 {
        let of_all =
            |index: &usize| whole_s / self.traffic[*index].every_s * self.effort_of_one(*index);
        let keep_alives = self.keep_alive_s.map_or(0.0, |every_s| simulated_s / every_s);
        indices.iter().map(of_all).sum::<f64>() + keep_alives / KEEP_ALIVES_FOR_ONE_MESSAGE
    }

    fn effort_of_one(&self, index: usize) -> f64 {
        (self.message(index).bytes() as f64 / BYTES_FOR_ONE_MESSAGE).max(1.0)
    }

    fn most_effort(&self) -> f64 {
        if self.is_lossy { LOSSY_EFFORT } else { EFFORT }
    }

    fn message(&self, index: usize) -> Message {
        let Traffic { up_bytes, down_bytes, .. } = self.traffic[index];
        Message { traffic: index, up_bytes, down_bytes }
    }

    fn period(&self, index: usize) -> u64 {
        (self.traffic[index].every_s * TICKS_A_SECOND).round() as u64
    }
}

fn seconds(ticks: u64) -> f64 {
    ticks as f64 / TICKS_A_SECOND
}

/// The least one, or the largest number if that is too large.
fn common_multiple(first: u64, second: u64) -> u64 {
    let (mut divisor, mut rest) = (first, second);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (first / divisor).saturating_mul(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timetable(periods_s: &[f64], keep_alive_s: Option<f64>) -> Timetable {
        let small = |every_s: &f64| Traffic {
            up_bytes: Some(100),
            every_s: *every_s,
            ..Traffic::default()
        };
        let traffic: Vec<_> = periods_s.iter().map(small).collect();
        Planner { traffic: &traffic, main: 0, keep_alive_s, is_lossy: false }.timetable()
    }

    fn wake_ups_per_month(timetable: &Timetable) -> f64 {
        let in_cycle = timetable.routine.rounds.len() as f64 / f64::from(timetable.cycles);
        let added = |extra: &Extra| {
            extra.per_month * (extra.with.rounds.len() - extra.without.rounds.len()) as f64
        };
        in_cycle * timetable.cycles_per_month + timetable.extras.iter().map(added).sum::<f64>()
    }

    #[test]
    fn traffic_that_falls_together_shares_its_wake_ups() {
        // In half an hour: at 0, 10, 15 and 20 minutes.
        assert_eq!(wake_ups_per_month(&timetable(&[600.0, 900.0], None)), 4.0 * 48.0 * 30.0);
        assert_eq!(wake_ups_per_month(&timetable(&[900.0, 7.0 * 86_400.0], None)), 2880.0);
        let apart = wake_ups_per_month(&timetable(&[900.0, 86_401.0], None));
        assert!((apart - 2910.0).abs() < 0.01, "{apart}");
    }

    #[test]
    fn a_pause_that_is_cut_short_still_counts_whole() {
        let weekly = timetable(&[7.0 * 86_400.0], Some(24.0));
        let [rest] = &weekly.extras[..] else { panic!("one extra is expected") };
        let month_s = weekly.cycles_per_month * weekly.cycle_s
            + rest.per_month * (rest.with.end_s - rest.without.end_s);
        assert!((month_s - MONTH_S).abs() < 1e-3);
        assert!(weekly.routine.end_s < 86_400.0);
    }
}
