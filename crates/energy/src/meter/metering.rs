//! What the user knows about a measurement, and the alignment that follows from it.

use wiretoll_meter::Trace;
use wiretoll_units::Capacity;

use crate::align::{Alignment, align};
use crate::fit::Outline;

/// An offset beyond this, which is the year 2001, is a time since 1970.
const EARLIEST_EPOCH_S: f64 = 1e9;

#[derive(Clone, Copy, Debug, Default)]
pub struct Metering {
    pub offset_s: Option<f64>,
    pub idle_w: Option<f64>,
    pub battery: Option<Capacity>,
    /// The capture's first packet, in seconds since 1970.
    pub capture_epoch_s: Option<f64>,
    /// One machine stamped both the trace and the capture.
    pub shares_clock: bool,
    /// The capture has all of the device's traffic, so that work without any can be told.
    pub finds_work: bool,
}

impl Metering {
    pub(crate) fn alignment(&self, trace: &Trace, outline: Outline) -> Result<Alignment, String> {
        if let Some(given_s) = self.offset_s {
            // A trace that is stamped since 1970 may be given its offset in those terms.
            let offset_s = match trace.wall_clock {
                Some(clock) if given_s > EARLIEST_EPOCH_S => given_s - clock.epoch_s,
                _ => given_s,
            };
            return Ok(Alignment::at(offset_s, "given"));
        }
        if self.shares_clock
            && let Some(clock) = trace.wall_clock
            && let Some(epoch_s) = self.capture_epoch_s
        {
            return Ok(Alignment::at(epoch_s - clock.epoch_s, "wall_clock"));
        }
        let (packets, phases) = (outline.packets.finish(), outline.phases.finish());
        let find = |trace: &Trace| align(trace, &packets, &phases, self.capture_epoch_s);
        // Work without traffic may outweigh all that the packets explain.
        find(trace).or_else(|why| find(&trace.without_plateaus()).map_err(|_| why))
    }

    pub(crate) fn battery_j(&self, trace: &Trace) -> Result<Option<f64>, String> {
        let Some(battery) = self.battery else { return Ok(None) };
        match battery.joules(trace.mean_volts()) {
            Some(joules) => Ok(Some(joules)),
            None => Err("a battery in mAh needs a voltage; add --voltage, or give it in Wh".into()),
        }
    }
}
