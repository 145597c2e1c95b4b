//! The keys that describe a trial's path.

use wiretoll_phases::Security;
use wiretoll_units::{BitRate, Fraction, Seconds};

use super::choice::{Choice, MAX_TIME_S};
use super::keys::link_names;
use super::mistake::Mistake;
use super::work::is_tunnel;
use crate::spec::{LINKS, Link, Preset, Protocol, Relay, Route, Transfer, Via, Way, Work};

const SLOWEST_BPS: f64 = 100.0;
const LONGEST_RTT_S: f64 = 100.0;
const MTUS: std::ops::RangeInclusive<u32> = 128..=9000;
/// QUIC's smallest datagram of 1200 bytes, with UDP's and IPv4's headers.
const SMALLEST_QUIC_MTU: u32 = 1228;
const LONGEST_QUEUE: u32 = 100_000;
const SHORTEST_TIMER_S: f64 = 0.01;
const DEFAULT_PHONE: &str = "wifi-phone";

/// Also gives a transfer the keep-alive that it needs on this route.
pub(super) fn resolve(
    choice: &Choice,
    work: &mut Work,
    security: Security,
) -> Result<Route, Mistake> {
    let mut link = link(choice)?;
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
    let nat_timeout_s = timer_s(choice, "nat_timeout")?;
    if nat_timeout_s.is_some() && is_tunnel(security) {
        return Err(choice.mistake(
            &["nat_timeout"],
            "the lab's NAT does not carry tunnels; set nat_timeout = \"none\" for this case",
        ));
    }
    let route = Route { link, nat_timeout_s, way };

    let asked_s = timer_s(choice, "keep_alive")?;
    if let Work::Get(transfer) | Work::Post(transfer) = work
        && transfer.interval_s > 0.0
        && !transfer.reconnect
    {
        transfer.keep_alive_s =
            if choice.has("keep_alive") { asked_s } else { needed_keep_alive_s(transfer, &route) };
    }
    Ok(route)
}

fn link(choice: &Choice) -> Result<Link, Mistake> {
    let mut link = Link::default();
    let name = choice.word("link", &link_names())?;
    if let Some(preset) = LINKS.iter().find(|preset| Some(preset.name) == name) {
        take_speed(&mut link, preset);
        link.mtu = preset.mtu;
    }
    if choice.has("rate") {
        link.rate_bps = choice.optional("rate")?.map(|BitRate(rate)| rate);
    }
    if link.rate_bps.is_some_and(|rate| rate < SLOWEST_BPS) {
        let message =
            format!("rate must be at least {SLOWEST_BPS} bit/s, or \"none\" for no limit");
        return Err(choice.mistake(&["rate"], message));
    }
    if let Some(Seconds(rtt_s)) = choice.parsed("rtt")? {
        link.rtt_s = rtt_s;
    }
    if link.rtt_s > LONGEST_RTT_S {
        let message = format!("rtt must be at most {LONGEST_RTT_S} s, or TCP gives up");
        return Err(choice.mistake(&["rtt"], message));
    }
    if let Some(Fraction(loss)) = choice.parsed("loss")? {
        link.loss = loss;
    }
    if link.loss > 1.0 {
        return Err(choice.mistake(&["loss"], "loss must be at most 100%"));
    }
    link.mtu = choice.count("mtu", MTUS)?.unwrap_or(link.mtu);
    link.queue = choice.count("queue", 1..=LONGEST_QUEUE)?.unwrap_or(link.queue);
    Ok(link)
}

fn take_speed(link: &mut Link, preset: &Preset) {
    link.preset = Some(preset.name.into());
    link.rate_bps = Some(preset.rate_bps);
    link.rtt_s = preset.rtt_s;
}

/// A Bluetooth `link` is the device's hop. Any other is the phone's, and the device's becomes
/// Bluetooth.
fn relay(choice: &Choice, link: &mut Link) -> Relay {
    let mut relay = Relay {
        phone: choice.text("phone").unwrap_or(DEFAULT_PHONE).into(),
        rate_bps: Some(Preset::WIFI.rate_bps),
        rtt_s: Preset::WIFI.rtt_s,
    };
    if Preset::is_bluetooth(link.preset.as_deref()) {
        return relay;
    }
    if ["link", "rate", "rtt"].iter().any(|key| choice.has(key)) {
        relay.rate_bps = link.rate_bps;
        relay.rtt_s = link.rtt_s;
    }
    take_speed(link, &Preset::BLUETOOTH);
    relay
}

fn timer_s(choice: &Choice, key: &str) -> Result<Option<f64>, Mistake> {
    match choice.unless_none(key) {
        Some(_) => choice.time(key, SHORTEST_TIMER_S..=MAX_TIME_S),
        None => Ok(None),
    }
}

/// A keep-alive must come before the path forgets, with room for a late timer.
fn needed_keep_alive_s(transfer: &Transfer, route: &Route) -> Option<f64> {
    const SHARE_OF_TIMEOUT: f64 = 0.8;
    let timeout_s = route.nat_timeout_s?;
    if timeout_s > transfer.interval_s + route.link.rtt_s {
        return None;
    }
    Some(SHARE_OF_TIMEOUT * timeout_s)
}
