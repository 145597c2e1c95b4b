//! Data that is cut into more pieces than it has to be.

use wiretoll_energy::Priced;
use wiretoll_phases::{BURST_GAP_S, Connection, Mark, Phase, Side};
use wiretoll_units::show::counted;

use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::{header_bytes, link_bytes};
use crate::advice::recipe::Recipe;
use crate::advice::saving::Saving;
use crate::advice::settings::Subject;
use crate::advice::wording::servers;

const FEWEST_SMALL_RECORDS: u64 = 16;
const NOTABLE_SHARE: f64 = 0.03;
const LARGEST_RECORD: u64 = 16_384;
/// Ethernet's and IPv4's. A later fragment has no header of the transport.
const FRAGMENT_HEADERS: f64 = 34.0;
const MOST_DATAGRAMS: u64 = 10_000;

pub fn small_records(evidence: &Evidence) -> Option<Finding> {
    let is_wasteful = |connection: &&Priced| {
        joinable(connection) >= FEWEST_SMALL_RECORDS
            && wasted_bytes(connection) > NOTABLE_SHARE * connection.bytes() as f64
    };
    let found: Vec<&Priced> = evidence.connections.iter().filter(is_wasteful).collect();
    let like = *found.first()?;
    let sent_by = |side: Side| found.iter().map(|each| each.records.joinable[side]).sum::<u64>();
    let up = sent_by(Side::Client);
    let down = sent_by(Side::Server);
    let message = format!(
        "{} with {} were small and followed another at once. Buffer writes, so that they share a \
         record.",
        counted(up + down, "record"),
        servers(found.iter().copied())
    );
    let tradeoff = "None; larger records even hide the size of each write.";
    let who = if up >= down { Who::Firmware } else { Who::Server };
    let savings: Vec<_> = found
        .iter()
        .map(|each| Saving::of_data(evidence, each, wasted_bytes(each) + segment_bytes(each)))
        .collect();
    let finding = Finding::new("small-records", who, message, tradeoff, &savings)
        .seen_at(found.iter().map(|each| each.start_s));

    let workload = if who == Who::Firmware { "post" } else { "get" };
    let record = (like.layers.application / like.records.count).clamp(1, LARGEST_RECORD);
    let before = &format!("workload = \"{workload}\"\nrecord = \"{record} B\"");
    let joined = like.layers.application / (like.records.count - joinable(like)).max(1);
    let after = &format!("record = \"{} B\"", joined.clamp(1, LARGEST_RECORD));
    Some(finding.checked_by(Recipe::new(like, before, after)))
}

fn joinable(connection: &Connection) -> u64 {
    connection.records.joinable.client + connection.records.joinable.server
}

fn wasted_bytes(connection: &Connection) -> f64 {
    (joinable(connection) * connection.records.overhead / connection.records.count.max(1)) as f64
}

/// The headers of the segments that joined records would not need, and of those segments' ACKs.
fn segment_bytes(connection: &Connection) -> f64 {
    const SMALLEST_SEGMENT: f64 = 500.0;
    const ONE_PACKET: f64 = 1400.0;
    let header = header_bytes(connection);
    let payload = |mark: &&Mark| f64::from(mark.bytes) - header;
    let in_data = || connection.timeline.iter().filter(|mark| mark.phase == Phase::Data);
    let segments: Vec<&Mark> = in_data().filter(|mark| mark.has_payload && !mark.is_copy).collect();
    let largest = segments.iter().map(payload).fold(0.0, f64::max);
    let full = if largest > SMALLEST_SEGMENT { largest } else { ONE_PACKET };
    let left = 1.0 - wasted_bytes(connection) / segments.iter().map(payload).sum::<f64>().max(1.0);
    let mut saved = 0.0;
    for run in segments.chunk_by(|a, b| a.from == b.from && b.at_s - a.at_s <= BURST_GAP_S) {
        let needed = (left * run.iter().map(payload).sum::<f64>() / full).ceil().max(1.0);
        saved += (run.len() as f64 - needed).max(0.0);
    }
    let frames_each = in_data().count() as f64 / segments.len().max(1) as f64;
    saved.min(joinable(connection) as f64) * header * frames_each
}

pub fn fragmentation(evidence: &Evidence) -> Option<Finding> {
    let found: Vec<&Priced> =
        evidence.connections.iter().filter(|each| each.extra_fragments > 0).collect();
    let like = *found.first()?;
    let message = format!(
        "Datagrams with {} were too large for the path, and took {}. Losing any one loses its \
         whole datagram. Keep them under the MTU.",
        servers(found.iter().copied()),
        counted(found.iter().map(|each| each.extra_fragments).sum(), "extra IP fragment")
    );
    let tradeoff = "None. The bytes are only saved if the data shrinks to fit; more datagrams have \
                    headers of their own.";
    let saving = |connection: &&Priced| {
        let headers = header_bytes(connection).min(FRAGMENT_HEADERS);
        let count = connection.extra_fragments as f64;
        let link_bytes = count * link_bytes(connection);
        Saving { link_bytes, ..Saving::of_data(evidence, connection, count * headers) }
    };
    let savings: Vec<_> = found.iter().map(saving).collect();
    let mut finding = Finding::new("fragmentation", Who::Both, message, tradeoff, &savings)
        .seen_at(found.iter().map(|each| each.start_s));
    finding.subject = Subject::of(like);
    // A datagram in two fragments each second, and the same on a path that carries it whole.
    let before = &format!(
        "workload = \"stream\"\nsecurity = \"none\"\nsend_rate = \"16384 bit/s\"\n\
         duration = \"{} s\"\ndatagram = 2048\nmtu = 1500",
        like.extra_fragments.min(MOST_DATAGRAMS)
    );
    Some(finding.checked_by(Recipe::new(like, before, "mtu = 2100")))
}
