//! Inputs that are made to exhaust the analyser, and runs that meet a hostile machine.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::*;

/// Runs with 1.5 GB of address space and a minute of CPU. Anything quadratic here would need hours.
fn capped(arguments: &[&str]) -> Ran {
    let mut shell = Command::new("sh");
    shell
        .args([
            "-c",
            "ulimit -v 1500000; ulimit -t 60; exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_wiretoll"),
        ])
        .args(arguments);
    shell.output().unwrap().into()
}

/// A TCP segment to port 443 of 192.0.2.1.
fn segment(client: u32, flags: u8, seq: u32, payload: &[u8]) -> (f64, Vec<u8>) {
    let length = (40 + payload.len() as u16).to_be_bytes();
    let ip = [
        &[0x45, 0][..],
        &length,
        &[0, 0, 0, 0, 64, 6, 0, 0],
        &(0x0a00_0000 + client).to_be_bytes(),
        &[192, 0, 2, 1],
    ]
    .concat();
    let tcp = [
        &[0xc0, 0, 1, 0xbb][..],
        &seq.to_be_bytes(),
        &[0, 0, 0, 1, 0x50, flags, 0xff, 0xff, 0, 0, 0, 0],
    ]
    .concat();
    (0.0, [&[2; 12][..], &[8, 0], &ip, &tcp, payload].concat())
}

#[test]
fn floods_holes_and_tiny_records_stay_within_bounds_and_lose_no_byte() {
    const SYN: u8 = 2;
    const ACK: u8 = 16;
    let records = [23, 3, 3, 0, 1, 0].repeat(200);
    let opened = |client| segment(client, SYN, 0, &[]);
    let inputs: [Vec<_>; 4] = [
        (0..400_000).map(opened).collect(),
        [opened(0)]
            .into_iter()
            .chain((1..100_000).map(|n| segment(0, ACK, 1 + 100 * n, &[7; 100])))
            .collect(),
        (0..40)
            .map(opened)
            .chain((1..4000).flat_map(|n| {
                (0..40).map(move |client| segment(client, ACK, 1 + 1400 * n, &[7; 1400]))
            }))
            .collect(),
        [opened(0)]
            .into_iter()
            .chain((0..5000).map(|n| segment(0, ACK, 1 + 1200 * n, &records)))
            .collect(),
    ];
    for frames in inputs {
        let scratch = Scratch::new();
        let listed =
            capped(&["analyze", &scratch.file("hostile.pcap", write_pcap(&frames)), "--csv"])
                .ok()
                .out;
        let column = listed.split(',').position(|name| name == "bytes_up").unwrap();
        let counted: usize = listed
            .lines()
            .skip(1)
            .map(|line| line.split(',').nth(column).unwrap().parse::<usize>().unwrap())
            .sum();
        assert_eq!(counted, frames.iter().map(|frame| frame.1.len()).sum::<usize>());
    }
}

#[test]
fn past_a_limit_comes_a_clear_refusal() {
    let scratch = Scratch::new();
    let mut huge = write_pcap(&[segment(0, 2, 0, &[])]);
    huge[32..36].copy_from_slice(&u32::MAX.to_le_bytes());
    capped(&["analyze", &scratch.file("huge.pcap", huge)]).fails(2, &["byte 24", "claims"]);

    let one = write_pcap(&[segment(0, 16, 1, &[0; 1400])]);
    let mut bomb = zstd::Encoder::new(Vec::new(), 1).unwrap();
    bomb.write_all(&one).unwrap();
    for _ in 0..200_000 {
        bomb.write_all(&one[24..]).unwrap();
    }
    capped(&["analyze", &scratch.file("bomb.pcap.zst", bomb.finish().unwrap())])
        .fails(2, &["500 times", "unpack it first"]);

    let endless = format!("time (s),power (W)\n0,1\n1,1\n{}", "9".repeat(1 << 20));
    capped(&["power", &scratch.file("line.csv", endless)]).fails(2, &["line 4", "64 kB"]);
    capped(&["run", "/dev/zero"]).fails(2, &["/dev/zero"]);
    capped(&["run", &scratch.file("deep.toml", format!("size = {}", "[".repeat(100_000)))])
        .fails(2, &["deep.toml"]);
    scratch.file(
        "deep.har",
        format!("{{\"log\":{{\"entries\":[{{\"connection\":{}", "[".repeat(100_000)),
    );
    capped(&["run", &scratch.file("har.toml", "har = 'deep.har'")]).fails(2, &["deep.har"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::new();
    let capture = scratch.file(
        "many.pcap",
        write_pcap(&(0..5000).map(|client| segment(client, 2, 0, &[])).collect::<Vec<_>>()),
    );
    for arguments in [
        &["analyze", &capture, "--json"][..],
        &["analyze", &capture, &capture, "--csv"],
        &["studies", "quickstart"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Ran::from(command(arguments).stdout(writer).output().unwrap()).ok().err, "");
    }
}

#[test]
fn a_full_disk_and_a_second_run_corrupt_nothing() {
    let scratch = Scratch::new();
    let study =
        scratch.file("study.toml", "repeats = 8\nsecurity = 'tls'\nsize = '100 kB'\nrtt = '40 ms'");
    let mut first = command(&["run", &study, "-o", &scratch.path("out")])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !std::fs::exists(scratch.path("out/captures")).unwrap() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    scratch.run(&study, &[]).fails(2, &["in use by another run"]);
    assert!(first.wait().unwrap().success() && scratch.trials().len() == 8);
    let mode = std::os::unix::fs::MetadataExt::mode(
        &scratch.capture(&scratch.trials()[0]).metadata().unwrap(),
    );
    assert_eq!(mode & 0o077, 0);
    if !has_kernel_lab() {
        return;
    }
    let script = "mkdir small; mount -t tmpfs -o size=400k small small; \
            \"$0\" run study.toml -o small/out; echo ended with $? >&2
        cp -r small/out roomy && \"$0\" run study.toml -o roomy";
    let mut shell = Command::new("unshare");
    shell
        .args(["-Urm", "sh", "-c", script, env!("CARGO_BIN_EXE_wiretoll")])
        .current_dir(scratch.path(""));
    let ran = Ran::from(shell.output().unwrap()).ok();
    assert!(ran.err.contains("No space left") && ran.err.contains("ended with 2"), "{}", ran.err);
    assert_eq!(
        json_lines(scratch.path("roomy/trials.jsonl"))
            .iter()
            .filter(|trial| trial["status"] == "ok")
            .count(),
        8
    );
}
