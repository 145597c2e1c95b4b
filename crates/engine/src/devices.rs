//! The profile that prices a recorded trial: its own device or another, under its own settings.

use std::collections::BTreeMap;
use std::path::Path;

use wiretoll_device::Profile;
use wiretoll_study::{Fitted, Results, Settings, Trial, profile_digest};

use crate::error::Error;

/// What `--device` and `--set` change in recorded trials.
#[derive(Clone, Default)]
pub struct Repricing {
    /// With the settings' figures. `None` keeps each trial's own.
    pub device: Option<Profile>,
    pub settings: Settings,
}

impl Repricing {
    pub fn changes_nothing(&self) -> bool {
        self.device.is_none() && self.settings.is_empty()
    }

    /// `None` if there is no device for this trial of that result folder.
    pub(crate) fn fitted(&self, trial: &Trial, folder: &Path) -> Result<Option<Fitted>, Error> {
        let mut changes = self.settings.clone();
        if trial.params.is_on_bluetooth() {
            changes = changes.without_link();
        }
        let fitted = match (&self.device, &trial.params.device) {
            (Some(other), _) => changes.over(trial.settings().without_figures()).fit(other),
            (None, Some(name)) => {
                let settings = changes.over(trial.settings());
                let start = folder_with(name, trial, folder);
                Profile::find(name, start).map_err(|why| {
                    Error::in_file(
                        folder,
                        format!("{why}; or give its device's file with --device"),
                    )
                })?;
                let own = settings.load(name, start).map_err(Error::Input)?;
                settings.fit(&own)
            }
            (None, None) => return Ok(None),
        };
        fitted.map(Some).map_err(Error::Input)
    }
}

/// The trial's device as its profile is today, under the trial's settings.
pub(crate) fn profile_of(trial: &Trial, folder: &Path) -> Option<Profile> {
    if let Some(profile) = &trial.repriced_on {
        return Some(Profile::clone(profile));
    }
    Some(Repricing::default().fitted(trial, folder).ok()??.profile)
}

/// The profile of each parameter set that has one which can be found.
pub fn profiles_of(results: &Results) -> BTreeMap<usize, Profile> {
    let one_of_each: BTreeMap<_, _> =
        results.trials.iter().map(|trial| (trial.variant, trial)).collect();
    let with_profile = |(variant, trial)| Some((variant, profile_of(trial, &results.path)?));
    one_of_each.into_iter().filter_map(with_profile).collect()
}

/// Whether `profile` has other figures than those that the trial ran with, where it recorded them.
pub(crate) fn has_changed(trial: &Trial, profile: &Profile) -> bool {
    trial.inputs.get("device").is_some_and(|digest| *digest != profile_digest(profile))
}

/// A result folder does not say where its study lay, from where a profile's path starts. That is
/// mostly the current folder, and else one above the results if its file has the same figures.
fn folder_with<'a>(name: &str, trial: &Trial, results: &'a Path) -> &'a Path {
    let here = Path::new("");
    let settings = trial.settings();
    let has_same_figures = |folder: &&Path| {
        let fitted = settings.load(name, folder).and_then(|profile| settings.fit(&profile));
        fitted.is_ok_and(|fitted| !has_changed(trial, &fitted.profile))
    };
    [here].into_iter().chain(results.ancestors()).find(has_same_figures).unwrap_or(here)
}
