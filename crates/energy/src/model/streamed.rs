//! Prices a capture of any length by a profile, in bounded memory. Its connections come twice: to
//! be added up, and then for their own prices.

use std::io;

use serde::{Deserialize, Serialize};
use wiretoll_device::Profile;
use wiretoll_files::{Sortable, Sorted, Sorter};
use wiretoll_phases::{Connection, OtherFrame, PerPhase, Phase};
use wiretoll_units::Basis;

use super::busy::BusyTimes;
use super::capture::modelled_totals;
use super::computing::Computing;
use super::ends::{Ranges, Totals, Used};
use super::frames::{Placed, Placing};
use super::sweep::sweep;
use super::usage::{Traffic, Usage};
use crate::price::ConnectionPrice;
use crate::range::Spread;
use crate::stream::{Event, Events, Marks, Shares};
use crate::timeline::Timeline;
use crate::totals::Energy;

pub struct Modelling<'a> {
    profile: &'a Profile,
    computing: Computing,
    events: Events,
    used: Used,
    /// The frames outside connections.
    others: Traffic,
    uses: Sorter<Use>,
}

/// What a connection's airtime and computing add to each phase.
#[derive(Serialize, Deserialize)]
struct Use(PerPhase<f64>);

/// They stay in the order in which they came.
impl Sortable for Use {
    type Key = ();

    fn key(&self) {}
}

pub struct ModelledPrices {
    shares: Shares,
    uses: Sorted<Use>,
    ranges: Ranges,
    battery_j: Option<f64>,
}

impl<'a> Modelling<'a> {
    /// Not for a profile that follows a modem's trace.
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            computing: Computing::new(profile),
            events: Events::default(),
            used: Used::default(),
            others: Traffic::default(),
            uses: Sorter::default(),
        }
    }

    pub fn add(&mut self, marks: Marks) -> io::Result<()> {
        let connection = marks.connection;
        let timeline = Timeline::as_captured(connection);
        let mut placing = Placing::new(self.profile, connection);
        let mut busy_times = BusyTimes::new(self.profile, connection);
        let mut by_headers = PerPhase::<Traffic>::default();
        marks.for_each(|mark| {
            placing.see(mark);
            busy_times.see(mark);
            by_headers[mark.phase].add(mark);
            Ok(())
        })?;
        self.events.add_connection(&timeline, false)?;
        marks.for_each(|mark| self.events.add(Event::Frame(placing.place(mark))))?;
        for busy in busy_times.stretches(&timeline.spans) {
            self.events.add(Event::Busy {
                from_s: busy.from_s,
                to_s: busy.to_s,
                watts: busy.watts,
            })?;
        }
        let usage = Usage::with_headers(self.profile, connection, by_headers, &mut self.computing);
        self.used.add(usage);
        self.uses.push(Use(PerPhase::from_fn(|phase| usage[phase].joules(self.profile))))
    }

    pub fn add_other(&mut self, frame: &OtherFrame) -> io::Result<()> {
        self.others.add_other(frame);
        self.events.add(Event::OtherFrame(Placed::outside_connections(frame)))
    }

    pub fn finish(mut self) -> io::Result<(Energy, ModelledPrices)> {
        let profile = self.profile;
        self.used.of_others = Usage::outside_connections(self.others, &mut self.computing);
        let connections = self.events.connections() as usize;
        let unknowns = profile.unknowns();
        let profiles = Spread::<Totals>::profiles(profile, &unknowns);
        let (courses, shares) = sweep(&profiles, self.events)?;

        let estimate = &courses[0];
        let mut energy = estimate.sums.totals();
        for phase in Phase::ALL {
            energy.net_j += self.used.phases[phase].joules(profile);
        }
        let others_j = self.used.of_others.joules(profile);
        let mut energy =
            modelled_totals(profile, energy, others_j, &estimate.steps, &self.computing);
        let at_ends = courses.iter().zip(profiles).map(|(it, end)| self.used.totals(end, &it.sums));
        let spread = Spread::of_results(profile, &unknowns, at_ends.collect());
        let battery_j = profile.battery_j();
        let ranges = Ranges::add_to(&mut energy, &spread, battery_j, connections);
        Ok((energy, ModelledPrices { shares, uses: self.uses.finish()?, ranges, battery_j }))
    }
}

impl ModelledPrices {
    /// The connections must come as they were added.
    pub fn of_next(&mut self, connection: &Connection) -> io::Result<ConnectionPrice> {
        let timeline = Timeline::as_captured(connection);
        let mut share = self.shares.of_next(&timeline)?;
        if let Some(Use(use_j)) = self.uses.take()? {
            for phase in Phase::ALL {
                share.phases_j[phase] += use_j[phase];
            }
        }
        let mut price =
            ConnectionPrice::new(share, &timeline, self.battery_j, Some(Basis::Modelled));
        self.ranges.add_to_connection(&mut price);
        Ok(price)
    }
}
