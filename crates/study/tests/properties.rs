//! No slip in a study or a list causes a panic, and a saved study is the study that ran.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_device::KEYS;
use wiretoll_study::{
    BUILT_IN, BUILT_IN_PLANS, Observations, PUBLISHED_MEASUREMENTS, Params, Plan, Settings, Study,
    Timetable, read_list,
};

const FLAGS: [&str; 14] = [
    "device=nrf9160,esp32",
    "link=lte-m,nb-iot-poor",
    "network.coverage=good,edge",
    "sleep=off,deep",
    "size=1kB,2kB",
    "seed=7",
    "rate=none",
    "http.mtu=576",
    "profile.radio.hold=5ms,1s",
    "qos=0,2",
    "loss_burst=2.5",
    "window=4kB",
    "rate_up=none,1Mbit/s",
    "dns=true",
];
const NETWORK_KEYS: [&str; 11] = [
    "connection_id",
    "rate_up",
    "rate_down",
    "jitter",
    "loss_burst",
    "initial_window",
    "mss",
    "window",
    "qos",
    "confirmable",
    "dns",
];
const ODD_VALUES: [&str; 16] = [
    "0",
    "1",
    "2",
    "2.5",
    "-1",
    "nan",
    "inf",
    "1e17",
    "true",
    "none",
    "",
    "536",
    "4 kB",
    "50 s",
    "100 bit/s",
    "1e17 bit/s",
];
const PLAN_FLAGS: [&str; 8] = [
    "data_cap=2MB",
    "require=reachable,mutual",
    "nat_timeout=10s",
    "traffic.update.every=7.003s",
    "traffic.update.up=100MB",
    "load.power=1mW",
    "link=lte-m,wifi",
    "loss=3%",
];
const RADIO_VALUES: [&str; 4] = ["off", "deep", "edge", "-3 dBm"];

fn seeded() -> Config {
    Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mistyped_study_is_refused_by_name_or_saved_faithfully(
        study: Index,
        slips in prop::collection::vec((any::<Index>(), 32..127u8), 0..3),
        flags in prop::sample::subsequence(FLAGS.to_vec(), 0..3),
    ) {
        let mut bytes = study.get(BUILT_IN).1.as_bytes().to_vec();
        for (at, byte) in slips {
            *at.get_mut(&mut bytes) = byte;
        }
        let flags: Vec<String> = flags.into_iter().map(Into::into).collect();
        match Study::parse(&String::from_utf8_lossy(&bytes), "mine.toml", Path::new(""), &flags) {
            Ok(study) => {
                let saved = Study::parse(&study.text, "study.toml", Path::new(""), &[]).unwrap();
                prop_assert!(saved.continues(&study) && study.continues(&saved));
                prop_assert_eq!(saved.order(), study.order());
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(message.starts_with("mine.toml") || message.starts_with("--set"));
            }
        }
    }

    #[test]
    fn a_mistyped_plan_is_refused_by_name_or_saved_faithfully(
        plan: Index,
        slips in prop::collection::vec((any::<Index>(), 32..127u8), 0..3),
        flags in prop::sample::subsequence(PLAN_FLAGS.to_vec(), 0..3),
    ) {
        let text = format!("{}[[case]]\nsecurity = 'dtls'\n", plan.get(BUILT_IN_PLANS).1);
        let mut bytes = text.into_bytes();
        for (at, byte) in slips {
            *at.get_mut(&mut bytes) = byte;
        }
        let flags: Vec<String> = flags.into_iter().map(Into::into).collect();
        match Plan::parse(&String::from_utf8_lossy(&bytes), "mine.toml", &flags) {
            Ok(plan) => {
                let saved = Plan::parse(&plan.text, "plan.toml", &[]).unwrap();
                prop_assert_eq!(&saved.product, &plan.product);
                prop_assert_eq!(saved.options.len(), plan.options.len());
                let spec = &plan.options[0].variant.spec;
                prop_assert_eq!(&saved.options[0].variant.spec, spec);
                prop_assert!(Timetable::of(&plan.product, spec).routine.rounds.len() <= 1000);
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(message.starts_with("mine.toml") || message.starts_with("--set"));
            }
        }
    }

    #[test]
    fn mistyped_measurements_are_refused_by_name_or_give_one_study_for_each_row(
        row: Index,
        slips in prop::collection::vec((any::<Index>(), 32..127u8), 0..3),
        held_out: bool,
    ) {
        let parts: Vec<_> = PUBLISHED_MEASUREMENTS.split("[[row]]").collect();
        let head = parts[0].lines().filter(|line| !line.starts_with('#') && line.len() < 150);
        let head = head.collect::<Vec<_>>().join("\n");
        let mut bytes = format!("{head}\n[[row]]{}", row.get(&parts[1..])).into_bytes();
        let is_intact = slips.is_empty();
        for (at, byte) in slips {
            *at.get_mut(&mut bytes) = byte;
        }
        let text = String::from_utf8_lossy(&bytes);
        match Observations::parse(&text, Path::new("mine.toml"), &[], held_out) {
            Ok(Observations { rows, .. }) => {
                prop_assert_eq!(rows.len(), 1);
                prop_assert!(rows[0].measured > 0.0 && rows[0].measured.is_finite());
                prop_assert_eq!(rows[0].study.variants.len(), 1);
            }
            Err(error) => {
                prop_assert!(!is_intact && error.to_string().starts_with("mine.toml"), "{error}");
            }
        }
    }

    #[test]
    fn a_network_key_is_refused_by_name_or_stored_as_it_reads_back(
        key in prop::sample::select(&NETWORK_KEYS[..]),
        value in prop::sample::select(&ODD_VALUES[..]),
        case in prop::sample::select(&["protocol = 'mqtt'", "security = 'dtls'", "via = 'relay'"]),
        loss in 0..=100u32,
    ) {
        let text = format!("lab = 'sim'\nloss = '{loss}%'\n{case}\n{key} = '{value}'");
        match Study::parse(&text, "mine.toml", Path::new(""), &[]) {
            Ok(study) => {
                let params = Params::from(&study.variants[0].spec);
                prop_assert!(params.timeout.is_finite() && params.timeout > 0.0);
                let stored = serde_json::to_string(&params).unwrap();
                let read: Params = serde_json::from_str(&stored).unwrap();
                prop_assert_eq!(read.shown(), params.shown());
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(message.starts_with("mine.toml, line 4"), "{}", message);
                prop_assert!(message.contains(key), "{}", message);
            }
        }
    }

    #[test]
    fn a_radio_key_is_refused_by_name_or_prices_again_alike(
        key in prop::sample::select(Vec::from_iter(KEYS.iter().map(|key| key.name))),
        value in prop::sample::select([&ODD_VALUES[..], &RADIO_VALUES].concat()),
        device in prop::sample::select(&["nrf9160", "esp32", "lte-phone", "lg-g-watch-r"]),
        link in prop::sample::select(&["none", "wifi", "ble", "nb-iot", "lte-m-poor"]),
    ) {
        let text = format!("device = '{device}'\nlink = '{link}'\n{key} = '{value}'");
        let as_flag = Settings::from_flags(&[format!("{key}={value}")]);
        match Study::parse(&text, "mine.toml", Path::new(""), &[]) {
            Ok(study) => {
                prop_assert!(as_flag.is_ok());
                let variant = &study.variants[0];
                let stored = serde_json::to_string(&variant.settings).unwrap();
                let read: Settings = serde_json::from_str(&stored).unwrap();
                let again = read.fit(&read.load(device, Path::new("")).unwrap()).unwrap().profile;
                let first = variant.profile.as_ref().unwrap();
                prop_assert_eq!(again.conditions(), first.conditions());
                prop_assert_eq!(again.behaviour(), first.behaviour());
            }
            Err(error) => {
                prop_assert!(as_flag.is_err());
                let place = format!("mine.toml, line 3: {key}: ");
                prop_assert!(error.to_string().starts_with(&place), "{}", error);
            }
        }
    }

    #[test]
    fn a_list_gives_rows_with_their_lines_or_an_error(
        text in "(case|capture|trace|a|1|[,;\t\"#\n]){0,40}",
    ) {
        if let Ok(list) = read_list(&text, Path::new("")) {
            for row in list.measurements {
                prop_assert!(row.capture.is_some() || row.trace.is_some());
                prop_assert!((2..=text.lines().count() as u64).contains(&row.line));
            }
        }
    }
}
