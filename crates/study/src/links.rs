//! Named links.

pub struct Link {
    pub name: &'static str,
    /// Frame bits a second, in each direction.
    pub rate: f64,
    pub rtt: f64,
    pub mtu: u32,
    pub source: &'static str,
}

pub const LINKS: &[Link] = &[
    Link {
        name: "ethernet",
        rate: 100e6,
        rtt: 0.001,
        mtu: 1500,
        source: "100BASE-TX; the round trip is assumed",
    },
    Link {
        name: "wifi",
        rate: 2.6e6,
        rtt: 0.020,
        mtu: 1500,
        source: "the rate of Kolamunna et al.'s watch; the round trip is assumed",
    },
    Link {
        name: "802.11b",
        rate: 6.1e6,
        rtt: 0.004,
        mtu: 1500,
        source: "the most that 11 Mbit/s carries in full frames (Jun et al., 2003); the round trip is assumed",
    },
    Link {
        name: "lte-m",
        rate: 180e3,
        rtt: 0.2,
        mtu: 1280,
        source: "the nRF9160 specification's uplink rate; the round trip and MTU are assumed",
    },
];
