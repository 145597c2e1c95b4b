//! The keys that a device's price depends on, apart from a study: as a trial's record keeps them,
//! and as `--set` gives them to the commands that price a capture or a folder.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

    /// These in place of `earlier`'s. A link brings its own speed, and `rate` is both directions'.
    pub fn over(&self, mut earlier: Self) -> Self {
        if self.has("link") {
            earlier.0.retain(|key, _| !LINK_KEYS.contains(&key.as_str()));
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
