//! The kinds of plot, drawn by `plotters` as SVG. They know nothing of trials or captures.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use wiretoll_units::show::Dimension;
use wiretoll_units::{Basis, printable};

pub const WIDTH: u32 = 1100;
const LEGEND_ROW: u32 = 22;
/// Okabe and Ito's colours, which colour-blind readers can tell apart, and two greys.
const COLOURS: [RGBColor; 10] = [
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(240, 228, 66),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(150, 150, 150),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
    RGBColor(205, 205, 205),
];
/// The order in which lines take those colours; yellow is hard to follow on white.
const LINE_ORDER: [usize; 8] = [2, 1, 4, 5, 7, 0, 8, 6];

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn = Result<(), Box<dyn std::error::Error>>;

pub fn colour(index: usize) -> RGBColor {
    COLOURS[index % COLOURS.len()]
}

pub fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&RGBColor(29, 35, 39))
}

pub fn text_width(text: &str) -> u32 {
    text.chars().map(|letter| if letter.is_uppercase() { 9 } else { 7 }).sum()
}

/// Labels that leave room for a plot beside them. A long one loses its middle, since its ends tell it from others.
pub fn fitted(labels: &[String]) -> Vec<String> {
    const HALF: usize = 36;
    let fit = |label: &String| {
        let letters: Vec<char> = printable(label).chars().collect();
        match letters.len().checked_sub(HALF).filter(|tail| *tail > HALF + 1) {
            Some(tail) => letters[..HALF].iter().chain(&['…']).chain(&letters[tail..]).collect(),
            None => letters.into_iter().collect(),
        }
    };
    labels.iter().map(fit).collect()
}

type Plane = Cartesian2d<RangedCoordf64, RangedCoordf64>;

/// The one axis of a plot whose rows are labelled beside it.
pub fn row_axis(chart: &mut ChartContext<SVGBackend, Plane>, caption: String) -> Drawn {
    let mut mesh = chart.configure_mesh();
    mesh.disable_y_mesh()
        .disable_y_axis()
        .max_light_lines(0)
        .bold_line_style(colour(9).mix(0.6))
        .x_labels(6)
        .x_label_formatter(&tick);
    mesh.label_style(font(14)).axis_desc_style(font(15)).x_desc(caption).draw()?;
    Ok(())
}

/// What an axis shows.
#[derive(Clone)]
pub struct Axis {
    pub title: String,
    pub dimension: Dimension,
    pub basis: Option<Basis>,
}

impl Axis {
    pub fn new(title: impl Into<String>, dimension: Dimension, basis: Option<Basis>) -> Self {
        Self { title: title.into(), dimension, basis }
    }

    /// The unit's size for values up to `largest`, and the caption that names it.
    pub fn scaled(&self, largest: f64) -> (f64, String) {
        let (scale, unit) = self.dimension.unit_for(largest);
        let unit = if unit.is_empty() { String::new() } else { format!(" ({unit})") };
        let basis = self
            .basis
            .map(|basis| format!(", {}{}", basis.name(), basis.mark()))
            .unwrap_or_default();
        (scale, format!("{}{unit}{basis}", self.title))
    }
}

pub fn tick(value: &f64) -> String {
    Dimension::Count.exact((value * 1e6).round() / 1e6)
}

/// Draws a title and a legend, and lets `draw` fill the `height` beneath. `None` if that fails.
pub fn figure(
    title: &str,
    legend: &[(String, RGBColor)],
    height: u32,
    draw: impl FnOnce(&Area) -> Drawn,
) -> Option<String> {
    let (mut x, mut row) = (10, 1);
    let places: Vec<_> = legend
        .iter()
        .map(|(name, _)| {
            if x + text_width(name) + 20 > WIDTH {
                (x, row) = (10, row + 1);
            }
            x += text_width(name) + 34;
            ((x - text_width(name) - 34) as i32, (row * LEGEND_ROW + 6) as i32)
        })
        .collect();
    let head = (row + 1) * LEGEND_ROW + 6;
    let mut svg = String::new();
    let paint = |root: Area| -> Drawn {
        root.fill(&WHITE)?;
        root.draw_text(
            &printable(title),
            &("sans-serif", 18, FontStyle::Bold).into_text_style(&root),
            (10, 5),
        )?;
        for ((name, colour), (x, y)) in legend.iter().zip(places) {
            root.draw(&Rectangle::new([(x, y), (x + 12, y + 12)], colour.filled()))?;
            root.draw_text(&printable(name), &font(15), (x + 17, y + 1))?;
        }
        draw(&root.margin(head, 0, 0, 0))?;
        Ok(root.present()?)
    };
    paint(SVGBackend::with_string(&mut svg, (WIDTH, head + height)).into_drawing_area()).ok()?;
    Some(svg)
}

/// Names rows of this height, at the right edge of `area`.
pub fn row_labels(area: &Area, labels: &[String], height: u32) -> Drawn {
    let style = font(15).pos(Pos::new(HPos::Right, VPos::Center));
    for (index, label) in (0..).zip(labels) {
        area.draw_text(
            label,
            &style,
            (area.dim_in_pixel().0 as i32 - 4, (height * index + height / 2) as i32),
        )?;
    }
    Ok(())
}

/// One panel of stacked bars: for each bar, the size of each part.
pub struct Stacks {
    pub axis: Axis,
    pub bars: Vec<Vec<f64>>,
}

/// Panels side by side, which share their bars' labels and their parts' names.
pub fn stacked(
    title: &str,
    labels: &[String],
    parts: &[&str],
    panels: &[Stacks],
) -> Option<String> {
    const BAR: u32 = 24;
    let is_used = |part: &usize| {
        panels
            .iter()
            .flat_map(|panel| &panel.bars)
            .any(|bar| bar.get(*part).is_some_and(|size| *size > 0.0))
    };
    let legend: Vec<_> = (0..parts.len())
        .filter(is_used)
        .map(|part| (parts[part].to_string(), colour(part)))
        .collect();
    let labels = fitted(labels);
    let label_width = labels.iter().map(|label| text_width(label)).max()? + 20;
    figure(title, &legend, BAR * labels.len() as u32 + 58, |area| {
        let (names, rest) = area.split_horizontally(label_width);
        row_labels(&names, &labels, BAR)?;
        for (area, panel) in rest.split_evenly((1, panels.len().max(1))).iter().zip(panels) {
            let largest = panel
                .bars
                .iter()
                .map(|bar| bar.iter().sum::<f64>())
                .fold(f64::MIN_POSITIVE, f64::max);
            let (scale, caption) = panel.axis.scaled(largest);
            let room = 1.0 + 62.0 / (f64::from(area.dim_in_pixel().0) - 84.0).max(62.0);
            let mut chart = ChartBuilder::on(area)
                .margin_left(8)
                .margin_right(14)
                .margin_bottom(8)
                .x_label_area_size(50)
                .build_cartesian_2d(
                    0.0..(room * largest / scale).max(1e-9),
                    labels.len() as f64..0.0,
                )?;
            row_axis(&mut chart, caption)?;
            for (index, bar) in panel.bars.iter().enumerate().filter(|(_, bar)| !bar.is_empty()) {
                let (mut x, y) = (0.0, index as f64);
                for (part, size) in bar.iter().enumerate().filter(|(_, size)| **size > 0.0) {
                    let corners = [(x, y + 0.15), (x + size / scale, y + 0.85)];
                    // A figure that was not measured is drawn pale, with an outline.
                    let fill = colour(part)
                        .mix(if panel.axis.basis.is_some() { 0.5 } else { 1.0 })
                        .filled();
                    chart.draw_series([
                        Rectangle::new(corners, fill),
                        Rectangle::new(corners, colour(part)),
                    ])?;
                    x += size / scale;
                }
                let total = format!("\u{a0}{}", panel.axis.dimension.show(x * scale));
                chart.draw_series([Text::new(
                    total,
                    (x, y + 0.5),
                    font(14).pos(Pos::new(HPos::Left, VPos::Center)),
                )])?;
            }
        }
        Ok(())
    })
}

/// A point and its interval.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
}

/// One panel of lines: for each series, its points in order.
pub struct Lines {
    pub axis: Axis,
    pub series: Vec<Vec<Point>>,
}

/// Panels side by side over one x axis, which is logarithmic where its values span a wide range.
pub fn lines(title: &str, names: &[String], across: &Axis, panels: &[Lines]) -> Option<String> {
    let line_colour = |index: usize| colour(LINE_ORDER[index % LINE_ORDER.len()]);
    let legend: Vec<_> =
        names.iter().enumerate().map(|(index, name)| (name.clone(), line_colour(index))).collect();
    let mut xs: Vec<f64> = panels
        .iter()
        .flat_map(|panel| panel.series.iter().flatten())
        .map(|point| point.x)
        .collect();
    xs.sort_by(f64::total_cmp);
    xs.dedup();
    let (first, last) = (*xs.first()?, *xs.last()?);
    let is_log = first > 0.0 && last / first >= 20.0;
    let place = |x: f64| {
        if is_log {
            (x / first).ln() / (last / first).ln()
        } else {
            (x - first) / (last - first).max(f64::MIN_POSITIVE)
        }
    };
    let (x_scale, x_caption) = across.scaled(if is_log { (first * last).sqrt() } else { last });
    figure(title, &legend, 300, |area| {
        for (area, panel) in area.split_evenly((1, panels.len())).iter().zip(panels) {
            let ends =
                panel.series.iter().flatten().flat_map(|point| {
                    [point.y, point.interval.map_or(point.y, |interval| interval.1)]
                });
            let top = ends.fold(1e-9, f64::max) * 1.08;
            let (y_scale, y_caption) = panel.axis.scaled(top);
            let mut chart = ChartBuilder::on(area)
                .margin(8)
                .margin_right(16)
                .x_label_area_size(46)
                .y_label_area_size(58)
                .build_cartesian_2d(-0.06..1.06, 0.0..top / y_scale)?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_x_mesh()
                .x_labels(0)
                .max_light_lines(0)
                .bold_line_style(colour(9).mix(0.6))
                .y_labels(7)
                .y_label_formatter(&tick);
            let x_caption = format!("{x_caption}{}", if is_log { ", log" } else { "" });
            mesh.label_style(font(14))
                .axis_desc_style(font(15))
                .x_desc(x_caption)
                .y_desc(y_caption)
                .draw()?;
            // The x axis is labelled at the values that were run, as far as there is room.
            let mut taken_until = i32::MIN;
            for x in &xs {
                let (label, (at, y)) =
                    (tick(&(x / x_scale)), chart.backend_coord(&(place(*x), 0.0)));
                let (half, (left, top)) =
                    (text_width(&label) as i32 / 2 + 2, area.get_base_pixel());
                if at - half > taken_until {
                    area.draw_text(
                        &label,
                        &font(14).pos(Pos::new(HPos::Center, VPos::Top)),
                        (at - left, y - top + 8),
                    )?;
                    taken_until = at + half;
                }
            }
            for (index, points) in panel.series.iter().enumerate() {
                let (style, at) = (line_colour(index).stroke_width(2), |point: &Point| {
                    (place(point.x), point.y / y_scale)
                });
                if panel.axis.basis.is_some() {
                    chart.draw_series(DashedLineSeries::new(points.iter().map(at), 6, 4, style))?;
                } else {
                    chart.draw_series(LineSeries::new(points.iter().map(at), style))?;
                }
                let bar = |point: &Point| {
                    point.interval.map(|(low, high)| {
                        PathElement::new(
                            [low.max(0.0), high].map(|y| (place(point.x), y / y_scale)),
                            style,
                        )
                    })
                };
                chart.draw_series(points.iter().filter_map(bar))?;
                chart.draw_series(
                    points.iter().map(|point| Circle::new(at(point), 3, style.filled())),
                )?;
            }
        }
        Ok(())
    })
}

/// Points and their fitted line.
pub fn scatter(
    title: &str,
    axes: &[Axis; 2],
    points: &[(f64, f64)],
    line: crate::stats::Line,
) -> Option<String> {
    let range = |of: fn(&(f64, f64)) -> f64| {
        let (low, high) = points
            .iter()
            .map(of)
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let margin = 0.08 * (high - low).max(0.01);
        low - margin..high + margin
    };
    figure(title, &[], 300, |area| {
        let xs = range(|point| point.0);
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .x_label_area_size(46)
            .y_label_area_size(58)
            .build_cartesian_2d(xs.clone(), range(|point| point.1))?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(colour(9).mix(0.6))
            .y_labels(6)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick);
        mesh.label_style(font(14))
            .axis_desc_style(font(15))
            .x_desc(axes[0].scaled(1.0).1)
            .y_desc(axes[1].scaled(1.0).1)
            .draw()?;
        chart.draw_series(DashedLineSeries::new(
            [xs.start, xs.end].map(|x| (x, line.intercept + line.slope * x)),
            6,
            4,
            colour(1).stroke_width(2),
        ))?;
        chart.draw_series(points.iter().map(|point| Circle::new(*point, 4, colour(2).filled())))?;
        Ok(())
    })
}
