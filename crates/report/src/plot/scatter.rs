//! Points and their fitted line.

use std::ops::Range;

use plotters::prelude::*;
use wiretoll_decide::stats::Line;

use super::axis::{Axis, tick};
use super::canvas::figure;
use super::style::{
    CAPTION_SIZE, DASH, DASH_GAP, DEEP_BLUE, DOT_RADIUS, LABEL_SIZE, STROKE, VERMILION, font,
    grid_colour,
};

const HEIGHT: u32 = 300;

pub fn scatter(
    title: &str,
    x_axis: &Axis,
    y_axis: &Axis,
    points: &[(f64, f64)],
    line: Line,
) -> Option<String> {
    let (xs, ys): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    let x_range = range_around(&xs);
    figure(title, &[], HEIGHT, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .x_label_area_size(46)
            .y_label_area_size(58)
            .build_cartesian_2d(x_range.clone(), range_around(&ys))?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(grid_colour())
            .y_labels(6)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .label_style(font(LABEL_SIZE))
            .axis_desc_style(font(CAPTION_SIZE))
            .x_desc(x_axis.caption())
            .y_desc(y_axis.caption())
            .draw()?;
        let ends = [x_range.start, x_range.end].map(|x| (x, line.intercept + line.slope * x));
        let stroke = VERMILION.stroke_width(STROKE);
        chart.draw_series(DashedLineSeries::new(ends, DASH, DASH_GAP, stroke))?;
        let dot = |point: &(f64, f64)| Circle::new(*point, DOT_RADIUS, DEEP_BLUE.filled());
        chart.draw_series(points.iter().map(dot))?;
        Ok(())
    })
}

fn range_around(values: &[f64]) -> Range<f64> {
    const MARGIN_SHARE: f64 = 0.08;
    const NARROWEST: f64 = 0.01;
    let low = values.iter().copied().fold(f64::MAX, f64::min);
    let high = values.iter().copied().fold(f64::MIN, f64::max);
    let margin = MARGIN_SHARE * (high - low).max(NARROWEST);
    low - margin..high + margin
}
