//! Follows a modem's radio through its trace.

mod at_lines;
mod rrc_messages;

use wiretoll_capture::{Content, Crossing, Exported, Frame, Nanos, seconds};

use super::at::AtReader;
use super::facts::{
    Drx, Grant, ModemPacket, RadioConnection, RadioEnding, RadioLog, RadioSource, RadioTechnology,
};
use super::nas::{self, Nas};
use super::packets::Packets;
use crate::Side;

/// A connection every five minutes for nearly a year.
const MOST_CONNECTIONS: usize = 100_000;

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
                self.is_off = false;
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
}
