//! Applies every rule to a capture.

use serde::Serialize;

use super::evidence::Evidence;
use super::finding::Finding;
use super::forecast::{self, Forecast};
use super::outlook::{Outlook, Schedule};
use super::rules::RULES;
use super::saving::Saving;

#[derive(Serialize)]
pub struct Advice {
    pub schema: u32,
    /// The largest saving first.
    pub findings: Vec<Finding>,
    pub post_quantum: Vec<Forecast>,
    pub before: Option<Outlook>,
    /// The key of the unknown that the days of battery, or else the energy, depend on most.
    pub most_uncertain: Option<String>,
    pub warnings: Vec<String>,
}

impl Advice {
    /// `every_s` is how often the device does what the capture shows.
    pub fn on(evidence: Evidence, every_s: Option<f64>, mut warnings: Vec<String>) -> Self {
        let mut findings: Vec<_> = RULES.iter().filter_map(|rule| rule(&evidence)).collect();
        findings.retain(|finding| finding.count > 0);
        let size = |finding: &Finding| finding.saves.energy_j.unwrap_or(finding.saves.bytes);
        findings.sort_by(|a, b| size(b).total_cmp(&size(a)));

        let mut before = None;
        let mut most_uncertain = evidence.energy.and_then(|energy| energy.most_uncertain.clone());
        if let Some(every_s) = every_s {
            let schedule = Schedule::of_capture(&evidence, every_s, &mut warnings);
            before = Some(schedule.after(Saving::default()));
            most_uncertain = schedule.most_uncertain().or(most_uncertain);
            for finding in &mut findings {
                finding.after = Some(schedule.after(finding.saves));
            }
        }
        let post_quantum = forecast::post_quantum(&evidence);
        Self { schema: 1, findings, post_quantum, before, most_uncertain, warnings }
    }
}
