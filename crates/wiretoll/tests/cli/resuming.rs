//! A result folder never mixes trials that do not belong together, and counts each once.

use std::fs;

use serde_json::Value;

use crate::common::*;

const PROFILE: &str = "[radio]\nactive = '300 mW'\nhold = '50 ms'\n";
const PRICED: &str = "repeats = 2\nsize = '1 kB'\ndevice = 'board.toml'\n";

fn trials_counted(scratch: &Scratch) -> u64 {
    int(&scratch.shell("wiretoll report out --json").json()["summary"][0]["ok"])
}

fn har(bytes: u32) -> String {
    let entry =
        format!(r#"{{"request":{{"url":"https://a.test/"}},"response":{{"bodySize":{bytes}}}}}"#);
    format!(r#"{{"log":{{"entries":[{entry}]}}}}"#)
}

#[test]
fn a_run_does_not_resume_on_other_contents_of_an_input() {
    let inputs = [
        (PRICED, "board.toml", PROFILE.into(), PROFILE.replace("300", "3")),
        ("repeats = 2\nhar = 'page.har'", "page.har", har(1000), har(2000)),
        ("repeats = 2\ncommand = 'bash client.sh'", "client.sh", client(1), client(2)),
    ];
    for (study, file, before, after) in inputs {
        if file == "client.sh" && !has_kernel_lab() {
            continue;
        }
        let scratch = Scratch::new();
        scratch.file("mine.toml", study);
        scratch.file(file, &before);
        scratch.shell("wiretoll run mine.toml -o out").ok();
        scratch.file(file, after);
        let more = "wiretoll run mine.toml -o out --set repeats=3";
        scratch.shell(more).fails(2, &["has changed", "another folder"]);
        assert_eq!(scratch.trials().len(), 2);
        scratch.file(file, before);
        scratch.shell(more).ok();
        assert_eq!(scratch.trials().len(), 3);
    }
}

/// A script that fetches this many bytes from the lab's server.
fn client(bytes: u32) -> String {
    format!(
        "exec 3<>/dev/tcp/$WIRETOLL_HOST/$WIRETOLL_PORT\n\
         printf 'GET /{bytes} HTTP/1.1\\r\\nHost: a\\r\\nConnection: close\\r\\n\\r\\n' >&3\n\
         cat <&3\n"
    )
}

#[test]
fn a_file_that_the_command_writes_and_a_profile_s_comments_are_no_inputs() {
    if !has_kernel_lab() {
        return;
    }
    let scratch = Scratch::new();
    scratch.file("mine.toml", format!("{PRICED}command = 'bash client.sh | tee -a answers'"));
    scratch.file("client.sh", client(1));
    scratch.file("answers", "");
    scratch.file("board.toml", PROFILE);
    scratch.shell("wiretoll run mine.toml -o out").ok();
    scratch.file("board.toml", format!("description = 'mine' # from the bench\n{PROFILE}"));
    scratch.shell("wiretoll run mine.toml -o out --set repeats=3").ok();
}

#[test]
fn without_a_folder_s_name_a_changed_profile_starts_a_new_one() {
    let scratch = Scratch::new();
    scratch.file("mine.toml", PRICED);
    scratch.file("board.toml", PROFILE);
    scratch.shell("wiretoll run mine.toml && sed -i 1d results/mine/trials.jsonl").ok();
    scratch.file("board.toml", PROFILE.replace("300", "3"));
    let second = scratch.shell("wiretoll run mine.toml --json").json();
    assert_eq!(second["folder"], "results/mine-2");

    // Nor are the two averaged when their lines are joined by hand.
    scratch.shell("cat results/mine-2/trials.jsonl >> results/mine/trials.jsonl").ok();
    scratch.shell("wiretoll report results/mine").fails(2, &["line 2", "its device differs"]);
}

#[test]
fn a_folder_of_the_first_release_resumes_only_on_the_profile_that_priced_it() {
    let scratch = Scratch::new();
    scratch.shell(&format!("cp -r '{}'/tests/formats/1/* .", root().display())).ok();
    let more = "wiretoll run study.toml -o results --set repeats=3";
    scratch.shell("cp board.toml kept.toml; sed -i 's/95 mA/9 mA/' board.toml").ok();
    scratch.shell(more).fails(2, &["profile has changed"]);
    // That folder's trials ran in the kernel lab.
    if has_kernel_lab() {
        scratch.shell(&format!("cp kept.toml board.toml; {more}")).ok();
        assert_eq!(json_lines(scratch.path("results/trials.jsonl")).len(), 6);
    }
}

#[test]
fn two_profiles_of_one_name_are_reported_apart() {
    let scratch = Scratch::new();
    scratch.file("board.toml", PROFILE);
    scratch.file("copy.toml", format!("name = 'board'\n{}", PROFILE.replace("300", "3")));
    scratch.run(PRICED, &[]).ok();
    let command =
        "wiretoll report out --json --device board.toml --device copy.toml --device board.toml";
    let report = scratch.shell(command).json();
    let [board, copy] = &report["summary"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((int(&board["ok"]), int(&copy["ok"])), (2, 2));
    let energy = |row: &Value| float(&row["metrics"]["energy_j"]["mean"]);
    assert_near(energy(board), 100.0 * energy(copy), 1e-9, "energy");
}

#[test]
fn a_trial_counts_once_however_its_line_was_saved() {
    let scratch = Scratch::new();
    scratch.run("repeats = 3\nsize = '1 kB'", &[]).ok();
    let lines = fs::read_to_string(scratch.path("out/trials.jsonl")).unwrap();
    for saved in [lines.repeat(2), lines.trim_end().into(), lines.replace('\n', "\r\n\r\n")] {
        scratch.file("out/trials.jsonl", saved);
        assert_eq!(trials_counted(&scratch), 3);
        scratch.run("repeats = 3\nsize = '1 kB'", &[]).ok();
        assert_eq!(fs::read_to_string(scratch.path("out/trials.jsonl")).unwrap(), lines);
    }
    let other = lines.lines().next().unwrap().replacen("\"bytes_up\":", "\"bytes_up\":9", 1);
    scratch.file("out/trials.jsonl", format!("{lines}{other}\n"));
    assert!(scratch.shell("wiretoll report out").ok().err.contains("line 4"));
    assert_eq!(trials_counted(&scratch), 3);
}

#[test]
fn failed_trials_run_again_only_when_asked() {
    let scratch = Scratch::new();
    let cases = "[[case]]\nname = 'plain'\n[[case]]\nname = 'metered'\nmeter = 'sh meter.sh'";
    scratch.file("mine.toml", format!("repeats = 2\nsize = '1 kB'\nrest = '100 ms'\n{cases}"));
    scratch.file("meter.sh", "exit 1");
    scratch.shell("wiretoll run mine.toml").fails(1, &["2 trials failed", "--retry-failed"]);
    let trials = || json_lines(scratch.path("results/mine/trials.jsonl"));
    let plain = |trials: Vec<Value>| -> Vec<Value> {
        trials.into_iter().filter(|trial| trial["case"] == "plain").collect()
    };
    let before = trials();

    scratch.file("meter.sh", "while :; do echo 0.25; sleep 0.01; done");
    scratch.shell("wiretoll run mine.toml -o results/mine").fails(1, &["2 trials failed"]);
    scratch.shell("wiretoll run mine.toml --retry-failed").ok();
    assert_eq!(trials().iter().map(|trial| &trial["status"]).collect::<Vec<_>>(), ["ok"; 4]);
    assert_eq!(plain(trials()), plain(before));
}
