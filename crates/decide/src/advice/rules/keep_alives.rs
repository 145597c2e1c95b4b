//! Keep-alives that come more often than a NAT needs them.

use wiretoll_energy::Priced;
use wiretoll_phases::{Mark, Phase, Side, TransportKind};
use wiretoll_units::show::{self, counted};

use super::bursts::{Burst, HABIT, bursts, period_s};
use super::paths::each_request;
use crate::advice::cure::Cure;
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::recipe::{MOST_OCCURRENCES, Recipe, Shown};
use crate::advice::settings::Subject;
use crate::advice::wording::servers;

/// RFC 5382 holds TCP for 2 h, but many networks keep to less.
const ENOUGH_FOR_TCP_S: f64 = 600.0;
/// RFC 4787 holds UDP for 2 min.
const ENOUGH_FOR_UDP_S: f64 = 100.0;
/// A ping, its answer, and an ACK for each.
const MOST_PACKETS_IN_A_PING: usize = 4;
/// A study's pause ends this long before one more ping is due.
const SLACK_S: f64 = 0.2;

/// A connection that pings at least twice as often as it has to.
struct Pinger<'a> {
    /// Among the evidence's connections.
    index: usize,
    connection: &'a Priced,
    pings: Vec<Burst<'a>>,
    period_s: f64,
    kept_one_in: usize,
}

impl<'a> Pinger<'a> {
    fn of(index: usize, connection: &'a Priced) -> Option<Self> {
        let pings: Vec<_> =
            bursts(&connection.timeline).filter(|burst| is_ping(connection, *burst)).collect();
        let period_s = period_s(&pings)?;
        let is_tcp = connection.transport == TransportKind::Tcp;
        let enough_s = if is_tcp { ENOUGH_FOR_TCP_S } else { ENOUGH_FOR_UDP_S };
        if pings.len() < HABIT || period_s > enough_s / 2.0 {
            return None;
        }
        let kept_one_in = (enough_s / period_s) as usize;
        Some(Self { index, connection, pings, period_s, kept_one_in })
    }

    fn needless_pings(&self) -> impl Iterator<Item = Burst<'a>> {
        let numbered = (1usize..).zip(&self.pings);
        numbered.filter(|(number, _)| number % self.kept_one_in != 0).map(|(_, ping)| *ping)
    }
}

fn is_ping(connection: &Priced, burst: Burst) -> bool {
    if burst.marks.iter().all(|mark| mark.phase == Phase::Idle) {
        return true;
    }
    let is_tiny_record = |mark: &Mark| has_time(&connection.tiny_records, mark.at_s);
    burst.marks.len() <= MOST_PACKETS_IN_A_PING && burst.marks.iter().any(is_tiny_record)
}

fn has_time(sorted_s: &[f64], time_s: f64) -> bool {
    sorted_s.binary_search_by(|other_s| other_s.total_cmp(&time_s)).is_ok()
}

pub fn keep_alives(evidence: &Evidence) -> Option<Finding> {
    let connections = evidence.connections.iter().enumerate();
    let pingers: Vec<_> = connections.filter_map(|(index, each)| Pinger::of(index, each)).collect();
    let busiest = pingers.iter().max_by_key(|pinger| pinger.pings.len())?;

    let mut cure = Cure::default();
    let mut count = 0;
    for pinger in &pingers {
        let mut needless_s = Vec::new();
        for ping in pinger.needless_pings() {
            count += 1;
            cure.time_s += ping.duration_s();
            needless_s.extend(ping.marks.iter().map(|mark| mark.at_s));
        }
        let marks = pinger.connection.timeline.iter().enumerate();
        let needless = marks.filter(|(_, mark)| has_time(&needless_s, mark.at_s));
        cure.remove(pinger.index, needless.map(|(frame, _)| frame));
    }
    let message = format!(
        "{} with {}, mostly {} apart. Try 10 min for TCP and 100 s for UDP, or just under your \
         network's timeout.",
        counted(pingers.iter().map(|pinger| pinger.pings.len() as u64).sum(), "keep-alive"),
        servers(pingers.iter().map(|pinger| pinger.connection)),
        show::seconds(busiest.period_s)
    );
    let tradeoff = "None in security. A dead connection is noticed later, and a NAT with a shorter \
                    timeout cuts it.";
    let mut finding = Finding::new("keep-alives", who(&pingers), message, tradeoff, &[]);
    finding.subject = Subject::of(busiest.connection);
    let pings = pingers.iter().flat_map(|pinger| &pinger.pings);
    let finding = finding.saving(cure.saving(evidence), count);
    Some(finding.seen_at(pings.map(|ping| ping.start_s())).checked_by(recipe(busiest)))
}

/// One pause with as many needless pings as come in a row, and the same without.
fn recipe(pinger: &Pinger) -> Recipe {
    let count = (pinger.kept_one_in - 1).min(pinger.pings.len()).min(MOST_OCCURRENCES);
    let before = format!(
        "{}\nrequests = 2\ninterval = \"{:.1} s\"\nkeep_alive = \"{:.1} s\"",
        each_request(pinger.connection),
        (count + 1) as f64 * pinger.period_s - pinger.pings[0].duration_s() - SLACK_S,
        pinger.period_s
    );
    Recipe::new(pinger.connection, &before, "keep_alive = \"none\"")
        .with_count(count)
        .shown_in(Shown::BytesAndEnergy)
}

fn who(pingers: &[Pinger]) -> Who {
    let all_from = |side| pingers.iter().all(|pinger| pinger.pings[0].begun_by() == side);
    if all_from(Side::Client) {
        Who::Firmware
    } else if all_from(Side::Server) {
        Who::Server
    } else {
        Who::Both
    }
}
