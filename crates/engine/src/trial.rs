//! A trial's capture to its record, by the same analyser that reads a user's.

use std::path::{Path, PathBuf};

use wiretoll_energy::{Price, Priced};
use wiretoll_phases::{Connection, Phase, Side, Summary};
use wiretoll_study::{ConnectionRecord, Params, Trial, Workload};
use wiretoll_units::Basis;

use crate::account::collect;
use crate::error::Error;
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

/// `run` with the bytes, times and connections that its capture shows.
pub(crate) fn with_traffic(run: Trial, connections: Vec<Priced>) -> Trial {
    let has_requests = run.stream.is_none() && !run.params.is_tunnelled();
    let times = time_basis(&run.params);
    let mut basis = run.basis;
    if let Some(times) = times {
        let mut fields = vec!["elapsed_s", "round_trip_s", "stream.rate_bps"];
        // A simulation's CPU times are this machine's own.
        if times == Basis::Emulated {
            fields.push("cpu_s");
        } else if run.stream.is_some() {
            fields.push("stream.span_s");
        }
        for field in fields {
            basis.entry(field.into()).or_insert(times);
        }
    }
    let record = |connection: Priced| {
        let record = ConnectionRecord::from(connection);
        match times {
            Some(times) => record.timed_as(times),
            None => record,
        }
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
    with_traffic(run.with_energy(Some(energy)), connections)
}

/// `None` where a real clock gave the times.
pub(crate) fn time_basis(params: &Params) -> Option<Basis> {
    if params.lab.is_simulated() {
        Some(Basis::Modelled)
    } else if params.lab.is_emulated() {
        Some(Basis::Emulated)
    } else {
        None
    }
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
