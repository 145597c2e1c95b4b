//! Where the pick matters less than its first place suggests.

use wiretoll_study::{Dominant, Product};

use super::verdict::Verdict;

/// Lives that differ by less are within what two builds of one protocol differ by.
const CLOSE_SHARE: f64 = 0.03;
/// Security hardly matters if it costs less than this share of the life...
const SMALL_SHARE: f64 = 0.05;
/// ...while one other cause takes more than this share of the battery.
const LARGE_SHARE: f64 = 0.5;

/// Whether the other's life is nearly as long, or longer at an end of some unknown.
pub(super) fn is_too_close(pick: &Verdict, other: &Verdict) -> bool {
    let Some((own, others)) = days_at_ends(pick).zip(days_at_ends(other)) else { return false };
    let lead = own.with(&others, |own, others| own - others);
    let is_overtaken = lead.unknowns.iter().flat_map(|ends| &ends.values).any(|lead| *lead < 0.0);
    is_overtaken || lead.estimate < CLOSE_SHARE * own.estimate
}

fn days_at_ends(verdict: &Verdict) -> Option<wiretoll_energy::Spread<f64>> {
    let battery_j = verdict.option.battery_j?;
    Some(verdict.drain.as_ref()?.figure(|joules_a_day| battery_j / joules_a_day))
}

/// It takes an unprotected option on the same device and link to tell what security costs.
pub(super) fn outweighed_by(
    pick: &Verdict,
    all: &[Verdict],
    product: &Product,
) -> Option<Dominant> {
    let own = &pick.option.params;
    let is_floor = |verdict: &&Verdict| {
        let params = &verdict.option.params;
        !verdict.option.protects.encrypted
            && (&params.device, &params.link) == (&own.device, &own.link)
            && params.device_keys == own.device_keys
    };
    let floor_days = all.iter().filter(is_floor).filter_map(|it| it.option.life.battery_days);
    let security_share = (1.0 - pick.days() / floor_days.reduce(f64::max)?).max(0.0);

    let causes = &pick.option.energy_j_per_day;
    let loads = product.loads.iter().map(|load| load.name.as_str());
    let others = loads.chain(["sleep", "self_discharge"]);
    let (cause, joules) =
        others.filter_map(|cause| causes.get_key_value(cause)).max_by(|a, b| a.1.total_cmp(b.1))?;
    let share = joules / causes.values().sum::<f64>();
    if share > LARGE_SHARE && security_share < SMALL_SHARE {
        return Some(Dominant { cause: cause.clone(), share, security_share });
    }
    None
}
