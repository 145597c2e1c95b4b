//! The active draw and what sending adds, by least squares over slices of the active time.

use std::ops::Range;

use wiretoll_device::{Activity, Profile};
use wiretoll_phases::Side;

use super::draft::{Draft, watts};
use super::scope::Scope;
use crate::current::{Cause, Piece, joined};
use crate::model::airtime_w;

const SLICE_S: f64 = 0.02;
const FEWEST_SLICES: usize = 8;
/// The transmit draw's standard error must be below this share of it.
const MOST_ERROR: f64 = 0.1;

pub(super) struct Draws {
    pub active_w: f64,
    /// As a factor on the profile's, if the trace shows it.
    sending: Option<f64>,
}

struct Slice {
    length_s: f64,
    /// What the profile's transmitter would add.
    sending_j: f64,
    /// Without the profile's CPU and receiver.
    metered_j: f64,
}

/// Where the radio sends, receives or listens, with spans less than `gap_s` apart as one.
pub(super) fn spans(pieces: &[Piece], gap_s: f64) -> Vec<Range<f64>> {
    let is_active = |piece: &&Piece| {
        matches!(piece.cause, Cause::Radio(Activity::Send | Activity::Receive | Activity::Listen))
    };
    joined(pieces.iter().filter(is_active).map(|piece| piece.from_s..piece.to_s).collect(), gap_s)
}

pub(super) fn measure(scope: &Scope, profile: &Profile) -> Result<Draws, String> {
    let slices = slices(scope, profile);
    let sum = |term: &dyn Fn(&Slice) -> f64| slices.iter().map(term).sum::<f64>();
    let time_s = sum(&|slice| slice.length_s);
    let metered_w = sum(&|slice| slice.metered_j) / time_s;
    let sending_w = sum(&|slice| slice.sending_j) / time_s;

    // A straight line through the slices' powers, each weighted by its length.
    let x = |slice: &Slice| slice.sending_j / slice.length_s - sending_w;
    let y = |slice: &Slice| slice.metered_j / slice.length_s - metered_w;
    let spread = sum(&|slice| slice.length_s * x(slice).powi(2));
    let factor = sum(&|slice| slice.length_s * x(slice) * y(slice)) / spread;
    let residual = sum(&|slice| slice.length_s * (y(slice) - factor * x(slice)).powi(2));
    let error = (residual / (slices.len() as f64 - 2.0) / spread).sqrt();
    let is_clear = slices.len() >= FEWEST_SLICES && error < MOST_ERROR * factor;
    let sending = if is_clear { Some(factor) } else { None };

    let active_w = metered_w - sending.unwrap_or(1.0) * sending_w;
    if active_w.is_nan() || active_w <= 0.0 {
        return Err("its power does not rise with the packets, so nothing can be fitted; \
                    check --power-offset"
            .into());
    }
    Ok(Draws { active_w, sending })
}

fn slices(scope: &Scope, profile: &Profile) -> Vec<Slice> {
    const ROUNDING_S: f64 = 1e-9;
    let pieces = scope.modelled(profile);
    let of = |cause| Vec::from_iter(pieces.iter().copied().filter(|it| it.cause == cause));
    let [sending, receiving, computing] =
        [Cause::Sending, Cause::Receiving, Cause::Computing].map(of);
    let mut slices = Vec::new();
    for span in spans(&pieces, ROUNDING_S) {
        let count = ((span.end - span.start) / SLICE_S).ceil();
        let length_s = (span.end - span.start) / count;
        for index in 0..count as u32 {
            let from_s = span.start + f64::from(index) * length_s;
            let time = from_s..from_s + length_s;
            let known_j = joules_in(&receiving, &time) + joules_in(&computing, &time);
            let sending_j = joules_in(&sending, &time);
            slices.push(Slice { length_s, sending_j, metered_j: scope.net_j(time) - known_j });
        }
    }
    slices
}

/// The pieces are in order, and do not overlap.
fn joules_in(pieces: &[Piece], time: &Range<f64>) -> f64 {
    let later = &pieces[pieces.partition_point(|piece| piece.to_s <= time.start)..];
    let inside = later.iter().take_while(|piece| piece.from_s < time.end);
    inside.map(|piece| piece.joules_within(time.start, time.end)).sum()
}

pub(super) fn fit(draft: &mut Draft, draws: &Draws) -> Result<(), String> {
    const SOURCE: &str = "least squares over the time around the packets";
    let profile = draft.profile.clone();
    // In modem sleep, the profile's figure is more than what comes on top of the floor.
    let beneath_w = profile.watts(profile.radio.active) - profile.behaviour().active_w;
    draft.set("active", watts(draws.active_w + beneath_w), SOURCE)?;

    let Some(factor) = draws.sending else {
        draft.leave("the transmit draw", "sending does not stand out; record a larger upload");
        return Ok(());
    };
    match (profile.radio.transmit.power, &profile.radio.cellular) {
        (None, Some(modem)) if draft.is_stated("network.tx_power") => {
            let amplifier_w = factor * profile.watts(modem.amplifier.power);
            draft.set("cellular.amplifier.power", watts(amplifier_w), SOURCE)
        }
        _ => {
            let sending_w = factor * airtime_w(&profile, Side::Client);
            draft.set("transmit.power", watts(sending_w), SOURCE)
        }
    }
}
