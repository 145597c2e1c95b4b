//! A study file as it was typed: keys with their values as text, each with its place.

use std::collections::BTreeMap;
use std::fmt;

use toml_edit::{Array, Document, DocumentMut, Item, TableLike, Value};
use wiretoll_units::did_you_mean;

use crate::FORMAT;
use crate::keys::KEYS;

macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../studies/", $name, ".toml")))),+] };
}

/// Each built-in study's name and text.
pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "quickstart",
    "file-sizes",
    "cipher-suites",
    "key-exchanges",
    "modern-handshakes",
    "post-quantum",
    "web-pages",
    "relay-vs-direct",
    "iot-protocols",
    "ipsec-streams",
    "ipsec-modes",
    "tls-vs-vpn"
);

/// Keys of the study as a whole, which a case cannot have.
const HEAD_KEYS: &[&str] = &["format", "name", "description", "published", "case"];
/// A key that starts with this sets a figure of the device's profile.
pub(crate) const FIGURE: &str = "profile.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Whole,
    Line(usize),
    Flag(String),
}

#[derive(Debug, thiserror::Error)]
pub struct StudyError {
    pub(crate) file: String,
    pub(crate) place: Place,
    pub(crate) message: String,
}

impl fmt::Display for StudyError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let message = wiretoll_units::printable(&self.message);
        match &self.place {
            Place::Whole => write!(out, "{}: {message}", self.file),
            Place::Line(line) => write!(out, "{}, line {line}: {message}", self.file),
            Place::Flag(flag) => write!(out, "--set {flag}: {message}"),
        }
    }
}

pub(crate) type Mistake = (Place, String);

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub values: Vec<String>,
    pub place: Place,
}

pub(crate) type Settings = BTreeMap<String, Setting>;

pub(crate) struct Case {
    pub name: String,
    /// Its own settings over the study's.
    pub settings: Settings,
}

pub(crate) struct StudyFile {
    pub name: Option<String>,
    pub description: String,
    pub cases: Vec<Case>,
    /// Flags whose commas may not have been meant to make a list.
    pub doubts: Vec<Mistake>,
    document: DocumentMut,
}

impl StudyFile {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let reader = Reader(text);
        let document = Document::parse(text).map_err(|error| {
            let hint = "a value with a unit or a word needs quotes, like size = \"100 kB\"";
            let is_value = ["string", "number", "integer", "float", "expected newline"]
                .iter()
                .any(|word| error.message().contains(word));
            (
                reader.place(error.span()),
                if is_value {
                    format!("{}; {hint}", error.message())
                } else {
                    format!("{}; mend the TOML there", error.message())
                },
            )
        })?;
        let root = document.as_table();
        let head =
            |wanted: &str| root.iter().find(|(key, _)| normal(key) == wanted).map(|(_, item)| item);
        if let Some(item) = head("format")
            && item.as_integer().is_none_or(|format| !(1..=FORMAT.into()).contains(&format))
        {
            let message = format!(
                "this wiretoll reads format = {FORMAT}, not {}; for a higher number, install a newer wiretoll",
                item.to_string().trim()
            );
            return Err((reader.place(item.span()), message));
        }
        let mut shared = Settings::new();
        reader.settings(root, "", HEAD_KEYS, &mut shared)?;
        let name = head("name").map(|item| reader.name(item)).transpose()?;
        let mut cases: Vec<Case> = Vec::new();
        for table in
            head("case").map(|item| reader.case_tables(item)).transpose()?.unwrap_or_default()
        {
            let mut settings = Settings::new();
            reader.settings(table, "", &["name"], &mut settings)?;
            let given = table.iter().find(|(key, _)| normal(key) == "name").map(|(_, item)| item);
            let name = given
                .map(|item| reader.name(item))
                .transpose()?
                .unwrap_or_else(|| format!("case-{}", cases.len() + 1));
            if cases.iter().any(|case| case.name == name) {
                return Err((
                    reader.place(given.and_then(Item::span)),
                    format!("two cases are named \"{name}\"; give each its own name"),
                ));
            }
            cases.push(Case {
                name,
                settings: shared.clone().into_iter().chain(settings).collect(),
            });
        }
        if cases.is_empty() {
            if shared.is_empty() {
                return Err((Place::Whole, "it has no case and no setting; `wiretoll studies quickstart` prints one to start from".into()));
            }
            cases.push(Case { name: "default".into(), settings: shared });
        }
        let description = head("description").and_then(Item::as_str).unwrap_or_default().into();
        Ok(Self { name, description, cases, doubts: Vec::new(), document: document.into_mut() })
    }

    /// Applies `KEY=VALUE` to every case, or `CASE.KEY=VALUE` to one. Commas make a list.
    pub fn set(&mut self, flag: &str) -> Result<(), Mistake> {
        let place = Place::Flag(flag.into());
        let (target, value) = flag
            .split_once('=')
            .ok_or((place.clone(), "write it as KEY=VALUE, like --set size=500kB".to_string()))?;
        let target = target.trim();
        let of_case = self.cases.iter().enumerate().find_map(|(index, case)| {
            Some((index, target.strip_prefix(&case.name)?.strip_prefix('.')?))
        });
        let key = normal(of_case.map_or(target, |(_, key)| key));
        if key == "name" && of_case.is_none() {
            self.name = Some(value.into());
            self.document.insert("name", value.into());
            return Ok(());
        }
        check_key(&key, &[]).map_err(|message| (place.clone(), message))?;
        let parts = value.trim().trim_start_matches('[').trim_end_matches(']');
        let parts = parts.split(',');
        // A command has commas and quotes of its own.
        let values: Vec<String> = if ["meter", "command", "url"].contains(&key.as_str()) {
            vec![value.into()]
        } else {
            if let Some(doubt) = crate::commas::doubt(value) {
                self.doubts.push((place.clone(), doubt));
            }
            parts.map(|part| part.trim().trim_matches(['"', '\'']).into()).collect()
        };
        let typed = |text: &String| {
            text.parse::<i64>()
                .map(Value::from)
                .or(text.parse::<bool>().map(Value::from))
                .unwrap_or_else(|_| text.into())
        };
        let item = Item::Value(if let [one] = &values[..] {
            typed(one)
        } else {
            values.iter().map(typed).collect::<Array>().into()
        });

        let root = self.document.as_table_mut();
        if of_case.is_none() {
            replace(root, &key, Some(item.clone()));
        }
        let tables: Vec<&mut dyn TableLike> =
            match root.iter_mut().find(|(key, _)| normal(key) == "case").map(|(_, item)| item) {
                Some(Item::ArrayOfTables(tables)) => {
                    tables.iter_mut().map(|table| table as _).collect()
                }
                Some(Item::Value(Value::Array(tables))) => tables
                    .iter_mut()
                    .filter_map(Value::as_inline_table_mut)
                    .map(|table| table as _)
                    .collect(),
                _ => Vec::new(),
            };
        let applies = |index: usize| of_case.is_none_or(|(only, _)| only == index);
        for (_, table) in tables.into_iter().enumerate().filter(|(index, _)| applies(*index)) {
            replace(table, &key, of_case.map(|_| item.clone()));
        }
        for (_, case) in self.cases.iter_mut().enumerate().filter(|(index, _)| applies(*index)) {
            case.settings
                .insert(key.clone(), Setting { values: values.clone(), place: place.clone() });
        }
        Ok(())
    }

    /// Adds the doubt about a flag's commas, which is the likely cause of a mistake in that flag.
    pub fn with_doubt(&self, (place, message): Mistake) -> Mistake {
        match self.doubts.iter().find(|(doubted, _)| *doubted == place) {
            Some((_, doubt)) => (place, format!("{doubt} ({message})")),
            None => (place, message),
        }
    }

    /// The file with its comments, the flags applied, and its format and name stated.
    pub fn text(mut self, name: &str) -> String {
        for (key, value) in [("format", Value::from(i64::from(FORMAT))), ("name", name.into())] {
            if !self.document.iter().any(|(typed, _)| normal(typed) == key) {
                self.document.insert(key, Item::Value(value));
            }
        }
        self.document.to_string()
    }
}

/// Sets or removes a key, which may be dotted and may have been typed in another letter case.
fn replace(table: &mut dyn TableLike, key: &str, item: Option<Item>) {
    let typed = |table: &dyn TableLike, wanted: &str| {
        table.iter().map(|(typed, _)| typed.to_string()).find(|typed| normal(typed) == wanted)
    };
    if let Some((outer, inner)) = key.split_once('.')
        && let Some(outer) = typed(table, outer)
    {
        table
            .get_mut(&outer)
            .and_then(Item::as_table_like_mut)
            .into_iter()
            .for_each(|table| replace(table, inner, None));
    }
    let typed = typed(table, key).unwrap_or(key.into());
    match (item, table.get_mut(&typed)) {
        (Some(item), Some(old)) => *old = item,
        (Some(item), None) => drop(table.insert(&typed, item)),
        (None, _) => drop(table.remove(&typed)),
    }
}

/// Profile figures keep their hyphens, as in `profile.cpu.ciphers.aes-gcm`.
fn normal(key: &str) -> String {
    let key = key.trim().to_lowercase();
    if key.starts_with(FIGURE) { key } else { key.replace(['-', ' '], "_") }
}

fn check_key(key: &str, also: &[&str]) -> Result<(), String> {
    let keys: Vec<_> = KEYS.iter().map(|key| key.0).collect();
    if keys.contains(&key) || key.starts_with(FIGURE) {
        return Ok(());
    }
    Err(format!("unknown key \"{key}\"; {}", did_you_mean(key, &[&keys, also].concat())))
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn place(&self, span: Option<std::ops::Range<usize>>) -> Place {
        span.map_or(Place::Whole, |span| {
            Place::Line(self.0.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1)
        })
    }

    fn name(&self, item: &Item) -> Result<String, Mistake> {
        let name =
            item.as_str().map(str::trim).filter(|name| !name.is_empty() && name.len() <= 100);
        name.map(Into::into).ok_or((
            self.place(item.span()),
            "a name is some text in quotes, up to 100 characters".into(),
        ))
    }

    fn case_tables<'t>(&self, item: &'t Item) -> Result<Vec<&'t dyn TableLike>, Mistake> {
        let tables = match item {
            Item::ArrayOfTables(tables) => Some(tables.iter().map(|table| table as _).collect()),
            Item::Value(Value::Array(values)) => {
                values.iter().map(|value| value.as_inline_table().map(|table| table as _)).collect()
            }
            _ => None,
        };
        tables.ok_or((
            self.place(item.span()),
            "start each case with [[case]], in double brackets".into(),
        ))
    }

    fn settings(
        &self,
        table: &dyn TableLike,
        prefix: &str,
        skipped: &[&str],
        out: &mut Settings,
    ) -> Result<(), Mistake> {
        for (typed, item) in table.iter() {
            let key = normal(&format!("{prefix}{typed}"));
            let place = self.place(table.key(typed).and_then(|key| key.span()).or(item.span()));
            if skipped.contains(&key.as_str()) {
                continue;
            }
            if let Some(inner) =
                item.as_table_like().filter(|_| format!("{key}.").starts_with(FIGURE))
            {
                self.settings(inner, &format!("{key}."), &[], out)?;
                continue;
            }
            check_key(&key, skipped).map_err(|message| (place.clone(), message))?;
            let values = match item.as_array() {
                Some(list) => list.iter().map(text_of).collect(),
                None => item.as_value().and_then(text_of).map(|text| vec![text]),
            };
            let Some(values) = values.filter(|values: &Vec<_>| !values.is_empty()) else {
                return Err((place, format!("{key} takes one value, or a list of at least one")));
            };
            if out.insert(key.clone(), Setting { values, place: place.clone() }).is_some() {
                return Err((place, format!("{key} is set twice; keep one, or write a list")));
            }
        }
        Ok(())
    }
}

fn text_of(value: &Value) -> Option<String> {
    Some(match value {
        Value::String(text) => text.value().trim().into(),
        Value::Integer(number) => number.value().to_string(),
        Value::Float(number) => format!("{:?}", number.value()),
        Value::Boolean(flag) => flag.value().to_string(),
        _ => return None,
    })
}
