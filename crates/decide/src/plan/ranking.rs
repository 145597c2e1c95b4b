//! The order of a plan's options, and its pick.

use wiretoll_study::{FORMAT, Plan, PlanAnswer};
use wiretoll_units::Basis;

use super::doubts::{is_too_close, outweighed_by};
use super::verdict::Verdict;

const SCHEMA: u32 = 1;
const MODELLED: [&str; 5] =
    ["battery_days", "energy_j_per_day", "bytes_per_month", "delivered", "latency_s"];

/// Those that meet the needs come first, and each group is in the order of its lives.
pub fn rank(verdicts: &mut [Verdict]) {
    verdicts
        .sort_by(|a, b| b.meets_needs().cmp(&a.meets_needs()).then(b.days().total_cmp(&a.days())));
}

/// Without its curves and its other conditions. The verdicts have been ranked.
pub fn answer(plan: &Plan, verdicts: &[Verdict]) -> PlanAnswer {
    let mut answer = PlanAnswer {
        schema: SCHEMA,
        format: FORMAT,
        wiretoll: env!("CARGO_PKG_VERSION").into(),
        name: plan.name.clone(),
        description: plan.description.clone(),
        product: plan.product.clone(),
        options: verdicts.iter().map(|verdict| verdict.option.clone()).collect(),
        warnings: plan.warnings.clone(),
        basis: MODELLED.map(|field| (field.into(), Basis::Modelled)).into(),
        ..PlanAnswer::default()
    };
    match verdicts {
        [pick, others @ ..] if pick.meets_needs() => {
            answer.pick = Some(pick.option.name.clone());
            for other in others {
                if other.meets_needs() && is_too_close(pick, other) {
                    answer.too_close.push(other.option.name.clone());
                }
            }
            answer.outweighed_by = outweighed_by(pick, verdicts, &plan.product);
        }
        _ => {
            let have_run = verdicts.iter().filter(|verdict| verdict.drain.is_some());
            let nearest = have_run.min_by(|a, b| a.nearer_first(b));
            answer.nearest = nearest.map(|verdict| verdict.option.name.clone());
        }
    }
    answer
}
