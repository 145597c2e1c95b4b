//! A trial's capture to its record, by the same analyser that reads a user's.

use std::path::Path;

use wiretoll_energy::{Instructions, Metering, Picture, Profile, price_capture, price_trial};
use wiretoll_phases::{Connection, Options, Phase, Side, Summary};
use wiretoll_study::{LabKind, Params, Phone, Results, Trial, Workload};
use wiretoll_units::{Basis, Capacity, Joules};

use crate::{Error, Power, Request};

pub(crate) fn read(capture: &Path, params: &Params) -> Result<(Vec<Connection>, Summary), Error> {
    let esp_keys =
        [wiretoll_lab::esp_keys_beside(capture)].into_iter().filter(|keys| keys.exists()).collect();
    // In a stream the server speaks first, so that only its address tells the client.
    let client = (params.workload == Workload::Stream && !params.lab.is_real())
        .then_some(wiretoll_lab::CLIENT.into());
    let options = Options {
        client: client.or(params.device_address).into_iter().collect(),
        ..Options::default()
    };
    let (connections, analysis) = crate::analyse::collect(&Request {
        capture: capture.into(),
        esp_keys,
        key_logs: [capture.with_extension("keylog")]
            .into_iter()
            .filter(|keys| keys.exists())
            .collect(),
        options,
        ..Request::default()
    })?;
    analysis.damage.map_or(Ok((connections, analysis.summary)), |damage| Err(Error::Input(damage)))
}

/// Sets the trial's energy from its own trace. A profile only lends its battery.
pub(crate) fn meter(
    trial: &mut Trial,
    connections: &mut [Connection],
    summary: &Summary,
    trace: &Path,
    profile: Option<&Profile>,
) -> Result<(), Error> {
    let battery =
        profile.and_then(Profile::battery_j).map(|joules| Capacity::Plain(Joules(joules)));
    let power = Power {
        trace: trace.into(),
        metering: Metering { shares_clock: true, battery, ..Metering::default() },
        ..Power::default()
    };
    let (energy, _) = power.measure(connections, summary, &mut trial.warnings)?;
    (trial.energy_j, trial.energy) = (Some(energy.net_j), Some(energy));
    Ok(())
}

/// Fills in the trial's bytes and times, and with a profile its modelled figures.
pub(crate) fn enter(
    trial: &mut Trial,
    mut connections: Vec<Connection>,
    profile: Option<&Profile>,
) {
    trial.bytes_up = Some(connections.iter().map(|connection| connection.bytes_up).sum());
    trial.bytes_down = Some(connections.iter().map(|connection| connection.bytes_down).sum());
    trial.elapsed_s = Some(Connection::elapsed_s(&connections));
    trial.round_trip_s = round_trip_s(&connections)
        .filter(|_| trial.stream.is_none() && !trial.params.is_tunnelled());
    if trial.params.lab == LabKind::Guest {
        trial.basis.extend(
            ["elapsed_s", "round_trip_s", "cpu_s", "stream.rate_bps"]
                .map(|field| (field.into(), Basis::Emulated)),
        );
        connections.iter_mut().for_each(mark_emulated);
    }
    let bluetooth =
        profile.filter(|_| trial.params.is_on_bluetooth()).and_then(Profile::on_bluetooth);
    let profile = bluetooth.as_ref().or(profile);
    if let Some(profile) = profile.filter(|_| trial.params.is_relayed() && bluetooth.is_none()) {
        trial.warnings.push(format!(
            "{} has no Bluetooth radio, so that its energy is unknown; add a [bluetooth] table",
            profile.name
        ));
        (trial.energy, trial.energy_j, trial.modelled_elapsed_s) = (None, None, None);
    } else if let Some(profile) = profile.filter(|_| {
        trial.params.remote.is_some() || trial.cpu_s.is_none() && trial.params.lab.is_real()
    }) {
        // The device itself ran it, so that its times stand.
        let energy = price_capture(profile, &mut connections, &[]);
        (trial.energy_j, trial.energy) = (Some(energy.net_j), Some(energy));
        trial.basis.insert("energy_j".into(), Basis::Modelled);
    } else if let Some(profile) = profile {
        let instructions = trial
            .cpu_s
            .filter(|_| trial.params.counts_instructions == Some(true))
            .map(|cpu| Instructions {
                all: cpu.client * 1e9,
                in_handshakes: cpu.client_handshake.map(|time| time * 1e9),
            });
        let priced = price_trial(
            profile,
            &mut connections,
            instructions,
            trial.stream.map(|stream| stream.span_s),
        );
        (trial.energy_j, trial.modelled_elapsed_s) =
            (Some(priced.energy.net_j), Some(priced.elapsed_s));
        trial.energy = Some(priced.energy);
        trial.basis.extend(
            ["energy_j", "modelled_elapsed_s"].map(|field| (field.into(), Basis::Modelled)),
        );
        trial.stream = trial
            .stream
            .map(|stream| stream.taking(priced.share_taken, trial.params.datagram.unwrap_or(0)));
        let fields = ["stream.lost_in_receiver", "stream.received", "stream.rate_bps"];
        let modelled = priced.share_taken.map_or(0, |share| if share < 1.0 { 3 } else { 1 });
        trial
            .basis
            .extend(fields[..modelled].iter().map(|field| ((*field).into(), Basis::Modelled)));
    }
    connections.iter_mut().for_each(|connection| connection.timeline = Vec::new());
    trial.connections = connections;
}

fn mark_emulated(connection: &mut Connection) {
    let phases = Phase::ALL.map(|phase| format!("phases.{}.duration_s", phase.name()).into());
    let fields = ["duration_s", "rtt_s", "waits"].map(Into::into).into_iter().chain(phases);
    connection.basis.extend(fields.map(|field| (field, Basis::Emulated)));
    connection.inner.iter_mut().for_each(mark_emulated);
}

/// The mean time from a connection's start to the server's first data after the client's handshake.
fn round_trip_s(connections: &[Connection]) -> Option<f64> {
    let first_answer = |connection: &Connection| {
        let sent = connection
            .handshake
            .iter()
            .flat_map(|handshake| &handshake.messages)
            .filter(|message| message.from == Side::Client);
        let ready = sent.map(|message| message.at_s).fold(connection.start_s, f64::max);
        let mut marks = connection.timeline.iter().filter(|mark| mark.has_payload);
        let answer = marks.find(|mark| {
            mark.phase == Phase::Data && mark.from == Side::Server && mark.at_s > ready
        })?;
        Some(answer.at_s - connection.start_s)
    };
    let times: Vec<_> = connections.iter().filter_map(first_answer).collect();
    (!times.is_empty()).then(|| times.iter().sum::<f64>() / times.len() as f64)
}

/// Prices the phone's two hops, each on its own radio, and returns the hop to the server.
pub(crate) fn enter_phone(
    trial: &mut Trial,
    folder: &Path,
    profile: &Profile,
) -> Result<Vec<Connection>, Error> {
    let capture =
        wiretoll_lab::phone_capture_beside(Path::new(trial.capture.as_deref().unwrap_or_default()));
    let (connections, summary) = read(&folder.join(&capture), &trial.params)?;
    let own = format!("{}:", wiretoll_lab::PHONE);
    let (mut far, mut near): (Vec<_>, Vec<_>) =
        connections.into_iter().partition(|connection| connection.client.starts_with(&own));
    let price = |profile: &Profile, hop: &mut [Connection]| {
        price_trial(profile, hop, None, None).energy.net_j
    };
    let energy_j = profile
        .on_bluetooth()
        .map(|bluetooth| price(&bluetooth, &mut near) + price(profile, &mut far));
    trial.phone = Some(Phone {
        capture: capture.to_string_lossy().into(),
        bytes: summary.all.bytes,
        energy_j,
    });
    trial.basis.insert("phone.energy_j".into(), Basis::Modelled);
    Ok(far)
}

/// The power over time of the first protected trial that has an energy, with its case.
pub fn pictures(results: &Results) -> Option<(&str, Vec<Picture>)> {
    let priced = results.trials.iter().filter(|trial| trial.energy.is_some());
    let trial = priced.min_by_key(|trial| {
        (trial.params.security == wiretoll_phases::Security::None, trial.variant)
    })?;
    let (mut connections, summary) =
        read(&results.path.join(trial.capture.as_ref()?), &trial.params).ok()?;
    let pictures = match trial.trace.as_ref().filter(|_| !trial.basis.contains_key("energy_j")) {
        Some(trace) => {
            let metering =
                Metering { offset_s: trial.energy.as_ref()?.offset_s, ..Metering::default() };
            let power = Power { trace: results.path.join(trace), metering, ..Power::default() };
            let (energy, trace) =
                power.measure(&mut connections, &summary, &mut Vec::new()).ok()?;
            wiretoll_energy::meter_pictures(&trace, &energy, &connections)
        }
        None => {
            let profile = Profile::load(trial.params.device.as_deref()?)
                .ok()
                .filter(|_| trial.params.figures.is_empty() && !trial.params.is_on_bluetooth())?;
            let (energy, connections) = match trial.modelled_elapsed_s {
                Some(_) => Some(price_trial(
                    &profile,
                    &mut connections,
                    None,
                    trial.stream.map(|stream| stream.span_s),
                ))
                .map(|priced| (priced.energy, priced.stretched))?,
                None => (price_capture(&profile, &mut connections, &[]), connections),
            };
            wiretoll_energy::model_picture(&profile, &energy, &connections, &[])
        }
    };
    Some((&trial.case, pictures))
}
