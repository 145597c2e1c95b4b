//! The keys that a device's price depends on, apart from a study: as a trial's record keeps them,
//! and as `--set` gives them to the commands that price a capture or a folder.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_device::{Profile, Stated};

use crate::spec::DeviceChoice;

/// A key that starts with this sets a figure of the device's profile.
pub(crate) const FIGURE: &str = "profile.";
const RATE_KEYS: [&str; 3] = ["rate", "rate_up", "rate_down"];
pub(crate) const LINK_KEYS: [&str; 5] = ["link", "rate", "rate_up", "rate_down", "rtt"];

/// Each key with its value, as typed.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Settings(pub(crate) BTreeMap<String, String>);

/// A profile under some settings.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub profile: Profile,
    /// Those of the settings that apply to it.
    pub settings: Settings,
    /// Each key that its radio has, as stated or else as the field has it.
    pub in_force: Stated,
    pub warnings: Vec<String>,
}

/// Whether it is `sleep` or one of `network.*`.
pub fn is_radio_key(wanted: &str) -> bool {
    wiretoll_device::KEYS.iter().any(|key| key.name == wanted)
}

impl Settings {
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The `profile.*` keys among them.
    pub fn figures(&self) -> BTreeMap<String, String> {
        let mut figures = self.0.clone();
        figures.retain(|key, _| key.starts_with(FIGURE));
        figures
    }

    pub fn without_figures(mut self) -> Self {
        self.0.retain(|key, _| !key.starts_with(FIGURE));
        self
    }

    pub fn without_link(mut self) -> Self {
        self.0.retain(|key, _| !LINK_KEYS.contains(&key.as_str()));
        self
    }

    pub fn has_link_keys(&self) -> bool {
        LINK_KEYS.iter().any(|key| self.has(key))
    }

    /// These in place of `earlier`'s. A link brings its own speed, and `rate` is both directions'.
    pub fn over(&self, mut earlier: Self) -> Self {
        if self.has("link") {
            earlier = earlier.without_link();
        } else if self.has("rate") {
            earlier.0.retain(|key, _| !RATE_KEYS.contains(&key.as_str()));
        }
        earlier.0.extend(self.0.clone());
        earlier
    }

    /// Without the keys that only a device has.
    pub(crate) fn without_device(self) -> Self {
        let mut settings = self.without_figures();
        settings.0.retain(|key, _| !is_radio_key(key));
        settings
    }

    pub fn radio_keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|key| is_radio_key(key))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words: Vec<_> = self.iter().map(|(key, value)| format!("{key}={value}")).collect();
        out.write_str(&words.join(", "))
    }
}

impl Fitted {
    pub(crate) fn named(&self, name: &str) -> DeviceChoice {
        let figures = self.settings.figures();
        DeviceChoice { name: name.into(), figures, in_force: self.in_force.clone() }
    }
}
