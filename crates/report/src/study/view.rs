//! The summary for people: a short page for the terminal, and a full one for `report.html`.

use std::collections::BTreeMap;

use wiretoll_phases::Phase;
use wiretoll_study::{Results, Status};
use wiretoll_units::Basis;
use wiretoll_units::show;

use super::{Measure, Metric, Row, Summary, distinct};
use crate::{Cell, Page, Table};

pub(super) const BYTES: Metric = Metric::BYTES;
pub(super) const TIME: Metric = Metric::TIME;
pub(super) const DEVICE_TIME: Metric = Metric::Whole(Measure::ModelledTime);
pub(super) const ENERGY: Metric = Metric::ENERGY;

impl Summary<'_> {
    pub fn short_page(&self, results: &Results) -> Page {
        let mut page = self.opening(results);
        if self.is_about_handshakes() {
            self.handshake_tables(&mut page, &results.primitives);
        } else {
            page.heading("Where it goes");
            page.table(self.folded_table());
        }
        self.published(&mut page, &results.published);
        self.small_print(&mut page);
        page
    }

    /// `power` is one trial's power over time, with its case.
    pub fn full_page(
        &self,
        results: &Results,
        power: Option<(&str, Vec<wiretoll_energy::Picture>)>,
    ) -> Page {
        let mut page = self.opening(results);
        self.small_print(&mut page);
        page.warnings(&self.warnings());
        self.published(&mut page, &results.published);
        self.ratio_plots(&mut page);
        self.energy_on_time_plot(&mut page);
        if self.is_about_handshakes() {
            self.handshake_tables(&mut page, &results.primitives);
            self.operation_details(&mut page, &results.primitives);
        }
        page.heading("Phase by phase");
        self.phase_plots(&mut page);
        for (title, measure) in
            [("Bytes", Measure::Bytes), ("Time", self.device_time()), ("Energy", Measure::Energy)]
        {
            if self.has(Metric::Whole(measure)) {
                page.heading(format!("{title} of each phase"));
                page.table(self.phase_table(measure));
            }
        }
        page.heading("Single trials");
        self.distribution_plot(&mut page);
        self.ladder_plot(&mut page);
        if let Some((case, pictures)) = power.filter(|(_, pictures)| !pictures.is_empty()) {
            page.paragraph(format!("The power during one trial of {case}:"));
            crate::power::add_pictures(&mut page, &pictures[..1]);
        }
        page.heading("CPU time on this machine");
        page.table(self.table(&[
            ("client", Metric::ClientCpu, true),
            ("client's process alone", Metric::ClientProcessCpu, false),
            ("server", Metric::ServerCpu, true),
        ]));
        page.heading("Set-up");
        if results.environment.lab == "imported" {
            page.paragraph(
                "These are imported measurements. To rebuild this report: wiretoll report FOLDER",
            );
            return page;
        }
        let environment = &results.environment;
        let stacks = environment.stacks.values().cloned().collect::<Vec<_>>().join(", ");
        let machine = format!(
            "{} {}, {} ({})",
            environment.os,
            environment.kernel,
            environment.cpu,
            show::counted(environment.cores as u64, "core")
        );
        let mut table = Table::new(["part", "what ran"]);
        for (part, what) in [
            ("wiretoll", &environment.wiretoll),
            ("lab", &environment.lab),
            ("TLS", &stacks),
            ("machine", &machine),
        ] {
            table.row([part, what].map(Cell::from));
        }
        page.table(table);
        page.paragraph("To repeat it, save this as study.toml and run: wiretoll run study.toml");
        page.code(&results.study_text);
        page
    }

    fn opening(&self, results: &Results) -> Page {
        let mut page = Page::new(
            [&results.name[..], &results.description]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(": "),
        );
        if let Some(answer) = self.answer() {
            page.lead(answer);
        }
        page.heading(self.conditions());
        let columns = [
            ("bytes", BYTES, true),
            ("time here", TIME, true),
            ("on device", DEVICE_TIME, false),
            ("energy", ENERGY, true),
            ("battery", Metric::Battery, false),
        ];
        page.table(self.table(&columns));
        if self.rows.iter().any(|row| row.params.is_tunnelled()) {
            page.heading("CPU time, with the kernel's work on each end's packets");
            page.table(self.table(&[
                ("client", Metric::ClientCpu, true),
                ("server", Metric::ServerCpu, true),
            ]));
        }
        if self.has_pages() {
            page.heading(
                "Pages: the round trip runs from a connection's start to its first answer",
            );
            page.table(self.table(&[
                ("servers", Metric::Servers, false),
                ("connections made", Metric::Connections, false),
                ("round trip", Metric::RoundTrip, true),
            ]));
            if let Some(line) = self.energy_on_time() {
                page.paragraph(line.sentence());
            }
        }
        if self.has(Metric::PhoneEnergy) {
            page.heading("The relay, on both devices");
            page.table(self.table(&[
                ("time", Metric::Whole(self.device_time()), true),
                ("device", ENERGY, true),
                ("phone", Metric::PhoneEnergy, false),
            ]));
        }
        if self.has(Metric::Sent) {
            page.heading("Datagrams");
            page.table(self.table(&[
                ("sent", Metric::Sent, false),
                ("lost on the link", Metric::LostOnLink, false),
                ("dropped by the device", Metric::LostInReceiver, false),
                ("received", Metric::Received, true),
                ("payload rate", Metric::ReceptionRate, true),
            ]));
        }
        page
    }

    /// The dearest and the cheapest case against the baseline.
    fn answer(&self) -> Option<String> {
        let is_vpn = self.rows.iter().any(|row| row.params.is_tunnelled());
        let (metric, noun) = match (self.has(ENERGY), is_vpn) {
            (true, _) => (ENERGY, "energy"),
            (_, true) if self.has(Metric::ClientCpu) => (Metric::ClientCpu, "client CPU"),
            _ => (BYTES, "bytes"),
        };
        let compared = || {
            self.rows
                .iter()
                .filter(|row| !self.is_baseline(row))
                .filter_map(|row| Some((self.ratio(row, metric)?.ratio, row)))
        };
        let (most, least) = (
            compared().max_by(|a, b| a.0.total_cmp(&b.0))?,
            compared().min_by(|a, b| a.0.total_cmp(&b.0))?,
        );
        let name = |row: &Row| match row.describe(&self.swept.iter().collect::<Vec<_>>()) {
            values if values.is_empty() => row.case.to_string(),
            values => format!("{} ({values})", row.case),
        };
        let noun =
            self.basis(metric).map_or(noun.into(), |basis| format!("{} {noun}", basis.name()));
        let clause = |(ratio, row): (f64, &Row)| {
            let noise = if self.ratio(row, metric).is_some_and(|ratio| ratio.is_noise()) {
                ", which is within the noise"
            } else {
                ""
            };
            let baseline =
                self.baseline_case(row).filter(|case| *case != row.case).unwrap_or("the baseline");
            format!("{} takes {ratio:.2} times the {noun} of {baseline}{noise}.", name(row))
        };
        Some(if std::ptr::eq(most.1, least.1) {
            clause(most)
        } else {
            format!("At worst, {} At best, {}", clause(most), clause(least))
        })
    }

    fn baseline_case(&self, row: &Row) -> Option<&str> {
        Some(self.rows[row.baseline?].case)
    }

    fn has_several_baselines(&self) -> bool {
        self.rows.iter().any(|row| row.params.baseline.is_some())
    }

    fn conditions(&self) -> String {
        let shared = |key: &str| {
            self.rows.first().map(|first| first.value(key)).filter(|value| {
                !value.is_empty() && self.rows.iter().all(|row| row.value(key) == *value)
            })
        };
        let parts = [
            shared("size").map(|size| format!("{size} each")),
            shared("rate").map(String::from).or(self
                .rows
                .iter()
                .all(|row| row.params.rate.is_none())
                .then(|| "no rate limit".into())),
            shared("rtt").filter(|rtt| *rtt != "0 s").map(|rtt| format!("{rtt} round trip")),
            shared("loss").filter(|loss| *loss != "0%").map(|loss| format!("{loss} loss")),
            shared("lab").map(|lab| format!("{lab} lab")),
            shared("meter")
                .map(|_| "metered".into())
                .filter(|_| !self.has(DEVICE_TIME))
                .or(shared("device").map(|device| format!("priced on {device}"))),
        ];
        let trials = self.rows.iter().map(|row| row.ok.len()).max().unwrap_or(0);
        format!(
            "Mean of {}: {}",
            show::counted(trials as u64, "trial"),
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        )
    }

    /// A table that starts with each row's swept values and case.
    pub(super) fn keyed_table(
        &self,
        header: impl IntoIterator<Item = String>,
        cells: impl Fn(&Row) -> Vec<Cell>,
    ) -> Table {
        let mut table = Table::new(self.swept.iter().cloned().chain(["case".into()]).chain(header));
        for row in self.groups().into_iter().flatten() {
            let swept = self
                .swept
                .iter()
                .map(|key| Cell { text: row.value(key).into(), value: row.params.number(key) });
            let case = format!(
                "{}{}",
                row.case,
                if row.params.weakness().is_some() { " (insecure)" } else { "" }
            );
            table.row(swept.chain([case.into()]).chain(cells(row)));
        }
        table
    }

    pub(super) fn title(&self, title: &str, metric: Metric) -> String {
        title.chars().chain(self.basis(metric).map(Basis::mark)).collect()
    }

    /// Each column is a title, a metric, and whether its ratio is shown too.
    fn table(&self, columns: &[(&str, Metric, bool)]) -> Table {
        let header = columns.iter().flat_map(|(title, metric, _)| {
            [self.title(title, *metric), self.title("ratio", *metric)]
        });
        self.keyed_table(header.chain(["ratios to".into(), "trials".into()]), |row| {
            let figures = columns.iter().flat_map(|&(_, metric, is_compared)| {
                let ratio =
                    self.ratio(row, metric).filter(|_| is_compared && !self.is_baseline(row));
                let ratio = ratio.map(|ratio| {
                    Cell::figure(
                        format!("{}{:.2}×", if ratio.is_noise() { "≈" } else { "" }, ratio.ratio),
                        ratio.ratio,
                    )
                });
                [mean_cell(row, metric, is_compared), ratio.unwrap_or_default()]
            });
            let trouble = match (row.failed(), row.others.len()) {
                (0, 0) => String::new(),
                (0, _) => "unsupported".into(),
                (failed, others) => format!("{failed} of {} failed", others + row.ok.len()),
            };
            let baseline = self
                .baseline_case(row)
                .filter(|_| self.has_several_baselines() && !self.is_baseline(row));
            figures.chain([baseline.unwrap_or("").into(), trouble.into()]).collect()
        })
    }

    pub(crate) fn device_time(&self) -> Measure {
        if self.has(DEVICE_TIME) { Measure::ModelledTime } else { Measure::Time }
    }

    /// The handshake and the data, and everything around them folded into one.
    fn folded_table(&self) -> Table {
        let groups: [(&str, &[Phase]); 3] = [
            ("handshake", &[Phase::Handshake]),
            ("data", &[Phase::Data]),
            ("the rest", &[Phase::Connect, Phase::Idle, Phase::Close]),
        ];
        let measures = [Measure::Bytes, self.device_time(), Measure::Energy];
        let header = groups.iter().flat_map(|(name, phases)| {
            [name, "time", "energy"]
                .into_iter()
                .zip(measures)
                .map(|(title, measure)| self.title(title, Metric::Of(phases[0], measure)))
        });
        self.keyed_table(header, |row| {
            let cell = |phases: &[Phase], measure| {
                let around = [Metric::StartupEnergy, Metric::TailEnergy]
                    .into_iter()
                    .filter(|_| phases.len() > 1 && measure == Measure::Energy);
                let sum: Option<f64> = phases
                    .iter()
                    .map(|phase| Metric::Of(*phase, measure))
                    .chain(around)
                    .map(|metric| row.mean(metric))
                    .sum();
                Cell::of(Metric::Whole(measure).dimension(), sum.filter(|sum| *sum > 0.0))
            };
            groups
                .iter()
                .flat_map(|(_, phases)| measures.map(|measure| cell(phases, measure)))
                .collect()
        })
    }

    fn phase_table(&self, measure: Measure) -> Table {
        let around = [("start-up", Metric::StartupEnergy), ("radio tail", Metric::TailEnergy)]
            .into_iter()
            .filter(|_| measure == Measure::Energy);
        let columns: Vec<_> = Phase::ALL
            .into_iter()
            .map(|phase| (phase.name(), Metric::Of(phase, measure)))
            .chain(around)
            .collect();
        self.keyed_table(columns.iter().map(|(title, metric)| self.title(title, *metric)), |row| {
            columns
                .iter()
                .map(|(_, metric)| {
                    Cell::of(metric.dimension(), row.mean(*metric).filter(|mean| *mean > 0.0))
                })
                .collect()
        })
    }

    fn small_print(&self, page: &mut Page) {
        let has_noise = self.rows.iter().any(|row| {
            [BYTES, TIME, ENERGY]
                .iter()
                .any(|metric| self.ratio(row, *metric).is_some_and(|ratio| ratio.is_noise()))
        });
        let noise = if has_noise { "; ≈ marks one within the noise" } else { "" };
        let baseline = self
            .rows
            .first()
            .filter(|_| !self.has_several_baselines())
            .map_or("each case's own baseline", |row| row.case);
        page.note(format!("± is the 95% interval. Ratios are to {baseline}{noise}. Bytes count both directions, with all headers."));
        let energies = || {
            self.rows
                .iter()
                .flat_map(|row| row.ok.first())
                .filter_map(|trial| trial.energy.as_ref())
        };
        if self.basis(TIME) == Some(Basis::Emulated) {
            page.note(
                "^ Emulated: one CPU runs both ends and the link, at one instruction a nanosecond.",
            );
        }
        if self.has(DEVICE_TIME) {
            let extrapolated =
                distinct(energies().flat_map(|energy| &energy.extrapolated).map(String::as_str));
            let assumptions =
                distinct(energies().flat_map(|energy| &energy.assumptions).map(String::as_str));
            page.note("* Modelled, not measured: the profile's CPU and radio, with the device's slower computing added.");
            crate::capture::profile_caveats(page, &extrapolated, &assumptions);
        }
        let doubts = self.rows.iter().flat_map(|row| &row.ok).flat_map(|trial| &trial.warnings);
        for doubt in distinct(doubts.map(|doubt| {
            doubt
                .split_once(".csv: ")
                .map_or(("Warning", &doubt[..]), |(_, doubt)| ("The meter", doubt))
        }))
        .into_iter()
        .take(4)
        {
            page.note(format!("{}: {}.", doubt.0, doubt.1));
        }
        for why in distinct(self.rows.iter().filter_map(|row| row.params.weakness())) {
            page.note(format!("Insecure, and run only to be measured: {why}."));
        }
        let mut troubles: BTreeMap<_, u64> = BTreeMap::new();
        for trial in self.rows.iter().flat_map(|row| &row.others) {
            *troubles
                .entry((
                    &trial.case,
                    trial.status == Status::Failed,
                    trial.reason.as_deref().unwrap_or(""),
                ))
                .or_default() += 1;
        }
        for ((case, has_failed, reason), count) in troubles.into_iter().take(20) {
            page.note(format!(
                "{case}: {} {}: {reason}",
                show::counted(count, "trial"),
                if has_failed { "failed" } else { "unsupported" }
            ));
        }
    }
}

fn mean_cell(row: &Row, metric: Metric, with_interval: bool) -> Cell {
    let Some(stats) = row.stats(metric) else { return Cell::default() };
    let margin = stats
        .margin()
        .filter(|_| with_interval && stats.mean > 0.0)
        .map(|margin| 100.0 * margin / stats.mean);
    let margin = margin.map(|percent| {
        if percent < 9.95 { format!(" ±{percent:.1}%") } else { format!(" ± {percent:.0}%") }
    });
    Cell::figure(metric.dimension().show(stats.mean) + &margin.unwrap_or_default(), stats.mean)
}
