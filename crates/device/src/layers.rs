//! A profile's table may rest on others: on its `base`, and its `[radio]` on one of its `radios`.

use toml::{Table, Value};

const PROSE: [&str; 2] = ["sources", "assumptions"];

/// `own` with whatever it leaves out taken from `base`, but for its name and description. What
/// `base` says of a figure that `own` replaces no longer holds.
pub fn on_base(mut own: Table, mut base: Table) -> Table {
    own.remove("base");
    base.remove("name");
    base.remove("description");
    let replaced = figures(&own);
    for prose in PROSE {
        if let Some(Value::Table(notes)) = base.get_mut(prose) {
            notes.retain(|key, _| replaced.iter().all(|(figure, _)| figure != key));
        }
    }
    overlay(&mut base, own);
    base
}

/// The kinds of the table's `radios`.
pub fn radio_kinds(table: &Table) -> Vec<String> {
    match table.get("radios") {
        Some(Value::Table(radios)) => radios.keys().cloned().collect(),
        _ => Vec::new(),
    }
}

/// Puts the radio of this kind, or else of the kind that `[radio]` names, beneath `[radio]`.
pub fn with_radio_picked(mut table: Table, kind: Option<&str>) -> Table {
    let named = table.get("radio").and_then(|radio| radio.get("kind")).and_then(Value::as_str);
    let Some(kind) = kind.or(named).map(String::from) else { return table };
    let picked = table.get("radios").and_then(|radios| radios.get(&kind));
    let Some(Value::Table(mut radio)) = picked.cloned() else { return table };
    if let Some(Value::Table(shared)) = table.remove("radio") {
        overlay(&mut radio, shared);
    }
    radio.insert("kind".into(), kind.as_str().into());
    table.insert("radio".into(), radio.into());
    for prose in PROSE {
        if let Some(Value::Table(notes)) = table.get_mut(prose) {
            *notes = notes_for(&kind, std::mem::take(notes));
        }
    }
    table
}

/// Has `cpu.library` name this one.
pub fn with_library(mut table: Table, name: &str) -> Table {
    if let Some(Value::Table(cpu)) = table.get_mut("cpu") {
        cpu.insert("library".into(), name.into());
    }
    table
}

/// Drops the notes on the other radios, and has those on this one begin with `radio`.
fn notes_for(kind: &str, notes: Table) -> Table {
    let own = format!("radios.{kind}");
    let mut kept = Table::new();
    for (key, note) in notes {
        if let Some(rest) = key.strip_prefix(&own) {
            kept.insert(format!("radio{rest}"), note);
        } else if !key.starts_with("radios.") {
            kept.insert(key, note);
        }
    }
    kept
}

fn overlay(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(lower)), Value::Table(upper)) => overlay(lower, upper),
            (_, value) => {
                below.insert(key, value);
            }
        }
    }
}

/// Each figure with its dotted key, without the profile's prose.
pub fn figures(table: &Table) -> Vec<(String, Value)> {
    fn add(key: String, value: &Value, found: &mut Vec<(String, Value)>) {
        match value {
            Value::Table(parts) => {
                for (name, part) in parts {
                    add(format!("{key}.{name}"), part, found);
                }
            }
            other => found.push((key, other.clone())),
        }
    }
    let mut found = Vec::new();
    for (key, value) in table {
        let is_label = ["format", "name", "description"].contains(&key.as_str());
        if !is_label && !PROSE.contains(&key.as_str()) {
            add(key.clone(), value, &mut found);
        }
    }
    found
}
