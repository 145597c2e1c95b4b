//! Fits each part of a radio in turn, and checks the profile against the trace.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use wiretoll_meter::{ReadAs, Trace};
use wiretoll_phases::{Connection, OtherFrame};

use super::draft::{Base, Draft, Figure, seconds};
use super::ending::Ending;
use super::floor::{self, Floor};
use super::scope::Scope;
use super::{active, waking};
use crate::align::Alignment;
use crate::current::{Piece, joined};
use crate::fit::Outline;
use crate::meter::Metering;

/// A profile that is further off the energy gets a warning, and states no error.
const MAX_ERROR: f64 = 0.05;
/// Identical runs on one board differ by up to 1.5 times, which is this much either way.
const LEAST_STATED_ERROR: f64 = 0.25;
/// Fewer say too little of how wake-ups differ.
const FEWEST_WAKE_UPS: usize = 3;
/// What lies this near a wake-up is counted with it, and is not rest.
const MARGIN_S: f64 = 0.5;

#[derive(Debug, Serialize)]
pub struct RadioFit {
    #[serde(skip)]
    pub toml: String,
    pub base: String,
    pub offset_s: f64,
    pub alignment: Alignment,
    pub read_as: ReadAs,
    pub idle_w: f64,
    /// By their keys in the profile, as written there.
    pub figures: BTreeMap<String, String>,
    /// The keys that the trace shows, as `--set` takes them.
    pub network: BTreeMap<&'static str, String>,
    /// What was not fitted, and why.
    pub left_to_base: BTreeMap<&'static str, &'static str>,
    pub wake_ups: usize,
    pub measured_j: f64,
    /// What the profile gives for the same capture, and how far off that is as a fraction.
    pub modelled_j: f64,
    pub error: f64,
    pub warnings: Vec<String>,
}

/// `name` and `source` go into the profile. An error is about the trace, and has its remedy.
pub fn calibrate_radio(
    trace: &Trace,
    metering: &Metering,
    (connections, others): (&[Connection], &[OtherFrame]),
    base: &Base,
    name: &str,
    source: &str,
) -> Result<RadioFit, String> {
    let alignment = metering.alignment(trace, Outline::of(connections, others))?;
    let floor_w = metering.idle_w.unwrap_or_else(|| trace.floor_w());
    let mut scope = Scope { trace, clock: alignment.clock(), floor_w, connections, others };
    let is_covered =
        |it: &Connection| it.start_s >= scope.first_s() && it.end_s() <= scope.last_s();
    if connections.is_empty() || !connections.iter().all(is_covered) {
        return Err("it must cover the whole capture; narrow that with --from and --until".into());
    }
    // The timers say where the rest is, and hardly depend on its draw.
    let mut floor = Floor { watts: floor_w, doubt: None };
    if metering.idle_w.is_none() {
        let (_, awake) = fit(&scope, Draft::new(base))?;
        floor = floor::measure(&scope, &awake);
    }
    scope.floor_w = floor.watts;
    let mut draft = Draft::new(base);
    floor::fit(&mut draft, floor)?;
    let (mut draft, awake) = fit(&scope, draft)?;

    let check = Check::new(&scope, &draft, &awake);
    let is_aligned_by_shape = !["given", "marker"].contains(&alignment.method.as_str());
    let stated_error = match check.objection(&draft, is_aligned_by_shape) {
        Some(why) => {
            draft.leave("error", why);
            None
        }
        None => Some(check.stated_error()),
    };
    draft.leave("the CPU", "it is never fitted");
    let toml = draft.to_toml(name, source, stated_error.as_ref());
    let mut warnings = warnings(&scope, &draft, &check, is_aligned_by_shape);
    warnings.extend(alignment.doubt.clone());
    draft.figures.extend(stated_error.map(|error| ("error".into(), error)));
    Ok(RadioFit {
        toml,
        base: base.name.clone(),
        offset_s: alignment.offset_s,
        alignment,
        read_as: trace.read_as.clone(),
        idle_w: floor.watts,
        figures: draft.figures.into_iter().map(|(key, figure)| (key, figure.value)).collect(),
        network: draft.network,
        left_to_base: draft.left,
        wake_ups: awake.len(),
        measured_j: check.measured_j,
        modelled_j: check.modelled_j,
        error: check.error(),
        warnings,
    })
}

/// Also returns when the device is awake, with margins.
fn fit<'a>(scope: &Scope, mut draft: Draft<'a>) -> Result<(Draft<'a>, Vec<Range<f64>>), String> {
    let rough = active::measure(scope, &draft.profile)?;
    let ending = Ending::measure(scope, &draft, rough.active_w);
    if draft.profile.radio.wifi.is_some() {
        draft.set("hold", seconds(ending.held_s), "the median time for which the draw stays up")?;
    }
    // The draw must surely be up for as long as it is averaged.
    let mut conditions = draft.profile.conditions().clone();
    conditions.stated.drx_inactivity_s = Some(ending.held_s.min(draft.profile.behaviour().hold_s));
    conditions.stated.inactivity_s = None;
    let draws = active::measure(scope, &draft.profile.under(conditions))?;
    active::fit(&mut draft, &draws)?;
    ending.fit_modem(scope, &mut draft)?;
    let mut awake = waking::fit(scope, &mut draft)?;

    awake.extend(scope.modelled(&draft.profile).iter().map(|piece| piece.from_s..piece.to_s));
    let widened = awake.into_iter().map(|span| span.start - MARGIN_S..span.end + MARGIN_S);
    Ok((draft, joined(widened.collect(), 0.0)))
}

struct Check {
    measured_j: f64,
    modelled_j: f64,
    wake_ups: usize,
    /// The factor by which the worst wake-up is off, either way.
    worst_factor: f64,
}

impl Check {
    fn new(scope: &Scope, draft: &Draft, awake: &[Range<f64>]) -> Self {
        let pieces = scope.modelled(&draft.profile);
        let mut check =
            Self { measured_j: 0.0, modelled_j: 0.0, wake_ups: awake.len(), worst_factor: 1.0 };
        let begun_by = |time_s: f64| pieces.partition_point(|piece| piece.from_s < time_s);
        for span in awake {
            let own = &pieces[begun_by(span.start)..begun_by(span.end)];
            let modelled_j: f64 = own.iter().map(Piece::joules).sum();
            let measured_j = scope.net_j(span.clone());
            let ratio = modelled_j / measured_j.max(0.0);
            check.worst_factor = check.worst_factor.max(ratio).max(1.0 / ratio);
            check.modelled_j += modelled_j;
            check.measured_j += measured_j;
        }
        check
    }

    fn error(&self) -> f64 {
        self.modelled_j / self.measured_j - 1.0
    }

    /// Why the profile may not state its own error, which would narrow every range.
    fn objection(&self, draft: &Draft, is_aligned_by_shape: bool) -> Option<&'static str> {
        const WORST_FACTOR: f64 = 2.0;
        if self.wake_ups < FEWEST_WAKE_UPS {
            Some("it takes three wake-ups to tell")
        } else if self.error().abs() > MAX_ERROR || self.worst_factor > WORST_FACTOR {
            Some("the fit is poor")
        } else if draft.left.contains_key(waking::WAKE_UP) {
            Some("the wake-up was not fitted")
        } else if draft.left.contains_key(floor::FLOOR) {
            Some("the floor was not fitted")
        } else if is_aligned_by_shape {
            Some("the offset was not given or marked")
        } else {
            None
        }
    }

    fn stated_error(&self) -> Figure {
        let worst = self.worst_factor - 1.0;
        Figure {
            value: format!("{}%", (100.0 * worst.max(LEAST_STATED_ERROR)).ceil()),
            source: format!(
                "the worst of {} wake-ups is {:.1}% off, and runs on one board differ by {}%",
                self.wake_ups,
                100.0 * worst,
                100.0 * LEAST_STATED_ERROR
            ),
        }
    }
}

fn warnings(scope: &Scope, draft: &Draft, check: &Check, is_aligned_by_shape: bool) -> Vec<String> {
    const SAME_VOLTAGE: f64 = 0.05;
    let mut warnings = Vec::new();
    if check.error().abs() > MAX_ERROR {
        let warning = "the profile explains this trace poorly; check sleep and the other keys \
                       of --set, and record with other tasks off";
        warnings.push(warning.into());
    }
    if is_aligned_by_shape {
        let warning = "the offset was inferred, and connecting draws what the first packets do, \
                       so the fitted times may be shifted; give --power-offset or --marker";
        warnings.push(warning.into());
    }
    if let Some((metered, own)) = scope.trace.mean_volts().zip(draft.profile.voltage())
        && (metered / own - 1.0).abs() > SAME_VOLTAGE
    {
        warnings.push(format!(
            "the trace is at {metered:.2} V and the base at {own:.2} V, so the profile's joules \
             are the meter's, but its charges are not; set radio.voltage in it"
        ));
    }
    warnings
}
