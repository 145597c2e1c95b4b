//! Every key of a study, and the JSON Schema that editors complete a study from.

use schemars::JsonSchema;
use serde_json::{Value, json};
use wiretoll_units::{BitRate, Bytes, Seconds};

use crate::{Accel, Client, FORMAT, Ike, Keep, LINKS, Mode, Protocol, Resume, Via, Workload};

/// A key, what one of its values looks like, and what it is for.
type Key = (&'static str, fn() -> Value, &'static str);

fn of<T: JsonSchema>() -> Value {
    T::json_schema(&mut schemars::SchemaGenerator::default()).to_value()
}

fn or_off<T: JsonSchema>() -> Value {
    json!({ "anyOf": [of::<T>(), { "enum": ["none", "max", "unlimited"] }] })
}

/// Some are read from a number or from text, such as `mtu = "1500 B"`.
fn loose() -> Value {
    json!({ "type": ["string", "number"] })
}

fn count() -> Value {
    json!({ "type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]" })
}

fn flag() -> Value {
    json!({ "enum": [true, false, "true", "false"] })
}

pub(crate) const KEYS: &[Key] = &[
    ("workload", of::<Workload>, "what the client does"),
    ("protocol", of::<Protocol>, "the application's protocol"),
    ("size", of::<Bytes>, "the body of each request, or a whole page"),
    ("requests", count, "requests on each connection"),
    ("connections", count, "parallel connections"),
    ("servers", count, "hosts, each with its own address and certificate"),
    ("interval", of::<Seconds>, "the pause between requests"),
    ("reconnect", flag, "a new connection for each request"),
    ("nat_timeout", or_off::<Seconds>, "the silence after which the path forgets a flow"),
    ("keep_alive", or_off::<Seconds>, "the silence after which the client pings"),
    ("har", of::<String>, "a browser's recording of the page"),
    ("url", of::<String>, "a real server"),
    ("ca", of::<String>, "the PEM file of that server's CA"),
    ("client", of::<Client>, "who loads a page"),
    ("command", of::<String>, "your own client, as one shell line"),
    ("datagram", count, "a stream's UDP payload bytes"),
    ("send_rate", or_off::<BitRate>, "a stream's payload rate"),
    ("duration", of::<Seconds>, "a stream's length"),
    // From here to `link` stand the keys of `is_security_key`.
    ("security", || json!({ "enum": SECURITIES }), "what protects the traffic"),
    ("version", loose, "of TLS: 1.0 to 1.3"),
    ("cipher_suite", of::<String>, "an IANA or OpenSSL name"),
    ("group", of::<String>, "the key exchange, like x25519 or X25519MLKEM768"),
    ("certificate", of::<String>, "a kind of key like ecdsa-p256 or rsa-2048, psk, or a PEM file"),
    ("issuer", of::<String>, "the CAs' kind of key"),
    ("chain", count, "certificates sent"),
    ("send_root", flag, "send the root too"),
    ("hello_retry", flag, "the client first guesses the wrong group"),
    ("record", count, "the most bytes in one TLS record"),
    ("mutual", flag, "the client has a certificate too"),
    ("resume", of::<Resume>, "how sessions are resumed"),
    ("stack", of::<String>, "openssl, rustls, mbedtls, or an OpenSSL installation's path"),
    ("esp", of::<String>, "a strongSwan proposal, like aes128gcm16"),
    ("mode", of::<Mode>, "of IPsec"),
    ("udp_encap", flag, "ESP inside UDP"),
    ("ike", of::<Ike>, "how ESP's keys are agreed"),
    (
        "link",
        || json!({ "enum": LINKS.iter().map(|link| link.name).chain(["none"]).collect::<Vec<_>>() }),
        "a preset for the next five",
    ),
    ("rate", or_off::<BitRate>, "of frame bits"),
    ("rtt", of::<Seconds>, "the round trip"),
    ("loss", loose, "the share of frames lost each way, like 1%"),
    ("mtu", count, "the largest IP packet"),
    ("queue", count, "frames that may wait"),
    ("via", of::<Via>, "through a phone, or not"),
    ("phone", of::<String>, "that phone's profile"),
    ("aes_ni", flag, "whether the guest's CPU has AES-NI"),
    ("cores", count, "the client's cores"),
    ("governor", of::<String>, "a cpufreq governor, or a frequency"),
    ("accel", of::<Accel>, "hardware acceleration for the guest"),
    ("lab", of::<String>, "auto, kernel, embedded, guest, host, ssh://HOST or adb://SERIAL"),
    ("listen", of::<String>, "this machine's address, for a real device to call"),
    ("keep", of::<Keep>, "what the capture keeps of large frames"),
    ("device", of::<String>, "a profile's name or file"),
    ("meter", of::<String>, "rapl, hwmon, power_supply, or a command that prints samples"),
    ("rest", of::<Seconds>, "the quiet time that a meter records around each trial"),
    ("baseline", of::<String>, "the case that this one is compared with"),
    ("repeats", count, "trials of each case"),
    ("seed", count, "decides the order of trials and the lost frames"),
    ("timeout", of::<Seconds>, "after which a trial fails"),
];

/// Whether a key only says how a trial is secured.
pub fn is_security_key(key: &str) -> bool {
    let names = KEYS.iter().map(|key| key.0);
    names
        .skip_while(|name| *name != "security")
        .take_while(|name| *name != "link")
        .any(|name| name == key)
}

pub(crate) const SECURITIES: [&str; 5] = ["none", "tls", "dtls", "ipsec", "wireguard"];

pub fn study_schema() -> Value {
    let describe = |(name, one, meaning): &Key| {
        (
            *name,
            json!({ "description": meaning, "anyOf": [one(), { "type": "array", "minItems": 1, "items": one() }] }),
        )
    };
    let mut properties: Value = KEYS.iter().map(describe).collect();
    (properties["name"], properties["profile"]) = (
        of::<String>(),
        json!({ "type": "object", "description": "figures of the device's profile" }),
    );
    let case = json!({ "type": "object", "properties": properties, "patternProperties": { "^profile\\.": {} }, "additionalProperties": false });
    let mut study = case.clone();
    (study["$schema"], study["title"]) =
        ("https://json-schema.org/draft/2020-12/schema".into(), "A wiretoll study".into());
    let head = [
        ("format", json!({ "type": "integer", "minimum": 1, "maximum": FORMAT })),
        ("description", of::<String>()),
        ("published", json!({ "type": "array", "items": of::<crate::Published>() })),
        ("case", json!({ "type": "array", "items": case })),
    ];
    head.into_iter().for_each(|(name, schema)| study["properties"][name] = schema);
    study
}
