//! How the values of flags are read.

use std::net::IpAddr;

use wiretoll_decide::Metric;
use wiretoll_decide::advice::Need;
use wiretoll_units::{Capacity, QuantityError, Seconds};

/// A quantity with its unit, or a bare number in the base unit.
pub fn quantity<T: std::str::FromStr<Err = QuantityError>>(
    text: &str,
    value: fn(T) -> f64,
) -> Result<f64, String> {
    let bare = text.parse::<f64>().ok().filter(|number| (0.0..1e18).contains(number));
    bare.map_or_else(|| text.parse().map(value), Ok).map_err(|error| error.to_string())
}

pub fn positive<T: std::str::FromStr<Err = QuantityError>>(
    text: &str,
    value: fn(T) -> f64,
) -> Result<f64, String> {
    Some(quantity(text, value)?).filter(|value| *value > 0.0).ok_or("it must be above zero".into())
}

/// It may be negative.
pub fn seconds(text: &str) -> Result<f64, String> {
    let (sign, rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    Ok(sign * quantity(rest, |Seconds(time)| time)?)
}

pub fn column(text: &str) -> Result<(String, String), String> {
    text.rsplit_once('=')
        .map(|(name, unit)| (name.into(), unit.trim().into()))
        .ok_or("write it as NAME=UNIT, like Data=mW".into())
}

pub fn battery(text: &str) -> Result<Capacity, String> {
    text.parse::<Capacity>()
        .ok()
        .filter(|capacity| capacity.joules(Some(1.0)) > Some(0.0))
        .ok_or("give a capacity with its unit, like 2000mAh, 7.4Wh or 13.7kJ".into())
}

/// Takes an address as `analyze` prints it too, with a port or in brackets.
pub fn address(text: &str) -> Result<IpAddr, String> {
    let with_port = || text.parse::<std::net::SocketAddr>().map(|address| address.ip());
    text.trim_matches(['[', ']'])
        .parse()
        .or_else(|_| with_port())
        .map_err(|_| "give an IPv4 or IPv6 address, like 192.168.1.20".into())
}

pub fn goal(text: &str) -> Result<Metric, String> {
    Metric::by_key(&text.to_lowercase())
        .ok_or("give energy, bytes, time, cpu, or a metric of summary.csv".into())
}

pub fn need(text: &str) -> Result<Need, String> {
    match text.to_lowercase().replace('_', "-").as_str() {
        "forward-secrecy" => Ok(Need::ForwardSecrecy),
        "mutual" | "mutual-authentication" => Ok(Need::Mutual),
        "post-quantum" => Ok(Need::PostQuantum),
        _ => Err("give forward-secrecy, mutual or post-quantum".into()),
    }
}
