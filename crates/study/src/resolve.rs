//! From one choice of each key's typed values to a trial's parameters.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use wiretoll_phases::Security;
use wiretoll_units::{BitRate, Bytes, Fraction, Seconds, did_you_mean};

use crate::file::{FIGURE, Mistake, Place};
use crate::{LINKS, Params, Workload};

const MAX_BODY_BYTES: u64 = 100_000_000_000;

/// One value for each key that the case sets.
pub(crate) struct Choice<'a> {
    pub values: BTreeMap<&'a str, (&'a str, &'a Place)>,
    /// Where the study's relative paths start.
    pub folder: &'a Path,
}

impl Choice<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|value| value.0)
    }

    /// Blames the first of `keys` that the study sets.
    pub fn mistake(&self, keys: &[&str], message: impl Display) -> Mistake {
        let place = keys
            .iter()
            .find_map(|key| self.values.get(key))
            .map_or(Place::Whole, |value| value.1.clone());
        (place, message.to_string())
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Mistake> {
        self.text(key)
            .map(|text| {
                text.parse().map_err(|error| self.mistake(&[key], format!("{key}: {error}")))
            })
            .transpose()
    }

    pub fn count(&self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, Mistake> {
        let read = |text: &str| {
            text.parse().ok().or_else(|| {
                text.parse::<Bytes>()
                    .ok()
                    .filter(|_| key == "mtu" || key == "datagram")?
                    .0
                    .try_into()
                    .ok()
            })
        };
        let wrong = || {
            self.mistake(
                &[key],
                format!("{key} must be a whole number from {} to {}", range.start(), range.end()),
            )
        };
        self.text(key)
            .map(|text| read(text).filter(|count| range.contains(count)).ok_or_else(wrong))
            .transpose()
    }

    pub fn flag(&self, key: &str) -> Result<bool, Mistake> {
        match self.text(key).map(str::to_lowercase).as_deref() {
            None | Some("false" | "no") => Ok(false),
            Some("true" | "yes") => Ok(true),
            Some(_) => Err(self.mistake(&[key], format!("{key} must be true or false"))),
        }
    }

    fn word(&self, key: &str, known: &[&'static str]) -> Result<Option<&'static str>, Mistake> {
        let find = |text: &str| {
            let found = known.iter().copied().find(|word| word.eq_ignore_ascii_case(text));
            found.ok_or_else(|| {
                self.mistake(
                    &[key],
                    format!("{key}: \"{text}\" is not known; {}", did_you_mean(text, known)),
                )
            })
        };
        self.text(key).map(find).transpose()
    }

    /// A value of `none` switches off what the study or a preset gave.
    fn unless_none(&self, key: &str) -> Option<&str> {
        self.text(key)
            .filter(|text| !["none", "unlimited", "max"].contains(&text.to_lowercase().as_str()))
    }

    pub fn resolve(&self) -> Result<Params, Mistake> {
        let mut params = Params {
            lab: self.parsed("lab")?.unwrap_or_default(),
            device: self.unless_none("device").map(Into::into),
            meter: self.unless_none("meter").map(Into::into),
            repeats: self.count("repeats", 1..=1_000_000)?.unwrap_or(10),
            seed: self.count("seed", 0..=u32::MAX)?.unwrap_or(1).into(),
            ..Params::default()
        };
        let rest = self.parsed("rest")?.map_or(1.0, |Seconds(rest)| rest.min(3600.0));
        params.rest = params.meter.as_ref().map(|_| rest);
        self.workload(&mut params)?;
        self.link(&mut params)?;
        let security = self.word("security", &["none", "tls", "ipsec", "wireguard"])?;
        params.security = Security::ALL
            .into_iter()
            .find(|kind| Some(kind.name()) == security)
            .unwrap_or(Security::None);
        if params.workload == Workload::Stream && params.security == Security::Tls {
            return Err(self.mistake(
                &["security"],
                "TLS cannot carry a UDP stream; use ipsec or wireguard, or another workload",
            ));
        }
        params.aes_ni = self.text("aes_ni").map(|_| self.flag("aes_ni")).transpose()?;
        params.cores = self.count("cores", 1..=256)?;
        params.governor = self.unless_none("governor").map(str::to_lowercase);
        (params.accel, params.keep) = (self.parsed("accel")?, self.parsed("keep")?);
        params.baseline = self.text("baseline").map(Into::into);
        crate::tunnel::resolve(self, &mut params)?;
        crate::tls::resolve(self, &mut params)?;
        let figures = self
            .values
            .iter()
            .filter(|(key, _)| key.starts_with(FIGURE) && params.device.is_some());
        params.figures = figures.map(|(key, value)| (key.to_string(), value.0.into())).collect();
        params.timeout = match self.parsed::<Seconds>("timeout")? {
            Some(Seconds(timeout)) if timeout > 0.0 => timeout.min(1e7),
            Some(_) => return Err(self.mistake(&["timeout"], "timeout must be above zero")),
            None => default_timeout(&params),
        };
        Ok(params)
    }

    fn workload(&self, params: &mut Params) -> Result<(), Mistake> {
        params.workload = self.parsed("workload")?.unwrap_or_default();
        params.connections = self.count("connections", 1..=64)?.unwrap_or(1);
        let protocol = self.word("protocol", &["http/1.1"])?.unwrap_or("http/1.1");
        let size = self.parsed("size")?.map_or(100_000, |Bytes(size)| size);
        if size > MAX_BODY_BYTES {
            return Err(self.mistake(&["size"], "size is over 100 GB; use a smaller body"));
        }
        let requests = self.count("requests", 1..=100_000)?.unwrap_or(1);
        let (interval, reconnect) =
            (self.parsed("interval")?.map_or(0.0, |Seconds(pause)| pause), self.flag("reconnect")?);
        let datagram = self.count("datagram", 1..=65_000)?.unwrap_or(1024);
        let send_rate = self
            .unless_none("send_rate")
            .map(|_| self.parsed("send_rate"))
            .transpose()?
            .flatten()
            .map(|BitRate(rate)| rate.max(1.0));
        let duration = self.parsed("duration")?.map_or(5.0, |Seconds(time)| time.clamp(0.001, 1e6));
        if params.workload == Workload::Stream {
            (params.datagram, params.send_rate, params.duration, params.connections) =
                (Some(datagram), send_rate, Some(duration), 1);
        } else if params.workload != Workload::Handshake {
            (params.protocol, params.size, params.requests) =
                (Some(protocol.into()), Some(size), Some(requests));
            (params.interval, params.reconnect) = (
                Some(if requests > 1 { interval.min(1e6) } else { 0.0 }),
                Some(reconnect && requests > 1),
            );
        }
        Ok(())
    }

    fn link(&self, params: &mut Params) -> Result<(), Mistake> {
        let names: Vec<_> = LINKS.iter().map(|link| link.name).chain(["none"]).collect();
        let preset =
            self.word("link", &names)?.and_then(|name| LINKS.iter().find(|link| link.name == name));
        params.link = preset.map(|link| link.name.into());
        params.rate = match (self.text("rate"), self.unless_none("rate")) {
            (None, _) => preset.map(|link| link.rate),
            (_, None) => None,
            _ => self.parsed("rate")?.map(|BitRate(rate)| rate),
        };
        if params.rate.is_some_and(|rate| rate < 100.0) {
            return Err(self
                .mistake(&["rate"], "rate must be at least 100 bit/s, or \"none\" for no limit"));
        }
        params.rtt = self
            .parsed("rtt")?
            .map(|Seconds(rtt)| rtt)
            .or(preset.map(|link| link.rtt))
            .unwrap_or(0.0);
        if params.rtt > 100.0 {
            return Err(self.mistake(&["rtt"], "rtt must be at most 100 s, or TCP gives up"));
        }
        params.loss = self.parsed("loss")?.map_or(0.0, |Fraction(loss)| loss);
        if params.loss > 1.0 {
            return Err(self.mistake(&["loss"], "loss must be at most 100%"));
        }
        params.mtu = self.count("mtu", 128..=9000)?.or(preset.map(|link| link.mtu)).unwrap_or(1500);
        params.queue = self.count("queue", 1..=100_000)?.unwrap_or(1000);
        Ok(())
    }
}

/// Several times what the trial should take, so that only one that hangs meets it.
fn default_timeout(params: &Params) -> f64 {
    const HANDSHAKE_BYTES: f64 = 30e3;
    const SLOWEST_UNSHAPED: f64 = 40e6;
    let requests = f64::from(params.requests.unwrap_or(1));
    let bytes = f64::from(params.connections)
        * requests
        * (params.size.unwrap_or(0) as f64 + HANDSHAKE_BYTES);
    let segment = f64::from(params.mtu) - 52.0;
    let transfer = 8.0 * bytes * (segment + 66.0)
        / segment
        / params.rate.unwrap_or(f64::MAX).min(SLOWEST_UNSHAPED);
    let recovery = params.loss * (bytes / segment) * (params.rtt + 0.2);
    let queued = 8.0 * f64::from(params.queue) * (f64::from(params.mtu) + 14.0)
        / params.rate.unwrap_or(f64::MAX);
    let transfer = transfer + params.duration.map_or(0.0, |duration| duration + queued);
    let patience = if params.loss > 0.0 { 60.0 } else { 15.0 };
    (patience
        + 4.0 * (transfer + recovery)
        + requests * (30.0 * params.rtt + params.interval.unwrap_or(0.0)))
    .ceil()
    .min(1e7)
}
