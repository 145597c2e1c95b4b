//! Reads settings from flags or from a study, and applies them to a profile.

use std::path::Path;

use wiretoll_device::{Coverage, KEYS, Profile};
use wiretoll_units::{did_you_mean, printable};

use super::choice::{Choice, Typed};
use super::keys::normal;
use super::mistake::{Mistake, Origin};
use super::{device, link};
use crate::settings::{FIGURE, Fitted, LINK_KEYS, Settings, is_radio_key};
use crate::spec::{Preset, Via};

impl Settings {
    /// Each flag is `KEY=VALUE`. The last value of a key holds.
    pub fn from_flags(flags: &[String]) -> Result<Self, String> {
        let mut settings = Self::default();
        for flag in flags {
            let one = Self::from_flag(flag)
                .map_err(|why| format!("--set {}: {}", printable(flag), printable(&why)))?;
            settings.0.extend(one.0);
        }
        Ok(settings)
    }

    fn from_flag(flag: &str) -> Result<Self, String> {
        let Some((key, value)) = flag.split_once('=') else {
            return Err("write it as KEY=VALUE, like --set network.rai=true".into());
        };
        let key = normal(key);
        let mut known: Vec<_> = KEYS.iter().map(|key| key.name).collect();
        known.extend(LINK_KEYS.into_iter().chain(["stack"]));
        if !known.contains(&key.as_str()) && !key.starts_with(FIGURE) {
            known.push("profile.*");
            return Err(format!("no price depends on \"{key}\"; {}", did_you_mean(&key, &known)));
        }
        let one = Self::default().with(&key, value.trim().trim_matches(['"', '\'']));
        let choice = one.choice(Path::new(""));
        device::stated(&choice).map_err(message)?;
        link::link(&choice, Coverage::Good).map_err(message)?;
        Ok(one)
    }

    /// Those of a study's keys. Behind a relay, `link` is the phone's unless it is Bluetooth.
    pub(super) fn among(choice: &Choice) -> Result<Self, Mistake> {
        let mut settings = Self::default();
        for (key, value) in &choice.values {
            let is_figure = key.starts_with(FIGURE);
            if is_figure || is_radio_key(key) || LINK_KEYS.contains(key) || *key == "stack" {
                settings = settings.with(key, value.text);
            }
        }
        let preset = link::preset(choice)?.map(|preset| preset.name);
        if choice.parsed("via")? == Some(Via::Relay) && !Preset::is_bluetooth(preset) {
            settings.0.retain(|key, _| !LINK_KEYS.contains(&key.as_str()) && !is_radio_key(key));
            settings = settings.with("link", Preset::BLUETOOTH.name);
        }
        Ok(settings)
    }

    /// The profile of this name, which is looked for from `folder`, with the `profile.*` figures.
    pub fn load(&self, name: &str, folder: &Path) -> Result<Profile, String> {
        device::load(&self.choice(folder), name).map_err(message)
    }

    /// `profile` is one that [`Self::load`] gave.
    pub fn fit(&self, profile: &Profile) -> Result<Fitted, String> {
        let choice = self.choice(Path::new(""));
        let profile = device::fit(&choice, profile).map_err(message)?;
        let applied = profile.conditions().stated.settings();
        let mut settings = self.clone();
        settings.0.retain(|key, _| {
            !is_radio_key(key) || applied.iter().any(|(applied, _)| applied == key)
        });
        Ok(Fitted {
            in_force: device::in_force(&profile),
            warnings: device::doubts(&choice, &profile).into_iter().map(message).collect(),
            settings,
            profile,
        })
    }

    /// What is doubtful in giving these as flags, where `all` are the devices that they went to.
    pub fn doubts(&self, all: &[&Fitted]) -> Vec<String> {
        let mut doubts = Vec::new();
        for warning in all.iter().flat_map(|fitted| &fitted.warnings) {
            if !doubts.contains(warning) {
                doubts.push(warning.clone());
            }
        }
        let Some(first) = all.first() else { return doubts };
        for (key, value) in self.iter() {
            if !all.iter().any(|fitted| fitted.is_changed_by(key, value)) {
                let lack = if key == "stack" {
                    "CPU has no such table"
                } else {
                    "radio has no such setting"
                };
                let name = &first.profile.name;
                doubts.push(format!("--set {key}={value} changes nothing: {name}'s {lack}"));
            }
        }
        doubts
    }

    fn choice<'a>(&'a self, folder: &'a Path) -> Choice<'a> {
        let typed = |(key, text)| (key, Typed { text, origin: &Origin::WholeFile });
        Choice { values: self.iter().map(typed).collect(), folder }
    }
}

impl Fitted {
    fn is_changed_by(&self, key: &str, value: &str) -> bool {
        match key {
            "link" => true,
            "stack" => device::with_stack(&self.profile, value).is_some(),
            _ if LINK_KEYS.contains(&key) => self.profile.radio.cellular.is_some(),
            _ => self.settings.has(key),
        }
    }
}

fn message(mistake: Mistake) -> String {
    mistake.message
}
