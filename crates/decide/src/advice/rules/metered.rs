//! Drains that no packet explains, and that only a meter's trace shows.

use wiretoll_device::Profile;
use wiretoll_units::Basis;
use wiretoll_units::show::{self, counted};

use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::recipe::Recipe;
use crate::advice::saving::Saving;

/// 10 µA at 3.7 V, which an nRF9160 and an ESP32 both reach in their deepest sleep.
const GOOD_FLOOR_W: f64 = 37e-6;
/// A board draws more than its chip, so only a floor that is so many times higher is a fault.
const HIGH_FLOOR: f64 = 3.0;
const NOTABLE_SHARE: f64 = 0.1;

pub fn sleep_floor(evidence: &Evidence) -> Option<Finding> {
    let floor_w = evidence.metered()?.idle_w?;
    let good_w = evidence.profile.and_then(Profile::idle_w).unwrap_or(0.0).max(GOOD_FLOOR_W);
    let period_s = evidence.period_s();
    let floor_j = (floor_w - good_w) * period_s;
    let saves = Saving { energy_j: Some(floor_j), floor_j, ..Saving::default() };
    if floor_w < HIGH_FLOOR * good_w || evidence.share_of_drain(saves)? < NOTABLE_SHARE {
        return None;
    }
    let message = format!(
        "At rest the device draws {}, where {} is within reach. Look for a serial port or a log \
         that stays on, a debugger, a pull-up, a regulator, or a radio that never sleeps.",
        show::watts(floor_w),
        show::watts(good_w)
    );
    let tradeoff = "None in security. In a deeper sleep, the server cannot reach the device.";
    let energy = evidence.metered()?;
    let finding = Finding::new("sleep-floor", Who::Firmware, message, tradeoff, &[saves]);
    let finding = finding.seen_at([energy.start_s + energy.duration_s]);
    Some(finding.checked_by(Recipe::of_floor(period_s, floor_w, good_w)))
}

pub fn no_traffic(evidence: &Evidence) -> Option<Finding> {
    let energy = evidence.metered()?;
    let work = &energy.spending.work;
    let work_j = energy.no_traffic_j?;
    let saves = Saving { energy_j: Some(work_j), ..Saving::default() };
    if evidence.share_of_drain(saves)? < NOTABLE_SHARE {
        return None;
    }
    let busy_s: f64 = work.iter().map(|spent| spent.to_s - spent.from_s).sum();
    let message = format!(
        "For {} in {}, the device drew {} that no packet explains. Look for a satellite fix, a \
         sensor, a busy loop, or a modem that searches or stays connected, and have it run less.",
        show::seconds(busy_s),
        counted(work.len() as u64, "spell"),
        show::watts(work_j / busy_s)
    );
    let tradeoff = "None in security. The saving is all of that work, and some may be needed.";
    let mut finding = Finding::new("no-traffic", Who::Firmware, message, tradeoff, &[saves]);
    finding.basis.insert("evidence_s".into(), Basis::Inferred);
    // The lab's device does nothing but its traffic, so the work becomes a part of its floor.
    let period_s = evidence.period_s();
    let floor_w = energy.idle_w?.max(0.0);
    let recipe = Recipe::of_floor(period_s, floor_w + work_j / period_s, floor_w);
    Some(finding.seen_at(work.iter().map(|spent| spent.from_s)).checked_by(recipe))
}
