//! A modem. It sends at 8 kbit/s, so that a byte takes a millisecond.

use wiretoll_phases::Side::{Client, Server};

use super::{after, assert_near, course, frame, under};
use crate::Activity::*;
use crate::Profile;

const MODEM: &str = "
    [radio]
    kind = 'nb-iot'
    idle = '10 uW'
    active = '100 mW'
    promotion = { time = '1 s', power = '20 mW' }
    transmit.rate = '8 kbit/s'
    receive.rate = '8 kbit/s'
    [radio.cellular]
    connect = '0.5 s'
    search = { time = '3 s', power = '30 mW' }
    attach = '2 s'
    detach = '0.3 s'
    amplifier = { power = '0 W', at = '23 dBm', duty = '50%' }
    drx = { cycle = '4 mJ', on = '100 ms', listening = '20 mW', between = '1 mW' }
    paging = '2.56 mJ'
    release = '5 mJ'
";
const TIMERS: [&str; 2] = ["network.inactivity=10.1 s", "network.drx_inactivity=100 ms"];
/// 100 bytes each way take 200 ms here, and 77 ms at the field's 27 and 17 kbit/s.
const CONNECT: (crate::Activity, i64, i64) = (Connect, 623, 62);

fn modem(settings: &[&str]) -> Profile {
    under(MODEM, &[&TIMERS, settings].concat())
}

#[test]
fn a_report_wakes_connects_sends_listens_and_waits_for_its_release() {
    let frames = [frame(Client, 100.0, 500), frame(Server, 100.8, 60)];
    let expected = [
        (Wake, 1000, 20),
        CONNECT,
        (Send, 500, 50),
        (Listen, 240, 24),
        (Receive, 60, 6),
        (Listen, 100, 10),
        (Tail, 10_000, 1000),
        (Release, 50, 5),
    ];
    assert_eq!(course(&modem(&["network.drx_cycle=none"]), &frames), expected);
}

#[test]
fn drx_costs_its_cycles_and_release_assistance_skips_the_tail() {
    let tail = |settings: &[&str]| {
        let course = course(&modem(settings), &[frame(Client, 100.0, 500)]);
        course.into_iter().find(|(activity, ..)| *activity == Tail)
    };
    // Five cycles of 4 mJ, or with 200 ms more of listening, of 8 mJ. 1 mW between them.
    assert_eq!(tail(&["network.drx_cycle=2 s", "network.drx_on=100 ms"]), Some((Tail, 10_000, 30)));
    assert_eq!(tail(&["network.drx_cycle=2 s", "network.drx_on=300 ms"]), Some((Tail, 10_000, 50)));
    assert_eq!(tail(&["network.rai=true"]), None);
}

#[test]
fn frames_that_are_queued_together_take_their_airtime_in_turn() {
    let course = course(&modem(&[]), &[frame(Client, 100.0, 1000); 5]);
    assert_eq!(course[2], (Send, 5000, 500));
}

#[test]
fn poor_coverage_repeats_each_block_at_full_power() {
    let loud = MODEM.replace("power = '0 W'", "power = '400 mW'");
    let byte_j = |settings: &[&str]| under(&loud, settings).behaviour().marginal_byte_j().client;
    // The amplifier is on for half of each millisecond.
    assert_near(byte_j(&["network.tx_power=23 dBm"]), 0.001 * (0.1 + 0.2));
    assert_near(byte_j(&["network.coverage=edge"]), 32.0 * 0.001 * (0.1 + 0.2));
    // The nRF9160's amplifier falls from 200 to 17 mA over these 13 dB.
    let share = (byte_j(&["network.tx_power=10 dBm"]) / 0.001 - 0.1) / 0.2;
    assert!((share - 17.0 / 200.0).abs() < 0.002, "{share}");
}

#[test]
fn switching_off_trades_the_tail_for_an_attach_and_a_detach() {
    let course = course(&modem(&["sleep=off"]), &[frame(Client, 100.0, 500)]);
    let activities: Vec<_> = course.iter().map(|(activity, ..)| *activity).collect();
    assert_eq!(activities, [Search, Connect, Attach, Send, Listen, Detach]);
    assert_eq!(course[0], (Search, 3000, 90));
}

#[test]
fn it_pages_through_the_active_time_and_updates_in_a_long_silence() {
    let profile = modem(&["network.rai=true", "network.active_time=20 s", "network.tau=1000 s"]);
    let course = course(&profile, &[frame(Client, 0.0, 100), frame(Client, 2500.0, 100)]);
    let sum = |wanted| -> i64 {
        course.iter().filter(|(activity, ..)| *activity == wanted).map(|(_, time, _)| time).sum()
    };
    assert_eq!(sum(Update), 2 * (1000 + CONNECT.1 + 50));
    // After both reports and both updates, at 1 mW.
    assert_eq!(course.iter().filter(|step| **step == (Paging, 20_000, 20)).count(), 4);
}

#[test]
fn edrx_adds_its_paging_to_the_floor() {
    let floor_w = modem(&["sleep=edrx", "network.edrx=81.92 s"]).idle_w().unwrap();
    assert_near(floor_w, 10e-6 + 2.56e-3 / 81.92);
}

/// nRF9160 Product Specification: 18 and 6 µA on LTE-M, 37 and 9 µA on NB-IoT.
#[test]
fn the_nrf9160_has_its_specified_floors_in_edrx() {
    for (kind, cycle, amps) in
        [("lte-m", 81.92, 18e-6), ("lte-m", 655.0, 6e-6), ("nb-iot", 81.92, 37e-6)]
    {
        let text = format!("base = 'nrf9160'\nradio.kind = '{kind}'");
        let floor_w = under(&text, &["sleep=edrx", &format!("network.edrx={cycle} s")]).idle_w();
        assert!((floor_w.unwrap() / 3.7 - amps).abs() < 1.5e-6, "{kind} at {cycle} s");
    }
}

#[test]
fn the_networks_frames_arrive_only_when_it_listens() {
    let wait_s = |settings: &[&str], at_s: f64| {
        let machine = after(&modem(settings), &[frame(Client, 0.0, 10)]);
        let ready_s = machine.ready_at(frame(Server, at_s, 1))?;
        Some(((ready_s - at_s) * 1000.0).round() / 1000.0)
    };
    let drx = ["network.drx_cycle=2 s", "network.drx_on=100 ms"];
    assert_eq!(wait_s(&drx, 0.3), Some(0.0));
    // It listens from 0.9 to 1 s, from 2.9 to 3 s, and so on.
    assert_eq!(wait_s(&drx, 2.0), Some(0.9));
    assert_eq!(wait_s(&drx, 2.95), Some(0.0));
    assert_eq!(wait_s(&["network.drx_cycle=none"], 2.0), Some(0.0));
    // It is paged at 1.28 s and every 2.56 s after that, and then connects.
    assert_eq!(wait_s(&["network.active_time=20 s"], 14.0), Some(0.703));
    assert_eq!(wait_s(&["network.active_time=20 s"], 40.0), None);
    assert_eq!(wait_s(&["sleep=edrx", "network.edrx=100 s"], 40.0), Some(10.623));
    assert_eq!(wait_s(&["sleep=off"], 40.0), None);
}

#[test]
fn the_profiles_own_figures_stand_until_the_network_is_stated() {
    let own = MODEM.replace("[radio.cellular]", "tail.time = '3 s'\n[radio.cellular]");
    assert_near(under(&own, &[]).behaviour().tail.time_s, 3.0);
    assert_near(under(&own, &TIMERS).behaviour().tail.time_s, 10.0);
}
