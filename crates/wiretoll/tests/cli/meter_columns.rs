//! Which columns, units, signs and dates a table is read by: rightly, or not at all.

use serde_json::json;

use crate::common::*;
use crate::traces::{assert_warns, read, table_of};

/// Two rows, one second apart.
fn steady(header: &str, cells: &str) -> String {
    format!("Time (s),{header}\n0,{cells}\n1,{cells}\n")
}

#[track_caller]
fn assert_joules(text: &str, flags: &[&str], joules: f64) {
    assert_near(float(&read(text, flags).json()["energy_j"]), joules, 1e-9, text);
}

#[test]
fn only_the_draw_and_its_own_voltage_are_read() {
    // Each is 100 mA at 3 V.
    for (header, cells) in [
        ("vsh_mV,vbus_V,current_mA", "10,3,100"),
        ("Voltage (mV),Vbus (V),Current (mA)", "10,3,100"),
        ("Sensor A,Current (mA),Voltage (V)", "21.5,100,3"),
        ("Max Current (mA),Current (mA),Min Voltage (V),Voltage (V)", "900,100,2,3"),
        ("current_range,current_min,current_mA,voltage_V", "4,7,100,3"),
        ("Current (A),Current (mA),Voltage (V)", "0.1,100,3"),
        ("Trigger (V),Vbat (V),Ibat (mA)", "1.8,3,100"),
        ("Main Voltage (V),USB Voltage (V),USB Current (mA)", "4.2,3,100"),
        ("current_milli_amps,voltage_milli_volts", "100,3000"),
        ("Reading,Unit,Voltage (V)", "100,mA DC,3"),
    ] {
        assert_joules(&steady(header, cells), &[], 0.3);
    }
    let blanks = "Time (s) Bus Current (mA) Bus Voltage (V)\n0 100 3\n1 100 3\n";
    assert_joules(blanks, &[], 0.3);
}

#[test]
fn where_two_columns_could_be_meant_it_asks_and_its_hint_is_right() {
    let two = steady("I1 (mA),I2 (uA),V1 (V),V2 (V)", "100,5000,3,5");
    read(&two, &[]).fails(2, &["ambiguous", "--column 'I1 (mA)=mA'", "--column 'I2 (uA)=uA'"]);
    assert_joules(&two, &["--column", "I2 (uA)=uA"], 0.025);

    let supplies = steady("Current (mA),Vin (V),Vout (V)", "100,5,3");
    read(&supplies, &[]).fails(2, &["ambiguous", "--column 'Vout (V)=V'"]);
    assert_joules(&supplies, &["--column", "Vout (V)=V"], 0.3);

    let volts = ["--voltage", "3"];
    read(steady("Current A,Current B", "1,2"), &volts).fails(2, &["ambiguous"]);
    read(steady("Sensor A", "21.5"), &volts).fails(2, &["--column 'Sensor A=UNIT'"]);
    read(steady("Peak Current (mA)", "100"), &volts).fails(2, &["neither samples nor means"]);
    read(steady("USB(mA),Main Voltage(V)", "100,4"), &[]).fails(2, &["--voltage"]);
    read(steady("Current", "1"), &volts).fails(2, &["Current=A", "Current=mA", "Current=uA"]);
    read(steady("Current (A),Voltage (V)", "0.1,2000,3.3"), &[]).fails(2, &["3 cells", "have 4"]);
    read(steady("Current (mA)", "5 mA"), &volts).fails(2, &["holds \"5 mA\""]);
    read("Time,Power (W)\n45354.5,1\n45354.75,1\n", &[]).fails(2, &["--column 'Time=d'"]);
    let counters =
        "ts (s),name,value\n0,batt.current_ua,5\n0,batt.charge_uah,900\n1,batt.current_ua,5\n";
    read(counters, &["--column", "value=uA", "--voltage", "3"]).fails(2, &["different things"]);
}

#[test]
fn the_hint_for_a_negative_current_keeps_its_unit() {
    let text = steady("I (uA),U (V)", "-500,3");
    assert_warns(&read(&text, &[]).json(), "--column 'I (uA)=-uA'");
    assert_joules(&text, &["--column", "I (uA)=-uA"], 1.5e-3);
}

#[test]
fn a_column_of_power_that_disagrees_is_told() {
    let result = read(steady("Current (mA),Voltage (V),Power (mW)", "0.1,3,300"), &[]).json();
    assert_warns(&result, "disagrees with column Power (mW)");
}

#[test]
fn the_columns_units_voltage_and_rate_are_always_told() {
    let scratch = Scratch::new();
    let trace =
        scratch.file("t.csv", table_of("n,t [ms],I [uA]", 9, |it| format!("7,{},5", 4 * it)));
    let run =
        |form: &[&str]| wiretoll(&[&["power", &trace, "--voltage", "3.3"], form].concat()).ok();
    let columns = json!([
        {"role": "time", "name": "t [ms]", "number": 2, "unit": "ms"},
        {"role": "current", "name": "I [uA]", "number": 3, "unit": "uA"},
    ]);
    let wanted = json!({"columns": columns, "voltage_v": 3.3, "voltage_from": "flag",
        "shunt_ohms": null, "sample_rate_hz": 250.0, "means": false});
    assert_eq!(run(&["--json"]).json()["read_as"], wanted);
    let sentence = "\"I [uA]\" as the current in uA. Sampled at 250 Hz, with a supply of 3.30 V";
    assert!(run(&[]).prose().contains(sentence));
    assert!(run(&["--csv"]).err.contains(sentence));
}

#[test]
fn a_stated_unit_of_time_stands_but_for_pymonsoons() {
    let duration_s = |header: &str, first: f64, step: f64| {
        let text = table_of(header, 101, |index| format!("{},1", first + step * index as f64));
        float(&read(text, &["--voltage", "3"]).json()["duration_s"])
    };
    assert_near(duration_s("Timestamp(ms),Current(uA)", 1.2e9, 10.0), 1.0, 1e-6, "day 13");
    assert_near(duration_s("Time (ms),Current (mA)", 0.0, 1e-4), 1e-5, 1e-6, "10 MS/s");
    assert_near(duration_s("Time(ms),Main(mA)", 0.0, 0.5), 50.0, 1e-6, "PyMonsoon");
}

#[test]
fn a_scopes_only_channel_is_across_the_shunt() {
    let flags = ["--shunt", "0.5", "--voltage", "3"];
    assert_joules("TIME,CH1\n0,0.05\n0.5,0.05\n1,0.05\n", &flags, 0.3);
    read("TIME,CH1\n0,50\n500,50\n", &flags).fails(2, &["--column"]);
}

#[test]
fn a_unit_in_a_column_of_its_own_may_change_from_row_to_row() {
    let text = "Time (s),Value,Unit\n0,1,mA\n1,1000,uA\n2,0.001,A\n";
    assert_joules(text, &["--voltage", "1"], 2e-3);
    read(format!("{text}3,3.3,V\n"), &["--voltage", "1"]).fails(2, &["line 5", "changes to V"]);
}

#[test]
fn a_sign_that_could_group_thousands_is_asked_about_however_late_it_comes() {
    let grouped = "Time (s);Power (mW)\n0;500\n1;1.500\n";
    read(grouped, &[]).fails(2, &["1.500", "--decimal"]);
    assert_joules(grouped, &["--decimal", ","], 1.0);

    let late = |separator: &str, last: &str| {
        let zeros = table_of(&format!("Time (s){separator}Power (W)"), 100_000, |it| {
            format!("{it}{separator}0")
        });
        format!("{zeros}100000{separator}{last}\n")
    };
    read(late(";", "2,125"), &[]).fails(2, &["line 100002", "--decimal"]);
    read(late(";", "2.125"), &[]).fails(2, &["line 100002", "--decimal"]);
    read(late(",", "2,125"), &[]).fails(2, &["line 100002", "decimal comma"]);
    assert_joules(&late(";", "2,5"), &[], 1.25);
    assert_joules(&late(",", "2.125"), &[], 1.0625);
}

#[test]
fn commas_both_within_and_between_numbers_are_read_on_request() {
    let text = "Time (s),Power (W)\n0,0,1,5\n0,5,1,5\n1,0,1,5\n";
    read(text, &[]).fails(2, &["2 cells", "decimal comma", "--decimal ,"]);
    assert_joules(text, &["--decimal", ","], 1.5);
}

#[test]
fn clocks_and_dates_give_the_time_that_passed() {
    let with = |header: &str, times: &[&str]| {
        table_of(&format!("{header},Power (W)"), times.len(), |index| format!("{},1", times[index]))
    };
    for (header, times, seconds) in [
        ("Time", &["03/03/2024 09:00", "03/03/2024 09:01"][..], 60.0),
        ("Time", &["11:59 AM", "12:01 PM"], 120.0),
        ("Time", &["59:59.5", "00:00.0", "00:00.5"], 1.0),
        ("Time", &["03/03/2024 12:00", "03/03/2024 18:00", "04/03/2024 00:00"], 43_200.0),
        ("Time", &["3 Mar 2024 12:00:00", "5 Mar 2024 12:00:00"], 172_800.0),
        ("Date,Time", &["03.03.2024,12:00", "05.03.2024,13:00"], 176_400.0),
        ("Time,Fractional Seconds", &["12:00:00,.75", "12:00:01,.0", "12:00:01,.25"], 0.5),
        ("Latency (ms),Time", &["9,12:00:00", "3,12:00:01", "7,12:00:02"], 2.0),
    ] {
        assert_joules(&with(header, times), &[], seconds);
    }
    let bare = with("Time", &["09:00", "09:01"]);
    read(&bare, &[]).fails(2, &["ambiguous", "Time=min", "Time=s"]);
    assert_joules(&bare, &["--column", "Time=min"], 60.0);
    read(with("Time", &["03/03/2024 09:00", "05/03/2024 09:00"]), &[])
        .fails(2, &["line 3", "ambiguous"]);
}

#[test]
fn a_log_of_means_counts_each_row_for_its_whole_interval() {
    // One minute at 1 W, and two at none.
    assert_joules("time,power,charge,energy\n60,1,0,60\n120,0,0,60\n180,0,0,60\n", &[], 60.0);
    assert_joules("Time (min),Mean power (W)\n1,1\n2,0\n3,0\n", &[], 60.0);
    assert_joules("Time (min),Power (W)\n7,1\n8,0\n9,0\n", &["--means"], 60.0);
}
