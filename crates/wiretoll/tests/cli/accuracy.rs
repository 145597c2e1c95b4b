//! `accuracy`: the model against published measurements, and against a user's own.

use serde_json::Value;

use crate::common::{Scratch, assert_near, float, wiretoll};

/// It draws 1 W for 2 s as it wakes, and nothing else: 2 J, or 0.5 C at 4 V.
const BOARD: &str = r#"
    name = "board"
    battery = { capacity = "1000 mAh", voltage = "4 V" }
    [radio]
    kind = "wifi"
    idle = "0 W"
    active = "0 W"
    promotion = { time = "2 s", power = "1 W" }
"#;
const COMMON: &str = r#"
    [common]
    device = "board.toml"
    protocol = "coap"
    workload = "post"
    size = "10 B"
    requests = 3
    interval = "1 min"
    repeats = 1
"#;

fn with_rows(scratch: &Scratch, rows: &str) -> String {
    scratch.file("board.toml", BOARD);
    scratch.file("mine.toml", format!("{COMMON}{rows}"))
}

fn predictions(result: &Value) -> Vec<f64> {
    result["rows"].as_array().unwrap().iter().map(|row| float(&row["predicted"])).collect()
}

#[test]
fn the_published_measurements_are_met() {
    let result = wiretoll(&["accuracy", "--json"]).json();
    let summary = &result["summary"];
    assert_eq!(summary["rows"], 27);
    assert_eq!(summary["rows_with_range"], 23);
    assert!(float(&summary["median_factor"]) <= 1.25, "{summary}");
    assert!(float(&summary["share_within_two"]) >= 0.85, "{summary}");
    assert!(float(&summary["share_in_range"]) >= 0.8, "{summary}");
    assert!(float(&summary["median_high_over_low"]) <= 3.0, "{summary}");
}

#[test]
fn each_source_is_met_from_constants_that_owe_nothing_to_it() {
    let summary = &wiretoll(&["accuracy", "--held-out", "--json"]).json()["summary"];
    assert_eq!(summary["rows"], 27);
    assert!(float(&summary["median_factor"]) <= 1.5, "{summary}");
}

#[test]
fn a_users_rows_are_predicted_scored_and_drawn() {
    let scratch = Scratch::new();
    let file = with_rows(
        &scratch,
        r#"
        profile.radio.promotion.time = "4 s"
        [[row]]
        id = "exact"
        energy_j = 4
        [[row]]
        id = "merged"
        charge_c = 2
        study.profile.radio.promotion.power = "3 W"
        [[row]]
        id = "<far>"
        energy_j = 40
        "#,
    );
    let result = wiretoll(&["accuracy", &file, "--json", "-o", &scratch.path("out")]).json();
    for (got, wanted) in predictions(&result).into_iter().zip([4.0, 3.0, 4.0]) {
        assert_near(got, wanted, 1e-6, "predicted");
    }
    assert_eq!(result["rows"][1]["kind"], "charge_c");
    assert_eq!(result["rows"][1]["basis"]["predicted"], "modelled");
    assert_eq!(result["rows"][0]["in_range"], true);
    assert_eq!(result["rows"][2]["in_range"], false);
    assert_near(float(&result["summary"]["median_factor"]), 1.5, 1e-6, "of 1, 1.5 and 10");
    assert_near(float(&result["summary"]["share_within_two"]), 2.0 / 3.0, 1e-6, "within two");

    let plot = std::fs::read_to_string(scratch.path("out/accuracy.svg")).unwrap();
    assert_eq!(plot.matches("<circle").count(), 3);
    assert!(plot.contains("&lt;far&gt;") && !plot.contains("exact"));
    let again =
        scratch.shell("mkdir tmp && TMPDIR=$PWD/tmp wiretoll accuracy mine.toml >/dev/null");
    again.ok();
    let left = scratch.shell("find . -type f | LC_ALL=C sort").out;
    assert_eq!(left, "./board.toml\n./mine.toml\n./out/accuracy.html\n./out/accuracy.svg\n");
}

#[test]
fn held_out_settings_reach_only_their_source_and_a_flag_reaches_every_row() {
    let scratch = Scratch::new();
    let file = with_rows(
        &scratch,
        r#"
        [held_out.a]
        profile.radio.promotion.time = "3 s"
        [[row]]
        id = "first"
        source = "a"
        energy_j = 1
        [[row]]
        id = "second"
        source = "b"
        energy_j = 1
        "#,
    );
    let holds = |flags: &[&str], wanted: [f64; 2]| {
        let result = wiretoll(&[&["accuracy", &file, "--json"], flags].concat()).json();
        for (got, wanted) in predictions(&result).into_iter().zip(wanted) {
            assert_near(got, wanted, 1e-6, "predicted");
        }
    };
    holds(&[], [2.0, 2.0]);
    holds(&["--held-out"], [3.0, 2.0]);
    holds(&["--held-out", "--set", "profile.radio.promotion.power=2W"], [6.0, 4.0]);
}

#[test]
fn a_failed_row_does_not_lose_the_others() {
    let scratch = Scratch::new();
    let rows = "[[row]]\nid = 'plain'\nhandshake_s = 1\n[[row]]\nid = 'good'\nenergy_j = 2";
    let ran = wiretoll(&["accuracy", &with_rows(&scratch, rows), "--json"]);
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert!(result["rows"][0]["predicted"].is_null());
    assert_near(float(&result["rows"][1]["predicted"]), 2.0, 1e-6, "the other row");
    assert_eq!(result["summary"]["failed"], 1);
    ran.fails(1, &["mine.toml: row \"plain\"", "set security"]);
}

#[test]
fn a_mistake_names_the_file_the_row_and_the_remedy() {
    let scratch = Scratch::new();
    for (keys, remedy) in [
        ("", "exactly one of energy_j"),
        ("energy_j = 1\ncharge_c = 1", "exactly one of energy_j"),
        ("energy_j = 0", "above zero"),
        ("energy_j = '1 J'", "without quotes"),
        ("energy = 1", "did you mean \"energy_j\""),
        ("energy_j = 1\nstudy.sise = 1", "did you mean \"size\""),
        ("energy_j = 1\nstudy.seed = [1, 2]", "give each key one value"),
    ] {
        let file = with_rows(&scratch, &format!("[[row]]\nid = 'mine'\n{keys}"));
        wiretoll(&["accuracy", &file]).fails(2, &["mine.toml", "row \"mine\"", remedy]);
    }
    wiretoll(&["accuracy", &with_rows(&scratch, "")]).fails(2, &["mine.toml", "[[row]]"]);
}
