//! Stacked bars.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};
use wiretoll_energy::Range;

use super::axis::Axis;
use super::canvas::{Area, Drawn, Key, draw_row_axis, figure_of_rows};
use super::style::{LABEL_SIZE, anchored_font, fill_colour};

const ROW_HEIGHT: u32 = 24;
/// Where a bar lies within its row.
const BAR_TOP: f64 = 0.15;
const BAR_BOTTOM: f64 = 0.85;
/// And the ends of its range.
const CAP_TOP: f64 = 0.3;
const CAP_BOTTOM: f64 = 0.7;
/// The pixels that a bar's total needs behind it.
const TOTAL_WIDTH: f64 = 62.0;
const MARGIN_LEFT: u32 = 8;
const MARGIN_RIGHT: u32 = 14;
const SHORTEST_AXIS: f64 = 1e-9;

/// One panel: for each bar, the size of each part.
pub struct Stacks {
    pub axis: Axis,
    pub bars: Vec<Vec<f64>>,
    /// For each bar, the range of its total if that is modelled.
    pub ranges: Vec<Option<Range>>,
}

/// Panels side by side, which share their bars' labels and their parts' names.
pub fn stacked(
    title: &str,
    labels: &[String],
    parts: &[&str],
    panels: &[Stacks],
) -> Option<String> {
    let mut legend = Vec::new();
    for (part, name) in parts.iter().enumerate() {
        let mut bars = panels.iter().flat_map(|panel| &panel.bars);
        if bars.any(|bar| bar.get(part).is_some_and(|size| *size > 0.0)) {
            legend.push(Key { name, colour: fill_colour(part) });
        }
    }
    figure_of_rows(title, &legend, labels, ROW_HEIGHT, panels, draw_panel)
}

fn draw_panel(area: &Area, panel: &Stacks) -> Drawn {
    let totals = panel.bars.iter().map(|bar| bar.iter().sum::<f64>());
    let highs = panel.ranges.iter().flatten().map(|range| range.high);
    let largest = totals.chain(highs).fold(f64::MIN_POSITIVE, f64::max);
    let scale = panel.axis.scale(largest);
    let (width, _) = area.dim_in_pixel();
    let bar_width = f64::from(width) - f64::from(MARGIN_LEFT + MARGIN_RIGHT) - TOTAL_WIDTH;
    let room = 1.0 + TOTAL_WIDTH / bar_width.max(TOTAL_WIDTH);
    let right = (room * largest / scale.unit).max(SHORTEST_AXIS);
    let mut chart = ChartBuilder::on(area)
        .margin_left(MARGIN_LEFT)
        .margin_right(MARGIN_RIGHT)
        .margin_bottom(8)
        .x_label_area_size(50)
        .build_cartesian_2d(0.0..right, panel.bars.len() as f64..0.0)?;
    draw_row_axis(&mut chart, scale.caption)?;

    // A figure that was not measured is drawn pale, with an outline.
    let opacity = if panel.axis.basis.is_some() { 0.5 } else { 1.0 };
    for (row, bar) in panel.bars.iter().enumerate() {
        if bar.is_empty() {
            continue;
        }
        let y = row as f64;
        let mut x = 0.0;
        for (part, size) in bar.iter().enumerate() {
            if *size > 0.0 {
                let corners = [(x, y + BAR_TOP), (x + size / scale.unit, y + BAR_BOTTOM)];
                let colour = fill_colour(part);
                let fill = Rectangle::new(corners, colour.mix(opacity).filled());
                chart.draw_series([fill, Rectangle::new(corners, colour)])?;
                x += size / scale.unit;
            }
        }
        let total = format!("\u{a0}{}", panel.axis.dimension.show(x * scale.unit));
        if let Some(Some(range)) = panel.ranges.get(row) {
            let (low, high) = (range.low / scale.unit, range.high / scale.unit);
            let cap = |x: f64| [(x, y + CAP_TOP), (x, y + CAP_BOTTOM)];
            let lines = [cap(low), [(low, y + 0.5), (high, y + 0.5)], cap(high)];
            chart.draw_series(lines.map(|line| PathElement::new(line, BLACK)))?;
            x = x.max(high);
        }
        let style = anchored_font(LABEL_SIZE, HPos::Left, VPos::Center);
        chart.draw_series([Text::new(total, (x, y + 0.5), style)])?;
    }
    Ok(())
}
