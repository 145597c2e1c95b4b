//! A Wi-Fi station on its access point. `docs/radios.md` has the method and its sources.

use std::collections::BTreeMap;

use wiretoll_units::Draw;

use super::behaviour::{Behaviour, Listening, Stage};
use super::figures::{Radio, Supply, Wifi};
use super::framing::Framing;
use super::state::Activity;
use crate::conditions::{Join, Sleep, WifiNetwork};
use crate::software::Count;

/// 100 time units of 1,024 µs, as nearly every access point has it.
const BEACON_S: f64 = 0.1024;
/// Firmware that sleeps deeply stays associated through a silence up to this long, since it is
/// still computing or waiting for an answer.
const LONGEST_WAIT_S: f64 = 10.0;

pub fn refine(
    behaviour: &mut Behaviour,
    radio: &Radio,
    figures: &Wifi,
    network: &WifiNetwork,
    supply: Supply,
) {
    let at_beacons = Listening::Cycle { cycle_s: BEACON_S * f64::from(network.dtim), on_s: 0.0 };
    let modem_sleep_w = by_beacons(&figures.modem, network.dtim, supply);
    let light_sleep_w = by_beacons(&figures.light, network.dtim, supply);
    let asleep_w = match network.sleep {
        Sleep::Deep => supply.watts(figures.deep),
        Sleep::Modem => modem_sleep_w,
        _ => light_sleep_w,
    };
    if network.sleep == Sleep::Modem {
        // The active draw is stated above light sleep, and a higher floor leaves less above it.
        behaviour.active_w = (behaviour.active_w - (modem_sleep_w - light_sleep_w)).max(0.0);
    }
    if network.sleep == Sleep::Light {
        behaviour.awake_cpu_w = (modem_sleep_w - light_sleep_w).max(0.0);
    }
    behaviour.framing = Framing::Wifi;
    behaviour.idle_w = behaviour.idle_w.or(Some(asleep_w));
    behaviour.listens.asleep = at_beacons;
    if network.sleep != Sleep::Deep {
        return;
    }
    behaviour.wake.extend(joining(figures, network, supply));
    behaviour.wakes_first = true;
    behaviour.listens.asleep = Listening::Never;
    if radio.tail.time.is_none() {
        behaviour.tail.time_s = LONGEST_WAIT_S;
        behaviour.tail.watts = modem_sleep_w;
        behaviour.leaves_early = true;
        behaviour.listens.in_tail = at_beacons;
    }
}

fn joining(figures: &Wifi, network: &WifiNetwork, supply: Supply) -> Vec<Stage> {
    let boot_w = supply.watts(figures.boot.power);
    let step = |activity, time_s| Stage { activity, time_s, watts: supply.watts(figures.joining) };
    let mut stages =
        vec![Stage { activity: Activity::Boot, time_s: figures.boot.time.0, watts: boot_w }];
    if network.join == Join::Scan {
        stages.push(step(Activity::Search, figures.scan.0));
    }
    stages.push(step(Activity::Connect, figures.associate.0));
    if network.dhcp {
        stages.push(step(Activity::Dhcp, figures.dhcp.0));
    }
    stages
}

/// Each wake-up costs the same, so that between two known draws it is linear in their frequency.
/// Beyond them the nearest holds.
fn by_beacons(draws: &BTreeMap<Count, Draw>, dtim: u32, supply: Supply) -> f64 {
    let frequency = |beacons: u32| 1.0 / f64::from(beacons);
    let below = draws.range(..=Count(dtim)).next_back();
    let above = draws.range(Count(dtim)..).next();
    match (below, above) {
        (Some((fewer, more_draw)), Some((more, less_draw))) if fewer != more => {
            let span = frequency(fewer.0) - frequency(more.0);
            let share = (frequency(dtim) - frequency(more.0)) / span;
            share * supply.watts(*more_draw) + (1.0 - share) * supply.watts(*less_draw)
        }
        _ => below.or(above).map_or(0.0, |(_, draw)| supply.watts(*draw)),
    }
}
