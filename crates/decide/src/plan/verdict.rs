//! How one option fares.

use std::cmp::Ordering;

use wiretoll_energy::Spread;
use wiretoll_study::{Alternative, Params, PlanOption, Product, Spec};
use wiretoll_units::show::Dimension;

use super::drain::{Drain, Month};
use super::shortfall::{Candidate, Distance, Shortfall};

pub struct Verdict {
    pub option: PlanOption,
    pub(super) distance: Distance,
    /// Its joules a day, at the ends of each unknown. `None` if it could not run.
    pub(super) drain: Option<Spread<f64>>,
}

impl Verdict {
    /// `spec` is the option's with one of its keep-alives. An error says why that could not run.
    pub fn of(
        option: &Alternative,
        product: &Product,
        spec: &Spec,
        month: &Result<Month, String>,
    ) -> Self {
        let params = Params::from(spec);
        let candidate = Candidate { option, product, spec, params: &params };
        let Shortfall { reasons, distance } = candidate.shortfall(month);
        let mut settings = option.settings.clone();
        if !spec.work.reconnects() && spec.route.nat_timeout_s.is_some() {
            let period = params.keep_alive.map(|period_s| Dimension::Time.exact(period_s));
            settings.insert("keep_alive".into(), period.unwrap_or("none".into()));
        }
        let mut stored = PlanOption {
            name: option.name.clone(),
            protects: candidate.protects(),
            params,
            settings,
            battery_j: option.profile.battery_j(),
            ruled_out: if reasons.is_empty() { None } else { Some(reasons.join("; ")) },
            ..PlanOption::default()
        };
        let Ok(month) = month else { return Self { option: stored, distance, drain: None } };

        let drain = Drain::of(month, &option.profile, product);
        let stated_j = drain.total.estimate - drain.modelled.estimate;
        let whole = drain.modelled.figure(|modelled_j| modelled_j + stated_j);
        stored.life = drain.life(month, &option.profile);
        stored.drain_j_per_day_low = Some(drain.total.low);
        stored.drain_j_per_day_high = Some(drain.total.high);
        stored.energy_j_per_day = drain.causes;
        stored.most_uncertain = drain.modelled.by_weight().first().map(|ends| ends.key.clone());
        stored.delivered = Some(month.delivered);
        stored.latency_s = month.latency_s;
        Self { option: stored, distance, drain: Some(whole) }
    }

    pub fn meets_needs(&self) -> bool {
        self.option.ruled_out.is_none()
    }

    pub(super) fn days(&self) -> f64 {
        self.option.life.battery_days.unwrap_or(0.0)
    }

    /// The one that is nearer to the needs comes first, and then the longer life.
    pub fn nearer_first(&self, other: &Self) -> Ordering {
        let by_distance = self.distance.partial_cmp(&other.distance).unwrap_or(Ordering::Equal);
        by_distance.then(other.days().total_cmp(&self.days()))
    }

    /// Of one option's keep-alives. Where none meets the needs, a shorter life is no price to pay
    /// for missing the data cap by less.
    pub fn best_of(candidates: Vec<Self>) -> Option<Self> {
        candidates.into_iter().min_by(|a, b| {
            let by_reasons = a.distance.but_for_size().partial_cmp(&b.distance.but_for_size());
            by_reasons.unwrap_or(Ordering::Equal).then(b.days().total_cmp(&a.days()))
        })
    }
}
