//! Serves a study to real firmware, and records each of its connections as a trial.

use std::net::IpAddr;
use std::sync::atomic::AtomicBool;

use wiretoll_lab::{Call, Offer, Served};
use wiretoll_study::{Folder, Params, Planned, Spec, Status, Study, Trial, Variant, Workload};

use crate::{Error, trial};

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
    let (mut variants, mut servers) = (Vec::new(), Vec::new());
    for (index, variant) in study.variants.iter().enumerate() {
        match wiretoll_lab::servable(variant, address) {
            Ok(server) => {
                if let Some(keys) = left_out(&variant.params) {
                    let case = &variant.case;
                    each(Serving::Note(format!("warning: serve leaves out {case}'s {keys}")));
                }
                variants.push(index);
                servers.push(server);
            }
            Err(why) => {
                _ = each(Serving::Note(format!("warning: {} is not served: {why}", variant.case)))
            }
        }
    }
    if !(1..=64).contains(&servers.len()) {
        return Err(Error::input(format!(
            "{} has {} cases to serve; give one with 1 to 64",
            study.name,
            servers.len()
        )));
    }
    for warning in crate::reprice::check_earlier_trials(study, folder)? {
        each(Serving::Note(format!("warning: {warning}")));
    }
    folder.set_environment(&wiretoll_lab::serving_environment(&servers)).map_err(Error::input)?;
    let mut failure = Ok(());
    let path = folder.path.clone();
    let served = wiretoll_lab::serve(&servers, &path, stop, &mut |event| match event {
        Served::Ready(offers) => each(Serving::Ready(
            variants.iter().map(|index| &study.variants[*index]).zip(offers).collect(),
        )),
        Served::Ended(call) => {
            let variant = variants[call.server];
            let params = stored(&study.variants[variant].spec, &servers[call.server].spec);
            match record(study, variant, &params, *call, folder) {
                Ok(trial) => each(Serving::Ended(&trial)),
                Err(error) => std::mem::replace(&mut failure, Err(error)).is_err(),
            }
        }
    });
    served
        .map_err(|why| {
            if why.contains("cannot listen") { Error::Input(why) } else { Error::Lacking(why) }
        })
        .and(failure)
}

/// A served trial's record keeps the keys that describe the case's client, as they were asked for.
fn stored(asked: &Spec, served: &Spec) -> Params {
    let spec = Spec {
        protection: served.protection.clone(),
        place: served.place.clone(),
        ..asked.unshaped()
    };
    Params { workload: Workload::Command, servers: Some(1), via: None, ..Params::from(&spec) }
}

/// The keys of a case that describe a network of the lab's own.
fn left_out(params: &Params) -> Option<String> {
    let keys = [
        ("link, rate, rtt and loss", *params != params.unshaped()),
        ("servers", params.servers > Some(1)),
        ("via", params.is_relayed()),
        ("nat_timeout", params.nat_timeout.is_some()),
    ];
    let set: Vec<_> = keys.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| *key).collect();
    (!set.is_empty()).then(|| set.join(", "))
}

fn record(
    study: &Study,
    variant: usize,
    params: &Params,
    mut call: Call,
    folder: &mut Folder,
) -> Result<Trial, Error> {
    let repeat =
        (0..).find(|repeat| folder.done.insert(Planned { variant, repeat: *repeat })).unwrap_or(0);
    let (name, Variant { case, profile, .. }) =
        (Folder::capture_name(study, Planned { variant, repeat }), &study.variants[variant]);
    let trace_name = name.replace(".pcapng", ".csv");
    let (capture, trace) = (folder.path.join(&name), folder.path.join(&trace_name));
    let mut record = Trial {
        case: case.clone(),
        variant,
        params: params.clone(),
        repeat,
        status: if call.failure.is_some() { Status::Failed } else { Status::Ok },
        reason: call.failure.take(),
        warnings: std::mem::take(&mut call.warnings),
        ..Trial::default()
    };
    if !call.has_frames() {
        folder.append(&mut record).map_err(Error::input)?;
        return Ok(record);
    }
    let is_metered = call.save(&capture, &trace).map_err(Error::Input)?;
    let (connections, summary) = trial::read(&capture, params)?;
    record.capture = Some(name);
    record.warnings.extend(summary.warnings());
    let mut record = if is_metered {
        let metered =
            trial::meter(&connections, &summary, &trace, profile.as_ref(), &mut record.warnings);
        record.trace = Some(trace_name);
        if let Err(error) = &metered {
            record.warnings.push(error.to_string());
        }
        trial::with_price(record, connections, metered.ok())
    } else {
        trial::on_device(record, connections, profile.as_ref())
    };
    folder.append(&mut record).map_err(Error::input)?;
    Ok(record)
}
