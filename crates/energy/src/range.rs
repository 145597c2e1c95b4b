//! How far a modelled figure may be off. `docs/devices.md` describes the method.

use std::ops::Add;

use wiretoll_device::{Profile, Unknown};
use wiretoll_files::parallel;

/// A figure this small is only what rounding left of zero.
const ROUNDING: f64 = 1e-11;

/// A modelled figure between the least and the most that it may be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Range {
    pub low: f64,
    pub estimate: f64,
    pub high: f64,
}

impl Range {
    /// `None` unless all three are known.
    pub fn of(low: Option<f64>, estimate: Option<f64>, high: Option<f64>) -> Option<Self> {
        Some(Self { low: low?, estimate: estimate?, high: high? })
    }

    pub fn times(self, factor: f64) -> Self {
        let (low, high) = (factor * self.low, factor * self.high);
        Self { low: low.min(high), estimate: factor * self.estimate, high: low.max(high) }
    }

    /// For one of `count` parts of this figure, which is taken to be as uncertain as the whole.
    pub fn of_part(self, estimate: f64, count: usize) -> Self {
        let scaled = if self.estimate.abs() > ROUNDING {
            self.times(estimate / self.estimate)
        } else {
            self.times(1.0 / count as f64)
        };
        Self { low: scaled.low.min(estimate), estimate, high: scaled.high.max(estimate) }
    }
}

/// The parts share their unknowns, so that they are taken to be low together, and high together.
impl Add for Range {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            estimate: self.estimate + other.estimate,
            high: self.high + other.high,
        }
    }
}

/// Something as it is estimated, and as it is at each end of each unknown.
#[derive(Clone)]
pub struct Spread<T> {
    pub estimate: T,
    pub unknowns: Vec<Ends<T>>,
    /// The factor by which it may be off even if nothing is unknown.
    pub model_error: f64,
}

#[derive(Clone)]
pub struct Ends<T> {
    /// The key that would settle the unknown.
    pub key: String,
    pub values: Vec<T>,
}

impl<T: Send> Spread<T> {
    /// Does `work` for the profile and for each end of its unknowns, on all cores.
    pub fn of(profile: &Profile, work: impl Fn(&Profile) -> T + Sync) -> Self {
        let unknowns = profile.unknowns();
        let profiles = Self::profiles(profile, &unknowns);
        Self::of_results(profile, &unknowns, parallel::map(profiles, parallel::threads(None), work))
    }

    /// The profile itself, and then each end of each unknown.
    pub(crate) fn profiles<'a>(profile: &'a Profile, unknowns: &'a [Unknown]) -> Vec<&'a Profile> {
        [profile].into_iter().chain(unknowns.iter().flat_map(|unknown| &unknown.ends)).collect()
    }

    /// From a result for each of [`Self::profiles`].
    pub(crate) fn of_results(profile: &Profile, unknowns: &[Unknown], results: Vec<T>) -> Self {
        let mut results = results.into_iter();
        let estimate = results.next().expect("the profile itself is the first job");
        let ends = unknowns.iter().map(|unknown| Ends {
            key: unknown.key.into(),
            values: results.by_ref().take(unknown.ends.len()).collect(),
        });
        Self { estimate, unknowns: ends.collect(), model_error: profile.model_error() }
    }
}

impl<T> Spread<T> {
    pub fn figure(&self, figure: impl Fn(&T) -> f64) -> Spread<f64> {
        let unknowns = self.unknowns.iter().map(|ends| Ends {
            key: ends.key.clone(),
            values: ends.values.iter().map(&figure).collect(),
        });
        Spread {
            estimate: figure(&self.estimate),
            unknowns: unknowns.collect(),
            model_error: self.model_error,
        }
    }
}

impl Spread<f64> {
    /// Unknowns are seldom all at their worst, so that their effects add as squares do.
    pub fn range(&self) -> Range {
        let estimate = self.estimate;
        if estimate < -ROUNDING {
            return self.figure(|value| -value).range().times(-1.0);
        }
        let lowest = || self.unknowns.iter().map(|ends| ends.lowest(estimate));
        let highest = || self.unknowns.iter().map(|ends| ends.highest(estimate));
        let factor = |logarithms: f64| logarithms.hypot(self.model_error.ln()).exp();

        // Zero has no ratio to anything, so that there the ends themselves are added.
        let high = if estimate > ROUNDING {
            estimate * factor(in_quadrature(highest().map(|end| (end / estimate).ln())))
        } else {
            self.model_error * in_quadrature(highest().filter(|end| *end > ROUNDING))
        };
        let low = if estimate > ROUNDING && lowest().all(|end| end > ROUNDING) {
            estimate / factor(in_quadrature(lowest().map(|end| (estimate / end).ln())))
        } else {
            0.0 - self.model_error * in_quadrature(lowest().filter(|end| *end < -ROUNDING))
        };
        Range { low: low.min(estimate), estimate, high: high.max(estimate) }
    }

    /// Of two figures that share their unknowns, such as their sum or their difference.
    pub fn with(&self, other: &Self, combine: fn(f64, f64) -> f64) -> Self {
        let mut unknowns: Vec<Ends<f64>> = Vec::new();
        for Ends { key, .. } in self.unknowns.iter().chain(&other.unknowns) {
            if unknowns.iter().any(|known| known.key == *key) {
                continue;
            }
            let (own, others) = (self.at_ends(key), other.at_ends(key));
            let mut values = Vec::new();
            if own.len() == others.len() {
                values.extend(own.iter().zip(others).map(|(own, other)| combine(*own, *other)));
            } else {
                for own in own {
                    values.extend(others.iter().map(|other| combine(*own, *other)));
                }
            }
            unknowns.push(Ends { key: key.clone(), values });
        }
        let model_error = self.model_error.max(other.model_error);
        Self { estimate: combine(self.estimate, other.estimate), unknowns, model_error }
    }

    /// Only the estimate if that unknown does not change it.
    pub fn at_ends(&self, key: &str) -> &[f64] {
        let found = self.unknowns.iter().find(|ends| ends.key == key);
        found.map_or(std::slice::from_ref(&self.estimate), |ends| &ends.values)
    }

    /// The unknowns that change the figure, with the one that changes it most first.
    pub fn by_weight(mut self) -> Vec<Ends<f64>> {
        let estimate = self.estimate;
        let width = |ends: &Ends<f64>| ends.highest(estimate) - ends.lowest(estimate);
        let weight = |ends: &Ends<f64>| ends.highest(estimate) / ends.lowest(estimate);
        self.unknowns.retain(|ends| width(ends) > ROUNDING);
        self.unknowns.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        self.unknowns
    }
}

impl Ends<f64> {
    fn lowest(&self, estimate: f64) -> f64 {
        self.values.iter().copied().fold(estimate, f64::min)
    }

    fn highest(&self, estimate: f64) -> f64 {
        self.values.iter().copied().fold(estimate, f64::max)
    }
}

fn in_quadrature(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::hypot)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(estimate: f64, unknowns: &[(&str, &[f64])], model_error: f64) -> Spread<f64> {
        let ends =
            |(key, values): &(&str, &[f64])| Ends { key: (*key).into(), values: values.to_vec() };
        Spread { estimate, unknowns: unknowns.iter().map(ends).collect(), model_error }
    }

    fn assert_spans(range: Range, low: f64, high: f64) {
        assert!((range.low - low).abs() < 1e-9 && (range.high - high).abs() < 1e-9, "{range:?}");
    }

    #[test]
    fn with_nothing_unknown_the_models_error_remains() {
        assert_spans(spread(10.0, &[], 1.25).range(), 8.0, 12.5);
    }

    #[test]
    fn ratios_add_in_quadrature() {
        // In powers of two, rises of 3 and 4 make 5, and a fall of 4 with the error's 3 does too.
        let unknowns: [(&str, &[f64]); 2] = [("a", &[8.0, 2.0]), ("b", &[16.0, 1.0])];
        assert_spans(spread(1.0, &unknowns, 1.0).range(), 1.0, 32.0);
        assert_spans(spread(32.0, &[("a", &[2.0])], 8.0).range(), 1.0, 256.0);
    }

    #[test]
    fn zero_and_negative_figures_have_ranges() {
        let unknowns: [(&str, &[f64]); 2] = [("a", &[3.0]), ("b", &[0.0, 4.0])];
        assert_spans(spread(0.0, &unknowns, 1.5).range(), 0.0, 7.5);
        assert_spans(spread(2.0, &[("a", &[0.0])], 1.5).range(), 0.0, 3.0);
        assert_spans(spread(2.0, &[("a", &[-1.0])], 1.5).range(), -1.5, 3.0);
        assert_spans(spread(-2.0, &[("a", &[-8.0])], 1.0).range(), -8.0, -2.0);
    }

    #[test]
    fn what_two_figures_share_leaves_their_difference() {
        let dear = spread(10.0, &[("a", &[5.0, 30.0]), ("b", &[12.0])], 1.0);
        let cheap = spread(8.0, &[("a", &[3.0, 28.0])], 1.0);
        assert_spans(dear.with(&cheap, |dear, cheap| dear - cheap).range(), 2.0, 4.0);
    }

    #[test]
    fn the_widest_ratio_matters_most() {
        let unknowns: [(&str, &[f64]); 3] = [("a", &[30.0]), ("b", &[10.0]), ("c", &[2.0])];
        let sorted = spread(10.0, &unknowns, 1.5).by_weight();
        assert!(sorted.iter().map(|ends| &ends.key).eq(["c", "a"]));
    }
}
