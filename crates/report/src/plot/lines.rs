//! Lines through points, each with its interval.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};

use super::axis::{Axis, Scale, tick};
use super::canvas::{Area, Chart, Drawn, Key, figure, pixel_of};
use super::style::{
    CAPTION_SIZE, DASH, DASH_GAP, LABEL_SIZE, STROKE, anchored_font, font, grid_colour,
    line_colour, text_width,
};

const HEIGHT: u32 = 300;
/// An x axis whose last value is this many times its first is logarithmic.
const WIDE_RANGE: f64 = 20.0;
/// The values take 0 to 1.
const X_RANGE: std::ops::Range<f64> = -0.06..1.06;
const HEADROOM: f64 = 1.08;
const LOWEST_TOP: f64 = 1e-9;
const POINT_RADIUS: i32 = 3;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// From low to high.
    pub interval: Option<(f64, f64)>,
}

/// One panel: for each series, its points in order.
pub struct Lines {
    pub axis: Axis,
    pub series: Vec<Vec<Point>>,
}

/// The x axis that all panels share.
struct Across {
    values: Vec<f64>,
    first: f64,
    last: f64,
    is_log: bool,
    scale: Scale,
}

impl Across {
    fn new(axis: &Axis, panels: &[Lines]) -> Option<Self> {
        let points = panels.iter().flat_map(|panel| panel.series.iter().flatten());
        let mut values: Vec<f64> = points.map(|point| point.x).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let first = *values.first()?;
        let last = *values.last()?;
        let is_log = first > 0.0 && last / first >= WIDE_RANGE;
        let mut scale = axis.scale(if is_log { (first * last).sqrt() } else { last });
        if is_log {
            scale.caption += ", log";
        }
        Some(Self { values, first, last, is_log, scale })
    }

    /// From 0 for the first value to 1 for the last.
    fn place(&self, x: f64) -> f64 {
        if self.is_log {
            (x / self.first).ln() / (self.last / self.first).ln()
        } else {
            (x - self.first) / (self.last - self.first).max(f64::MIN_POSITIVE)
        }
    }

    /// Labels the values that were run, as far as there is room.
    fn draw_labels(&self, chart: &Chart, area: &Area) -> Drawn {
        let style = anchored_font(LABEL_SIZE, HPos::Center, VPos::Top);
        let mut taken_until = i32::MIN;
        for value in &self.values {
            let label = tick(&(value / self.scale.unit));
            let half_width = text_width(&label) as i32 / 2 + 2;
            let (x, y) = pixel_of((self.place(*value), 0.0), chart, area);
            if x - half_width > taken_until {
                area.draw_text(&label, &style, (x, y + 8))?;
                taken_until = x + half_width;
            }
        }
        Ok(())
    }
}

/// Panels side by side over one x axis, which is logarithmic where its values span a wide range.
pub fn lines(title: &str, names: &[String], across: &Axis, panels: &[Lines]) -> Option<String> {
    let across = Across::new(across, panels)?;
    let mut legend = Vec::new();
    for (index, name) in names.iter().enumerate() {
        legend.push(Key { name, colour: line_colour(index) });
    }
    figure(title, &legend, HEIGHT, |area| {
        for (area, panel) in area.split_evenly((1, panels.len())).iter().zip(panels) {
            draw_panel(area, panel, &across)?;
        }
        Ok(())
    })
}

fn draw_panel(area: &Area, panel: &Lines, across: &Across) -> Drawn {
    let highest = |point: &Point| point.interval.map_or(point.y, |(_, high)| high.max(point.y));
    let top = panel.series.iter().flatten().map(highest).fold(LOWEST_TOP, f64::max) * HEADROOM;
    let scale = panel.axis.scale(top);
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_right(16)
        .x_label_area_size(46)
        .y_label_area_size(58)
        .build_cartesian_2d(X_RANGE, 0.0..top / scale.unit)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .x_labels(0)
        .max_light_lines(0)
        .bold_line_style(grid_colour())
        .y_labels(7)
        .y_label_formatter(&tick)
        .label_style(font(LABEL_SIZE))
        .axis_desc_style(font(CAPTION_SIZE))
        .x_desc(&across.scale.caption)
        .y_desc(&scale.caption)
        .draw()?;
    across.draw_labels(&chart, area)?;

    let at = |x: f64, y: f64| (across.place(x), y / scale.unit);
    for (index, points) in panel.series.iter().enumerate() {
        let style = line_colour(index).stroke_width(STROKE);
        let path = || points.iter().map(|point| at(point.x, point.y));
        // A figure that was not measured is dashed.
        if panel.axis.basis.is_some() {
            chart.draw_series(DashedLineSeries::new(path(), DASH, DASH_GAP, style))?;
        } else {
            chart.draw_series(LineSeries::new(path(), style))?;
        }
        for point in points {
            if let Some((low, high)) = point.interval {
                let ends = [at(point.x, low.max(0.0)), at(point.x, high)];
                chart.draw_series([PathElement::new(ends, style)])?;
            }
        }
        chart
            .draw_series(path().map(|centre| Circle::new(centre, POINT_RADIUS, style.filled())))?;
    }
    Ok(())
}
