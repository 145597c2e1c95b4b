//! Measures a capture, fits a profile to it, and checks that profile against the measurement.

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_meter::{ReadAs, Trace};
use wiretoll_phases::{Connection, OtherFrame};

use super::figures::Figures;
use super::text;
use crate::align::Alignment;
use crate::meter::{Metering, measure};
use crate::model::price_capture;

/// A profile that is further off the energy, or explains less of the variance, gets a warning.
const MAX_ERROR: f64 = 0.05;
const LEAST_R_SQUARED: f64 = 0.7;

#[derive(Debug, Serialize)]
pub struct Calibration {
    #[serde(skip)]
    pub toml: String,
    pub offset_s: f64,
    pub alignment: Alignment,
    pub read_as: ReadAs,
    pub idle_w: f64,
    pub active_w: f64,
    pub hold_s: f64,
    pub tail_s: f64,
    pub tail_w: f64,
    pub promotion_s: f64,
    pub promotion_w: f64,
    /// What each byte adds.
    pub byte_up_j: f64,
    pub byte_down_j: f64,
    pub measured_j: f64,
    /// What the profile gives for the same capture, and how far off that is as a fraction.
    pub modelled_j: f64,
    pub error: f64,
    /// The share of the power's variance that the fit explains.
    pub r_squared: f64,
    pub warnings: Vec<String>,
}

/// `name` and `source` go into the profile. An error is about the trace, and has its remedy.
pub fn calibrate(
    trace: &Trace,
    metering: &Metering,
    connections: &[Connection],
    others: &[OtherFrame],
    name: &str,
    source: &str,
) -> Result<Calibration, String> {
    let (price, mut warnings) = measure(trace, metering, connections, others)?;
    let measured = price.energy;
    if price.connections.iter().any(Option::is_none) {
        return Err("it must cover the whole capture; narrow that with --from and --until".into());
    }
    let alignment = measured.alignment.unwrap_or_default();
    let idle_w = measured.idle_w.unwrap_or(0.0);
    let figures = Figures::fit(trace, alignment.clock(), idle_w, connections, others);

    let text = text::profile(&figures, name, metering.battery_j(trace)?);
    let profile = Profile::parse(&text, name)
        .map_err(|error| format!("no profile fits it ({})", error.message))?;
    let has_no_power = figures.airtime.active_w <= 0.0 && figures.phases_w.is_none();
    if measured.net_j <= 0.0 || has_no_power {
        return Err("its power does not rise with the packets, so nothing can be fitted; \
                    check --power-offset"
            .into());
    }

    let modelled_j = price_capture(&profile, connections, others).energy.net_j;
    let error = modelled_j / measured.net_j - 1.0;
    let r_squared = (1.0 - figures.unexplained).clamp(0.0, 1.0);
    if error.abs() > MAX_ERROR || r_squared < LEAST_R_SQUARED {
        let warning = "the profile explains this trace poorly; record with the screen and other \
                       tasks off, and with rest around the traffic";
        warnings.push(warning.into());
    }
    let source =
        format!("fitted to {source}: {:+.1}% off its energy, R² {r_squared:.2}", 100.0 * error);
    let is_secured = connections.iter().any(|connection| connection.security.encrypts());
    Ok(Calibration {
        toml: text + &text::sources(&figures, &source, is_secured),
        offset_s: alignment.offset_s,
        alignment,
        read_as: trace.read_as.clone(),
        idle_w,
        active_w: figures.airtime.active_w,
        hold_s: figures.hold_s,
        tail_s: figures.tail.time_s,
        tail_w: figures.tail.watts,
        promotion_s: figures.promotion.time_s,
        promotion_w: figures.promotion.watts,
        byte_up_j: figures.airtime.byte_up_j,
        byte_down_j: figures.airtime.byte_down_j,
        measured_j: measured.net_j,
        modelled_j,
        error,
        r_squared,
        warnings,
    })
}
