//! Reading meter traces: real ones, saved in other ways, and with the faults that users report.

use serde_json::Value;

use crate::common::*;

fn power(trace: &str, flags: &[&str]) -> Ran {
    wiretoll(&[&["power", trace, "--json"], flags].concat())
}

pub fn table_of(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

pub fn read(text: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    power(&Scratch::new().file("trace.csv", text), flags)
}

#[track_caller]
pub fn assert_warns(result: &Value, part: &str) {
    assert!(result["warnings"].to_string().contains(part), "{}", result["warnings"]);
}

#[test]
fn real_traces_give_their_samples_duration_and_energy() {
    let Some(folder) = shared("power/traces") else { return };
    for row in table(folder.join("expected.tsv"), b'\t') {
        let result = power(
            folder.join(&row["file"]).to_str().unwrap(),
            &row["flags"].split_whitespace().collect::<Vec<_>>(),
        )
        .json();
        assert_eq!(result["samples"].to_string(), row["samples"], "{}", row["file"]);
        assert_near(
            float(&result["duration_s"]),
            row["duration_s"].parse().unwrap(),
            0.01,
            &row["file"],
        );
        if row["file"] == "pymonsoon_baseline.csv" {
            // Its stamps come in clumps of 128, so that the listed integral over them weighs only 2
            // samples in 128, and is 3.1% high. The mean of every sample is the better reference.
            let samples = table(folder.join(&row["file"]), b',');
            let watts = samples.iter().map(|sample| {
                ["Main(mA)", "Main Voltage(V)"]
                    .map(|name| sample[name].parse::<f64>().unwrap())
                    .iter()
                    .product::<f64>()
                    / 1e3
            });
            assert_near(
                float(&result["mean_power_w"]),
                watts.sum::<f64>() / samples.len() as f64,
                0.001,
                &row["file"],
            );
        } else {
            assert_near(
                float(&result["energy_j"]),
                row["energy_j"].parse().unwrap(),
                0.03,
                &row["file"],
            );
        }
    }
}

#[test]
fn a_cellular_tracker_s_wake_up_floor_and_battery_life() {
    let Some(trace) = shared("power/traces/ppk2api_nrf91_tracker.csv") else { return };
    let result = power(
        trace.to_str().unwrap(),
        &["--voltage", "3.3", "--battery", "2000mAh", "--every", "1h"],
    )
    .json();
    let [event] = &result["events"].as_array().unwrap()[..] else { panic!("{}", result["events"]) };
    assert_near(float(&event["duration_s"]), 31.0, 0.02, "length");
    assert_near(float(&event["energy_j"]), 1.209, 0.001, "energy");
    assert_near(float(&result["idle_w"]), 4.5e-6 * 3.3, 0.03, "floor");
    assert_near(float(&result["battery"]["days"]), 784.0, 0.005, "life");
    assert_near(float(&result["battery"]["days_at_mean"]), 39.0, 0.01, "life at the mean");
}

#[test]
fn one_milliamp_hour_at_3_7_volts_is_13_32_joules_however_it_is_written() {
    // 100 mA for 36 s.
    let rows = |header: &str, row: &dyn Fn(f64) -> String| {
        table_of(header, 145, |index| row(index as f64 / 4.0))
    };
    let plain = rows("Time (s),Current (A),Voltage (V)", &|time| format!("{time:.2},0.1,3.7"));
    let forms: Vec<(Vec<u8>, &[&str])> = vec![
        (plain.clone().into(), &[]),
        (format!("\u{feff}My run\r\n\r\n{}\r\n,,\r\n", plain.replace('\n', "\r\n")).into(), &[]),
        (plain.replace('\n', "\r").into(), &[]),
        (plain.replace(',', ";").replace('.', ",").into(), &[]),
        (plain.replace(',', " ").into(), &[]),
        (plain.replacen('\n', "\n-0.25,NaN,3.7\n", 1).into(), &[]),
        (rows("time_s,power_m_w", &|time| format!("{time},370")).into(), &[]),
        (
            rows("Stamp,Power\n-,mW", &|time| format!("2024-03-03 20:14:{time:05.2},370")).into(),
            &[],
        ),
        (
            format!("\u{feff}{}", plain.replace(',', "\t"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            &[],
        ),
        (rows("t [ms],I [mA],U [mV]", &|time| format!("{},100,3700", time * 1e3)).into(), &[]),
        (
            rows("\"Time (s)\",\"Main Avg Power (mW)\"", &|time| {
                format!("\"{}\",\"370,0\"", time.to_string().replace('.', ","))
            })
            .into(),
            &[],
        ),
        (
            rows("#time,current,voltage,power,charge,energy", &|time| {
                format!("20240303T2014{time:05.2}Z,0.1,3.7,0.37,0,0")
            })
            .into(),
            &[],
        ),
        (rows("# time,JS220-1.i,JS220-1.v", &|time| format!("{time},0.1,3.7")).into(), &[]),
        (
            rows("When,Data", &|time| format!("03/04/2024 8:14:{time:05.2} PM,370")).into(),
            &["--column", "Data=mW"],
        ),
        (
            rows("Current(uA),D0-D7", &|_| "100000.000,0000000X".into()).into(),
            &["--voltage", "3.7", "--sample-rate", "4"],
        ),
        (
            rows("x-axis,1,2\nsecond,Volt,Volt", &|time| format!("{time:E},+3.7E+00,+10.0E-03"))
                .into(),
            &["--shunt", "0.1"],
        ),
        (
            rows("", &|time| format!("{time};100")).into(),
            &["--column", "1=s", "--column", "2=mA", "--voltage", "3700mV"],
        ),
    ];
    for (text, flags) in forms {
        let result = read(&text, flags).json();
        assert_eq!(result["samples"], 145, "{}", String::from_utf8_lossy(&text[..60]));
        assert_near(float(&result["energy_j"]), 13.32, 1e-6, &String::from_utf8_lossy(&text[..60]));
    }
    let otii = Scratch::new();
    let file = otii.file(
        "Main power - Arc.csv",
        rows("\"Timestamp\",\"Value\"", &|time| format!("{time},0.37")),
    );
    assert_near(float(&power(&file, &[]).json()["energy_j"]), 13.32, 1e-6, "Otii");
}

#[test]
fn what_is_missing_or_ambiguous_names_its_flag() {
    let with = |header: &str, row: &str| table_of(header, 20, |index| format!("{index}{row}"));
    read(with("Time (s),Current (mA)", ",5"), &[]).fails(2, &["trace.csv", "--voltage"]);
    read(with("Time (s),Current", ",5"), &[]).fails(2, &["--column 'Current=mA'"]);
    read(with("Time,Power (W)", ",5"), &[]).fails(2, &["--column 'Time=s'"]);
    read(with("Power (W)", ""), &[]).fails(2, &["--sample-rate"]);
    read(with("Time (s),CH1 (V)", ",5"), &[]).fails(2, &["--shunt"]);
    read(with("Time (s);Power (mW)", ";1,234"), &[]).fails(2, &["line 2", "--decimal"]);
    read(with("Time (s),Power (W)", ",5"), &["--column", "Pwer=W"]).fails(2, &["Power (W)"]);
}

#[test]
fn a_milliseconds_column_may_hold_seconds_or_epoch_microseconds_in_clumps() {
    // 5 kHz in clumps of 25, each with one spike of 25 times the current.
    let load = |index: usize| if index % 25 == 12 { 250 } else { 10 };
    let stamps: [(&dyn Fn(usize) -> String, &str); 2] = [
        (&|clump| format!("{}", clump as f64 * 0.005), "as seconds"),
        (&|clump| format!("{}", 1_756_255_148_000_000 + clump * 5000), "microseconds since 1970"),
    ];
    for (stamp, reading) in stamps {
        let result = read(
            table_of("Time(ms),Main(mA),Main Voltage(V),", 25_000, |index| {
                format!("{},{},4.0,", stamp(index / 25), load(index))
            }),
            &[],
        )
        .json();
        assert_eq!(result["samples"], 25_000);
        assert_near(float(&result["duration_s"]), 5.0, 0.002, "duration");
        assert_near(float(&result["mean_current_a"]), 0.0196, 0.002, "mean");
        assert_warns(&result, reading);
    }
}

#[test]
fn whole_second_stamps_are_rebuilt_from_the_rate() {
    let text = table_of("Time(ms),Main(mA),Main Voltage(V),", 21_000, |index| {
        format!("{},100,4.0,", 1_756_255_148 + (index + 3500) / 5000)
    });
    for flags in [&[][..], &["--sample-rate", "5kHz"]] {
        let result = read(&text, flags).json();
        assert_near(float(&result["duration_s"]), 4.2, 0.001, "duration");
        assert_warns(&result, "rebuilt from the sample rate, 5,000 Hz");
    }
}

#[test]
fn time_that_jumps_back_and_absurd_currents_name_their_line() {
    let rows = |row: &dyn Fn(usize) -> String| {
        read(table_of("Time (s),Current (mA)", 9000, row), &["--voltage", "3"])
    };
    rows(&|index| {
        format!("{},1", 2000.0 + index as f64 * 0.1 - if index < 5000 { 0.0 } else { 2147.0 })
    })
    .fails(2, &["line 5002", "jumps back"]);
    rows(&|index| format!("{index},{}", if index < 8000 { 1.0 } else { 9.9e8 }))
        .fails(2, &["line 8002", "no real reading"]);
    read(
        table_of("Time (s),Current (nA)", 9, |index| format!("{index},-2147483648")),
        &["--voltage", "3"],
    )
    .fails(2, &["line 2", "no real reading"]);
}

#[test]
fn gaps_and_lone_spikes_give_a_time_weighted_mean() {
    // 5 µA for 20 s, half of it missing, and ten spikes of 10 mA for 1 ms: 5 µA more.
    let row = |index: usize| {
        format!(
            "{},{}",
            index + if index < 5000 { 0 } else { 10_000 },
            if index % 1000 == 999 { 10_005 } else { 5 }
        )
    };
    let result =
        read(table_of("Timestamp(ms),Current(uA)", 10_001, row), &["--voltage", "3"]).json();
    assert_near(float(&result["mean_current_a"]), 10e-6, 0.001, "mean");
    assert_warns(&result, "missing in 1 gap, 10.0 s");
}

#[test]
fn a_declared_rate_that_disagrees_is_a_warning() {
    let result = read(
        table_of("Time (s),Power (W)", 101, |index| format!("{},1", index as f64 / 100.0)),
        &["--sample-rate", "1000"],
    )
    .json();
    assert_near(float(&result["energy_j"]), 1.0, 1e-9, "energy");
    assert_warns(&result, "disagrees");
}

#[test]
fn a_clock_that_starts_in_2018_is_no_wall_clock() {
    let start = |day: &str| {
        read(table_of("#time,current,voltage", 9, |index| format!("{day}T00000{index}Z,1,1")), &[])
            .json()["start_epoch_s"]
            .clone()
    };
    assert_eq!((start("20180101"), start("20240101")), (Value::Null, 1_704_067_200.0.into()));
}

#[test]
fn a_digital_line_splits_the_wake_ups() {
    let row = |index: usize| {
        format!("{index},1000,00{}00000", u8::from(index % 100 >= 60 && index % 100 < 90))
    };
    let result = read(
        table_of("Timestamp(ms),Current(uA),D0-D7", 300, row),
        &["--voltage", "3", "--marker", "D2"],
    )
    .json();
    assert_eq!(result["events"].as_array().unwrap().len(), 3);
    assert_near(float(&result["events"][1]["charge_c"]), 30e-6, 1e-6, "charge");
}
