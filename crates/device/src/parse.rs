//! A profile's text to a profile that can be priced with.

use std::path::Path;

use wiretoll_units::{Draw, Either};

use crate::profile::Profile;

const FORMAT: i64 = 1;

#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ProfileError {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl ProfileError {
    pub(crate) fn new(file: &str, message: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, message: message.into() }
    }

    fn in_toml(file: &str, text: &str, error: &toml::de::Error) -> Self {
        let line_at = |offset| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        let message = format!(
            "{}; `wiretoll devices lg-g-watch-r` prints an example",
            error.message().trim_end()
        );
        Self { file: file.into(), line: error.span().map(|span| line_at(span.start)), message }
    }
}

impl Profile {
    /// `file` names the text in errors, and the profile if it has no name of its own.
    pub fn parse(text: &str, file: &str) -> Result<Self, ProfileError> {
        let located = |error| ProfileError::in_toml(file, text, &error);
        let table: toml::Table = toml::from_str(text).map_err(located)?;
        if let Some(format) = table.get("format").and_then(toml::Value::as_integer)
            && format > FORMAT
        {
            let message = format!(
                "it has format {format}, and this wiretoll reads up to {FORMAT}; \
                 install a newer wiretoll"
            );
            return Err(ProfileError::new(file, message));
        }
        let mut profile: Self = toml::from_str(text).map_err(located)?;
        profile.figures = list_figures(&table);
        if profile.name.is_empty() {
            profile.name = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into();
        }
        let refused = |message| ProfileError::new(file, message);
        check(&profile).map_err(refused)?;
        if let Some(bluetooth) = profile.on_bluetooth() {
            check(&bluetooth).map_err(refused)?;
        }
        Ok(profile)
    }

    /// `text` with the figure at a dotted key, such as `radio.tail.time`, set to `value`.
    pub fn with_figure(text: &str, key: &str, value: &str) -> Result<String, String> {
        let mut root: toml::Table =
            toml::from_str(text).map_err(|error| error.message().to_string())?;
        let (tables, last) = key.rsplit_once('.').unwrap_or(("", key));
        let mut table = &mut root;
        for name in tables.split('.').filter(|name| !name.is_empty()) {
            let entry = table.entry(name).or_insert_with(|| toml::Table::new().into());
            table = entry
                .as_table_mut()
                .ok_or_else(|| format!("{name} is a figure, and has no parts"))?;
        }
        let value = match value.parse::<bool>() {
            Ok(flag) => flag.into(),
            Err(_) => value.into(),
        };
        table.insert(last.into(), value);
        if let Some(assumptions) = root.get_mut("assumptions").and_then(toml::Value::as_table_mut) {
            assumptions.remove(key);
        }
        Ok(root.to_string())
    }
}

fn check(profile: &Profile) -> Result<(), &'static str> {
    let has_current = draws(profile).any(|draw| matches!(draw, Either::Electric(_)));
    if has_current && profile.voltage().is_none() {
        return Err("a draw is given as a current, but no voltage is; \
                    add voltage = \"3.7 V\" under [radio]");
    }
    if profile.battery.is_some() && profile.battery_j().is_none_or(|joules| joules <= 0.0) {
        return Err("the battery needs a capacity above zero, and with mAh its voltage; \
                    add voltage = \"3.7 V\" under [battery]");
    }
    if rates(profile).any(|rate| rate <= 0.0) {
        return Err("a rate is zero; give the real one or leave the entry out");
    }
    profile.tcp.check()
}

fn draws(profile: &Profile) -> impl Iterator<Item = Draw> {
    let Profile { radio, phases, cpu, .. } = profile;
    let all = [
        radio.idle,
        Some(radio.active),
        radio.promotion.as_ref().map(|state| state.power),
        radio.tail.as_ref().map(|tail| tail.power),
        radio.transmit.as_ref().map(|airtime| airtime.power),
        radio.receive.as_ref().map(|airtime| airtime.power),
        phases.connect,
        phases.handshake,
        phases.data,
        phases.secure_data,
        phases.close,
        cpu.as_ref().and_then(|cpu| cpu.power),
    ];
    all.into_iter().flatten()
}

/// Every figure that something is divided by.
fn rates(profile: &Profile) -> impl Iterator<Item = f64> {
    let Profile { radio, cpu, receiver, .. } = profile;
    let single = [
        radio.transmit.as_ref().map(|airtime| airtime.rate.0),
        radio.receive.as_ref().map(|airtime| airtime.rate.0),
        cpu.as_ref().and_then(|cpu| cpu.clock).map(|clock| clock.0),
        cpu.as_ref().and_then(|cpu| cpu.copy).map(|rate| rate.0),
        receiver.as_ref().and_then(|receiver| receiver.rate).map(|rate| rate.0),
    ];
    let ciphers = cpu.iter().flat_map(|cpu| cpu.ciphers.values()).map(|rate| rate.0);
    single.into_iter().flatten().chain(ciphers)
}

/// A sorted line for each figure, without the profile's prose.
fn list_figures(profile: &toml::Table) -> String {
    const PROSE: [&str; 5] = ["format", "name", "description", "sources", "assumptions"];
    fn add(key: &str, value: &toml::Value, lines: &mut Vec<String>) {
        match value {
            toml::Value::Table(parts) => {
                for (name, part) in parts {
                    add(&format!("{key}.{name}"), part, lines);
                }
            }
            toml::Value::String(text) => lines.push(format!("{key}={}\n", text.replace(' ', ""))),
            other => lines.push(format!("{key}={other}\n")),
        }
    }
    let mut lines = Vec::new();
    for (key, value) in profile {
        if !PROSE.contains(&key.as_str()) {
            add(key, value, &mut lines);
        }
    }
    lines.sort();
    lines.concat()
}
