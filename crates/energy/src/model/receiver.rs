//! A device that is too slow for a stream, and drops what it has no time for.

use wiretoll_phases::{Connection, Security};

use super::cpu::Pricer;
use wiretoll_device::Profile;

/// The share of the arriving datagrams that the device has time for, or `None` if the profile
/// gives no cost for them. A stream is steady, so that a buffer would only put the loss off.
pub(super) fn share_taken(
    profile: &Profile,
    connections: &[Connection],
    pricer: &mut Pricer,
    span_s: f64,
) -> Option<f64> {
    let receiver = profile.receiver.as_ref();
    let mut busy_s = 0.0;
    for connection in connections {
        let frames = connection.packets_down as f64;
        let is_secured = !matches!(connection.security, Security::None | Security::Unknown);
        busy_s += pricer.records_s(connection)
            + receiver.map_or(0.0, |cost| {
                frames * (cost.packet.0 + if is_secured { cost.secure_packet.0 } else { 0.0 })
                    + cost.rate.map_or(0.0, |rate| connection.layers.application as f64 / rate.0)
            });
    }
    (receiver.is_some() || profile.cpu.is_some()).then(|| (span_s / busy_s).min(1.0))
}
