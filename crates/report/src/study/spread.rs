//! Plots of single trials: how their figures spread, and one handshake message by message.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use wiretoll_phases::Side;
use wiretoll_study::ConnectionRecord;
use wiretoll_units::show::{self, Dimension};
use wiretoll_units::{Basis, printable};

use super::view::{ENERGY, TIME};
use super::{Metric, Row, Summary};
use crate::Page;
use crate::plot::{self, Axis, colour, font};

const MAX_ROWS: usize = 48;
const MAX_DOTS: usize = 200;
const MAX_LADDERS: usize = 4;
const ROW: u32 = 22;

impl Summary<'_> {
    pub(super) fn distribution_plot(&self, page: &mut Page) {
        let rows: Vec<&Row> = self
            .groups()
            .into_iter()
            .flatten()
            .filter(|row| row.ok.len() > 1)
            .take(MAX_ROWS)
            .collect();
        let is_metered = self.has(ENERGY) && self.basis(ENERGY).is_none();
        let panels = [
            ("time", TIME),
            if is_metered { ("energy", ENERGY) } else { ("client's CPU", Metric::ClientCpu) },
        ];
        let panels: Vec<_> = panels.into_iter().filter(|(_, metric)| self.has(*metric)).collect();
        let labels = plot::fitted(&self.names(&rows).1);
        let Some(label_width) = labels.iter().map(|label| plot::text_width(label) + 20).max()
        else {
            return;
        };
        let svg = plot::figure(
            "Each trial, as a share of its case's median",
            &[],
            ROW * rows.len() as u32 + 58,
            |area| {
                let (names, rest) = area.split_horizontally(label_width);
                plot::row_labels(&names, &labels, ROW)?;
                for (area, (title, metric)) in
                    rest.split_evenly((1, panels.len().max(1))).iter().zip(&panels)
                {
                    let shares = |(index, row): (usize, &&Row)| {
                        let median = row.stats(*metric).map_or(0.0, |stats| stats.median);
                        row.values(*metric)
                            .into_iter()
                            .take(MAX_DOTS)
                            .map(move |value| (100.0 * value / median, index as f64 + 0.5))
                            .filter(|dot| dot.0.is_finite())
                    };
                    let dots: Vec<_> = rows.iter().enumerate().flat_map(shares).collect();
                    let (low, high) = dots.iter().fold((99.0f64, 101.0f64), |(low, high), dot| {
                        (low.min(dot.0), high.max(dot.0))
                    });
                    let room = 0.05 * (high - low);
                    let mut chart = ChartBuilder::on(area)
                        .margin_left(14)
                        .margin_right(20)
                        .margin_bottom(8)
                        .x_label_area_size(50)
                        .build_cartesian_2d(low - room..high + room, rows.len() as f64..0.0)?;
                    let caption =
                        Axis::new(*title, Dimension::Percent, self.basis(*metric)).scaled(1.0).1;
                    plot::row_axis(&mut chart, caption)?;
                    let style = if self.basis(*metric).is_some() {
                        colour(2).into()
                    } else {
                        colour(2).mix(0.45).filled()
                    };
                    chart.draw_series(dots.iter().map(|dot| Circle::new(*dot, 4, style)))?;
                }
                Ok(())
            },
        );
        page.plot("distributions", svg);
    }

    /// The first few handshakes that differ in their messages.
    pub(super) fn ladder_plot(&self, page: &mut Page) {
        let kinds = |connection: &ConnectionRecord| {
            connection
                .handshake
                .iter()
                .flat_map(|handshake| &handshake.messages)
                .map(|message| message.kind.clone())
                .collect::<Vec<_>>()
        };
        let mut shown: Vec<(String, &ConnectionRecord)> = Vec::new();
        for (row, connection) in
            self.rows.iter().filter_map(|row| Some((row, row.ok.first()?.connections.first()?)))
        {
            if shown.len() < MAX_LADDERS
                && !kinds(connection).is_empty()
                && shown.iter().all(|(_, other)| kinds(other) != kinds(connection))
            {
                let mutual = if connection.mutual == Some(true) && !row.case.contains("mutual") {
                    ", mutual"
                } else {
                    ""
                };
                let mut name = format!("{}{mutual}", row.case);
                if shown.iter().any(|(other, _)| *other == name) {
                    name =
                        format!("{name}, {}", row.describe(&self.swept.iter().collect::<Vec<_>>()));
                }
                shown.push((name, connection));
            }
        }
        let Some(steps) = shown.iter().map(|(_, connection)| kinds(connection).len() as u32).max()
        else {
            return;
        };
        let legend = [("from the client".into(), colour(2)), ("from the server".into(), colour(1))];
        let svg = plot::figure(
            "One trial's handshake, with each message's size and its time from the start",
            &legend,
            30 * steps + 36,
            |area| {
                for (area, (case, connection)) in
                    area.split_evenly((1, shown.len().max(2))).iter().zip(&shown)
                {
                    let (right, centred) = (
                        area.dim_in_pixel().0 as i32 - 14,
                        font(14).pos(Pos::new(HPos::Center, VPos::Bottom)),
                    );
                    area.draw_text(
                        &printable(case).chars().take(34).collect::<String>(),
                        &font(16).pos(Pos::new(HPos::Center, VPos::Top)),
                        (right / 2 + 7, 2),
                    )?;
                    let mark = |field: &str| {
                        connection
                            .basis
                            .get(field)
                            .copied()
                            .map(Basis::mark)
                            .map(String::from)
                            .unwrap_or_default()
                    };
                    for (step, message) in (0..)
                        .zip(connection.handshake.iter().flat_map(|handshake| &handshake.messages))
                    {
                        let (y, (from, to, back, ink)) = (
                            50 + 30 * step,
                            if message.from == Side::Client {
                                (14, right, -8, colour(2))
                            } else {
                                (right, 14, 8, colour(1))
                            },
                        );
                        area.draw(&PathElement::new([(from, y), (to, y)], ink.stroke_width(2)))?;
                        area.draw(&Polygon::new(
                            [(to, y), (to + back, y - 4), (to + back, y + 4)],
                            ink,
                        ))?;
                        let size = message.bytes.map_or("?".into(), |bytes| {
                            show::bytes(bytes.into()) + &mark("handshake.messages")
                        });
                        let label = format!(
                            "{}, {size}, {}{}",
                            printable(&message.kind),
                            show::seconds(message.at_s - connection.start_s),
                            mark("duration_s")
                        );
                        area.draw_text(&label, &centred, (right / 2 + 7, y - 4))?;
                    }
                }
                Ok(())
            },
        );
        page.plot("ladder", svg);
    }
}
