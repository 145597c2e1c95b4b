//! Each mistake is answered with its file, its place and a remedy, before anything runs.

use crate::common::*;

#[test]
fn mistakes_in_a_study_name_their_line() {
    let tls = "[[case]]\nname = \"a\"\nsecurity = \"tls\"\n";
    let mistakes = [
        ("repeats = 2\nszie = \"1 kB\"".to_string(), &["line 2", "did you mean \"size\""][..]),
        ("\n\nsize = 500".into(), &["line 3", "no unit", "500 kB"]),
        ("rate = 2.6 Mbit/s".into(), &["line 1", "quotes"]),
        ("rate = \"2,6 Mbit/s\"".into(), &["line 1", "decimals"]),
        ("link = \"wify\"".into(), &["line 1", "wifi"]),
        ("device = \"lg-watch\"".into(), &["line 1", "lg-g-watch-r"]),
        ("repeats = 0".into(), &["line 1", "from 1 to"]),
        ("size = []".into(), &["line 1", "at least one"]),
        ("format = 2\nsize = \"1 kB\"".into(), &["line 1", "newer wiretoll"]),
        (
            format!("{tls}version = \"1.3\"\ncipher_suite = \"TLS_RSA_WITH_RC4_128_SHA\""),
            &["line 5", "version = \"1.2\""],
        ),
        (
            format!("{tls}cipher_suite = \"TLS_AES_128_GCM_SHA265\""),
            &["line 4", "TLS_AES_128_GCM_SHA256"],
        ),
        (
            format!("{tls}cipher_suite = \"ECDHE-RSA-AES128-SHA\"\ncertificate = \"ecdsa-p256\""),
            &["line 5", "rsa-2048"],
        ),
        (format!("{tls}version = \"1.2\"\ngroup = \"X25519MLKEM768\""), &["line 5", "TLS 1.3"]),
        (format!("{tls}{tls}"), &["line 5", "two cases"]),
        ("repeats = 1000000\nsize = [\"1 B\", \"2 B\"]".into(), &["million"]),
    ];
    for (study, parts) in mistakes {
        let scratch = Scratch::new();
        scratch.run(&study, &[]).fails(2, &[&["typed.toml"], parts].concat());
        assert!(!std::path::Path::new(&scratch.path("out")).exists());
    }
    Scratch::new().run("quickstart", &["siez=1kB"]).fails(2, &["--set siez=1kB", "size"]);
    Scratch::new().run("quikstart", &[]).fails(2, &["quickstart"]);
}

#[test]
fn the_wrong_file_is_named_as_such() {
    let scratch = Scratch::new();
    let capture = fixture("phases/tls12-20kB.pcap");
    let text = scratch.file("notes.txt", "not a capture\n");
    wiretoll(&["analyze", &text, "--json"]).fails(2, &["notes.txt", "not a pcap"]);
    wiretoll(&["analyze", &scratch.file("empty.pcap", "")]).fails(2, &["empty.pcap", "empty"]);
    wiretoll(&["analyze", &scratch.path("absent.pcap")])
        .fails(2, &["absent.pcap", "check the path"]);
    wiretoll(&["analyze", &capture, "--keylog", &text])
        .fails(2, &["notes.txt, line 1", "SSLKEYLOGFILE"]);
    wiretoll(&["analyze", &capture, "--esp-keys", &text])
        .fails(2, &["notes.txt, line 1", "esp_sa"]);
    wiretoll(&["analyze", &capture, "--device", &scratch.file("d.toml", "[radio]\nactive = 5")])
        .fails(2, &["d.toml, line 2", "no unit"]);
    wiretoll(&["analyze", &capture, "--device", &scratch.file("d.toml", "format = 2")])
        .fails(2, &["d.toml", "newer wiretoll"]);
    wiretoll(&["report", &scratch.path("")]).fails(2, &["not a result folder"]);
}

#[test]
fn keys_of_another_session_only_warn() {
    let result = analyze(
        fixture("phases/tls13-20kB.pcap"),
        &["--keylog", &fixture("handshakes/tls13-full.keylog")],
    );
    assert!(result["warnings"][0].as_str().unwrap().contains("no entry among the keys"));
    assert_eq!(result["connections"][0]["basis"]["phases"], "inferred");
}
