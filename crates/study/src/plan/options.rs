//! A plan as it was read: the product, and each option as a variant of a study.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use wiretoll_device::{Profile, Sleep};

use crate::spec::Spec;
use crate::stored::{Product, Traffic};
use crate::study::Variant;

#[derive(Debug)]
pub struct Plan {
    pub name: String,
    pub description: String,
    /// The TOML that gives this plan again, with its flags and its options.
    pub text: String,
    pub product: Product,
    /// There is at least one.
    pub options: Vec<Alternative>,
    /// The user's files that it is read from, and that its keys name.
    pub files: BTreeSet<PathBuf>,
    pub warnings: Vec<String>,
    pub(crate) source: Source,
}

/// What a plan was read from.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub text: String,
    /// Its name in messages.
    pub file: String,
    pub flags: Vec<String>,
}

/// One of a plan's options.
#[derive(Clone, Debug)]
pub struct Alternative {
    pub name: String,
    /// The case that it came from, and its values of that case's lists.
    pub(crate) case: String,
    pub(crate) listed: Vec<String>,
    /// The study of a month of the most frequent traffic.
    pub variant: Variant,
    /// The variant's, which has a battery.
    pub profile: Profile,
    /// The keys, as typed, that not all options share.
    pub settings: BTreeMap<String, String>,
    pub states_keep_alive: bool,
}

impl Alternative {
    /// Its spec with each keep-alive that may be the best, if it is silent for up to `silence_s`.
    pub fn candidates(&self, silence_s: f64) -> Vec<Spec> {
        let spec = &self.variant.spec;
        if self.states_keep_alive {
            return vec![spec.clone()];
        }
        let mut periods_s = vec![None];
        if !spec.work.reconnects()
            && !self.powers_down()
            && let Some(period_s) = spec.route.needed_keep_alive_s(silence_s)
        {
            periods_s.push(Some(period_s));
        }
        let with_period = |period_s| {
            let mut spec = spec.clone();
            if let Some(transfer) = spec.work.transfer_mut() {
                transfer.keep_alive_s = period_s;
            }
            spec
        };
        periods_s.into_iter().map(with_period).collect()
    }

    /// Whether the device leaves the network between its messages.
    pub fn powers_down(&self) -> bool {
        matches!(self.sleep(), Some(Sleep::Off | Sleep::Deep))
    }

    pub fn sleep(&self) -> Option<Sleep> {
        self.variant.spec.device.as_ref()?.in_force.sleep
    }
}

impl Product {
    /// The index of the most frequent traffic. Of several, it is the first.
    pub fn main_index(&self) -> usize {
        let sooner =
            |a: &usize, b: &usize| self.traffic[*a].every_s.total_cmp(&self.traffic[*b].every_s);
        (0..self.traffic.len()).min_by(sooner).unwrap_or(0)
    }

    /// A plan that was read has at least one.
    pub fn main_traffic(&self) -> &Traffic {
        &self.traffic[self.main_index()]
    }
}
