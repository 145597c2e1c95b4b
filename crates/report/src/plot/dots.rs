//! Rows of dots, which show how values spread around 100%.

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Area, Drawn, draw_row_axis, figure_of_rows};
use super::style::{DEEP_BLUE, DOT_RADIUS};

const ROW_HEIGHT: u32 = 22;
/// The axis spans at least this.
const LOW_PERCENT: f64 = 99.0;
const HIGH_PERCENT: f64 = 101.0;
const MARGIN_SHARE: f64 = 0.05;
const OPACITY: f64 = 0.45;

/// One panel: for each row, its percentages.
pub struct Dots {
    pub axis: Axis,
    pub rows: Vec<Vec<f64>>,
}

pub fn dots(title: &str, labels: &[String], panels: &[Dots]) -> Option<String> {
    figure_of_rows(title, &[], labels, ROW_HEIGHT, panels, draw_panel)
}

fn draw_panel(area: &Area, panel: &Dots) -> Drawn {
    let low = panel.rows.iter().flatten().copied().fold(LOW_PERCENT, f64::min);
    let high = panel.rows.iter().flatten().copied().fold(HIGH_PERCENT, f64::max);
    let margin = MARGIN_SHARE * (high - low);
    let mut chart = ChartBuilder::on(area)
        .margin_left(14)
        .margin_right(20)
        .margin_bottom(8)
        .x_label_area_size(50)
        .build_cartesian_2d(low - margin..high + margin, panel.rows.len() as f64..0.0)?;
    draw_row_axis(&mut chart, panel.axis.caption())?;

    // A figure that was not measured is drawn as a ring.
    let style =
        if panel.axis.basis.is_some() { DEEP_BLUE.into() } else { DEEP_BLUE.mix(OPACITY).filled() };
    for (row, values) in panel.rows.iter().enumerate() {
        let y = row as f64 + 0.5;
        chart.draw_series(values.iter().map(|x| Circle::new((*x, y), DOT_RADIUS, style)))?;
    }
    Ok(())
}
