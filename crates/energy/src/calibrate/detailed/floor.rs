//! The draw between wake-ups.

use std::ops::Range;

use wiretoll_device::Sleep;

use super::draft::{Draft, watts};
use super::scope::{Scope, mean};
use crate::median::median;

pub(super) const FLOOR: &str = "the floor";
const LEAST_REST_S: f64 = 1.0;
/// The rest is cut into about this many parts, whose spread tells the noise.
const PARTS: f64 = 10.0;
/// The mean's standard error must be below this share of it.
const MOST_ERROR: f64 = 0.1;

#[derive(Clone, Copy)]
pub(super) struct Floor {
    pub watts: f64,
    /// Why it is too rough for the profile, if it is.
    pub doubt: Option<&'static str>,
}

/// `awake` is in order. A mean keeps the beacons in.
pub(super) fn measure(scope: &Scope, awake: &[Range<f64>]) -> Floor {
    let mut rests = Vec::new();
    let mut from_s = scope.first_s();
    for span in awake {
        rests.push(from_s..span.start);
        from_s = from_s.max(span.end);
    }
    rests.push(from_s..scope.last_s());
    rests.retain(|rest| rest.end > rest.start);
    let rest_s: f64 = rests.iter().map(|rest| rest.end - rest.start).sum();
    if rest_s < LEAST_REST_S {
        return Floor { watts: scope.floor_w, doubt: Some("the trace has too little rest") };
    }
    let mut parts_w = Vec::new();
    for rest in &rests {
        let count = (PARTS * (rest.end - rest.start) / rest_s).ceil();
        let part_s = (rest.end - rest.start) / count;
        for index in 0..count as u32 {
            let from_s = rest.start + f64::from(index) * part_s;
            parts_w.push(scope.floor_w + scope.net_j(from_s..from_s + part_s) / part_s);
        }
    }
    let rest_j: f64 = rests.into_iter().map(|rest| scope.net_j(rest)).sum();
    let mean_w = scope.floor_w + rest_j / rest_s;
    let squares: Vec<_> = parts_w.iter().map(|watts| (watts - mean_w).powi(2)).collect();
    if (mean(&squares) / parts_w.len() as f64).sqrt() < MOST_ERROR * mean_w {
        return Floor { watts: mean_w, doubt: None };
    }
    let doubt = Some("the draw at rest is too noisy or uneven");
    Floor { watts: median(parts_w).unwrap_or(mean_w), doubt }
}

pub(super) fn fit(draft: &mut Draft, floor: Floor) -> Result<(), String> {
    let radio = &draft.profile.radio;
    let conditions = draft.profile.conditions().filled_in(radio);
    let dtim = conditions.dtim.unwrap_or_default();
    let key = match conditions.sleep {
        Some(Sleep::Edrx) => {
            draft.leave(FLOOR, "with eDRX, it is not told from the pagings");
            return Ok(());
        }
        Some(Sleep::Off) => "cellular.off".into(),
        _ if radio.idle.is_some() => "idle".into(),
        Some(Sleep::Light) => format!("wifi.light.{dtim}"),
        Some(Sleep::Modem) => format!("wifi.modem.{dtim}"),
        Some(Sleep::Deep) => "wifi.deep".into(),
        Some(Sleep::Psm) | None => "idle".into(),
    };
    match floor.doubt {
        Some(doubt) => draft.leave(FLOOR, doubt),
        None => draft.set(&key, watts(floor.watts), "the mean at rest")?,
    }
    Ok(())
}
