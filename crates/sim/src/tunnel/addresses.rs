//! The addresses that only tunnels use.

use std::net::Ipv4Addr;

use wiretoll_phases::PerSide;

/// The ends' addresses inside WireGuard and L2TP, from a range of RFC 5737 that the link leaves.
pub const INNER: PerSide<Ipv4Addr> =
    PerSide { client: Ipv4Addr::new(198, 51, 100, 2), server: Ipv4Addr::new(198, 51, 100, 1) };
/// For ESP in UDP (RFC 3948).
pub const NAT_PORT: u16 = 4500;
pub const WIREGUARD_PORT: u16 = 51_820;
/// ESP's, by sender, where the keys are set by hand.
pub const SPIS: PerSide<u32> = PerSide { client: 0x1001, server: 0x1002 };
