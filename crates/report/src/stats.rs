//! Means, their ratios and differences, and 95% intervals for each.
//!
//! An interval is the estimate plus and minus a multiple of its standard error. The multiple comes
//! from a seeded, symmetric bootstrap-t (Hall, 1988), held between Student's and Chebyshev's.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

const RESAMPLES: usize = 999;
/// Fewer values give too few different resamples, and with more the bootstrap agrees with Student.
const BOOTSTRAPPED: std::ops::RangeInclusive<usize> = 8..=500;
/// 1/√0.05: no distribution leaves more than 5% beyond this many standard deviations. Byte counts
/// come in clumps an ACK apart, and a resample from one clump has almost no spread, so without a
/// ceiling the bootstrap's multiple reaches the hundreds.
const CHEBYSHEV: f64 = 4.472_135_955;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    pub n: usize,
    pub mean: f64,
    /// `None` for a single value, like the interval.
    pub sd: Option<f64>,
    pub median: f64,
    pub p95: f64,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
    #[serde(skip)]
    sorted: Vec<f64>,
    /// Each resample's mean and its variance.
    #[serde(skip)]
    resamples: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratio {
    pub ratio: f64,
    pub ratio_ci_low: Option<f64>,
    pub ratio_ci_high: Option<f64>,
}

/// The mean, and the variance of that mean.
fn moments(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    // Counting from one of the values keeps the mean of equal ones exact.
    let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / n;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0) / n)
}

impl Stats {
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (n, (mean, variance)) = (sorted.len(), sorted.first().map(|_| moments(&sorted))?);
        let (mut random, mut drawn) = (ChaCha8Rng::seed_from_u64(1), sorted.clone());
        let resample = |_| {
            drawn.fill_with(|| sorted[random.random_range(..n)]);
            moments(&drawn)
        };
        let resamples =
            (0..if BOOTSTRAPPED.contains(&n) && variance > 0.0 { RESAMPLES } else { 0 })
                .map(resample)
                .collect();
        let (sd, median, p95) = (
            (n > 1).then(|| (variance * n as f64).sqrt()),
            quantile(&sorted, 0.5),
            quantile(&sorted, 0.95),
        );
        let mut stats =
            Self { n, mean, sd, median, p95, ci_low: None, ci_high: None, sorted, resamples };
        let margin = margin(&[(&stats, 1.0)]);
        (stats.ci_low, stats.ci_high) =
            (margin.map(|margin| mean - margin), margin.map(|margin| mean + margin));
        Some(stats)
    }

    pub fn margin(&self) -> Option<f64> {
        Some(self.ci_high? - self.mean)
    }

    pub fn over(&self, baseline: &Self) -> Option<Ratio> {
        let ratio = Some(self.mean / baseline.mean).filter(|ratio| ratio.is_finite())?;
        let margin = self.margin_beside(baseline, ratio).map(|margin| margin / baseline.mean.abs());
        Some(Ratio {
            ratio,
            ratio_ci_low: margin.map(|margin| ratio - margin),
            ratio_ci_high: margin.map(|margin| ratio + margin),
        })
    }

    /// The margin of this mean less `weight` times the other's.
    pub fn margin_beside(&self, other: &Self, weight: f64) -> Option<f64> {
        margin(&[(self, 1.0), (other, -weight)])
    }

    /// The margin of a sum of independent means, each with its weight.
    pub fn margin_of_sum(terms: &[(&Self, f64)]) -> Option<f64> {
        margin(terms)
    }

    /// How many values lie a fifth from the median, and ten robust standard deviations.
    pub fn outliers(&self) -> usize {
        let mut distances: Vec<_> =
            self.sorted.iter().map(|value| (value - self.median).abs()).collect();
        distances.sort_by(f64::total_cmp);
        let limit = (14.826 * quantile(&distances, 0.5)).max(0.2 * self.median.abs());
        distances.iter().filter(|distance| self.n >= 5 && **distance > limit).count()
    }
}

/// For a weighted sum of independent means.
fn margin(terms: &[(&Stats, f64)]) -> Option<f64> {
    let parts: Vec<f64> = terms
        .iter()
        .map(|(stats, weight)| Some((weight * stats.sd?).powi(2) / stats.n as f64))
        .collect::<Option<_>>()?;
    let variance: f64 = parts.iter().sum();
    if variance == 0.0 {
        return Some(0.0);
    }
    // Welch's degrees of freedom.
    let freedom = 1.0
        / parts
            .iter()
            .zip(terms)
            .map(|(part, (stats, _))| (part / variance).powi(2) / (stats.n - 1) as f64)
            .sum::<f64>();
    let student = StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
    let pivot = |index: usize| {
        let (mut error, mut variance) = (0.0, 0.0);
        // Each sample is entered at another place, since all were drawn with one seed.
        for (place, ((stats, weight), part)) in terms.iter().zip(&parts).enumerate() {
            let (mean, own) = stats
                .resamples
                .get((index + 500 * place) % RESAMPLES)
                .map_or((stats.mean, *part), |(mean, own)| (*mean, weight * weight * own));
            (error, variance) = (error + weight * (mean - stats.mean), variance + own);
        }
        Some((error / variance.sqrt()).abs()).filter(|pivot| pivot.is_finite())
    };
    let mut pivots: Vec<f64> = (0..RESAMPLES).filter_map(pivot).collect();
    pivots.sort_by(f64::total_cmp);
    let bootstrap = pivots.first().map_or(0.0, |_| quantile(&pivots, 0.95));
    Some(variance.sqrt() * bootstrap.min(CHEBYSHEV).max(student))
}

impl Ratio {
    pub const ONE: Self = Self { ratio: 1.0, ratio_ci_low: Some(1.0), ratio_ci_high: Some(1.0) };

    /// The interval holds 1 although the means differ.
    pub fn is_noise(&self) -> bool {
        self.ratio != 1.0
            && self
                .ratio_ci_low
                .zip(self.ratio_ci_high)
                .is_some_and(|(low, high)| (low..=high).contains(&1.0))
    }
}

/// A least-squares line.
#[derive(Clone, Copy)]
pub struct Line {
    pub slope: f64,
    pub intercept: f64,
    pub r_squared: f64,
}

impl Line {
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        use statrs::statistics::Statistics;
        let (xs, ys): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
        let (covariance, spread) = ((&xs).covariance(&ys), (&xs).variance());
        let slope =
            Some(covariance / spread).filter(|slope| slope.is_finite() && points.len() > 2)?;
        Some(Self {
            slope,
            intercept: (&ys).mean() - slope * (&xs).mean(),
            r_squared: slope * covariance / (&ys).variance(),
        })
    }
}

/// Interpolates between ranks, as R and NumPy do by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.first().map(|_| quantile(&values, 0.5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sample_s_interval_is_the_textbook_one() {
        // With 4 degrees of freedom t is 2.776, and the standard error here is 1/√2.
        let stats = Stats::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert_eq!((stats.mean, stats.median, stats.p95), (3.0, 3.0, 4.8));
        assert!((stats.margin().unwrap() - 2.776 / 2f64.sqrt()).abs() < 1e-3);
        assert_eq!(Stats::of(&[7.0]).unwrap().ci_low, None);
    }

    #[test]
    fn against_a_constant_baseline_the_ratio_only_scales_the_interval() {
        let stats = Stats::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let ratio = stats.over(&Stats::of(&[2.0; 3]).unwrap()).unwrap();
        assert!((ratio.ratio_ci_high.unwrap() - stats.ci_high.unwrap() / 2.0).abs() < 1e-9);
        assert!(ratio.is_noise());
        assert_eq!(stats.over(&Stats::of(&[0.0]).unwrap()), None);
    }

    #[test]
    fn intervals_hold_the_true_value_as_often_as_they_say() {
        let normal = statrs::distribution::Normal::new(0.0, 1.0).unwrap();
        // Each turns a uniform number into one whose mean is 10.
        let shapes: [&dyn Fn(f64) -> f64; 3] =
            [&|u| 10.0 + normal.inverse_cdf(u), &|u| 8.0 - 2.0 * u.ln(), &|u| {
                10.0 * (0.5 * normal.inverse_cdf(u) - 0.125).exp()
            }];
        let mut random = ChaCha8Rng::seed_from_u64(7);
        for shape in shapes {
            let mut sample = |scale: f64| {
                Stats::of(&[(); 30].map(|()| scale * shape(random.random_range(1e-12..1.0))))
                    .unwrap()
            };
            let (mut means, mut ratios) = (0, 0);
            for _ in 0..1000 {
                let (baseline, other) = (sample(1.0), sample(1.5));
                let ratio = other.over(&baseline).unwrap();
                means += i32::from((baseline.ci_low..=baseline.ci_high).contains(&Some(10.0)));
                ratios +=
                    i32::from((ratio.ratio_ci_low..=ratio.ratio_ci_high).contains(&Some(1.5)));
            }
            assert!(
                [means, ratios].iter().all(|held| (920..=980).contains(held)),
                "{means} {ratios}"
            );
        }
    }

    #[test]
    fn byte_counts_an_ack_apart_get_an_interval_no_wider_than_that_ack() {
        for longer in 1..8 {
            let bytes: Vec<f64> = (0..8)
                .map(|trial| f64::from(6950 + trial % 3 + 66 * u32::from(trial < longer)))
                .collect();
            let stats = Stats::of(&bytes).unwrap();
            assert!(stats.margin().unwrap() < 66.0, "{longer}: {:?}", stats.margin());
            assert!(!Stats::of(&[7663.0; 8]).unwrap().over(&stats).unwrap().is_noise());
        }
    }

    #[test]
    fn only_a_far_value_is_an_outlier() {
        assert_eq!(
            [[10.0, 10.1, 9.9, 10.0, 30.0], [10.0, 10.0, 10.0, 10.0, 10.5]]
                .map(|values| Stats::of(&values).unwrap().outliers()),
            [1, 0]
        );
    }
}
