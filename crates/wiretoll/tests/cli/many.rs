//! `analyze` on several files, and on the parts of one.

use crate::common::*;

#[test]
fn a_folder_gives_one_table_at_any_thread_count_and_a_bad_file_stops_nothing() {
    let scratch = Scratch::new();
    let folder = fixture("handshakes");
    let bad = scratch.file("bad.pcap", "no capture");
    let [one, several] = ["1", "4"]
        .map(|threads| wiretoll(&["analyze", &bad, &folder, "--csv", "--threads", threads]));
    assert_eq!(one.out, several.out);
    let rows = table(scratch.file("all.csv", &one.out), b',');
    let file = fixture("handshakes/tls13-resume-psk.pcap");
    one.fails(2, &["bad.pcap: it is not a pcap", "1 of"]);
    let own: Vec<u64> = rows
        .iter()
        .filter(|row| row["file"] == file)
        .map(|row| row["bytes_down"].parse().unwrap())
        .collect();
    assert_eq!(
        own,
        connections(&analyze(&file, &[]))
            .iter()
            .map(|connection| int(&connection["bytes_down"]))
            .collect::<Vec<_>>()
    );

    assert_eq!(connections(&wiretoll(&["analyze", &folder, "--json"]).json()).len(), rows.len());
    assert_eq!(wiretoll(&["analyze", &folder, "--jsonl"]).ok().out.lines().count(), rows.len());
    assert_eq!(analyze(&file, &["--threads", "1"]), analyze(&file, &["--threads", "2"]));
}

#[test]
fn rotated_files_are_read_as_one_whatever_their_names() {
    let scratch = Scratch::new();
    let frames = read_pcap(&fixture("phases/tls12-20kB.pcap"));
    let whole = scratch.file("whole.pcap", write_pcap(&frames));
    let late = scratch.file("a.pcap", write_pcap(&frames[7..]));
    let early = scratch.file("b.pcap", write_pcap(&frames[..7]));
    assert_eq!(analyze(late, &[&early, "--rotated"]), analyze(whole, &[]));
}

#[test]
fn thousands_of_connections_come_out_the_same_on_one_thread_and_on_two() {
    let template = read_pcap(&fixture("handshakes/tls13-full.pcap"));
    let client = &template[0].1[26..30];
    let copy = |number: u32| {
        template.iter().cloned().map(move |(time, mut frame)| {
            let at = if frame[26..30] == *client { 26 } else { 30 };
            frame[at..at + 4].copy_from_slice(&(0x0a01_0000 + number).to_be_bytes());
            (time + f64::from(number), frame)
        })
    };
    let scratch = Scratch::new();
    let file = scratch.file("many.pcap", write_pcap(&(0..6000).flat_map(copy).collect::<Vec<_>>()));
    for (filter, count) in [(&[][..], 6000), (&["--host", "10.1.0.7", "--host", "10.1.23.0"], 2)] {
        let [one, two] =
            ["1", "2"].map(|threads| analyze(&file, &[&["--threads", threads], filter].concat()));
        assert!(one == two && connections(&one).len() == count);
    }
}
