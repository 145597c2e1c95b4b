//! One open connection: its ledger, and whichever protocol reads its packets.

use wiretoll_capture::{Crossing, Endpoint, Nanos, Packet, Transport};

use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::modem::without_identities;
use crate::owner::Attachment;
use crate::prefetch::prefetch;
use crate::protocols::{Channel, Datagrams, Foreign, Tcp, port};
use crate::shared::Shared;
use crate::time::MINUTE;
use crate::{Cause, Connection, Dir, Doubt, Options, Security};

pub(crate) struct Flow {
    /// The sender of each direction.
    pub ends: [Endpoint; 2],
    pub ledger: Ledger,
    /// It can also be found by a connection id.
    pub has_ids: bool,
    reader: Reader,
    foreign: Foreign,
    /// Of each direction's sender.
    attachments: [Attachment; 2],
    is_for_many: bool,
    /// In a modem's trace: which way its first packet went.
    pub crossing: Option<Crossing>,
    /// Once one end has moved to another address or port: the one that has stayed.
    stayed: Option<Dir>,
}

enum Reader {
    Tcp(Box<Tcp>),
    Datagrams(Box<Datagrams>),
    Channel(Box<Channel>),
}

impl Flow {
    pub fn new(packet: &Packet, options: &Options) -> Self {
        let ends = [packet.source, packet.destination];
        let reader = match packet.transport {
            Transport::Tcp(_) => Reader::Tcp(Box::new(Tcp::new(ends.map(|end| end.port)))),
            Transport::Udp | Transport::Esp => Reader::Datagrams(Box::default()),
            Transport::Rfcomm { .. } | Transport::Att { .. } => {
                Reader::Channel(Box::new(Channel::new(packet)))
            }
        };
        Self {
            ends,
            ledger: Ledger::new(packet.envelope.time, options),
            has_ids: false,
            reader,
            foreign: Foreign::default(),
            attachments: Default::default(),
            is_for_many: packet.envelope.is_for_many(),
            crossing: packet.envelope.crossing,
            stayed: None,
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.ends[0]);
        prefetch(&self.ends[1]);
        prefetch(&self.foreign);
        prefetch(&self.attachments);
        self.ledger.prefetch();
        if let Reader::Tcp(tcp) = &self.reader {
            tcp.prefetch();
        }
    }

    /// Ports only decide on one host, because IKE changes them on the way.
    #[inline(always)]
    fn direction(&self, packet: &Packet) -> Dir {
        if let Some(stayed) = self.stayed {
            return if packet.source == self.ends[stayed] { stayed } else { 1 - stayed };
        }
        let [first, second] = &self.ends;
        let is_reply = if first.address == second.address {
            packet.source.port != first.port
        } else {
            packet.source.address != first.address
        };
        Dir::from(is_reply)
    }

    /// Notes that the sender of `packet` has moved. The flow keeps the ends that it began with.
    pub fn follow(&mut self, packet: &Packet) {
        self.stayed = self.ends.iter().position(|end| *end == packet.destination).or(self.stayed);
    }

    /// Whether `packet` has this flow's ports, but a connection id that is not its own.
    #[inline]
    pub fn has_other_id(&self, packet: &Packet) -> bool {
        let Reader::Datagrams(datagrams) = &self.reader else { return false };
        self.has_ids && datagrams.has_other_id(self.direction(packet), packet)
    }

    /// Whether `packet`, which has one of this flow's ids, may be its next from another port.
    pub fn may_move_with(&self, packet: &Packet) -> bool {
        matches!(&self.reader, Reader::Datagrams(datagrams) if datagrams.may_move_with(packet))
    }

    /// Whether `packet` opens another connection between the same ends.
    #[inline]
    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        match (&self.reader, &packet.transport) {
            (Reader::Tcp(tcp), Transport::Tcp(header)) => {
                header.syn && tcp.is_replaced_by(self.direction(packet), header)
            }
            (Reader::Datagrams(datagrams), _) => datagrams.is_replaced_by(packet),
            (Reader::Channel(channel), _) => channel.is_replaced_by(packet),
            _ => false,
        }
    }

    /// Returns what the packet seems to be for, as far as is known at this moment.
    #[inline]
    pub fn packet(&mut self, packet: &Packet, shared: &mut Shared) -> Cause {
        let dir = self.direction(packet);
        self.attachments[dir] = Attachment::of(&packet.envelope);
        if !packet.payload.is_whole() {
            self.ledger.doubts.raise(Doubt::SnapLength);
        }
        self.foreign.packet(packet, [self.ends[0].port, self.ends[1].port]);
        let phase = match (&mut self.reader, &packet.transport) {
            (Reader::Tcp(tcp), Transport::Tcp(header)) => {
                tcp.segment(dir, packet, header, &mut self.ledger, shared)
            }
            (Reader::Datagrams(datagrams), _) => {
                datagrams.datagram(dir, packet, &mut self.ledger, shared)
            }
            (Reader::Channel(channel), _) => channel.packet(dir, packet, &mut self.ledger, shared),
            (Reader::Tcp(_), _) => unreachable!("a flow's key holds its transport"),
        };
        if self.ledger.keeps_timeline
            && let Some(how) = crate::protocols::refusal(packet)
        {
            self.ledger.refusal(dir, packet.envelope.time, how);
        }
        let has_dns_port = self.ends.iter().any(|end| matches!(end.port, port::DNS | port::MDNS));
        if has_dns_port && !self.has_secured_datagrams() { Cause::Dns } else { phase.into() }
    }

    fn has_secured_datagrams(&self) -> bool {
        matches!(&self.reader, Reader::Datagrams(datagrams) if datagrams.is_secured())
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        match &self.reader {
            Reader::Tcp(tcp) => tcp.is_closed(),
            Reader::Datagrams(datagrams) => datagrams.is_closed(),
            Reader::Channel(_) => false,
        }
    }

    /// Whether a capture may show its packets a second time, decrypted.
    #[inline]
    pub fn leaves_copies(&self) -> bool {
        matches!(&self.reader, Reader::Datagrams(datagrams) if datagrams.leaves_copies())
    }

    /// The silence after which a crowded table may give the flow up.
    pub fn timeout(&self) -> Nanos {
        match &self.reader {
            Reader::Datagrams(datagrams) if !datagrams.is_secured() => 5 * MINUTE,
            // Longer than TCP's default keep-alive interval of two hours.
            _ => 150 * MINUTE,
        }
    }

    /// Reads what still waits for a missing segment or the rest of its record.
    pub fn flush(&mut self, shared: &mut Shared) {
        match &mut self.reader {
            Reader::Tcp(tcp) => tcp.flush(&mut self.ledger, shared),
            Reader::Datagrams(datagrams) => datagrams.flush(shared),
            Reader::Channel(channel) => channel.flush(&mut self.ledger, shared),
        }
    }

    pub fn describe(mut self: Box<Self>, options: &Options) -> Connection {
        let mut found = Findings::default();
        let crossing = self.crossing;
        let ledger = &mut self.ledger;
        let opener = match self.reader {
            Reader::Tcp(mut tcp) => tcp.finish(ledger, &mut found),
            Reader::Datagrams(datagrams) => datagrams.finish(ledger, &mut found),
            Reader::Channel(mut channel) => channel.finish(self.ends, ledger, &mut found),
        };
        let opener = opener.unwrap_or_else(|| client_by_ports(self.ends));
        let is_device = match crossing {
            Some(Crossing::Up) if options.client.is_empty() => [true, false],
            Some(Crossing::Down) if options.client.is_empty() => [false, true],
            _ => self.ends.map(|end| options.is_device(end.address)),
        };
        if crossing.is_some() {
            found.sni = found.sni.as_deref().map(without_identities);
        }
        let up = if is_device[1 - opener] && !is_device[opener] { 1 - opener } else { opener };
        if up != opener
            && let Some(handshake) = &mut found.handshake
        {
            handshake.swap_sides();
        }
        found.is_for_many = self.is_for_many;
        // A link address that both ends send from, as on loopback, tells nothing.
        if self.attachments[up] != self.attachments[1 - up] {
            found.attachment = self.attachments[up];
        }
        match found.security {
            Security::Unknown => {
                self.foreign.describe(&mut found);
                found.inferred(&["layers.application"]);
            }
            Security::None => ledger.security(0),
            _ => {
                ledger.security(0);
                found.inferred(&["cleartext_bytes"]);
            }
        }
        self.ledger.close(self.ends, up, found)
    }
}

/// With nothing better to go on, a service's port is below the range that clients draw from.
fn client_by_ports([first, second]: [Endpoint; 2]) -> Dir {
    const FIRST_REGISTERED: u16 = 1024;
    const FIRST_EPHEMERAL: u16 = 32_768;
    let rank = |port: u16| match port {
        ..FIRST_REGISTERED => 0,
        FIRST_REGISTERED..FIRST_EPHEMERAL => 1,
        FIRST_EPHEMERAL.. => 2,
    };
    Dir::from(rank(first.port) < rank(second.port))
}
