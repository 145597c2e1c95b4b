//! Who takes part in a trial, and their names and addresses on an emulated link.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use wiretoll_phases::{PerSide, Side};

/// From the range that RFC 5737 keeps for documentation.
pub const ADDRESSES: PerSide<Ipv4Addr> =
    PerSide { client: Role::Client.address(), server: Role::Server.address() };
/// Where the phone takes the device's requests.
pub const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Role::Phone.address()), 80);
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
        &self.title()["the ".len()..]
    }

    pub fn title(self) -> &'static str {
        ["the client", "the server", "the phone"][self as usize]
    }

    /// Toward the device, the phone is a server.
    pub fn side(self) -> Side {
        if self == Self::Client { Side::Client } else { Side::Server }
    }

    pub const fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, [2, 1, 3][self as usize])
    }

    pub fn mac(self) -> [u8; 6] {
        [2, 0, 0, 0, 0, self.address().octets()[3]]
    }
}

/// The server's process has an address and a name for each of a trial's hosts.
pub fn host_address(host: u32) -> Ipv4Addr {
    if host == 0 { ADDRESSES.server } else { Ipv4Addr::new(192, 0, 2, 10 + host as u8) }
}

pub fn host_name(host: u32) -> String {
    if host == 0 { SERVER_NAME.into() } else { format!("s{host:02}.example.test") }
}
