//! How a figure moved from the old side to the new.

use std::rc::Rc;

use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use super::budget::ROUNDING;
use crate::stats::Stats;

/// A figure of one case's trials.
pub struct Change {
    pub old: Rc<Stats>,
    pub new: Rc<Stats>,
    /// Of the difference between the means. `None` without repeats.
    pub margin: Option<f64>,
}

/// A figure of two whole recordings.
pub struct Total {
    pub key: String,
    pub dimension: Dimension,
    pub old: f64,
    pub new: f64,
    pub basis: Option<Basis>,
}

impl Change {
    pub(super) fn between(old: Rc<Stats>, new: Rc<Stats>) -> Self {
        Self { margin: new.margin_beside(&old, 1.0), old, new }
    }

    pub fn difference(&self) -> f64 {
        beyond_rounding(self.old.mean, self.new.mean)
    }

    /// Whether the means differ by more than the noise, as far as that is known.
    pub fn is_real(&self) -> bool {
        self.difference().abs() > self.margin.unwrap_or(0.0)
    }

    /// `None` where the noise is unknown.
    pub fn is_within_noise(&self) -> Option<bool> {
        Some(self.difference().abs() <= self.margin?)
    }
}

impl Total {
    pub fn difference(&self) -> f64 {
        beyond_rounding(self.old, self.new)
    }

    /// Times are left out, since a total does not show their noise.
    pub fn has_clearly_changed(&self) -> bool {
        const CLEAR_SHARE: f64 = 0.05;
        self.dimension != Dimension::Time
            && (self.new - self.old).abs() > CLEAR_SHARE * self.old.abs()
    }
}

/// Zero for figures that differ only through their arithmetic.
pub(super) fn beyond_rounding(old: f64, new: f64) -> f64 {
    if (new - old).abs() <= ROUNDING * old.abs() { 0.0 } else { new - old }
}
