//! The protocol that a connection's application speaks.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::named::named;

named!(Protocol {
    Amqp = "amqp",
    Coap = "coap",
    Dhcp = "dhcp",
    Dns = "dns",
    Ftp = "ftp",
    Gquic = "gquic",
    H2c = "h2c",
    Http = "http",
    Imap = "imap",
    L2tp = "l2tp",
    Llmnr = "llmnr",
    Mdns = "mdns",
    Modbus = "modbus",
    Mqtt = "mqtt",
    Netbios = "netbios",
    Ntp = "ntp",
    Openvpn = "openvpn",
    Pop3 = "pop3",
    Rtsp = "rtsp",
    Sip = "sip",
    Smtp = "smtp",
    Ssdp = "ssdp",
    Stun = "stun",
    Syslog = "syslog",
    Telnet = "telnet",
    Tftp = "tftp",
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Application {
    Known(Protocol),
    /// Any other name that ALPN gave.
    Other(String),
}

impl Application {
    pub fn named(name: String) -> Self {
        match Protocol::ALL.into_iter().find(|protocol| protocol.name() == name) {
            Some(protocol) => Self::Known(protocol),
            None => Self::Other(name),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Known(protocol) => protocol.name(),
            Self::Other(name) => name,
        }
    }

    /// Whether it is the network's own business, as DNS is, and not the application's.
    pub fn is_chatter(&self) -> bool {
        use Protocol::{Dhcp, Dns, Llmnr, Mdns, Netbios, Ntp, Ssdp};
        matches!(self, Self::Known(Dns | Mdns | Llmnr | Dhcp | Ntp | Ssdp | Netbios))
    }
}

impl Serialize for Application {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Application {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from).map(Self::named)
    }
}
