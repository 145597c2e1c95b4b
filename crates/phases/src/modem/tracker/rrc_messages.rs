//! What RRC's messages do to the radio's connections.

use wiretoll_capture::RrcChannel;

use super::{Stored, Tracker};
use crate::modem::facts::{
    Drx, DrxChange, RadioConnection, RadioEnding, RadioSource, RadioTechnology,
};
use crate::modem::rrc::{self, Config, DrxConfig, Rrc};

const MOST_DRX_CHANGES: usize = 32;

impl Tracker {
    pub(super) fn rrc(
        &mut self,
        channel: RrcChannel,
        technology: RadioTechnology,
        bytes: &[u8],
        at_s: f64,
    ) {
        if channel == RrcChannel::Broadcast {
            return;
        }
        self.has_rrc = true;
        self.use_technology(technology);
        // Only a connection that was set up has this channel, though its set-up may be lost.
        if matches!(channel, RrcChannel::DedicatedUp | RrcChannel::DedicatedDown)
            && let Some(connection) = self.current()
        {
            connection.setup_s.get_or_insert(at_s);
        }
        match rrc::read(channel, technology, bytes) {
            Some(Rrc::Request) => self.open(RadioSource::Rrc, at_s),
            Some(Rrc::Release) => self.release(at_s),
            Some(Rrc::Reject) => {
                if let Some(connection) = self.current() {
                    connection.ending = RadioEnding::Reject;
                    connection.idle_s = Some(at_s);
                }
            }
            Some(Rrc::Setup(config)) => self.set_up(config, at_s),
            Some(Rrc::Resume(config)) => self.resume(config, at_s),
            Some(Rrc::Reestablishment(config)) => self.reestablish(config, at_s),
            Some(Rrc::Reconfiguration(config)) => {
                if let Some(connection) = self.unreleased() {
                    configure(connection, config, at_s);
                }
            }
            None => {}
        }
    }

    /// A new connection has no DRX until it is given one.
    fn set_up(&mut self, config: Config, at_s: f64) {
        let Some(connection) = self.unreleased() else { return };
        if connection.setup_s.is_none() {
            connection.setup_s = Some(at_s);
            set_drx(connection, Drx::OFF, at_s);
        }
        configure(connection, config, at_s);
    }

    /// It starts from the configuration of the connection that was suspended.
    fn resume(&mut self, config: Config, at_s: f64) {
        let stored = self.suspended;
        let Some(connection) = self.unreleased() else { return };
        connection.resumed = true;
        if let Some(Stored { drx, pdcch_period_s }) = stored {
            connection.pdcch_period_s = pdcch_period_s;
            set_drx(connection, drx, at_s);
        }
        configure(connection, config, at_s);
    }

    /// The connection goes on, from the default configuration (TS 36.331, 5.3.7.2).
    fn reestablish(&mut self, config: Config, at_s: f64) {
        self.busy_s = at_s;
        let Some(connection) = self.unreleased() else { return };
        connection.reestablishments = connection.reestablishments.saturating_add(1);
        put_in_force(connection, Drx::OFF, at_s);
        configure(connection, config, at_s);
    }
}

fn configure(connection: &mut RadioConnection, config: Config, at_s: f64) {
    connection.rai |= config.allows_rai;
    connection.pdcch_period_s = config.pdcch_period_s.or(connection.pdcch_period_s);
    match config.drx {
        DrxConfig::Unchanged => {}
        DrxConfig::Default => put_in_force(connection, Drx::OFF, at_s),
        DrxConfig::Set(drx) => set_drx(connection, drx, at_s),
    }
}

fn set_drx(connection: &mut RadioConnection, drx: Drx, at_s: f64) {
    connection.drx = drx;
    put_in_force(connection, drx, at_s);
}

fn put_in_force(connection: &mut RadioConnection, drx: Drx, at_s: f64) {
    let changes = &mut connection.drx_changes;
    if changes.last().is_some_and(|last| last.at_s == at_s) || changes.len() == MOST_DRX_CHANGES {
        changes.pop();
    }
    if changes.last().is_none_or(|last| last.drx != drx) {
        changes.push(DrxChange { at_s, drx });
    }
}
