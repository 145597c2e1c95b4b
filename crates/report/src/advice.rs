//! A capture's advice, and a study's ranking, for people.

use wiretoll_decide::advice::{Advice, Finding, Forecast, Outlook, Ranked, Ranking};
use wiretoll_energy::Range;
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, Page, Table, mark};
use crate::ranges::{add_range_note, brackets};

pub fn page(advice: &Advice, name: &str) -> Page {
    let mut page = Page::new(name);
    if advice.findings.is_empty() {
        page.lead("Nothing to change.");
    } else {
        let findings = show::counted(advice.findings.len() as u64, "finding");
        page.lead(format!("{findings}, the largest saving first."));
    }
    page.table(findings_table(&advice.findings));
    if let Some(before) = advice.before {
        page.paragraph(format!("As it is*: {}.", outlook_phrase(before)));
    }
    add_details(&mut page, &advice.findings);
    if !advice.offers.is_empty() {
        page.heading("What the network offers");
        page.table(findings_table(&advice.offers));
        add_details(&mut page, &advice.offers);
    }
    if !advice.post_quantum.is_empty() {
        page.heading("When post-quantum comes");
        for forecast in &advice.post_quantum {
            page.note(forecast_sentence(forecast));
        }
    }
    if !advice.findings.is_empty() || !advice.offers.is_empty() {
        page.paragraph(
            "* Estimated from this capture's own messages. Savings overlap, and a negative one is \
             a cost. --studies DIR writes a study that checks each.",
        );
    } else if !advice.post_quantum.is_empty() || advice.before.is_some() {
        page.paragraph("* Estimated from this capture's own messages.");
    }
    if let Some(read_as) = &advice.read_as {
        page.note(read_as.to_string());
    }
    let savings = advice.findings.iter().chain(&advice.offers).map(|finding| finding.saves);
    let mut savings = savings.chain(advice.post_quantum.iter().map(|forecast| forecast.adds));
    let has_days_range = advice.before.is_some_and(|before| before.battery_days_low.is_some());
    if has_days_range || savings.any(|saving| saving.energy_j_low.is_some()) {
        add_range_note(&mut page, advice.most_uncertain.as_deref());
    }
    page
}

fn add_details(page: &mut Page, findings: &[Finding]) {
    for finding in findings {
        page.heading(finding.file_stem());
        page.paragraph(&finding.message);
        if let Some(sentence) = evidence_sentence(&finding.evidence_s) {
            page.note(sentence);
        }
        for setting in &finding.settings {
            page.note(format!("In {}: {}.", setting.software, setting.setting));
        }
        page.note(format!("Trade-off: {}", finding.tradeoff));
    }
}

fn evidence_sentence(times_s: &[f64]) -> Option<String> {
    const SHOWN_TIMES: usize = 4;
    if times_s.is_empty() {
        return None;
    }
    let shown: Vec<_> = times_s.iter().take(SHOWN_TIMES).map(|time| format!("{time:.3}")).collect();
    let more = if times_s.len() > SHOWN_TIMES { ", and later" } else { "" };
    Some(format!("Seen at {} s from the first packet{more}.", shown.join(", ")))
}

fn findings_table(findings: &[Finding]) -> Table {
    let mut table = Table::new([
        "finding",
        "who can act",
        "of the drain*",
        "saves*",
        "time*",
        "energy*",
        "then*",
    ]);
    for finding in findings {
        table.row([
            finding.file_stem().into(),
            finding.who.name().into(),
            finding
                .share
                .map(|share| Cell::figure(show::share(share, 1.0), share))
                .unwrap_or_default(),
            Cell::of(Dimension::Size, finding.saves.bytes),
            Cell::of(Dimension::Time, finding.saves.time_s),
            Cell::of(Dimension::Energy, finding.saves.energy_j)
                .ranged(Dimension::Energy, finding.saves.energy_range()),
            finding.after.map(outlook_phrase).unwrap_or_default().into(),
        ]);
    }
    table
}

fn forecast_sentence(forecast: &Forecast) -> String {
    let added = [
        (Dimension::Size, forecast.adds.bytes, None),
        (Dimension::Time, forecast.adds.time_s, None),
        (Dimension::Energy, forecast.adds.energy_j.unwrap_or(0.0), forecast.adds.energy_range()),
    ];
    let mut amounts = Vec::new();
    for (dimension, value, range) in added {
        if value != 0.0 {
            amounts.push(dimension.show(value) + "*" + &brackets(dimension, range));
        }
    }
    let handshakes = show::counted(forecast.handshakes as u64, "handshake");
    format!("{} would add {} over {handshakes}.", forecast.step, amounts.join(", "))
}

fn outlook_phrase(outlook: Outlook) -> String {
    const MEGABYTE: f64 = 1e6;
    let data = format!("{} MB a month", show::significant(outlook.bytes_per_month / MEGABYTE));
    let Some(days) = outlook.battery_days else { return data };
    let mut battery = format!("{} days of battery", show::significant(days));
    if let (Some(low), Some(high)) = (outlook.battery_days_low, outlook.battery_days_high) {
        battery += &format!(" ({} to {})", show::significant(low), show::significant(high));
    }
    format!("{battery}, {data}")
}

pub fn ranking_page(ranking: &Ranking, name: &str) -> Page {
    let mut page = Page::new(name);
    if ranking.findings.is_empty() {
        page.lead("No case is both sound and meets these needs; add one to the study.");
    }
    for finding in &ranking.findings {
        page.lead(&finding.message);
        let tradeoff = format!("Trade-off: {}", finding.tradeoff);
        if finding.saves.bytes == 0.0 {
            page.note(tradeoff);
        } else {
            page.note(format!("It saves {}. {tradeoff}", saved_amounts(finding)));
        }
    }
    let mut table = Table::new(["among", "rank", "case", &ranking.goal, "on that schedule*", ""]);
    for ranked in &ranking.ranking {
        let dimension = ranking.metric.dimension();
        let range = Range::of(ranked.value_low, ranked.value, ranked.value_high);
        let rank = ranked.rank.map(|rank| Cell::figure(rank.to_string(), rank as f64));
        table.row([
            (&ranked.among).into(),
            rank.unwrap_or_default(),
            (&ranked.name).into(),
            Cell::of(dimension, ranked.value).marked(ranked.basis).ranged(dimension, range),
            ranked.outlook.map(outlook_phrase).unwrap_or_default().into(),
            remark(ranked).into(),
        ]);
    }
    page.table(table);
    page.note("* is modelled, and ^ emulated.");
    if ranking.most_uncertain.is_some() {
        add_range_note(&mut page, ranking.most_uncertain.as_deref());
    }
    page
}

fn saved_amounts(finding: &Finding) -> String {
    let mark_of = |field: &str| mark(finding.basis.get(field).copied());
    let mut amounts = vec![
        Dimension::Size.show(finding.saves.bytes),
        show::seconds(finding.saves.time_s) + &mark_of("saves.time_s"),
    ];
    if let Some(energy_j) = finding.saves.energy_j {
        let range = brackets(Dimension::Energy, finding.saves.energy_range());
        amounts.push(show::joules(energy_j) + &mark_of("saves.energy_j") + &range);
    }
    amounts.join(", ")
}

fn remark(ranked: &Ranked) -> String {
    match ranked.ruled_out {
        Some(why) => format!("ruled out: {why}"),
        None if ranked.within_noise_of_best => "within the noise of the best".into(),
        None => String::new(),
    }
}
