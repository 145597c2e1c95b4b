//! From a device's name and the keys about it to the profile that prices a trial.

use std::collections::BTreeMap;

use wiretoll_device::{Conditions, Coverage, KEYS, Profile, Stated};
use wiretoll_phases::PerSide;

use super::choice::Choice;
use super::link;
use super::mistake::Mistake;
use crate::settings::FIGURE;
use crate::spec::{LINKS, Preset};

/// The profile of this name, with the choice's `profile.*` figures.
pub(super) fn load(choice: &Choice, name: &str) -> Result<Profile, Mistake> {
    let blame_device = |error| choice.mistake(&["device"], error);
    let mut text = Profile::find(name, choice.folder).map_err(blame_device)?;
    let mut profile = Profile::parse(&text, name).map_err(blame_device)?;
    let figures = figures(choice);
    for (index, (key, value)) in figures.iter().enumerate() {
        let blame = |message| choice.mistake(&[key], format!("{key}: {message}"));
        text = Profile::with_figure(&text, &key[FIGURE.len()..], value).map_err(blame)?;
        let is_last = index + 1 == figures.len();
        match Profile::parse(&text, name) {
            Ok(changed) => profile = changed,
            // A new table is whole only once all of its figures are in.
            Err(error) if !is_last && error.message.contains("missing field") => {}
            Err(error) => return Err(blame(error.message)),
        }
    }
    Ok(profile)
}

fn figures(choice: &Choice) -> BTreeMap<String, String> {
    let figures = choice.values.iter().filter(|(key, _)| key.starts_with(FIGURE));
    figures.map(|(key, value)| (key.to_string(), value.text.into())).collect()
}

/// Whatever the radio is.
pub(super) fn stated(choice: &Choice) -> Result<Stated, Mistake> {
    let mut stated = Stated::default();
    for key in KEYS.iter().map(|key| key.name) {
        if let Some(text) = choice.text(key) {
            stated.set(key, text).map_err(|why| choice.mistake(&[key], format!("{key}: {why}")))?;
        }
    }
    Ok(stated)
}

/// The profile on the radio that the choice's link picks, and under its other keys.
pub(super) fn fit(choice: &Choice, profile: &Profile) -> Result<Profile, Mistake> {
    let preset = link::preset(choice)?;
    let mut stated = stated(choice)?;
    let mut profile = profile.clone();
    if let Some(stack) = choice.text("stack")
        && !choice.has("profile.cpu.library")
    {
        profile = with_stack(&profile, stack).unwrap_or(profile);
    }
    if let Some(preset) = preset {
        stated.coverage = stated.coverage.or(preset.coverage);
        profile = on_radio_of(preset, choice, &profile).unwrap_or(profile);
    }
    let stated = stated.for_radio(&profile.radio);

    // What the field has anyway is left open, so that it follows the coverage within a range.
    let link = link::link(choice, stated.coverage.unwrap_or(Coverage::Good))?;
    let is_own = preset.is_some_and(|preset| !preset.is_field_of(&profile.radio.kind));
    let rate_bps = |key: &str, of_link: Option<f64>| {
        if is_own || choice.has("rate") || choice.has(key) { of_link } else { None }
    };
    let rates = link.rates();
    Ok(profile.under(Conditions {
        stated,
        rates_bps: PerSide {
            client: rate_bps("rate_up", rates.up_bps),
            server: rate_bps("rate_down", rates.down_bps),
        },
        round_trip_s: if is_own || choice.has("rtt") { Some(link.rtt_s) } else { None },
        is_radio_chosen: preset.is_some() || choice.has("profile.radio.kind"),
        ..Conditions::default()
    }))
}

/// `None` where the profile stays on its own.
fn on_radio_of(preset: &Preset, choice: &Choice, profile: &Profile) -> Option<Profile> {
    if Preset::is_bluetooth(Some(preset.name)) {
        return profile.on_bluetooth();
    }
    let kind = preset.radio?;
    if kind == profile.radio.kind || choice.has("profile.radio.kind") {
        return None;
    }
    profile.on_radio(kind)
}

/// `None` unless its CPU has a table for that library.
pub(super) fn with_stack(profile: &Profile, stack: &str) -> Option<Profile> {
    profile.with_library(&stack.to_lowercase())
}

/// Each key that the radio in use has, as stated or else as the field has it.
pub(super) fn in_force(fitted: &Profile) -> Stated {
    let conditions = fitted.conditions();
    let filled_in = conditions.filled_in(&fitted.radio);
    // An update cuts a longer active time short, which is no reason to show another than was typed.
    Stated {
        active_time_s: conditions.stated.active_time_s.or(filled_in.active_time_s),
        ..filled_in
    }
}

/// What is doubtful in running this profile, as [`fit`] gave it, under these keys.
pub(super) fn doubts(choice: &Choice, fitted: &Profile) -> Vec<Mistake> {
    let checks = [other_technology, long_active_time];
    checks.iter().filter_map(|check| check(choice, fitted)).collect()
}

fn other_technology(choice: &Choice, fitted: &Profile) -> Option<Mistake> {
    let preset = link::preset(choice).ok()??;
    let needed = preset.radio?;
    let own = fitted.radio.kind.as_str();
    // A radio of any other kind may be of any technology.
    let own = LINKS.iter().find(|preset| preset.name == own)?.radio?;
    let is_on_bluetooth = Preset::is_bluetooth(Some(preset.name)) && fitted.bluetooth.is_some();
    if own == needed || is_on_bluetooth {
        return None;
    }
    let message = format!(
        "link = {} takes a radio of the kind {needed}, but {} is priced on its {own} radio; set \
         link = \"{own}\", or another device",
        preset.name, fitted.name
    );
    Some(choice.mistake(&["link"], message))
}

fn long_active_time(choice: &Choice, fitted: &Profile) -> Option<Mistake> {
    let keys = in_force(fitted);
    if keys.active_time_s? <= keys.tau_s? {
        return None;
    }
    let message = "network.active_time is longer than network.tau, so that the device listens for \
                   paging until each update and never sleeps";
    Some(choice.mistake(&["network.active_time"], message))
}
