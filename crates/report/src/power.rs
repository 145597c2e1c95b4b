//! A meter's trace for people: its floor and wake-ups, a calibration, and power over time.

use plotters::prelude::*;
use wiretoll_energy::{Calibration, Picture};
use wiretoll_meter::PowerSummary;
use wiretoll_phases::{Phase, Side};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use crate::plot::{Axis, colour, figure, font, tick};
use crate::{Cell, Page, Table};

const SHOWN_WAKE_UPS: usize = 15;

pub fn summary_page(name: &str, summary: &PowerSummary, pictures: &[Picture]) -> Page {
    let draw = |watts: f64, amps: Option<f64>| {
        show::watts(watts)
            + &amps.map(|amps| format!(" ({})", Dimension::Current.show(amps))).unwrap_or_default()
    };
    let mut page = Page::new(format!(
        "{name}: {} over {}, read as {}",
        show::counted(summary.samples, "sample"),
        show::seconds(summary.duration_s),
        summary.format
    ));
    let floor = summary.idle_w.map_or("It never rests.".into(), |idle| {
        format!("The sleep floor is {}.", draw(idle, summary.idle_a))
    });
    let typical = summary
        .typical(|event| Some(event.energy_j))
        .zip(summary.typical(|event| Some(event.duration_s)));
    let wake_ups = typical.map_or("There is no wake-up.".into(), |(joules, time)| {
        let mean = if summary.events.len() > 1 { " on average" } else { "" };
        format!(
            "{}, of {} in {}{mean}.",
            show::counted(summary.events.len() as u64, "wake-up"),
            show::joules(joules),
            show::seconds(time)
        )
    });
    page.lead(format!(
        "{floor} {wake_ups} In all {}, a mean of {}.",
        show::joules(summary.energy_j),
        draw(summary.mean_power_w, summary.mean_current_a)
    ));
    if let Some(life) = &summary.battery {
        let days = |days: f64| {
            format!(
                "{} days*",
                if days >= 100.0 {
                    show::grouped(days.round() as u64)
                } else {
                    show::significant(days)
                }
            )
        };
        let scheduled = life.days.zip(life.every_s).map(|(life, every)| {
            format!("{} with one wake-up every {}, or ", days(life), Dimension::Time.exact(every))
        });
        page.paragraph(format!(
            "Battery life: {}{} if this trace repeats.",
            scheduled.unwrap_or_default(),
            days(life.days_at_mean)
        ));
        page.note(
            "* Modelled: the whole rated capacity, with no self-discharge or converter loss.",
        );
    }
    add_pictures(&mut page, pictures);
    let mut table = Table::new(["start", "length", "energy", "charge", "peak", ""]);
    for event in summary.events.iter().take(SHOWN_WAKE_UPS) {
        let peak = event.peak_a.map_or(Cell::of(Dimension::Power, event.peak_w), |amps| {
            Cell::of(Dimension::Current, amps)
        });
        let start = Cell::figure(format!("{:.3} s", event.start_s), event.start_s);
        let figures = [
            Cell::of(Dimension::Time, event.duration_s),
            Cell::of(Dimension::Energy, event.energy_j),
            Cell::of(Dimension::Charge, event.charge_c),
        ];
        table.row(
            [start]
                .into_iter()
                .chain(figures)
                .chain([peak, if event.truncated { "cut off" } else { "" }.into()]),
        );
    }
    page.table(table);
    if summary.events.len() > SHOWN_WAKE_UPS {
        page.note(format!(
            "{} more; --json has them all.",
            show::grouped((summary.events.len() - SHOWN_WAKE_UPS) as u64)
        ));
    }
    page
}

pub fn calibration_page(file: &str, fitted: &Calibration) -> Page {
    let mut page = Page::new(format!("Wrote {file}"));
    let (modelled, measured) = (show::joules(fitted.modelled_j), show::joules(fitted.measured_j));
    page.lead(format!("The profile gives {modelled} for this capture where the meter saw {measured}: an error of {:+.1}%. It explains {:.0}% of the power's variance.", 100.0 * fitted.error, 100.0 * fitted.r_squared));
    let mut table = Table::new(["state", "power", "time", "each byte"]);
    table.row(["idle".into(), Cell::of(Dimension::Power, fitted.idle_w)]);
    let states = [
        ("promotion", fitted.promotion_w, fitted.promotion_s),
        ("active, and its hold", fitted.active_w, fitted.hold_s),
        ("tail", fitted.tail_w, fitted.tail_s),
    ];
    for (name, watts, seconds) in states.into_iter().filter(|state| state.1 > 0.0) {
        table.row([
            name.into(),
            Cell::of(Dimension::Power, watts),
            Cell::of(Dimension::Time, seconds),
        ]);
    }
    for (name, joules) in [("transmit", fitted.byte_up_j), ("receive", fitted.byte_down_j)]
        .into_iter()
        .filter(|part| part.1 > 0.0)
    {
        table.row([
            name.into(),
            Cell::default(),
            Cell::default(),
            Cell::of(Dimension::Energy, joules),
        ]);
    }
    page.table(table);
    page.note("Powers other than idle are above idle. That error is on the fitted capture; check another with analyze --power.");
    page
}

pub fn add_pictures(page: &mut Page, pictures: &[Picture]) {
    for (index, picture) in pictures.iter().enumerate() {
        page.plot(format!("power-{}", index + 1), timeline(picture));
    }
    if pictures.iter().any(|picture| picture.is_modelled) {
        page.note("The modelled line leaves out computing and airtime, which the tables include.");
    }
}

/// Power with the phases shaded, and the packets beneath.
fn timeline(picture: &Picture) -> Option<String> {
    let (from, to) = (picture.slices.first()?.at_s, picture.slices.last()?.at_s);
    let shade = |phase: Option<Phase>| colour(phase.map_or(7, |phase| phase as usize));
    let mut kinds: Vec<_> = picture.shades.iter().map(|shade| shade.0).collect();
    kinds.sort();
    kinds.dedup();
    let lines = [("mean power", colour(8)), ("peak", colour(6))]
        .into_iter()
        .chain(picture.idle_w.map(|_| ("idle draw", colour(5))));
    let legend: Vec<_> = lines
        .chain(kinds.into_iter().map(|kind| (kind.map_or("wake-up", Phase::name), shade(kind))))
        .map(|(name, colour)| (name.to_string(), colour))
        .collect();
    let top = picture.slices.iter().map(|slice| slice.peak_w).fold(1e-12, f64::max) * 1.05;
    let bottom = picture.slices.iter().map(|slice| slice.mean_w).fold(0.0, f64::min);
    let (y_scale, y_caption) =
        Axis::new("power", Dimension::Power, picture.is_modelled.then_some(Basis::Modelled))
            .scaled(top.max(-bottom));
    let (x_scale, x_caption) =
        Axis::new("time", Dimension::Time, None).scaled(to.abs().max(from.abs()).min(59.0));
    let (top, bottom) = (top / y_scale, bottom / y_scale);
    // The packets take a band beneath the curve.
    let band = if picture.packets.is_empty() { 0.0 } else { 0.09 * (top - bottom) };
    figure(&picture.title, &legend, 380, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_right(24)
            .x_label_area_size(46)
            .y_label_area_size(80)
            .build_cartesian_2d(from / x_scale..to / x_scale, bottom - 2.0 * band..top)?;
        let label = |watts: &f64| if *watts < bottom { String::new() } else { tick(watts) };
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh()
            .x_labels(10)
            .y_labels(8)
            .x_label_formatter(&tick)
            .y_label_formatter(&label);
        mesh.label_style(font(14))
            .axis_desc_style(font(15))
            .x_desc(x_caption)
            .y_desc(y_caption)
            .draw()?;
        chart.draw_series(picture.shades.iter().map(|&(phase, start, end)| {
            Rectangle::new(
                [(start / x_scale, bottom), (end / x_scale, top)],
                shade(phase).mix(0.3).filled(),
            )
        }))?;
        chart.draw_series(LineSeries::new(
            picture.slices.iter().map(|slice| (slice.at_s / x_scale, slice.peak_w / y_scale)),
            colour(6),
        ))?;
        chart.draw_series(LineSeries::new(
            picture.slices.iter().map(|slice| (slice.at_s / x_scale, slice.mean_w / y_scale)),
            colour(8),
        ))?;
        if let Some(idle) = picture.idle_w {
            chart.draw_series(DashedLineSeries::new(
                [from, to].map(|time| (time / x_scale, idle / y_scale)),
                6,
                4,
                colour(5).stroke_width(2),
            ))?;
        }
        let row = |side: Side| bottom - band * (side as usize as f64 + 0.55);
        let stroke = |mark: &wiretoll_phases::Mark| {
            PathElement::new(
                [-0.35, 0.35].map(|edge| (mark.at_s / x_scale, row(mark.from) + edge * band)),
                shade(Some(mark.phase)).stroke_width(2),
            )
        };
        chart.draw_series(picture.packets.iter().map(stroke))?;
        for (side, name) in [(Side::Client, "packets up"), (Side::Server, "down")]
            .into_iter()
            .filter(|_| band > 0.0)
        {
            let ((x, y), (left, above)) =
                (chart.backend_coord(&(from / x_scale, row(side))), area.get_base_pixel());
            area.draw_text(
                name,
                &font(14),
                (x - left - crate::plot::text_width(name) as i32 - 4, y - above - 6),
            )?;
        }
        Ok(())
    })
}

/// The columns are the fields of the JSON's `events`.
pub fn wake_ups_csv(summary: &PowerSummary) -> String {
    let line = |event: &wiretoll_meter::WakeUp| {
        let figures = [
            Some(event.start_s),
            Some(event.duration_s),
            Some(event.energy_j),
            event.charge_c,
            event.peak_a,
            Some(event.peak_w),
        ];
        format!(
            "{},{}\n",
            figures
                .map(|figure| figure.map(|figure| figure.to_string()).unwrap_or_default())
                .join(","),
            event.truncated
        )
    };
    ["start_s,duration_s,energy_j,charge_c,peak_a,peak_w,truncated\n".into()]
        .into_iter()
        .chain(summary.events.iter().map(line))
        .collect()
}
