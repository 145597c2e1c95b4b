//! Study files, and what a result folder survives.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::*;

const SMALL: &str = "repeats = 3\nsize = \"2 kB\"\n\
    [[case]]\nname = \"http\"\n\
    [[case]]\nname = \"https\"\nsecurity = \"tls\"\n";

fn plan(study: &str, flags: &[&str]) -> Value {
    wiretoll(&[&["run", study, "--dry-run", "--json"], flags].concat()).json()
}

#[test]
fn every_built_in_study_and_device_can_be_printed_and_used() {
    let scratch = Scratch::new();
    for study in wiretoll(&["studies", "--json"]).json().as_array().unwrap() {
        let name = study["name"].as_str().unwrap();
        assert_eq!(
            plan(&scratch.file("copy.toml", wiretoll(&["studies", name]).ok().out), &[]),
            plan(name, &[])
        );
    }
    for device in wiretoll(&["devices", "--json"]).json().as_array().unwrap() {
        let copy = scratch
            .file("copy.toml", wiretoll(&["devices", device["name"].as_str().unwrap()]).ok().out);
        assert!(
            float(
                &analyze(fixture("phases/tls12-20kB.pcap"), &["--device", &copy])["energy"]["net_j"]
            ) > 0.0
        );
    }
}

#[test]
fn a_list_multiplies_only_the_cases_that_it_applies_to() {
    let scratch = Scratch::new();
    let study = scratch.file("s.toml", format!("version = [1.2, \"1.3\"]\n{SMALL}"));
    let cases =
        plan(&study, &["--set", "size=1kB,2 KiB", "--set", "https.rate=2.6Mbps"])["cases"].clone();
    let brief = |case: &Value| {
        json!([
            case["case"],
            case["params"]["size"],
            case["params"]["version"],
            case["params"]["rate"]
        ])
    };
    let expected = json!([
        ["http", 1000, null, null],
        ["http", 2048, null, null],
        ["https", 1000, "1.2", 2.6e6],
        ["https", 1000, "1.3", 2.6e6],
        ["https", 2048, "1.2", 2.6e6],
        ["https", 2048, "1.3", 2.6e6]
    ]);
    assert_eq!(cases.as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
}

#[test]
fn a_study_as_people_type_it_is_the_same_study() {
    let scratch = Scratch::new();
    let clean = plan(&scratch.file("s.toml", SMALL), &[]);
    let typed = format!(
        "\u{feff}\r\n{}",
        SMALL
            .replace("2 kB", "2KB")
            .replace("\"tls\"", "\"TLS\"")
            .replace("size", "Size")
            .replace('\n', "\r\n")
    );
    assert_eq!(plan(&scratch.file("s.toml", typed), &[]), clean);
}

#[test]
fn the_folder_holds_what_the_summary_is_made_of() {
    let scratch = Scratch::new();
    scratch.run(SMALL, &["device=lg-g-watch-r"]).ok();
    let trials = scratch.trials();
    let mean = |case: &str| {
        trials
            .iter()
            .filter(|trial| trial["case"] == case)
            .map(|trial| float(&trial["energy_j"]))
            .sum::<f64>()
            / 3.0
    };
    let rows = table(scratch.path("out/summary.csv"), b',');
    let row =
        rows.iter().find(|row| row["case"] == "https" && row["metric"] == "energy_j").unwrap();
    assert_eq!((&row["n"][..], &row["basis"][..]), ("3", "modelled"));
    assert_near(row["ratio"].parse().unwrap(), mean("https") / mean("http"), 1e-9, "ratio");
    // The saved study has the flags in it.
    assert_eq!(
        plan(&scratch.path("out/study.toml"), &[])["cases"][0]["params"]["device"],
        "lg-g-watch-r"
    );

    let report = std::fs::read_to_string(scratch.path("out/report.html")).unwrap();
    assert!(report.contains("<svg") && !report.contains(" src="));
    std::fs::remove_file(scratch.path("out/report.html")).unwrap();
    wiretoll(&["report", &scratch.path("out")]).ok();
    assert_eq!(std::fs::read_to_string(scratch.path("out/report.html")).unwrap(), report);
}

#[test]
fn a_run_that_is_stopped_in_any_way_resumes() {
    for (signal, code) in [("-INT", Some(130)), ("-KILL", None)] {
        let scratch = Scratch::new();
        let study = scratch.file("s.toml", format!("rtt = \"100 ms\"\n{SMALL}"));
        let start = || {
            command(&["run", &study])
                .current_dir(scratch.path(""))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let mut child = start();
        let path = scratch.path("results/s/trials.jsonl");
        while !std::fs::read_to_string(&path).is_ok_and(|text| text.contains('\n')) {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
        }
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), code);
        let kept = std::fs::read_to_string(&path).unwrap();
        assert!(kept.lines().count() < 6);
        std::fs::write(&path, format!("{kept}{{\"case\":\"torn")).unwrap();

        assert!(start().wait().unwrap().success());
        assert!(std::fs::read_to_string(&path).unwrap().starts_with(&kept));
        let mut seen: Vec<_> = json_lines(&path)
            .iter()
            .map(|trial| format!("{} {} {}", trial["case"], trial["repeat"], trial["status"]))
            .collect();
        seen.sort();
        seen.dedup();
        assert_eq!((seen.len(), json_lines(&path).len()), (6, 6));
    }
}

#[test]
fn a_folder_takes_more_repeats_but_no_other_study() {
    let scratch = Scratch::new();
    scratch.run(SMALL, &["repeats=1"]).ok();
    scratch.run(SMALL, &["repeats=2"]).ok();
    assert_eq!(scratch.trials().len(), 4);
    scratch.run(SMALL, &["size=3kB"]).fails(2, &["another study"]);
    assert_eq!(scratch.trials().len(), 4);
    wiretoll(&["run", "quickstart", "-o", &scratch.path("")]).fails(2, &["holds other files"]);

    let environment = std::fs::read_to_string(scratch.path("out/environment.json")).unwrap();
    scratch.file("out/environment.json", environment.replace("\"format\": 1", "\"format\": 2"));
    wiretoll(&["report", &scratch.path("out")]).fails(2, &["newer wiretoll"]);
}
