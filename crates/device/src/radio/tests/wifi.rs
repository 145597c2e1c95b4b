//! A Wi-Fi station.

use wiretoll_phases::Side::{Client, Server};

use super::{after, assert_near, course, frame, under};
use crate::Activity::*;

const STATION: &str = "
    [radio]
    kind = 'wifi'
    active = '300 mW'
    hold = '50 ms'
    [radio.wifi]
    light = { 1 = '12 mW', 4 = '6 mW' }
    modem = { 3 = '100 mW' }
    deep = '30 uW'
    boot = { time = '200 ms', power = '150 mW' }
    joining = '400 mW'
    scan = '600 ms'
    associate = '150 ms'
    dhcp = '1 s'
";

#[test]
fn the_floor_follows_the_sleep_and_the_beacons() {
    let floor_w = |settings: &[&str]| under(STATION, settings).idle_w().unwrap();
    // The two figures are 4 mW, and 8 mW for waking at every beacon.
    assert_near(floor_w(&["network.dtim=2"]), 0.004 + 0.008 / 2.0);
    assert_near(floor_w(&["network.dtim=1"]), 0.012);
    assert_near(floor_w(&["network.dtim=10"]), 0.006);
    assert_near(floor_w(&["sleep=modem"]), 0.1);
    assert_near(floor_w(&["sleep=deep"]), 30e-6);
}

#[test]
fn only_deep_sleep_boots_and_joins() {
    let sent = [frame(Client, 100.0, 100)];
    let listen = (Listen, 50, 15);
    let boot = (Boot, 200, 30);
    let associate = (Connect, 150, 60);
    assert_eq!(course(&under(STATION, &[]), &sent), [listen]);
    assert_eq!(
        course(&under(STATION, &["sleep=deep"]), &sent),
        [boot, (Search, 600, 240), associate, (Dhcp, 1000, 400), listen]
    );
    let quick = ["sleep=deep", "network.join=stored", "network.dhcp=false"];
    assert_eq!(course(&under(STATION, &quick), &sent), [boot, associate, listen]);
}

#[test]
fn it_stays_associated_while_it_computes_and_joins_again_after_a_pause() {
    let frames = [frame(Client, 0.0, 100), frame(Client, 2.05, 100), frame(Client, 60.0, 100)];
    let course = course(&under(STATION, &["sleep=deep"]), &frames);
    assert_eq!(course[5], (Tail, 2000, 200));
    assert_eq!(course.iter().filter(|(activity, ..)| *activity == Boot).count(), 2);
}

#[test]
fn a_late_answer_waits_for_a_beacon() {
    let ready_s = |settings: &[&str], at_s| {
        after(&under(STATION, settings), &[frame(Client, 0.0, 100)])
            .ready_at(frame(Server, at_s, 100))
    };
    assert_eq!(ready_s(&["network.dtim=3"], 0.04), Some(0.04));
    assert_near(ready_s(&["network.dtim=3"], 0.06).unwrap(), 1.5 * 0.1024);
    assert_near(ready_s(&["network.dtim=1"], 1.0).unwrap(), 10.5 * 0.1024);
    assert_eq!(ready_s(&["sleep=deep"], 60.0), None);
}
