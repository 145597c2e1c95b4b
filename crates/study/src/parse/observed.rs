//! Reads a file of measurements. A row's study is `common`, with the row's own keys on top.

use std::collections::BTreeMap;
use std::path::Path;

use toml_edit::{Document, Item, Table, TableLike};
use wiretoll_files::read_text;
use wiretoll_units::did_you_mean;

use super::file::{Case, Reader, Setting, Settings, StudyFile, find, tables_of};
use super::keys::normal;
use super::mistake::{Mistake, Origin, StudyError};
use super::study::{Settled, settle, unused_keys};
use crate::observed::{Observable, Observation, Observations};
use crate::spec::LabKind;

/// The measurements that are built in.
pub const PUBLISHED_MEASUREMENTS: &str = include_str!("../../measurements/published.toml");

const FILE_KEYS: [&str; 5] = ["format", "common", "sources", "held_out", "row"];
const ROW_KEYS: [&str; 8] =
    ["id", "source", "note", "energy_j", "charge_c", "handshake_s", "study", "held_out"];

impl Observations {
    /// Without a file, the built-in ones. Each `KEY=VALUE` of `flags` is applied to every row.
    pub fn load(path: Option<&Path>, flags: &[String], held_out: bool) -> Result<Self, StudyError> {
        let Some(path) = path else {
            return Self::parse(PUBLISHED_MEASUREMENTS, Path::new("built-in"), flags, held_out);
        };
        let text = read_text(path).map_err(|error| {
            let message = format!("it cannot be read ({error}); check the path");
            Origin::WholeFile.mistake(message).in_file(&path.to_string_lossy())
        })?;
        Self::parse(&text, path, flags, held_out)
    }

    /// `path` names the text in messages, and relative paths start from its folder.
    pub fn parse(
        text: &str,
        path: &Path,
        flags: &[String],
        held_out: bool,
    ) -> Result<Self, StudyError> {
        let file = File { reader: Reader { text }, path, flags, held_out };
        file.read().map_err(|mistake| mistake.in_file(&path.to_string_lossy()))
    }
}

struct File<'a> {
    reader: Reader<'a>,
    path: &'a Path,
    flags: &'a [String],
    held_out: bool,
}

/// What stands above the rows.
struct Head {
    common: Settings,
    /// By source.
    held_out: BTreeMap<String, Settings>,
}

impl File<'_> {
    fn read(&self) -> Result<Observations, Mistake> {
        let reader = &self.reader;
        let document =
            Document::parse(reader.text).map_err(|error| reader.syntax_mistake(&error))?;
        let root = document.as_table();
        self.check_keys(root, &FILE_KEYS)?;
        if let Some(format) = find(root, "format") {
            reader.check_format(format)?;
        }
        let mut head =
            Head { common: self.settings(find(root, "common"))?, held_out: BTreeMap::new() };
        let in_simulation =
            Setting { values: vec![LabKind::Sim.name().into()], origin: Origin::WholeFile };
        head.common.entry("lab".into()).or_insert(in_simulation);
        for (source, item) in self.entries(find(root, "held_out"))? {
            head.held_out.insert(source.into(), self.settings(Some(item))?);
        }
        let mut sources = BTreeMap::new();
        for (source, item) in self.entries(find(root, "sources"))? {
            sources.insert(source.into(), self.text(item)?);
        }
        let mut cases = Vec::new();
        let rows = self.rows(root, &head, &mut cases)?;
        let warnings = self.warnings(&head, &rows, &cases);
        Ok(Observations {
            file: self.path.into(),
            sources,
            rows,
            is_held_out: self.held_out,
            warnings,
        })
    }

    /// Adds each row's settings to `cases`.
    fn rows(
        &self,
        root: &Table,
        head: &Head,
        cases: &mut Vec<Case>,
    ) -> Result<Vec<Observation>, Mistake> {
        let remedy = "start each measurement with [[row]], in double brackets";
        let tables = find(root, "row").and_then(tables_of).unwrap_or_default();
        if tables.is_empty() {
            return Err(Origin::WholeFile.mistake(format!("it has no row; {remedy}")));
        }
        let mut rows: Vec<Observation> = Vec::new();
        for (number, table) in (1..).zip(tables) {
            let Some(given) = find(table, "id") else {
                let message = format!("row {number} has no id; name it, like id = \"my-board\"");
                return Err(Origin::WholeFile.mistake(message));
            };
            let id = self.reader.name(given)?;
            if rows.iter().any(|row| row.id == id) {
                let message = format!("two rows have the id \"{id}\"; give each its own");
                return Err(self.origin(given).mistake(message));
            }
            let in_row = |it: Mistake| it.origin.mistake(format!("row \"{id}\": {}", it.message));
            rows.push(self.row(&id, table, head, cases).map_err(in_row)?);
        }
        Ok(rows)
    }

    fn row(
        &self,
        id: &str,
        table: &dyn TableLike,
        head: &Head,
        cases: &mut Vec<Case>,
    ) -> Result<Observation, Mistake> {
        self.check_keys(table, &ROW_KEYS)?;
        let (observable, measured) = self.figure(table)?;
        let source = find(table, "source").map(|item| self.text(item)).transpose()?;
        let note = find(table, "note").map(|item| self.text(item)).transpose()?;
        let own_held_out = self.settings(find(table, "held_out"))?;

        // What the row states about its set-up is no constant of ours, and so it wins.
        let mut settings = head.common.clone();
        if self.held_out {
            let of_source = source.as_ref().and_then(|source| head.held_out.get(source));
            settings.extend(of_source.cloned().unwrap_or_default());
            settings.extend(own_held_out);
        }
        settings.extend(self.settings(find(table, "study"))?);
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let file = self.path.to_string_lossy();
        let Settled { study, cases: own } =
            settle(StudyFile::of_settings(id, settings), &file, folder, self.flags)?;
        cases.extend(own);
        if study.variants.len() > 1 {
            let message = "a list makes several studies of it; give each key one value";
            return Err(Origin::WholeFile.mistake(message));
        }
        Ok(Observation { id: id.into(), source, note, observable, measured, study })
    }

    fn figure(&self, row: &dyn TableLike) -> Result<(Observable, f64), Mistake> {
        let stated = |observable: Observable| Some((observable, find(row, observable.key())?));
        let figures: Vec<_> = Observable::ALL.into_iter().filter_map(stated).collect();
        let [(observable, item)] = figures[..] else {
            let message = "give it exactly one of energy_j, charge_c and handshake_s";
            return Err(Origin::WholeFile.mistake(message));
        };
        match item.as_float().or(item.as_integer().map(|whole| whole as f64)) {
            Some(value) if value.is_normal() && value > 0.0 => Ok((observable, value)),
            _ => Err(self.origin(item).mistake(format!(
                "{0} takes a number above zero, without quotes or a unit, like {0} = 0.25",
                observable.key()
            ))),
        }
    }

    fn warnings(&self, head: &Head, rows: &[Observation], cases: &[Case]) -> Vec<String> {
        let mut warnings = Vec::new();
        for warning in rows.iter().flat_map(|row| &row.study.warnings) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        let file = self.path.to_string_lossy();
        // A key in `common` need apply to only some of the rows.
        let variants: Vec<_> = rows.iter().flat_map(|row| row.study.variants.clone()).collect();
        for doubt in unused_keys(cases, &variants) {
            warnings.push(doubt.in_file(&file).to_string());
        }
        for source in head.held_out.keys() {
            if !rows.iter().any(|row| row.source.as_ref() == Some(source)) {
                warnings
                    .push(format!("{file}: held_out.{source} is unused; no row has that source"));
            }
        }
        if self.held_out && head.held_out.is_empty() {
            warnings.push(format!("{file}: it has no [held_out.SOURCE] table to apply"));
        }
        warnings
    }

    fn origin(&self, item: &Item) -> Origin {
        self.reader.origin(item.span())
    }

    fn check_keys(&self, table: &dyn TableLike, known: &[&str]) -> Result<(), Mistake> {
        let mut seen = Vec::new();
        for (typed, _) in table.iter() {
            let origin = self.reader.origin(table.key(typed).and_then(|key| key.span()));
            let key = normal(typed);
            if !known.contains(&key.as_str()) {
                let remedy = did_you_mean(&key, known);
                return Err(origin.mistake(format!("unknown key \"{typed}\"; {remedy}")));
            }
            if seen.contains(&key) {
                return Err(origin.mistake(format!("{key} is set twice; keep one")));
            }
            seen.push(key);
        }
        Ok(())
    }

    fn text(&self, item: &Item) -> Result<String, Mistake> {
        let text = item.as_str().map(|text| text.trim().into());
        text.ok_or_else(|| self.origin(item).mistake("a source or a note is some text in quotes"))
    }

    fn table<'t>(&self, item: &'t Item) -> Result<&'t dyn TableLike, Mistake> {
        let remedy = "a table belongs here; write its keys in braces, like { key = \"value\" }";
        item.as_table_like().ok_or_else(|| self.origin(item).mistake(remedy))
    }

    fn entries<'t>(&self, item: Option<&'t Item>) -> Result<Vec<(&'t str, &'t Item)>, Mistake> {
        match item {
            Some(item) => Ok(self.table(item)?.iter().collect()),
            None => Ok(Vec::new()),
        }
    }

    /// Their keys are dotted paths, so that one set over another merges the tables within.
    fn settings(&self, item: Option<&Item>) -> Result<Settings, Mistake> {
        let mut settings = Settings::new();
        if let Some(item) = item {
            self.reader.add_settings(self.table(item)?, "", &[], &mut settings)?;
        }
        Ok(settings)
    }
}
