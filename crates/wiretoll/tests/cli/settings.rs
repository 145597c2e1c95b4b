//! `sleep`, `network.*` and the link, in studies and as `--set` of the commands that price.

use serde_json::{Value, json};

use crate::common::*;
use crate::new_keys::Run;

const REPORT: &str = "lab = 'sim'\ndevice = 'nrf9160'\nworkload = 'post'\nprotocol = 'coap'\n\
                      size = '200 B'\n";

fn plan(study: &str, settings: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let mut run = command(&["run", &scratch.file("mine.toml", study), "--dry-run", "--json"]);
    run.args(settings.iter().flat_map(|setting| ["--set", setting])).output().unwrap().into()
}

/// One key of each parameter set.
fn planned(study: &str, settings: &[&str], key: &str) -> Value {
    let cases = plan(study, settings).json()["cases"].clone();
    cases.as_array().unwrap().iter().map(|case| case["params"][key].clone()).collect()
}

/// The mean joules of each row of a folder's report.
fn reported_j(scratch: &Scratch, flags: &[&str]) -> Vec<f64> {
    let report = wiretoll(&[&["report", &scratch.path("out"), "--json"], flags].concat()).json();
    let rows = report["summary"].as_array().unwrap();
    rows.iter().map(|row| float(&row["metrics"]["energy_j"]["mean"])).collect()
}

#[test]
fn a_radio_s_keys_are_filled_in_and_the_others_dropped() {
    let study = "device = ['nrf9160', 'esp32']\nsleep = 'deep'\n\
                 [network]\ndtim = [1, 10]\ninactivity = '5 s'";
    for (key, wanted) in [
        ("sleep", json!(["psm", "deep", "deep"])),
        ("network.dtim", json!([null, 1, 10])),
        ("network.inactivity", json!([5.0, null, null])),
        ("network.drx_cycle", json!([0.32, null, null])),
    ] {
        assert_eq!(planned(study, &[], key), wanted, "{key}");
    }
    assert_eq!(planned(study, &["link=nb-iot"], "network.drx_cycle")[0], "none");
    assert_eq!(planned(study, &["device=none"], "sleep"), json!([null]));
    assert!(plan(study, &["device=none"]).err.contains("changes nothing without a profile"));
    assert!(plan(study, &["device=esp32"]).err.contains("no case's radio has it"));
    assert!(plan(study, &["link=nb-iot"]).err.contains("esp32 is priced on its wifi radio"));
    plan(study, &["network.tau=1s"]).fails(2, &["--set network.tau=1s", "out of range"]);
    plan(study, &["network.ray=true"]).fails(2, &["network.rai"]);
}

#[test]
fn a_case_named_network_takes_its_own_keys() {
    let study = "device = 'nrf9160'\n[[case]]\nname = 'network'\n[[case]]\nname = 'other'\n\
                 network.rai = false";
    assert_eq!(planned(study, &["network.rai=true"], "network.rai"), json!([true, true]));
    assert_eq!(planned(study, &["network.network.rai=true"], "network.rai"), json!([true, false]));
    assert_eq!(planned(study, &["other.network.rai=true"], "network.rai"), json!([false, true]));
}

#[test]
fn coverage_divides_the_field_s_rates_unless_one_is_stated() {
    let study = "device = 'nrf9160'\nlink = 'nb-iot'\nnetwork.coverage = ['good', 'edge']";
    assert_eq!(planned(study, &[], "rate_up"), json!([27e3, 27e3 / 32.0]));
    assert_eq!(planned(study, &[], "rate_down"), json!([17e3, 17e3 / 32.0]));
    assert_eq!(planned(study, &["rate_up=5kbit/s"], "rate_up"), json!([5e3, 5e3]));
    assert_eq!(planned(study, &["rate_up=5kbit/s"], "rate_down"), json!([17e3, 17e3 / 32.0]));
    assert_eq!(planned(study, &["rate=5kbit/s"], "rate"), json!([5e3, 5e3]));
    assert_eq!(planned(study, &["rate=5kbit/s"], "rate_up"), json!([null, null]));
    let poor = "device = 'nrf9160'\nlink = 'lte-m-poor'";
    assert_eq!(planned(poor, &[], "network.coverage"), json!(["edge"]));
}

#[test]
fn figures_act_on_the_radio_that_the_link_picks() {
    let study = "device = 'nrf9160'\nlink = 'nb-iot'\nprofile.radio.early_release = true\n\
                 profile.radio.hold = '1 s'\nprofile.radio.tail.time = '3 s'";
    assert_eq!(planned(study, &[], "network.drx_cycle"), json!(["none"]));
    assert_eq!(planned(study, &[], "network.rai"), json!([true]));
    assert_eq!(planned(study, &[], "network.inactivity"), json!([4.0]));
}

#[test]
fn only_swept_keys_are_columns_and_pricing_again_changes_nothing() {
    let study = format!(
        "{REPORT}link = ['lte-m', 'nb-iot']\nnetwork.coverage = ['good', 'fair']\n\
         network.inactivity = ['5 s', '20 s']"
    );
    let run = Run::of(&study, &[]);
    let csv = std::fs::read_to_string(run.scratch.path("out/summary.csv")).unwrap();
    assert!(csv.starts_with("case,link,network.coverage,network.inactivity,metric,"), "{csv}");
    assert!(run.ran.out.contains(" 20 s "), "{}", run.ran.out);
    assert!(std::fs::exists(run.scratch.path("out/plots/by-network.inactivity-1.svg")).unwrap());

    let first = reported_j(&run.scratch, &[]);
    assert_eq!(reported_j(&run.scratch, &["--device", "nrf9160"]), first);
    // The order is by link, coverage and timer, so that every second row had this one.
    let longer = reported_j(&run.scratch, &["--set", "network.inactivity=20s"]);
    for (again, first) in longer.chunks(2).zip(first.chunks(2)) {
        assert_near(again[0], first[1], 1e-3, "the shorter timer, priced as the longer");
    }
}

#[test]
fn a_folder_s_own_profile_is_found_with_its_base() {
    let scratch = Scratch::new();
    let base = scratch.file("base.toml", "base = 'nrf9160'\nbattery.usable = '50%'");
    scratch.file("board.toml", "base = 'base.toml'");
    let study = format!("repeats = 1\n{REPORT}link = 'nb-iot'");
    scratch.run(&study, &["device=board.toml"]).ok();
    let [held, released] =
        [&[][..], &["--set", "network.rai=true"]].map(|flags| reported_j(&scratch, flags)[0]);
    // Without DRX the modem listens for all of the 10.1 s, at 35 mA and 3.7 V.
    assert_near(held - released, 10.1 * 0.035 * 3.7, 0.1, "the tail");

    let capture = fixture("phases/tls13-20kB.pcap");
    let board = scratch.path("board.toml");
    assert_eq!(wiretoll(&["analyze", &capture, "--device", &board, "--report", &base]).code, 2);
    assert!(std::fs::read_to_string(base).unwrap().starts_with("base ="));
}

#[test]
fn a_capture_is_priced_under_settings() {
    let capture = fixture("phases/tls13-20kB.pcap");
    let tail_s = |flags: &[&str]| {
        let result = analyze(&capture, &[&["--device", "nrf9160"], flags].concat());
        float(&result["energy"]["radio_s"]["tail"])
    };
    let longer_s = tail_s(&["--set", "network.inactivity=30s"]);
    assert_near(longer_s - tail_s(&["--set", "network.inactivity=5s"]), 25.0, 1e-6, "the timer");

    let set = |flags: &[&str]| wiretoll(&[&["analyze", capture.as_str()], flags].concat());
    set(&["--set", "sleep=off"]).fails(2, &["add --device"]);
    set(&["--device", "esp32", "--set", "size=1kB"]).fails(2, &["no price depends on \"size\""]);
    set(&["--device", "esp32", "--set", "sleep=nap"]).fails(2, &["--set sleep=nap"]);
    let lacking = set(&["--device", "esp32", "--set", "sleep=psm"]).ok();
    assert!(lacking.err.contains("--set sleep=psm changes nothing"), "{}", lacking.err);
}

#[test]
fn a_folder_from_an_earlier_preset_is_read_but_not_resumed() {
    let study = "lab = 'sim'\nprotocol = 'coap'\nsize = '200 B'\nlink = 'nb-iot'";
    let Run { scratch, mut trials, .. } = Run::of(study, &[]);
    let trial = trials[0].as_object_mut().unwrap();
    trial.remove("stated");
    let old = json!({ "rate": 26e3, "rate_up": null, "rate_down": null, "rtt": 1.6 });
    trial["params"].as_object_mut().unwrap().extend(old.as_object().unwrap().clone());
    scratch.file("out/trials.jsonl", format!("{}\n", trials[0]));

    let more = scratch.run(&format!("repeats = 2\n{study}"), &[]);
    more.fails(2, &["link's preset had other figures", "another folder with -o"]);
    let report = wiretoll(&["report", &scratch.path("out"), "--device", "nrf9160"]).ok();
    assert!(report.prose().contains("26 kbit/s, 1.6 s round trip"), "{}", report.out);
}

#[test]
fn a_printed_profile_has_its_base_s_figures_and_prices_alike() {
    let scratch = Scratch::new();
    let text = wiretoll(&["devices", "nrf9160-nb-iot"]).ok().out;
    assert!(text.contains("capacity = ") && !text.contains("base = "), "{text}");
    let [printed, built_in] = [scratch.file("mine.toml", text), "nrf9160-nb-iot".into()]
        .map(|device| analyze(fixture("phases/tls13-20kB.pcap"), &["--device", &device]));
    assert_eq!(printed["energy"], built_in["energy"]);
}
