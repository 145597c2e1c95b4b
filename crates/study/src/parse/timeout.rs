//! The time after which a trial fails: the study's own, or else several times what the trial should
//! take, so that only one that hangs meets it.

use super::choice::Choice;
use super::mistake::Mistake;
use crate::pace::Pace;
use crate::spec::{LabKind, Route, Work};

const MAX_TIMEOUT_S: f64 = 1e7;
/// Over 30 years.
const MAX_SIMULATED_TIMEOUT_S: f64 = 1e9;
const PATIENCE_S: f64 = 15.0;
/// With loss, a real network or somebody else's client.
const LONG_PATIENCE_S: f64 = 60.0;
/// In a simulation, each request may also wait for a radio to wake, for a slow device to compute,
/// and for its client to give up and try again.
const SIMULATED_REQUEST_S: f64 = 1800.0;
/// A simulated device may be as slow as this, by its cipher or by its TCP's window.
const SLOWEST_DEVICE_BYTES_A_SECOND: f64 = 1e3;
const SMALLEST_DEVICE_WINDOW: f64 = 256.0;

pub(super) struct Timeouts {
    /// In the lab that the study names.
    pub own_s: f64,
    /// In the simulated lab, where `auto` may yet put the trial.
    pub simulated_s: f64,
}

pub(super) fn resolve(
    choice: &Choice,
    work: &Work,
    route: &Route,
    lab: LabKind,
) -> Result<Timeouts, Mistake> {
    let longest_s = if lab.is_simulated() { MAX_SIMULATED_TIMEOUT_S } else { MAX_TIMEOUT_S };
    if let Some(timeout_s) = choice.time("timeout", 0.0..=longest_s)? {
        if timeout_s == 0.0 {
            return Err(choice.mistake(&["timeout"], "timeout must be above zero"));
        }
        return Ok(Timeouts { own_s: timeout_s, simulated_s: timeout_s });
    }
    let requests = f64::from(work.requests().unwrap_or(1));
    let pause_s = work.transfer().map_or(0.0, |transfer| transfer.interval_s);
    let is_unsure = route.link.loss > 0.0 || work.has_foreign_client() || lab.is_real();
    let patience_s = if is_unsure { LONG_PATIENCE_S } else { PATIENCE_S };
    let pace = Pace::of(work, route);
    let failing_s = work.faults().failing.map_or(0.0, |failing| {
        f64::from(failing.tries) * (failing.retry_after_s + failing.give_up_after_s)
    });
    let real_s = patience_s + failing_s + pace.once_s + requests * (pace.request_s + pause_s);

    let simulated_s = (real_s + requests * device_s(work, route)).ceil();
    let own_s = if lab.is_simulated() { simulated_s } else { real_s.ceil().min(MAX_TIMEOUT_S) };
    Ok(Timeouts { own_s, simulated_s })
}

/// What a simulated device may add to each request.
fn device_s(work: &Work, route: &Route) -> f64 {
    let bytes = f64::from(work.connections()) * work.size().unwrap_or(0) as f64;
    let windows_s = bytes / SMALLEST_DEVICE_WINDOW * route.link.longest_rtt_s();
    SIMULATED_REQUEST_S + bytes / SLOWEST_DEVICE_BYTES_A_SECOND + windows_s
}
