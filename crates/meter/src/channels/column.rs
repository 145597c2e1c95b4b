//! One column of a table or one signal of a binary file, and the user's word on it.

use wiretoll_units::{did_you_mean, printable, shell_word};

use super::names::Name;
use super::unit::{Quantity, Unit};
use crate::options::TraceOptions;
use crate::read_as::UsedColumn;

#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    pub index: usize,
    /// As it is written. Empty where there is no header.
    pub title: String,
    pub name: Name,
    pub quantity: Option<Quantity>,
    /// The size of its unit, if that is known.
    pub scale: Option<f64>,
    /// The file leaves no doubt about the unit, so that the user can only flip its sign.
    pub has_certain_unit: bool,
    /// Another column states the unit of each row. `scale` then applies after that unit.
    pub unit_column: Option<usize>,
    /// The user named it.
    pub is_users: bool,
    /// Its first readings, in units of `scale`.
    pub first: Vec<f64>,
}

impl Column {
    /// A binary file's signal.
    pub fn signal(index: usize, title: &str, unit: Unit, first: Vec<f64>) -> Self {
        Self {
            index,
            title: title.into(),
            name: Name::parse(title),
            quantity: Some(unit.quantity),
            scale: Some(unit.scale),
            has_certain_unit: true,
            first,
            ..Self::default()
        }
    }

    pub fn holds(&self, quantity: Quantity) -> bool {
        self.quantity == Some(quantity)
    }

    pub fn usual_units(&self) -> &'static [&'static str] {
        self.quantity.map_or(&[], Quantity::usual_units)
    }

    pub fn unit(&self) -> Option<Unit> {
        Some(Unit { quantity: self.quantity?, scale: self.scale? })
    }

    /// Its first readings in the base unit.
    pub fn first_values(&self) -> impl Iterator<Item = f64> {
        self.first.iter().map(|reading| reading * self.scale.unwrap_or(1.0))
    }

    /// The mean size of those.
    pub fn level(&self) -> f64 {
        self.first_values().map(f64::abs).sum::<f64>() / self.first.len().max(1) as f64
    }

    /// How `--column` names it.
    pub fn handle(&self) -> String {
        if self.title.is_empty() { (self.index + 1).to_string() } else { self.title.clone() }
    }

    /// The flag that gives it this unit, ready to paste into a shell.
    pub fn flag(&self, unit: &str) -> String {
        // A shell would get such a name as a flag, or with its control characters spelled out.
        let is_awkward = self.title.starts_with('-') || printable(&self.title) != self.title;
        let handle = if is_awkward { (self.index + 1).to_string() } else { self.handle() };
        format!("--column {}", shell_word(&format!("{handle}={unit}")))
    }

    /// The flag that picks it. Where its unit is unknown, that is left for the user to fill in.
    pub fn choosing_flag(&self) -> String {
        self.flag(&self.unit().map_or("UNIT".into(), Unit::symbol))
    }

    /// A flag for each unit that it may be in. One alone would be pasted without a thought.
    pub fn unit_flags(&self, quantity: Quantity) -> String {
        let flags: Vec<_> = quantity.usual_units().iter().map(|unit| self.flag(unit)).collect();
        flags.join(" or ")
    }

    pub fn used_as(&self, role: &str, unit: String) -> UsedColumn {
        UsedColumn { role: role.into(), name: self.handle(), number: self.index + 1, unit }
    }

    /// For the quantity that it holds, in its own unit.
    pub fn used(&self) -> UsedColumn {
        let unit = match self.unit_column {
            Some(index) => format!("the unit in column {}", index + 1),
            None => self.unit().map(Unit::symbol).unwrap_or_default(),
        };
        self.used_as(self.quantity.map_or("", Quantity::name), unit)
    }
}

/// Finds a name as it is, or without its unit. Failing that, `wanted` may be a number from 1.
pub(crate) fn find_name(names: &[String], wanted: &str) -> Option<usize> {
    let bare = |name: &str| name.split(['(', '[']).next().unwrap_or_default().trim().to_lowercase();
    names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(wanted.trim()))
        .or_else(|| names.iter().position(|name| bare(name) == bare(wanted)))
        .or_else(|| wanted.trim().parse::<usize>().ok()?.checked_sub(1))
}

/// Follows each `--column NAME=UNIT`.
pub(crate) fn follow_user(columns: &mut [Column], options: &TraceOptions) -> Result<(), String> {
    let mut titles = Vec::new();
    for column in columns.iter() {
        titles.resize(column.index, String::new());
        titles.push(column.title.clone());
    }
    // In reverse, so that the first word on a column is the one that holds.
    for (name, unit) in options.columns.iter().rev() {
        let index = find_name(&titles, name);
        let Some(column) = columns.iter_mut().find(|column| Some(column.index) == index) else {
            let handles: Vec<String> = columns.iter().map(Column::handle).collect();
            let handles: Vec<&str> = handles.iter().map(String::as_str).collect();
            let remedy = did_you_mean(name, &handles);
            return Err(format!("--column {name}: it has no such column of numbers; {remedy}"));
        };
        set_unit(column, unit).map_err(|fault| format!("--column {name}={unit}: {fault}"))?;
    }
    Ok(())
}

fn set_unit(column: &mut Column, given: &str) -> Result<(), String> {
    column.is_users = true;
    if given.eq_ignore_ascii_case("ignore") {
        column.quantity = Some(Quantity::Ignored);
        return Ok(());
    }
    if given.eq_ignore_ascii_case("shunt") {
        column.quantity = Some(Quantity::Drop);
        column.scale.get_or_insert(1.0);
        return Ok(());
    }
    let unit = Unit::parse(given).ok_or(
        "that is no unit; use one like s, ms, A, mA, uA, W, mW, V or mV, or shunt or ignore",
    )?;
    if column.has_certain_unit {
        if !column.holds(unit.quantity) {
            return Err(format!(
                "the file states another quantity; give {}",
                column.choosing_flag()
            ));
        }
        column.scale = column.scale.map(|scale| scale.copysign(unit.scale));
        return Ok(());
    }
    let stays_drop = column.holds(Quantity::Drop) && unit.quantity == Quantity::Voltage;
    if !stays_drop {
        column.quantity = Some(unit.quantity);
    }
    column.scale = Some(unit.scale);
    Ok(())
}
