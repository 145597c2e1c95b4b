//! The part of a modelled price that falls into some stretches of the capture.

use wiretoll_device::Profile;
use wiretoll_phases::{Connection, PerPhase, Phase};

use super::computing::Computing;
use super::pause::updates_j;
use super::steps::Steps;
use super::usage::{Traffic, Usage};
use super::warp::Warp;
use crate::account::Curve;
use crate::timeline::{Timeline, Window};

/// Whole periods of a device that repeats a request, in the capture's time.
#[derive(Clone, Debug, Default)]
pub struct Windows {
    /// Airtime and computing go with the frames in these.
    pub of_frames: Vec<Window>,
    /// The radio's states count by their time in these.
    pub of_states: Vec<Window>,
    pub periods: u32,
}

/// The same in the device's time, with what the frames in them use.
#[derive(Default)]
pub(super) struct Periods {
    of_states: Vec<Window>,
    usage: Usage,
    pub count: u32,
}

impl Periods {
    pub fn new(
        profile: &Profile,
        timelines: &[Timeline],
        computing: &mut Computing,
        warp: &Warp,
        windows: &Windows,
    ) -> Self {
        let mut usage = Usage::default();
        for window in &windows.of_frames {
            for timeline in timelines {
                let by_phase = usage_within(profile, timeline.connection, window, computing);
                for phase in Phase::ALL {
                    usage += by_phase[phase];
                }
            }
        }
        let on_device = |window: &Window| Window {
            after_s: warp.at(window.after_s, Phase::Close),
            until_s: warp.at(window.until_s, Phase::Close),
            ..*window
        };
        Self {
            of_states: windows.of_states.iter().map(on_device).collect(),
            usage,
            count: windows.periods,
        }
    }

    /// `steps` are those of all of the timelines' frames.
    pub fn mean_j(&self, profile: &Profile, timelines: &[Timeline], steps: &Steps) -> f64 {
        let mut all_j = self.usage.joules(profile);
        for window in &self.of_states {
            all_j += if window.skips_close {
                as_if_open_j(profile, timelines, window)
            } else {
                steps.net_j(window.after_s, window.until_s)
            };
        }
        all_j / f64::from(self.count.max(1))
    }
}

/// Each phase's cryptography counts by the share of its bytes that the window holds.
pub(super) fn usage_within(
    profile: &Profile,
    connection: &Connection,
    window: &Window,
    computing: &mut Computing,
) -> PerPhase<Usage> {
    let all = Traffic::by_headers(&connection.timeline);
    let inside = Traffic::by_headers(connection.timeline.iter().filter(|mark| window.holds(mark)));
    let mut usage = PerPhase::<Usage>::default();
    for phase in Phase::ALL.into_iter().filter(|phase| inside[*phase].frames > 0) {
        let share = inside[phase].bytes() as f64 / all[phase].bytes() as f64;
        usage[phase] = Usage::of(profile, connection, phase, inside[phase], share, computing);
    }
    usage
}

/// The radio's states hold no update after the last frame, though the window's pause goes on.
fn as_if_open_j(profile: &Profile, timelines: &[Timeline], window: &Window) -> f64 {
    let open: Vec<_> = timelines.iter().cloned().map(Timeline::without_close).collect();
    let marks = open.iter().flat_map(|timeline| timeline.marks.iter());
    let last_s = marks.map(|mark| mark.at_s).fold(window.after_s, f64::max);
    let states_j = Steps::new(profile, &open, &[]).net_j(window.after_s, window.until_s);
    states_j + updates_j(profile, window.until_s - last_s)
}
