//! Follows a modem's radio through its trace.

use wiretoll_capture::{Content, Crossing, Exported, Frame, Nanos, RrcChannel, seconds};

use super::at::{At, AtReader, Registration};
use super::facts::{
    Drx, DrxChange, Grant, ModemPacket, RadioConnection, RadioEnding, RadioLog, RadioSource,
    RadioTechnology,
};
use super::nas::{self, Nas};
use super::packets::Packets;
use super::rrc::{self, Config, DrxConfig, Rrc};
use crate::Side;

/// A connection every five minutes for nearly a year.
const MOST_CONNECTIONS: usize = 100_000;
const MOST_DRX_CHANGES: usize = 32;

#[derive(Default)]
pub(crate) struct Tracker {
    log: RadioLog,
    packets: Packets,
    at: AtReader,
    /// Other programs export frames in the same form.
    is_of_a_modem: bool,
    /// Where these are in the trace, the AT lines that repeat them are passed over.
    has_rrc: bool,
    has_nas_grant: bool,
    technology: Option<RadioTechnology>,
    /// What holds now. The log has what was last said.
    grant: Grant,
    is_off: bool,
    /// The latest IP packet, NAS message or re-establishment.
    busy_s: f64,
    next: Upcoming,
    /// Of the connection that was last released.
    suspended: Option<Stored>,
}

/// What is known of a connection before the modem asks for it.
#[derive(Default)]
struct Upcoming {
    attach: bool,
    switched_on_s: Option<f64>,
    /// The modem stamps a packet when it is queued.
    ip_packets: u64,
    ip_bytes: u64,
}

/// What a suspended connection leaves to the one that resumes it.
#[derive(Clone, Copy)]
struct Stored {
    drx: Drx,
    pdcch_period_s: Option<f64>,
}

impl Tracker {
    /// For a frame of the link type `EXPORTED_PDU`.
    pub fn frame(&mut self, frame: &Frame, time: Nanos) {
        let Some(Exported { content, payload }) = Exported::parse(frame.view) else { return };
        // Connections stay in order even if the clock steps back.
        let at_s = seconds(time).max(self.log.end_s);
        self.log.end_s = at_s;
        match content {
            Content::Ip => self.ip(payload.len as u64, Crossing::of_flags(frame.flags), at_s),
            Content::Nas => self.nas(payload.captured, at_s),
            Content::Rrc { channel, is_nb_iot } => {
                let technology =
                    if is_nb_iot { RadioTechnology::NbIot } else { RadioTechnology::LteM };
                self.rrc(channel, technology, payload.captured, at_s);
            }
            Content::At => {
                for event in self.at.read(payload.captured) {
                    self.at_event(event, at_s);
                }
            }
            Content::Ethernet | Content::Unknown => return,
        }
        self.is_of_a_modem = true;
    }

    /// `None` unless the frames were a modem's.
    pub fn finish(self) -> Option<RadioLog> {
        if !self.is_of_a_modem {
            return None;
        }
        Some(RadioLog { packets: self.packets.finish(), ..self.log })
    }

    fn latest(&mut self) -> Option<&mut RadioConnection> {
        if self.log.omitted > 0 { None } else { self.log.connections.last_mut() }
    }

    fn unreleased(&mut self) -> Option<&mut RadioConnection> {
        self.latest().filter(|connection| connection.end_s.is_none())
    }

    /// The connection that the radio is in.
    fn current(&mut self) -> Option<&mut RadioConnection> {
        self.latest().filter(|connection| connection.left_s().is_none())
    }

    fn open(&mut self, source: RadioSource, at_s: f64) {
        let Upcoming { attach, switched_on_s, ip_packets, ip_bytes } =
            std::mem::take(&mut self.next);
        if self.log.connections.len() == MOST_CONNECTIONS {
            self.log.omitted += 1;
            return;
        }
        self.busy_s = at_s;
        self.log.connections.push(RadioConnection {
            technology: self.technology,
            attach,
            switched_on_s,
            // An idle modem connects once more to detach.
            switched_off_s: if self.is_off { Some(at_s) } else { None },
            ip_packets,
            ip_bytes,
            grant: self.grant,
            ..RadioConnection::new(at_s, source)
        });
    }

    fn release(&mut self, at_s: f64) {
        let silence_s = at_s - self.busy_s;
        let Some(connection) = self.unreleased() else { return };
        connection.end_s = Some(at_s);
        if connection.switched_off_s.is_some() {
            connection.ending = RadioEnding::Detach;
        } else {
            connection.ending = RadioEnding::Release;
            connection.inactivity_s = Some(silence_s);
        }
        let stored = Stored { drx: connection.drx, pdcch_period_s: connection.pdcch_period_s };
        self.suspended = Some(stored);
    }

    fn switch_off(&mut self, at_s: f64) {
        self.is_off = true;
        self.next.attach = false;
        self.next.switched_on_s = None;
        if let Some(connection) = self.latest() {
            connection.switched_off_s.get_or_insert(at_s);
        }
    }

    fn begin_attach(&mut self) {
        self.is_off = false;
        self.next.attach = true;
        self.grant = Grant::default();
    }

    /// Each technology has a registration of its own.
    fn use_technology(&mut self, technology: RadioTechnology) {
        if self.technology.is_some_and(|earlier| earlier != technology) {
            self.grant = Grant::default();
        }
        self.technology = Some(technology);
    }

    fn take_grant(&mut self, grant: Grant) {
        self.grant = grant;
        self.log.grant = grant;
        if let Some(connection) = self.latest() {
            connection.grant = grant;
        }
    }

    fn ip(&mut self, bytes: u64, crossing: Crossing, at_s: f64) {
        let from = match crossing {
            Crossing::Up => Some(Side::Client),
            Crossing::Down => Some(Side::Server),
            Crossing::Unstated => None,
        };
        self.packets.add(ModemPacket { at_s, from });
        self.log.ip_packets += 1;
        self.log.ip_bytes += bytes;
        self.busy_s = at_s;
        if let Some(connection) = self.current() {
            connection.ip_packets += 1;
            connection.ip_bytes += bytes;
        } else if from == Some(Side::Server) {
            // The modem was connected, then, and nothing was waiting for the next connection.
            self.next.ip_packets = 0;
            self.next.ip_bytes = 0;
        } else {
            self.next.ip_packets += 1;
            self.next.ip_bytes += bytes;
        }
    }

    fn nas(&mut self, message: &[u8], at_s: f64) {
        self.busy_s = at_s;
        match nas::read(message, self.technology) {
            Some(Nas::AttachRequest) => self.begin_attach(),
            Some(Nas::DetachRequest) => self.switch_off(at_s),
            Some(Nas::Accept { grant, has_t3412 }) => {
                // An update that names no T3412 leaves the earlier one (TS 24.301, 5.5.3.2.4).
                let t3412_s = if has_t3412 { grant.t3412_s } else { self.grant.t3412_s };
                self.take_grant(Grant { t3412_s, ..grant });
                self.log.grant = grant;
                self.has_nas_grant = true;
                self.registered(at_s);
            }
            Some(Nas::AsksForRelease) => {
                if let Some(connection) = self.current() {
                    connection.rai = true;
                }
            }
            None => {}
        }
    }

    fn registered(&mut self, at_s: f64) {
        self.next.attach = false;
        if let Some(connection) = self.current() {
            connection.attached_s.get_or_insert(at_s);
        }
    }

    fn rrc(&mut self, channel: RrcChannel, technology: RadioTechnology, bytes: &[u8], at_s: f64) {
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

    fn at_event(&mut self, event: At, at_s: f64) {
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
            At::Edrx(edrx_s) if !self.has_nas_grant && !self.is_off => {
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
