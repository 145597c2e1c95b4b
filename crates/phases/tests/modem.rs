//! A modem's messages: RRC against another encoder, timers against 3GPP's tables, and no damage
//! causes a panic or breaks the order of the radio's connections.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use wiretoll_capture::{Frame, View, link_type};
use wiretoll_phases::{Analyser, Drx, DrxState, Keys, Options, RadioLog};

/// A frame's name and its payload.
type Record = (&'static str, Vec<u8>);

struct Sample {
    record: Record,
    cycle_ms: f64,
    on: f64,
    inactivity: f64,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let lines = include_str!("rrc_messages.tsv").lines().filter(|line| !line.starts_with('#'));
    let sample = |line: &'static str| {
        let fields: Vec<_> = line.split('\t').collect();
        let [cycle_ms, on, inactivity] = [1, 2, 3].map(|index| fields[index].parse().unwrap());
        Sample { record: (fields[0], hex::decode(fields[4]).unwrap()), cycle_ms, on, inactivity }
    };
    lines.map(sample).collect()
});

/// The frames are a second apart. Every byte must land exactly once.
fn read(records: &[Record]) -> RadioLog {
    let mut analyser = Analyser::new(Options::default(), Keys::default());
    for (second, (name, payload)) in (0..).zip(records) {
        let bytes = [&[0, 12, 0, name.len() as u8], name.as_bytes(), &[0; 4], payload].concat();
        analyser.frame(&Frame {
            time: Some(second * 1_000_000_000),
            link_type: link_type::EXPORTED_PDU,
            flags: second as u32 % 3,
            view: View::whole(&bytes),
        });
    }
    let mut in_connections = 0;
    let summary = analyser.finish(|connection| in_connections += connection.bytes());
    assert_eq!(in_connections + summary.other_bytes(), summary.all.bytes);
    summary.radio.unwrap()
}

fn request(is_nb_iot: bool) -> Record {
    if is_nb_iot { ("lte_rrc.ul_ccch.nb", vec![0x20]) } else { ("lte_rrc.ul_ccch", vec![0x40]) }
}

fn drx_after(record: Record) -> Drx {
    read(&[request(record.0.ends_with(".nb")), record]).connections[0].drx
}

#[test]
fn drx_is_found_behind_whatever_precedes_it() {
    assert!(SAMPLES.len() > 100);
    for Sample { record, cycle_ms, on, inactivity } in SAMPLES.iter() {
        let drx = drx_after(record.clone());
        let got = (drx.cycle_s, drx.on_s.or(drx.on_periods.map(f64::from)), drx.inactivity);
        let per_unit = if record.0.ends_with(".nb") { 1.0 } else { 1000.0 };
        let wanted = (Some(cycle_ms / 1000.0), Some(on / per_unit), Some(inactivity / per_unit));
        assert_eq!(got, wanted, "{}", hex::encode(&record.1));
    }
}

#[test]
fn a_message_that_is_cut_off_never_gives_another_drx() {
    for Sample { record: (name, message), .. } in SAMPLES.iter() {
        let whole = drx_after((name, message.clone()));
        for len in 0..message.len() {
            let drx = drx_after((name, message[..len].into()));
            assert!(drx == whole || drx == Drx::UNKNOWN, "{len} of {}", hex::encode(message));
        }
    }
}

#[test]
fn a_trace_of_any_length_takes_bounded_memory() {
    let mut records = vec![request(false); 100_005];
    records.extend(vec![("ip", Vec::new()); 30_000]);
    let log = read(&records);
    assert_eq!((log.connections.len(), log.omitted, log.ip_packets), (100_000, 5, 30_000));
    assert!(log.warning().unwrap().contains("lacks the last 5"));
    assert!((1000..10_000).contains(&log.packets.len()));
}

/// TS 24.008, 10.5.7.3 and 10.5.7.4a.
fn timer_s(byte: u8, is_extended: bool) -> Option<u32> {
    let unit_s = match (byte >> 5, is_extended) {
        (7, _) => return None,
        (0, false) | (3, true) => 2,
        (2, false) => 360,
        (_, false) | (5, true) => 60,
        (0, true) => 600,
        (1, true) => 3600,
        (2, true) => 36_000,
        (4, true) => 30,
        (_, true) => 1_152_000,
    };
    Some(unit_s * u32::from(byte & 31))
}

/// Elements of an accept that have no timer of interest, one of each form (TS 24.301, 8.2.26).
const OTHER_ELEMENTS: [&[u8]; 6] = [
    &[0xf1],
    &[0x53, 0x6a],
    &[0x17, 0x5e],
    &[0x13, 0x6a, 1, 1, 0x5e, 1],
    &[0x50, 3, 0x6a, 1, 1],
    &[0x7a, 0, 3, 0x5e, 1, 1],
];

const NAMES: [&str; 11] = [
    "ip",
    "at",
    "nas-eps",
    "lte_rrc.ul_ccch",
    "lte_rrc.dl_ccch",
    "lte_rrc.ul_dcch",
    "lte_rrc.dl_dcch",
    "lte_rrc.ul_ccch.nb",
    "lte_rrc.dl_ccch.nb",
    "lte_rrc.ul_dcch.nb",
    "lte_rrc.dl_dcch.nb",
];
const AT_LINES: [&str; 8] = [
    "AT+CFUN=1",
    "AT+CFUN=4",
    "+CSCON: 1",
    "+CSCON: 0",
    "+CEREG: 1,\"0B0B\",\"0ABCDEF1\",7,,,\"00100010\",\"00100110\"",
    "+CEDRXP: 4,\"1001\",\"0011\",\"0001\"",
    "%CONEVAL: 0,1,5,8,2,14,\"0ABCDEF1\",\"00101\",7,6300,20,0,1,21,2,8,130",
    "%XMONITOR: 1,\"\",\"\",\"00101\",\"0B0B\",9,20,\"1\",7,1,5,3,\"0101\",\"00100010\",\"\",\"\"",
];

/// Noise, or a real message that may have a wrong byte.
fn any_record() -> impl Strategy<Value = Record> {
    let sound = prop_oneof![
        any::<bool>().prop_map(request),
        any::<Index>().prop_map(|index| index.get(&SAMPLES).record.clone()),
        select(&AT_LINES[..]).prop_map(|line| ("at", line.into())),
        Just(("lte_rrc.dl_dcch", vec![0x28, 0x02])),
        Just(("nas-eps", vec![7, 0x49, 0, 0x5a, 0x49, 0x6a, 1, 5, 0x6e, 1, 5])),
    ];
    let damaged =
        (sound.clone(), any::<Index>(), any::<u8>()).prop_map(|(mut record, at, byte)| {
            *at.get_mut(&mut record.1) = byte;
            record
        });
    prop_oneof![sound, damaged, (select(&NAMES[..]), prop::collection::vec(any::<u8>(), 0..80))]
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn nas_timers_are_found_among_other_elements(
        plain: u8,
        extended: Option<u8>,
        active: Option<u8>,
        is_protected: bool,
        is_attach: bool,
        others in prop::collection::vec(select(&OTHER_ELEMENTS[..]), 0..5),
    ) {
        let mut message = if is_protected { vec![0x27, 1, 2, 3, 4, 5] } else { Vec::new() };
        if is_attach {
            message.extend([7, 0x42, 1, plain, 2, 0x6a, 1, 0, 2, 0x5e, 1]);
        } else {
            message.extend([7, 0x49, 0, 0x5a, plain]);
        }
        message.extend(others.concat());
        message.extend(extended.into_iter().flat_map(|byte| [0x5e, 1, byte]));
        message.extend(active.into_iter().flat_map(|byte| [0x6a, 1, byte]));
        let grant = read(&[("nas-eps", message)]).grant;
        prop_assert_eq!(grant.t3324_s, active.and_then(|byte| timer_s(byte, false)));
        prop_assert_eq!(grant.t3412_s, timer_s(extended.unwrap_or(plain), extended.is_some()));
    }

    #[test]
    fn a_notice_and_an_answer_give_the_same_timers(active: u8, extended: u8, is_answer: bool) {
        let mode = if is_answer { "5," } else { "" };
        let line = format!("+CEREG: {mode}1,\"1\",\"2\",7,,,\"{active:08b}\",\"{extended:08b}\"");
        let grant = read(&[("at", line.into())]).grant;
        prop_assert_eq!(grant.t3324_s, timer_s(active, false));
        prop_assert_eq!(grant.t3412_s, timer_s(extended, true));
    }

    #[test]
    fn any_frames_give_connections_in_order(records in prop::collection::vec(any_record(), 1..40)) {
        let mut earliest_s = 0.0;
        for connection in read(&records).connections {
            prop_assert!(connection.start_s >= earliest_s);
            let moments = [connection.setup_s, connection.end_s, connection.idle_s];
            prop_assert!(moments.iter().flatten().all(|at_s| *at_s >= connection.start_s));
            earliest_s = moments.into_iter().flatten().fold(connection.start_s, f64::max);
            let drx = connection.drx;
            prop_assert_eq!(drx.state == DrxState::On, drx.cycle_s.is_some());
        }
    }
}
