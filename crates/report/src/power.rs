//! A meter's trace for people: its floor and wake-ups, and power over time.

use wiretoll_energy::{Current, Picture};
use wiretoll_meter::{PowerSummary, WakeUp};
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, Page, Table};
use crate::plot;

const SHOWN_WAKE_UPS: usize = 15;

pub fn summary_page(name: &str, summary: &PowerSummary, pictures: &[Picture]) -> Page {
    let mut page = Page::new(format!(
        "{name}: {} over {}, read as {}",
        show::counted(summary.samples, "sample"),
        show::seconds(summary.duration_s),
        summary.format
    ));
    let floor = match summary.idle_w {
        Some(idle_w) => format!("The sleep floor is {}.", draw(idle_w, summary.idle_a)),
        None => "It never rests.".into(),
    };
    page.lead(format!(
        "{floor} {} In all {}, a mean of {}.",
        wake_ups_sentence(summary),
        show::joules(summary.energy_j),
        draw(summary.mean_power_w, summary.mean_current_a)
    ));
    page.note(summary.read_as.to_string());
    add_battery_life(&mut page, summary);
    add_pictures(&mut page, pictures);
    add_wake_ups(&mut page, &summary.events);
    page
}

/// A power, and its current where that is known.
fn draw(watts: f64, amps: Option<f64>) -> String {
    match amps {
        Some(amps) => format!("{} ({})", show::watts(watts), Dimension::Current.show(amps)),
        None => show::watts(watts),
    }
}

fn wake_ups_sentence(summary: &PowerSummary) -> String {
    let energy_j = summary.typical(|wake_up| Some(wake_up.energy_j));
    let duration_s = summary.typical(|wake_up| Some(wake_up.duration_s));
    let (Some(energy_j), Some(duration_s)) = (energy_j, duration_s) else {
        return "There is no wake-up.".into();
    };
    let on_average = if summary.events.len() > 1 { " on average" } else { "" };
    format!(
        "{}, of {} in {}{on_average}.",
        show::counted(summary.events.len() as u64, "wake-up"),
        show::joules(energy_j),
        show::seconds(duration_s)
    )
}

fn add_battery_life(page: &mut Page, summary: &PowerSummary) {
    let Some(life) = &summary.battery else { return };
    let mut text = String::from("Battery life: ");
    if let (Some(days), Some(every_s)) = (life.days, life.every_s) {
        let every = Dimension::Time.exact(every_s);
        let wake_ups = match life.wake_ups_per_period {
            Some(count @ 2..) => format!("these {count} wake-ups"),
            _ => "one wake-up".into(),
        };
        text += &format!("{} days* with {wake_ups} every {every}, or ", number_of_days(days));
    }
    text += &format!("{} days* if this trace repeats.", number_of_days(life.days_at_mean));
    page.paragraph(text);
    page.note("* Modelled: the whole rated capacity, with no self-discharge or converter loss.");
}

fn number_of_days(days: f64) -> String {
    const THREE_DIGITS: f64 = 100.0;
    if days >= THREE_DIGITS { show::grouped(days.round() as u64) } else { show::significant(days) }
}

fn add_wake_ups(page: &mut Page, wake_ups: &[WakeUp]) {
    let mut table = Table::new(["start", "length", "energy", "charge", "peak", ""]);
    for wake_up in wake_ups.iter().take(SHOWN_WAKE_UPS) {
        let peak = match wake_up.peak_a {
            Some(amps) => Cell::of(Dimension::Current, amps),
            None => Cell::of(Dimension::Power, wake_up.peak_w),
        };
        table.row([
            Cell::figure(format!("{:.3} s", wake_up.start_s), wake_up.start_s),
            Cell::of(Dimension::Time, wake_up.duration_s),
            Cell::of(Dimension::Energy, wake_up.energy_j),
            Cell::of(Dimension::Charge, wake_up.charge_c),
            peak,
            Cell::from(if wake_up.truncated { "cut off" } else { "" }),
        ]);
    }
    page.table(table);
    if wake_ups.len() > SHOWN_WAKE_UPS {
        let more = show::grouped((wake_ups.len() - SHOWN_WAKE_UPS) as u64);
        page.note(format!("{more} more; --json has them all."));
    }
}

pub(crate) fn add_pictures(page: &mut Page, pictures: &[Picture]) {
    for (number, picture) in (1..).zip(pictures) {
        page.plot(format!("power-{number}"), plot::timeline(picture));
    }
}

/// Each may have its case.
pub(crate) fn add_currents(page: &mut Page, currents: &[(Option<String>, &Current)]) {
    for (number, (subject, current)) in (1..).zip(currents) {
        page.plot(format!("power-{number}"), plot::current(current, subject.as_deref()));
    }
    if !currents.is_empty() {
        page.note(
            "* Modelled, not measured. What is marked + comes on top of the radio's state. DRX, \
             paging and beacons are drawn at their means, where a meter would show pulses.",
        );
    }
}

/// The columns are the fields of the JSON's `events`.
pub fn wake_ups_csv(summary: &PowerSummary) -> String {
    let optional = |figure: Option<f64>| figure.map(|known| known.to_string()).unwrap_or_default();
    let mut csv = String::from("start_s,duration_s,energy_j,charge_c,peak_a,peak_w,truncated\n");
    for wake_up in &summary.events {
        let WakeUp { start_s, duration_s, energy_j, peak_w, truncated, .. } = wake_up;
        let charge_c = optional(wake_up.charge_c);
        let peak_a = optional(wake_up.peak_a);
        csv += &format!("{start_s},{duration_s},{energy_j},{charge_c},");
        csv += &format!("{peak_a},{peak_w},{truncated}\n");
    }
    csv
}
