//! What a plan took the product, its battery and its network to be.

use wiretoll_study::{Load, Params, PlanAnswer, PlanOption, Protocol, Traffic};
use wiretoll_units::show::{self, Dimension};

use super::words::{device_key, interval};

/// The keys that the operator or the site decides, and not the firmware.
const NETWORK_KEYS: [(&str, &str); 7] = [
    ("network.coverage", "Coverage"),
    ("network.tx_power", "Transmit power"),
    ("network.inactivity", "Inactivity timer"),
    ("network.drx_cycle", "Connected DRX cycle"),
    ("network.drx_on", "DRX on-duration"),
    ("network.drx_inactivity", "DRX inactivity timer"),
    ("network.dtim", "DTIM"),
];

pub struct Fact {
    pub subject: String,
    pub text: String,
}

fn fact(subject: impl Into<String>, text: impl Into<String>) -> Fact {
    Fact { subject: subject.into(), text: text.into() }
}

pub fn assumptions(answer: &PlanAnswer) -> Vec<Fact> {
    let product = &answer.product;
    let option = answer.favourite().or(answer.options.first());
    let mut facts = option.map(device_facts).unwrap_or_default();
    for traffic in &product.traffic {
        facts.push(fact(format!("Traffic: {}", traffic.name), traffic_phrase(traffic)));
    }
    for load in &product.loads {
        facts.push(fact(format!("Load: {}", load.name), load_phrase(load)));
    }
    if let Some(cap) = product.data_cap {
        let size = Dimension::Size.exact(cap as f64);
        facts.push(fact("Data cap", format!("{size} of IP bytes, both ways, in 30 days")));
    }
    if !product.require.is_empty() {
        let needs: Vec<_> = product.require.iter().map(|need| need.name()).collect();
        facts.push(fact("Required", needs.join(", ")));
    }
    if let Some(option) = option {
        facts.push(fact("Link", link_phrase(&option.params)));
        facts.extend(nat_facts(answer, option));
        for (key, subject) in NETWORK_KEYS {
            facts.extend(device_key(&option.params, key).map(|value| fact(subject, value)));
        }
    }
    facts
}

fn device_facts(option: &PlanOption) -> Vec<Fact> {
    const JOULES_IN_A_WATT_HOUR: f64 = 3600.0;
    let params = &option.params;
    let mut facts = Vec::from_iter(params.device.as_ref().map(|name| fact("Device", name)));
    if let Some(battery_j) = option.battery_j {
        let watt_hours = show::significant(battery_j / JOULES_IN_A_WATT_HOUR);
        let text = format!("{watt_hours} Wh ({}) can be drawn", show::joules(battery_j));
        facts.push(fact("Battery", text));
    }
    for key in params.device_keys.keys() {
        if key.starts_with("profile.") {
            facts.extend(device_key(params, key).map(|value| fact(key, value)));
        }
    }
    facts
}

fn traffic_phrase(traffic: &Traffic) -> String {
    let mut sizes = Vec::new();
    for (bytes, way) in [(traffic.up_bytes, "up"), (traffic.down_bytes, "down")] {
        if let Some(bytes) = bytes {
            sizes.push(format!("{} {way}", Dimension::Size.exact(bytes as f64)));
        }
    }
    format!("{} every {}", sizes.join(" and "), interval(traffic.every_s))
}

fn load_phrase(load: &Load) -> String {
    let mut parts = Vec::new();
    parts.extend(load.current_a.map(|current| Dimension::Current.exact(current)));
    parts.extend(load.power_w.map(|power| Dimension::Power.exact(power)));
    parts.extend(load.voltage_v.map(|volts| format!("at {volts} V")));
    parts.push(match (load.time_s, load.every_s) {
        (Some(time), Some(every)) => format!("for {} every {}", interval(time), interval(every)),
        _ => "all the time".into(),
    });
    parts.join(" ")
}

fn link_phrase(params: &Params) -> String {
    let mut parts = Vec::from_iter(params.link.clone());
    let mut rates = vec![(params.rate_up, " up"), (params.rate_down, " down")];
    if params.rate_up.is_none() && params.rate_down.is_none() {
        rates = vec![(params.rate, "")];
    }
    for (rate, way) in rates {
        parts.extend(rate.map(|rate| Dimension::Rate.show(rate) + way));
    }
    parts.push(format!("{} round trip", show::seconds(params.rtt)));
    parts.push(format!("{} loss", Dimension::Percent.exact(100.0 * params.loss)));
    parts.join(", ")
}

/// An option's `nat_timeout` is that of the transport which the NAT sees.
fn nat_facts(answer: &PlanAnswer, favourite: &PlanOption) -> Vec<Fact> {
    let transport = |params: &Params| {
        let is_in_datagrams = matches!(params.protocol, Some(Protocol::Coap | Protocol::Http3));
        if is_in_datagrams || params.is_tunnelled() { "UDP" } else { "TCP" }
    };
    let mut facts = Vec::new();
    for name in ["UDP", "TCP"] {
        let mut options = [favourite].into_iter().chain(&answer.options);
        if let Some(option) = options.find(|option| transport(&option.params) == name) {
            let timeout = option.params.nat_timeout.map_or("none".into(), interval);
            facts.push(fact(format!("NAT timeout for {name}"), timeout));
        }
    }
    facts
}
