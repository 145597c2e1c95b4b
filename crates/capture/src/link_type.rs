//! Link types as registered with tcpdump.org.

pub const NULL: u32 = 0;
pub const ETHERNET: u32 = 1;
pub const PPP: u32 = 9;
/// What some systems wrote for raw IP before it had one number.
pub const RAW_BSD: u32 = 12;
pub const RAW_OPENBSD: u32 = 14;
pub const PPP_HDLC: u32 = 50;
pub const PPPOE: u32 = 51;
pub const RAW: u32 = 101;
pub const CISCO_HDLC: u32 = 104;
pub const WIFI: u32 = 105;
pub const LOOP: u32 = 108;
pub const SLL: u32 = 113;
pub const RADIOTAP: u32 = 127;
/// What macOS itself writes for PKTAP.
pub const PKTAP_DARWIN: u32 = 149;
pub const HCI_H4: u32 = 187;
pub const PPI: u32 = 192;
pub const WPAN_WITH_FCS: u32 = 195;
pub const HCI_H4_WITH_DIRECTION: u32 = 201;
pub const PPP_WITH_DIRECTION: u32 = 204;
pub const IPV4: u32 = 228;
pub const IPV6: u32 = 229;
pub const WPAN: u32 = 230;
pub const NFLOG: u32 = 239;
/// Wireshark's exported PDUs, as in a modem's trace.
pub const EXPORTED_PDU: u32 = 252;
pub const BLUETOOTH_MONITOR: u32 = 254;
pub const PKTAP: u32 = 258;
pub const SLL2: u32 = 276;
pub const WPAN_TAP: u32 = 283;
/// btsnoop's own numbers, which are outside the registry.
pub const BTSNOOP_HCI: u32 = 1001;
pub const BTSNOOP_H4: u32 = 1002;
pub const BTSNOOP_MONITOR: u32 = 2001;
