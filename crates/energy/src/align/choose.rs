//! Gathers the suggested offsets, and chooses one or says why none can be trusted.

use wiretoll_files::parallel;
use wiretoll_meter::Trace;
use wiretoll_units::show;

use super::alignment::Alignment;
use super::candidate::{Candidate, Search, Suggestion};
use super::{chance, correlate};
use crate::fit::{Grid, Run};

/// Offsets closer than this are one answer, and their distance its uncertainty.
const SAME_ANSWER_S: f64 = 0.05;
/// Two computers' clocks that keep network time agree this well.
const CLOCKS_AGREE_S: f64 = 2.0;
/// In shorter traffic, no drift of a clock would show.
const LONG_ENOUGH_TO_DRIFT_S: f64 = 20.0;
const MAX_MARKS: usize = 64;
const WIDTH_AT_MARK_S: f64 = 0.01;
const WIDTHS_BY_CLOCK_S: [f64; 2] = [0.08, 0.5];

/// An error says why no offset can be trusted.
pub(crate) fn align(
    trace: &Trace,
    packets: &[Run],
    phases: &[Run],
    capture_epoch_s: Option<f64>,
) -> Result<Alignment, String> {
    let (Some(first), Some(last)) = (packets.first(), packets.last()) else {
        return Err("the capture has no packets to find in it".into());
    };
    let traffic_s = last.to - first.from;
    let grid = Grid::new(trace);
    let by_clock = clock_offsets(trace, capture_epoch_s);

    let suggestions = match &trace.marks {
        Some(marks) => {
            let offsets: Vec<f64> = marks.iter().map(|mark| mark.from - first.from).collect();
            if offsets.is_empty() {
                return Err("the marker never rises; check the line and its wiring".into());
            }
            let tried = offsets.into_iter().take(MAX_MARKS);
            tried.map(|offset| Suggestion { offset, width: WIDTH_AT_MARK_S }).collect()
        }
        None => {
            let mut suggestions = correlate::suggestions(&grid, packets);
            for &offset in &by_clock {
                suggestions.extend(WIDTHS_BY_CLOCK_S.map(|width| Suggestion { offset, width }));
            }
            suggestions
        }
    };
    let has_marker = trace.marks.is_some();
    let search = Search {
        grid: &grid,
        packets,
        phases,
        may_move: !has_marker,
        may_drift: traffic_s > LONG_ENOUGH_TO_DRIFT_S,
    };
    let candidates =
        parallel::map(suggestions, trace.threads, |suggestion| search.candidate(suggestion));
    if has_marker && let [only] = &candidates[..] {
        return Ok(at_only_mark(trace, only));
    }
    choose(trace, &search, candidates, traffic_s, &by_clock)
}

/// The user has wired that edge to the first packet, so it stands even against the power.
fn at_only_mark(trace: &Trace, candidate: &Candidate) -> Alignment {
    let mut alignment = Alignment::at(candidate.offset(), "marker");
    alignment.uncertainty_s = Some(trace.step());
    if candidate.fits() {
        alignment.drift_ppm = candidate.drift_ppm();
    } else {
        let doubt = "from the marker's edge on, the power does not follow the packets; check that \
                     it rises at the first packet, and that both files are of the same run";
        alignment.doubt = Some(doubt.into());
    }
    alignment
}

fn choose(
    trace: &Trace,
    search: &Search,
    mut candidates: Vec<Candidate>,
    traffic_s: f64,
    by_clock: &[f64],
) -> Result<Alignment, String> {
    let remedy = remedy(by_clock);
    candidates.sort_by(|a, b| a.cost().total_cmp(&b.cost()));
    let highest = candidates.iter().map(Candidate::score).fold(0.0, f64::max);
    candidates.retain(Candidate::fits);
    let Some(cheapest) = candidates.first() else {
        return Err(format!(
            "no offset fits: its power does not follow the capture's packets (best correlation \
             {highest:.2}); check that both are of the same run, or {remedy}"
        ));
    };

    let has_marker = trace.marks.is_some();
    let mut method = if has_marker { "marker" } else { "correlation" };
    let mut rivals: Vec<_> =
        candidates.iter().filter(|candidate| candidate.rivals(cheapest, traffic_s)).collect();
    if spread(&rivals) > SAME_ANSWER_S {
        rivals = settled_by_clock(&rivals, by_clock)
            .ok_or_else(|| format!("{}; {remedy}", describe_tie(&rivals)))?;
        method = "wall_clock";
    }

    let best = rivals[0];
    let uncertainty_s = if has_marker { trace.step() } else { best.slack().max(spread(&rivals)) };
    if uncertainty_s > SAME_ANSWER_S.max(3.0 * trace.step()) {
        return Err(format!(
            "no offset fits sharply: the best, {:.3} s, could be {} off; check that both are of \
             the same run, or {remedy}",
            best.offset(),
            show::seconds(uncertainty_s)
        ));
    }
    let is_confirmed = settled_by_clock(&[best], by_clock).is_some();
    let doubt =
        if is_confirmed { None } else { chance::doubt(search.grid, search.packets, best.shape) };
    Ok(Alignment {
        uncertainty_s: Some(uncertainty_s),
        drift_ppm: best.drift_ppm(),
        doubt,
        score: Some(best.score()),
        ..Alignment::at(best.offset(), method)
    })
}

/// How far any of them lies from the first.
fn spread(rivals: &[&Candidate]) -> f64 {
    rivals.iter().map(|rival| rival.distance(rivals[0])).fold(0.0, f64::max)
}

/// The rivals that the wall clocks allow, if those are one answer.
fn settled_by_clock<'a, 'b>(
    rivals: &[&'a Candidate<'b>],
    by_clock: &[f64],
) -> Option<Vec<&'a Candidate<'b>>> {
    let is_allowed = |rival: &&Candidate| {
        by_clock.iter().any(|offset| (offset - rival.offset()).abs() < CLOCKS_AGREE_S)
    };
    let allowed: Vec<_> = rivals.iter().copied().filter(is_allowed).collect();
    if allowed.is_empty() || spread(&allowed) > SAME_ANSWER_S { None } else { Some(allowed) }
}

fn describe_tie(rivals: &[&Candidate]) -> String {
    const MAX_LISTED: usize = 5;
    let mut offsets: Vec<f64> = rivals.iter().map(|rival| rival.offset()).collect();
    offsets.sort_by(f64::total_cmp);
    offsets.dedup_by(|next, kept| *next - *kept <= SAME_ANSWER_S);
    let listed: Vec<_> =
        offsets.iter().take(MAX_LISTED).map(|offset| format!("{offset:.3} s")).collect();
    let count = show::counted(offsets.len() as u64, "offset");
    format!("{count} fit equally well ({})", listed.join(", "))
}

fn remedy(by_clock: &[f64]) -> String {
    let remedy = "give the trace's time at the first packet with --power-offset";
    match by_clock.first() {
        Some(offset) => format!("{remedy}; the two wall clocks suggest {offset:.3} s"),
        None => remedy.into(),
    }
}

/// The offsets within the trace that the wall clocks allow. A local time's unknown zone is some
/// quarter hours off, from UTC-12 to UTC+14.
fn clock_offsets(trace: &Trace, capture_epoch_s: Option<f64>) -> Vec<f64> {
    const QUARTER_HOUR_S: f64 = 900.0;
    const MAX_OFFSETS: usize = 4;
    let (Some(clock), Some(epoch_s)) = (trace.wall_clock, capture_epoch_s) else {
        return Vec::new();
    };
    let zones = if clock.is_local { -12 * 4..=14 * 4 } else { 0..=0 };
    zones
        .map(|quarters| epoch_s - clock.epoch_s + QUARTER_HOUR_S * f64::from(quarters))
        .filter(|offset| (trace.start() - CLOCKS_AGREE_S..trace.end()).contains(offset))
        .take(MAX_OFFSETS)
        .collect()
}
