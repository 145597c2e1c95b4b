//! A base profile with the figures and network keys that have been fitted so far.

use std::collections::BTreeMap;

use wiretoll_device::{Conditions, Profile};

use crate::calibrate::text::five_digits;

/// The profile that gives whatever is not fitted.
pub struct Base {
    /// As the new profile is to name it.
    pub name: String,
    pub text: String,
    /// Under what the user stated.
    pub profile: Profile,
}

pub(super) struct Draft<'a> {
    base: &'a Base,
    text: String,
    pub profile: Profile,
    /// By their dotted keys in the new profile.
    pub figures: BTreeMap<String, Figure>,
    /// The `network.*` keys that the trace shows, and the user did not state.
    pub network: BTreeMap<&'static str, String>,
    /// What was not fitted, and why.
    pub left: BTreeMap<&'static str, &'static str>,
}

pub(super) struct Figure {
    pub value: String,
    /// What in the trace gave it.
    pub source: String,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a Base) -> Self {
        Self {
            base,
            text: base.text.clone(),
            profile: base.profile.clone(),
            figures: BTreeMap::new(),
            network: BTreeMap::new(),
            left: BTreeMap::new(),
        }
    }

    /// `key` is one of the radio's.
    pub fn set(&mut self, key: &str, value: String, source: &str) -> Result<(), String> {
        self.write(key, value, source)?;
        self.read()
    }

    /// A state's two figures come together, since the base may lack it.
    pub fn set_state(
        &mut self,
        key: &str,
        time: String,
        power: String,
        source: &str,
    ) -> Result<(), String> {
        self.write(&format!("{key}.time"), time, source)?;
        self.set(&format!("{key}.power"), power, source)
    }

    /// Of a base with several radios, only the one in use changes.
    fn write(&mut self, key: &str, value: String, source: &str) -> Result<(), String> {
        let kind = &self.profile.radio.kind;
        let is_own = key != "idle" && self.base.profile.on_radio(kind).is_some();
        let key = if is_own { format!("radios.{kind}.{key}") } else { format!("radio.{key}") };
        self.text = Profile::with_figure(&self.text, &key, &value)?;
        self.figures.insert(key, Figure { value, source: source.into() });
        Ok(())
    }

    fn read(&mut self) -> Result<(), String> {
        let parsed = Profile::parse(&self.text, &self.base.name)
            .map_err(|error| format!("no profile fits it ({})", error.message))?;
        let on_radio = parsed.on_radio(&self.profile.radio.kind).unwrap_or(parsed);
        self.profile = on_radio.under(self.profile.conditions().clone());
        Ok(())
    }

    pub fn is_stated(&self, key: &str) -> bool {
        self.base.profile.conditions().stated.settings().iter().any(|(own, _)| *own == key)
    }

    /// What the user stated stands.
    pub fn show(&mut self, key: &'static str, value: String) -> Result<(), String> {
        if self.is_stated(key) {
            return Ok(());
        }
        let mut conditions: Conditions = self.profile.conditions().clone();
        conditions
            .stated
            .set(key, &value)
            .map_err(|why| format!("it shows {key} = {value}, which cannot be ({why})"))?;
        self.profile = self.profile.under(conditions);
        self.network.insert(key, value);
        Ok(())
    }

    pub fn leave(&mut self, what: &'static str, why: &'static str) {
        if !self.is_stated(what) {
            self.left.insert(what, why);
        }
    }

    /// The new profile. `fitted_to` names the capture and the trace.
    pub fn to_toml(&self, name: &str, fitted_to: &str, error: Option<&Figure>) -> String {
        let quoted = |text: &str| toml::Value::from(text);
        let mut text = format!("format = 1\nname = {}\n", quoted(name));
        text += "description = \"Fitted by wiretoll calibrate\"\n";
        text += &format!("base = {}\n", quoted(&self.base.name));
        let mut sources = String::from("\n[sources]\n");
        let figures = self.figures.iter().map(|(key, figure)| (key.as_str(), figure));
        text += &format!("\nradio.kind = {}\n", quoted(&self.profile.radio.kind));
        for (key, figure) in figures.chain(error.map(|error| ("error", error))) {
            text += &format!("{key} = {}\n", quoted(&figure.value));
            let source = format!("fitted to {fitted_to}: {}", figure.source);
            sources += &format!("\"{key}\" = {}\n", quoted(&source));
        }
        if !self.network.is_empty() {
            text += "\n# The trace also shows these, which belong in a study or after --set:\n";
            for (key, value) in &self.network {
                text += &format!("# {key} = \"{value}\"\n");
            }
        }
        text + &sources
    }
}

pub(super) fn watts(watts: f64) -> String {
    format!("{} mW", five_digits(watts * 1e3))
}

pub(super) fn joules(joules: f64) -> String {
    format!("{} mJ", five_digits(joules * 1e3))
}

pub(super) fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0}ms", seconds * 1e3) } else { format!("{seconds:.3}s") }
}
