//! The spellings of units, and their sizes.

pub(crate) enum Scale {
    /// In base units.
    Size(f64),
    /// The spelling has two readings.
    Ambiguous {
        remedy: &'static str,
    },
    Unknown,
}

const BITS_PER_BYTE: f64 = 8.0;
const HOUR_S: f64 = 3600.0;

/// Prefixes of sizes and rates, where nobody means milli by `m`.
fn large_prefix(prefix: &str) -> Option<f64> {
    match prefix {
        "" => Some(1.0),
        "k" | "kilo" => Some(1e3),
        "m" | "mega" => Some(1e6),
        "g" | "giga" => Some(1e9),
        "ki" => Some(1024.0),
        "mi" => Some(1024.0 * 1024.0),
        "gi" => Some(1024.0 * 1024.0 * 1024.0),
        _ => None,
    }
}

/// Prefixes of electrical units, where nobody means mega by `M`.
fn small_prefix(prefix: &str) -> Option<f64> {
    match prefix {
        "" => Some(1.0),
        "k" => Some(1e3),
        "m" => Some(1e-3),
        "u" | "µ" | "μ" => Some(1e-6),
        "n" => Some(1e-9),
        _ => None,
    }
}

/// Reads a unit, in any case, as a prefix and one of `bases`, each a spelling with its size.
fn prefixed(unit: &str, bases: &[(&str, f64)], prefix_size: fn(&str) -> Option<f64>) -> Scale {
    let unit = unit.to_lowercase();
    for (base, base_size) in bases {
        if let Some(prefix) = unit.strip_suffix(base)
            && let Some(factor) = prefix_size(prefix)
        {
            return Scale::Size(factor * base_size);
        }
    }
    Scale::Unknown
}

pub(crate) fn size(unit: &str) -> Scale {
    if matches!(unit, "Kb" | "Mb" | "Gb") {
        return Scale::Ambiguous { remedy: "write kB, MB or GB for bytes" };
    }
    prefixed(unit, &[("b", 1.0), ("byte", 1.0), ("bytes", 1.0)], large_prefix)
}

pub(crate) fn bit_rate(unit: &str) -> Scale {
    if unit.ends_with("B/s") || unit.ends_with("Bps") {
        return prefixed(unit, &[("b/s", BITS_PER_BYTE), ("bps", BITS_PER_BYTE)], large_prefix);
    }
    let bases = [("bit/s", 1.0), ("bits/s", 1.0), ("bps", 1.0), ("b/s", 1.0), ("bit", 1.0)];
    prefixed(unit, &bases, large_prefix)
}

pub(crate) fn byte_rate(unit: &str) -> Scale {
    match bit_rate(unit) {
        Scale::Size(bits) => Scale::Size(bits / BITS_PER_BYTE),
        other => other,
    }
}

pub(crate) fn time(unit: &str) -> Scale {
    match unit.to_lowercase().as_str() {
        "ns" => Scale::Size(1e-9),
        "us" | "µs" | "μs" => Scale::Size(1e-6),
        "ms" | "msec" => Scale::Size(1e-3),
        "s" | "sec" | "secs" | "second" | "seconds" => Scale::Size(1.0),
        "min" | "mins" | "minute" | "minutes" => Scale::Size(60.0),
        "h" | "hr" | "hour" | "hours" => Scale::Size(HOUR_S),
        "d" | "day" | "days" => Scale::Size(24.0 * HOUR_S),
        "m" => Scale::Ambiguous { remedy: "write ms or min" },
        _ => Scale::Unknown,
    }
}

pub(crate) fn percentage(unit: &str) -> Scale {
    if unit == "%" { Scale::Size(0.01) } else { Scale::Unknown }
}

pub(crate) fn frequency(unit: &str) -> Scale {
    prefixed(unit, &[("hz", 1.0), ("s/s", 1.0), ("sps", 1.0)], large_prefix)
}

pub(crate) fn power(unit: &str) -> Scale {
    prefixed(unit, &[("w", 1.0)], small_prefix)
}

pub(crate) fn current(unit: &str) -> Scale {
    prefixed(unit, &[("a", 1.0)], small_prefix)
}

pub(crate) fn voltage(unit: &str) -> Scale {
    prefixed(unit, &[("v", 1.0)], small_prefix)
}

pub(crate) fn resistance(unit: &str) -> Scale {
    prefixed(unit, &[("ohm", 1.0), ("ohms", 1.0), ("ω", 1.0)], small_prefix)
}

pub(crate) fn energy(unit: &str) -> Scale {
    prefixed(unit, &[("j", 1.0), ("wh", HOUR_S)], small_prefix)
}

pub(crate) fn charge(unit: &str) -> Scale {
    prefixed(unit, &[("ah", HOUR_S), ("c", 1.0)], small_prefix)
}
