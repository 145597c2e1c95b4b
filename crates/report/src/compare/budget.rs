//! A limit on one figure, and whether a change keeps to it.

use std::str::FromStr;

use serde::Serialize;
use wiretoll_units::show::Dimension;
use wiretoll_units::{BitRate, Bytes, Joules, Seconds, did_you_mean};

use crate::Stats;
use crate::study::Metric;

#[derive(Clone, Debug)]
pub struct Budget {
    pub text: String,
    pub metric: Metric,
    /// The new mean is held against `factor` times the old one, plus `offset`.
    factor: f64,
    offset: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Inconclusive,
    Fail,
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, limit) = text
            .split_once('=')
            .ok_or("write it as METRIC=LIMIT, like bytes_down=+5% or handshake.bytes_down=4kB")?;
        let (key, limit) = (key.trim().to_lowercase(), limit.trim());
        let metric = Metric::by_key(&key).ok_or_else(|| {
            let keys: Vec<_> = Metric::all().map(Metric::key).collect();
            format!(
                "\"{key}\" is no metric; {}",
                did_you_mean(&key, &keys.iter().map(String::as_str).collect::<Vec<_>>())
            )
        })?;
        let (sign, amount) = match limit.split_at_checked(1) {
            Some(("+", amount)) => (Some(1.0), amount),
            Some(("-", amount)) => (Some(-1.0), amount),
            _ => (None, limit),
        };
        let number = |text: &str| {
            text.trim().parse::<f64>().ok().filter(|number| (0.0..1e18).contains(number))
        };
        let absolute = || match metric.dimension() {
            _ if let Some(bare) = number(amount.trim_end_matches('%')) => Ok(bare),
            Dimension::Size => {
                amount.parse().map(|Bytes(bytes)| bytes as f64).map_err(|error| error.to_string())
            }
            Dimension::Time => {
                amount.parse().map(|Seconds(time)| time).map_err(|error| error.to_string())
            }
            Dimension::Energy => {
                amount.parse().map(|Joules(joules)| joules).map_err(|error| error.to_string())
            }
            Dimension::Rate => {
                amount.parse().map(|BitRate(rate)| rate).map_err(|error| error.to_string())
            }
            _ => Err(format!("\"{amount}\" is no number; write a limit like 3 or +5%")),
        };
        let (factor, offset) = match (amount.strip_suffix('%').and_then(number), sign) {
            (Some(_), None) if metric.dimension() == Dimension::Percent => (0.0, absolute()?),
            (Some(percent), _) => (1.0 + sign.unwrap_or(1.0) * percent / 100.0, 0.0),
            (None, Some(sign)) => (1.0, sign * absolute()?),
            (None, None) => (0.0, absolute()?),
        };
        Ok(Self { text: text.into(), metric, factor, offset })
    }
}

impl Budget {
    pub fn needs_old(&self) -> bool {
        self.factor != 0.0
    }

    /// With an inconclusive verdict come the repeats that would settle it.
    pub fn judge(&self, old: Option<&Stats>, new: &Stats) -> (Verdict, Option<u64>) {
        let (old, limit) = (
            old.filter(|_| self.needs_old()),
            self.factor * old.map_or(0.0, |old| old.mean) + self.offset,
        );
        let excess = (new.mean - limit) * self.metric.sign();
        let margin = old.map_or(new.margin(), |old| new.margin_beside(old, self.factor));
        // One count is exact for what was captured, but one time says nothing of its spread.
        let is_count = matches!(self.metric.dimension(), Dimension::Size | Dimension::Count);
        let Some(margin) = margin.or(is_count.then_some(0.0)) else {
            return (Verdict::Inconclusive, Some(5));
        };
        let (rounding, n) = (1e-12 * limit.abs(), new.n.min(old.map_or(new.n, |old| old.n)) as f64);
        match excess {
            _ if excess - margin > rounding => (Verdict::Fail, None),
            _ if excess + margin <= rounding => (Verdict::Pass, None),
            _ => (
                Verdict::Inconclusive,
                Some((n * (margin / excess).powi(2)).ceil().clamp(n + 1.0, 1e6) as u64),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_interval_past_the_limit_fails() {
        let around = |mean: f64| Stats::of(&[mean - 1.0, mean, mean + 1.0]).unwrap();
        let judge = |budget: &str, new: f64| {
            budget.parse::<Budget>().unwrap().judge(Some(&around(100.0)), &around(new)).0
        };
        // The margin of a difference is 2.776 × √(2/3), or about 2.3.
        assert_eq!(
            [102.0, 104.0, 106.0, 108.0].map(|new| judge("bytes=+5%", new)),
            [Verdict::Pass, Verdict::Inconclusive, Verdict::Inconclusive, Verdict::Fail]
        );
        assert_eq!(
            ["bytes=0.1kB", "bytes=+20B", "stream.received=-5%"].map(|budget| judge(budget, 110.0)),
            [Verdict::Fail, Verdict::Pass, Verdict::Pass]
        );
        assert!(
            ["bytes", "byts=1", "bytes=4ms", "elapsed_s=+%"]
                .iter()
                .all(|text| text.parse::<Budget>().is_err())
        );
    }
}
