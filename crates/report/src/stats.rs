//! Means, ratios of means, and their 95% intervals.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Stats {
    pub n: usize,
    pub mean: f64,
    /// `None` for a single value, like the interval.
    pub sd: Option<f64>,
    pub median: f64,
    pub p95: f64,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratio {
    pub ratio: f64,
    pub ratio_ci_low: Option<f64>,
    pub ratio_ci_high: Option<f64>,
}

impl Stats {
    /// The interval is Student's.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (n, first) = (values.len(), *sorted.first()?);
        // Counting from one of the values keeps the mean of equal ones exact.
        let mean = first + sorted.iter().map(|value| value - first).sum::<f64>() / n as f64;
        let sd = (n > 1).then(|| {
            (sorted.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1) as f64).sqrt()
        });
        let margin = sd.map(|sd| critical_t((n - 1) as f64) * sd / (n as f64).sqrt());
        let (ci_low, ci_high) =
            (margin.map(|margin| mean - margin), margin.map(|margin| mean + margin));
        Some(Self {
            n,
            mean,
            sd,
            median: quantile(&sorted, 0.5),
            p95: quantile(&sorted, 0.95),
            ci_low,
            ci_high,
        })
    }

    pub fn margin(&self) -> Option<f64> {
        Some(self.ci_high? - self.mean)
    }

    /// The interval is the delta method's, with Welch's degrees of freedom.
    pub fn over(&self, baseline: &Self) -> Option<Ratio> {
        let ratio = Some(self.mean / baseline.mean).filter(|ratio| ratio.is_finite())?;
        let part = |stats: &Self, weight: f64| {
            Some((
                (weight * stats.sd? / baseline.mean).powi(2) / stats.n as f64,
                (stats.n - 1) as f64,
            ))
        };
        let margin =
            part(self, 1.0).zip(part(baseline, ratio)).map(|((a, a_freedom), (b, b_freedom))| {
                match a + b {
                    0.0 => 0.0,
                    variance => {
                        critical_t(
                            1.0 / ((a / variance).powi(2) / a_freedom
                                + (b / variance).powi(2) / b_freedom),
                        ) * variance.sqrt()
                    }
                }
            });
        Some(Ratio {
            ratio,
            ratio_ci_low: margin.map(|margin| ratio - margin),
            ratio_ci_high: margin.map(|margin| ratio + margin),
        })
    }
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

fn critical_t(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
}

/// Interpolates between ranks, as R and NumPy do by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_the_textbook_one() {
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
}
