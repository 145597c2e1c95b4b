//! Finds the evenly spaced pulses of DRX or of paging.

use std::ops::Range;

use crate::median::median;

const FEWEST_PULSES: usize = 3;
/// A rhythm starts with one of the first so many pulses, and its second is as near.
const FIRST_PULSES: usize = 4;
/// A pulse keeps the rhythm if it starts within this time, and this share of a cycle, of its turn.
const SLACK_S: f64 = 0.005;
const SLACK_SHARE: f64 = 0.01;

pub(super) struct Rhythm {
    /// At least [`FEWEST_PULSES`].
    pub pulses: Vec<Range<f64>>,
}

impl Rhythm {
    /// The longest that starts among the first pulses. Pulses between its own are passed over.
    pub fn among(pulses: &[Range<f64>]) -> Option<Self> {
        let mut longest = Vec::new();
        for (index, first) in pulses.iter().enumerate().take(FIRST_PULSES) {
            for second in pulses[index + 1..].iter().take(FIRST_PULSES) {
                let chain = chain(&pulses[index..], second.start - first.start);
                if chain.len() > longest.len() {
                    longest = chain;
                }
            }
        }
        if longest.len() >= FEWEST_PULSES { Some(Self { pulses: longest }) } else { None }
    }

    pub fn cycles(&self) -> f64 {
        (self.pulses.len() - 1) as f64
    }

    /// From the start of the first pulse to that of the last.
    pub fn whole_cycles(&self) -> Range<f64> {
        self.pulses[0].start..self.pulses[self.pulses.len() - 1].start
    }

    pub fn end_s(&self) -> f64 {
        self.pulses[self.pulses.len() - 1].end
    }

    pub fn cycle_s(&self) -> f64 {
        (self.whole_cycles().end - self.whole_cycles().start) / self.cycles()
    }

    pub fn width_s(&self) -> f64 {
        median(self.pulses.iter().map(|pulse| pulse.end - pulse.start).collect()).unwrap_or(0.0)
    }
}

fn chain(pulses: &[Range<f64>], cycle_s: f64) -> Vec<Range<f64>> {
    let slack_s = SLACK_S + SLACK_SHARE * cycle_s;
    let mut chain = Vec::new();
    let mut due_s = pulses[0].start;
    for pulse in pulses {
        if pulse.start > due_s + slack_s {
            break;
        }
        if pulse.start >= due_s - slack_s {
            chain.push(pulse.clone());
            due_s = pulse.start + cycle_s;
        }
    }
    chain
}
