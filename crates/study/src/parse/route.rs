//! The keys that describe a trial's path.

use std::ops::RangeInclusive;

use wiretoll_device::Coverage;
use wiretoll_phases::Security;

use super::choice::{Choice, MAX_TIME_S};
use super::keys::{NAT_TIMEOUT, NAT_TIMEOUTS};
use super::link::{link, relay};
use super::mistake::Mistake;
use super::work::is_tunnel;
use crate::spec::{Protocol, Route, TcpChoice, Via, Way, Work};

/// QUIC's smallest datagram of 1200 bytes, with UDP's and IPv4's headers.
const SMALLEST_QUIC_MTU: u32 = 1228;
const SHORTEST_TIMER_S: f64 = 0.01;
const INITIAL_WINDOWS: RangeInclusive<u32> = 1..=1000;
/// Without options.
const TCP_IP_HEADERS: u32 = 40;
/// What those leave of the smallest MTU and of the largest.
const SEGMENTS: RangeInclusive<u32> = 88..=8960;
/// A scaled window ends just short of 2^30 bytes (RFC 7323, 2.3).
const WINDOWS: RangeInclusive<u32> = 256..=1_000_000_000;

/// Also gives a transfer the keep-alive that it needs on this route.
pub(super) fn resolve(
    choice: &Choice,
    work: &mut Work,
    security: Security,
    coverage: Coverage,
) -> Result<Route, Mistake> {
    let mut link = link(choice, coverage)?;
    if work.protocol() == Some(Protocol::Http3) && link.mtu < SMALLEST_QUIC_MTU {
        let message =
            format!("QUIC needs an mtu of at least {SMALLEST_QUIC_MTU}; raise it or use http/2");
        return Err(choice.mistake(&["mtu"], message));
    }
    let way = match choice.parsed("via")? {
        None => Way::Unstated,
        Some(Via::Direct) => Way::Direct,
        Some(Via::Relay) if work.transfer().is_none() || is_tunnel(security) => {
            return Err(choice.mistake(
                &["via"],
                "the relay carries get and post, outside a tunnel; change the workload or set \
                 via = \"direct\"",
            ));
        }
        Some(Via::Relay) => Way::Relay(relay(choice, &mut link)),
    };
    let nat_timeout_s = nat_timeout_s(choice, work.uses_udp() || is_tunnel(security))?;
    if nat_timeout_s.is_some() && security == Security::Ipsec && !choice.flag("udp_encap")? {
        let [of_udp, _] = NAT_TIMEOUTS;
        return Err(choice.mistake(
            &["udp_encap", NAT_TIMEOUT, of_udp],
            "ESP passes a NAT only inside UDP; set udp_encap = true, or nat_timeout = \"none\"",
        ));
    }
    let tcp = tcp(choice, work, &way, link.mtu)?;
    let route = Route { link, nat_timeout_s, way, tcp };

    let asked_s = timer_s(choice, "keep_alive")?;
    if let Work::Get(transfer) | Work::Post(transfer) = work
        && transfer.interval_s > 0.0
        && !transfer.reconnect
    {
        let needed_s = route.needed_keep_alive_s(transfer.interval_s);
        transfer.keep_alive_s = if choice.has("keep_alive") { asked_s } else { needed_s };
    }
    Ok(route)
}

/// Only a relayed device speaks TCP whatever the protocol.
fn tcp(choice: &Choice, work: &Work, way: &Way, mtu: u32) -> Result<TcpChoice, Mistake> {
    let asked = TcpChoice {
        initial_window: choice.count("initial_window", INITIAL_WINDOWS)?,
        mss: choice.count("mss", SEGMENTS)?.map(|mss| mss.min(mtu - TCP_IP_HEADERS)),
        window: choice.count("window", WINDOWS)?,
    };
    let has_tcp = !work.uses_udp() || matches!(way, Way::Relay(_));
    Ok(if has_tcp { asked } else { TcpChoice::default() })
}

/// A NAT sees a tunnel as UDP, whatever it carries.
fn nat_timeout_s(choice: &Choice, is_udp: bool) -> Result<Option<f64>, Mistake> {
    let [of_udp, of_tcp] = NAT_TIMEOUTS;
    for key in [NAT_TIMEOUT, of_udp, of_tcp] {
        timer_s(choice, key)?;
    }
    let own = if is_udp { of_udp } else { of_tcp };
    timer_s(choice, if choice.has(own) { own } else { NAT_TIMEOUT })
}

fn timer_s(choice: &Choice, key: &str) -> Result<Option<f64>, Mistake> {
    match choice.unless_none(key) {
        Some(_) => choice.time(key, SHORTEST_TIMER_S..=MAX_TIME_S),
        None => Ok(None),
    }
}
