//! The jobs that need no lab, on the project's own captures and on traces worked out by hand.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use wiretoll_device::Profile;
use wiretoll_engine::{
    Import, Power, Repricing, Request, analyse, comparable, priced, reprice, sort_by_start,
};
use wiretoll_study::{Recording, Results};

const FILE_HEADER: usize = 24;
const RECORD_HEADER: usize = 16;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/captures").join(name)
}

fn request(capture: PathBuf) -> Request {
    Request { capture, ..Request::default() }
}

/// A little-endian pcap's header, and each of its records.
fn records(pcap: &[u8]) -> (&[u8], Vec<&[u8]>) {
    let (header, mut rest) = pcap.split_at(FILE_HEADER);
    let mut records = Vec::new();
    while !rest.is_empty() {
        let frame_len = u32::from_le_bytes(rest[8..12].try_into().unwrap()) as usize;
        let (record, after) = rest.split_at(RECORD_HEADER + frame_len);
        records.push(record);
        rest = after;
    }
    (header, records)
}

fn frame_bytes(records: &[&[u8]]) -> u64 {
    records.iter().map(|record| (record.len() - RECORD_HEADER) as u64).sum()
}

fn constant_radio(milliwatts: u32) -> Profile {
    let text = format!("[radio]\nactive = '{milliwatts} mW'\nhold = '1 s'");
    Profile::parse(&text, "board").unwrap()
}

#[test]
fn rotated_files_are_one_capture_in_the_order_of_their_packets() {
    let pcap = std::fs::read(fixture("phases/tls12-20kB.pcap")).unwrap();
    let (header, records) = records(&pcap);
    let folder = tempfile::tempdir().unwrap();
    let mut files = ["a.pcap", "b.pcap"].map(|name| folder.path().join(name));
    std::fs::write(&files[0], [header, &records[7..].concat()].concat()).unwrap();
    std::fs::write(&files[1], [header, &records[..7].concat()].concat()).unwrap();
    sort_by_start(&mut files);
    assert!(files[0].ends_with("b.pcap"));

    for threads in [1, 2, 5] {
        let continuations = vec![files[1].clone()];
        let request = Request { continuations, threads, ..request(files[0].clone()) };
        let mut bytes = Vec::new();
        analyse(&request, |connection| {
            bytes.push(connection.bytes());
            ControlFlow::Continue(())
        })
        .unwrap();
        assert_eq!(bytes, [frame_bytes(&records)]);
    }
}

#[test]
fn a_file_that_is_cut_short_counts_up_to_the_cut() {
    let pcap = std::fs::read(fixture("phases/tls12-20kB.pcap")).unwrap();
    let (header, records) = records(&pcap);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [header, &records[..5].concat(), &records[5][..20]].concat()).unwrap();
    let (connections, analysis) = priced(&request(file.path().into())).unwrap();
    assert_eq!(connections[0].bytes(), frame_bytes(&records[..5]));
    assert!(analysis.warnings[0].contains("5 whole packets"));
}

#[test]
fn a_file_without_one_key_is_refused_by_its_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\nno key\n").unwrap();
    let key_logs = vec![file.path().into()];
    let request = Request { key_logs, ..request(fixture("phases/tls13-20kB.pcap")) };
    let error = priced(&request).err().unwrap().to_string();
    assert!(error.contains("line 2") && error.contains("SSLKEYLOGFILE"), "{error}");
}

#[test]
fn a_new_price_follows_its_profile_and_leaves_the_recorded_one_alone() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("list.csv");
    let capture = fixture("phases/tls13-20kB.pcap");
    std::fs::write(&list, format!("case,capture\na,{}", capture.display())).unwrap();
    let on_board = Request { device: Some(constant_radio(100)), ..Request::default() };
    let out = folder.path().join("out");
    Import::read(&list, &on_board, &Power::default()).unwrap().write(&out).unwrap();

    let results = Results::read(&out).unwrap();
    let on_dearer = Repricing { device: Some(constant_radio(300)), ..Repricing::default() };
    let dearer = reprice(&results, &on_dearer).unwrap().trials;
    // The radio is on from the first packet until a second after the last.
    let on_s = results.trials[0].elapsed_s.unwrap() + 1.0;
    assert!((results.trials[0].energy_j.unwrap() - 0.1 * on_s).abs() < 1e-9);
    assert!((dearer[0].energy_j.unwrap() - 0.3 * on_s).abs() < 1e-9);
    assert_eq!(dearer[0].bytes_down, results.trials[0].bytes_down);
}

#[test]
fn a_compared_trace_has_a_trial_for_each_wake_up_above_its_floor() {
    let watts =
        |millisecond: u32| if (400..600).contains(&(millisecond % 1000)) { 0.101 } else { 0.001 };
    let rows: String = (0..3000).map(|at| format!("{at},{}\n", watts(at))).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("time (ms),power (W)\n{rows}")).unwrap();
    let [side, _] =
        comparable([file.path(); 2], &Request::default(), &Power::default(), &Repricing::default())
            .unwrap();
    assert!(matches!(side.recording, Some(Recording::Trace(_))));
    assert_eq!(side.results.trials.len(), 3);
    for wake_up in side.results.trials {
        assert!((wake_up.energy_j.unwrap() - 0.1 * 0.2).abs() < 1e-4);
    }
}
