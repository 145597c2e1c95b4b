//! A line each on a capture's handshakes, waits, bursts and energy.

use wiretoll_decide::capture::{Digest, Repeat, Typical};
use wiretoll_energy::{Alignment, Energy};
use wiretoll_phases::{BURST_GAP_S, Cause, Side, Summary};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use crate::caveats::add_profile_caveats;
use crate::page::{Page, mark};
use crate::ranges::{add_range_note, brackets};

pub fn add_traffic_notes(page: &mut Page, digest: &Digest, summary: &Summary) {
    add_handshakes(page, digest);
    add_repeats(page, &digest.handshakes.repeats());
    add_waits(page, digest);
    add_bursts(page, summary);
}

fn add_handshakes(page: &mut Page, digest: &Digest) {
    let handshakes = &digest.handshakes;
    let mut kinds = Vec::new();
    for (name, typical) in [("full", handshakes.full()), ("resumed", handshakes.resumed())] {
        if let Some(typical) = typical {
            kinds.push(typical_phrase(name, &typical, digest.totals.phases_basis));
        }
    }
    if handshakes.unfinished > 0 {
        kinds.push(format!("{} unanswered or failed", show::grouped(handshakes.unfinished)));
    }
    if !kinds.is_empty() {
        page.note(format!("Handshakes: {}.", kinds.join("; ")));
    }
}

fn typical_phrase(name: &str, typical: &Typical, basis: Option<Basis>) -> String {
    let median = if typical.count > 1 { "median " } else { "" };
    format!(
        "{} {name} ({median}{} B{}, {}, {})",
        show::grouped(typical.count),
        show::grouped(typical.bytes.round() as u64),
        mark(basis),
        show::seconds(typical.duration_s),
        show::counted(typical.round_trips.round() as u64, "round trip")
    )
}

fn add_repeats(page: &mut Page, repeats: &[Repeat]) {
    if repeats.is_empty() {
        return;
    }
    let count = |cause| repeats.iter().filter(|repeat| **repeat == cause).count();
    page.note(format!(
        "Repeated full handshakes: {}, of which {} offered no session, {} were refused and {} \
         raced in parallel.",
        repeats.len(),
        count(Repeat::NotOffered),
        count(Repeat::Refused),
        count(Repeat::Raced)
    ));
}

fn add_waits(page: &mut Page, digest: &Digest) {
    if let Some(waits) = digest.waits {
        page.note(format!(
            "Waiting~: {} for the device, {} for servers, {} for the network.",
            show::seconds(waits.client_s),
            show::seconds(waits.server_s),
            show::seconds(waits.network_s)
        ));
    }
    for (side, who) in [(Side::Client, "the device"), (Side::Server, "the server")] {
        if let Some(pause) = digest.opening_pause(side) {
            page.note(format!(
                "Opening pause~: {} opened with {:.1} s (median) of waiting on {who}.",
                show::counted(pause.connections, "connection"),
                pause.median_s
            ));
        }
    }
}

fn add_bursts(page: &mut Page, summary: &Summary) {
    let mut all = 0;
    let mut upkeep = 0;
    let mut causes = Vec::new();
    for (cause, tally) in &summary.bursts {
        all += tally.count;
        if matches!(cause, Cause::KeepAlive | Cause::Arp) {
            upkeep += tally.count;
        }
        let name = cause.name().replace('_', "-").replace("arp", "ARP").replace("dns", "DNS");
        causes.push(format!("{} {name}", show::grouped(tally.count)));
    }
    if all <= 1 {
        return;
    }
    let all = show::grouped(all);
    let gap = Dimension::Time.exact(BURST_GAP_S);
    let causes = causes.join(", ");
    let mut note = format!("Bursts over {gap} apart, each waking a radio: {all} ({causes}).");
    if upkeep > 0 {
        note += &format!(" {} of {all} are only keep-alives or ARP.", show::grouped(upkeep));
    }
    page.note(note);
}

pub fn add_energy_notes(page: &mut Page, energy: &Energy) {
    let mark = mark(energy.basis.get("net_j").copied());
    let mut note = String::from("Energy");
    if let Some(device) = &energy.device {
        note += &format!(" on {device}");
    }
    let range = brackets(Dimension::Energy, energy.net_range());
    note += &format!(": {}{mark}{range} above the idle draw", show::joules(energy.net_j));
    if let Some(idle_w) = energy.idle_w {
        note += &format!(" of {}", show::watts(idle_w));
    }
    if let Some(percent) = energy.battery_percent {
        note += &format!(", {}{mark} of the battery", Dimension::Percent.show(percent));
    }
    page.note(note + ".");
    if let (Some(alignment), Some(offset_s)) = (&energy.alignment, energy.offset_s) {
        let how = alignment_phrase(alignment);
        page.note(format!("The first packet is at {offset_s:.4} s in the trace ({how})."));
    }
    if let Some(read_as) = &energy.read_as {
        page.note(read_as.to_string());
    }
    if energy.net_range().is_some() {
        add_range_note(page, energy.most_uncertain.as_deref());
    }
    add_profile_caveats(page, &energy.extrapolated, &energy.assumptions);
}

fn alignment_phrase(alignment: &Alignment) -> String {
    let mut phrase = if alignment.method == "given" {
        "as given".into()
    } else {
        format!("by {}", alignment.method.replace('_', " "))
    };
    if let Some(uncertainty_s) = alignment.uncertainty_s {
        phrase += &format!(", within {}", show::seconds(uncertainty_s));
    }
    if let Some(score) = alignment.score {
        phrase += &format!(", score {score:.2}");
    }
    if let Some(drift_ppm) = alignment.drift_ppm {
        phrase += &format!(", clock drift {drift_ppm:+.1} ppm");
    }
    phrase
}
