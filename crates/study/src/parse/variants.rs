//! Multiplies a case's lists out into variants.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use wiretoll_device::Profile;
use wiretoll_units::show;

use super::choice::{Choice, Typed};
use super::doubts::doubts_about;
use super::file::Case;
use super::keys::FIGURE;
use super::mistake::{Mistake, Origin};
use super::resolve::resolve;
use crate::spec::{DeviceChoice, Relay};
use crate::study::Variant;

const MAX_VARIANTS: usize = 10_000;

/// Adds the case's variants, and what is doubtful in them.
pub(super) fn multiply(
    case: &Case,
    folder: &Path,
    variants: &mut Vec<Variant>,
    doubts: &mut Vec<Mistake>,
) -> Result<(), Mistake> {
    let lengths = case.settings.values().map(|setting| setting.values.len());
    let count = lengths.fold(1, usize::saturating_mul);
    if count.saturating_add(variants.len()) > MAX_VARIANTS {
        return Err(Origin::WholeFile.mistake(format!(
            "its lists multiply to over {} cases; shorten them or split the study",
            show::grouped(MAX_VARIANTS as u64)
        )));
    }
    let mut seen = HashSet::new();
    for number in 0..count {
        let choice = choice(case, folder, number);
        let spec = resolve(&choice)?;
        for doubt in doubts_about(&choice, &spec) {
            if !doubts.contains(&doubt) {
                doubts.push(doubt);
            }
        }
        // A list of a key that does not apply to this case gives the same spec again.
        if seen.insert(format!("{spec:?}")) {
            variants.push(Variant {
                case: case.name.clone(),
                profile: spec.device.as_ref().map(|device| profile(&choice, device)).transpose()?,
                phone: spec.route.relay().map(|relay| phone(&choice, relay)).transpose()?,
                sets_timeout: choice.has("timeout"),
                spec,
            });
        }
    }
    Ok(())
}

/// `number` counts through the combinations, with the last key changing fastest.
fn choice<'a>(case: &'a Case, folder: &'a Path, mut number: usize) -> Choice<'a> {
    let mut values = BTreeMap::new();
    for (key, setting) in case.settings.iter().rev() {
        let text = &setting.values[number % setting.values.len()];
        values.insert(key.as_str(), Typed { text, origin: &setting.origin });
        number /= setting.values.len();
    }
    Choice { values, folder }
}

fn phone(choice: &Choice, relay: &Relay) -> Result<Profile, Mistake> {
    Profile::find(&relay.phone, choice.folder)
        .and_then(|text| Profile::parse(&text, &relay.phone))
        .map_err(|error| choice.mistake(&["phone"], error))
}

fn profile(choice: &Choice, device: &DeviceChoice) -> Result<Profile, Mistake> {
    let blame_device = |error| choice.mistake(&["device"], error);
    let mut text = Profile::find(&device.name, choice.folder).map_err(blame_device)?;
    let mut profile = Profile::parse(&text, &device.name).map_err(blame_device)?;
    for (index, (key, value)) in device.figures.iter().enumerate() {
        let blame = |message| choice.mistake(&[key], format!("{key}: {message}"));
        text = Profile::with_figure(&text, &key[FIGURE.len()..], value).map_err(blame)?;
        let is_last = index + 1 == device.figures.len();
        match Profile::parse(&text, &device.name) {
            Ok(changed) => profile = changed,
            // A new table is whole only once all of its figures are in.
            Err(error) if !is_last && error.message.contains("missing field") => {}
            Err(error) => return Err(blame(error.message)),
        }
    }
    Ok(profile)
}
