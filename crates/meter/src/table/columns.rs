//! What each column holds, and which ones give the time and the power.

use wiretoll_units::{Amps, Seconds, Volts, Watts, did_you_mean, printable, shell_word};

use super::layout::Layout;
use super::stamps::is_clock_time;
use crate::{NEEDS_VOLTAGE, Problem, TraceOptions};

/// Time, its fraction, the load, the load's second column, and the marker.
pub(super) const ROLES: usize = 5;
const UNUSED: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quantity {
    Time,
    Current,
    Power,
    Voltage,
    /// The voltage across a shunt.
    Drop,
    Ignored,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    index: usize,
    name: String,
    quantity: Option<Quantity>,
    /// The size of its unit, if that is known.
    pub scale: Option<f64>,
    /// The user gave that unit.
    pub is_users: bool,
}

/// Where a factor comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Factor {
    Fixed(f64),
    /// The second column, in units of this size.
    Column(f64),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Load {
    Current {
        scale: f64,
        volts: Factor,
    },
    /// The current follows from `volts`, or stands in the second column in units of `amps`.
    Power {
        scale: f64,
        volts: Option<Factor>,
        amps: Option<f64>,
    },
}

pub(super) struct Plan {
    pub format: &'static str,
    pub indices: [usize; ROLES],
    /// How many cells of a row are needed.
    pub width: usize,
    pub time: Option<Column>,
    pub load: Load,
    /// The marker's place in PPK2's `D0-D7` column.
    pub marker_character: Option<usize>,
}

fn unit(text: &str) -> Option<(Quantity, f64)> {
    let text =
        text.trim().trim_matches(['(', ')', '[', ']']).to_lowercase().replace([' ', '_'], "");
    let (sign, text) = text.strip_prefix('-').map_or((1.0, &text[..]), |rest| (-1.0, rest));
    let spelled = [
        ("milli", "m"),
        ("micro", "u"),
        ("nano", "n"),
        ("amperes", "a"),
        ("ampere", "a"),
        ("amps", "a"),
        ("watts", "w"),
        ("watt", "w"),
        ("volts", "v"),
        ("volt", "v"),
        ("seconds", "s"),
        ("second", "s"),
    ];
    let one = format!(
        "1 {}",
        spelled
            .into_iter()
            .fold(text.replace("â", ""), |text, (long, short)| text.replace(long, short))
    );
    let electric = one
        .parse()
        .map(|Amps(size)| (Quantity::Current, size))
        .or(one.parse().map(|Watts(size)| (Quantity::Power, size)));
    let (quantity, size) = electric
        .or(one.parse().map(|Volts(size)| (Quantity::Voltage, size)))
        .or(one.parse().map(|Seconds(size)| (Quantity::Time, size)))
        .ok()?;
    Some((quantity, sign * size))
}

pub(super) fn is_unit(cell: &str) -> bool {
    unit(cell).is_some() || cell.eq_ignore_ascii_case("sequence")
}

/// The unit in `Current (mA)`, `I[A]`, `current_uA` or `P/W`.
fn unit_in(name: &str) -> Option<(Quantity, f64)> {
    // A tool that splits camel case leaves `power_m_w`, whose last word alone would be watts.
    let rejoin = |name: String, prefix| {
        ["_", " "].iter().fold(name, |name, gap| {
            name.replace(&format!("{gap}{prefix}{gap}"), &format!("{gap}{prefix}"))
        })
    };
    let name = &["m", "u", "µ", "n"]
        .into_iter()
        .fold(name.to_lowercase().replace('（', "(").replace('）', ")"), rejoin);
    let bracketed =
        name.rsplit_once(['(', '[']).and_then(|(_, rest)| unit(rest.split([')', ']']).next()?));
    let last = name
        .rsplit(['_', ' ', '/'])
        .next()
        .filter(|last| last.len() < name.len() || last.chars().count() > 1);
    // In `Channel A` the letter is no unit.
    bracketed.or(last.and_then(unit).filter(|_| !name.starts_with("ch")))
}

fn quantity_in(name: &str) -> Option<Quantity> {
    let name = name.to_lowercase();
    let kinds = [
        (&["time", "date", "stamp", "zeit"][..], Quantity::Time),
        (&["curr", "strom"], Quantity::Current),
        (&["power"], Quantity::Power),
        (&["volt"], Quantity::Voltage),
    ];
    kinds
        .into_iter()
        .find(|(words, _)| words.iter().any(|word| name.contains(word)))
        .map(|kind| kind.1)
        .or((name == "t").then_some(Quantity::Time))
}

fn format(layout: &Layout, file_name: &str) -> &'static str {
    let names: Vec<String> = layout.names.iter().map(|name| name.to_lowercase()).collect();
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let has_part = |part: &str| names.iter().any(|name| name.contains(part));
    let is_commented = layout
        .preamble
        .iter()
        .take(layout.lines_before_data as usize)
        .any(|cells| cells[0].starts_with('#') && cells[0].contains("time"));
    match () {
        () if layout.preamble[0][0].starts_with("protocol:") => "iot-lab",
        () if has("main(ma)") || has("usb(ma)") || has("aux(ma)") => "pymonsoon",
        () if has_part("main avg ") => "monsoon-powertool",
        () if has_part("rx timestamp") => "lpm01a",
        () if has("current(ua)") => "ppk2-csv",
        () if has("start") && has("increment") => "rigol",
        () if has("x-axis") => "keysight",
        () if has("second") && layout.setting("Source").is_some() => "siglent",
        () if layout.setting("Record Length").is_some() => "tektronix",
        () if (has("charge") && has("energy"))
            || (is_commented
                && (has("current")
                    || names
                        .iter()
                        .any(|name| name.ends_with(".i") || name.ends_with(".current")))) =>
        {
            "joulescope"
        }
        () if has("timestamp") && has("value") && file_name.contains(" - ") => "otii",
        () if has_part(" main current (") => "otii",
        () => "table",
    }
}

fn columns(layout: &Layout, format: &str, file_name: &str) -> Vec<Column> {
    let indices = (0..64).filter(|index| layout.numeric >> index & 1 == 1);
    let describe = |(rank, index): (usize, usize)| {
        let is_named =
            format != "iot-lab" && !(format == "tektronix" && layout.lines_before_data == 0);
        let name = layout.names.get(index).filter(|_| is_named).cloned().unwrap_or_default();
        let lower = name.to_lowercase();
        let base = |quantity| Some((quantity, 1.0));
        let by_format = match format {
            "iot-lab" => [(3, Quantity::Time), (6, Quantity::Voltage), (7, Quantity::Current)]
                .into_iter()
                .find(|known| known.0 == index)
                .and_then(|known| base(known.1)),
            "rigol" | "keysight" | "siglent" | "tektronix" => {
                base(if rank == 0 { Quantity::Time } else { Quantity::Voltage })
            }
            "joulescope" if lower.ends_with(".i") => base(Quantity::Current),
            "joulescope" if lower.ends_with(".v") => base(Quantity::Voltage),
            "joulescope" if lower.ends_with(".p") => base(Quantity::Power),
            "otii" if lower == "value" => {
                quantity_in(file_name.split(" - ").next().unwrap_or_default()).and_then(base)
            }
            "joulescope" | "otii" => quantity_in(&name).and_then(base),
            _ => None,
        };
        let stated = layout
            .units
            .get(index)
            .filter(|_| is_named)
            .and_then(|cell| unit(cell))
            .or(unit_in(&name))
            .or(by_format);
        let is_time = is_clock_time(layout.rows[0][index].as_bytes());
        let quantity = if is_time {
            Some(Quantity::Time)
        } else {
            stated.map(|unit| unit.0).or(quantity_in(&name))
        };
        let quantity = if quantity == Some(Quantity::Voltage) && lower.contains("shunt") {
            Some(Quantity::Drop)
        } else {
            quantity
        };
        Column { index, name, quantity, scale: stated.map(|unit| unit.1), is_users: false }
    };
    indices.enumerate().map(describe).collect()
}

impl Column {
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

    /// The user's own come first, and a meter's side channels and extremes last.
    fn rank(&self) -> (bool, bool, bool, usize) {
        let name = self.name.to_lowercase();
        let is_aside = ["max", "min", "peak", "usb", "aux", "adc"]
            .iter()
            .any(|word| name.split(|c: char| !c.is_alphabetic()).any(|part| part == *word));
        (!self.is_users, self.scale.is_none(), is_aside, self.index)
    }
}

/// Finds a column by its name, by that name without its unit, or by its number from 1.
fn find(names: &[String], wanted: &str) -> Option<usize> {
    let bare = |name: &str| name.split(['(', '[']).next().unwrap_or_default().trim().to_lowercase();
    let by_name = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(wanted.trim()))
        .or_else(|| names.iter().position(|name| bare(name) == bare(wanted)));
    by_name.or_else(|| wanted.trim().parse::<usize>().ok()?.checked_sub(1))
}

fn apply(options: &TraceOptions, layout: &Layout, columns: &mut [Column]) -> Result<(), Problem> {
    // In reverse, so that the first word on a column is the one that holds.
    for (name, given) in options.columns.iter().rev() {
        let handles: Vec<_> = columns.iter().map(Column::handle).collect();
        let unknown = || {
            format!(
                "--column {name}: it has no such column of numbers; {}",
                did_you_mean(name, &handles.iter().map(String::as_str).collect::<Vec<_>>())
            )
        };
        let column = find(&layout.names, name)
            .and_then(|index| columns.iter_mut().find(|column| column.index == index))
            .ok_or_else(unknown)?;
        let (quantity, scale) = match given.to_lowercase().as_str() {
            "ignore" => (Quantity::Ignored, 1.0),
            "shunt" => (Quantity::Drop, column.scale.unwrap_or(1.0)),
            _ => unit(given).ok_or_else(|| format!("--column {name}={given}: that is no unit; use one like s, ms, A, mA, uA, W, mW, V or mV, or shunt or ignore"))?,
        };
        let stays_drop = column.quantity == Some(Quantity::Drop) && quantity == Quantity::Voltage;
        (column.quantity, column.scale, column.is_users) =
            (Some(if stays_drop { Quantity::Drop } else { quantity }), Some(scale), true);
    }
    Ok(())
}

impl Plan {
    pub fn new(
        layout: &Layout,
        file_name: &str,
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Problem> {
        let format = format(layout, file_name);
        let mut columns = columns(layout, format, file_name);
        apply(options, layout, &mut columns)?;
        columns.sort_by_key(Column::rank);
        // A date beside a time of day never changes within the first rows.
        let varies = |column: &&Column| {
            layout.rows.iter().any(|row| row[column.index] != layout.rows[0][column.index])
        };
        let times = || columns.iter().filter(|column| column.quantity == Some(Quantity::Time));
        let time = times()
            .find(|column| column.is_users || format == "iot-lab" || varies(column))
            .or(times().next());
        let ((load_index, second), load) = load(layout, &columns, options, warnings)?;

        let marker = options.marker.as_deref().map(|name| {
            match (
                find(&layout.names, name),
                find(&layout.names, "D0-D7").zip(super::digital_line(name)),
            ) {
                (Some(index), _) => Ok((index, None)),
                (None, Some((index, line))) => Ok((index, Some(line))),
                _ => Err(format!(
                    "--marker {name}: it has no such column; its columns are {}",
                    layout.names.join(", ")
                )),
            }
        });
        let (marker, marker_character) = marker.transpose()?.unwrap_or((UNUSED, None));
        let indices = [
            time.map_or(UNUSED, |time| time.index),
            if format == "iot-lab" { 4 } else { UNUSED },
            load_index,
            second,
            marker,
        ];
        let width = indices.into_iter().filter(|index| *index != UNUSED).max().unwrap_or(0) + 1;
        Ok(Self { format, indices, width, time: time.cloned(), load, marker_character })
    }

    /// Watts and amps from the load's reading.
    #[inline]
    pub fn sample(&self, reading: f64, second: impl Fn() -> Option<f64>) -> Option<(f64, f64)> {
        let value = |factor| match factor {
            Factor::Fixed(value) => Some(value),
            Factor::Column(scale) => Some(scale * second()?),
        };
        Some(match self.load {
            Load::Current { scale, volts } => (reading * scale * value(volts)?, reading * scale),
            Load::Power { scale, amps: Some(unit), .. } => (reading * scale, unit * second()?),
            Load::Power { scale, volts: Some(volts), .. } => (
                reading * scale,
                value(volts)
                    .map(|volts| if volts > 0.0 { reading * scale / volts } else { 0.0 })?,
            ),
            Load::Power { scale, .. } => (reading * scale, 0.0),
        })
    }
}

/// The columns of the load and of its second figure, and how they combine.
fn load(
    layout: &Layout,
    columns: &[Column],
    options: &TraceOptions,
    warnings: &mut Vec<String>,
) -> Result<((usize, usize), Load), Problem> {
    let all = |quantity| {
        columns
            .iter()
            .filter(move |column| column.quantity == Some(quantity))
            .filter_map(|column| Some((column, column.scale?)))
    };
    let (current, power, mut voltages) = (
        all(Quantity::Current).next(),
        all(Quantity::Power).next(),
        all(Quantity::Voltage).collect::<Vec<_>>(),
    );
    let size = |(column, scale): &(&Column, f64)| {
        layout.values(column.index).map(|value| (value * scale).abs()).sum::<f64>()
    };
    let drop = match (options.shunt, all(Quantity::Drop).next()) {
        (None, _) => None,
        (Some(ohms), Some((column, scale))) => Some((column, scale / ohms)),
        (Some(_), None) if voltages.is_empty() => return Err("--shunt needs a column of volts, and it has none; leave the flag out, or add --column NAME=shunt".into()),
        (Some(ohms), None) => {
            // Of two channels, the one with the small voltage is across the shunt.
            let smallest = (0..voltages.len()).min_by(|a, b| size(&voltages[*a]).total_cmp(&size(&voltages[*b]))).filter(|_| options.voltage.is_none());
            let (column, scale) = voltages.remove(smallest.unwrap_or(0));
            if !voltages.is_empty() {
                warnings.push(format!("column {} is taken to be across the shunt; --column NAME=shunt picks another", column.handle()));
            }
            Some((column, scale / ohms))
        }
    };
    let is_steady = |(column, scale): &(&Column, f64)| {
        layout.values(column.index).all(|value| value * scale > 0.5)
    };
    let measured = voltages
        .into_iter()
        .find(|voltage| drop.is_none() || (options.voltage.is_none() && is_steady(voltage)));
    if let Some((column, _)) = measured.filter(|_| options.voltage.is_some()) {
        warnings.push(format!(
            "--voltage is not used, since column {} has the measured one; {} changes that",
            column.handle(),
            column.flag("ignore")
        ));
    }
    let volts =
        measured.map(|(_, scale)| Factor::Column(scale)).or(options.voltage.map(Factor::Fixed));
    let second = measured.map_or(UNUSED, |(column, _)| column.index);
    let prefers_power = power.is_some_and(|(power, _)| {
        (measured.is_none() && current.is_none_or(|(current, _)| !current.is_users))
            || power.is_users
    });
    match (drop.or(current.filter(|_| !prefers_power)), power, volts) {
        (Some((column, scale)), _, Some(volts)) => {
            Ok(((column.index, second), Load::Current { scale, volts }))
        }
        (None, Some((column, scale)), _) => {
            let second = current.map_or(second, |(current, _)| current.index);
            Ok((
                (column.index, second),
                Load::Power { scale, volts, amps: current.map(|(_, scale)| scale) },
            ))
        }
        (Some(_), ..) => Err(NEEDS_VOLTAGE.into()),
        (None, None, _) => Err(missing_load(columns).into()),
    }
}

fn missing_load(columns: &[Column]) -> String {
    let unitless = columns
        .iter()
        .filter(|column| column.scale.is_none() && column.quantity != Some(Quantity::Time));
    let likely = unitless
        .clone()
        .find(|column| matches!(column.quantity, Some(Quantity::Current | Quantity::Power)))
        .or(unitless.clone().next_back());
    match likely {
        Some(column) => {
            let example = if column.quantity == Some(Quantity::Power) { "mW" } else { "mA" };
            format!("no column has a unit of current or power; add it, like {}", column.flag(example))
        }
        None if columns.iter().any(|column| matches!(column.quantity, Some(Quantity::Voltage | Quantity::Drop))) => {
            "it holds only volts; if they were measured across a shunt, add its resistance and the supply, like --shunt 0.1 --voltage 3.3".into()
        }
        None => "it has no column of current or power; name one, like --column 2=mA".into(),
    }
}
