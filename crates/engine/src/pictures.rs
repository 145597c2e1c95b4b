//! The power over time that a result folder's report shows.

use std::path::Path;

use wiretoll_energy::{Metering, Picture, price_capture, price_trial};
use wiretoll_phases::{Connection, Security};
use wiretoll_study::{Results, Trial};

use crate::devices::{has_changed, profile_of};
use crate::power::Power;
use crate::pricing::{self, Loop};
use crate::trial;

/// For the first protected trial that has an energy, with its case.
pub fn pictures(results: &Results) -> Option<(&str, Vec<Picture>)> {
    let priced = results.trials.iter().filter(|trial| trial.energy.is_some());
    let chosen =
        priced.min_by_key(|trial| (trial.params.security == Security::None, trial.variant))?;
    let capture = results.path.join(chosen.capture.as_ref()?);
    let (connections, summary) = trial::read(&capture, &chosen.params).ok()?;
    let is_measured = !chosen.basis.contains_key("energy_j");
    let pictures = match &chosen.trace {
        Some(trace) if is_measured => {
            let offset_s = chosen.energy.as_ref()?.offset_s;
            let metering = Metering { offset_s, ..Metering::default() };
            let power = Power { trace: results.path.join(trace), metering, ..Power::default() };
            let (price, trace) = power.measure(&connections, &summary, &mut Vec::new()).ok()?;
            wiretoll_energy::meter_pictures(&trace, &price, &connections)
        }
        _ => modelled(chosen, &results.path, &connections)?,
    };
    Some((&chosen.case, pictures))
}

/// `None` where the profile of that name is not what priced the trial.
fn modelled(trial: &Trial, folder: &Path, connections: &[Connection]) -> Option<Vec<Picture>> {
    let profile = profile_of(trial, folder)?;
    if trial.repriced_on.is_none() && has_changed(trial, &profile) {
        return None;
    }
    if trial.modelled_elapsed_s.is_some() {
        let stream_s = trial.stream.map(|stream| stream.span_s);
        let in_loop =
            if trial.ran_on_priced_device() { Loop::ThisDevice } else { Loop::AsRecorded };
        let pace = pricing::pace(trial, in_loop);
        let typical_s = trial.requests_ended.map(|ends| ends.before_last_s);
        return Some(price_trial(&profile, connections, pace, stream_s).pictures(typical_s));
    }
    let price = price_capture(&profile, connections, &[]);
    Some(wiretoll_energy::capture_pictures(&profile, &price, connections, &[]))
}
