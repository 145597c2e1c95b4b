//! Ranks a study's cases for a goal. What is broken or unprotected is never recommended.

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_phases::Security;
use wiretoll_study::{Credential, Params, Resume, Version};

use super::outlook::Schedule;
use super::{Finding, Outlook, Saving};
use crate::{Cell, Page, Table};
use wiretoll_decide::{
    Measure, Metric,
    study::{Row, Summary},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    ForwardSecrecy,
    Mutual,
    PostQuantum,
}

impl Need {
    /// What is lacking, if these parameters do not meet it.
    fn unmet_by(self, params: &Params) -> Option<&'static str> {
        let resume = params.resume.unwrap_or_default();
        // An imported capture names the group of a static key too.
        let has_fresh_keys = params.group.is_some()
            && params.suite().is_some_and(|suite| suite.has_forward_secrecy())
            && resume != Resume::ZeroRtt
            && (resume == Resume::None || params.version == Some(Version::V1_3));
        let (is_met, lack) = match self {
            Self::ForwardSecrecy => (
                has_fresh_keys || params.negotiates() || params.security == Security::Wireguard,
                "no forward secrecy",
            ),
            Self::Mutual => (
                params.mutual == Some(true)
                    || params.certificate == Some(Credential::Psk)
                    || params.is_tunnelled(),
                "no mutual authentication",
            ),
            Self::PostQuantum => (
                params.group.as_deref().is_some_and(|group| group.contains("MLKEM")),
                "no post-quantum key exchange",
            ),
        };
        (!is_met).then_some(lack)
    }
}

#[derive(Serialize)]
pub struct Ranked {
    pub case: String,
    pub name: String,
    /// The swept values that it shares with those that it is ranked among.
    pub among: String,
    /// `None` for one that is ruled out.
    pub rank: Option<usize>,
    pub value: Option<f64>,
    pub basis: Option<wiretoll_units::Basis>,
    pub ruled_out: Option<&'static str>,
    pub within_noise_of_best: bool,
    pub outlook: Option<Outlook>,
}

#[derive(Serialize)]
pub struct Ranking {
    pub schema: u32,
    pub goal: String,
    pub findings: Vec<Finding>,
    pub ranking: Vec<Ranked>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    metric: Metric,
}

pub struct Wishes<'a> {
    /// By default energy, or without it bytes.
    pub goal: Option<Metric>,
    pub needs: &'a [Need],
    pub every_s: Option<f64>,
    /// The profile, and the same trials as priced on its extremes.
    pub device: Option<(&'a Profile, Option<[&'a Summary<'a>; 2]>)>,
}

const ENERGY: Metric = Metric::Whole(Measure::Energy);
const BYTES: Metric = Metric::Whole(Measure::Bytes);

fn tradeoff(params: &Params) -> &'static str {
    match params.resume.unwrap_or_default() {
        Resume::ZeroRtt => {
            "Early data can be replayed, so that it suits only requests that may run twice."
        }
        _ if params.is_relayed() => {
            "The phone reads everything, and Bluetooth's own encryption protects the last hop."
        }
        _ if Need::ForwardSecrecy.unmet_by(params).is_some() => {
            "It has no forward secrecy: a key that leaks later opens recorded traffic."
        }
        _ if params.certificate == Some(Credential::Psk) => {
            "Each device needs a secret of its own, which the server holds too."
        }
        Resume::None => "None among these cases, by the needs that were given.",
        _ => "A ticket links a device's connections, and the first one is a full handshake.",
    }
}

impl Ranking {
    /// An error says which figure is missing.
    pub fn of(summary: &Summary, wishes: &Wishes) -> Result<Self, String> {
        let time = Metric::Whole(summary.device_time());
        let metric = wishes
            .goal
            .map(|goal| if goal == Metric::Whole(Measure::Time) { time } else { goal })
            .unwrap_or(if summary.has(ENERGY) { ENERGY } else { BYTES });
        if !summary.has(metric) {
            return Err(format!(
                "its trials have no {}; add --device, or choose another --goal",
                metric.key()
            ));
        }
        let mut all = Self {
            schema: 1,
            goal: metric.key(),
            findings: Vec::new(),
            ranking: Vec::new(),
            warnings: summary.warnings(),
            metric,
        };
        let (battery_j, idle_w) = wishes
            .device
            .map_or((None, None), |(profile, _)| (profile.battery_j(), profile.idle_w()));
        wishes.every_s.inspect(|_| Schedule::warn_of_gaps(battery_j, idle_w, &mut all.warnings));
        let outlook = |row: &Row| {
            let index = summary.rows.iter().position(|other| std::ptr::eq(other, row))?;
            let factor =
                |other: &Summary| Some(other.rows.get(index)?.mean(ENERGY)? / row.mean(ENERGY)?);
            let extremes = wishes
                .device
                .and_then(|(_, extremes)| Some([factor(extremes?[0])?, factor(extremes?[1])?]));
            let schedule = Schedule {
                every_s: wishes.every_s?,
                bytes: row.mean(BYTES)?,
                net_j: row.mean(ENERGY),
                idle_w: idle_w.unwrap_or(0.0),
                battery_j,
                extremes,
            };
            Some(schedule.after(Saving::default()))
        };
        let obstacle = |row: &Row| {
            let unprotected = matches!(row.params.security, Security::None | Security::Unknown)
                .then_some("not protected");
            let unmet = wishes.needs.iter().find_map(|need| need.unmet_by(row.params));
            unprotected
                .or(row.params.weakness())
                .or(unmet)
                .or(row.mean(metric).is_none().then_some("no trial has the figure"))
        };
        for rows in summary.alternatives() {
            let wiretoll_decide::study::Names { shared: among, own: names } = summary.names(&rows);
            let mut rows: Vec<_> = rows.into_iter().zip(names).collect();
            let first = rows
                .iter()
                .find(|(row, _)| {
                    row.params.security != Security::None && row.mean(metric).is_some()
                })
                .cloned();
            let order = |row: &Row| {
                (
                    obstacle(row).is_some(),
                    row.mean(metric).map_or(f64::MAX, |mean| metric.sign() * mean),
                )
            };
            rows.sort_by(|a, b| {
                order(a.0).partial_cmp(&order(b.0)).unwrap_or(std::cmp::Ordering::Equal)
            });
            let best = rows.first().filter(|(row, _)| obstacle(row).is_none());
            for (index, (row, name)) in rows.iter().enumerate() {
                let (ruled_out, ratio) = (
                    obstacle(row),
                    best.and_then(|(best, _)| row.stats(metric)?.over(&*best.stats(metric)?)),
                );
                let (rank, within_noise_of_best) = (
                    ruled_out.is_none().then_some(index + 1),
                    index > 0 && ratio.is_some_and(|ratio| ratio.is_noise()),
                );
                let (case, name, among) = (row.case.into(), name.clone(), among.clone());
                all.ranking.push(Ranked {
                    case,
                    name,
                    among,
                    rank,
                    value: row.mean(metric),
                    basis: row.basis(metric),
                    ruled_out,
                    within_noise_of_best,
                    outlook: outlook(row),
                });
            }
            let Some(((best, name), (first, first_name))) = best.zip(first) else { continue };
            let less = |metric| Some(first.mean(metric)? - best.mean(metric)?);
            let saves = Saving {
                bytes: less(BYTES).unwrap_or(0.0),
                time_s: less(time).unwrap_or(0.0),
                energy_j: less(ENERGY),
            };
            let place = if among.is_empty() { String::new() } else { format!(" at {among}") };
            let against = if *name == first_name {
                String::new()
            } else {
                format!(" Its saving is against {first_name}, the first protected case.")
            };
            let extreme = if metric.sign() < 0.0 { "most" } else { "least" };
            let message =
                format!("For the {extreme} {}{place}, pick {name}.{against}", metric.key());
            let basis = [("saves.time_s", time), ("saves.energy_j", ENERGY)]
                .into_iter()
                .filter_map(|(field, metric)| Some((field.into(), best.basis(metric)?)));
            all.findings.push(Finding {
                after: outlook(best),
                basis: basis.collect(),
                ..Finding::new("best-case", "both", message, tradeoff(best.params), vec![saves])
            });
        }
        Ok(all)
    }

    pub fn page(&self, name: &str) -> Page {
        let mut page = Page::new(name);
        if self.findings.is_empty() {
            page.lead("No case is both sound and meets these needs; add one to the study.");
        }
        for finding in &self.findings {
            page.lead(&finding.message);
            let mark = |field: &str| finding.basis.get(field).copied();
            let [bytes, time, energy] = super::view::saving_cells(finding.saves);
            let saves =
                [bytes, time.marked(mark("saves.time_s")), energy.marked(mark("saves.energy_j"))]
                    .map(|cell| cell.text);
            let saves = if finding.saves.bytes == 0.0 {
                String::new()
            } else {
                format!("It saves {}. ", saves.join(", ").trim_end_matches([',', ' ']))
            };
            page.note(format!("{saves}Trade-off: {}", finding.tradeoff));
        }
        let mut table = Table::new(["among", "rank", "case", &self.goal, "on that schedule*", ""]);
        for ranked in &self.ranking {
            let remark = ranked
                .ruled_out
                .map(|why| format!("ruled out: {why}"))
                .or(ranked.within_noise_of_best.then(|| "within the noise of the best".into()));
            table.row([
                (&ranked.among).into(),
                ranked
                    .rank
                    .map(|rank| Cell::figure(rank.to_string(), rank as f64))
                    .unwrap_or_default(),
                (&ranked.name).into(),
                Cell::of(self.metric.dimension(), ranked.value).marked(ranked.basis),
                ranked.outlook.map(|outlook| outlook.sentence()).unwrap_or_default().into(),
                remark.unwrap_or_default().into(),
            ]);
        }
        page.table(table);
        page.note("* is modelled, and ^ emulated.");
        page
    }
}
