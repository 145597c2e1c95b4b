//! Serves a study to real firmware, and records each of its connections as a trial.

use std::net::IpAddr;
use std::sync::atomic::AtomicBool;

use wiretoll_lab::{Call, Offer, Served};
use wiretoll_study::{Folder, Params, Planned, Spec, Status, Study, Trial, Variant, Workload};

use crate::error::Error;
use crate::pricing::{self, Loop};
use crate::reprice::check_earlier_trials;
use crate::trial;

const MAX_SERVERS: usize = 64;

pub enum Serving<'a> {
    Note(String),
    Ready(Vec<(&'a Variant, Offer)>),
    Ended(&'a Trial),
}

/// Serves until `stop`, or until `each` returns false.
pub fn serve(
    study: &Study,
    address: IpAddr,
    folder: &mut Folder,
    stop: &AtomicBool,
    mut each: impl FnMut(Serving) -> bool,
) -> Result<(), Error> {
    let mut warn = |warning: String| each(Serving::Note(format!("warning: {warning}")));
    let mut servers = Vec::new();
    // For each server, the index of its variant.
    let mut variants = Vec::new();
    for (index, variant) in study.variants.iter().enumerate() {
        match wiretoll_lab::servable(variant, address) {
            Ok(server) => {
                let keys = left_out(&variant.spec);
                if !keys.is_empty() {
                    warn(format!("serve leaves out {}'s {}", variant.case, keys.join(", ")));
                }
                servers.push(server);
                variants.push(index);
            }
            Err(why) => {
                warn(format!("{} is not served: {why}", variant.case));
            }
        }
    }
    if !(1..=MAX_SERVERS).contains(&servers.len()) {
        return Err(Error::input(format!(
            "{} has {} cases to serve; give one with 1 to {MAX_SERVERS}",
            study.name,
            servers.len()
        )));
    }
    for warning in check_earlier_trials(study, folder)? {
        warn(warning);
    }
    folder.set_environment(&wiretoll_lab::serving_environment(&servers)).map_err(Error::input)?;

    let mut recorded = Ok(());
    let path = folder.path.clone();
    let served = wiretoll_lab::serve(&servers, &path, stop, &mut |event| match event {
        Served::Ready(offers) => {
            let offered = variants.iter().map(|index| &study.variants[*index]);
            each(Serving::Ready(offered.zip(offers).collect()))
        }
        Served::Ended(call) => {
            let served = &servers[call.server].spec;
            match record(study, variants[call.server], served, *call, folder) {
                Ok(trial) => each(Serving::Ended(&trial)),
                Err(error) => {
                    recorded = Err(error);
                    false
                }
            }
        }
    });
    match served {
        Ok(()) => recorded,
        Err(why) if why.contains("cannot listen") => Err(Error::Input(why)),
        Err(why) => Err(Error::Lacking(why)),
    }
}

/// The keys of a case that describe a network of the lab's own.
fn left_out(spec: &Spec) -> Vec<&'static str> {
    let keys = [
        ("link, rate, rtt and loss", spec.route.is_shaped()),
        ("rate_up and rate_down", spec.route.own_rates().is_some()),
        ("jitter", spec.route.jitter_s() > 0.0),
        ("loss_burst", spec.route.link.loss_burst > 1.0),
        ("dns", spec.work.looks_up_names()),
        ("servers", spec.work.servers() > 1),
        ("via", spec.route.relay().is_some()),
        ("nat_timeout", spec.route.nat_timeout_s.is_some()),
    ];
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
}

/// A served trial's record keeps the keys that describe the case's client, as they were asked for.
fn stored(asked: &Spec, served: &Spec) -> Params {
    let spec = Spec {
        protection: served.protection.clone(),
        place: served.place.clone(),
        ..asked.unshaped()
    };
    let params = Params::from(&spec);
    // What the firmware looks up is not captured, and how it has its messages delivered is its own
    // choice.
    let params = Params { dns: None, qos: None, confirmable: None, ..params };
    Params { workload: Workload::Command, servers: Some(1), via: None, ..params }
}

/// Adds a call to the folder, as the next repeat of its variant.
fn record(
    study: &Study,
    index: usize,
    served: &Spec,
    mut call: Call,
    folder: &mut Folder,
) -> Result<Trial, Error> {
    let mut planned = Planned { variant: index, repeat: 0 };
    while !folder.done.insert(planned) {
        planned.repeat += 1;
    }
    let variant = &study.variants[index];
    let mut record = Trial {
        case: variant.case.clone(),
        variant: index,
        params: stored(&variant.spec, served),
        stated: variant.settings.clone(),
        repeat: planned.repeat,
        status: if call.failure.is_some() { Status::Failed } else { Status::Ok },
        reason: call.failure.take(),
        warnings: std::mem::take(&mut call.warnings),
        ..Trial::default()
    };
    if call.has_frames() {
        record = account(record, call, study, folder)?;
    }
    folder.append(&mut record).map_err(Error::input)?;
    Ok(record)
}

/// Saves the call's capture and trace, reads them, and prices it.
fn account(mut record: Trial, call: Call, study: &Study, folder: &Folder) -> Result<Trial, Error> {
    let capture_name = Folder::capture_name(study, record.planned());
    let trace_name = Folder::trace_name(study, record.planned());
    let capture = folder.path.join(&capture_name);
    let trace = folder.path.join(&trace_name);
    let is_metered = call.save(&capture, &trace).map_err(Error::Input)?;
    let (connections, summary) = trial::read(&capture, &record.params)?;
    record.capture = Some(capture_name);
    record.warnings.extend(summary.warnings());

    let profile = study.variants[record.variant].profile.as_ref();
    if !is_metered {
        return Ok(pricing::on_device(record, connections, profile, Loop::AsRecorded));
    }
    record.trace = Some(trace_name);
    let (mut metered, error) = pricing::by_meter(record, connections, &summary, &trace, profile);
    metered.warnings.extend(error.map(|error| error.to_string()));
    Ok(metered)
}
