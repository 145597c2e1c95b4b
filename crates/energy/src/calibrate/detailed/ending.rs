//! What follows the last packet: the hold, and a modem's tail, release and paging.

use std::ops::Range;

use wiretoll_device::{Activity, Sleep};

use super::active;
use super::draft::{Draft, joules, seconds};
use super::rhythm::Rhythm;
use super::scope::Scope;
use crate::median::median;

/// The longest drx-InactivityTimer of LTE (3GPP TS 36.331). A modem that listens on has no DRX.
const LONGEST_HOLD_S: f64 = 2.56;
/// A pulse is above this share of the active draw. On Wi-Fi the CPU alone draws a third of that.
const CELLULAR_THRESHOLD: f64 = 0.15;
const WIFI_THRESHOLD: f64 = 0.5;
/// The longest inactivity timer and active time that are looked for, together.
const LONGEST_ENDING_S: f64 = 3600.0;
/// A cycle is taken to be over when it has lasted this many times its length.
const OVERDUE: f64 = 1.1;
const LIKE_LISTENING: &str = "it follows the listening at the same draw";
const TOO_SHORT: &str =
    "it ends less than a paging or DRX cycle after the radio's last pulse; record for longer";

pub(super) struct Ending {
    /// When the last exchange is over, but for the hold.
    quiet_s: f64,
    threshold_w: f64,
    /// How long the draw stays up after an exchange: the median of them all.
    pub held_s: f64,
}

impl Ending {
    pub fn measure(scope: &Scope, draft: &Draft, active_w: f64) -> Self {
        let profile = &draft.profile;
        let share = if profile.radio.wifi.is_some() { WIFI_THRESHOLD } else { CELLULAR_THRESHOLD };
        let threshold_w = share * active_w;
        let exchanges = active::spans(&scope.modelled(profile), LONGEST_HOLD_S);
        let mut quiet = exchanges.iter().map(|exchange| exchange.end - profile.behaviour().hold_s);
        let held = |quiet_s: f64| {
            let pulses = scope.pulses(quiet_s..quiet_s + 2.0 * LONGEST_HOLD_S, threshold_w);
            end_of_hold(scope, &pulses, quiet_s) - quiet_s
        };
        let held_s = median(quiet.clone().map(held).collect()).unwrap_or(0.0);
        Self { quiet_s: quiet.next_back().unwrap_or(0.0), threshold_w, held_s }
    }

    /// The draft has its active draw by now.
    pub fn fit_modem(&self, scope: &Scope, draft: &mut Draft) -> Result<(), String> {
        let profile = draft.profile.clone();
        let Some(network) = profile.conditions().cellular(&profile.radio) else { return Ok(()) };
        let mut pulses =
            scope.pulses(self.quiet_s..self.quiet_s + LONGEST_ENDING_S, self.threshold_w);
        let held_until_s = end_of_hold(scope, &pulses, self.quiet_s);
        pulses.retain(|pulse| pulse.end > held_until_s);
        if network.sleep == Sleep::Off {
            return self.fit_detach(draft);
        }
        let paging_cycle_s = network.paging_cycle_s;
        let release_s: f64 = profile.behaviour().release.iter().map(|stage| stage.time_s).sum();
        let mut released_s = held_until_s;
        let mut longest_cycle_s = paging_cycle_s;
        if held_until_s - self.quiet_s > LONGEST_HOLD_S {
            draft.show("network.rai", "false".into())?;
            draft.show("network.drx_cycle", "none".into())?;
            draft.show("network.inactivity", seconds(held_until_s - release_s - self.quiet_s))?;
            draft.leave("the release", LIKE_LISTENING);
            draft.leave("the DRX cycle's charge", "the tail has no DRX");
        } else if let Some(drx) = drx(draft, &pulses, held_until_s, paging_cycle_s) {
            released_s = self.fit_drx(scope, draft, &drx, &pulses)?;
            longest_cycle_s = longest_cycle_s.max(drx.cycle_s());
        } else {
            draft.show("network.rai", "true".into())?;
            if self.held_s > release_s {
                draft.show("network.drx_inactivity", seconds(self.held_s - release_s))?;
            }
            draft.leave("the release", LIKE_LISTENING);
            draft.leave("the DRX cycle's charge", "there is no tail");
            draft.leave("network.inactivity", "there is no tail");
            draft.leave("network.drx_cycle", "there is no tail");
        }
        pulses.retain(|pulse| pulse.start >= released_s);
        let mut asleep_s = released_s;
        if network.sleep == Sleep::Psm {
            asleep_s = fit_paging(scope, draft, &pulses, released_s, paging_cycle_s)?;
        }
        if scope.last_s() < asleep_s + OVERDUE * longest_cycle_s {
            return Err(TOO_SHORT.into());
        }
        Ok(())
    }

    fn fit_detach(&self, draft: &mut Draft) -> Result<(), String> {
        let behaviour = draft.profile.behaviour();
        let detach = behaviour.release.iter().find(|stage| stage.activity == Activity::Detach);
        let longer_s = self.held_s - behaviour.hold_s - detach.map_or(0.0, |stage| stage.time_s);
        let usual_s = draft.profile.radio.cellular.as_ref().map_or(0.0, |modem| modem.detach.0);
        draft.leave("network.drx_inactivity", "the detach follows it at the same draw");
        if usual_s + longer_s <= 0.0 {
            draft.leave("the detach", "the draw falls before the base's hold is over");
            return Ok(());
        }
        draft.set("cellular.detach", seconds(usual_s + longer_s), "the time from the hold's end")
    }

    /// Returns when the release is over.
    fn fit_drx(
        &self,
        scope: &Scope,
        draft: &mut Draft,
        drx: &Rhythm,
        pulses: &[Range<f64>],
    ) -> Result<f64, String> {
        let release = release_after(drx, pulses);
        let tail_until_s = release.map_or(drx.end_s(), |pulse| pulse.start);
        draft.show("network.rai", "false".into())?;
        draft.show("network.inactivity", seconds(tail_until_s - self.quiet_s))?;
        draft.show("network.drx_inactivity", seconds(self.held_s))?;
        draft.show("network.drx_cycle", seconds(drx.cycle_s()))?;
        draft.show("network.drx_on", seconds(drx.width_s()))?;

        let profile = draft.profile.clone();
        let on_s = profile.conditions().stated.drx_on_s.unwrap_or(drx.width_s());
        let between = profile.radio.cellular.as_ref().map(|modem| modem.drx.between);
        let between_j = between.map_or(0.0, |draw| profile.watts(draw)) * drx.cycle_s();
        let cycle_j = scope.net_j(drx.whole_cycles()) / drx.cycles() - between_j;
        if cycle_j > 0.0 {
            let source = format!("the mean of {} cycles", drx.cycles());
            draft.set("cellular.drx.cycle", joules(cycle_j), &source)?;
            draft.set("cellular.drx.on", seconds(on_s), &source)?;
        } else {
            draft.leave("the DRX cycle's charge", "it is below the base's draw between cycles");
        }
        let Some(release) = release else {
            draft.leave("the release", "no pulse of its own ends the tail");
            return Ok(tail_until_s);
        };
        let release_j = scope.net_j(release.start - scope.step_s()..release.end + scope.step_s());
        draft.set("cellular.release", joules(release_j), "the pulse that ends the tail")?;
        Ok(release.end)
    }
}

fn end_of_hold(scope: &Scope, pulses: &[Range<f64>], quiet_s: f64) -> f64 {
    match pulses.first() {
        Some(pulse) if pulse.start <= quiet_s + scope.step_s() => pulse.end,
        _ => quiet_s,
    }
}

/// Pulses at the paging cycle, with no release after them, are paging after an early release.
fn drx(draft: &Draft, pulses: &[Range<f64>], from_s: f64, paging_cycle_s: f64) -> Option<Rhythm> {
    const SAME_CYCLE: f64 = 0.02;
    let rhythm = Rhythm::among(pulses).filter(|rhythm| follows(rhythm, from_s))?;
    let is_like_paging = (rhythm.cycle_s() / paging_cycle_s - 1.0).abs() < SAME_CYCLE
        && release_after(&rhythm, pulses).is_none();
    let is_paging = draft.profile.conditions().stated.rai.unwrap_or(is_like_paging);
    if is_paging { None } else { Some(rhythm) }
}

/// Its first pulse may have been lost in what came before.
fn follows(rhythm: &Rhythm, time_s: f64) -> bool {
    rhythm.whole_cycles().start - time_s < 2.0 * OVERDUE * rhythm.cycle_s()
}

fn release_after<'a>(drx: &Rhythm, pulses: &'a [Range<f64>]) -> Option<&'a Range<f64>> {
    let next = pulses.iter().find(|pulse| pulse.start > drx.end_s())?;
    if next.start < drx.whole_cycles().end + drx.cycle_s() { Some(next) } else { None }
}

/// Returns when the last paging is over.
fn fit_paging(
    scope: &Scope,
    draft: &mut Draft,
    pulses: &[Range<f64>],
    released_s: f64,
    usual_cycle_s: f64,
) -> Result<f64, String> {
    let Some(paging) = Rhythm::among(pulses).filter(|rhythm| follows(rhythm, released_s)) else {
        draft.leave("the paging's charge", "fewer than three pagings follow the release");
        if pulses.first().is_some_and(|it| it.start < released_s + OVERDUE * usual_cycle_s) {
            draft.leave("network.active_time", "fewer than three pagings follow the release");
        } else {
            draft.show("network.active_time", "0s".into())?;
        }
        return Ok(released_s);
    };
    // The timer ran out somewhere between two pagings. This many cycles cost what was metered.
    draft.show("network.active_time", seconds(paging.pulses.len() as f64 * paging.cycle_s()))?;
    let mean_w = scope.net_j(paging.whole_cycles()) / (paging.cycles() * paging.cycle_s());
    let source = format!("the mean of {} cycles", paging.cycles());
    draft.set("cellular.paging", joules(mean_w * usual_cycle_s), &source)?;
    Ok(paging.end_s())
}
