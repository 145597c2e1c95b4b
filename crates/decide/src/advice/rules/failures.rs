//! Tries to connect that come to nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use wiretoll_energy::Priced;
use wiretoll_phases::{Doubt, Handshake, Mark, Phase, Protocol, Refused, Security, Side};
use wiretoll_units::show::{self, counted};

use super::bursts::HABIT;
use super::paths::{is_data, is_tcp};
use crate::advice::cure::Cure;
use crate::advice::evidence::{Evidence, Frames};
use crate::advice::finding::{Finding, Who};
use crate::advice::likeness::is_mqtt;
use crate::advice::recipe::{MOST_OCCURRENCES, Recipe, Shown};
use crate::advice::wording::servers;
use crate::distinct::distinct;
use crate::stats::median;

/// If the capture ends sooner than this after a try's start, its answer may yet have come.
const PATIENCE_S: f64 = 5.0;
const USUAL_RETRY_S: f64 = 30.0;
/// With these, the capture may lack the very frames that show a success.
const BLIND: [Doubt; 3] = [Doubt::SnapLength, Doubt::LostSegments, Doubt::Evicted];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Certificate,
    Alert,
    BrokenOff,
    Refused,
    Unreachable,
    Unanswered,
    Lookup,
    Mqtt,
}

struct Try<'a> {
    /// Among the evidence's connections.
    index: usize,
    connection: &'a Priced,
    frames: Range<usize>,
    cause: Cause,
    /// What the other end said, if that can be read.
    reason: Option<String>,
}

impl Try<'_> {
    fn marks(&self) -> &[Mark] {
        &self.connection.timeline[self.frames.clone()]
    }

    fn start_s(&self) -> f64 {
        self.marks()[0].at_s
    }

    fn duration_s(&self) -> f64 {
        self.marks()[self.frames.len() - 1].at_s - self.start_s()
    }

    /// A healthy device meets the odd failure, so that it takes a habit. A stated reason, or a try
    /// that is repeated within itself, counts for more.
    fn weight(&self) -> usize {
        match self.cause {
            Cause::Certificate | Cause::Alert | Cause::Mqtt if self.reason.is_some() => HABIT,
            Cause::Unreachable | Cause::Unanswered | Cause::Lookup => {
                let asks = |mark: &&Mark| {
                    mark.from == Side::Client
                        && (mark.has_payload || self.cause == Cause::Unreachable)
                };
                self.marks().iter().filter(asks).count()
            }
            _ => 1,
        }
    }
}

pub fn failed_connections(evidence: &Evidence) -> Vec<Finding> {
    by_cause(evidence).into_iter().map(|(cause, tries)| finding(evidence, cause, tries)).collect()
}

pub fn add_wasted(evidence: &Evidence, wasted: &mut Frames) {
    for failed in by_cause(evidence).into_values().flatten() {
        wasted.add(failed.index, failed.frames);
    }
}

fn by_cause<'a>(evidence: &Evidence<'a>) -> BTreeMap<Cause, Vec<Try<'a>>> {
    let end_s = evidence.end_s();
    // A capture of one direction shows no answer to anything.
    let is_one_way = evidence.connections.iter().all(|each| each.packets_down == 0)
        && evidence.connections.iter().any(|each| each.doubts.contains(&Doubt::OneDirection));
    let mut by_server: BTreeMap<_, Vec<Try>> = BTreeMap::new();
    for (index, connection) in evidence.in_order() {
        let mut tries = Vec::new();
        if connection.speaks(&[Protocol::Dns]) && !is_tcp(connection) {
            tries = failed_lookups(index, connection, end_s);
        } else if let Some((cause, reason)) = failure(connection, end_s) {
            let frames = 0..connection.timeline.len();
            tries.push(Try { index, connection, frames, cause, reason });
        }
        for failed in tries {
            if !is_one_way || failed.reason.is_some() {
                let key = (failed.cause, connection.client.address, connection.server_name());
                by_server.entry(key).or_default().push(failed);
            }
        }
    }
    let mut by_cause: BTreeMap<Cause, Vec<Try>> = BTreeMap::new();
    for ((cause, ..), tries) in by_server {
        if tries.iter().map(Try::weight).sum::<usize>() >= HABIT {
            by_cause.entry(cause).or_default().extend(tries);
        }
    }
    by_cause
}

/// Each run of queries that ends in an error, or in no answer at all.
fn failed_lookups(index: usize, connection: &Priced, end_s: f64) -> Vec<Try<'_>> {
    let marks = &connection.timeline;
    let failed = |frames, reason| Try { index, connection, frames, cause: Cause::Lookup, reason };
    let mut refusals = connection.refusals.iter().peekable();
    let mut tries = Vec::new();
    let mut first = 0;
    for (frame, mark) in marks.iter().enumerate().filter(|(_, it)| it.from == Side::Server) {
        if let Some(refusal) = refusals.next_if(|refusal| refusal.at_s == mark.at_s)
            && let Refused::Dns(code) = refusal.how
        {
            tries.push(failed(first..frame + 1, Some(dns_error(code))));
        }
        first = frame + 1;
    }
    if marks.get(first).is_some_and(|mark| end_s - mark.at_s >= PATIENCE_S) {
        tries.push(failed(first..marks.len(), None));
    }
    tries
}

fn failure(connection: &Priced, end_s: f64) -> Option<(Cause, Option<String>)> {
    let marks = &connection.timeline;
    let is_over = end_s - connection.start_s >= PATIENCE_S
        || marks.iter().any(|mark| mark.phase == Phase::Close);
    if let Some(handshake) = connection.handshake.as_ref().filter(|it| !it.complete) {
        if let Some(alert) = &handshake.alert {
            let is_about_trust = alert.contains("certificate") || alert == "unknown_ca";
            let cause = if is_about_trust { Cause::Certificate } else { Cause::Alert };
            return Some((cause, Some(alert.to_string())));
        }
        return if is_over { Some((unfinished(connection, handshake)?, None)) } else { None };
    }
    let first = marks.first()?;
    let is_opening = first.phase == Phase::Connect && first.from == Side::Client;
    if is_tcp(connection) && is_opening && !marks.iter().any(|mark| mark.has_payload) {
        let answer = marks.iter().find(|mark| mark.from == Side::Server);
        return match answer {
            Some(answer) if answer.phase == Phase::Close => Some((Cause::Refused, None)),
            None if is_over => Some((Cause::Unreachable, None)),
            _ => None,
        };
    }
    turned_away(connection)
}

fn unfinished(connection: &Priced, handshake: &Handshake) -> Option<Cause> {
    let is_judged = matches!(connection.security, Security::Tls | Security::Dtls | Security::Quic);
    if !is_judged || BLIND.iter().any(|doubt| connection.doubts.contains(doubt)) {
        return None;
    }
    let marks = || connection.timeline.iter();
    if !marks().any(|mark| mark.from == Side::Server && mark.has_payload) {
        let has_only_hellos = handshake.messages.iter().all(|it| it.kind == "ClientHello");
        let has_gone_on = connection.security != Security::Quic && marks().any(is_data);
        return if has_only_hellos && !has_gone_on { Some(Cause::Unanswered) } else { None };
    }
    if marks().any(is_data) { None } else { Some(Cause::BrokenOff) }
}

/// The server ends a connection that is set up, before it has done any work.
fn turned_away(connection: &Priced) -> Option<(Cause, Option<String>)> {
    let data = |side| connection.timeline.iter().filter(move |it| it.from == side && is_data(it));
    if connection.speaks(&[Protocol::Mqtt]) && connection.security == Security::None {
        let answered_s = data(Side::Server).next()?.at_s;
        let refusal = connection.refusals.iter().find(|refusal| refusal.at_s == answered_s)?;
        let Refused::Mqtt(code) = refusal.how else { return None };
        return Some((Cause::Mqtt, Some(mqtt_error(code))));
    }
    // Behind TLS only the pattern shows: a CONNECT, and at once the end.
    connection.handshake.as_ref()?;
    let closing = connection.timeline.iter().find(|mark| {
        // An alert may share its frame with the answer before it.
        mark.phase == Phase::Close
            || (mark.has_payload && mark.at_s == connection.phases.close.start_s)
    })?;
    let requests: Vec<_> = data(Side::Client).filter(|mark| !mark.is_copy).take(2).collect();
    let [request] = requests[..] else { return None };
    let is_at_once = closing.at_s - request.at_s < PATIENCE_S + connection.rtt_s.unwrap_or(0.0);
    let is_cut = closing.from == Side::Server && is_at_once && connection.phases.close.bytes() > 0;
    if is_cut && is_mqtt(connection) {
        Some((Cause::Mqtt, None))
    } else if is_cut && connection.mutual == Some(true) && data(Side::Server).next().is_none() {
        // In TLS 1.3, a server judges the client's certificate after the handshake's last message.
        Some((Cause::BrokenOff, None))
    } else {
        None
    }
}

/// RFC 1035, 4.1.1.
fn dns_error(code: u8) -> String {
    match code {
        2 => "SERVFAIL".into(),
        3 => "NXDOMAIN".into(),
        5 => "REFUSED".into(),
        other => format!("error {other}"),
    }
}

/// MQTT 3.1.1, 3.2.2.3, and MQTT 5.0, 3.2.2.2.
fn mqtt_error(code: u8) -> String {
    match code {
        1 | 0x84 => "unsupported version".into(),
        2 | 0x85 => "bad client id".into(),
        3 | 0x88 => "server unavailable".into(),
        4 | 0x86 => "bad user name or password".into(),
        5 | 0x87 => "not authorised".into(),
        other => format!("code {other}"),
    }
}

struct Words {
    cause: &'static str,
    happened: &'static str,
    check: &'static str,
    /// The study's `failure`.
    failure: &'static str,
}

fn words(cause: Cause) -> Words {
    let (cause, happened, check, failure) = match cause {
        Cause::Certificate => (
            "certificate",
            "ended in an alert",
            "the trusted roots, both ends' certificates, the server's name and the device's clock",
            "untrusted",
        ),
        Cause::Alert => (
            "alert",
            "ended in an alert",
            "that both ends share a version, a suite and any pre-shared key",
            "mismatch",
        ),
        Cause::BrokenOff => (
            "broken-off",
            "broke off before any data",
            "the certificates and the keys; with --keylog, a hidden alert may tell why",
            "untrusted",
        ),
        Cause::Refused => {
            ("refused", "met a reset", "the port, and that the server is running", "refused")
        }
        Cause::Unreachable => (
            "unreachable",
            "got no answer to a SYN",
            "the address, the firewall and the SIM's data plan",
            "unreachable",
        ),
        Cause::Unanswered => (
            "unanswered",
            "got no answer to a hello",
            "the port, the firewall, and that the hello fits the path's MTU",
            "silent",
        ),
        Cause::Lookup => ("lookup", "found no address", "the name and the name server", "lookup"),
        Cause::Mqtt => (
            "mqtt",
            "ended with the broker's refusal",
            "the client's id, its credentials and its rights",
            "login",
        ),
    };
    Words { cause, happened, check, failure }
}

fn finding(evidence: &Evidence, cause: Cause, mut tries: Vec<Try>) -> Finding {
    tries.sort_by(|a, b| a.start_s().total_cmp(&b.start_s()));
    let mut cure = Cure::default();
    for failed in &tries {
        cure.remove(failed.index, failed.frames.clone());
        cure.remove_handshake(failed.index);
        cure.time_s += failed.duration_s();
    }
    let retry_s = median(tries.array_windows().map(|[one, next]| next.start_s() - one.start_s()));
    let words = words(cause);
    let mut message = format!(
        "{} to {} {}",
        counted(tries.len() as u64, if cause == Cause::Lookup { "look-up" } else { "connection" }),
        servers(tries.iter().map(|failed| failed.connection)),
        words.happened
    );
    let reasons = distinct(tries.iter().filter_map(|failed| failed.reason.as_deref()));
    if !reasons.is_empty() {
        message += &format!(" ({})", reasons.join(", "));
    } else if cause == Cause::Mqtt {
        message += ", as it seems from outside TLS";
    }
    if let Some(retry_s) = retry_s {
        message += &format!(", mostly {} apart", show::seconds(retry_s));
    }
    message += &format!(". Check {}. After each failure, wait twice as long.", words.check);
    let tradeoff = "None, unless a check is switched off. The saving is all that the failures \
                    cost, and a connection that works has a cost of its own.";
    let mut finding = Finding::new("failed-connections", Who::Both, message, tradeoff, &[]);
    finding.cause = Some(words.cause);
    finding
        .saving(cure.saving(evidence), tries.len())
        .seen_at(tries.iter().map(Try::start_s))
        .checked_by(recipe(&tries, words.failure, retry_s))
}

fn recipe(tries: &[Try], mut failure: &str, retry_s: Option<f64>) -> Recipe {
    const LONGEST_TRY_S: f64 = 590.0;
    const SHORTEST_RETRY_S: f64 = 0.1;
    const SHORTEST_TRY_S: f64 = 0.5;
    let first = &tries[0];
    let like = first.connection;
    let count = tries.len().min(MOST_OCCURRENCES);
    let has_chain = like.handshake.as_ref().is_some_and(|handshake| {
        !handshake.certificates.is_empty() || like.version.is_some_and(|it| it.is_13())
    });
    if failure == "untrusted" && !has_chain {
        failure = "mismatch";
    }
    let retry_s = retry_s.unwrap_or(first.duration_s() + USUAL_RETRY_S).max(SHORTEST_RETRY_S);
    let mut before = format!(
        "size = \"100 B\"\nfailure = \"{failure}\"\nfailed_tries = {count}\n\
         retry_after = \"{retry_s:.1} s\"\n"
    );
    if matches!(first.cause, Cause::Unreachable | Cause::Unanswered) {
        let mut patience_s = median(tries.iter().map(Try::duration_s)).unwrap_or(0.0);
        if !first.marks().iter().any(|mark| mark.phase == Phase::Close) {
            // It gave up after its last resend, and before the next would have been due.
            let waits_s = first.marks().array_windows().map(|[one, next]| next.at_s - one.at_s);
            patience_s += waits_s.fold(0.0, f64::max);
        }
        let patience_s = patience_s.clamp(SHORTEST_TRY_S, LONGEST_TRY_S);
        before += &format!("give_up_after = \"{patience_s:.1} s\"\n");
    }
    if first.cause == Cause::Lookup {
        before += "dns = true\n";
    }
    Recipe::new(like, &before, "failure = \"none\"")
        .with_count(count)
        .shown_in(Shown::BytesAndEnergy)
}
