//! What a user typed is used as typed, refused or questioned, and never changed in silence.

use crate::common::*;

fn dry_run(settings: &[&str]) -> Ran {
    let flags = settings.iter().flat_map(|setting| ["--set", setting]);
    command(&["run", "quickstart", "--dry-run", "--json"]).args(flags).output().unwrap().into()
}

#[test]
fn a_value_out_of_range_is_refused() {
    let settings = [
        "interval=30 d",
        "rest=2 h",
        "timeout=200 d",
        "duration=30 d",
        "duration=10 us",
        "send_rate=0.5 bit/s",
        "nat_timeout=1 ms",
        "nat_timeout=30 d",
        "keep_alive=0",
        "keep_alive=30 d",
    ];
    for setting in settings {
        dry_run(&["requests=2", setting]).fails(2, &[&format!("--set {setting}:")]);
    }
    let longest = dry_run(&["requests=2", "interval=11 d"]).json();
    assert_eq!(longest["cases"][0]["params"]["interval"], 11.0 * 86_400.0);
}

#[test]
fn a_value_that_may_not_do_what_was_meant_is_questioned() {
    let doubts = [
        (&["loss=0,5%"][..], "write 0.5%"),
        (&["requests=1,500"], "write 1500"),
        (&["url=https://127.0.0.1:8443/", "security=none"], "speaks http calls port 80"),
        (&["servers=4", "connections=2"], "connections = 2 runs as 4"),
        (&["device=none", "profile.radio.hold=1s"], "changes nothing"),
    ];
    for (settings, doubt) in doubts {
        assert!(dry_run(settings).ok().err.contains(doubt), "{settings:?}");
    }
    dry_run(&["rtt=1,5ms"]).fails(2, &["write 1.5ms"]);
    assert_eq!(dry_run(&["loss=0%,5%", "requests=1,10,100"]).ok().err, "");
}

#[test]
fn an_unknown_column_of_an_import_list_is_named() {
    let scratch = Scratch::new();
    let capture = fixture("handshakes/tls13-full.pcap");
    scratch.file("list.csv", format!("case,capture,key_log\na,{capture},keys.log\n"));
    let warning = scratch.shell("wiretoll import list.csv -o out").ok().err;
    assert!(warning.contains("\"key_log\"") && warning.contains("mean \"keylog\""), "{warning}");
}

#[test]
fn a_suggested_flag_can_be_pasted_whatever_the_column_is_called() {
    let scratch = Scratch::new();
    for name in ["x'; touch ran; echo '", "$(touch ran)", "`touch ran` 'a\\'", "-x", "a b!"] {
        scratch.file("trace.csv", format!("Time (s),{name}\n0,1\n1,1\n2,1\n"));
        let error = scratch.shell("wiretoll power trace.csv").err;
        let flag = error.split_once("for UNIT: ").unwrap().1.trim_end().replace("UNIT", "mA");
        let read =
            scratch.shell(&format!("wiretoll power trace.csv --voltage 2 --json {flag}")).json();
        assert_near(float(&read["mean_power_w"]), 0.002, 1e-6, name);
    }
    assert!(!std::fs::exists(scratch.path("ran")).unwrap());
}

#[test]
fn a_suggested_run_can_be_pasted_whatever_the_folder_is_called() {
    let scratch = Scratch::new();
    let capture = fixture("handshakes/kx-tls10-DHE_RSA-oneway.pcap");
    let advice =
        scratch.shell(&format!("wiretoll advise '{capture}' --studies 'a b;$(touch ran)'")).ok();
    let suggestion = advice.err.lines().find(|line| line.starts_with("To check")).unwrap();
    scratch.shell(&format!("{} --dry-run", suggestion.split_once(": ").unwrap().1)).ok();
    assert!(!std::fs::exists(scratch.path("ran")).unwrap());
}

#[test]
fn more_threads_than_can_be_made_change_nothing_but_a_warning() {
    let scratch = Scratch::new();
    let folder = fixture("handshakes");
    let analyze = |setup: &str, threads: u32| {
        scratch
            .shell(&format!("{setup} wiretoll analyze '{folder}' --csv --threads {threads}"))
            .ok()
    };
    let one = analyze("", 1);
    let many = analyze("", 50_000);
    assert!(many.out == one.out && many.err.contains("--threads 50000"));
    // No thread can have a stack of a petabyte.
    let no_threads = "RUST_MIN_STACK=1000000000000000";
    assert_eq!(analyze(no_threads, 4).out, one.out);
    let single = format!("wiretoll analyze '{folder}/tls13-full.pcap' --json --threads 2");
    assert_eq!(
        scratch.shell(&format!("{no_threads} {single}")).json(),
        scratch.shell(&single).json()
    );
}
