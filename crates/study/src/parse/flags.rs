//! Applies `--set` to a study's settings, and to its text, which the result folder keeps.

use toml_edit::{Array, Item, Table, TableLike, Value};

use super::commas;
use super::file::{Setting, StudyFile, laid_over};
use super::keys::{NAT_TIMEOUT, NAT_TIMEOUTS, check_key, normal};
use super::mistake::{Mistake, Origin};
use crate::settings::is_radio_key;

/// These have commas and quotes of their own, and so never make a list.
const KEYS_TAKEN_WHOLE: [&str; 3] = ["meter", "command", "url"];

impl StudyFile {
    /// Applies `KEY=VALUE` to every case, or `CASE.KEY=VALUE` to one. Commas make a list.
    pub fn set(&mut self, flag: &str) -> Result<(), Mistake> {
        let origin = Origin::Flag(flag.into());
        let Some((target, value)) = flag.split_once('=') else {
            return Err(origin.mistake("write it as KEY=VALUE, like --set size=500kB"));
        };
        let (only_case, key) = self.split_target(target.trim());
        if key == "name" && only_case.is_none() {
            self.name = Some(value.into());
            self.document.insert("name", value.into());
            return Ok(());
        }
        check_key(&key, &[]).map_err(|message| origin.mistake(message))?;
        let values = if KEYS_TAKEN_WHOLE.contains(&key.as_str()) {
            vec![value.into()]
        } else {
            if let Some(doubt) = commas::doubt(value) {
                self.doubts.push(origin.mistake(doubt));
            }
            split_list(value)
        };

        write_setting(self.document.as_table_mut(), only_case, &key, as_item(&values));
        let setting = Setting { values, origin };
        for (index, case) in self.cases.iter_mut().enumerate() {
            if only_case.is_none_or(|only| only == index) {
                case.settings = laid_over(&case.settings, [(key.clone(), setting.clone())].into());
            }
        }
        Ok(())
    }

    /// The index of the case that `target` starts with, if any, and the key.
    fn split_target(&self, target: &str) -> (Option<usize>, String) {
        // A case may be named `network`.
        if is_radio_key(&normal(target)) {
            return (None, normal(target));
        }
        for (index, case) in self.cases.iter().enumerate() {
            if let Some(key) = target.strip_prefix(&format!("{}.", case.name)) {
                return (Some(index), normal(key));
            }
        }
        (None, normal(target))
    }

    /// Adds the doubt about a flag's commas, which is the likely cause of a mistake in that flag.
    pub fn with_doubt(&self, mistake: Mistake) -> Mistake {
        match self.doubts.iter().find(|doubt| doubt.origin == mistake.origin) {
            Some(doubt) => {
                mistake.origin.mistake(format!("{} ({})", doubt.message, mistake.message))
            }
            None => mistake,
        }
    }
}

pub(super) fn split_list(value: &str) -> Vec<String> {
    let list = value.trim().trim_start_matches('[').trim_end_matches(']');
    list.split(',').map(|part| part.trim().trim_matches(['"', '\'']).into()).collect()
}

pub(super) fn as_item(values: &[String]) -> Item {
    let as_value = |text: &String| {
        if let Ok(number) = text.parse::<i64>() {
            Value::from(number)
        } else if let Ok(flag) = text.parse::<bool>() {
            Value::from(flag)
        } else {
            Value::from(text)
        }
    };
    match values {
        [one] => Item::Value(as_value(one)),
        _ => Item::Value(values.iter().map(as_value).collect::<Array>().into()),
    }
}

/// A key for every case goes to the top of the file, and out of the cases.
fn write_setting(root: &mut Table, only_case: Option<usize>, key: &str, item: Item) {
    // A study without cases has its only one at the top.
    if let Some(index) = only_case
        && let Some(case) = case_tables(root).into_iter().nth(index)
    {
        remove_replaced(case, key);
        set_key(case, key, item);
        return;
    }
    remove_replaced(root, key);
    set_key(root, key, item);
    for case in case_tables(root) {
        remove_replaced(case, key);
        remove_key(case, key);
    }
}

/// The other keys whose place this one takes.
fn remove_replaced(table: &mut dyn TableLike, key: &str) {
    if key == NAT_TIMEOUT {
        for own in NAT_TIMEOUTS {
            remove_key(table, own);
        }
    }
}

fn case_tables(root: &mut Table) -> Vec<&mut dyn TableLike> {
    tables_under(root, "case")
}

/// The tables of a list, in either of TOML's forms.
pub(super) fn tables_under<'a>(root: &'a mut Table, list: &str) -> Vec<&'a mut dyn TableLike> {
    match root.iter_mut().find(|(key, _)| normal(key) == list) {
        Some((_, Item::ArrayOfTables(tables))) => {
            tables.iter_mut().map(|table| table as _).collect()
        }
        Some((_, Item::Value(Value::Array(values)))) => {
            let tables = values.iter_mut().filter_map(Value::as_inline_table_mut);
            tables.map(|table| table as _).collect()
        }
        _ => Vec::new(),
    }
}

/// How the file spells a key, which may be in another letter case.
fn spelling(table: &dyn TableLike, key: &str) -> String {
    let typed = table.iter().map(|(typed, _)| typed).find(|typed| normal(typed) == key);
    typed.unwrap_or(key).into()
}

pub(super) fn set_key(table: &mut dyn TableLike, key: &str, item: Item) {
    remove_nested(table, key);
    let typed = spelling(table, key);
    // Changing it in place keeps its comments.
    if let Some(old) = table.get_mut(&typed) {
        *old = item;
    } else {
        table.insert(&typed, item);
    }
}

pub(super) fn remove_key(table: &mut dyn TableLike, key: &str) {
    remove_nested(table, key);
    table.remove(&spelling(table, key));
}

/// A dotted key may also have been typed as tables within tables.
fn remove_nested(table: &mut dyn TableLike, key: &str) {
    let Some((outer, inner)) = key.split_once('.') else { return };
    let outer = spelling(table, outer);
    if let Some(nested) = table.get_mut(&outer).and_then(Item::as_table_like_mut) {
        remove_key(nested, inner);
    }
}
