//! What AT lines add, and how they stand in for RRC and NAS where a trace lacks those.

use super::Tracker;
use crate::modem::at::{At, Registration};
use crate::modem::facts::{Grant, RadioSource};

impl Tracker {
    pub(super) fn at_event(&mut self, event: At, at_s: f64) {
        match event {
            At::SwitchOff => self.switch_off(at_s),
            At::SwitchOn if self.is_off || self.log.connections.is_empty() => {
                self.begin_attach();
                self.next.switched_on_s = Some(at_s);
            }
            At::Connected if !self.has_rrc && self.current().is_none() => {
                self.open(RadioSource::At, at_s);
                if let Some(connection) = self.current() {
                    connection.setup_s = Some(at_s);
                }
            }
            At::Idle => self.idle(at_s),
            At::Registration(registration) => self.registration(registration, at_s),
            At::Edrx(edrx_s) if !self.has_nas_grant && !self.is_off && !self.next.attach => {
                self.take_grant(Grant { edrx_s, ..self.grant });
            }
            At::Coverage { level, tx_power_dbm } => {
                if let Some(connection) = self.latest() {
                    connection.coverage_level = level;
                    connection.tx_power_dbm = tx_power_dbm;
                }
            }
            At::SwitchOn | At::Connected | At::Edrx(_) => {}
        }
    }

    fn idle(&mut self, at_s: f64) {
        /// A modem takes at most this long to obey a release (TS 36.331, 5.3.8.3), with a margin.
        const LONGEST_LEAVING_S: f64 = 11.0;
        if self.current().is_some_and(|connection| connection.source == RadioSource::At) {
            self.release(at_s);
        }
        let Some(connection) = self.latest() else { return };
        // A state that the application asks for may be told before the set-up, or long after.
        let is_late = connection.end_s.is_some_and(|end_s| at_s - end_s > LONGEST_LEAVING_S);
        if connection.setup_s.is_some() && !is_late {
            connection.idle_s.get_or_insert(at_s);
        }
    }

    fn registration(&mut self, registration: Registration, at_s: f64) {
        let Registration { is_registered, technology, timers } = registration;
        if let Some(technology) = technology
            && !self.has_rrc
        {
            self.use_technology(technology);
            if let Some(connection) = self.current() {
                connection.technology.get_or_insert(technology);
            }
        }
        if !is_registered || self.is_off || self.has_nas_grant {
            return;
        }
        self.registered(at_s);
        if let Some(timers) = timers {
            self.take_grant(Grant {
                psm: Some(timers.t3324_s.is_some()),
                t3324_s: timers.t3324_s,
                // `+CEREG` has only the extended timer, which a network need not give.
                t3412_s: timers.t3412_s.or(self.grant.t3412_s),
                ..self.grant
            });
        }
    }
}
