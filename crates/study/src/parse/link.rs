//! The keys that shape a hop: its rates, delay and loss.

use std::ops::RangeInclusive;

use wiretoll_device::Coverage;
use wiretoll_units::show::Dimension;
use wiretoll_units::{BitRate, Fraction, Seconds};

use super::choice::Choice;
use super::keys::link_names;
use super::mistake::Mistake;
use crate::spec::{LINKS, Link, Preset, Rates, Relay};

const SLOWEST_BPS: f64 = 100.0;
const LONGEST_RTT_S: f64 = 100.0;
const LARGEST_JITTER_S: f64 = 50.0;
const LOSS_BURSTS: RangeInclusive<f64> = 1.0..=1000.0;
const MTUS: RangeInclusive<u32> = 128..=9000;
const LONGEST_QUEUE: u32 = 100_000;
const DEFAULT_PHONE: &str = "wifi-phone";

pub(super) fn preset(choice: &Choice) -> Result<Option<&'static Preset>, Mistake> {
    let name = choice.word("link", &link_names())?;
    Ok(LINKS.iter().find(|preset| Some(preset.name) == name))
}

pub(super) fn link(choice: &Choice, coverage: Coverage) -> Result<Link, Mistake> {
    let mut link = Link::default();
    if let Some(preset) = preset(choice)? {
        take_speed(&mut link, preset, coverage);
        link.mtu = preset.mtu;
    }
    read_rates(choice, &mut link)?;
    if let Some(Seconds(rtt_s)) = choice.parsed("rtt")? {
        link.rtt_s = rtt_s;
    }
    if link.rtt_s > LONGEST_RTT_S {
        let message = format!("rtt must be at most {LONGEST_RTT_S} s, or TCP gives up");
        return Err(choice.mistake(&["rtt"], message));
    }
    link.jitter_s = choice.time("jitter", 0.0..=LARGEST_JITTER_S)?.unwrap_or(link.jitter_s);
    read_loss(choice, &mut link)?;
    link.mtu = choice.count("mtu", MTUS)?.unwrap_or(link.mtu);
    link.queue = choice.count("queue", 1..=LONGEST_QUEUE)?.unwrap_or(link.queue);
    Ok(link)
}

fn read_rates(choice: &Choice, link: &mut Link) -> Result<(), Mistake> {
    if choice.has("rate") {
        link.rate_bps = rate_bps(choice, "rate", None)?;
        link.own_rates = None;
    }
    if !choice.has("rate_up") && !choice.has("rate_down") {
        return Ok(());
    }
    let up_bps = rate_bps(choice, "rate_up", link.rates().up_bps)?;
    let down_bps = rate_bps(choice, "rate_down", link.rates().down_bps)?;
    if up_bps.is_none() && down_bps.is_none() {
        link.rate_bps = None;
        link.own_rates = None;
    } else {
        link.own_rates = Some(Rates { up_bps, down_bps });
    }
    Ok(())
}

/// `None` is no limit.
fn rate_bps(choice: &Choice, key: &str, default: Option<f64>) -> Result<Option<f64>, Mistake> {
    if !choice.has(key) {
        return Ok(default);
    }
    let rate_bps = choice.optional(key)?.map(|BitRate(rate)| rate);
    if rate_bps.is_some_and(|rate| rate < SLOWEST_BPS) {
        let message =
            format!("{key} must be at least {SLOWEST_BPS} bit/s, or \"none\" for no limit");
        return Err(choice.mistake(&[key], message));
    }
    Ok(rate_bps)
}

fn read_loss(choice: &Choice, link: &mut Link) -> Result<(), Mistake> {
    if let Some(Fraction(loss)) = choice.parsed("loss")? {
        link.loss = loss;
    }
    if link.loss > 1.0 {
        return Err(choice.mistake(&["loss"], "loss must be at most 100%"));
    }
    let Some(burst) = choice.read("loss_burst", loss_burst)? else { return Ok(()) };
    // At least one frame arrives between two runs.
    let most_loss = burst / (burst + 1.0);
    if burst > 1.0 && link.loss > most_loss {
        let message = format!(
            "loss_burst: runs of {burst} lost frames make a loss of at most {}; lower loss, or \
             raise loss_burst",
            Dimension::Percent.exact((1000.0 * most_loss).floor() / 10.0)
        );
        return Err(choice.mistake(&["loss_burst"], message));
    }
    link.loss_burst = burst;
    Ok(())
}

fn loss_burst(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(burst) if LOSS_BURSTS.contains(&burst) => Ok(burst),
        _ => Err(format!(
            "loss_burst must be a number of frames from {} to {}, like 3 or 2.5",
            LOSS_BURSTS.start(),
            LOSS_BURSTS.end()
        )),
    }
}

fn take_speed(link: &mut Link, preset: &Preset, coverage: Coverage) {
    let rates = preset.rates_bps(coverage);
    link.preset = Some(preset.name.into());
    link.rate_bps = Some(rates.server);
    if rates.client != rates.server {
        link.own_rates = Some(Rates { up_bps: Some(rates.client), down_bps: Some(rates.server) });
    }
    link.rtt_s = preset.rtt_s;
}

/// A Bluetooth `link` is the device's hop. Any other is the phone's, and the device's becomes
/// Bluetooth.
pub(super) fn relay(choice: &Choice, link: &mut Link) -> Relay {
    let mut relay = Relay {
        phone: choice.text("phone").unwrap_or(DEFAULT_PHONE).into(),
        rate_bps: Some(Preset::WIFI.rates_bps(Coverage::Good).server),
        own_rates: None,
        rtt_s: Preset::WIFI.rtt_s,
        jitter_s: 0.0,
    };
    if Preset::is_bluetooth(link.preset.as_deref()) {
        return relay;
    }
    if ["link", "rate", "rate_up", "rate_down", "rtt"].iter().any(|key| choice.has(key)) {
        relay.rate_bps = link.rate_bps;
        relay.rtt_s = link.rtt_s;
    }
    relay.own_rates = link.own_rates.take();
    relay.jitter_s = std::mem::take(&mut link.jitter_s);
    take_speed(link, &Preset::BLUETOOTH, Coverage::Good);
    relay
}
