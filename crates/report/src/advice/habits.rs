//! Findings about how a device uses its connections and its radio.

use wiretoll_energy::{Priced, Timeline};
use wiretoll_phases::{BURST_GAP_S, Mark, Phase, Protocol, Security, Side, TransportKind};
use wiretoll_units::show::{self, counted};

use super::flights::header_bytes;
use super::recipe::Recipe;
use super::{Evidence, Finding, Saving, servers};
use wiretoll_decide::stats::median;

/// A connection that is wanted again this soon would have outlived any NAT (RFC 4787 asks for 2 min).
const SOON_S: f64 = 90.0;
/// Fewer occurrences are no habit.
const HABIT: usize = 3;

pub fn findings(evidence: Evidence) -> Vec<Finding> {
    [keep_alives, reconnects, parallel_connections, small_records, fragmentation, radio_tail]
        .into_iter()
        .filter_map(|rule| rule(evidence))
        .collect()
}

/// Bytes taken out of a phase, with their share of its energy while it is really sending.
pub fn bytes_in(connection: &Priced, phase: Phase, bytes: f64) -> Saving {
    let cost = connection.phases[phase];
    let share = bytes / cost.bytes().max(1) as f64;
    let sending_s = connection.waits.map_or(0.0, |waits| waits.network_s.min(cost.duration_s));
    Saving {
        bytes,
        time_s: share * sending_s,
        energy_j: connection.phase_j(phase).map(|joules| share * joules),
    }
}

fn bursts(marks: &[Mark]) -> impl Iterator<Item = &[Mark]> {
    marks.chunk_by(|a, b| b.at_s - a.at_s <= BURST_GAP_S)
}

fn bytes_of(marks: &[Mark]) -> f64 {
    marks.iter().map(|mark| f64::from(mark.bytes)).sum()
}

/// What the profile's radio saves if the frames that `is_kept` refuses do not wake it.
fn radio_saving(evidence: Evidence, is_kept: impl Fn(usize, &Mark) -> bool) -> Option<f64> {
    let profile = evidence.profile?;
    let all: Vec<_> =
        evidence.connections.iter().map(|priced| Timeline::as_captured(priced)).collect();
    let before = wiretoll_energy::radio_j(profile, &all, evidence.others);
    let kept: Vec<_> = all
        .into_iter()
        .enumerate()
        .map(|(index, timeline)| timeline.keeping(|mark| is_kept(index, mark)))
        .collect();
    Some(before - wiretoll_energy::radio_j(profile, &kept, evidence.others))
}

fn keep_alives(evidence: Evidence) -> Option<Finding> {
    let (mut found, mut needless, mut parts) =
        (Vec::new(), vec![Vec::new(); evidence.connections.len()], Vec::new());
    for (index, connection) in evidence.connections.iter().enumerate() {
        let is_ping = |burst: &&[Mark]| {
            let has_tiny_record = || {
                burst.iter().any(|mark| {
                    connection
                        .tiny_records
                        .binary_search_by(|time| time.total_cmp(&mark.at_s))
                        .is_ok()
                })
            };
            burst.iter().all(|mark| mark.phase == Phase::Idle)
                || (burst.len() <= 4 && has_tiny_record())
        };
        let pings: Vec<_> = bursts(&connection.timeline).filter(is_ping).collect();
        // RFC 4787 holds UDP for 2 min. RFC 5382 holds TCP for 2 h, but many networks keep to less.
        let enough_s = if connection.transport == TransportKind::Tcp { 600.0 } else { 100.0 };
        let period_s = median(pings.windows(2).map(|pair| pair[1][0].at_s - pair[0][0].at_s));
        let Some(period_s) =
            period_s.filter(|period_s| pings.len() >= HABIT && *period_s <= enough_s / 2.0)
        else {
            continue;
        };
        let kept_one_in = (enough_s / period_s) as usize;
        for (_, ping) in
            pings.iter().enumerate().filter(|(number, _)| (number + 1) % kept_one_in != 0)
        {
            needless[index].extend(ping.iter().map(|mark| mark.at_s));
            let energy_j =
                connection.phase_j(Phase::Idle).map(|joules| joules / pings.len() as f64);
            parts.push(Saving {
                bytes: bytes_of(ping),
                time_s: ping[ping.len() - 1].at_s - ping[0].at_s,
                energy_j,
            });
        }
        found.push((connection, period_s, pings[0][0].from, pings.len()));
    }
    let &(first, period_s, ..) = found.iter().max_by_key(|found| found.3)?;
    let who = match Side::ALL.map(|side| found.iter().any(|found| found.2 == side)) {
        [true, false] => "firmware",
        [false, true] => "server",
        _ => "both",
    };
    let (count, names) = (
        found.iter().map(|found| found.3 as u64).sum(),
        servers(found.iter().map(|found| found.0)),
    );
    let message = format!(
        "{} with {names}, mostly {} apart. Try 10 min for TCP and 100 s for UDP, or just under your network's timeout.",
        counted(count, "keep-alive"),
        show::seconds(period_s)
    );
    let mut finding = Finding::new(
        "keep-alives",
        who,
        message,
        "None in security. A dead connection is noticed later, and a NAT with a shorter timeout cuts it.",
        parts,
    );
    if let Some(profile) = evidence.model() {
        let waking_j = radio_saving(evidence, |index, mark| {
            needless[index].binary_search_by(|time| time.total_cmp(&mark.at_s)).is_err()
        })?;
        finding.saves.energy_j = Some(
            waking_j
                + wiretoll_energy::price_use(
                    profile,
                    first,
                    finding.saves.bytes / 2.0,
                    finding.saves.bytes / 2.0,
                    &[],
                ),
        );
    }
    let before = format!(
        "requests = 2\ninterval = \"{:.0} s\"\nkeep_alive = \"{:.0} s\"",
        3.5 * period_s,
        period_s
    );
    Some(Recipe::like(first).check(finding, &before, "keep_alive = \"none\""))
}

/// What a connection spent on being opened and closed.
fn set_up(connection: &Priced) -> Saving {
    let part = |phase: Phase| {
        let cost = connection.phases[phase];
        // Closing may take long, but nobody waits for it.
        let is_awaited = phase != Phase::Close;
        Saving {
            bytes: cost.bytes() as f64,
            time_s: if is_awaited { cost.duration_s } else { 0.0 },
            energy_j: connection.phase_j(phase).map(|joules| if is_awaited { joules } else { 0.0 }),
        }
    };
    [Phase::Connect, Phase::Handshake, Phase::Close].map(part).into_iter().sum()
}

/// The connections that began while another to their server was open, and those that came soon after one.
fn extra_connections(evidence: Evidence<'_>) -> [Vec<&Priced>; 2] {
    let (mut parallel, mut again) = (Vec::new(), Vec::new());
    for mut peer in evidence.by_peer() {
        // Without data it may have failed, and a protocol that we do not know may need its connections.
        peer.retain(|connection| {
            let is_shareable = connection
                .handshake
                .as_ref()
                .map_or(connection.speaks(&[Protocol::Http, Protocol::Mqtt]), |handshake| {
                    handshake.complete
                });
            is_shareable
                && connection.security != Security::Ipsec
                && connection.layers.application > 0
        });
        let (mut open_until, mut own) = (f64::NEG_INFINITY, [Vec::new(), Vec::new()]);
        for connection in peer {
            let gap_s = connection.start_s - open_until;
            own[usize::from(gap_s >= 0.0)].extend((gap_s < SOON_S).then_some(connection));
            let is_closed = connection.phases.close.bytes() > 0;
            open_until = open_until.max(if is_closed {
                connection.phases.close.start_s
            } else {
                connection.end_s()
            });
        }
        for (all, own) in [&mut parallel, &mut again].into_iter().zip(own) {
            all.extend(own.iter().filter(|_| own.len() + 1 >= HABIT));
        }
    }
    [parallel, again]
}

fn reconnects(evidence: Evidence) -> Option<Finding> {
    let [_, found] = extra_connections(evidence);
    let closer = |connection: &&Priced| {
        connection.timeline.iter().find(|mark| mark.phase == Phase::Close).map(|mark| mark.from)
    };
    let who = if found.iter().filter_map(closer).all(|side| side == Side::Client) {
        "firmware"
    } else {
        "both"
    };
    let message = format!(
        "{} to {} began within {SOON_S} s of the last one's end. Keep one open.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let tradeoff = "One session's keys protect more data, and the server holds an idle connection.";
    let finding = Finding::new(
        "reconnects",
        who,
        message,
        tradeoff,
        found.iter().copied().map(set_up).collect(),
    );
    Some(Recipe::like(found.first()?).check(
        finding,
        "requests = 2\nreconnect = true",
        "reconnect = false",
    ))
}

fn parallel_connections(evidence: Evidence) -> Option<Finding> {
    let [found, _] = extra_connections(evidence);
    let message = format!(
        "{} to {} began while another to the same server was open. Share one, with HTTP/2 if they carry HTTP.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    // Their set-ups ran beside other work, so that no waiting goes with them.
    let parts =
        found.iter().map(|connection| Saving { time_s: 0.0, ..set_up(connection) }).collect();
    let finding = Finding::new(
        "parallel-connections",
        "firmware",
        message,
        "None in security. On a lossy link, one lost packet then holds up every request.",
        parts,
    );
    Some(Recipe::like(found.first()?).check(
        finding,
        "connections = 2",
        "connections = 1\nrequests = 2",
    ))
}

fn small_records(evidence: Evidence) -> Option<Finding> {
    let joinable = |connection: &Priced| {
        connection.records.joinable.client + connection.records.joinable.server
    };
    let wasted = |connection: &Priced| {
        (joinable(connection) * connection.records.overhead / connection.records.count.max(1))
            as f64
    };
    let found: Vec<_> = evidence
        .connections
        .iter()
        .filter(|connection| {
            joinable(connection) >= 16 && wasted(connection) > 0.03 * connection.bytes() as f64
        })
        .collect();
    let [up, down] = Side::ALL
        .map(|side| found.iter().map(|connection| connection.records.joinable[side]).sum::<u64>());
    let message = format!(
        "{} with {} were small and followed another at once. Buffer writes, so that they share a record.",
        counted(up + down, "record"),
        servers(found.iter().copied())
    );
    let parts = found
        .iter()
        .map(|connection| bytes_in(connection, Phase::Data, wasted(connection)))
        .collect();
    let finding = Finding::new(
        "small-records",
        if up >= down { "firmware" } else { "server" },
        message,
        "None; larger records even hide the size of each write.",
        parts,
    );
    let first = found.first()?;
    let before = format!(
        "workload = \"{}\"\nrecord = \"{} B\"",
        if up >= down { "post" } else { "get" },
        (first.layers.application / first.records.count).clamp(1, 16_384)
    );
    Some(Recipe::like(first).check(finding, &before, "record = \"16384 B\""))
}

fn fragmentation(evidence: Evidence) -> Option<Finding> {
    let found: Vec<_> =
        evidence.connections.iter().filter(|connection| connection.extra_fragments > 0).collect();
    let (count, names) = (
        found.iter().map(|connection| connection.extra_fragments).sum(),
        servers(found.iter().copied()),
    );
    let message = format!(
        "Datagrams with {names} were too large for the path, and took {}. Losing any one loses its whole datagram. Keep them under the MTU.",
        counted(count, "extra IP fragment")
    );
    let saving = |connection: &&Priced| {
        bytes_in(
            connection,
            Phase::Data,
            connection.extra_fragments as f64 * header_bytes(connection).min(34.0),
        )
    };
    let finding = Finding::new(
        "fragmentation",
        "both",
        message,
        "None. The bytes are only saved if the data shrinks to fit; more datagrams have headers of their own.",
        found.iter().map(saving).collect(),
    );
    let before = "workload = \"stream\"\nsecurity = \"none\"\nloss = \"1%\"\nsend_rate = \"1 Mbit/s\"\ndatagram = 2048";
    Some(Recipe::like(found.first()?).check(finding, before, "datagram = 1024"))
}

fn radio_tail(evidence: Evidence) -> Option<Finding> {
    const BATCH: usize = 4;
    const SMALL_BYTES: f64 = 20_000.0;
    const FREQUENT_S: f64 = 300.0;
    let own = evidence.connections.iter().filter(|connection| {
        connection.security != Security::None
            || connection.speaks(&[Protocol::Http, Protocol::Mqtt, Protocol::Coap])
    });
    let is_ping = |connection: &Priced, mark: &Mark| {
        connection
            .tiny_records
            .iter()
            .rev()
            .take(4096)
            .any(|time| (mark.at_s - time).abs() < BURST_GAP_S)
    };
    let mut marks: Vec<Mark> = own
        .flat_map(|connection| {
            connection.timeline.iter().copied().filter(move |mark| {
                mark.phase != Phase::Idle && (mark.bytes > 200 || !is_ping(connection, mark))
            })
        })
        .collect();
    marks.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    let is_report = |burst: &&[Mark]| {
        burst[0].from == Side::Client
            && bytes_of(burst) < SMALL_BYTES
            && burst.iter().any(|mark| mark.phase == Phase::Data)
    };
    let reports: Vec<_> = bursts(&marks)
        .filter(is_report)
        .map(|burst| (burst[0].at_s, burst[burst.len() - 1].at_s))
        .collect();
    let period_s = median(reports.windows(2).map(|pair| pair[1].0 - pair[0].0))
        .filter(|period_s| reports.len() >= BATCH && *period_s < FREQUENT_S)?;
    let moved: Vec<_> = reports
        .iter()
        .enumerate()
        .filter(|(number, _)| (number + 1) % BATCH != 0 && number + 1 < reports.len())
        .map(|(_, span)| *span)
        .collect();
    let message = format!(
        "The device began {}, mostly {} apart, and each keeps the radio up. If they can wait, send {BATCH} at a time.{}",
        counted(reports.len() as u64, "small burst"),
        show::seconds(period_s),
        if evidence.profile.is_none() {
            " It saves only energy, which --device prices."
        } else {
            ""
        }
    );
    let mut finding = Finding::new(
        "radio-tail",
        "firmware",
        message,
        "None in security. Data arrives later, and waits on the device meanwhile.",
        vec![Saving::default(); moved.len()],
    );
    let is_kept = |_, mark: &Mark| {
        moved[..moved.partition_point(|span| span.0 <= mark.at_s)]
            .last()
            .is_none_or(|span| mark.at_s > span.1)
    };
    // The bursts themselves still have to be sent.
    let sending_j = evidence.profile.map_or(0.0, |profile| {
        profile.watts(profile.radio.active) * moved.iter().map(|span| span.1 - span.0).sum::<f64>()
    });
    finding.saves.energy_j =
        radio_saving(evidence, is_kept).map(|joules| (joules - sending_j).max(0.0));
    if finding
        .saves
        .energy_j
        .zip(evidence.energy)
        .is_some_and(|(saved, energy)| saved < 0.05 * energy.net_j)
    {
        return None;
    }
    let first =
        evidence.connections.iter().max_by_key(|connection| connection.duration_s as u64)?;
    Some(Recipe::like(first).check(
        finding,
        &format!("size = \"200 B\"\nrequests = {BATCH}\ninterval = \"{period_s:.1} s\""),
        "interval = \"0 s\"",
    ))
}
