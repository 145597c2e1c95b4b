//! Named links, and the keys that describe a trial's path.

use wiretoll_units::{BitRate, Fraction, Seconds};

use crate::file::Mistake;
use crate::resolve::{Choice, MAX_TIME_S};
use crate::{Params, Protocol, Via, Workload};

pub struct Link {
    pub name: &'static str,
    /// Frame bits a second, in each direction.
    pub rate: f64,
    pub rtt: f64,
    pub mtu: u32,
}

const fn link(name: &'static str, rate: f64, rtt: f64, mtu: u32) -> Link {
    Link { name, rate, rtt, mtu }
}

const WIFI: Link = link("wifi", 2.6e6, 0.020, 1500);
const BLUETOOTH: Link = link("bluetooth", 1448.5e3, 0.040, 1500);

/// Each figure's source is in `docs/studies.md`.
pub const LINKS: &[Link] = &[
    link("ethernet", 100e6, 0.001, 1500),
    WIFI,
    link("802.11b", 6.1e6, 0.004, 1500),
    BLUETOOTH,
    link("ble", 305e3, 0.060, 1280),
    link("3g", 1.6e6, 0.300, 1500),
    link("lte", 12e6, 0.070, 1500),
    link("lte-m", 180e3, 0.2, 1280),
    link("lte-m-poor", 10e3, 2.0, 1280),
    link("nb-iot", 26e3, 1.6, 1280),
    link("nb-iot-poor", 2e3, 5.0, 1280),
];

impl Params {
    /// Whether the device's own hop is Bluetooth.
    pub fn is_on_bluetooth(&self) -> bool {
        self.is_relayed() || matches!(self.link.as_deref(), Some("bluetooth" | "ble"))
    }

    pub fn is_relayed(&self) -> bool {
        self.via == Some(Via::Relay)
    }
}

pub(crate) fn resolve(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    let names: Vec<_> = LINKS.iter().map(|link| link.name).chain(["none"]).collect();
    let preset =
        choice.word("link", &names)?.and_then(|name| LINKS.iter().find(|link| link.name == name));
    params.link = preset.map(|link| link.name.into());
    params.rate = match choice.text("rate") {
        None => preset.map(|link| link.rate),
        Some(_) => choice.optional("rate")?.map(|BitRate(rate)| rate),
    };
    if params.rate.is_some_and(|rate| rate < 100.0) {
        return Err(
            choice.mistake(&["rate"], "rate must be at least 100 bit/s, or \"none\" for no limit")
        );
    }
    params.rtt = choice
        .parsed("rtt")?
        .map(|Seconds(rtt)| rtt)
        .or(preset.map(|link| link.rtt))
        .unwrap_or(0.0);
    if params.rtt > 100.0 {
        return Err(choice.mistake(&["rtt"], "rtt must be at most 100 s, or TCP gives up"));
    }
    params.loss = choice.parsed("loss")?.map_or(0.0, |Fraction(loss)| loss);
    if params.loss > 1.0 {
        return Err(choice.mistake(&["loss"], "loss must be at most 100%"));
    }
    params.mtu = choice.count("mtu", 128..=9000)?.or(preset.map(|link| link.mtu)).unwrap_or(1500);
    params.queue = choice.count("queue", 1..=100_000)?.unwrap_or(1000);
    if params.protocol == Some(Protocol::Http3) && params.mtu < 1228 {
        return Err(
            choice.mistake(&["mtu"], "QUIC needs an mtu of at least 1228; raise it or use http/2")
        );
    }
    relay(choice, params)?;
    nat(choice, params)
}

/// A Bluetooth `link` is the device's hop, and any other the phone's.
fn relay(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    let is_bluetooth = params.is_on_bluetooth();
    params.via = choice.parsed("via")?;
    if !params.is_relayed() {
        return Ok(());
    }
    if !matches!(params.workload, Workload::Get | Workload::Post) || params.is_tunnelled() {
        return Err(choice.mistake(&["via"], "the relay carries get and post, outside a tunnel; change the workload or set via = \"direct\""));
    }
    let is_given =
        !is_bluetooth && ["link", "rate", "rtt"].iter().any(|key| choice.text(key).is_some());
    (params.phone_rate, params.phone_rtt) =
        if is_given { (params.rate, Some(params.rtt)) } else { (Some(WIFI.rate), Some(WIFI.rtt)) };
    if !is_bluetooth {
        (params.link, params.rate, params.rtt) =
            (Some(BLUETOOTH.name.into()), Some(BLUETOOTH.rate), BLUETOOTH.rtt);
    }
    params.phone = Some(choice.text("phone").unwrap_or("wifi-phone").into());
    Ok(())
}

fn nat(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    /// A keep-alive must come before the path forgets, with room for a late timer.
    const SHARE_OF_TIMEOUT: f64 = 0.8;
    const SHORTEST_TIMER_S: f64 = 0.01;
    let time = |key| match choice.unless_none(key) {
        Some(_) => choice.time(key, SHORTEST_TIMER_S..=MAX_TIME_S),
        None => Ok(None),
    };
    params.nat_timeout = time("nat_timeout")?;
    if params.nat_timeout.is_some() && params.is_tunnelled() {
        return Err(choice.mistake(
            &["nat_timeout"],
            "the lab's NAT does not carry tunnels; set nat_timeout = \"none\" for this case",
        ));
    }
    let pause = params.interval.filter(|_| params.reconnect == Some(false)).unwrap_or(0.0);
    let needed = params
        .nat_timeout
        .filter(|timeout| *timeout <= pause + params.rtt)
        .map(|timeout| SHARE_OF_TIMEOUT * timeout);
    params.keep_alive =
        if choice.text("keep_alive").is_some() { time("keep_alive")? } else { needed }
            .filter(|_| pause > 0.0);
    Ok(())
}
