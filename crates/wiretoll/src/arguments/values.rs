//! How the values of flags are read.

use std::net::IpAddr;
use std::str::FromStr;

use wiretoll_decide::Metric;
use wiretoll_study::Need;
use wiretoll_units::{Capacity, Hertz, Ohms, QuantityError, Seconds, Volts, Watts};

const ASTRONOMICAL: f64 = 1e18;

/// A quantity with its unit, or a bare number in the base unit.
fn quantity<T: FromStr<Err = QuantityError>>(
    text: &str,
    value: fn(T) -> f64,
) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(bare) if (0.0..ASTRONOMICAL).contains(&bare) => Ok(bare),
        _ => text.parse().map(value).map_err(|error| error.to_string()),
    }
}

fn positive(value: f64) -> Result<f64, String> {
    if value > 0.0 { Ok(value) } else { Err("it must be above zero".into()) }
}

pub fn volts(text: &str) -> Result<f64, String> {
    positive(quantity(text, |Volts(volts)| volts)?)
}

pub fn ohms(text: &str) -> Result<f64, String> {
    positive(quantity(text, |Ohms(ohms)| ohms)?)
}

pub fn hertz(text: &str) -> Result<f64, String> {
    positive(quantity(text, |Hertz(rate)| rate)?)
}

pub fn watts(text: &str) -> Result<f64, String> {
    quantity(text, |Watts(watts)| watts)
}

pub fn period(text: &str) -> Result<f64, String> {
    positive(quantity(text, |Seconds(time)| time)?)
}

/// It may be negative.
pub fn seconds(text: &str) -> Result<f64, String> {
    match text.strip_prefix('-') {
        Some(size) => Ok(-quantity(size, |Seconds(time)| time)?),
        None => quantity(text, |Seconds(time)| time),
    }
}

pub fn column(text: &str) -> Result<(String, String), String> {
    let (name, unit) = text.rsplit_once('=').ok_or("write it as NAME=UNIT, like Data=mW")?;
    Ok((name.into(), unit.trim().into()))
}

pub fn battery(text: &str) -> Result<Capacity, String> {
    match text.parse::<Capacity>() {
        // Any voltage shows whether it is empty.
        Ok(capacity) if capacity.joules(Some(1.0)) > Some(0.0) => Ok(capacity),
        _ => Err("give a capacity with its unit, like 2000mAh, 7.4Wh or 13.7kJ".into()),
    }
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
