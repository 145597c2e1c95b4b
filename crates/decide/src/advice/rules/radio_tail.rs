//! Small reports that each wake the radio, and could be sent together.

use wiretoll_device::Profile;
use wiretoll_energy::{Range, Spread, price_airtime};
use wiretoll_phases::{BURST_GAP_S, Connection, Mark, Phase, Protocol, Security, Side};
use wiretoll_units::show::{self, counted};

use super::bursts::{Burst, RadioSaving, bursts, period_s};
use super::paths::each_request;
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::recipe::{Recipe, Shown};
use crate::advice::saving::Saving;

const BATCH: usize = 4;
const SMALL_BYTES: f64 = 20_000.0;
const FREQUENT_S: f64 = 300.0;
/// A smaller share of the capture's energy is not worth the delay.
const WORTHWHILE_SHARE: f64 = 0.05;

pub fn radio_tail(evidence: &Evidence) -> Option<Finding> {
    let marks = application_marks(evidence);
    let reports: Vec<Burst> = bursts(&marks).filter(is_report).collect();
    let period_s = period_s(&reports)?;
    if reports.len() < BATCH || period_s >= FREQUENT_S {
        return None;
    }
    // Each batch goes out with its last report.
    let mut moved = Vec::new();
    for batch in reports.chunks(BATCH) {
        moved.extend_from_slice(&batch[..batch.len() - 1]);
    }

    let mut message = format!(
        "The device began {}, mostly {} apart, and each keeps the radio up. If they can wait, send \
         {BATCH} at a time.",
        counted(reports.len() as u64, "small burst"),
        show::seconds(period_s)
    );
    if evidence.profile.is_none() {
        message += " It saves only energy, which --device prices.";
    }
    let tradeoff = "None in security. Data arrives later, and waits on the device meanwhile.";
    let savings = vec![Saving::default(); moved.len()];
    let mut finding = Finding::new("radio-tail", Who::Firmware, message, tradeoff, &savings)
        .seen_at(reports.iter().map(|burst| burst.start_s()));
    if let Some(profile) = evidence.profile {
        let saved = saved_energy(evidence, profile, &moved);
        if evidence.energy.is_some_and(|energy| saved.estimate < WORTHWHILE_SHARE * energy.net_j) {
            return None;
        }
        finding.saves = finding.saves.with_energy(saved);
    }
    let longest = evidence.connections.iter().max_by_key(|each| each.duration_s as u64)?;
    let request = each_request(longest);
    let before = &format!("{request}\nrequests = {BATCH}\ninterval = \"{period_s:.1} s\"");
    let recipe = Recipe::new(longest, before, "interval = \"0 s\"");
    Some(finding.checked_by(recipe.with_count(BATCH - 1).shown_in(Shown::Energy)))
}

/// The packets of the device's own work, in order, without its keep-alives and what failed.
fn application_marks(evidence: &Evidence) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (index, connection) in evidence.connections.iter().enumerate() {
        let is_own = connection.security != Security::None
            || connection.speaks(&[Protocol::Http, Protocol::Mqtt, Protocol::Coap]);
        if is_own {
            for (frame, mark) in connection.timeline.iter().enumerate() {
                if !is_upkeep(connection, mark)
                    && !mark.is_copy
                    && !evidence.wasted.has(index, frame)
                {
                    marks.push(*mark);
                }
            }
        }
    }
    marks.sort_by(|a: &Mark, b| a.at_s.total_cmp(&b.at_s));
    marks
}

fn is_upkeep(connection: &Connection, mark: &Mark) -> bool {
    const LARGEST_PING: u32 = 200;
    /// Bounds the search on a very long connection.
    const LATEST_PINGS: usize = 4096;
    if mark.phase == Phase::Idle {
        return true;
    }
    let mut pings_s = connection.tiny_records.iter().rev().take(LATEST_PINGS);
    mark.bytes <= LARGEST_PING && pings_s.any(|ping_s| (mark.at_s - ping_s).abs() < BURST_GAP_S)
}

fn is_report(burst: &Burst) -> bool {
    burst.begun_by() == Side::Client
        && burst.bytes() < SMALL_BYTES
        && burst.marks.iter().any(|mark| mark.phase == Phase::Data)
}

fn saved_energy(evidence: &Evidence, profile: &Profile, moved: &[Burst]) -> Range {
    let is_kept = |_, mark: &Mark| {
        let begun = &moved[..moved.partition_point(|burst| burst.start_s() <= mark.at_s)];
        begun.last().is_none_or(|burst| mark.at_s > burst.end_s())
    };
    let radio = RadioSaving::new(evidence, is_kept);
    let saved_j = |profile: &Profile| {
        let sending_j: f64 = moved.iter().map(|burst| sending_j(profile, *burst)).sum();
        (radio.joules(profile) - sending_j).max(0.0)
    };
    Spread::of(profile, saved_j).range()
}

/// A burst that is moved still keeps the radio active for its length, and at least for its airtime.
fn sending_j(profile: &Profile, burst: Burst) -> f64 {
    let sent = burst.marks.iter().filter(|mark| mark.from == Side::Client);
    let bytes_up: f64 = sent.map(|mark| f64::from(mark.bytes)).sum();
    let airtime_j = price_airtime(profile, bytes_up, burst.bytes() - bytes_up);
    airtime_j.max(profile.behaviour().active_w * burst.duration_s())
}
