//! No command harms a file that is not its own kind of output.

use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::process::Command;

use crate::common::*;

const CAPTURE: &str = "handshakes/tls13-full.pcap";
const TRACE: &str = "time (s),power (W)\n0,0.001\n1,0.001\n2,0.1\n3,0.001\n4,0.001\n";

/// A folder with one file of each kind that a user records or writes.
fn recordings() -> (Scratch, Vec<(&'static str, Vec<u8>)>) {
    let read = |name: &str| fs::read(fixture(name)).unwrap();
    let files = vec![
        ("a.pcap", read(CAPTURE)),
        ("b.pcap", read(CAPTURE)),
        ("capture.html", read(CAPTURE)),
        ("a.keylog", read("handshakes/tls13-full.keylog")),
        ("keys.md", read("handshakes/tls13-full.keylog")),
        ("esp_sa", read("tunnels/esp_sa")),
        ("a.csv", TRACE.into()),
        ("trace.toml", TRACE.into()),
        ("study.toml", "repeats = 1\nsize = '1 kB'\n".into()),
        ("notes.txt", "bench notes\n".into()),
    ];
    let scratch = Scratch::new();
    for (name, bytes) in &files {
        scratch.file(name, bytes);
    }
    (scratch, files)
}

#[test]
fn no_output_replaces_a_recording_or_another_kind_of_file() {
    let (scratch, files) = recordings();
    let commands = [
        "analyze b.pcap --json --report",
        "power a.csv --report",
        "compare b.pcap b.pcap --markdown",
        "calibrate b.pcap --power a.csv -o",
    ];
    for command in commands {
        for (name, bytes) in &files {
            let ran = scratch.shell(&format!("wiretoll {command} {name}"));
            assert_eq!(ran.out, "", "{command} {name}");
            ran.fails(2, &[name, "another name"]);
            assert_eq!(&fs::read(scratch.path(name)).unwrap(), bytes, "{command} {name}");
        }
    }
}

#[test]
fn an_input_is_spared_though_it_is_of_the_output_s_kind() {
    let (scratch, _) = recordings();
    scratch
        .shell("ln a.pcap hard.html; wiretoll analyze - --report hard.html < a.pcap")
        .fails(2, &["inputs"]);
    scratch
        .shell(": > empty.html; wiretoll analyze a.pcap --keylog empty.html --report empty.html")
        .fails(2, &["inputs"]);

    let study = "repeats = 1  # mine\nsize = '1 kB'\n";
    scratch.shell("mkdir own").ok();
    scratch.file("own/study.toml", study);
    scratch.file("own/summary.csv", TRACE);
    scratch
        .shell("wiretoll run own/study.toml -o own --set repeats=2")
        .fails(2, &["summary.csv", "a trace"]);
    assert_eq!(fs::read_to_string(scratch.path("own/study.toml")).unwrap(), study);
    assert_eq!(fs::read_to_string(scratch.path("own/summary.csv")).unwrap(), TRACE);
    scratch.shell("mv own/summary.csv own/mine.csv; wiretoll report own").ok();
    assert_eq!(json_lines(scratch.path("own/trials.jsonl")).len(), 2);
}

#[test]
fn an_earlier_output_is_replaced_under_any_name() {
    let (scratch, _) = recordings();
    for _ in 0..2 {
        scratch.shell("wiretoll analyze a.pcap --report page.out").ok();
        scratch.shell("wiretoll compare a.pcap b.pcap --markdown comment").ok();
        scratch.shell("wiretoll man pages").ok();
    }
}

#[test]
fn links_pipes_and_devices_are_written_through() {
    let (scratch, _) = recordings();
    let is_page = |name: &str| fs::read_to_string(scratch.path(name)).unwrap().contains("<html");
    symlink("old", scratch.path("link.html")).unwrap();
    symlink("new", scratch.path("dangling.html")).unwrap();
    scratch.shell("echo old > old; echo old > twin; ln twin hard.html; mkfifo pipe").ok();
    for name in ["link.html", "dangling.html", "hard.html", "/dev/null"] {
        scratch.shell(&format!("wiretoll analyze a.pcap --report {name}")).ok();
    }
    scratch.shell("cat pipe > piped & wiretoll analyze a.pcap --report pipe && wait").ok();
    assert!(["old", "new", "twin", "piped"].into_iter().all(is_page));
    let kind = |path: &str| fs::symlink_metadata(path).unwrap().file_type();
    assert!(kind(&scratch.path("link.html")).is_symlink() && kind(&scratch.path("pipe")).is_fifo());
    assert!(kind("/dev/null").is_char_device());

    scratch
        .shell("echo earlier > log; wiretoll compare a.pcap b.pcap --markdown /dev/stdout >> log")
        .ok();
    assert!(fs::read_to_string(scratch.path("log")).unwrap().starts_with("earlier\n## "));
    symlink("a.pcap", scratch.path("to-capture.html")).unwrap();
    scratch.shell("wiretoll analyze b.pcap --report to-capture.html").fails(2, &["a capture"]);
}

#[test]
fn a_full_disk_leaves_no_half_of_an_import_or_of_a_report() {
    let (scratch, _) = recordings();
    scratch.file("list.csv", "case,capture\nold,a.pcap\nnew,b.pcap\n");
    scratch.file("page.html", "<html>earlier");
    scratch.shell("mkdir empty; wiretoll import list.csv -o whole").ok();
    let report_bytes = fs::metadata(scratch.path("whole/report.html")).unwrap().len();
    let listing = || Command::new("find").arg(scratch.path("")).output().unwrap().stdout;
    let before = listing();
    // With this signal ignored, a write past the limit fails as it does on a full disk.
    let within = |blocks: u64, command: &str| {
        scratch.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; wiretoll {command}"))
    };
    // The first limit stops a capture's copy. The second stops only the report, which is the
    // largest file.
    for blocks in [2, (report_bytes - 1) / 1024] {
        for folder in ["deep/new", "empty"] {
            let ran = within(blocks, &format!("import list.csv -o {folder}"));
            ran.fails(2, &[&format!("error: {folder}/"), "free space"]);
        }
    }
    within(1, "analyze a.pcap --report page.html").fails(2, &["page.html"]);
    assert_eq!(fs::read_to_string(scratch.path("page.html")).unwrap(), "<html>earlier");
    assert_eq!(listing(), before);
    for folder in ["deep/new", "empty"] {
        scratch
            .shell(&format!("wiretoll import list.csv -o {folder} && wiretoll report {folder}"))
            .ok();
    }
}
