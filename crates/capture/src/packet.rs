//! A decoded packet: who sent it to whom, what its headers cost, and its payload.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::{Crossing, View};

/// Nanoseconds: a duration, or a moment counted from the Unix epoch.
pub type Nanos = i64;

pub fn seconds(nanos: Nanos) -> f64 {
    nanos as f64 / 1e9
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    V4(u32),
    V6(u128),
    /// The machine that wrote a Bluetooth log.
    BluetoothHost,
    BluetoothPeer([u8; 6]),
    /// A peer that connected before the log began, so that only its handle is known.
    BluetoothHandle(u16),
}

impl Address {
    pub fn ip(self) -> Option<IpAddr> {
        match self {
            Self::V4(bits) => Some(Ipv4Addr::from(bits).into()),
            Self::V6(bits) => Some(Ipv6Addr::from(bits).into()),
            _ => None,
        }
    }
}

impl From<IpAddr> for Address {
    fn from(ip: IpAddr) -> Self {
        match ip {
            IpAddr::V4(ip) => Self::V4(ip.into()),
            IpAddr::V6(ip) => Self::V6(ip.into()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::V4(bits) => Ipv4Addr::from(bits).fmt(out),
            Self::V6(bits) => Ipv6Addr::from(bits).fmt(out),
            Self::BluetoothHost => out.write_str("host"),
            Self::BluetoothPeer([a, b, c, d, e, f]) => {
                write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
            }
            Self::BluetoothHandle(handle) => write!(out, "handle-{handle}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Endpoint {
    pub address: Address,
    /// A port, an RFCOMM channel or an L2CAP channel; 0 for ESP.
    pub port: u16,
}

impl Endpoint {
    /// The address as it is printed before the port.
    pub fn host(self) -> impl fmt::Display {
        fmt::from_fn(move |out| match self.address {
            Address::V6(_) | Address::BluetoothPeer(_) => write!(out, "[{}]", self.address),
            _ => write!(out, "{}", self.address),
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.host(), self.port)
    }
}

/// Something that each end of a packet has: an address, say, or a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ends<T> {
    pub source: T,
    pub destination: T,
}

impl<T: Copy> Ends<T> {
    pub(crate) fn both(same: T) -> Self {
        Self { source: same, destination: same }
    }
}

pub type Hosts = Ends<Address>;
pub(crate) type Ports = Ends<u16>;

/// The frames that carried one packet: several, if it came in fragments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope {
    pub time: Nanos,
    pub frames: u32,
    /// The frames' whole length on the wire.
    pub bytes: u32,
    /// How many of those bytes are IP headers.
    pub ip_bytes: u32,
    /// How many are the payload of IP fragments that the capture shows a second time.
    pub copied_bytes: u32,
    /// The sender's link address, or 0 where the link has none.
    pub link_source: u64,
    /// The receiver's, likewise.
    pub link_destination: u64,
    /// Its hop limit shows that a router has passed it on, and so put in its own link address.
    pub is_routed: bool,
    /// `None` outside a modem's trace.
    pub crossing: Option<Crossing>,
    /// IPv4's identification, or 0. A capture's copies of one packet have the same.
    pub ip_id: u16,
}

impl Envelope {
    /// The link address that stands for all stations.
    pub(crate) const EVERYONE: u64 = 0xffff_ffff_ffff;

    /// Whether the link sent it to many stations (IEEE 802, 8.2).
    pub fn is_for_many(&self) -> bool {
        const GROUP_BIT: u64 = 1 << 40;
        self.link_destination & GROUP_BIT != 0
    }

    pub(crate) fn absorb(&mut self, later: Self) {
        self.time = self.time.max(later.time);
        self.frames += later.frames;
        self.bytes = self.bytes.saturating_add(later.bytes);
        self.ip_bytes += later.ip_bytes;
        self.copied_bytes = self.copied_bytes.saturating_add(later.copied_bytes);
        self.link_source = later.link_source;
        self.link_destination = later.link_destination;
        self.is_routed = later.is_routed;
        self.crossing = later.crossing;
        self.ip_id = later.ip_id;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    pub envelope: Envelope,
    pub source: Endpoint,
    pub destination: Endpoint,
    pub transport: Transport,
    pub transport_bytes: u32,
    pub payload: View<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Transport {
    Tcp(TcpHeader),
    Udp,
    /// The payload starts at the SPI.
    Esp,
    /// `link` tells one Bluetooth connection to a peer from the next.
    Rfcomm {
        link: u32,
        event: ChannelEvent,
    },
    Att {
        link: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelEvent {
    Open,
    Accept,
    Data,
    Close,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TcpHeader {
    pub seq: u32,
    /// `None` without the ACK flag.
    pub ack: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub rst: bool,
    pub psh: bool,
    pub checksum: u16,
    /// The largest segment that the sender of a SYN accepts.
    pub mss: Option<u16>,
}

/// Why a frame belongs to no connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Other {
    Arp,
    Icmp,
    /// Link upkeep: beacons, PPP negotiation, acknowledgements, HCI commands and events.
    LinkControl,
    /// What a modem's trace holds besides IP packets. It is no traffic.
    Signalling,
    /// An exported PDU that has no IP header.
    ExportedPayload,
    LinkType(u32),
    EtherType(u16),
    IpProtocol(u8),
    EncryptedLink,
    /// Bluetooth data on a channel that is neither RFCOMM nor ATT.
    BluetoothChannel,
    LoneFragment,
    /// A header that is damaged, or cut by the snap length.
    Malformed,
    /// What an IPsec endpoint's capture shows a second time after decrypting it.
    DecryptedCopy,
    /// Left out at the user's request.
    Filtered,
}

impl Other {
    /// Whether such frames may carry connections that we cannot see.
    pub fn may_hide_traffic(self) -> bool {
        use Other::{BluetoothChannel, EncryptedLink, IpProtocol, LinkType};
        matches!(self, LinkType(_) | IpProtocol(_) | EncryptedLink | BluetoothChannel)
    }
}

impl fmt::Display for Other {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Arp => out.write_str("ARP"),
            Self::Icmp => out.write_str("ICMP and IGMP"),
            Self::LinkControl => out.write_str("link control"),
            Self::Signalling => out.write_str("the modem's signalling, and the trace's labels"),
            Self::ExportedPayload => out.write_str("exported PDUs without their IP headers"),
            Self::LinkType(number) => write!(out, "unsupported link type {number}"),
            Self::EtherType(number) => write!(out, "unsupported EtherType {number:#06x}"),
            Self::IpProtocol(number) => write!(out, "unsupported IP protocol {number}"),
            Self::EncryptedLink => out.write_str("frames encrypted by the link"),
            Self::BluetoothChannel => out.write_str("Bluetooth channels other than RFCOMM and ATT"),
            Self::LoneFragment => out.write_str("fragments of packets that never became whole"),
            Self::Malformed => out.write_str("frames with a damaged or cut-off header"),
            Self::DecryptedCopy => {
                out.write_str("decrypted copies of ESP packets, never on the wire")
            }
            Self::Filtered => out.write_str("traffic outside the filters"),
        }
    }
}
