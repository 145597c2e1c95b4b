//! What a person or a spreadsheet is shown.

use crate::common::*;

/// A TLS 1.2 capture whose server name is replaced by another of the same length.
fn with_server_name(scratch: &Scratch, hostile: &str) -> String {
    let original = fixture("phases/tls12-20kB.pcap");
    let name = analyze(&original, &[])["connections"][0]["sni"].as_str().unwrap().to_string();
    let mut file = std::fs::read(original).unwrap();
    let at = file.windows(name.len()).position(|window| window == name.as_bytes()).unwrap();
    file[at..at + hostile.len()].copy_from_slice(hostile.as_bytes());
    scratch.file("hostile.pcap", file)
}

#[test]
fn a_name_from_the_wire_steers_no_terminal_spreadsheet_or_browser() {
    let scratch = Scratch::new();
    let capture = with_server_name(&scratch, "=\u{1b}[2J<b>");
    let shown = wiretoll(&["analyze", &capture, "--report", &scratch.path("report.html")]).ok().out;
    assert!(shown.contains("=\\u{1b}[2J") && !shown.contains('\u{1b}'));
    assert!(!std::fs::read_to_string(scratch.path("report.html")).unwrap().contains("<b>"));
    let csv = scratch.file("out.csv", wiretoll(&["analyze", &capture, "--csv"]).ok().out);
    assert!(table(csv, b',')[0]["sni"].starts_with("'=\\u{1b}"));
}

#[test]
fn the_csv_has_the_figures_of_the_json() {
    let scratch = Scratch::new();
    let capture = fixture("handshakes/tls13-0rtt.pcap");
    let rows =
        table(scratch.file("out.csv", wiretoll(&["analyze", &capture, "--csv"]).ok().out), b',');
    assert_eq!(rows.len(), 2);
    for (row, connection) in rows.iter().zip(connections(&analyze(&capture, &[]))) {
        assert_eq!(
            row["handshake.bytes_down"],
            connection["phases"]["handshake"]["bytes_down"].to_string()
        );
        assert_eq!(row["resumed"], connection["resumed"].to_string());
        assert!(row["basis"].contains("phases=inferred"));
    }
}

#[test]
fn the_ladder_lists_the_handshake_and_inferred_figures_are_marked() {
    let shown =
        wiretoll(&["analyze", &fixture("handshakes/tls13-hrr.pcap"), "--ladder"]).ok().prose();
    for part in
        ["ClientHello →", "← HelloRetryRequest", "← Finished 36 B~", "2 round trips", "~ inferred"]
    {
        assert!(shown.contains(part), "{part} in {shown}");
    }
}

#[test]
fn the_overhead_is_that_against_the_same_transfer_in_the_clear() {
    let clear = bytes(&analyze(fixture("phases/http-500kB.pcap"), &[])["connections"][0]);
    let secured = &analyze(fixture("phases/tls10-500kB.pcap"), &[])["connections"][0];
    // The two runs acknowledged at different rates, so that only the download is comparable.
    let acknowledgements = 19_945 - 11_646;
    assert_near(
        float(&secured["cleartext_bytes"]),
        (clear - acknowledgements) as f64,
        0.001,
        "cleartext_bytes",
    );
}
