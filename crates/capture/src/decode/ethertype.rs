//! EtherTypes as registered with the IEEE.

/// Up to here the field is a length, and LLC follows.
pub const MAX_LENGTH: u16 = 1500;
pub const IPV4: u16 = 0x0800;
pub const ARP: u16 = 0x0806;
pub const BRIDGED_ETHERNET: u16 = 0x6558;
pub const REVERSE_ARP: u16 = 0x8035;
pub const VLAN: u16 = 0x8100;
pub const IPV6: u16 = 0x86dd;
pub const PPP: u16 = 0x880b;
pub const MPLS: u16 = 0x8847;
pub const PPPOE_DISCOVERY: u16 = 0x8863;
pub const PPPOE_SESSION: u16 = 0x8864;
pub const EAPOL: u16 = 0x888e;
pub const SERVICE_VLAN: u16 = 0x88a8;
pub const LLDP: u16 = 0x88cc;
pub const OLD_SERVICE_VLAN: u16 = 0x9100;
