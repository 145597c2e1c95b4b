//! How both of a plan's pages begin: the answer, and what qualifies it.

use wiretoll_study::{Dominant, PlanAnswer, PlanOption, WhatIf};
use wiretoll_units::show;

use super::figures::life_phrase;
use super::tables::set_flags;
use super::words::{cause, is_load, listed, protocols};
use crate::page::Page;

pub fn opening(answer: &PlanAnswer) -> Page {
    let mut title = vec![answer.name.as_str(), &answer.description];
    title.retain(|part| !part.is_empty());
    let mut page = Page::new(title.join(": "));
    match answer.favourite() {
        Some(pick) if answer.pick.is_some() => page.lead(pick_sentence(answer, pick)),
        Some(nearest) => page.lead(nearest_sentences(answer, nearest)),
        None => page.lead("No option meets the needs."),
    }
    if !answer.too_close.is_empty() {
        page.paragraph(too_close_sentences(&answer.too_close));
    }
    if let Some(dominant) = &answer.outweighed_by {
        page.paragraph(outweighed_sentences(dominant));
    }
    for what_if in &answer.what_if {
        if let Some(sentence) = gain_sentence(answer, what_if) {
            page.paragraph(sentence);
        }
    }
    page
}

fn pick_sentence(answer: &PlanAnswer, pick: &PlanOption) -> String {
    let choice = format!("Ship {} ({})", pick.name, protocols(&pick.params));
    match life_phrase(answer, pick.life) {
        Some(life) => format!("{choice}: it {life}."),
        None => format!("{choice}."),
    }
}

fn nearest_sentences(answer: &PlanAnswer, nearest: &PlanOption) -> String {
    let mut text = format!(
        "No option meets the needs. The nearest is {} ({})",
        nearest.name,
        protocols(&nearest.params)
    );
    if let Some(life) = life_phrase(answer, nearest.life) {
        text += &format!(", which {life}");
    }
    if let Some(why) = &nearest.ruled_out {
        text += &format!(". It is ruled out: {}", why.trim_end_matches('.'));
    }
    text + "."
}

fn too_close_sentences(names: &[String]) -> String {
    const MOST_NAMED: usize = 4;
    let mut named = names.to_vec();
    if names.len() > MOST_NAMED + 1 {
        named.truncate(MOST_NAMED);
        named.push(format!("{} others", names.len() - MOST_NAMED));
    }
    format!(
        "It is too close to call: the model cannot tell the pick's life from that of {}. Choose \
         among them by what they protect, and by what your server offers.",
        listed(&named)
    )
}

fn outweighed_sentences(dominant: &Dominant) -> String {
    const LEAST_SHOWN_SHARE: f64 = 0.001;
    let name = cause(&dominant.cause);
    let what = if is_load(&dominant.cause) { format!("the load {name}") } else { name.into() };
    let mut shorter = show::share(dominant.security_share.max(LEAST_SHOWN_SHARE), 1.0);
    if dominant.security_share < LEAST_SHOWN_SHARE {
        shorter = format!("less than {shorter}");
    }
    format!(
        "Security hardly matters here: {what} takes {}* of the battery, and the pick's security \
         shortens its life by {shorter}*. For a longer life, start with {name}.",
        show::share(dominant.share, 1.0)
    )
}

/// For a condition in which the pick would last much longer.
fn gain_sentence(answer: &PlanAnswer, what_if: &WhatIf) -> Option<String> {
    const LEAST_GAIN: f64 = 1.1;
    let pick = answer.option(answer.pick.as_ref()?)?;
    let gain = what_if.life.battery_days? / pick.life.battery_days?;
    if gain < LEAST_GAIN || what_if.ruled_out.is_some() {
        return None;
    }
    Some(format!(
        "{} the pick {}. To plan for that, add {}.",
        what_if.condition,
        life_phrase(answer, what_if.life)?,
        set_flags(&what_if.settings)
    ))
}
