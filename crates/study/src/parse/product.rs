//! The keys that only a plan has: its traffic, its loads and its needs.

use std::ops::RangeInclusive;
use std::path::Path;

use toml_edit::{DocumentMut, Table, TableLike};
use wiretoll_units::{Amps, Bytes, Volts, Watts, did_you_mean};

use super::choice::{Choice, Typed};
use super::file::{PLAN_KEYS, Reader, Setting, Settings, find, tables_of, values_of};
use super::flags::{as_item, remove_key, set_key, split_list, tables_under};
use super::keys::normal;
use super::mistake::{Mistake, Origin};
use crate::spec::Need;
use crate::stored::{CAUSES, Load, Product, Traffic};

const MOST_ENTRIES: usize = 32;
const LARGEST_BODY: u64 = 100_000_000;
const LONGEST_PERIOD_S: f64 = 3653.0 * 86_400.0;
const TRAFFIC_PERIODS_S: RangeInclusive<f64> = 1.0..=LONGEST_PERIOD_S;
const LOAD_TIMES_S: RangeInclusive<f64> = 1e-6..=LONGEST_PERIOD_S;

/// A list of tables, such as `[[traffic]]`.
struct Section {
    name: &'static str,
    keys: &'static [&'static str],
}

const TRAFFIC: Section = Section { name: "traffic", keys: &["name", "up", "down", "every"] };
const LOAD: Section =
    Section { name: "load", keys: &["name", "current", "power", "voltage", "time", "every"] };

struct Entry {
    name: String,
    origin: Origin,
    settings: Settings,
}

/// As typed, each value with its origin.
pub(super) struct TypedProduct {
    needs: Settings,
    traffic: Vec<Entry>,
    loads: Vec<Entry>,
}

impl TypedProduct {
    pub fn read(reader: &Reader, root: &Table) -> Result<Self, Mistake> {
        let mut needs = Settings::new();
        for key in ["data_cap", "require"] {
            let Some(item) = find(root, key) else { continue };
            let origin = reader.origin(item.span());
            let is_empty_list = item.as_array().is_some_and(|list| list.is_empty());
            let Some(values) = values_of(item).or(is_empty_list.then(Vec::new)) else {
                return Err(origin.mistake(format!("{key} takes a value in quotes")));
            };
            needs.insert(key.into(), Setting { values, origin });
        }
        Ok(Self { needs, traffic: TRAFFIC.read(reader, root)?, loads: LOAD.read(reader, root)? })
    }

    /// Applies a flag such as `data_cap=2MB` or `traffic.position.every=1h`, also to the plan's
    /// text. Returns false for a flag that is about a study's key.
    pub fn set(&mut self, flag: &str, document: &mut DocumentMut) -> Result<bool, Mistake> {
        let Some((target, value)) = flag.split_once('=') else { return Ok(false) };
        let (head, rest) = target.trim().split_once('.').unwrap_or((target, ""));
        let head = normal(head);
        if !PLAN_KEYS.contains(&head.as_str()) {
            return Ok(false);
        }
        let origin = Origin::Flag(flag.into());
        let mut values = vec![value.trim().trim_matches(['"', '\'']).to_string()];
        let (section, entries) = match head.as_str() {
            "traffic" => (TRAFFIC, &mut self.traffic),
            "load" => (LOAD, &mut self.loads),
            _ if !rest.is_empty() => return Ok(false),
            _ => {
                if head == "require" {
                    values = split_list(value);
                }
                set_key(document.as_table_mut(), &head, as_item(&values));
                self.needs.insert(head, Setting { values, origin });
                return Ok(true);
            }
        };
        let (index, key) = section.target(entries, rest).map_err(|why| origin.mistake(why))?;
        let table = &mut *tables_under(document.as_table_mut(), section.name)[index];
        set_key(table, &key, as_item(&values));
        if let Some(replaced) = other_unit_of(&key) {
            remove_key(table, replaced);
            entries[index].settings.remove(replaced);
        }
        entries[index].settings.insert(key, Setting { values, origin });
        Ok(true)
    }

    pub fn settle(&self) -> Result<Product, Mistake> {
        if self.traffic.is_empty() {
            return Err(Origin::WholeFile.mistake(
                "it has no traffic; add a [[traffic]] table with up = \"120 B\" and every = \
                 \"15 min\", or start from `wiretoll plans tracker`",
            ));
        }
        Ok(Product {
            traffic: self.traffic.iter().map(traffic).collect::<Result<_, _>>()?,
            loads: self.loads.iter().map(load).collect::<Result<_, _>>()?,
            data_cap: self.data_cap()?,
            require: self.require()?,
        })
    }

    fn data_cap(&self) -> Result<Option<u64>, Mistake> {
        if let Some(setting) = self.needs.get("data_cap")
            && setting.values.len() != 1
        {
            return Err(setting.origin.mistake("data_cap takes one size, like \"1 MB\""));
        }
        Ok(choice(&self.needs).optional("data_cap")?.map(|Bytes(bytes)| bytes))
    }

    fn require(&self) -> Result<Vec<Need>, Mistake> {
        let Some(setting) = self.needs.get("require") else { return Ok(Vec::new()) };
        let mut needs = Vec::new();
        for word in setting.values.iter().flat_map(|value| value.split(',')) {
            let word = word.trim().to_lowercase().replace(['_', ' '], "-");
            if word.is_empty() || word == "none" {
                continue;
            }
            let need =
                word.parse().map_err(|why| setting.origin.mistake(format!("require: {why}")))?;
            if !needs.contains(&need) {
                needs.push(need);
            }
        }
        Ok(needs)
    }

    /// Where the current of the load with this index was typed.
    pub fn origin_of_current(&self, index: usize) -> &Origin {
        let entry = &self.loads[index];
        entry.settings.get("current").map_or(&entry.origin, |setting| &setting.origin)
    }
}

/// A load's draw is a current or a power, and a flag for the one replaces the other.
fn other_unit_of(key: &str) -> Option<&'static str> {
    match key {
        "current" => Some("power"),
        "power" => Some("current"),
        _ => None,
    }
}

impl Section {
    fn read(&self, reader: &Reader, root: &Table) -> Result<Vec<Entry>, Mistake> {
        let name = self.name;
        let Some(item) = find(root, name) else { return Ok(Vec::new()) };
        let origin = reader.origin(item.span());
        let Some(tables) = tables_of(item) else {
            return Err(
                origin.mistake(format!("start each {name} with [[{name}]], in double brackets"))
            );
        };
        if tables.len() > MOST_ENTRIES {
            let message = format!("it has over {MOST_ENTRIES} [[{name}]] tables; join some");
            return Err(origin.mistake(message));
        }
        let mut entries: Vec<Entry> = Vec::new();
        for (index, table) in tables.into_iter().enumerate() {
            let heading = match item.as_array_of_tables() {
                Some(tables) => tables.get(index).and_then(Table::span),
                None => item.span(),
            };
            let own_name = match find(table, "name") {
                Some(given) => reader.name(given)?,
                None => format!("{name}-{}", index + 1),
            };
            let settings = self.settings(reader, table)?;
            let origin = match settings.get("name") {
                Some(setting) => setting.origin.clone(),
                None => reader.origin(heading),
            };
            if entries.iter().any(|entry| entry.name == own_name) {
                let message =
                    format!("two are named \"{own_name}\"; give each {name} its own name");
                return Err(origin.mistake(message));
            }
            entries.push(Entry { name: own_name, origin, settings });
        }
        Ok(entries)
    }

    fn settings(&self, reader: &Reader, table: &dyn TableLike) -> Result<Settings, Mistake> {
        let mut settings = Settings::new();
        for (typed, item) in table.iter() {
            let origin = reader.origin(table.key(typed).and_then(|key| key.span()));
            let key = normal(typed);
            self.check_key(&key).map_err(|why| origin.mistake(why))?;
            let Some(values) = values_of(item).filter(|values| values.len() == 1) else {
                let message = format!("{key} takes one value; for another, use --set or a copy");
                return Err(origin.mistake(message));
            };
            if settings.contains_key(&key) {
                return Err(origin.mistake(format!("{key} is set twice; keep one")));
            }
            settings.insert(key, Setting { values, origin });
        }
        Ok(settings)
    }

    fn check_key(&self, key: &str) -> Result<(), String> {
        if self.keys.contains(&key) {
            return Ok(());
        }
        let name = self.name;
        let is_of_plan = PLAN_KEYS.contains(&key) || super::keys::check_key(key, &[]).is_ok();
        let remedy = if is_of_plan && !["size", "interval", "duration"].contains(&key) {
            "move it above the first [[table]]".into()
        } else {
            did_you_mean(key, self.keys)
        };
        Err(format!("[[{name}]] has no key \"{key}\"; {remedy}"))
    }

    /// The entry and the key that `NAME.KEY` means. The name of an only entry may be left out.
    fn target(&self, entries: &[Entry], target: &str) -> Result<(usize, String), String> {
        let section = self.name;
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let (name, key) = match (target.rsplit_once('.'), &names[..]) {
            (_, []) => return Err(format!("the plan has no [[{section}]]; add one to its file")),
            (Some(both), _) => both,
            (None, [only]) => (*only, target),
            (None, [first, ..]) => return Err(format!("name one, like {section}.{first}.every")),
        };
        let Some(index) = names.iter().position(|known| *known == name) else {
            return Err(format!(
                "no {section} is named \"{name}\"; {}",
                did_you_mean(name, &names)
            ));
        };
        let key = normal(key);
        self.check_key(&key)?;
        if key == "name" {
            return Err(format!("rename a {section} in the plan's file"));
        }
        Ok((index, key))
    }
}

fn choice(settings: &Settings) -> Choice<'_> {
    let typed = settings.iter().filter_map(|(key, setting)| {
        Some((key.as_str(), Typed { text: setting.values.first()?, origin: &setting.origin }))
    });
    Choice { values: typed.collect(), folder: Path::new("") }
}

fn traffic(entry: &Entry) -> Result<Traffic, Mistake> {
    let choice = choice(&entry.settings);
    let lacks =
        |what: &str| entry.origin.mistake(format!("traffic \"{}\" needs {what}", entry.name));
    let up_bytes = body(&choice, "up")?;
    let down_bytes = body(&choice, "down")?;
    let Some(every_s) = choice.time("every", TRAFFIC_PERIODS_S)? else {
        return Err(lacks("its period; add every = \"15 min\""));
    };
    if up_bytes.is_none() && down_bytes.is_none() {
        return Err(lacks("a size above zero; add up = \"120 B\", or down"));
    }
    Ok(Traffic { name: entry.name.clone(), up_bytes, down_bytes, every_s })
}

fn body(choice: &Choice, key: &str) -> Result<Option<u64>, Mistake> {
    match choice.optional(key)? {
        None | Some(Bytes(0)) => Ok(None),
        Some(Bytes(bytes)) if bytes <= LARGEST_BODY => Ok(Some(bytes)),
        Some(_) => {
            Err(choice.mistake(&[key], format!("{key} is over 100 MB; give a smaller size")))
        }
    }
}

fn load(entry: &Entry) -> Result<Load, Mistake> {
    let choice = choice(&entry.settings);
    let load = Load {
        name: entry.name.clone(),
        current_a: choice.parsed("current")?.map(|Amps(amps)| amps),
        power_w: choice.parsed("power")?.map(|Watts(watts)| watts),
        voltage_v: choice.parsed("voltage")?.map(|Volts(volts)| volts),
        time_s: choice.time("time", 0.0..=LONGEST_PERIOD_S)?,
        every_s: choice.time("every", LOAD_TIMES_S)?,
    };
    let about = |why: &str| format!("load \"{}\" {why}", load.name);
    if load.time_s.zip(load.every_s).is_some_and(|(time_s, every_s)| time_s > every_s) {
        let why = "has a time that is longer than every; shorten it, or leave both out";
        return Err(choice.mistake(&["time"], about(why)));
    }
    let why = if CAUSES.contains(&load.name.as_str()) {
        "has the name of one of wiretoll's own causes; give it another"
    } else if load.current_a.is_some() == load.power_w.is_some() {
        "needs either a current or a power, like current = \"44 mA\""
    } else if load.time_s.is_some() != load.every_s.is_some() {
        "needs both time and every, like time = \"5 s\", or neither if it never stops"
    } else {
        return Ok(load);
    };
    Err(entry.origin.mistake(about(why)))
}
