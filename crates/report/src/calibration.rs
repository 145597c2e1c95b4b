//! A fitted profile for people.

use wiretoll_energy::{Calibration, RadioFit};
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, Page, Table};

pub fn calibration_page(file: &str, fitted: &Calibration) -> Page {
    let mut page = Page::new(format!("Wrote {file}"));
    page.lead(format!(
        "The profile gives {} for this capture where the meter saw {}: an error of {:+.1}%. It \
         explains {:.0}% of the power's variance.",
        show::joules(fitted.modelled_j),
        show::joules(fitted.measured_j),
        100.0 * fitted.error,
        100.0 * fitted.r_squared
    ));
    let mut table = Table::new(["state", "power", "time", "each byte"]);
    table.row(["idle".into(), Cell::of(Dimension::Power, fitted.idle_w)]);
    let states = [
        ("promotion", fitted.promotion_w, fitted.promotion_s),
        ("active, and its hold", fitted.active_w, fitted.hold_s),
        ("tail", fitted.tail_w, fitted.tail_s),
    ];
    for (name, watts, seconds) in states {
        if watts > 0.0 {
            let power = Cell::of(Dimension::Power, watts);
            table.row([name.into(), power, Cell::of(Dimension::Time, seconds)]);
        }
    }
    for (name, joules) in [("transmit", fitted.byte_up_j), ("receive", fitted.byte_down_j)] {
        if joules > 0.0 {
            let each_byte = Cell::of(Dimension::Energy, joules);
            table.row([name.into(), Cell::default(), Cell::default(), each_byte]);
        }
    }
    page.table(table);
    page.note(fitted.read_as.to_string());
    page.note(
        "Powers other than idle are above idle. That error is on the fitted capture; check another \
         with analyze --power.",
    );
    page
}

pub fn radio_page(file: &str, fitted: &RadioFit) -> Page {
    let mut page = Page::new(format!("Wrote {file}, on the base {}", fitted.base));
    page.lead(format!(
        "The profile gives {} for this capture's {} where the meter saw {}: an error of {:+.1}%.",
        show::joules(fitted.modelled_j),
        show::counted(fitted.wake_ups as u64, "wake-up"),
        show::joules(fitted.measured_j),
        100.0 * fitted.error
    ));
    let mut figures = Table::new(["fitted", "value"]);
    for (key, value) in &fitted.figures {
        figures.row([Cell::from(key.as_str()), value.as_str().into()]);
    }
    page.table(figures);
    let mut left = Table::new(["not fitted", "why"]);
    for (what, why) in &fitted.left_to_base {
        left.row([Cell::from(*what), Cell::from(*why)]);
    }
    page.table(left);
    page.note(fitted.read_as.to_string());
    if !fitted.network.is_empty() {
        page.paragraph("The trace shows these keys. Give them with the profile, beside your own:");
        let flags = fitted.network.iter().map(|(key, value)| format!("--set {key}={value}"));
        page.code(flags.collect::<Vec<_>>().join(" "));
    }
    page.note(
        "Draws other than the floor are above it. That error is on the fitted capture; check \
         another with analyze --power.",
    );
    page
}
