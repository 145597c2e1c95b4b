//! A plan's keys in an engineer's words.

use serde_json::Value;
use wiretoll_phases::Security;
use wiretoll_study::{CAUSES, Params, Protects, Protocol};
use wiretoll_units::show::Dimension;

/// A time that somebody chose, in the largest unit that leaves it whole: `90 s`, `24 h`, `7 days`.
pub fn interval(seconds: f64) -> String {
    const DAY_S: f64 = 86_400.0;
    if seconds > DAY_S && seconds % DAY_S == 0.0 {
        return format!("{} days", seconds / DAY_S);
    }
    for (size_s, name) in [(3600.0, "h"), (60.0, "min")] {
        if seconds >= size_s && seconds % size_s == 0.0 {
            return format!("{} {name}", seconds / size_s);
        }
    }
    if seconds < 1.0 {
        return Dimension::Time.exact(seconds);
    }
    format!("{} s", (1000.0 * seconds).round() / 1000.0)
}

/// Such as `CoAP over DTLS 1.2`.
pub fn protocols(params: &Params) -> String {
    let application = match params.protocol.unwrap_or_default() {
        Protocol::Http1 => "HTTP/1.1",
        Protocol::Http2 => "HTTP/2",
        Protocol::Http3 => "HTTP/3",
        Protocol::Mqtt => "MQTT",
        Protocol::Coap => "CoAP",
    };
    let name = params.security.name().to_uppercase();
    let version = params.version.map(|it| format!(" {}", it.name())).unwrap_or_default();
    match params.security {
        Security::None => format!("plain {application}"),
        Security::Unknown => application.into(),
        _ if params.protocol == Some(Protocol::Http3) && params.version.is_some() => {
            format!("{application} over QUIC")
        }
        Security::Tls | Security::Dtls => format!("{application} over {name}{version}"),
        Security::Ipsec => format!("{application} in IPsec ESP"),
        Security::Wireguard => format!("{application} in WireGuard"),
        _ => format!("{application} with {name}"),
    }
}

pub const PROTECTS_LEGEND: &str = "FS is forward secrecy, and PQ a post-quantum key exchange. With \
    mutual, the device proves who it is too. With reachable, the server can speak first.";

pub fn protects(protects: Protects) -> String {
    let all = [
        (!protects.encrypted, "not encrypted"),
        (protects.forward_secrecy, "FS"),
        (protects.mutual, "mutual"),
        (protects.post_quantum, "PQ"),
        (protects.reachable, "reachable"),
    ];
    let words: Vec<_> = all.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
    if words.is_empty() { "encrypted, no more".into() } else { words.join(", ") }
}

pub fn is_load(cause: &str) -> bool {
    !CAUSES.contains(&cause)
}

/// A load keeps its own name.
pub fn cause(key: &str) -> &str {
    match key {
        "wake" => "waking",
        "tail" => "radio tail",
        "self_discharge" => "self-discharge",
        other => other,
    }
}

/// The value of `sleep`, or of a `network.*` or `profile.*` key.
pub fn device_key(params: &Params, key: &str) -> Option<String> {
    let text = match params.device_keys.get(key)? {
        Value::String(text) => text.clone(),
        Value::Number(dbm) if key == "network.tx_power" => format!("{} dBm", dbm.as_f64()?),
        Value::Number(time) if Params::dimension(key).is_some() => interval(time.as_f64()?),
        other => other.to_string(),
    };
    Some(text)
}

/// `a`, `a and b`, or `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_whole_in_its_unit() {
        let seconds = [0.32, 81.92, 100.0, 900.0, 5400.0, 86_400.0, 7_776_000.0];
        let words = ["320 ms", "81.92 s", "100 s", "15 min", "90 min", "24 h", "90 days"];
        assert_eq!(seconds.map(interval), words);
    }
}
