//! What a radio spends by itself while the device has nothing to send.

use wiretoll_device::{Behaviour, Frame, Profile, RadioMachine};
use wiretoll_phases::Side;

/// The periodic updates, with the paging after each, in a pause of this length between two frames.
pub fn updates_j(profile: &Profile, pause_s: f64) -> f64 {
    let joules = |behaviour: &Behaviour| {
        let mut radio = RadioMachine::new(behaviour);
        for at_s in [0.0, pause_s.max(0.0)] {
            radio.frame(Frame { at_s, bytes: 0, from: Side::Client, is_last: true });
        }
        radio.finish().iter().map(|it| it.watts * (it.to_s - it.from_s)).sum::<f64>()
    };
    let without = Behaviour { update_every_s: None, ..profile.behaviour().clone() };
    (joules(profile.behaviour()) - joules(&without)).max(0.0)
}
