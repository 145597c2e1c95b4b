//! The keys whose value is one of a few words.

/// Declares a key's set of words. The first is the default.
macro_rules! words {
    (
        $name:ident {
            $first:ident = $first_text:literal $(, $variant:ident = $text:literal)* $(,)?
        }
    ) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            #[default]
            #[serde(rename = $first_text)]
            $first,
            $(#[serde(rename = $text)] $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[Self::$first $(, Self::$variant)*];
            pub const NAMES: &[&str] = &[$first_text $(, $text)*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let lower = text.to_lowercase();
                Self::ALL.iter().copied().find(|word| word.name() == lower).ok_or_else(|| {
                    let remedy = wiretoll_units::did_you_mean(text, Self::NAMES);
                    format!("\"{text}\" is not known; {remedy}")
                })
            }
        }
    };
}
pub(super) use words;

words!(Workload {
    Get = "get",
    Post = "post",
    Handshake = "handshake",
    Stream = "stream",
    Page = "page",
    Command = "command",
});
words!(Protocol {
    Http1 = "http/1.1",
    Http2 = "http/2",
    Http3 = "http/3",
    Mqtt = "mqtt",
    Coap = "coap",
});
words!(Library {
    Openssl = "openssl",
    Rustls = "rustls",
    Mbedtls = "mbedtls",
    External = "external",
});
words!(Client { Builtin = "builtin", Chromium = "chromium" });
words!(Via { Direct = "direct", Relay = "relay" });
words!(Mode { Transport = "transport", Tunnel = "tunnel", L2tp = "l2tp" });
words!(Ike { None = "none", V1 = "v1", V2 = "v2" });
words!(Accel { None = "none", Kvm = "kvm" });
words!(Keep { Frames = "frames", Headers = "headers" });
words!(Version { V1_0 = "1.0", V1_1 = "1.1", V1_2 = "1.2", V1_3 = "1.3" });
words!(Qos { AtMostOnce = "0", AtLeastOnce = "1", ExactlyOnce = "2" });
words!(Resume { None = "none", Id = "id", Ticket = "ticket", ZeroRtt = "0-rtt" });
words!(Failure {
    None = "none",
    Untrusted = "untrusted",
    Mismatch = "mismatch",
    Refused = "refused",
    Unreachable = "unreachable",
    Silent = "silent",
    Lookup = "lookup",
    Login = "login",
});
words!(Need {
    ForwardSecrecy = "forward-secrecy",
    Mutual = "mutual",
    PostQuantum = "post-quantum",
    Reachable = "reachable",
});
