//! Frames that are sent again although nothing was lost, because a timer is too short.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wiretoll_device::Profile;
use wiretoll_energy::Priced;
use wiretoll_phases::{Doubt, Mark, PerSide, Phase, Protocol, Security, Side};
use wiretoll_units::show::{self, counted};

use super::paths::{each_request, is_data, is_tcp, legs_s};
use crate::advice::cure::Cure;
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::likeness::is_mqtt;
use crate::advice::recipe::Recipe;
use crate::advice::wording::servers;
use crate::stats::median;

/// A quicker copy is the capture's own, or the link's.
const SHORTEST_TIMER_S: f64 = 0.08;
/// DTLS also resends its flight when it gets a copy of its peer's, a little after that.
const SHORTEST_DATAGRAM_TIMER_S: f64 = 0.3;
/// Round trips vary, so that a timer is too short only if it is clearly below one.
const CLEARLY_SHORTER: f64 = 0.95;
/// An answer that comes in under this share of a round trip was on its way already.
const ON_ITS_WAY: f64 = 0.5;
/// An answer is looked for among so many frames.
const REACH: usize = 64;
/// What comes later than so many round trips is no answer, but the next request.
const SLOWEST_ANSWER: f64 = 8.0;
/// A server resends now and then to a device that dozes. Less than this share of the bytes is that.
const SERVERS_SHARE: f64 = 0.05;
/// After such a silence, a frame may have waited for the radio to wake while its timer ran.
const ASLEEP_S: f64 = 15.0;
const FEWEST_COPIES: usize = 2;
/// In a bulk transfer, fewer copies than this share of the frames are no habit.
const NOTABLE_SHARE: f64 = 0.02;
/// The advice leaves this much room above the slowest answer.
const MARGIN: f64 = 2.0;
/// CONNECT and DISCONNECT.
const MQTT_GREETINGS: usize = 2;
const BITS_PER_BYTE: f64 = 8.0;
const MOST_REQUESTS: usize = 1000;
/// A timer that stays under so many times its first value does not follow the round trip.
const FIXED_WITHIN: f64 = 1.5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Dtls,
    Coap,
    Tcp,
}

/// A frame that was sent again.
#[derive(Clone, Copy)]
struct Resend {
    frame: usize,
    /// The frame that it repeats, as that was first sent.
    original: usize,
    /// Since it was last sent.
    waited_s: f64,
}

#[derive(Clone, Copy)]
struct FirstTimer {
    /// It may then have begun before its frame went out, and be longer than it looks.
    after_waking: bool,
    wait_s: f64,
}

fn surest(timers: impl Iterator<Item = FirstTimer>) -> Option<FirstTimer> {
    timers.min_by(|a, b| a.after_waking.cmp(&b.after_waking).then(a.wait_s.total_cmp(&b.wait_s)))
}

/// One connection's copies that a timer sent too soon.
struct Haste<'a> {
    /// Among the evidence's connections.
    index: usize,
    connection: &'a Priced,
    early: Vec<Resend>,
    /// Those, and the frames that answer them.
    needless: Vec<usize>,
    rtt_s: f64,
    /// The longest that an original waited for its answer.
    slowest_s: f64,
}

pub fn retransmissions(evidence: &Evidence) -> Vec<Finding> {
    let mut by_timer: BTreeMap<Timer, Vec<Haste>> = BTreeMap::new();
    for (index, connection) in evidence.in_order() {
        let mut resends: BTreeMap<Timer, Vec<Resend>> = BTreeMap::new();
        for resend in resends_in(connection) {
            if let Some(timer) = timer_of(connection, &connection.timeline[resend.frame]) {
                resends.entry(timer).or_default().push(resend);
            }
        }
        for (timer, resends) in resends {
            by_timer.entry(timer).or_default().extend(Haste::of(index, connection, &resends));
        }
    }
    by_timer.into_iter().filter_map(|(timer, found)| finding(evidence, timer, &found)).collect()
}

fn timer_of(connection: &Priced, mark: &Mark) -> Option<Timer> {
    match connection.security {
        _ if is_tcp(connection) => Some(Timer::Tcp),
        Security::Dtls if mark.phase == Phase::Handshake => Some(Timer::Dtls),
        Security::Dtls | Security::Oscore => Some(Timer::Coap),
        _ if connection.speaks(&[Protocol::Coap]) => Some(Timer::Coap),
        _ => None,
    }
}

/// TCP's original has the same place in the stream, and a datagram's the same size.
fn resends_in(connection: &Priced) -> Vec<Resend> {
    let marks = &connection.timeline;
    let is_tcp = is_tcp(connection);
    let opened = marks.iter().position(|mark| mark.from == Side::Server).unwrap_or(0);
    let mut sent: BTreeMap<(Side, Option<u32>), (usize, f64)> = BTreeMap::new();
    let mut resends = Vec::new();
    for (frame, mark) in marks.iter().enumerate() {
        let is_syn = mark.phase == Phase::Connect && (frame <= opened || mark.from == Side::Server);
        let is_syn =
            is_tcp && is_syn && mark.bytes == marks[if frame < opened { 0 } else { opened }].bytes;
        if !is_syn && (!mark.has_payload || mark.phase == Phase::Idle) {
            continue;
        }
        let place = if is_tcp { mark.offset } else { mark.bytes };
        let key = (mark.from, if is_syn { None } else { Some(place) });
        let is_copy = is_syn || mark.is_copy || is_sealed_copy(connection, frame, sent.get(&key));
        match sent.get_mut(&key) {
            Some((original, sent_s)) if is_copy => {
                resends.push(Resend { frame, original: *original, waited_s: mark.at_s - *sent_s });
                *sent_s = mark.at_s;
            }
            _ => {
                sent.insert(key, (frame, mark.at_s));
            }
        }
    }
    resends
}

/// DTLS seals a resent request afresh. It then shows as a record of the same size, sent with no
/// answer in between, whose own answer also comes twice.
fn is_sealed_copy(connection: &Priced, frame: usize, like: Option<&(usize, f64)>) -> bool {
    /// A sender that waits less is sending a series.
    const SHORTEST_COAP_TIMER_S: f64 = 0.9;
    const LONGEST_COAP_TIMER_S: f64 = 20.0;
    let marks = &connection.timeline;
    let mark = marks[frame];
    let Some(&(_, sent_s)) = like else { return false };
    let before = marks[frame - 1];
    connection.security == Security::Dtls
        && mark.phase == Phase::Data
        && before.from == mark.from
        && before.at_s == sent_s
        && (SHORTEST_COAP_TIMER_S..LONGEST_COAP_TIMER_S).contains(&(mark.at_s - sent_s))
        && connection.rtt_s.is_some_and(|rtt_s| mark.at_s - sent_s < rtt_s)
}

impl<'a> Haste<'a> {
    fn of(index: usize, connection: &'a Priced, resends: &[Resend]) -> Option<Self> {
        let marks = &connection.timeline;
        let (rtt_s, legs_s) = round_trip(connection, resends)?;
        let mut haste = Self {
            index,
            connection,
            early: Vec::new(),
            needless: Vec::new(),
            rtt_s,
            slowest_s: rtt_s,
        };
        let has_mirrored_frames = connection.doubts.contains(&Doubt::Duplicates);
        for (at, resend) in resends.iter().enumerate() {
            let copy = marks[resend.frame];
            let answer = answer_to(connection, resend.original);
            let answer_s = answer.map(|frame| marks[frame].at_s - copy.at_s);
            let leg_s = legs_s.map_or(0.0, |legs_s| legs_s[copy.from.other()]);
            let is_answered_twice = !is_tcp(connection)
                && answer > Some(resend.frame)
                && resends[at..].iter().take(REACH).any(|other| Some(other.original) == answer);
            let is_early = resend.waited_s < CLEARLY_SHORTER * rtt_s
                || answer_s.is_some_and(|it| (0.0..ON_ITS_WAY * leg_s).contains(&it))
                || is_answered_twice;
            let Some(answer) = answer else { continue };
            // Copies also leave in a row when they have waited for the radio to wake.
            if is_early && (resend.waited_s >= SHORTEST_TIMER_S || !has_mirrored_frames) {
                haste.early.push(*resend);
                let waited_s = marks[answer].at_s - marks[resend.original].at_s;
                if waited_s < SLOWEST_ANSWER * rtt_s.max(resend.waited_s) {
                    haste.slowest_s = haste.slowest_s.max(waited_s);
                }
            }
        }
        if haste.early.iter().all(|resend| resend.waited_s < haste.shortest_timer_s()) {
            return None;
        }
        if (haste.early.len() as f64) < NOTABLE_SHARE * marks.len() as f64 {
            return None;
        }
        haste.note_needless(resends);
        Some(haste)
    }

    fn first_timer(&self, side: Side) -> Option<FirstTimer> {
        let marks = &self.connection.timeline;
        let mut by_original: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for resend in self.early.iter().filter(|resend| marks[resend.frame].from == side) {
            by_original.entry(resend.original).or_default().push(resend.waited_s);
        }
        let timer = |(original, waits_s): (usize, Vec<f64>)| {
            let woke = original == 0 || marks[original].at_s - marks[original - 1].at_s > ASLEEP_S;
            match waits_s[..] {
                // Timers double. The last is whole unless the copy before it still waited.
                [.., before_s, last_s] if woke => {
                    let doublings = waits_s.len() as i32 - 1;
                    FirstTimer {
                        after_waking: before_s < self.shortest_timer_s(),
                        wait_s: last_s / 2_f64.powi(doublings),
                    }
                }
                _ => FirstTimer { after_waking: woke, wait_s: waits_s[0] },
            }
        };
        surest(by_original.into_iter().map(timer).filter(|it| it.wait_s >= self.shortest_timer_s()))
    }

    fn shortest_timer_s(&self) -> f64 {
        if is_tcp(self.connection) { SHORTEST_TIMER_S } else { SHORTEST_DATAGRAM_TIMER_S }
    }

    fn copies_from(&self, side: Side) -> usize {
        self.early.iter().filter(|it| self.connection.timeline[it.frame].from == side).count()
    }

    /// A server answers each copy of a datagram with a copy. Any more come from its own timer.
    fn has_hasty_server(&self) -> bool {
        let echoes = if is_tcp(self.connection) { 0 } else { self.copies_from(Side::Client) };
        self.copies_from(Side::Server) > echoes
    }

    /// A needless copy is answered too: by a copy of the answer, or in TCP by one more ACK.
    fn note_needless(&mut self, resends: &[Resend]) {
        let marks = &self.connection.timeline;
        self.needless = self.early.iter().map(|resend| resend.frame).collect();
        let mut owed = PerSide::<usize>::default();
        let mut acknowledged = PerSide::<Option<u32>>::default();
        let mut has_spoken = PerSide::<bool>::default();
        let mut echoes = Vec::new();
        for (frame, mark) in marks.iter().enumerate() {
            let is_early = self.needless.binary_search(&frame).is_ok();
            let is_copy = resends.binary_search_by_key(&frame, |resend| resend.frame).is_ok();
            let is_bare =
                is_tcp(self.connection) && !mark.has_payload && mark.phase != Phase::Close;
            let is_news = !has_spoken[mark.from] && acknowledged[mark.from] != Some(mark.offset);
            if is_early {
                owed[mark.from.other()] += 1;
            } else if owed[mark.from] > 0 && (is_copy || (is_bare && !is_news)) {
                owed[mark.from] -= 1;
                owed[mark.from.other()] += usize::from(is_copy && is_tcp(self.connection));
                echoes.push(frame);
            }
            if is_bare {
                acknowledged[mark.from] = Some(mark.offset);
            } else if mark.has_payload && !mark.is_copy {
                // It acknowledges all that has come, and gives the other side something new.
                has_spoken[mark.from] = true;
                has_spoken[mark.from.other()] = false;
            }
        }
        self.needless.extend(echoes);
    }
}

/// The other side's first frame that can have answered this one.
fn answer_to(connection: &Priced, frame: usize) -> Option<usize> {
    let asked = connection.timeline[frame];
    let later = connection.timeline.iter().enumerate().skip(frame).take(REACH);
    let mut answers = later.filter(|(_, mark)| mark.from != asked.from && !mark.is_copy);
    let covers = |mark: &Mark| {
        let is_bare_ack = asked.has_payload && !mark.has_payload && mark.phase != Phase::Close;
        !is_bare_ack || mark.offset.wrapping_sub(asked.offset).cast_signed() > 0
    };
    Some(answers.find(|(_, mark)| covers(mark))?.0)
}

/// The shortest time that the path is seen to need, and its parts if they are known.
///
/// An opening that was sent twice may have been lost the first time. Its wait is a round trip only
/// if the answer came twice too.
fn round_trip(connection: &Priced, resends: &[Resend]) -> Option<(f64, Option<PerSide<f64>>)> {
    let marks = &connection.timeline;
    let answer = marks.iter().position(|mark| mark.from == Side::Server)?;
    let last_ask = marks[..answer].last()?;
    let mut legs_s = legs_s(connection);
    let is_opening_lost =
        resends.iter().any(|resend| resend.frame < answer && resend.original == 0)
            && !resends.iter().any(|resend| resend.original == answer);
    let mut rtt_s = marks[answer].at_s - marks[0].at_s;
    if is_opening_lost {
        rtt_s = marks[answer].at_s - last_ask.at_s;
    }
    rtt_s = rtt_s.min(quickest_ack_s(connection, resends).unwrap_or(rtt_s));
    if let Some(legs_s) = &mut legs_s {
        legs_s.server = rtt_s;
        rtt_s += legs_s.client;
    }
    Some((rtt_s.min(quickest_turn_s(connection).unwrap_or(rtt_s)), legs_s))
}

/// For a segment of the client's that went out only once, so that its ACK leaves no doubt.
fn quickest_ack_s(connection: &Priced, resends: &[Resend]) -> Option<f64> {
    let marks = &connection.timeline;
    let resent: BTreeSet<usize> = resends.iter().map(|resend| resend.original).collect();
    let ack_s = |(frame, mark): (usize, &Mark)| {
        if mark.from != Side::Client || !is_data(mark) || mark.is_copy || resent.contains(&frame) {
            return None;
        }
        let answer = marks[answer_to(connection, frame)?];
        let is_ack = !answer.has_payload && answer.phase != Phase::Close;
        if is_ack { Some(answer.at_s - mark.at_s) } else { None }
    };
    marks.iter().enumerate().filter_map(ack_s).reduce(f64::min)
}

/// From a new frame of the client's, through the server's answer, to the client's next. An end that
/// thinks for long in its first answer does not in all of them.
fn quickest_turn_s(connection: &Priced) -> Option<f64> {
    let is_new = |mark: &&Mark| mark.has_payload && !mark.is_copy;
    let new: Vec<&Mark> = connection.timeline.iter().filter(is_new).collect();
    let turns: Vec<f64> = new.chunk_by(|a, b| a.from == b.from).map(|turn| turn[0].at_s).collect();
    median(turns.array_windows().map(|[first_s, _, next_s]| next_s - first_s))
}

fn finding(evidence: &Evidence, timer: Timer, found: &[Haste]) -> Option<Finding> {
    let copies = || {
        found.iter().flat_map(|haste| {
            haste.early.iter().map(|resend| (haste.connection.timeline[resend.frame], resend))
        })
    };
    if copies().count() < FEWEST_COPIES {
        return None;
    }
    let own = || copies().filter(|(mark, _)| mark.from == Side::Client);
    let who = if own().next().is_none() { Who::Server } else { Who::Firmware };
    let hasty = if who == Who::Server { Side::Server } else { Side::Client };
    let first_timer = surest(found.iter().filter_map(|haste| haste.first_timer(hasty)))?;
    let timer_s = first_timer.wait_s;
    let slowest_s = median(found.iter().map(|haste| haste.slowest_s))?;
    let enough_s = MARGIN * slowest_s.max(timer_s);

    let mut cure = Cure::default();
    for haste in found {
        cure.remove(haste.index, haste.needless.iter().copied());
    }
    let saves = cure.saving(evidence);
    if who == Who::Server && saves.bytes < SERVERS_SHARE * evidence.bytes() as f64 {
        return None;
    }
    let (cause, name) = match timer {
        Timer::Dtls => ("dtls", "DTLS's handshake"),
        Timer::Coap => ("coap", "CoAP's"),
        Timer::Tcp => ("tcp", "TCP's"),
    };
    let mut message = format!(
        "{} with {} went out again before an answer could come, and not for a loss: {name} timer \
         fires after {}, and answers take up to {}. Start it at {} or more.",
        counted(copies().count() as u64, "frame"),
        servers(found.iter().map(|haste| haste.connection)),
        show::seconds(timer_s),
        show::seconds(slowest_s),
        show::seconds(enough_s)
    );
    if who == Who::Firmware && found.iter().any(Haste::has_hasty_server) {
        message += " The server resends too, so check its timer as well.";
    }
    let tradeoff = "None in security. A frame that is really lost is sent again later.";
    let mut finding = Finding::new("retransmissions", who, message, tradeoff, &[]);
    finding.cause = Some(cause);
    let finding = finding.saving(saves, found.len());
    let recipe = recipe(evidence, timer, &found[0], first_timer, enough_s);
    Some(finding.seen_at(copies().map(|(mark, _)| mark.at_s)).checked_by(recipe))
}

/// One connection like the first.
fn recipe(
    evidence: &Evidence,
    timer: Timer,
    first: &Haste,
    seen: FirstTimer,
    enough_s: f64,
) -> Recipe {
    /// RFC 6347, 4.2.4.1, which every library of the lab's follows.
    const USUAL_DTLS_TIMER_S: Range<f64> = 0.98..1.02;
    const LONGEST_TIMER_S: f64 = 600.0;
    let like = first.connection;
    let mut timer_s = seen.wait_s;
    // A timer that outlasts the quickest round trip fired because of the slow ones.
    let mut rtt_s = if first.rtt_s > timer_s { first.rtt_s } else { first.slowest_s };
    // The lab adds its own modem's wake-up and airtime to what the study says.
    if let Some(behaviour) = evidence.modem().map(Profile::behaviour) {
        if seen.after_waking && !behaviour.wakes_first {
            timer_s += behaviour.wake.iter().map(|stage| stage.time_s).sum::<f64>();
        }
        for side in [Side::Client, Side::Server] {
            let opening = like.timeline.iter().find(|mark| mark.from == side);
            if let (Some(opening), Some(rate_bps)) = (opening, behaviour.rates_bps[side]) {
                rtt_s = (rtt_s - BITS_PER_BYTE * f64::from(opening.bytes) / rate_bps).max(0.0);
            }
        }
    }
    let enough_s = enough_s.max(timer_s).min(LONGEST_TIMER_S);
    let (key, other_key) = match timer {
        Timer::Coap => ("ack_timeout", "first_timeout"),
        Timer::Dtls | Timer::Tcp => ("first_timeout", "ack_timeout"),
    };
    let mut before = format!("rtt = \"{rtt_s:.2} s\"\n{}\n", each_request(like));
    let is_own = |resend: &&Resend| like.timeline[resend.frame].from == Side::Client;
    if timer != Timer::Tcp {
        before += &format!("{other_key} = \"{enough_s:.1} s\"\n");
    }
    let is_labs_own = match timer {
        Timer::Dtls => USUAL_DTLS_TIMER_S.contains(&timer_s) && !first.has_hasty_server(),
        Timer::Coap => false,
        // Its server resends a SYN-ACK as Linux does.
        Timer::Tcp => first.copies_from(Side::Client) == 0,
    };
    if timer == Timer::Dtls {
        // Both cases get the one library whose timer can be set.
        before += "stack = \"mbedtls\"\n";
    }
    if !is_labs_own {
        before += &format!("{key} = \"{timer_s:.3} s\"\n");
    }
    let is_unadapted = |resend: &Resend| {
        like.timeline[resend.frame].has_payload && resend.waited_s < FIXED_WITHIN * timer_s
    };
    if timer == Timer::Tcp && first.early.iter().filter(is_own).any(is_unadapted) {
        before += "fixed_timeout = true\n";
    }

    let mut resent_s = Vec::new();
    for resend in first.early.iter().filter(is_own) {
        if is_data(&like.timeline[resend.original]) {
            resent_s.push(like.timeline[resend.original].at_s);
        }
    }
    resent_s.dedup();
    let greetings = if is_mqtt(like) { MQTT_GREETINGS } else { 0 };
    let requests = resent_s.len().saturating_sub(greetings).clamp(1, MOST_REQUESTS);
    let gap_s = median(resent_s.array_windows().map(|[at_s, next_s]| next_s - at_s));
    let pause_s = (gap_s.unwrap_or(0.0) - first.slowest_s).max(0.0);
    before += &format!("requests = {requests}\ninterval = \"{pause_s:.1} s\"\n");
    Recipe::new(like, &before, &format!("{key} = \"{enough_s:.1} s\""))
}
