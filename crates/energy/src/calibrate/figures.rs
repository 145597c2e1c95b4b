//! The radio's times and powers that explain a trace best.

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame, Phase};

use super::airtime::{Airtime, airtime};
use crate::fit::{
    Class, Clock, Fit, Fitter, Freedom, Grid, Outline, PACKET_S, Shape, is_clearly_better,
};

/// Every power but `idle_w` is above that.
pub(super) struct Figures {
    pub idle_w: f64,
    pub airtime: Airtime,
    pub hold_s: f64,
    pub promotion: State,
    pub tail: State,
    /// `None` where the power follows the packets.
    pub phases_w: Option<Vec<(Phase, f64)>>,
    /// The share of the power's variance that they leave unexplained.
    pub unexplained: f64,
}

#[derive(Clone, Copy)]
pub(super) struct State {
    pub time_s: f64,
    pub watts: f64,
}

impl State {
    pub fn joules(self) -> f64 {
        self.time_s * self.watts
    }
}

impl Figures {
    pub fn fit(
        trace: &Trace,
        clock: Clock,
        idle_w: f64,
        connections: &[Connection],
        others: &[OtherFrame],
    ) -> Self {
        /// Phases have more powers to fit with, and must leave no more than this share.
        const PHASES_MUST_LEAVE: f64 = 0.7;
        const SHORTEST_RUN_S: f64 = 1e-6;
        let grid = Grid::new(trace);
        let outline = Outline::of(connections, others);
        let mut packets = outline.packets.finish();
        // A profile's hold counts from the packet's stamp.
        for run in &mut packets {
            run.to = (run.to - PACKET_S).max(run.from + SHORTEST_RUN_S);
        }
        let by_packets = Fitter { grid: &grid, runs: &packets, holds_run_power: true };
        let shape = best_shape(&by_packets, clock);
        let fit = by_packets.fit(&shape);

        let phases = outline.phases.finish();
        if !phases.is_empty() {
            let by_phases = Fitter { grid: &grid, runs: &phases, holds_run_power: false };
            let phase_shape = best_shape(&by_phases, clock);
            let phase_fit = by_phases.fit(&phase_shape);
            if phase_fit.unexplained < PHASES_MUST_LEAVE * fit.unexplained {
                return Self::by_phase(phase_shape, &phase_fit, idle_w);
            }
        }
        Self::of_radio(shape, &fit, idle_w, airtime(&by_packets, &shape, connections, idle_w))
    }

    fn of_radio(shape: Shape, fit: &Fit, idle_w: f64, airtime: Airtime) -> Self {
        let watts = |class: Class| above_idle(fit, class, idle_w).unwrap_or(0.0);
        Self {
            idle_w,
            airtime,
            hold_s: shape.hold,
            promotion: State { time_s: shape.lead, watts: watts(Class::LEAD) },
            tail: State { time_s: shape.tail, watts: watts(Class::TAIL) },
            phases_w: None,
            unexplained: fit.unexplained,
        }
    }

    fn by_phase(shape: Shape, fit: &Fit, idle_w: f64) -> Self {
        /// A tail with less than this share of the hold's energy is none.
        const LEAST_TAIL: f64 = 0.03;
        let watts = |class: Class| above_idle(fit, class, idle_w);
        let active_w = watts(Class::HOLD).or(watts(Class::of_phase(Phase::Data))).unwrap_or(0.0);
        let airtime = Airtime { active_w, byte_up_j: 0.0, byte_down_j: 0.0 };
        let mut figures = Self::of_radio(shape, fit, idle_w, airtime);
        // With a power for each phase, a hold with nothing after it is simply the tail.
        if figures.tail.joules() < LEAST_TAIL * shape.hold * active_w {
            figures.tail = State { time_s: shape.hold, watts: active_w };
            figures.hold_s = 0.0;
        }
        let busy = Phase::ALL.into_iter().filter(|phase| *phase != Phase::Idle);
        let phases_w = busy.filter_map(|phase| Some((phase, watts(Class::of_phase(phase))?)));
        figures.phases_w = Some(phases_w.collect());
        figures
    }
}

fn above_idle(fit: &Fit, class: Class, idle_w: f64) -> Option<f64> {
    fit.watts(class).map(|watts| (watts - idle_w).max(0.0))
}

/// Searches from holds of several sizes. A lead-in must earn its place.
fn best_shape(fitter: &Fitter, clock: Clock) -> Shape {
    const FIRST_HOLDS_S: [f64; 4] = [0.005, 0.05, 0.5, 4.0];
    const LEAST_FIRST_STEP_S: f64 = 0.02;
    const LEAD_MUST_LEAVE: f64 = 0.85;
    let best = |lead: bool| {
        let freedom = Freedom { offset: false, drift: false, lead };
        let [first, others @ ..] = FIRST_HOLDS_S.map(|hold| {
            let start = Shape { clock, hold, ..Shape::default() };
            fitter.refine(start, freedom, hold.max(LEAST_FIRST_STEP_S))
        });
        fitter.best_of(first, others)
    };
    let plain = best(false);
    let led = best(true);
    if is_clearly_better(fitter.unexplained(&led), fitter.unexplained(&plain), LEAD_MUST_LEAVE) {
        led
    } else {
        plain
    }
}
