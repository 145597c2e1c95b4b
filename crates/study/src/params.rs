//! One trial's resolved keys. A key that does not apply to the trial is `None`.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_phases::{Key, Security, Suite};
use wiretoll_units::did_you_mean;
use wiretoll_units::show::Dimension;

/// Sizes are bytes, rates bits a second, times seconds, and `loss` a fraction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Params {
    pub workload: Workload,
    pub protocol: Option<Protocol>,
    pub size: Option<u64>,
    pub requests: Option<u32>,
    pub connections: u32,
    pub servers: Option<u32>,
    pub har: Option<PathBuf>,
    pub url: Option<String>,
    /// What a real server's certificate is checked against, if not the system's roots.
    pub ca: Option<PathBuf>,
    pub client: Option<Client>,
    pub command: Option<String>,
    pub nat_timeout: Option<f64>,
    pub keep_alive: Option<f64>,
    pub interval: Option<f64>,
    pub reconnect: Option<bool>,
    pub datagram: Option<u32>,
    /// Of payload. For a stream, `None` is `max`.
    pub send_rate: Option<f64>,
    pub duration: Option<f64>,
    pub security: Security,
    pub version: Option<Version>,
    pub cipher_suite: Option<String>,
    pub group: Option<String>,
    pub certificate: Option<Credential>,
    pub issuer: Option<Credential>,
    pub chain: Option<u32>,
    pub send_root: Option<bool>,
    /// The client first guesses a group that the server lacks.
    pub hello_retry: Option<bool>,
    /// The most that one TLS record carries.
    pub record: Option<u32>,
    pub mutual: Option<bool>,
    pub resume: Option<Resume>,
    pub stack: Option<String>,
    pub esp: Option<String>,
    pub mode: Option<Mode>,
    pub udp_encap: Option<bool>,
    pub ike: Option<Ike>,
    pub aes_ni: Option<bool>,
    pub cores: Option<u32>,
    /// A cpufreq governor's name, or a frequency.
    pub governor: Option<String>,
    pub accel: Option<Accel>,
    /// In a guest: whether its clock counts instructions. The lab decides this.
    pub counts_instructions: Option<bool>,
    /// `None` keeps only the headers of a bulk trial.
    pub keep: Option<Keep>,
    /// The case that this one is compared with, if not the first.
    pub baseline: Option<String>,
    pub link: Option<String>,
    pub rate: Option<f64>,
    pub rtt: f64,
    pub loss: f64,
    pub mtu: u32,
    pub queue: u32,
    pub via: Option<Via>,
    /// For a relay: the phone's profile, and its hop to the server.
    pub phone: Option<String>,
    pub phone_rate: Option<f64>,
    pub phone_rtt: Option<f64>,
    pub lab: LabKind,
    /// The whole `ssh://` or `adb://` address.
    pub remote: Option<String>,
    /// The address of this machine that a real device calls.
    pub listen: Option<IpAddr>,
    /// In an imported capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_address: Option<IpAddr>,
    pub device: Option<String>,
    pub meter: Option<String>,
    /// With a meter: the quiet time that is recorded before and after each trial.
    pub rest: Option<f64>,
    pub repeats: u32,
    pub seed: u64,
    pub timeout: f64,
    /// Figures of the device's profile that the study sets, as typed.
    #[serde(flatten)]
    pub figures: BTreeMap<String, serde_json::Value>,
}

impl Params {
    pub fn suite(&self) -> Option<&'static Suite> {
        Suite::by_name(self.cipher_suite.as_deref()?)
    }

    pub fn is_tunnelled(&self) -> bool {
        matches!(self.security, Security::Ipsec | Security::Wireguard)
    }

    /// The same without the emulated link.
    pub fn unshaped(&self) -> Self {
        Self {
            link: None,
            rate: None,
            rtt: 0.0,
            loss: 0.0,
            phone_rate: None,
            phone_rtt: self.phone_rtt.map(|_| 0.0),
            ..self.clone()
        }
    }

    pub fn negotiates(&self) -> bool {
        matches!(self.ike, Some(Ike::V1 | Ike::V2))
    }

    /// L2TP runs inside ESP's transport mode.
    pub fn esp_mode(&self) -> &'static str {
        if self.mode == Some(Mode::Tunnel) { "tunnel" } else { "transport" }
    }

    /// Whether the capture keeps only the start of large frames.
    pub fn keeps_headers_only(&self) -> bool {
        const BULK_BYTES: f64 = 10e6;
        let bodies = self.size.unwrap_or(0) as f64
            * f64::from(self.requests.unwrap_or(1))
            * f64::from(self.connections);
        let streamed = self.duration.map_or(0.0, |time| {
            time * self.send_rate.unwrap_or(f64::MAX).min(self.rate.unwrap_or(1e9)) / 8.0
        });
        self.keep.map_or(bodies + streamed >= BULK_BYTES, |keep| keep == Keep::Headers)
    }

    /// Each key that has a value, with that value as a person would write it.
    pub fn shown(&self) -> Vec<(String, String)> {
        let serde_json::Value::Object(fields) = serde_json::to_value(self).unwrap_or_default()
        else {
            return Vec::new();
        };
        let show =
            |key: &str, value: &serde_json::Value| match (key, value.as_f64(), value.as_str()) {
                ("loss", Some(number), _) => Dimension::Percent.exact(100.0 * number),
                (_, Some(number), _) if let Some(dimension) = Self::dimension(key) => {
                    dimension.exact(number)
                }
                (_, _, Some(text)) => text.into(),
                _ => value.to_string(),
            };
        fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), show(key, value)))
            .collect()
    }

    /// The value of a key that is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        serde_json::to_value(self).ok()?.get(key)?.as_f64()
    }

    pub fn dimension(key: &str) -> Option<Dimension> {
        match key {
            "size" | "datagram" | "record" => Some(Dimension::Size),
            "rate" | "send_rate" | "phone_rate" => Some(Dimension::Rate),
            "rtt" | "duration" | "interval" | "rest" | "timeout" | "phone_rtt" | "nat_timeout"
            | "keep_alive" => Some(Dimension::Time),
            _ => None,
        }
    }

    /// Why this set-up must not protect anything, if it is broken.
    pub fn weakness(&self) -> Option<&'static str> {
        let keys =
            [&self.certificate, &self.issuer].into_iter().flatten().filter_map(Credential::key);
        let group = self.group.as_deref().and_then(|group| group.parse().ok());
        let by_key =
            keys.chain(group).any(Key::is_short).then_some("its keys are below 112-bit strength");
        let by_version = self
            .version
            .is_some_and(|version| version < Version::V1_2)
            .then_some("TLS 1.0 and 1.1 are deprecated (RFC 8996)");
        let by_esp = self.esp.as_deref().and_then(crate::esp_weakness);
        self.suite().and_then(Suite::weakness).or(by_esp).or(by_key).or(by_version)
    }
}

/// Declares a key's set of words. The first is the default.
macro_rules! words {
    ($name:ident { $first:ident = $first_text:literal $(, $variant:ident = $text:literal)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            #[default]
            #[serde(rename = $first_text)]
            $first,
            $(#[serde(rename = $text)] $variant),*
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    Self::$first => $first_text,
                    $(Self::$variant => $text),*
                }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.to_lowercase().as_str() {
                    $first_text => Ok(Self::$first),
                    $($text => Ok(Self::$variant),)*
                    _ => Err(format!("\"{text}\" is not known; {}", did_you_mean(text, &[$first_text $(, $text)*]))),
                }
            }
        }
    };
}

words!(Workload { Get = "get", Post = "post", Handshake = "handshake", Stream = "stream", Page = "page", Command = "command" });
words!(Protocol { Http1 = "http/1.1", Http2 = "http/2", Http3 = "http/3", Mqtt = "mqtt", Coap = "coap" });
words!(Client { Builtin = "builtin", Chromium = "chromium" });
words!(Via { Direct = "direct", Relay = "relay" });
words!(Mode { Transport = "transport", Tunnel = "tunnel", L2tp = "l2tp" });
words!(Ike { None = "none", V1 = "v1", V2 = "v2" });
words!(Accel { None = "none", Kvm = "kvm" });
words!(Keep { Frames = "frames", Headers = "headers" });
words!(Version { V1_0 = "1.0", V1_1 = "1.1", V1_2 = "1.2", V1_3 = "1.3" });
words!(Resume { None = "none", Id = "id", Ticket = "ticket", ZeroRtt = "0-rtt" });
words!(LabKind { Auto = "auto", Kernel = "kernel", Embedded = "embedded", Guest = "guest", Host = "host", Ssh = "ssh", Adb = "adb", Imported = "imported" });

impl LabKind {
    /// Whether its traffic crosses a real network, and no emulated link.
    pub fn is_real(self) -> bool {
        matches!(self, Self::Host | Self::Ssh | Self::Adb | Self::Imported)
    }
}

/// What an end proves itself with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub enum Credential {
    /// A certificate that the lab makes for this kind of key.
    Key(Key),
    Psk,
    /// The user's PEM file: a private key and its chain.
    File(PathBuf),
}

const CURVES: [(&str, u16); 5] = [
    ("ecdsa-p192", 19),
    ("ecdsa-p224", 21),
    ("ecdsa-p256", 23),
    ("ecdsa-p384", 24),
    ("ecdsa-p521", 25),
];

impl Credential {
    pub fn key(&self) -> Option<Key> {
        if let Self::Key(key) = self { Some(*key) } else { None }
    }
}

impl FromStr for Credential {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase().replace('_', "-");
        if let Some((_, id)) =
            CURVES.into_iter().find(|(name, _)| *name == lower.replace("-p-", "-p"))
        {
            return Ok(Self::Key(Key::Curve(id)));
        }
        match lower.parse() {
            Ok(
                key @ (Key::Rsa(1024..=8192)
                | Key::Dsa(1024 | 2048 | 3072)
                | Key::Dh(1024 | 2048)
                | Key::MlDsa(44 | 65 | 87)
                | Key::Ed25519
                | Key::Ed448),
            ) => Ok(Self::Key(key)),
            _ if lower == "psk" => Ok(Self::Psk),
            _ if text.contains(['.', '/']) => Ok(Self::File(text.into())),
            _ => {
                let known = [
                    "ecdsa-p256",
                    "ecdsa-p384",
                    "rsa-2048",
                    "rsa-4096",
                    "dsa-1024",
                    "ed25519",
                    "ml-dsa-44",
                    "ml-dsa-65",
                    "ml-dsa-87",
                    "psk",
                ];
                Err(format!(
                    "\"{text}\" is neither a kind of key nor a PEM file; {}",
                    did_you_mean(text, &known)
                ))
            }
        }
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(Key::Curve(id))
                if let Some((name, _)) = CURVES.iter().find(|curve| curve.1 == *id) =>
            {
                out.write_str(name)
            }
            Self::Key(key) => key.fmt(out),
            Self::Psk => out.write_str("psk"),
            Self::File(path) => path.display().fmt(out),
        }
    }
}

impl From<Credential> for String {
    fn from(credential: Credential) -> Self {
        credential.to_string()
    }
}

impl TryFrom<String> for Credential {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
