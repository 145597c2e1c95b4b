//! Writes that Nagle's algorithm holds back, while the other end delays its ACK.

use wiretoll_energy::Priced;
use wiretoll_phases::{Mark, Phase, Side};
use wiretoll_units::show::{self, counted};

use super::bursts::HABIT;
use super::paths::{is_tcp, legs_s, request_of};
use crate::advice::cure::Cure;
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::header_bytes;
use crate::advice::recipe::{MOST_OCCURRENCES, Recipe, Shown};
use crate::advice::wording::servers;

/// Linux delays an ACK by 40 ms, and every other TCP by more.
const SHORTEST_DELAY_S: f64 = 0.03;
/// RFC 1122, 4.2.3.2, allows 0.5 s, and a modem's DRX adds to that.
const LONGEST_DELAY_S: f64 = 3.0;
/// What the ACK releases follows it within this time, and this share of the way to its sender.
const AT_ONCE_S: f64 = 0.01;
const PATH_VARIES: f64 = 0.25;
/// A segment with less than this is not full on any path (RFC 9293, 3.7.1).
const SMALLEST_FULL_SEGMENT: f64 = 536.0;

struct Stall<'a> {
    /// Among the evidence's connections.
    index: usize,
    connection: &'a Priced,
    /// The frame of the first write. The ACK and the second write follow it.
    frame: usize,
}

impl Stall<'_> {
    fn writes(&self) -> [Mark; 2] {
        [self.connection.timeline[self.frame], self.connection.timeline[self.frame + 2]]
    }
}

fn stalls_in(index: usize, connection: &Priced) -> Vec<Stall<'_>> {
    let mut stalls = Vec::new();
    let Some(legs_s) = legs_s(connection) else { return stalls };
    let header = header_bytes(connection);
    let largest = connection.timeline.iter().map(|mark| f64::from(mark.bytes)).fold(0.0, f64::max);
    let is_short_write = |mark: &Mark| {
        let bytes = f64::from(mark.bytes);
        let is_short = bytes < largest || bytes - header < SMALLEST_FULL_SEGMENT;
        mark.has_payload && !mark.is_copy && mark.phase != Phase::Close && is_short
    };
    for (frame, [first, ack, second]) in connection.timeline.array_windows().enumerate() {
        let is_pattern = is_short_write(first)
            && !ack.has_payload
            && ack.from != first.from
            && second.from == first.from
            && second.has_payload
            && !second.is_copy
            && second.phase != Phase::Close
            && ack.offset == second.offset;
        let delay_s = ack.at_s - first.at_s - legs_s[ack.from];
        let soon_s = AT_ONCE_S + (1.0 + PATH_VARIES) * legs_s[first.from];
        let follows_s = second.at_s - ack.at_s;
        // From far away, a write that comes sooner cannot have waited for this ACK.
        let earliest_s = (1.0 - PATH_VARIES) * legs_s[first.from] - AT_ONCE_S;
        if is_pattern
            && (SHORTEST_DELAY_S..LONGEST_DELAY_S).contains(&delay_s)
            && (earliest_s..=soon_s).contains(&follows_s)
        {
            stalls.push(Stall { index, connection, frame });
        }
    }
    stalls
}

pub fn stalled_writes(evidence: &Evidence) -> Option<Finding> {
    let connections = evidence.in_order().into_iter().filter(|(_, each)| is_tcp(each));
    let stalls: Vec<_> = connections.flat_map(|(index, each)| stalls_in(index, each)).collect();
    if stalls.len() < HABIT {
        return None;
    }
    let mut cure = Cure::default();
    for stall in &stalls {
        let [first, second] = stall.writes();
        cure.remove(stall.index, [stall.frame + 1]);
        cure.skip(stall.index, first.at_s..second.at_s);
    }
    let own = stalls.iter().filter(|stall| stall.writes()[0].from == Side::Client).count();
    let who = match own {
        0 => Who::Server,
        _ if own == stalls.len() => Who::Firmware,
        _ => Who::Both,
    };
    let message = format!(
        "{} with {} waited {} on average, for the delayed ACK of the write before. That is Nagle's \
         algorithm. Write each message in one call, or switch it off.",
        counted(stalls.len() as u64, "write"),
        servers(stalls.iter().map(|stall| stall.connection)),
        show::seconds(cure.time_s / stalls.len() as f64)
    );
    let tradeoff = "None in security. Without the algorithm, each small write is a packet.";

    let like = stalls[0].connection;
    let count = stalls.len().min(MOST_OCCURRENCES);
    let [first, second] = stalls[0].writes();
    let frame_bytes = f64::from(first.bytes + second.bytes) - header_bytes(like);
    let before = format!(
        "{}\nrequests = {count}\nnagle = true\nsplit_writes = true\n",
        request_of(like, frame_bytes)
    );
    let recipe = Recipe::new(like, &before, "nagle = false").with_count(count);
    let finding = Finding::new("stalled-writes", who, message, tradeoff, &[]);
    let finding = finding.saving(cure.saving(evidence), stalls.len());
    let finding = finding.seen_at(stalls.iter().map(|stall| stall.writes()[0].at_s));
    Some(finding.checked_by(recipe.shown_in(Shown::Time)))
}
