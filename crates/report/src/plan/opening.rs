//! How both of a plan's pages begin: the answer, and what qualifies it.

use wiretoll_study::{Dominant, PlanAnswer, PlanOption};
use wiretoll_units::show;

use super::figures::life_phrase;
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
    let name = cause(&dominant.cause);
    let what = if is_load(&dominant.cause) { format!("the load {name}") } else { name.into() };
    format!(
        "Security hardly matters here: {what} takes {}* of the battery, and the pick's security \
         shortens its life by {}*. For a longer life, start with {name}.",
        show::share(dominant.share, 1.0),
        show::share(dominant.security_share.max(0.0), 1.0)
    )
}
