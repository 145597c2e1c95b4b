//! One capture in every container gives one result.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::*;

const CAPTURE: &str = "phases/tls13-20kB.pcap";

#[test]
fn compression_names_and_pipes_change_nothing() {
    let scratch = Scratch::new();
    let plain = std::fs::read(fixture(CAPTURE)).unwrap();
    let expected = analyze(fixture(CAPTURE), &[]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&plain).unwrap();
    for content in [gzip.finish().unwrap(), zstd::encode_all(&plain[..], 1).unwrap(), plain] {
        let path = scratch.file("misnamed.txt", content);
        assert_eq!(analyze(&path, &[]), expected);
        let piped = command(&["analyze", "-", "--json"])
            .stdin(std::fs::File::open(&path).unwrap())
            .output()
            .unwrap();
        assert_eq!(Ran::from(piped).json(), expected);
    }
}

#[test]
fn wireshark_s_conversions_change_nothing() {
    if !has("editcap") {
        return;
    }
    let scratch = Scratch::new();
    let keys = fixture(CAPTURE).replace(".pcap", ".keylog");
    let convert = |flags: &[&str]| {
        assert!(
            Command::new("editcap")
                .args(flags)
                .arg(fixture(CAPTURE))
                .arg(scratch.path("converted"))
                .status()
                .unwrap()
                .success()
        );
        analyze(scratch.path("converted"), &[])
    };
    for format in ["pcapng", "nsecpcap", "modpcap", "nokiapcap", "rh6_1pcap", "suse6_3pcap"] {
        assert_eq!(convert(&["-F", format]), analyze(fixture(CAPTURE), &[]), "{format}");
    }
    assert_eq!(
        convert(&["-F", "pcapng", "--inject-secrets", &format!("tls,{keys}")]),
        analyze(fixture(CAPTURE), &["--keylog", &keys])
    );
    let cut = convert(&["-s", "96"]);
    assert_eq!(cut["capture"]["bytes"], analyze(fixture(CAPTURE), &[])["capture"]["bytes"]);
    assert!(cut["warnings"].to_string().contains("snap length"));
}

#[test]
fn no_snap_length_turns_tls_13_into_another_version() {
    if !has("editcap") {
        return;
    }
    let scratch = Scratch::new();
    let version = |path: &str| analyze(path, &[])["connections"][0]["version"].clone();
    let whole = version(&fixture(CAPTURE));
    assert!(whole.as_str().unwrap().contains("1.3"));
    for snap_length in (66..200).step_by(6) {
        let mut editcap = Command::new("editcap");
        editcap.args(["-s", &snap_length.to_string(), &fixture(CAPTURE), &scratch.path("cut")]);
        assert!(editcap.status().unwrap().success());
        let cut = version(&scratch.path("cut"));
        assert!(cut.is_null() || cut == whole, "{cut} at {snap_length} bytes");
    }
}

#[test]
fn a_file_cut_short_gives_its_whole_packets_and_a_warning() {
    let scratch = Scratch::new();
    let frames = read_pcap(&fixture(CAPTURE));
    let cut = &write_pcap(&frames[..11])[..write_pcap(&frames[..10]).len() + 30];
    let result = analyze(scratch.file("cut.pcap", cut), &[]);
    assert_eq!(result["capture"]["packets"], 10);
    assert!(result["warnings"][0].as_str().unwrap().contains("cut short"));
}

#[test]
fn a_key_log_as_windows_saves_it_still_opens_the_capture() {
    let scratch = Scratch::new();
    let keys = fixture(CAPTURE).replace(".pcap", ".keylog");
    let text = format!(
        "\u{feff}# keys\r\n\r\n{}",
        std::fs::read_to_string(&keys).unwrap().to_uppercase().replace('\n', " \r\n")
    );
    for content in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        assert_eq!(
            analyze(fixture(CAPTURE), &["--keylog", &scratch.file("keys.txt", content)]),
            analyze(fixture(CAPTURE), &["--keylog", &keys])
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for flags in [&["--json"][..], &["--csv"], &[]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&["analyze", &fixture(CAPTURE)])
            .args(flags)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(Ran::from(output).ok().err, "");
    }
}
