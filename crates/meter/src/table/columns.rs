//! What each column holds, by its header, its format and the user's word.

use wiretoll_units::{did_you_mean, printable, shell_word};

use super::dates::is_clock_time;
use super::format::{Head, Place, TextFormat};
use super::layout::Layout;
use super::names::{Quantity, Unit};
use crate::error::Problem;
use crate::options::TraceOptions;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub index: usize,
    name: String,
    pub quantity: Option<Quantity>,
    /// The size of its unit, if that is known.
    pub scale: Option<f64>,
    /// The user gave that unit.
    pub is_users: bool,
}

/// The columns of numbers, the most likely to be wanted first.
pub(super) fn ranked(
    head: &Head,
    format: &TextFormat,
    options: &TraceOptions,
) -> Result<Vec<Column>, Problem> {
    let mut columns = Vec::new();
    for index in head.layout.numeric.indices() {
        columns.push(Column::new(head, format, index, columns.is_empty()));
    }
    // In reverse, so that the first word on a column is the one that holds.
    for (name, unit) in options.columns.iter().rev() {
        set_unit(&mut columns, head.layout, name, unit)?;
    }
    // The user's own come first, and a meter's side channels and extremes last.
    columns.sort_by_key(|column| (!column.is_users, column.scale.is_none(), column.is_aside()));
    Ok(columns)
}

impl Column {
    fn new(head: &Head, format: &TextFormat, index: usize, is_first: bool) -> Self {
        let layout = head.layout;
        let mut name = String::new();
        let mut in_units_line = None;
        if (format.has_names)(layout) {
            name = layout.names.get(index).cloned().unwrap_or_default();
            in_units_line = layout.units.get(index).and_then(|cell| Unit::parse(cell));
        }
        let lower = name.to_lowercase();
        let by_format = (format.quantity)(head, &Place { index, is_first, name: &lower })
            .map(|quantity| Unit { quantity, scale: 1.0 });
        let unit = in_units_line.or(Unit::named_in(&name)).or(by_format);

        let mut quantity = unit.map(|unit| unit.quantity).or(Quantity::named_in(&name));
        if is_clock_time(layout.rows[0][index].as_bytes()) {
            quantity = Some(Quantity::Time);
        } else if quantity == Some(Quantity::Voltage) && lower.contains("shunt") {
            quantity = Some(Quantity::Drop);
        }
        Self { index, name, quantity, scale: unit.map(|unit| unit.scale), is_users: false }
    }

    pub fn holds(&self, quantity: Quantity) -> bool {
        self.quantity == Some(quantity)
    }

    /// How `--column` names it.
    pub fn handle(&self) -> String {
        if self.name.is_empty() { (self.index + 1).to_string() } else { self.name.clone() }
    }

    /// The flag that gives it this unit, ready to paste into a shell.
    pub fn flag(&self, unit: &str) -> String {
        // A shell would get such a name as a flag, or with its control characters spelled out.
        let is_awkward = self.name.starts_with('-') || printable(&self.name) != self.name;
        let handle = if is_awkward { (self.index + 1).to_string() } else { self.handle() };
        format!("--column {}", shell_word(&format!("{handle}={unit}")))
    }

    fn is_aside(&self) -> bool {
        let name = self.name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic());
        words.any(|word| ["max", "min", "peak", "usb", "aux", "adc"].contains(&word))
    }
}

/// Finds a column by its name, by that name without its unit, or by its number from 1.
pub(super) fn find(names: &[String], wanted: &str) -> Option<usize> {
    let bare = |name: &str| name.split(['(', '[']).next().unwrap_or_default().trim().to_lowercase();
    names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(wanted.trim()))
        .or_else(|| names.iter().position(|name| bare(name) == bare(wanted)))
        .or_else(|| wanted.trim().parse::<usize>().ok()?.checked_sub(1))
}

/// Follows one `--column NAME=UNIT`.
fn set_unit(
    columns: &mut [Column],
    layout: &Layout,
    name: &str,
    given: &str,
) -> Result<(), String> {
    let index = find(&layout.names, name);
    let Some(column) = columns.iter_mut().find(|column| Some(column.index) == index) else {
        let handles: Vec<String> = columns.iter().map(Column::handle).collect();
        let handles: Vec<&str> = handles.iter().map(String::as_str).collect();
        let remedy = did_you_mean(name, &handles);
        return Err(format!("--column {name}: it has no such column of numbers; {remedy}"));
    };
    let unit = match given.to_lowercase().as_str() {
        "ignore" => Unit { quantity: Quantity::Ignored, scale: 1.0 },
        "shunt" => Unit { quantity: Quantity::Drop, scale: column.scale.unwrap_or(1.0) },
        _ => Unit::parse(given).ok_or_else(|| {
            format!(
                "--column {name}={given}: that is no unit; use one like s, ms, A, mA, uA, W, mW, \
                 V or mV, or shunt or ignore"
            )
        })?,
    };
    let stays_drop = column.holds(Quantity::Drop) && unit.quantity == Quantity::Voltage;
    if !stays_drop {
        column.quantity = Some(unit.quantity);
    }
    column.scale = Some(unit.scale);
    column.is_users = true;
    Ok(())
}
