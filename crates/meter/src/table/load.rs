//! Which columns give the device's draw, and how they combine to watts and amps.

use super::columns::Column;
use super::layout::Layout;
use super::names::Quantity;
use crate::error::{NEEDS_VOLTAGE, Problem};
use crate::options::TraceOptions;
use crate::series::{LARGEST_AMPS, Sample};

const LARGEST_WATTS: f64 = 100.0 * LARGEST_AMPS;
/// Where a meter's 32-bit counter ends.
const SATURATED: [f64; 3] = [i32::MAX as f64, -(i32::MIN as f64), u32::MAX as f64];
/// A channel that stays above this is a supply, and not across a shunt.
const LEAST_SUPPLY_VOLTS: f64 = 0.5;

/// Where the supply's voltage comes from.
#[derive(Clone, Copy, Debug)]
enum Supply {
    Fixed(f64),
    /// The second column, in units of this size.
    Measured(f64),
}

/// What the load's column holds, and what gives the other figure.
#[derive(Clone, Copy, Debug)]
enum Form {
    Current(Supply),
    Power(Supply),
    /// The current stands in the second column, in units of this size.
    PowerAndCurrent(f64),
    PowerAlone,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    pub column: usize,
    pub second_column: Option<usize>,
    /// Watts or amps for each unit in `column`.
    scale: f64,
    form: Form,
}

/// A column whose unit is known.
#[derive(Clone, Copy)]
struct Channel<'a> {
    column: &'a Column,
    scale: f64,
}

impl Channel<'_> {
    fn values(self, layout: &Layout) -> impl Iterator<Item = f64> {
        layout.values(self.column.index).map(move |value| value * self.scale)
    }
}

fn channels(columns: &[Column], quantity: Quantity) -> impl Iterator<Item = Channel<'_>> {
    let holding = columns.iter().filter(move |column| column.holds(quantity));
    holding.filter_map(|column| Some(Channel { column, scale: column.scale? }))
}

impl Load {
    pub fn choose(
        layout: &Layout,
        columns: &[Column],
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Problem> {
        let current = channels(columns, Quantity::Current).next();
        let power = channels(columns, Quantity::Power).next();
        let mut voltages: Vec<Channel> = channels(columns, Quantity::Voltage).collect();
        let mut shunt = None;
        if let Some(ohms) = options.shunt {
            let drop = match channels(columns, Quantity::Drop).next() {
                Some(named) => named,
                None => take_shunt(&mut voltages, layout, options, warnings)?,
            };
            shunt = Some(Channel { scale: drop.scale / ohms, ..drop });
        }
        let measured = measured_supply(&voltages, layout, options, warnings);
        let supply = match measured {
            Some(voltage) => Some(Supply::Measured(voltage.scale)),
            None => options.voltage.map(Supply::Fixed),
        };
        let of_current = |current| match supply {
            Some(supply) => Ok(Self::new(current, measured, Form::Current(supply))),
            None => Err(Problem::from(NEEDS_VOLTAGE)),
        };

        if let Some(shunt) = shunt {
            return of_current(shunt);
        }
        match (current, power) {
            (Some(current), Some(power)) => {
                let suits_current = measured.is_some() || current.column.is_users;
                if suits_current && !power.column.is_users {
                    of_current(current)
                } else {
                    Ok(Self::new(power, Some(current), Form::PowerAndCurrent(current.scale)))
                }
            }
            (Some(current), None) => of_current(current),
            (None, Some(power)) => {
                Ok(Self::new(power, measured, supply.map_or(Form::PowerAlone, Form::Power)))
            }
            (None, None) => Err(missing_load(columns).into()),
        }
    }

    fn new(channel: Channel, second: Option<Channel>, form: Form) -> Self {
        let second_column = second.map(|second| second.column.index);
        Self { column: channel.column.index, second_column, scale: channel.scale, form }
    }

    pub fn has_current(&self) -> bool {
        !matches!(self.form, Form::PowerAlone)
    }

    /// `second` reads the second column, which not every form needs.
    #[inline]
    pub fn sample(&self, reading: f64, second: impl Fn() -> Option<f64>) -> Option<Sample> {
        let volts = |supply| match supply {
            Supply::Fixed(volts) => Some(volts),
            Supply::Measured(scale) => Some(scale * second()?),
        };
        let value = reading * self.scale;
        let sample = |watts, amps| Some(Sample { watts, amps, marker: false });
        match self.form {
            Form::Current(supply) => sample(value * volts(supply)?, value),
            Form::Power(supply) => {
                let volts = volts(supply)?;
                sample(value, if volts > 0.0 { value / volts } else { 0.0 })
            }
            Form::PowerAndCurrent(scale) => sample(value, scale * second()?),
            Form::PowerAlone => sample(value, 0.0),
        }
    }
}

/// Whether the meter overflowed, or wrote a code in place of a reading.
#[inline]
pub(super) fn is_unreal(reading: f64, sample: Sample) -> bool {
    // One comparison clears almost every reading.
    let is_saturated = reading.abs() >= SATURATED[0] && SATURATED.contains(&reading.abs());
    is_saturated || sample.amps.abs() > LARGEST_AMPS || sample.watts.abs() > LARGEST_WATTS
}

/// Takes the channel across the shunt out of `voltages`, where no column is named so.
fn take_shunt<'a>(
    voltages: &mut Vec<Channel<'a>>,
    layout: &Layout,
    options: &TraceOptions,
    warnings: &mut Vec<String>,
) -> Result<Channel<'a>, Problem> {
    // Of two channels, the one with the small voltage is across the shunt.
    let size = |at: &usize| voltages[*at].values(layout).map(f64::abs).sum::<f64>();
    let smallest = (0..voltages.len()).min_by(|a, b| size(a).total_cmp(&size(b))).ok_or(
        "--shunt needs a column of volts, and it has none; leave the flag out, or add --column \
         NAME=shunt",
    )?;
    let shunt = voltages.remove(if options.voltage.is_some() { 0 } else { smallest });
    if !voltages.is_empty() {
        warnings.push(format!(
            "column {} is taken to be across the shunt; --column NAME=shunt picks another",
            shunt.column.handle()
        ));
    }
    Ok(shunt)
}

/// The channel with the supply's voltage. Beside a shunt, another channel may show anything.
fn measured_supply<'a>(
    voltages: &[Channel<'a>],
    layout: &Layout,
    options: &TraceOptions,
    warnings: &mut Vec<String>,
) -> Option<Channel<'a>> {
    if options.shunt.is_some() {
        if options.voltage.is_some() {
            return None;
        }
        let is_steady =
            |channel: &Channel| channel.values(layout).all(|volts| volts > LEAST_SUPPLY_VOLTS);
        return voltages.iter().copied().find(is_steady);
    }
    let measured = *voltages.first()?;
    if options.voltage.is_some() {
        warnings.push(format!(
            "--voltage is not used, since column {} has the measured one; {} changes that",
            measured.column.handle(),
            measured.column.flag("ignore")
        ));
    }
    Some(measured)
}

fn missing_load(columns: &[Column]) -> String {
    let is_unitless = |column: &&Column| column.scale.is_none() && !column.holds(Quantity::Time);
    let unitless: Vec<&Column> = columns.iter().filter(is_unitless).collect();
    let named = unitless
        .iter()
        .find(|column| column.holds(Quantity::Current) || column.holds(Quantity::Power));
    if let Some(column) = named.or(unitless.last()) {
        let flag = column.flag(if column.holds(Quantity::Power) { "mW" } else { "mA" });
        return format!("no column has a unit of current or power; add it, like {flag}");
    }
    let is_volts =
        |column: &Column| column.holds(Quantity::Voltage) || column.holds(Quantity::Drop);
    if columns.iter().any(is_volts) {
        let message = "it holds only volts; if they were measured across a shunt, add its \
                       resistance and the supply, like --shunt 0.1 --voltage 3.3";
        return message.into();
    }
    "it has no column of current or power; name one, like --column 2=mA".into()
}
