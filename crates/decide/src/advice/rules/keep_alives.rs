//! Keep-alives that come more often than a NAT needs them.

use wiretoll_energy::{Priced, Spread, price_use};
use wiretoll_phases::{Mark, Phase, Side, TransportKind};
use wiretoll_units::show::{self, counted};

use super::bursts::{Burst, HABIT, RadioSaving, bursts, period_s};
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::recipe::Recipe;
use crate::advice::saving::Saving;
use crate::advice::wording::servers;

/// RFC 5382 holds TCP for 2 h, but many networks keep to less.
const ENOUGH_FOR_TCP_S: f64 = 600.0;
/// RFC 4787 holds UDP for 2 min.
const ENOUGH_FOR_UDP_S: f64 = 100.0;
/// A ping, its answer, and an ACK for each.
const MOST_PACKETS_IN_A_PING: usize = 4;
/// The study's pause between requests, in periods.
const PERIODS_IN_THE_STUDY: f64 = 3.5;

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

    fn saving(&self, ping: Burst) -> Saving {
        let idle_j = self.connection.phase_j(Phase::Idle);
        let energy_j = idle_j.map(|joules| joules / self.pings.len() as f64);
        Saving::new(ping.bytes(), ping.duration_s(), energy_j, None)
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

    let mut savings = Vec::new();
    let mut needless_s = vec![Vec::new(); evidence.connections.len()];
    for pinger in &pingers {
        for ping in pinger.needless_pings() {
            savings.push(pinger.saving(ping));
            needless_s[pinger.index].extend(ping.marks.iter().map(|mark| mark.at_s));
        }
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
    let mut finding = Finding::new("keep-alives", who(&pingers), message, tradeoff, &savings);
    if let Some(profile) = evidence.model() {
        let is_kept = |index: usize, mark: &Mark| !has_time(&needless_s[index], mark.at_s);
        let radio = RadioSaving::new(evidence, is_kept);
        let each_way = finding.saves.bytes / 2.0;
        let saved = Spread::of(profile, |profile| {
            radio.joules(profile) + price_use(profile, busiest.connection, each_way, each_way, &[])
        });
        finding.saves = finding.saves.with_energy(saved.range());
    }
    let before = &format!(
        "requests = 2\ninterval = \"{:.0} s\"\nkeep_alive = \"{:.0} s\"",
        PERIODS_IN_THE_STUDY * busiest.period_s,
        busiest.period_s
    );
    let after = "keep_alive = \"none\"";
    Some(finding.checked_by(Recipe { like: busiest.connection, before, after }))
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
