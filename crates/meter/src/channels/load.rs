//! How the chosen columns combine to watts and amps.

use wiretoll_units::show;

use super::choice::{companion, the_one};
use super::column::Column;
use super::supply;
use super::unit::{Quantity, Unit};
use crate::options::TraceOptions;
use crate::read_as::VoltageSource;
use crate::series::{LARGEST_AMPS, Sample, Series};

const LARGEST_WATTS: f64 = 100.0 * LARGEST_AMPS;
/// Where a meter's 32-bit counter ends.
const SATURATED: [f64; 3] = [i32::MAX as f64, -(i32::MIN as f64), u32::MAX as f64];
/// A column of power that differs from the current times the voltage by this factor is no rounding.
const POWERS_DISAGREE: f64 = 1.2;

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

#[derive(Clone, Debug)]
pub(crate) struct Load {
    pub column: Column,
    pub second: Option<Column>,
    /// Watts or amps for each unit in `column`.
    scale: f64,
    form: Form,
}

impl Load {
    /// Also tells `series` how the file is read.
    pub fn choose(
        columns: &[Column],
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, String> {
        let load = match options.shunt {
            Some(ohms) => Self::across_shunt(columns, ohms, options, &mut series.warnings)?,
            None => Self::as_metered(columns, options, &mut series.warnings)?,
        };
        load.describe(options, series);
        Ok(load)
    }

    fn across_shunt(
        columns: &[Column],
        ohms: f64,
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let shunt = supply::shunt(columns, options, warnings)?;
        let measured = supply::beside_shunt(columns, shunt, options)?;
        let supply = Supply::of(measured, options).ok_or(crate::error::NEEDS_VOLTAGE)?;
        let mut load = Self::new(shunt, measured, Form::Current(supply));
        load.column.quantity = Some(Quantity::Drop);
        load.scale /= ohms;
        Ok(load)
    }

    fn as_metered(
        columns: &[Column],
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let is_power_named = columns.iter().any(|it| it.is_users && it.holds(Quantity::Power));
        if !is_power_named && let Some(current) = the_one(columns, Quantity::Current, warnings)? {
            return Self::of_current(columns, current, options, warnings);
        }
        let Some(power) = the_one(columns, Quantity::Power, warnings)? else {
            return Err(missing_load(columns));
        };
        if let Some(current) = companion(columns, power, Quantity::Current) {
            return Ok(Self::of_both(power, current));
        }
        let measured = supply::of_load(columns, power, options, warnings)?;
        let form = Supply::of(measured, options).map_or(Form::PowerAlone, Form::Power);
        Ok(Self::new(power, measured, form))
    }

    fn of_current(
        columns: &[Column],
        current: &Column,
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let measured = supply::of_load(columns, current, options, warnings)?;
        let power = companion(columns, current, Quantity::Power);
        if let Some(power) = power {
            let is_stated = current.is_users && options.voltage.is_some();
            match measured {
                Some(voltage) => warnings.extend(disagreement(current, voltage, power)),
                None if !is_stated => return Ok(Self::of_both(power, current)),
                None => {}
            }
        }
        let supply =
            Supply::of(measured, options).ok_or_else(|| supply::missing(columns, current))?;
        Ok(Self::new(current, measured, Form::Current(supply)))
    }

    fn of_both(power: &Column, current: &Column) -> Self {
        Self::new(power, Some(current), Form::PowerAndCurrent(current.scale.unwrap_or(1.0)))
    }

    fn new(column: &Column, second: Option<&Column>, form: Form) -> Self {
        let scale = column.scale.unwrap_or(1.0);
        Self { column: column.clone(), second: second.cloned(), scale, form }
    }

    fn describe(&self, options: &TraceOptions, series: &mut Series) {
        let read_as = &mut series.read_as;
        read_as.columns.push(self.column.used());
        read_as.columns.extend(self.second.as_ref().map(Column::used));
        read_as.shunt_ohms = options.shunt;
        read_as.voltage_from = match self.form {
            Form::Current(supply) | Form::Power(supply) => match supply {
                Supply::Fixed(volts) => {
                    read_as.voltage_v = Some(volts);
                    Some(VoltageSource::Flag)
                }
                Supply::Measured(_) => Some(VoltageSource::Column),
            },
            Form::PowerAndCurrent(_) => Some(VoltageSource::PowerOverCurrent),
            Form::PowerAlone => None,
        };
        series.has_current = !matches!(self.form, Form::PowerAlone);
        series.doubts.judges_power = !matches!(self.form, Form::Current(_));
        if let Some(unit) = self.column.unit() {
            let flipped = Unit { scale: -unit.scale, ..unit };
            series.doubts.flipping_flag = Some(self.column.flag(&flipped.symbol()));
        }
    }

    /// `second` reads the second column, which not every form needs.
    #[inline]
    pub fn sample(&self, reading: f64, second: impl FnOnce() -> Option<f64>) -> Option<Sample> {
        let value = reading * self.scale;
        let sample = |watts, amps| Some(Sample { watts, amps, ..Sample::default() });
        match self.form {
            Form::Current(supply) => sample(value * supply.volts(second)?, value),
            Form::Power(supply) => {
                let volts = supply.volts(second)?;
                sample(value, if volts > 0.0 { value / volts } else { 0.0 })
            }
            Form::PowerAndCurrent(scale) => sample(value, scale * second()?),
            Form::PowerAlone => sample(value, 0.0),
        }
    }
}

impl Supply {
    fn of(measured: Option<&Column>, options: &TraceOptions) -> Option<Self> {
        match measured {
            Some(voltage) => voltage.scale.map(Self::Measured),
            None => options.voltage.map(Self::Fixed),
        }
    }

    #[inline]
    fn volts(self, second: impl FnOnce() -> Option<f64>) -> Option<f64> {
        match self {
            Self::Fixed(volts) => Some(volts),
            Self::Measured(scale) => Some(scale * second()?),
        }
    }
}

/// Whether the meter overflowed, or wrote a code in place of a reading.
#[inline]
pub(crate) fn is_unreal(reading: f64, sample: Sample) -> bool {
    // One comparison clears almost every reading.
    let is_saturated = reading.abs() >= SATURATED[0] && SATURATED.contains(&reading.abs());
    is_saturated || sample.amps.abs() > LARGEST_AMPS || sample.watts.abs() > LARGEST_WATTS
}

/// A warning if the file's own power shows that one of the three is not what it seems.
fn disagreement(current: &Column, voltage: &Column, power: &Column) -> Option<String> {
    let products =
        current.first_values().zip(voltage.first_values()).map(|(amps, volts)| amps * volts);
    let product_w = products.map(f64::abs).sum::<f64>() / current.first.len().max(1) as f64;
    let factor = product_w / power.level();
    if !factor.is_normal() || (POWERS_DISAGREE.recip()..POWERS_DISAGREE).contains(&factor) {
        return None;
    }
    Some(format!(
        "{} times {} is used, and in the first rows that disagrees with column {}: {} against {}; \
         check their units, or take that column with {}",
        current.handle(),
        voltage.handle(),
        power.handle(),
        show::watts(product_w),
        show::watts(power.level()),
        power.choosing_flag()
    ))
}

/// It names a column only where the header does, and never one unit alone.
fn missing_load(columns: &[Column]) -> String {
    for quantity in [Quantity::Current, Quantity::Power] {
        let mut named = columns.iter().filter(|column| column.holds(quantity));
        if let Some(column) = named.find(|column| !column.name.is_about_readings()) {
            return format!(
                "column {} has no unit; add the one that it is in, with {}",
                column.handle(),
                column.unit_flags(quantity)
            );
        }
    }
    let is_load =
        |column: &&Column| column.holds(Quantity::Current) || column.holds(Quantity::Power);
    if let Some(column) = columns.iter().find(is_load) {
        return format!(
            "by its name, column {} holds neither samples nor means of the draw; export those, or \
             if it does, name it with --column NAME=UNIT",
            column.handle()
        );
    }
    let unknown = columns.iter().filter(|column| column.quantity.is_none());
    let flags: Vec<String> = unknown.map(|column| column.flag("UNIT")).collect();
    let is_volts =
        |column: &Column| column.holds(Quantity::Voltage) || column.holds(Quantity::Drop);
    if flags.is_empty() && columns.iter().any(is_volts) {
        let message = "it holds only volts; if they were measured across a shunt, add its \
                       resistance and the supply with --shunt OHMS --voltage VOLTS";
        return message.into();
    }
    let choices = if flags.is_empty() { "--column NAME=UNIT".into() } else { flags.join(" or ") };
    format!(
        "no column is named as a current or a power; name the one that is, with A, mA, uA, W, mW \
         or uW for UNIT: {choices}"
    )
}
