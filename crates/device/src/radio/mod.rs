//! The radio. A profile's `figures` and the network's conditions give a `behaviour`, in plain
//! seconds and watts, and one `machine` runs any behaviour.

mod behaviour;
mod cellular;
mod figures;
mod framing;
mod generic;
mod machine;
mod state;
#[cfg(test)]
mod tests;
mod wifi;

pub use behaviour::Behaviour;
pub(crate) use behaviour::{BITS_PER_BYTE, Stage};
pub use figures::{Radio, Supply};
pub use framing::Framing;
pub use machine::{Frame, RadioMachine};
pub use state::{Activity, RadioState, Stretch};

use crate::conditions::Conditions;

impl Behaviour {
    /// `volts` turns the figures' currents and charges into powers and energies.
    pub(crate) fn of(radio: &Radio, conditions: &Conditions, volts: f64) -> Self {
        let supply = Supply { volts };
        let mut behaviour = generic::behaviour(radio, conditions, supply);
        if let Some(figures) = &radio.cellular
            && let Some(network) = conditions.cellular(radio)
        {
            cellular::refine(&mut behaviour, radio, figures, &network, supply);
        } else if let Some(figures) = &radio.wifi {
            wifi::refine(&mut behaviour, radio, figures, &conditions.wifi(), supply);
        }
        for stage in behaviour.wake.iter_mut().chain(&mut behaviour.reconnect) {
            // What the amplifier adds to a modem's signalling is the transmit power's to doubt.
            let mut doubted_w = stage.watts;
            if radio.cellular.is_some() && stage.activity.is_signalling() {
                doubted_w = doubted_w.min(behaviour.active_w);
            }
            stage.watts += (conditions.skew.waking - 1.0) * doubted_w;
        }
        behaviour
    }
}
