//! From one choice of each key's typed values to a trial's parameters.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use wiretoll_units::show::{self, Dimension};
use wiretoll_units::{Bytes, Seconds, did_you_mean};

use crate::file::{FIGURE, Mistake, Place};
use crate::{LabKind, Params, Protocol};

/// The longest pause, stream or timer.
pub(crate) const MAX_TIME_S: f64 = 1e6;
const MAX_TIMEOUT_S: f64 = 1e7;
const MAX_REST_S: f64 = 3600.0;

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
                    .filter(|_| ["mtu", "datagram", "record"].contains(&key))?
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

    /// `range` is in seconds.
    pub fn time(&self, key: &str, range: RangeInclusive<f64>) -> Result<Option<f64>, Mistake> {
        let Some(Seconds(time)) = self.parsed(key)? else { return Ok(None) };
        if range.contains(&time) {
            return Ok(Some(time));
        }
        let message = format!(
            "{key}: {} is out of range; give {} to {} s ({})",
            self.text(key).unwrap_or_default(),
            Dimension::Time.exact(*range.start()),
            range.end(),
            show::seconds(*range.end())
        );
        Err(self.mistake(&[key], message))
    }

    pub fn flag(&self, key: &str) -> Result<bool, Mistake> {
        match self.text(key).map(str::to_lowercase).as_deref() {
            None | Some("false" | "no") => Ok(false),
            Some("true" | "yes") => Ok(true),
            Some(_) => Err(self.mistake(&[key], format!("{key} must be true or false"))),
        }
    }

    pub fn word(&self, key: &str, known: &[&'static str]) -> Result<Option<&'static str>, Mistake> {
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
    pub fn unless_none(&self, key: &str) -> Option<&str> {
        self.text(key)
            .filter(|text| !["none", "unlimited", "max"].contains(&text.to_lowercase().as_str()))
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Mistake> {
        self.unless_none(key).map_or(Ok(None), |_| self.parsed(key))
    }

    pub fn resolve(&self) -> Result<Params, Mistake> {
        let (lab, remote) = self.lab()?;
        let mut params = Params {
            lab,
            remote,
            listen: self.parsed("listen")?,
            device: self.unless_none("device").map(Into::into),
            meter: self.unless_none("meter").map(Into::into),
            repeats: self.count("repeats", 1..=1_000_000)?.unwrap_or(10),
            seed: self.count("seed", 0..=u32::MAX)?.unwrap_or(1).into(),
            ..Params::default()
        };
        let rest = self.time("rest", 0.0..=MAX_REST_S)?.unwrap_or(1.0);
        params.rest = params.meter.as_ref().map(|_| rest);
        crate::workload::resolve(self, &mut params)?;
        crate::links::resolve(self, &mut params)?;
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
        params.timeout = match self.time("timeout", 0.0..=MAX_TIMEOUT_S)? {
            Some(timeout) if timeout > 0.0 => timeout,
            Some(_) => return Err(self.mistake(&["timeout"], "timeout must be above zero")),
            None => default_timeout(&params),
        };
        Ok(params)
    }

    /// `ssh://` and `adb://` bring an address with them.
    fn lab(&self) -> Result<(LabKind, Option<String>), Mistake> {
        let (kind, remote) =
            match self.text("lab").and_then(|text| Some((text.split_once("://")?.0, text))) {
                Some((scheme, whole)) => (
                    scheme.parse().map_err(|why| self.mistake(&["lab"], format!("lab: {why}")))?,
                    Some(whole.into()),
                ),
                None => (self.parsed("lab")?.unwrap_or_default(), None),
            };
        if kind == LabKind::Imported
            || remote.is_some() != matches!(kind, LabKind::Ssh | LabKind::Adb)
        {
            return Err(self.mistake(
                &["lab"],
                "write a device as lab = \"ssh://user@host\" or \"adb://SERIAL\"",
            ));
        }
        Ok((kind, remote))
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
        / [params.rate, params.phone_rate].into_iter().flatten().fold(SLOWEST_UNSHAPED, f64::min);
    let recovery = params.loss * (bytes / segment) * (params.rtt + 0.2);
    let queued = 8.0 * f64::from(params.queue) * (f64::from(params.mtu) + 14.0)
        / params.rate.unwrap_or(f64::MAX);
    let transfer = transfer + params.duration.map_or(0.0, |duration| duration + queued);
    let is_unsure = params.loss > 0.0 || params.has_foreign_client() || params.lab.is_real();
    // CoAP gives up on a forgotten flow after 78 s, and waits a round trip for each block.
    let (silence, blocks) =
        if params.protocol == Some(Protocol::Coap) { (80.0, bytes / 512.0) } else { (1.0, 0.0) };
    let patience = if is_unsure { 60.0 } else { 15.0 }
        + params.nat_timeout.map_or(0.0, |_| requests * silence)
        + blocks * (params.rtt + 20.0 * params.loss);
    (patience
        + 4.0 * (transfer + recovery)
        + requests * (30.0 * params.rtt + params.interval.unwrap_or(0.0)))
    .ceil()
    .min(MAX_TIMEOUT_S)
}
