//! An LTE-M or NB-IoT modem on its network. `docs/radios.md` has the method and its sources.

use wiretoll_phases::PerSide;

use super::behaviour::{BITS_PER_BYTE, Behaviour, Listening, Listens, Stage};
use super::figures::{Amplifier, Cellular, Drx, Radio, Supply};
use super::framing::Framing;
use super::state::Activity;
use crate::conditions::{CellularNetwork, Sleep};

/// The amplifier's draw grows with this power of the radiated watts. The nRF9160's specification
/// gives 17 mA at 10 dBm and 200 mA at 23 dBm.
const AMPLIFIER_EXPONENT: f64 = 0.82;
/// Assumed for random access, the RRC set-up and the service request, in each direction.
const CONNECTING_BYTES: f64 = 100.0;
/// Assumed for authentication, security and the bearer.
const ATTACHING_BYTES: f64 = 250.0;
const DETACHING_BYTES: f64 = 30.0;
/// However short its listening, a DRX cycle is assumed to keep this share of its energy.
const WAKING_SHARE_OF_CYCLE: f64 = 0.25;

pub fn refine(
    behaviour: &mut Behaviour,
    radio: &Radio,
    figures: &Cellular,
    network: &CellularNetwork,
    supply: Supply,
) {
    let sending_w = match radio.transmit.power {
        Some(draw) => supply.watts(draw),
        None => sending_w(&figures.amplifier, network.tx_power_dbm, supply),
    };
    let receiving_w = radio.receive.power.map_or(0.0, |draw| supply.watts(draw));
    let rates = network.rates_bps;
    behaviour.framing = Framing::BareIp;
    behaviour.rates_bps = PerSide { client: Some(rates.client), server: Some(rates.server) };
    behaviour.byte_j = PerSide {
        client: sending_w * BITS_PER_BYTE / rates.client,
        server: receiving_w * BITS_PER_BYTE / rates.server,
    };
    behaviour.round_trip_s = network.round_trip_s;
    set_tail(behaviour, radio, &figures.drx, network, supply);
    set_sleep(behaviour, figures, network, supply);
}

/// The mean over the time of sending.
fn sending_w(amplifier: &Amplifier, dbm: f64, supply: Supply) -> f64 {
    const DECIBELS_IN_A_BEL: f64 = 10.0;
    let radiated_share = 10_f64.powf((dbm - amplifier.at.0) / DECIBELS_IN_A_BEL);
    supply.watts(amplifier.power) * radiated_share.powf(AMPLIFIER_EXPONENT) * amplifier.duty.0
}

/// The time from the last packet to the release: first listening, and then DRX if there is any.
fn set_tail(
    behaviour: &mut Behaviour,
    radio: &Radio,
    drx: &Drx,
    network: &CellularNetwork,
    supply: Supply,
) {
    behaviour.hold_s = network.drx_inactivity_s.min(network.inactivity_s);
    behaviour.tail.time_s = network.inactivity_s - behaviour.hold_s;
    behaviour.leaves_early = network.rai || network.sleep == Sleep::Off;
    let mut waiting_w = behaviour.active_w;
    if let Some(cycle_s) = network.drx_cycle_s {
        let on_s = network.drx_on_s.min(cycle_s);
        let usual_j = supply.joules(drx.cycle);
        let longer_j = supply.watts(drx.listening) * (on_s - drx.on.0);
        let cycle_j = (usual_j + longer_j).max(WAKING_SHARE_OF_CYCLE * usual_j);
        waiting_w = waiting_w.min(cycle_j / cycle_s + supply.watts(drx.between));
        behaviour.listens.in_tail = Listening::Cycle { cycle_s, on_s };
    }
    if radio.tail.power.is_none() {
        behaviour.tail.watts = waiting_w;
    }
}

fn set_sleep(
    behaviour: &mut Behaviour,
    figures: &Cellular,
    network: &CellularNetwork,
    supply: Supply,
) {
    let talk = |activity, time_s, bytes| signalling(behaviour, network, activity, time_s, bytes);
    let connect = talk(Activity::Connect, figures.connect.0, CONNECTING_BYTES);
    let attach = talk(Activity::Attach, figures.attach.0, ATTACHING_BYTES);
    let detach = talk(Activity::Detach, figures.detach.0, DETACHING_BYTES);
    let paging_j = supply.joules(figures.paging);
    let every = |cycle_s| Listening::Cycle { cycle_s, on_s: 0.0 };
    behaviour.reconnect = vec![connect];
    behaviour.release = Vec::from_iter(release(supply.joules(figures.release), behaviour.active_w));
    behaviour.update_every_s = Some(network.tau_s);
    behaviour.listens = Listens {
        while_paging: every(network.paging_cycle_s),
        asleep: Listening::Never,
        ..behaviour.listens
    };
    match network.sleep {
        Sleep::Edrx => {
            behaviour.idle_w = Some(behaviour.idle_w.unwrap_or(0.0) + paging_j / network.edrx_s);
            behaviour.wake = vec![connect];
            behaviour.listens.asleep = every(network.edrx_s);
        }
        Sleep::Off => {
            let search = Stage {
                activity: Activity::Search,
                time_s: figures.search.time.0,
                watts: supply.watts(figures.search.power),
            };
            behaviour.idle_w = figures.off.map(|draw| supply.watts(draw)).or(behaviour.idle_w);
            behaviour.wake = vec![search, connect, attach];
            behaviour.wakes_first = true;
            behaviour.release = vec![detach];
            behaviour.update_every_s = None;
        }
        _ => {
            behaviour.wake.push(connect);
            behaviour.paging = Some(Stage {
                activity: Activity::Paging,
                time_s: network.active_time_s,
                watts: paging_j / network.paging_cycle_s,
            });
        }
    }
}

/// An exchange with the network that takes `usual_s` at the usual rates, with so many bytes each
/// way. At lower rates it takes longer.
fn signalling(
    behaviour: &Behaviour,
    network: &CellularNetwork,
    activity: Activity,
    usual_s: f64,
    bytes: f64,
) -> Stage {
    let airtime_s = |rates: PerSide<f64>| {
        BITS_PER_BYTE * bytes / rates.client + BITS_PER_BYTE * bytes / rates.server
    };
    let slower_s = airtime_s(network.rates_bps) - airtime_s(network.usual_rates_bps);
    let time_s = usual_s + slower_s.max(0.0);
    let bytes_j = bytes * (behaviour.byte_j.client + behaviour.byte_j.server);
    let watts = if time_s > 0.0 { behaviour.active_w + bytes_j / time_s } else { 0.0 };
    Stage { activity, time_s, watts }
}

/// Only its energy is known, so it is taken to draw what listening does.
fn release(joules: f64, active_w: f64) -> Option<Stage> {
    if active_w <= 0.0 {
        return None;
    }
    Some(Stage { activity: Activity::Release, time_s: joules / active_w, watts: active_w })
}
