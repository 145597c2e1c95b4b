//! One typed value for each key that a case sets, and the ways to read it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use wiretoll_units::show::{self, Dimension};
use wiretoll_units::{Bytes, Seconds, did_you_mean};

use super::mistake::{Mistake, Origin};

/// The longest pause, stream or timer.
pub(super) const MAX_TIME_S: f64 = 1e6;
/// These counts may also be written with a unit, like `1500 B`.
const COUNTS_OF_BYTES: [&str; 5] = ["mtu", "datagram", "record", "mss", "window"];

pub(super) struct Choice<'a> {
    pub values: BTreeMap<&'a str, Typed<'a>>,
    /// Where the study's relative paths start.
    pub folder: &'a Path,
}

pub(super) struct Typed<'a> {
    pub text: &'a str,
    pub origin: &'a Origin,
}

impl Choice<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|value| value.text)
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// Blames the first of `keys` that the study sets.
    pub fn mistake(&self, keys: &[&str], message: impl Display) -> Mistake {
        let first = keys.iter().find_map(|key| self.values.get(key));
        first.map_or(&Origin::WholeFile, |value| value.origin).mistake(message)
    }

    /// The value as `read` takes it, whose error is the whole message.
    pub fn read<T>(
        &self,
        key: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Mistake> {
        self.text(key).map(read).transpose().map_err(|message| self.mistake(&[key], message))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Mistake> {
        self.read(key, |text| text.parse().map_err(|error| format!("{key}: {error}")))
    }

    pub fn count(&self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, Mistake> {
        self.read(key, |text| {
            let count = match text.parse::<Bytes>() {
                Ok(Bytes(bytes)) if COUNTS_OF_BYTES.contains(&key) => u32::try_from(bytes).ok(),
                _ => text.parse().ok(),
            };
            count.filter(|count| range.contains(count)).ok_or_else(|| {
                format!("{key} must be a whole number from {} to {}", range.start(), range.end())
            })
        })
    }

    /// `range` is in seconds.
    pub fn time(&self, key: &str, range: RangeInclusive<f64>) -> Result<Option<f64>, Mistake> {
        let Some(Seconds(time)) = self.parsed(key)? else { return Ok(None) };
        if range.contains(&time) {
            return Ok(Some(time));
        }
        let message = format!(
            "{key}: {} is out of range; give {} to {} s ({})",
            self.text(key).unwrap_or_default(),
            Dimension::Time.exact(*range.start()),
            range.end(),
            show::seconds(*range.end())
        );
        Err(self.mistake(&[key], message))
    }

    /// False unless the study says otherwise.
    pub fn flag(&self, key: &str) -> Result<bool, Mistake> {
        Ok(self.stated_flag(key)?.unwrap_or(false))
    }

    pub fn stated_flag(&self, key: &str) -> Result<Option<bool>, Mistake> {
        self.read(key, |text| match text.to_lowercase().as_str() {
            "false" | "no" => Ok(false),
            "true" | "yes" => Ok(true),
            _ => Err(format!("{key} must be true or false")),
        })
    }

    pub fn word(&self, key: &str, known: &[&'static str]) -> Result<Option<&'static str>, Mistake> {
        self.read(key, |text| {
            let found = known.iter().copied().find(|word| word.eq_ignore_ascii_case(text));
            found.ok_or_else(|| {
                format!("{key}: \"{text}\" is not known; {}", did_you_mean(text, known))
            })
        })
    }

    /// A value of `none` switches off what the study or a preset gave.
    pub fn unless_none(&self, key: &str) -> Option<&str> {
        const OFF: [&str; 3] = ["none", "unlimited", "max"];
        self.text(key).filter(|text| !OFF.contains(&text.to_lowercase().as_str()))
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Mistake> {
        if self.unless_none(key).is_some() { self.parsed(key) } else { Ok(None) }
    }

    /// Where a file that the study names is, wherever a later process looks for it.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.folder.join(name);
        std::path::absolute(&path).unwrap_or(path)
    }
}
