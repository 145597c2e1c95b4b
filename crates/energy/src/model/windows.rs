//! The part of a modelled price that falls into some stretches of the capture.

use wiretoll_device::Profile;
use wiretoll_phases::Phase;

use super::computing::Computing;
use super::steps::Steps;
use super::usage::{self, Traffic};
use super::warp::Warp;
use crate::account::Curve;
use crate::timeline::{Timeline, Window};

/// The radio's states count by their time. Airtime and computing go with the frames.
pub(super) fn joules(
    profile: &Profile,
    timelines: &[Timeline],
    computing: &mut Computing,
    warp: &Warp,
    windows: &[Window],
) -> f64 {
    let on_device_s = |time_s: f64| warp.at(time_s, Phase::Close);
    let mut net_j = 0.0;
    for window in windows {
        let steps = if window.skips_close {
            let open: Vec<_> = timelines.iter().cloned().map(Timeline::without_close).collect();
            Steps::new(profile, &open, &[])
        } else {
            Steps::new(profile, timelines, &[])
        };
        net_j += steps.net_j(on_device_s(window.after_s), on_device_s(window.until_s));
        for timeline in timelines {
            let connection = timeline.connection;
            let all = Traffic::by_headers(&connection.timeline);
            let marks = connection.timeline.iter().filter(|mark| window.holds(mark));
            let inside = Traffic::by_headers(marks);
            for phase in Phase::ALL {
                if inside[phase].frames > 0 {
                    let share = inside[phase].bytes() as f64 / all[phase].bytes() as f64;
                    net_j +=
                        usage::joules(profile, connection, phase, inside[phase], share, computing);
                }
            }
        }
    }
    net_j
}
