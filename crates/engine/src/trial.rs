//! A trial's capture to its record, by the same analyser that reads a user's.

use std::path::{Path, PathBuf};

use wiretoll_device::Profile;
use wiretoll_energy::{Instructions, Metering, Price, Priced, price_capture, price_trial};
use wiretoll_phases::{Address, Connection, Phase, Side, Summary};
use wiretoll_study::{ConnectionRecord, Params, Phone, Trial, Workload};
use wiretoll_units::Basis;

use crate::account::collect;
use crate::error::Error;
use crate::power::Power;
use crate::request::Request;

/// Reads a trial's capture with the keys that lie beside it.
pub(crate) fn read(capture: &Path, params: &Params) -> Result<(Vec<Connection>, Summary), Error> {
    let if_there = |keys: PathBuf| if keys.exists() { vec![keys] } else { Vec::new() };
    let mut request = Request {
        capture: capture.into(),
        esp_keys: if_there(wiretoll_lab::esp_keys_beside(capture)),
        key_logs: if_there(capture.with_extension("keylog")),
        ..Request::default()
    };
    // In a stream the server speaks first, so that only its address tells the client.
    if params.workload == Workload::Stream
        && let Some(address) = wiretoll_lab::client_address(params.lab)
    {
        request.options.client.push(address);
    } else if let Some(address) = params.device_address {
        request.options.client.push(address);
    }
    let (connections, analysis) = collect(&request)?;
    analysis.check_whole()?;
    Ok((connections, analysis.summary))
}

/// Prices a trial by its own trace. A profile only lends its battery.
pub(crate) fn meter(
    connections: &[Connection],
    summary: &Summary,
    trace: &Path,
    profile: Option<&Profile>,
    warnings: &mut Vec<String>,
) -> Result<Price, Error> {
    let metering = Metering { shares_clock: true, ..Metering::default() };
    let power = Power { trace: trace.into(), metering, ..Power::default() };
    let (price, _) = power.with_battery_of(profile).measure(connections, summary, warnings)?;
    Ok(price)
}

/// `run` with the bytes, times and connections that its capture shows.
pub(crate) fn with_traffic(run: Trial, connections: Vec<Priced>) -> Trial {
    let has_requests = run.stream.is_none() && !run.params.is_tunnelled();
    let is_emulated = run.params.lab.is_emulated();
    let mut basis = run.basis;
    if is_emulated {
        for field in ["elapsed_s", "round_trip_s", "cpu_s", "stream.rate_bps"] {
            basis.entry(field.into()).or_insert(Basis::Emulated);
        }
    }
    let record = |connection: Priced| {
        let record = ConnectionRecord::from(connection);
        if is_emulated { record.emulated() } else { record }
    };
    Trial {
        bytes_up: Some(connections.iter().map(|connection| connection.bytes_up).sum()),
        bytes_down: Some(connections.iter().map(|connection| connection.bytes_down).sum()),
        elapsed_s: Some(elapsed_s(&connections)),
        round_trip_s: if has_requests { round_trip_s(&connections) } else { None },
        connections: connections.into_iter().map(record).collect(),
        basis,
        ..run
    }
}

/// `run` with its traffic, and the energy of that price if there is one.
pub(crate) fn with_price(run: Trial, connections: Vec<Connection>, price: Option<Price>) -> Trial {
    let Some(price) = price else {
        return with_traffic(run, connections.into_iter().map(Priced::unpriced).collect());
    };
    let (connections, energy) = price.beside(connections);
    with_traffic(Trial { energy_j: Some(energy.net_j), energy: Some(energy), ..run }, connections)
}

/// `run` with its traffic, and with a profile the figures of that device in place of any earlier.
pub(crate) fn on_device(
    run: Trial,
    connections: Vec<Connection>,
    profile: Option<&Profile>,
) -> Trial {
    let Some(profile) = profile else { return with_price(run, connections, None) };
    // A count that was modelled for an earlier device is this one's to mark.
    let mut basis = run.basis;
    if run.params.lab.is_emulated() {
        basis.remove("stream.rate_bps");
    }
    let run = Trial { basis, ..run };

    let bluetooth = if run.params.is_on_bluetooth() { profile.on_bluetooth() } else { None };
    if run.params.is_relayed() && bluetooth.is_none() {
        return with_price(without_bluetooth(run, profile), connections, None);
    }
    let profile = bluetooth.as_ref().unwrap_or(profile);
    let ran_on_device =
        run.params.remote.is_some() || (run.cpu_s.is_none() && run.params.lab.is_real());
    if ran_on_device {
        let price = price_capture(profile, &connections, &[]);
        with_price(modelled(run, &["energy_j"]), connections, Some(price))
    } else {
        stretched(run, connections, profile)
    }
}

fn without_bluetooth(run: Trial, profile: &Profile) -> Trial {
    let mut warnings = run.warnings;
    warnings.push(format!(
        "{} has no Bluetooth radio, so that its energy is unknown; add a [bluetooth] table",
        profile.name
    ));
    Trial { warnings, energy: None, energy_j: None, modelled_elapsed_s: None, ..run }
}

/// For a client that ran on the lab's faster CPU.
fn stretched(run: Trial, connections: Vec<Connection>, profile: &Profile) -> Trial {
    let stream_s = run.stream.map(|stream| stream.span_s);
    let priced = price_trial(profile, &connections, instructions(&run), stream_s);
    let datagram = run.params.datagram.unwrap_or(0);
    let run = Trial {
        modelled_elapsed_s: Some(priced.elapsed_s),
        stream: run.stream.map(|stream| stream.taking(priced.share_taken, datagram)),
        ..modelled(run, &["energy_j", "modelled_elapsed_s"])
    };
    let stream_fields: &[&str] = match priced.share_taken {
        None => &[],
        Some(..1.0) => &["stream.lost_in_receiver", "stream.received", "stream.rate_bps"],
        Some(_) => &["stream.lost_in_receiver"],
    };
    let price = priced.price;
    with_price(modelled(run, stream_fields), connections, Some(price))
}

fn instructions(run: &Trial) -> Option<Instructions> {
    /// A guest that counts them lets each instruction take a nanosecond.
    const PER_SECOND: f64 = 1e9;
    if run.params.counts_instructions != Some(true) {
        return None;
    }
    let cpu = run.cpu_s?;
    Some(Instructions {
        all: cpu.client * PER_SECOND,
        in_handshakes: cpu.client_handshake.map(|time| time * PER_SECOND),
    })
}

fn modelled(run: Trial, fields: &[&'static str]) -> Trial {
    let mut basis = run.basis;
    basis.extend(fields.iter().map(|field| ((*field).into(), Basis::Modelled)));
    Trial { basis, ..run }
}

/// From the first frame of any of them to the last.
fn elapsed_s(connections: &[Priced]) -> f64 {
    let start_s = connections.iter().map(|connection| connection.start_s).fold(f64::MAX, f64::min);
    connections.iter().map(|connection| connection.end_s() - start_s).fold(0.0, f64::max)
}

/// The mean time from a connection's start to the server's first data after the client's handshake.
fn round_trip_s(connections: &[Priced]) -> Option<f64> {
    let first_answer = |connection: &Priced| {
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
    let times: Vec<_> = connections
        .iter()
        .filter(|connection| !connection.is_chatter())
        .filter_map(first_answer)
        .collect();
    if times.is_empty() {
        return None;
    }
    Some(times.iter().sum::<f64>() / times.len() as f64)
}

/// Prices the phone's two hops, each on its own radio, and also returns the hop to the server.
pub(crate) fn price_phone(
    trial: &Trial,
    folder: &Path,
    profile: &Profile,
) -> Result<(Phone, Vec<Connection>), Error> {
    let capture =
        wiretoll_lab::phone_capture_beside(Path::new(trial.capture.as_deref().unwrap_or_default()));
    let (connections, summary) = read(&folder.join(&capture), &trial.params)?;
    let own = Address::from(std::net::IpAddr::V4(wiretoll_lab::PHONE));
    let (far, near): (Vec<_>, Vec<_>) =
        connections.into_iter().partition(|connection| connection.client.address == own);
    let price = |profile: &Profile, hop: &[Connection]| {
        price_trial(profile, hop, None, None).price.energy.net_j
    };
    let energy_j =
        profile.on_bluetooth().map(|bluetooth| price(&bluetooth, &near) + price(profile, &far));
    let phone =
        Phone { capture: capture.to_string_lossy().into(), bytes: summary.all.bytes, energy_j };
    Ok((phone, far))
}
