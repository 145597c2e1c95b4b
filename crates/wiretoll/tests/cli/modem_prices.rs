//! A modem trace's energy and advice, on the radio states that it shows.

use serde_json::json;

use crate::common::*;
use crate::modem::{NRF9160, analysed, one_report};
use crate::modem_traces::*;

// The figures of devices/nrf9160.toml on LTE-M, at 3.7 V.
const ACTIVE_W: f64 = 0.045 * 3.7;
const DRX_W: f64 = (0.0025 / 0.32 + 0.000_05) * 3.7;
const WAKE_J: f64 = 0.012 * 3.7;
const RELEASE_J: f64 = 0.000_44 * 3.7;
const PAGING_W: f64 = 0.001_25 / 1.28 * 3.7;
/// Waking, 100 ms of asking, and the release.
const FIXED_J: f64 = WAKE_J + 0.1 * ACTIVE_W + RELEASE_J;
/// A round trip, and then DRX's inactivity timer.
const LISTENING_S: f64 = 0.095 + 0.1;

fn net_j(trace: &Trace, settings: &[&str]) -> f64 {
    let mut flags = NRF9160.to_vec();
    flags.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    float(&analysed(trace, &flags)["energy"]["net_j"])
}

fn with_drx_j(connected_s: f64) -> f64 {
    FIXED_J + LISTENING_S * ACTIVE_W + (connected_s - LISTENING_S) * DRX_W
}

#[test]
fn the_price_follows_the_observed_release_and_drx() {
    assert_near(net_j(&one_report(DRX_OFF), &[]), FIXED_J + 30.0 * ACTIVE_W, 0.002, "no DRX");
    assert_near(net_j(&one_report(DRX_320), &[]), with_drx_j(30.0), 0.002, "DRX");

    let mut handed_over = one_report(DRX_320);
    let release = handed_over.0.pop().unwrap();
    handed_over = handed_over.dedicated(30.1, DRX_OFF);
    handed_over.0.push(release);
    assert_near(net_j(&handed_over, &[]), with_drx_j(20.0) + 10.0 * ACTIVE_W, 0.002, "both");

    let energy = &analysed(&one_report(DRX_320), &NRF9160)["energy"];
    for key in ["network.inactivity", "network.drx_cycle", "network.drx_on"] {
        assert!(!energy["unknowns"].to_string().contains(key), "{energy}");
    }
}

#[test]
fn a_stated_key_comes_before_the_trace() {
    let trace = one_report(DRX_320);
    let without_drx_j = FIXED_J + 30.0 * ACTIVE_W;
    assert_near(net_j(&trace, &["network.drx_cycle=none"]), without_drx_j, 0.002, "DRX");
    for timer_s in [5.0, 60.0] {
        let got_j = net_j(&trace, &[&format!("network.inactivity={timer_s}s")]);
        assert_near(got_j, with_drx_j(0.095 + timer_s), 0.01, "the timer");
    }
    assert_near(net_j(&trace, &["network.rai=true"]), with_drx_j(LISTENING_S), 0.02, "RAI");
    // NB-IoT's figures are 35 mA while active, 12 mC to wake, and 2.1 mC for the release.
    let on_nb_iot_j = (30.1 * 0.035 + 0.012 + 0.0021) * 3.7;
    assert_near(net_j(&one_report(DRX_OFF), &["link=nb-iot"]), on_nb_iot_j, 0.005, "the link");
}

#[test]
fn each_connection_is_priced_on_its_own_radio() {
    let on_nb_iot = |trace: Trace| {
        trace
            .rrc(100.0, "lte_rrc.ul_ccch.nb", NB_REQUEST)
            .rrc(100.4, "lte_rrc.dl_ccch.nb", NB_SETUP)
            .report(100.4)
            .rrc(110.4, "lte_rrc.dl_dcch.nb", NB_RELEASE)
    };
    let apart_j = net_j(&one_report(DRX_OFF), &[]) + net_j(&on_nb_iot(Trace::new()), &[]);
    let both = on_nb_iot(one_report(DRX_OFF));
    assert_near(net_j(&both, &[]), apart_j, 1e-6, "both radios");
    let warnings = analysed(&both, &["--device", "sara-n211"])["warnings"].to_string();
    assert!(warnings.contains("on lte-m, and sara-n211 has no such radio"), "{warnings}");
}

#[test]
fn the_time_between_connections_follows_the_timers() {
    let registered = |elements: &[u8]| {
        let mut trace = Trace::new().accept(1.0, elements);
        trace.0.extend(one_report(DRX_320).0.split_off(1));
        trace
    };
    let with_psm = registered(&[0x6a, 1, 0x21]);
    assert_near(net_j(&with_psm, &[]), with_drx_j(30.0) + 60.0 * PAGING_W, 0.002, "T3324");

    let without = registered(&[]);
    let idle_w = float(&analysed(&without, &NRF9160)["energy"]["idle_w"]);
    assert_near(idle_w, PAGING_W + 2.7e-6 * 3.7, 1e-6, "paging without end");
    let switched_off = without.at(140.1, "AT+CFUN=0");
    // It never slept, and so needed no waking.
    let paged_j = with_drx_j(30.0) - WAKE_J + 100.0 * PAGING_W;
    assert_near(net_j(&switched_off, &[]), paged_j, 0.002, "until off");
}

#[test]
fn a_connection_without_packets_or_without_a_release_is_priced() {
    let empty = Trace::new().connect(10.0).dedicated(12.1, RELEASE);
    let empty_j = FIXED_J + 2.0 * ACTIVE_W;
    assert_near(net_j(&empty, &[]), empty_j, 0.002, "alone");
    let after = one_report(DRX_320).connect(100.0).dedicated(102.1, RELEASE);
    assert_near(net_j(&after, &[]), with_drx_j(30.0) + empty_j, 0.002, "after the traffic");
    let before = empty.connect(50.0).dedicated(50.1, DRX_320).report(50.1).dedicated(80.1, RELEASE);
    assert_near(net_j(&before, &[]), with_drx_j(30.0) + empty_j, 0.002, "before the traffic");

    // The timer that the first connection shows ends the second.
    let cut_off = one_report(DRX_320).connect(100.0).dedicated(100.1, DRX_320).report(100.1);
    assert_near(net_j(&cut_off, &[]), 2.0 * with_drx_j(30.0), 0.002, "no release");
}

#[test]
fn signalling_is_not_traffic() {
    let quiet = one_report(DRX_320);
    let mut chatty = quiet.clone();
    for second in 41..100 {
        let at_s = f64::from(second);
        chatty = chatty.at(at_s, "AT+CESQ").frame(at_s, "lte_rrc.bcch_dl_sch", IN, &[0; 200]);
    }
    assert_eq!(net_j(&chatty, &[]), net_j(&quiet, &[]));
    let bursts = &analysed(&chatty, &[])["capture"]["bursts"];
    assert_eq!(bursts, &json!({"data": {"count": 1, "bytes": 48}}));
}

#[test]
fn advice_is_priced_on_the_observed_network() {
    let scratch = Scratch::new();
    let days = |drx| {
        let path = one_report(drx).save(&scratch);
        let advice = wiretoll(&["advise", &path, "--device", "nrf9160", "--every", "1h", "--json"]);
        float(&advice.json()["before"]["battery_days"])
    };
    // 2,000 mAh at 3.7 V, and a floor of 2.7 µA.
    let days_at = |hourly_j: f64| 2.0 * 3.7 * 3600.0 / (hourly_j + 2.7e-6 * 3.7 * 3600.0) / 24.0;
    assert_near(days(DRX_320), days_at(with_drx_j(30.0)), 0.01, "with DRX");
    assert_near(days(DRX_OFF), days_at(FIXED_J + 30.0 * ACTIVE_W), 0.01, "without");
}

#[test]
fn the_studies_of_advice_run_on_the_observed_network() {
    let mut trace = Trace::new();
    for minute in 1..=8 {
        let at_s = 60.0 * f64::from(minute);
        let request = udp((DEVICE, 50_000), (SERVER, 5683), &[0x50, 0x02, 0, minute, 0xff, 1]);
        trace = trace.connect(at_s).frame(at_s + 0.1, "ip", OUT, &request);
        trace = trace.dedicated(at_s + 25.1, RELEASE);
    }
    let scratch = Scratch::new();
    trace.save(&scratch);
    let advise = "wiretoll advise trace.pcapng --device nrf9160 --studies . >&2 && cat *.toml";
    let studies = scratch.shell(advise).ok().out;
    for line in ["network.inactivity = \"25 s\"", "network.drx_cycle = \"none\""] {
        assert!(studies.contains(line), "{studies}");
    }
}

#[test]
fn a_filtered_trace_is_priced_on_its_network_alone() {
    let trace = one_report(DRX_320).connect(100.0).dedicated(100.1, DRX_320).report(100.1);
    let energy = &analysed(&trace, &["--device", "nrf9160", "--until", "50s"])["energy"];
    assert_eq!(energy.get("radio_observed"), None);
    // The model's own connecting takes 257 ms, and its timer starts after a round trip.
    let modelled_j = with_drx_j(30.095) + 0.157 * ACTIVE_W;
    assert_near(float(&energy["net_j"]), modelled_j, 0.005, "one report");
}
