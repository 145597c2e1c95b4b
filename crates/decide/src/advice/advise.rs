//! Applies every rule to a capture.

use serde::Serialize;
use wiretoll_meter::ReadAs;

use super::evidence::Evidence;
use super::finding::Finding;
use super::forecast::{self, Forecast};
use super::offers::OFFERS;
use super::outlook::{Outlook, Schedule};
use super::recipe::Board;
use super::rules::{RULES, Rule, wasted};
use super::saving::Saving;
use super::settings;

#[derive(Serialize)]
pub struct Advice {
    pub schema: u32,
    /// The largest saving first.
    pub findings: Vec<Finding>,
    /// What a cellular network could do for a device that makes no mistake. Likewise in order.
    pub offers: Vec<Finding>,
    pub post_quantum: Vec<Forecast>,
    pub before: Option<Outlook>,
    /// The key of the unknown that the days of battery, or else the energy, depend on most.
    pub most_uncertain: Option<String>,
    /// With a meter's trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_as: Option<ReadAs>,
    pub warnings: Vec<String>,
}

impl Advice {
    /// `every_s` is how often the device does what the capture shows.
    pub fn on(
        mut evidence: Evidence,
        every_s: Option<f64>,
        board: Option<&Board>,
        mut warnings: Vec<String>,
    ) -> Self {
        evidence.every_s = every_s;
        evidence.set_aside(wasted(&evidence));
        let mut findings = apply(RULES, &evidence, board);
        let mut offers = apply(OFFERS, &evidence, board);

        let mut before = None;
        let mut most_uncertain = evidence.energy.and_then(|energy| energy.most_uncertain.clone());
        if let Some(every_s) = every_s {
            let schedule = Schedule::of_capture(&evidence, every_s, &mut warnings);
            before = Some(schedule.after(Saving::default()));
            most_uncertain = schedule.most_uncertain().or(most_uncertain);
            for finding in findings.iter_mut().chain(&mut offers) {
                finding.after = Some(schedule.after(finding.saves));
            }
        }
        let post_quantum = forecast::post_quantum(&evidence);
        let read_as = evidence.energy.and_then(|energy| energy.read_as.clone());
        Self {
            schema: 1,
            findings,
            offers,
            post_quantum,
            before,
            most_uncertain,
            read_as,
            warnings,
        }
    }
}

fn apply(rules: &[Rule], evidence: &Evidence, board: Option<&Board>) -> Vec<Finding> {
    let mut findings: Vec<_> = rules.iter().flat_map(|rule| rule.apply(evidence)).collect();
    findings.retain(|finding| finding.count > 0);
    for finding in &mut findings {
        finding.share = evidence.share_of_drain(finding.saves);
        finding.settings = settings::of(finding);
        finding.write_study(evidence, board);
    }
    // Where the drain is energy, a saving that has no price comes last.
    let size = |finding: &Finding| finding.share.unwrap_or(f64::MIN);
    findings.sort_by(|a, b| size(b).total_cmp(&size(a)));
    findings
}
