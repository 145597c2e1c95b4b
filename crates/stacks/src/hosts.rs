//! Who takes part in a trial, and their names and addresses on an emulated link.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use wiretoll_phases::{PerSide, Side};

pub const ADDRESSES: PerSide<Ipv4Addr> =
    PerSide { client: Role::Client.address(), server: Role::Server.address() };
/// Where the phone takes the device's requests.
pub const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Role::Phone.address()), HTTP_PORT);
const HTTP_PORT: u16 = 80;
/// The name server has the first host's address, and this port.
pub const DNS_PORT: u16 = 53;
pub const SERVER_NAME: &str = "api.example.test";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Client,
    Server,
    Phone,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Client, Self::Server, Self::Phone];

    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
            Self::Phone => "phone",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Client => "the client",
            Self::Server => "the server",
            Self::Phone => "the phone",
        }
    }

    /// Toward the device, the phone is a server.
    pub fn side(self) -> Side {
        if self == Self::Client { Side::Client } else { Side::Server }
    }

    pub const fn address(self) -> Ipv4Addr {
        match self {
            Self::Server => on_link(1),
            Self::Client => on_link(2),
            Self::Phone => on_link(3),
        }
    }

    pub fn mac(self) -> [u8; 6] {
        const LOCALLY_ADMINISTERED: u8 = 2;
        let [.., last] = self.address().octets();
        [LOCALLY_ADMINISTERED, 0, 0, 0, 0, last]
    }
}

/// From the range that RFC 5737 keeps for documentation.
const fn on_link(last: u8) -> Ipv4Addr {
    Ipv4Addr::new(192, 0, 2, last)
}

/// The server has an address and a name for each of a trial's hosts.
pub fn host_address(host: u32) -> Ipv4Addr {
    const FURTHER_HOSTS: u8 = 10;
    if host == 0 { ADDRESSES.server } else { on_link(FURTHER_HOSTS + host as u8) }
}

pub fn host_name(host: u32) -> String {
    if host == 0 { SERVER_NAME.into() } else { format!("s{host:02}.example.test") }
}
