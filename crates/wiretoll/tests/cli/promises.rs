//! Files that an earlier version wrote open whole, and every command explains itself.

use std::process::Command;

use crate::common::*;

#[test]
fn a_study_a_profile_and_results_of_format_1_open_whole() {
    let scratch = Scratch::new();
    assert!(
        Command::new("cp")
            .arg("-r")
            .arg(root().join("tests/formats/1/."))
            .arg(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    let folder = scratch.path("results");
    let kept = table(scratch.path("results/summary.csv"), b',');
    let trials = json_lines(scratch.path("results/trials.jsonl"));
    wiretoll(&["run", &scratch.path("study.toml"), "-o", &folder]).ok();
    assert_eq!(json_lines(scratch.path("results/trials.jsonl")), trials);
    let rebuilt = table(scratch.path("results/summary.csv"), b',');
    for old in kept {
        let new = rebuilt
            .iter()
            .find(|new| (&new["case"], &new["metric"]) == (&old["case"], &old["metric"]))
            .unwrap();
        assert_near(
            new["mean"].parse().unwrap(),
            old["mean"].parse().unwrap(),
            1e-12,
            &old["metric"],
        );
    }
    wiretoll(&["report", &folder, "--device", &scratch.path("board.toml")]).ok();
    scratch.file("results/environment.json", r#"{"format": 2}"#);
    wiretoll(&["report", &folder]).fails(2, &["newer wiretoll"]);
}

#[test]
fn every_command_has_an_example_a_manual_page_and_completions() {
    let scratch = Scratch::new();
    let help = wiretoll(&["--help"]).ok().out;
    wiretoll(&["man", &scratch.path("man")]).ok();
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    let completions = wiretoll(&["completions", "bash"]).ok().out;
    assert!(names.len() > 12);
    for name in names {
        assert!(
            wiretoll(&[name, "--help"]).ok().out.contains("Example") && completions.contains(name),
            "{name}"
        );
        assert!(std::fs::exists(scratch.path(&format!("man/wiretoll-{name}.1"))).unwrap());
    }
    let coloured = |no_color: &str| {
        Ran::from(
            command(&["analyze", "missing"])
                .env("CLICOLOR_FORCE", "1")
                .env("NO_COLOR", no_color)
                .output()
                .unwrap(),
        )
        .err
        .contains('\x1b')
    };
    assert!(
        coloured("") && !coloured("1") && !wiretoll(&["analyze", "missing"]).err.contains('\x1b')
    );
}
