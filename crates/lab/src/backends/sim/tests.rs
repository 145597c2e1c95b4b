//! Tunnels as a plan runs them: on a schedule, and beside other simulations in one process.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use wiretoll_study::{Lived, Message, Round, Schedule, Study, Work};

use crate::{Lab, Outcome};

const ROUNDS: usize = 8;
const PERIOD_S: f64 = 3600.0;
const TUNNELS: [&str; 2] = ["security = 'wireguard'", "security = 'ipsec'\nudp_encap = true"];

/// Hourly reports, of which the third is followed by a large download.
fn schedule() -> Schedule {
    let report = Message { traffic: 0, up_bytes: Some(120), down_bytes: None };
    let round = |index: usize| Round { at_s: index as f64 * PERIOD_S, messages: vec![report] };
    let mut rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    rounds[2].messages.push(Message { traffic: 1, up_bytes: None, down_bytes: Some(400_000) });
    Schedule { rounds, end_s: ROUNDS as f64 * PERIOD_S }
}

/// Also returns the capture.
fn live(keys: &str) -> (Lived, Vec<u8>) {
    let text = format!(
        "lab = 'sim'\nworkload = 'post'\nsize = '400 kB'\nrequests = {ROUNDS}\n\
         interval = '{PERIOD_S} s'\nnat_timeout = '30 s'\nkeep = 'frames'\n{keys}"
    );
    let variants = Study::parse(&text, "test", Path::new(""), &[]).unwrap().variants;
    let mut lab = Lab::new("unused".into());
    let mut spec = lab.resolve(&variants, None).remove(0).unwrap();
    let Work::Post(transfer) = &mut spec.work else { unreachable!() };
    transfer.schedule = Some(schedule());
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("trial.pcapng");
    match lab.run(&spec, variants[0].profile.as_ref(), 1, &capture, None, &AtomicBool::new(false)) {
        Outcome::Done(measured) => (measured.lived.unwrap(), fs::read(capture).unwrap()),
        other => panic!("{keys}: {other:?}"),
    }
}

#[test]
fn every_message_of_a_schedule_arrives_however_the_device_sleeps() {
    let cellular = ["psm", "edrx", "off"].map(|sleep| ("nrf9160", "lte-m", sleep));
    let wifi = ["deep", "light"].map(|sleep| ("esp32", "wifi", sleep));
    for (device, link, sleep) in cellular.into_iter().chain(wifi) {
        for tunnel in TUNNELS {
            for protocol in ["coap", "mqtt", "http/1.1"] {
                let keys = format!(
                    "device = '{device}'\nlink = '{link}'\nsleep = '{sleep}'\n\
                     protocol = '{protocol}'\nkeep_alive = 'none'\n{tunnel}"
                );
                let (lived, capture) = live(&keys);
                assert_eq!(lived.done.iter().flatten().count(), ROUNDS + 1, "{keys}");
                if protocol != "http/1.1" {
                    assert_eq!(lived.uploads_taken, ROUNDS as u64, "{keys}");
                }
                assert!(capture.len() > 400_000, "{keys}");
            }
        }
    }
}

#[test]
fn simulations_in_other_threads_change_no_byte() {
    for tunnel in TUNNELS {
        let keys =
            format!("device = 'nrf9160'\nlink = 'lte-m'\nloss = '5%'\nprotocol = 'coap'\n{tunnel}");
        let (_, alone) = live(&keys);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(live(&keys).1 == alone, "{keys}"));
            }
        });
    }
}
