//! Fits a device profile to one capture and its trace.

use serde::Serialize;
use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame, Phase, Security, Side};
use wiretoll_units::Capacity;

use crate::align::shape::{
    Fit, Fitter, Freedom, Grid, HOLD, LEAD, RUN, Run, Shape, TAIL, packet_runs, phase_runs,
};
use crate::{Alignment, Metering, measure, price_capture};
use wiretoll_device::Profile;

/// Airtime is told from the active draw by comparing stretches of this length.
const SLICE_S: f64 = 0.02;

#[derive(Debug, Serialize)]
pub struct Calibration {
    #[serde(skip)]
    pub toml: String,
    pub offset_s: f64,
    pub alignment: Alignment,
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
    let (alignment, idle_w) =
        (measured.alignment.clone().unwrap_or_default(), measured.idle_w.unwrap_or(0.0));
    let (grid, mut packets, phases) =
        (Grid::new(trace), packet_runs(connections, others), phase_runs(connections));
    // A profile's hold counts from the packet's stamp.
    packets.iter_mut().for_each(|run| run.to = (run.to - 0.001).max(run.from + 1e-6));
    let by_packets = Fitter { grid: &grid, runs: &packets, holds_run_power: true };
    let by_phases = Fitter { grid: &grid, runs: &phases, holds_run_power: false };
    let (packet_shape, packet_fit) = best_shape(&by_packets, alignment.shape());
    let phase_shape = (!phases.is_empty())
        .then(|| best_shape(&by_phases, alignment.shape()))
        .filter(|(_, fit)| fit.unexplained < 0.7 * packet_fit.unexplained);
    let (shape, fit) = phase_shape.unwrap_or((packet_shape, packet_fit));

    let above = |class: usize| fit.watts([class]).map(|watts| (watts - idle_w).max(0.0));
    let [active_w, byte_up_j, byte_down_j] = match phase_shape {
        Some(_) => [above(HOLD).or(above(RUN + Phase::Data as usize)).unwrap_or(0.0), 0.0, 0.0],
        None => airtime(&by_packets, &shape, connections, idle_w),
    };
    let mut fitted = Calibration {
        toml: String::new(),
        offset_s: alignment.offset_s,
        alignment,
        idle_w,
        active_w,
        hold_s: shape.hold,
        tail_s: shape.tail,
        tail_w: above(TAIL).unwrap_or(0.0),
        promotion_s: shape.lead,
        promotion_w: above(LEAD).unwrap_or(0.0),
        byte_up_j,
        byte_down_j,
        measured_j: measured.net_j,
        modelled_j: 0.0,
        error: 0.0,
        r_squared: (1.0 - fit.unexplained).clamp(0.0, 1.0),
        warnings: Vec::new(),
    };
    // With a power for each phase, a hold with nothing after it is simply the tail.
    if phase_shape.is_some()
        && fitted.tail_s * fitted.tail_w < 0.03 * fitted.hold_s * fitted.active_w
    {
        (fitted.tail_s, fitted.tail_w, fitted.hold_s) = (fitted.hold_s, fitted.active_w, 0.0);
    }
    let is_secured = connections
        .iter()
        .any(|connection| !matches!(connection.security, Security::None | Security::Unknown));
    let phase_powers = Phase::ALL
        .into_iter()
        .filter(|phase| phase_shape.is_some() && *phase != Phase::Idle)
        .filter_map(|phase| Some((phase.name(), above(RUN + phase as usize)?)));
    let text = profile_text(
        &fitted,
        name,
        &phase_powers.collect::<Vec<_>>(),
        metering.battery.and_then(|battery: Capacity| battery.joules(trace.mean_volts())),
    );
    let profile = Profile::parse(&text, name)
        .map_err(|error| format!("no profile fits it ({})", error.message))?;
    fitted.modelled_j = price_capture(&profile, connections, others).energy.net_j;
    fitted.error = fitted.modelled_j / fitted.measured_j - 1.0;
    if fitted.measured_j <= 0.0 || fitted.active_w <= 0.0 && phase_shape.is_none() {
        return Err("its power does not rise with the packets, so nothing can be fitted; check --power-offset".into());
    }
    if fitted.error.abs() > 0.05 || fitted.r_squared < 0.7 {
        warnings.push("the profile explains this trace poorly; record with the screen and other tasks off, and with rest around the traffic".into());
    }
    let source = toml::Value::from(format!(
        "fitted to {source}: {:+.1}% off its energy, R² {:.2}",
        100.0 * fitted.error,
        fitted.r_squared
    ));
    let cpu = if is_secured {
        "# There is no [cpu] table, so a lab trial keeps the lab's own computing times.\n"
    } else {
        ""
    };
    fitted.toml = format!(
        "{text}\n{cpu}[sources]\nradio = {source}\n{}",
        if phase_shape.is_some() { format!("phases = {source}\n") } else { String::new() }
    );
    fitted.warnings = warnings;
    Ok(fitted)
}

fn best_shape(fitter: &Fitter, clock: Shape) -> (Shape, Fit) {
    let from = |hold: f64, lead: bool| {
        fitter.refine(
            Shape { hold, ..clock },
            Freedom { offset: false, drift: false, lead },
            hold.max(0.02),
        )
    };
    let best = |lead: bool| {
        [0.005, 0.05, 0.5, 4.0]
            .map(|hold| from(hold, lead))
            .into_iter()
            .min_by(|a, b| fitter.unexplained(a).total_cmp(&fitter.unexplained(b)))
            .unwrap_or(clock)
    };
    let (plain, led) = (best(false), best(true));
    let shape = if fitter.unexplained(&led) + 0.002 < 0.85 * (fitter.unexplained(&plain) + 0.002) {
        led
    } else {
        plain
    };
    (shape, fitter.fit(&shape, (0.0, 0.0)))
}

/// The active draw, and the energy of a byte up and down, by least squares over the active time.
fn airtime(fitter: &Fitter, shape: &Shape, connections: &[Connection], idle_w: f64) -> [f64; 3] {
    let mut spans: Vec<Run> = Vec::new();
    fitter.stretches(shape, |from, to, class| match spans.last_mut() {
        _ if class != RUN => {}
        Some(last) if from - last.to < 1e-9 && last.to - last.from < SLICE_S => last.to = to,
        _ => spans.push(Run { from, to, class }),
    });
    // For each slice: its length, and its bytes up and down.
    let mut rows: Vec<[f64; 3]> =
        spans.iter().map(|span| [span.to - span.from, 0.0, 0.0]).collect();
    for mark in connections.iter().flat_map(|connection| &connection.timeline) {
        let index = spans
            .partition_point(|span| span.from <= shape.trace_time(mark.at_s) + 1e-9)
            .saturating_sub(1);
        rows.get_mut(index).into_iter().for_each(|row| {
            row[if mark.from == Side::Client { 1 } else { 2 }] += f64::from(mark.bytes)
        });
    }
    let joules: Vec<f64> = spans
        .iter()
        .map(|span| fitter.grid.joules(span.from, span.to) - idle_w * (span.to - span.from))
        .collect();
    let solve = |terms: usize| non_negative_fit(&rows, &joules, terms);
    // Bytes must explain clearly more than noise would.
    let ((plain, plain_error), (full, full_error)) = (solve(1), solve(3));
    if full_error < 0.7 * plain_error && rows.len() > 6 { full } else { plain }
}

/// Coordinate descent on the first `terms` columns, with each row weighted by its inverse length.
/// Also returns the squared error.
fn non_negative_fit(rows: &[[f64; 3]], targets: &[f64], terms: usize) -> ([f64; 3], f64) {
    let weighted = |term: &dyn Fn(&[f64; 3], f64) -> f64| {
        rows.iter()
            .zip(targets)
            .map(|(row, target)| term(row, *target) / row[0].max(0.001))
            .sum::<f64>()
    };
    let gram = [0, 1, 2].map(|a| [0, 1, 2].map(|b| weighted(&|row, _| row[a] * row[b])));
    let moments = [0, 1, 2].map(|a| weighted(&|row, target| row[a] * target));
    let dot = |a: &[f64; 3], b: &[f64; 3]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut fitted = [0.0; 3];
    for term in (0..terms).cycle().take(30_000).filter(|term| gram[*term][*term] > 0.0) {
        fitted[term] = (fitted[term]
            + (moments[term] - dot(&gram[term], &fitted)) / gram[term][term])
            .max(0.0);
    }
    (fitted, weighted(&|row, target| (target - dot(row, &fitted)).powi(2)))
}

fn profile_text(
    fitted: &Calibration,
    name: &str,
    phases: &[(&str, f64)],
    battery_j: Option<f64>,
) -> String {
    let power = |watts: f64| {
        format!("\"{} mW\"", format!("{:.4e}", watts.max(0.0) * 1e3).parse::<f64>().unwrap_or(0.0))
    };
    let time = |seconds: f64| format!("\"{:.1} ms\"", seconds * 1e3);
    let mut lines = vec![
        "format = 1".into(),
        format!("name = {}", toml::Value::from(name)),
        "description = \"Fitted by wiretoll calibrate\"".into(),
    ];
    lines.extend(battery_j.map(|joules| format!("\n[battery]\ncapacity = \"{joules:.0} J\"")));
    lines.push(format!("\n# Every power but idle is the draw above idle.\n[radio]\nidle = {}\nactive = {}\nhold = {}", power(fitted.idle_w), power(fitted.active_w), time(fitted.hold_s)));
    for (state, seconds, watts) in [
        ("promotion", fitted.promotion_s, fitted.promotion_w),
        ("tail", fitted.tail_s, fitted.tail_w),
    ] {
        lines.extend((seconds * watts > 0.0).then(|| {
            format!("{state} = {{ time = {}, power = {} }}", time(seconds), power(watts))
        }));
    }
    for (direction, joules) in [("transmit", fitted.byte_up_j), ("receive", fitted.byte_down_j)] {
        lines.extend((joules > 0.0).then(|| {
            format!(
                "{direction} = {{ power = {}, rate = \"1 Mbit/s\" }}",
                power(joules * 1e6 / 8.0)
            )
        }));
    }
    lines.extend((!phases.is_empty()).then(|| "\n[phases]".into()));
    lines.extend(phases.iter().map(|(phase, watts)| format!("{phase} = {}", power(*watts))));
    lines.join("\n") + "\n"
}
