//! A trace's energy does not depend on how it is written or stored, and no damage causes a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use wiretoll_meter::{PowerSummary, Trace, TraceOptions};

fn read(bytes: &[u8], resolution: usize) -> Option<PowerSummary> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let options = TraceOptions { voltage: Some(2.0), ..TraceOptions::default() };
    Trace::read(file.path(), &options, resolution).ok().map(|trace| trace.summary())
}

fn table(currents: &[u16], separator: &str, decimal: &str, line_end: &str) -> String {
    let row = |(index, current): (usize, &u16)| {
        format!(
            "{}{decimal}{:02}{separator}{current}{decimal}5{line_end}",
            index / 100,
            index % 100
        )
    };
    format!(
        "Time (s){separator}Current (mA){line_end}{}",
        currents.iter().enumerate().map(row).collect::<String>()
    )
}

/// Each a separator and a decimal sign.
const DIALECTS: &[(&str, &str)] =
    &[(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), (" ", "."), (", ", ".")];

fn config() -> Config {
    let rng_seed = RngSeed::Fixed(1);
    Config { cases: 1000, rng_seed, failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn energy_is_the_trapezoid_sum_in_any_dialect_and_at_any_resolution(
        currents in prop::collection::vec(0..2000u16, 3..300),
        (separator, decimal) in select(DIALECTS),
        line_end in select(vec!["\n", "\r\n", "\r", "\n\n"]),
        resolution in 4..400usize,
    ) {
        let text = table(&currents, separator, decimal, line_end);
        let summary = read(text.as_bytes(), resolution).unwrap();
        let mean_amps = |pair: &[u16]| f64::from(pair[0] + pair[1] + 1) / 2.0 * 1e-3;
        let joules: f64 = currents.windows(2).map(|pair| mean_amps(pair) * 2.0 * 0.01).sum();
        prop_assert_eq!(summary.samples, currents.len() as u64);
        prop_assert!((summary.energy_j / joules - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_damaged_table_is_refused_or_gives_finite_figures(
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..12),
        cut: Index,
    ) {
        let mut bytes = table(&[5, 5, 900, 800, 5, 5, 5, 7, 5, 5], ",", ".", "\n").into_bytes();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(bytes.len() - cut.index(bytes.len() / 2));
        if let Some(summary) = read(&bytes, 8) {
            prop_assert!(summary.energy_j.is_finite() && summary.duration_s > 0.0);
        }
    }
}

#[test]
fn a_latin_1_table_keeps_its_microamps() {
    let summary = read(b"Time (s),Current (\xb5A)\n0,500\n1,500\n2,500\n", 8).unwrap();
    assert!((summary.energy_j - 500e-6 * 2.0 * 2.0).abs() < 1e-12);
}

/// Over a megabyte of rows of changing length, with a comment after every thousandth.
fn long_table(current: impl Fn(usize) -> f64, ending: &str) -> String {
    let row = |index: usize| {
        let comment = if index % 1000 == 999 { format!("# note{ending}") } else { String::new() };
        format!("{},{}{ending}{comment}", index as f64 / 1000.0, current(index))
    };
    format!("Time (s),Current (mA){ending}{}", (0..100_000).map(row).collect::<String>())
}

#[test]
fn a_long_table_gives_its_sum_and_its_line_numbers_on_any_number_of_threads() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let current = |index: usize| (index * 7919 % 2000) as f64 / 8.0 - 20.0;
    let sum: f64 = (1..100_000).map(|index| (current(index - 1) + current(index)) / 2.0).sum();
    for (threads, ending) in [(1, "\n"), (2, "\r\n"), (3, "\r")] {
        let threads = std::num::NonZero::new(threads);
        let options = TraceOptions { voltage: Some(2.0), threads, ..TraceOptions::default() };
        let read = |text: String| {
            std::fs::write(&file, text).unwrap();
            Trace::read(file.path(), &options, 4096).map(|trace| trace.summary())
        };
        let summary = read(long_table(current, ending)).unwrap();
        assert_eq!(summary.samples, 100_000);
        assert!((summary.energy_j / (sum * 2e-6) - 1.0).abs() < 1e-9);

        // The header and 90 comments stand before that row.
        let overflowed = long_table(|index| if index == 90_500 { 4e9 } else { 1.0 }, ending);
        let jumped = long_table(current, ending)
            .replace(&format!("{ending}90.5,"), &format!("{ending}10.5,"));
        for text in [overflowed, jumped] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains("line 90592:"), "{error}");
        }
    }
}
