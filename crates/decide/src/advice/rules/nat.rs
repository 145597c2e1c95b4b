//! Connections that a NAT forgot during a silence.

use std::collections::BTreeMap;
use std::ops::Range;

use wiretoll_energy::Priced;
use wiretoll_phases::{Mark, Phase, Security, Side};
use wiretoll_units::show::{self, counted};

use super::paths::{is_data, is_tcp, request_of};
use crate::advice::cure::Cure;
use crate::advice::evidence::{Evidence, Frames};
use crate::advice::finding::{Finding, Who};
use crate::advice::recipe::{MOST_OCCURRENCES, Recipe, Shown};
use crate::advice::settings::Subject;
use crate::advice::wording::servers;

/// No NAT forgets sooner.
const SHORTEST_SILENCE_S: f64 = 10.0;
/// A request that is sent again does so within this time. A later one is the next report.
const LONGEST_TIMER_S: f64 = 20.0;
/// A request is among so many first frames of data on its new connection.
const GREETING_FRAMES: usize = 3;
/// Among the connections to a busy server, those of one device are looked for this far.
const NEIGHBOURS: usize = 4096;

/// With its place among the evidence's connections.
type Placed<'a> = (usize, &'a Priced);

struct Lapse<'a> {
    /// Has the frames that came to nothing. At the server it is a connection of its own.
    lost_in: Placed<'a>,
    lost: Range<usize>,
    /// The connection that was forgotten.
    forgotten: &'a Priced,
    silence_s: f64,
    /// The one that took its place.
    next: Option<Placed<'a>>,
}

impl Lapse<'_> {
    fn request(&self) -> Mark {
        self.lost_in.1.timeline[self.lost.start]
    }
}

pub fn nat_timeouts(evidence: &Evidence) -> Vec<Finding> {
    let (tcp, dtls) = lapses(evidence).into_iter().partition(|lapse| is_tcp(lapse.forgotten));
    [dtls, tcp].iter().filter_map(|lapses: &Vec<_>| finding(evidence, lapses)).collect()
}

pub fn add_wasted(evidence: &Evidence, wasted: &mut Frames) {
    for lapse in lapses(evidence) {
        if let Some((index, next)) = lapse.next {
            wasted.add(index, set_up(next, lapse.request()));
        }
        wasted.add(lapse.lost_in.0, lapse.lost);
    }
}

fn lapses<'a>(evidence: &Evidence<'a>) -> Vec<Lapse<'a>> {
    let mut by_server: BTreeMap<_, Vec<Placed>> = BTreeMap::new();
    for (index, connection) in evidence.in_order() {
        if is_tcp(connection) || connection.security == Security::Dtls {
            let key = (connection.server, connection.transport);
            by_server.entry(key).or_default().push((index, connection));
        }
    }
    let mut lapses = Vec::new();
    for all in by_server.values() {
        for at in 0..all.len() {
            lapses.extend(from_another_port(all, at));
            lapses.extend(after_silence(all, at));
        }
    }
    lapses
}

fn is_opening(mark: &Mark) -> bool {
    matches!(mark.phase, Phase::Connect | Phase::Handshake)
}

/// A reset or an alert only says that the server does not know the sender.
fn is_answer(connection: &Priced, mark: &Mark) -> bool {
    if mark.from != Side::Server {
        return false;
    }
    if !is_tcp(connection) || mark.phase != Phase::Close {
        return mark.phase != Phase::Close;
    }
    // A FIN shows that the path still works.
    let at = connection.refusals.partition_point(|refusal| refusal.at_s < mark.at_s);
    connection.refusals.get(at).is_none_or(|refusal| refusal.at_s != mark.at_s)
}

fn is_answered(connection: &Priced, marks: &[Mark]) -> bool {
    marks.iter().any(|mark| is_answer(connection, mark))
}

fn is_request(connection: &Priced, mark: &Mark) -> bool {
    let is_probe = mark.phase == Phase::Idle && is_tcp(connection);
    mark.from == Side::Client && (is_data(mark) || is_probe)
}

/// As the device sees it: a connection that worked gets no answer after a silence.
fn after_silence<'a>(all: &[Placed<'a>], at: usize) -> Option<Lapse<'a>> {
    let (index, connection) = all[at];
    let marks = &connection.timeline;
    let answered = marks.iter().rposition(|mark| is_answer(connection, mark))?;
    let mut silence_s: f64 = 0.0;
    let mut first = None;
    for frame in answered + 1..marks.len() {
        silence_s = silence_s.max(marks[frame].at_s - marks[frame - 1].at_s);
        if marks[frame].phase == Phase::Close {
            return None;
        }
        if silence_s >= SHORTEST_SILENCE_S && is_request(connection, &marks[frame]) {
            first = Some(frame);
            break;
        }
    }
    let lost = first?..marks.len();
    let request = marks[lost.start];
    let rest = &marks[lost.start + 1..];
    // A report that asks for no answer gets none either, but is neither resent nor refused.
    let is_resent = rest.first().is_some_and(|next| {
        next.bytes == request.bytes
            && next.at_s - request.at_s < LONGEST_TIMER_S.min(silence_s / 2.0)
    });
    let is_refused = rest.iter().any(|mark| mark.from == Side::Server);
    let was_open = !marks[..=answered].iter().any(|mark| mark.phase == Phase::Close);
    if !was_open || !(is_resent || is_refused || is_tcp(connection)) {
        return None;
    }
    let next = Some(successor(all, at, request.at_s)?);
    Some(Lapse { lost_in: (index, connection), lost, forgotten: connection, silence_s, next })
}

/// As the server sees it: the same frames come from a port that has opened nothing.
fn from_another_port<'a>(all: &[Placed<'a>], at: usize) -> Option<Lapse<'a>> {
    let (index, connection) = all[at];
    let marks = &connection.timeline;
    let lost = 0..marks.iter().position(is_opening).unwrap_or(marks.len());
    let first = marks[lost.clone()].first()?;
    if first.from != Side::Client || first.phase == Phase::Close {
        return None;
    }
    let is_turned_away = marks[lost.clone()].iter().any(|mark| mark.from == Side::Server);
    if is_answered(connection, &marks[lost.clone()]) || !(first.has_payload || is_turned_away) {
        return None;
    }
    let earlier = || {
        let all = all[..at].iter().rev().take(NEIGHBOURS).map(|(_, earlier)| *earlier);
        all.filter(|earlier| is_answered(earlier, &earlier.timeline))
    };
    let of_same_host = earlier().find(|it| it.client.address == connection.client.address);
    let forgotten = of_same_host.or_else(|| earlier().next())?;
    let silence_s = first.at_s - forgotten.end_s();
    if silence_s < SHORTEST_SILENCE_S || forgotten.phases.close.bytes() > 0 {
        return None;
    }
    let next = successor(all, at, first.at_s);
    // From another address, only the new connection shows that it was a device at all.
    if of_same_host.is_none() && next.is_none() {
        return None;
    }
    Some(Lapse { lost_in: (index, connection), lost, forgotten, silence_s, next })
}

/// The host's first connection that opens after this time, and is answered.
fn successor<'a>(all: &[Placed<'a>], at: usize, after_s: f64) -> Option<Placed<'a>> {
    let host = all[at].1.client.address;
    all[at..].iter().take(NEIGHBOURS).copied().find(|(_, other)| {
        let opening = other.timeline.iter().find(|mark| is_opening(mark));
        other.client.address == host
            && opening.is_some_and(|mark| mark.at_s > after_s)
            && is_answered(other, &other.timeline)
    })
}

/// The frames of a new connection that come before it carries the lost request.
fn set_up(connection: &Priced, request: Mark) -> Range<usize> {
    let marks = &connection.timeline;
    let opening = marks.iter().position(is_opening).unwrap_or(0);
    let frames = marks.iter().enumerate().skip(opening);
    let requests = frames.filter(|(_, mark)| mark.from == Side::Client && is_data(mark));
    let again = requests.take(GREETING_FRAMES).find(|(_, mark)| mark.bytes == request.bytes);
    let opened = marks.iter().rposition(is_opening).map_or(0, |frame| frame + 1);
    opening..again.map_or(opened, |(frame, _)| frame)
}

fn finding(evidence: &Evidence, lapses: &[Lapse]) -> Option<Finding> {
    let like = lapses.first()?.forgotten;
    let mut cure = Cure::default();
    for lapse in lapses {
        let (index, connection) = lapse.lost_in;
        cure.remove(index, lapse.lost.clone());
        let mut until_s = connection.timeline[lapse.lost.end - 1].at_s;
        if let Some((index, next)) = lapse.next {
            let frames = set_up(next, lapse.request());
            until_s = next.timeline[frames.clone()].last().map_or(until_s, |mark| mark.at_s);
            cure.remove(index, frames);
            cure.remove_handshake(index);
        }
        cure.time_s += until_s - lapse.request().at_s;
    }
    let silence_s = lapses.iter().map(|lapse| lapse.silence_s).fold(f64::MAX, f64::min);
    let (cause, remedy, tradeoff, after) = if is_tcp(like) {
        (
            "tcp",
            "Ask the operator for a longer timeout, or close after each report and resume the \
             session. Keep-alives help too, but each wakes the radio.",
            "None in security. The saving is all that forgetting costs, and keep-alives would \
             take some of it back.",
            "nat_timeout = \"none\"",
        )
    } else {
        (
            "dtls",
            "Use a connection id (RFC 9146), with which the session outlives its port.",
            "The id links a device's addresses for an onlooker.",
            "connection_id = true",
        )
    };
    let message = format!(
        "{} to {} stopped working after a silence of {} or more, as when a NAT forgets the \
         device. {remedy}",
        counted(lapses.len() as u64, "connection"),
        servers(lapses.iter().map(|lapse| lapse.forgotten)),
        show::seconds(silence_s)
    );
    let count = lapses.len().min(MOST_OCCURRENCES);
    let mut before = format!(
        "{}\nrequests = {}\ninterval = \"{silence_s:.1} s\"\nnat_timeout = \"{:.1} s\"\n\
         keep_alive = \"none\"\n",
        request_of(like, lapses[0].request().bytes.into()),
        count + 1,
        silence_s / 2.0
    );
    if !is_tcp(like) {
        // Both cases get the one library that has ids.
        before += "stack = \"mbedtls\"\n";
    }
    if lapses[0].next.is_some_and(|(_, next)| next.resumed == Some(true)) {
        before += "resume = \"ticket\"\n";
    }
    let mut finding = Finding::new("nat-timeout", Who::Both, message, tradeoff, &[]);
    finding.cause = Some(cause);
    finding.subject = Subject::of(like);
    let finding = finding.saving(cure.saving(evidence), lapses.len());
    let finding = finding.seen_at(lapses.iter().map(|lapse| lapse.request().at_s));
    Some(finding.checked_by(
        Recipe::new(like, &before, after).with_count(count).shown_in(Shown::BytesAndEnergy),
    ))
}
