//! Figures for people: three significant digits and the unit that suits them.

/// The size of a unit in base units, and its name.
pub type Unit = (f64, &'static str);

const SIZES: &[Unit] = &[(1.0, "B"), (1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB")];
const RATES: &[Unit] = &[(1.0, "bit/s"), (1e3, "kbit/s"), (1e6, "Mbit/s"), (1e9, "Gbit/s")];
const TIMES: &[Unit] =
    &[(1e-6, "µs"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (86_400.0, "days")];
const ENERGIES: &[Unit] = &[(1e-9, "nJ"), (1e-6, "µJ"), (1e-3, "mJ"), (1.0, "J"), (1e3, "kJ")];
const POWERS: &[Unit] = &[(1e-9, "nW"), (1e-6, "µW"), (1e-3, "mW"), (1.0, "W")];
const CURRENTS: &[Unit] = &[(1e-9, "nA"), (1e-6, "µA"), (1e-3, "mA"), (1.0, "A")];
const CHARGES: &[Unit] = &[(1e-9, "nC"), (1e-6, "µC"), (1e-3, "mC"), (1.0, "C")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Size,
    Rate,
    Time,
    Energy,
    Power,
    Current,
    Charge,
    Count,
    Percent,
}

impl Dimension {
    /// The largest unit in which `value` is at least one.
    pub fn unit_for(self, value: f64) -> Unit {
        let units = match self {
            Self::Size => SIZES,
            Self::Rate => RATES,
            Self::Time => TIMES,
            Self::Energy => ENERGIES,
            Self::Power => POWERS,
            Self::Current => CURRENTS,
            Self::Charge => CHARGES,
            Self::Count => return (1.0, ""),
            Self::Percent => return (1.0, "%"),
        };
        // 999.7 kB would round to "1000 kB".
        let size = if value == 0.0 { 1.0 } else { value.abs() * 1.0005 };
        *units.iter().rfind(|unit| unit.0 <= size).unwrap_or(&units[0])
    }

    pub fn show(self, value: f64) -> String {
        let (scale, name) = self.unit_for(value);
        let number = match (self, scale == 1.0) {
            (Self::Size, true) => format!("{value:.0}"),
            (Self::Count, _) if value.fract() == 0.0 => grouped(value as u64),
            _ => significant(value / scale),
        };
        match self {
            Self::Count | Self::Percent => format!("{number}{name}"),
            _ => format!("{number} {name}"),
        }
    }

    /// Every digit and no trailing zero, for a value that a user chose: `2.6 Mbit/s`, `1.024 kB`.
    pub fn exact(self, value: f64) -> String {
        let (scale, name) = self.unit_for(value);
        let digits = format!("{:.9}", value / scale);
        let number = digits.trim_end_matches('0').trim_end_matches('.');
        match self {
            Self::Count | Self::Percent => format!("{number}{name}"),
            _ => format!("{number} {name}"),
        }
    }
}

pub fn bytes(count: u64) -> String {
    Dimension::Size.show(count as f64)
}

pub fn seconds(value: f64) -> String {
    Dimension::Time.show(value)
}

pub fn joules(value: f64) -> String {
    Dimension::Energy.show(value)
}

pub fn watts(value: f64) -> String {
    Dimension::Power.show(value)
}

/// `part` as a percentage of `whole`.
pub fn share(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        percent if !percent.is_finite() => "-".into(),
        percent if percent == 0.0 || percent.abs() >= 9.95 => format!("{percent:.0}%"),
        percent => format!("{percent:.1}%"),
    }
}

/// Three significant digits, without an exponent.
pub fn significant(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return format!("{:.0}", value.abs());
    }
    let decimals = (2 - (value.abs() * 1.0005).log10().floor() as i32).clamp(0, 15) as usize;
    format!("{value:.decimals$}")
}

/// A count with thousands separators.
pub fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `1 trial`, `2,000 trials`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!(bytes(880), "880 B");
        assert_eq!(bytes(523_212), "523 kB");
        assert_eq!(bytes(999_700), "1.00 MB");
        assert_eq!(seconds(0.147), "147 ms");
        assert_eq!(seconds(0.0), "0 s");
        assert_eq!(joules(0.05957), "59.6 mJ");
        assert_eq!(Dimension::Percent.show(0.001062), "0.00106%");
        assert_eq!(grouped(1_004_656), "1,004,656");
    }

    #[test]
    fn chosen_values_keep_every_digit() {
        assert_eq!(Dimension::Size.exact(1024.0), "1.024 kB");
        assert_eq!(Dimension::Size.exact(100_000.0), "100 kB");
        assert_eq!(Dimension::Rate.exact(2.6e6), "2.6 Mbit/s");
    }
}
