//! What has stopped working. Broken firmware often costs less, so that no budget would notice it.

use serde::Serialize;
use wiretoll_phases::{Security, TransportKind};
use wiretoll_study::{ConnectionRecord, Trial, WholeCapture};
use wiretoll_units::show;

use super::budget::Per;
use super::pairs::Pairing;
use crate::study::Row;

#[derive(Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub case: String,
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    NotRun,
    FailedTrials,
    FailedHandshakes,
    NoAnswer,
    NoPick,
    RuledOut,
}

/// How many of some trials or connections failed.
#[derive(Clone, Copy, Default)]
struct Failures {
    failed: usize,
    all: usize,
}

impl Failures {
    fn are_more_frequent_than(self, old: Self) -> bool {
        self.failed > old.failed && self.failed * old.all.max(1) > old.failed * self.all
    }

    fn fault(self, old: Self, kind: FaultKind, case: &str, noun: &str) -> Fault {
        let message = format!(
            "{} of {} failed, and {} of {} before",
            self.failed,
            show::counted(self.all as u64, noun),
            old.failed,
            old.all
        );
        Fault { kind, case: case.into(), message }
    }
}

pub fn of_folders(pairing: &Pairing) -> Vec<Fault> {
    let mut faults = Vec::new();
    let not_run = |case: &str, message: &str| Fault {
        kind: FaultKind::NotRun,
        case: case.into(),
        message: message.into(),
    };
    for old in pairing.only_old.iter().filter(|old| was_run(old.row)) {
        faults.push(not_run(&old.name, "it is no longer run"));
    }
    for pair in &pairing.pairs {
        if was_run(pair.old) && !was_run(pair.new) {
            faults.push(not_run(&pair.name, "it is no longer run, since it is unsupported"));
        }
    }
    let paired = pairing.pairs.iter().map(|pair| (&pair.name, Some(pair.old), pair.new));
    let added = pairing.only_new.iter().map(|new| (&new.name, None, new.row));
    for (name, old, new) in paired.chain(added) {
        let before = old.map(failed_trials).unwrap_or_default();
        let now = failed_trials(new);
        if now.are_more_frequent_than(before) {
            faults.push(now.fault(before, FaultKind::FailedTrials, name, "trial"));
        }
        let before = old.map(failed_imports).unwrap_or_default();
        let now = failed_imports(new);
        if now.are_more_frequent_than(before) {
            faults.push(now.fault(before, FaultKind::FailedHandshakes, name, "handshake"));
        }
    }
    faults
}

fn was_run(row: &Row) -> bool {
    failed_trials(row).all > 0
}

fn failed_trials(row: &Row) -> Failures {
    Failures { failed: row.failed(), all: row.failed() + row.ok.len() }
}

/// The lab fails a trial whose handshake does, but an imported trial is whatever was recorded.
fn failed_imports(row: &Row) -> Failures {
    let mut sum = Failures::default();
    if row.params.lab.is_imported() {
        for trial in &row.ok {
            let own = failed_handshakes(&[trial], end_s(trial));
            sum.failed += own.failed;
            sum.all += own.all;
        }
    }
    sum
}

/// `pairing` has a case for each server, and a trial for each connection.
pub fn of_captures(pairing: &Pairing, wholes: [&WholeCapture; 2], per: Per) -> Vec<Fault> {
    let [old_end_s, new_end_s] = wholes.map(|whole| end_s(&whole.trial));
    let mut faults = Vec::new();
    for Servers { name, old, new } in server_groups(pairing) {
        let before = failed_handshakes(&old, old_end_s);
        let now = failed_handshakes(&new, new_end_s);
        let is_worse = match per {
            Per::Recording => now.failed > before.failed,
            Per::Connection => now.are_more_frequent_than(before),
        };
        let is_the_only_group = pairing.pairs.is_empty();
        if is_worse {
            faults.push(now.fault(before, FaultKind::FailedHandshakes, &name, "handshake"));
        } else if is_answered(&old) && !is_answered(&new) && (name != OTHERS || is_the_only_group) {
            let message = "no connection gets an answer any more".into();
            faults.push(Fault { kind: FaultKind::NoAnswer, case: name, message });
        }
    }
    faults
}

const OTHERS: &str = "other servers";

struct Servers<'a> {
    name: String,
    old: Vec<&'a Trial>,
    new: Vec<&'a Trial>,
}

/// Servers that only one side calls are taken together, since addresses change between recordings,
/// and since a refused connection never gets to name its server.
fn server_groups<'a>(pairing: &Pairing<'a>) -> Vec<Servers<'a>> {
    let mut groups = Vec::new();
    for pair in &pairing.pairs {
        groups.push(Servers {
            name: pair.name.clone(),
            old: pair.old.ok.clone(),
            new: pair.new.ok.clone(),
        });
    }
    groups.push(Servers {
        name: OTHERS.into(),
        old: pairing.only_old.iter().flat_map(|old| old.row.ok.clone()).collect(),
        new: pairing.only_new.iter().flat_map(|new| new.row.ok.clone()).collect(),
    });
    groups
}

/// Whether a server sent data on any of these connections.
fn is_answered(connections: &[&Trial]) -> bool {
    connections.iter().any(|connection| connection.round_trip_s.is_some())
}

fn end_s(trial: &Trial) -> f64 {
    trial.connections.iter().map(ConnectionRecord::end_s).fold(0.0, f64::max)
}

fn failed_handshakes(trials: &[&Trial], recording_end_s: f64) -> Failures {
    let mut failures = Failures::default();
    for connection in trials.iter().flat_map(|trial| &trial.connections) {
        failures.all += 1;
        if is_unfinished(connection) && !is_cut_off(connection, recording_end_s) {
            failures.failed += 1;
        }
    }
    failures
}

/// Whether its handshake, or TCP's own, did not get to its end.
fn is_unfinished(connection: &ConnectionRecord) -> bool {
    let data = connection.phases.data;
    match &connection.handshake {
        Some(handshake) if handshake.complete => false,
        Some(handshake) if handshake.alert.is_some() => true,
        // Data both ways shows that the capture only missed the handshake's end.
        Some(_) => data.bytes_up == 0 || data.bytes_down == 0,
        None => {
            connection.transport == TransportKind::Tcp
                && connection.phases.connect.bytes() > 0
                && connection.rtt_s.is_none()
                && connection.layers.application == 0
        }
    }
}

/// Whether the recording stopped within a handshake that showed no sign of trouble.
fn is_cut_off(connection: &ConnectionRecord, recording_end_s: f64) -> bool {
    const LONGEST_PAUSE_S: f64 = 2.0;
    const LONGEST_HANDSHAKE_S: f64 = 10.0;
    let has_alert =
        connection.handshake.as_ref().is_some_and(|handshake| handshake.alert.is_some());
    let is_unanswered = connection.packets_up > 1 && connection.packets_down == 0;
    let has_trouble = has_alert
        || is_unanswered
        || connection.phases.close.bytes() > 0
        || connection.layers.retransmitted > 0;
    !has_trouble
        && recording_end_s - connection.end_s() < LONGEST_PAUSE_S
        && connection.duration_s < LONGEST_HANDSHAKE_S
}

/// Changes that make firmware cheaper, and that may or may not have been meant.
pub fn suspicions([old, new]: [&WholeCapture; 2]) -> Vec<String> {
    let [before, now] = [old, new].map(|whole| {
        let own = whole.trial.connections.iter().filter(|connection| !connection.is_chatter());
        own.collect::<Vec<_>>()
    });
    let payload = |connections: &[&ConnectionRecord]| -> u64 {
        connections.iter().map(|connection| connection.layers.application).sum()
    };
    let has_cleartext = |connections: &[&ConnectionRecord]| {
        connections.iter().any(|connection| connection.security == Security::None)
    };
    let mut warnings = Vec::new();
    if 2 * payload(&now) < payload(&before) {
        warnings.push(format!(
            "the payload fell from {} to {}; check that the new capture shows the same job",
            show::bytes(payload(&before)),
            show::bytes(payload(&now))
        ));
    }
    if has_cleartext(&now) && !has_cleartext(&before) {
        warnings
            .push("the new capture has connections in the clear, and the old one has none".into());
    }
    warnings
}
