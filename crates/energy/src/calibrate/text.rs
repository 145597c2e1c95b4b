//! Fitted figures as a profile's TOML.

use super::figures::Figures;

/// The profile but for its sources.
pub(super) fn profile(figures: &Figures, name: &str, battery_j: Option<f64>) -> String {
    let mut text = format!(
        "format = 1\nname = {}\ndescription = \"Fitted by wiretoll calibrate\"\n",
        toml::Value::from(name)
    );
    if let Some(joules) = battery_j {
        text += &format!("\n[battery]\ncapacity = \"{joules:.0} J\"\n");
    }
    let airtime = &figures.airtime;
    text += "\n# Every power but idle is the draw above idle.\n[radio]\n";
    text += &format!("idle = {}\n", power(figures.idle_w));
    text += &format!("active = {}\n", power(airtime.active_w));
    text += &format!("hold = {}\n", time(figures.hold_s));
    for (key, state) in [("promotion", figures.promotion), ("tail", figures.tail)] {
        if state.joules() > 0.0 {
            let time = time(state.time_s);
            text += &format!("{key} = {{ time = {time}, power = {} }}\n", power(state.watts));
        }
    }
    for (key, byte_j) in [("transmit", airtime.byte_up_j), ("receive", airtime.byte_down_j)] {
        if byte_j > 0.0 {
            // Only the ratio of the two is known, so any rate will do.
            let power = power(byte_j * 1e6 / 8.0);
            text += &format!("{key} = {{ power = {power}, rate = \"1 Mbit/s\" }}\n");
        }
    }
    if let Some(phases_w) = &figures.phases_w
        && !phases_w.is_empty()
    {
        text += "\n[phases]\n";
        for (phase, watts) in phases_w {
            text += &format!("{} = {}\n", phase.name(), power(*watts));
        }
    }
    text
}

/// What follows the figures.
pub(super) fn sources(figures: &Figures, source: &str, is_secured: bool) -> String {
    let source = toml::Value::from(source);
    let mut text = String::from("\n");
    if is_secured {
        text += "# There is no [cpu] table, so a lab trial keeps the lab's own computing times.\n";
    }
    text += &format!("[sources]\nradio = {source}\n");
    if figures.phases_w.is_some() {
        text += &format!("phases = {source}\n");
    }
    text
}

fn power(watts: f64) -> String {
    format!("\"{} mW\"", five_digits(watts.max(0.0) * 1e3))
}

pub(super) fn five_digits(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(0.0)
}

fn time(seconds: f64) -> String {
    format!("\"{:.1} ms\"", seconds * 1e3)
}
