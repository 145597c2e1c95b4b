//! What plots share: a title, a legend, and rows with their labels beside them.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};
use wiretoll_units::printable;

use super::axis::tick;
use super::style::{CAPTION_SIZE, LABEL_SIZE, anchored_font, font, grid_colour, text_width};

const WIDTH: u32 = 1100;
const NARROW_WIDTH: u32 = 380;
pub const LEFT_EDGE: u32 = 10;
const TITLE_SIZE: u32 = 18;
const LEGEND_ROW: u32 = 22;
const LEGEND_TOP: u32 = 6;
/// The side of a key's coloured square.
const SWATCH: i32 = 12;

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> =
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Drawn = Result<(), Box<dyn std::error::Error>>;

/// What a plot is laid out for.
#[derive(Clone, Copy, PartialEq)]
pub enum Screen {
    Wide,
    Narrow,
}

impl Screen {
    pub(super) fn width(self) -> u32 {
        match self {
            Self::Wide => WIDTH,
            Self::Narrow => NARROW_WIDTH,
        }
    }
}

/// An entry of a legend.
pub struct Key<'a> {
    pub name: &'a str,
    pub colour: RGBColor,
}

/// Draws a title and a legend, and lets `draw` fill the `height` beneath. `None` if that fails.
pub fn figure(
    title: &str,
    legend: &[Key],
    height: u32,
    draw: impl FnOnce(&Area) -> Drawn,
) -> Option<String> {
    figure_for(Screen::Wide, title, legend, height, draw)
}

pub fn figure_for(
    screen: Screen,
    title: &str,
    legend: &[Key],
    height: u32,
    draw: impl FnOnce(&Area) -> Drawn,
) -> Option<String> {
    let (corners, head_height) = lay_out(legend, screen);
    let paint = |root: Area| -> Drawn {
        root.fill(&WHITE)?;
        let bold = ("sans-serif", TITLE_SIZE, FontStyle::Bold).into_text_style(&root);
        root.draw_text(&printable(title), &bold, (LEFT_EDGE as i32, 5))?;
        for (key, (x, y)) in legend.iter().zip(corners) {
            root.draw(&Rectangle::new([(x, y), (x + SWATCH, y + SWATCH)], key.colour.filled()))?;
            root.draw_text(&printable(key.name), &font(CAPTION_SIZE), (x + SWATCH + 5, y + 1))?;
        }
        draw(&root.margin(head_height, 0, 0, 0))?;
        Ok(root.present()?)
    };
    let mut svg = String::new();
    let size = (screen.width(), head_height + height);
    paint(SVGBackend::with_string(&mut svg, size).into_drawing_area()).ok()?;
    Some(svg)
}

/// Each key's top left corner, and the height that the title and the legend take.
fn lay_out(legend: &[Key], screen: Screen) -> (Vec<(i32, i32)>, u32) {
    const SWATCH_ROOM: u32 = 20;
    const GAP: u32 = 14;
    let mut x = LEFT_EDGE;
    let mut y = LEGEND_TOP + LEGEND_ROW;
    let mut corners = Vec::new();
    for key in legend {
        let width = SWATCH_ROOM + text_width(key.name);
        if x + width > screen.width() {
            x = LEFT_EDGE;
            y += LEGEND_ROW;
        }
        corners.push((x as i32, y as i32));
        x += width + GAP;
    }
    (corners, y + LEGEND_ROW)
}

/// A figure of panels side by side, whose rows are labelled at the left.
pub fn figure_of_rows<Panel>(
    title: &str,
    legend: &[Key],
    labels: &[String],
    row_height: u32,
    panels: &[Panel],
    draw: impl Fn(&Area, &Panel) -> Drawn,
) -> Option<String> {
    const LABEL_MARGIN: u32 = 20;
    const AXIS_HEIGHT: u32 = 58;
    const MOST_LETTERS: usize = 73;
    let labels: Vec<String> = labels.iter().map(|label| shortened(label, MOST_LETTERS)).collect();
    let label_width = labels.iter().map(|label| text_width(label)).max()? + LABEL_MARGIN;
    figure(title, legend, row_height * labels.len() as u32 + AXIS_HEIGHT, |area| {
        let (names, rest) = area.split_horizontally(label_width);
        let style = anchored_font(CAPTION_SIZE, HPos::Right, VPos::Center);
        let (width, _) = names.dim_in_pixel();
        for (index, label) in (0..).zip(&labels) {
            let middle = row_height * index + row_height / 2;
            names.draw_text(label, &style, (width as i32 - 4, middle as i32))?;
        }
        for (area, panel) in rest.split_evenly((1, panels.len().max(1))).iter().zip(panels) {
            draw(area, panel)?;
        }
        Ok(())
    })
}

/// Leaves room for a plot. A long label loses its middle, since its ends tell it from others.
pub fn shortened(label: &str, most_letters: usize) -> String {
    let kept = most_letters.saturating_sub(1) / 2;
    let mut letters: Vec<char> = printable(label).chars().collect();
    if letters.len() > most_letters {
        letters.splice(kept..letters.len() - kept, ['…']);
    }
    letters.into_iter().collect()
}

/// The one axis of a panel whose rows are labelled beside it.
pub fn draw_row_axis(chart: &mut Chart, caption: String) -> Drawn {
    chart
        .configure_mesh()
        .disable_y_mesh()
        .disable_y_axis()
        .max_light_lines(0)
        .bold_line_style(grid_colour())
        .x_labels(6)
        .x_label_formatter(&tick)
        .label_style(font(LABEL_SIZE))
        .axis_desc_style(font(CAPTION_SIZE))
        .x_desc(caption)
        .draw()?;
    Ok(())
}

/// The pixel of `area` at which a chart on it has `point`.
pub fn pixel_of(point: (f64, f64), chart: &Chart, area: &Area) -> (i32, i32) {
    let (x, y) = chart.backend_coord(&point);
    let (left, top) = area.get_base_pixel();
    (x - left, y - top)
}
