//! The four states that every radio has: idle, promotion, active and a tail.

use wiretoll_phases::PerSide;

use super::behaviour::{BITS_PER_BYTE, Behaviour, Stage, Tail};
use super::figures::{Airtime, Radio, Supply};
use super::state::Activity;
use crate::conditions::Conditions;

pub fn behaviour(radio: &Radio, conditions: &Conditions, supply: Supply) -> Behaviour {
    let promotion = radio.promotion.map(|promotion| Stage {
        activity: Activity::Wake,
        time_s: promotion.time.0,
        watts: supply.watts(promotion.power),
    });
    let byte_j = |airtime: Airtime| match (airtime.power, airtime.rate) {
        (Some(power), Some(rate)) => supply.watts(power) * BITS_PER_BYTE / rate.0,
        _ => 0.0,
    };
    let mut behaviour = Behaviour {
        idle_w: radio.idle.map(|draw| supply.watts(draw)),
        wake: Vec::from_iter(promotion),
        active_w: supply.watts(radio.active),
        hold_s: radio.hold.unwrap_or_default().0,
        byte_j: PerSide { client: byte_j(radio.transmit), server: byte_j(radio.receive) },
        tail: Tail {
            time_s: radio.tail.time.unwrap_or_default().0,
            watts: radio.tail.power.map_or(0.0, |draw| supply.watts(draw)),
            carries: PerSide {
                client: radio.tail.carries_up.map(|bytes| bytes.0),
                server: radio.tail.carries_down.map(|bytes| bytes.0),
            },
        },
        leaves_early: radio.early_release,
        ..Behaviour::default()
    };
    if radio.is_cellular() {
        if let Some(inactivity_s) = conditions.stated.inactivity_s {
            behaviour.hold_s = behaviour.hold_s.min(inactivity_s);
            behaviour.tail.time_s = inactivity_s - behaviour.hold_s;
        }
        behaviour.leaves_early = conditions.stated.rai.unwrap_or(radio.early_release);
    }
    behaviour
}
