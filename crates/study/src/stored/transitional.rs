//! What the lab asks of the flat keys, until it takes a spec.

use url::Url;
use wiretoll_phases::Security;

use super::params::Params;
use crate::page::WebPage;
use crate::spec::{Client, Keep, Mode, Protocol, Scheme, Workload};

impl Params {
    pub fn scheme(&self) -> &'static str {
        Scheme::of(self.protocol.unwrap_or_default()).name(self.has_handshake())
    }

    pub fn standard_port(&self) -> u16 {
        if self.workload == Workload::Stream {
            return 5001;
        }
        Scheme::of(self.protocol.unwrap_or_default()).port(self.has_handshake())
    }

    pub fn has_handshake(&self) -> bool {
        matches!(self.security, Security::Tls | Security::Dtls)
    }

    pub fn uses_udp(&self) -> bool {
        self.workload == Workload::Stream
            || matches!(self.protocol, Some(Protocol::Http3 | Protocol::Coap))
    }

    pub fn has_foreign_client(&self) -> bool {
        self.workload == Workload::Command || self.client == Some(Client::Chromium)
    }

    pub fn site(&self) -> Option<Url> {
        self.url.as_deref()?.parse().ok()
    }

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

    pub fn esp_mode(&self) -> &'static str {
        if self.mode == Some(Mode::Tunnel) { "tunnel" } else { "transport" }
    }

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
}

impl WebPage {
    pub fn of(params: &Params) -> Result<Self, String> {
        match &params.har {
            Some(path) => Self::from_har_file(path, params.connections),
            None => Ok(Self::even(
                params.size.unwrap_or(0),
                params.connections,
                params.requests.unwrap_or(1),
                params.servers.unwrap_or(1),
            )),
        }
    }
}
