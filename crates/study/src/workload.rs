//! The keys that say what a trial's client does, with which protocol, and to which server.

use url::Url;
use wiretoll_phases::Security;
use wiretoll_units::{BitRate, Bytes};

use crate::file::Mistake;
use crate::resolve::{Choice, MAX_TIME_S};
use crate::{Client, LabKind, Params, Protocol, WebPage, Workload};

const MAX_BODY_BYTES: u64 = 100_000_000_000;
const SHORTEST_STREAM_S: f64 = 0.001;
pub(crate) const MAX_CONNECTIONS: u32 = 64;
/// Each scheme without security, and its counterpart.
const SCHEMES: [(&str, &str, Protocol); 3] = [
    ("http", "https", Protocol::Http1),
    ("mqtt", "mqtts", Protocol::Mqtt),
    ("coap", "coaps", Protocol::Coap),
];

impl Params {
    pub fn scheme(&self) -> &'static str {
        let own =
            SCHEMES.iter().find(|scheme| Some(scheme.2) == self.protocol).unwrap_or(&SCHEMES[0]);
        if self.has_handshake() { own.1 } else { own.0 }
    }

    pub fn standard_port(&self) -> u16 {
        match self.scheme() {
            _ if self.workload == Workload::Stream => 5001,
            "https" => 443,
            "mqtt" => 1883,
            "mqtts" => 8883,
            "coap" => 5683,
            "coaps" => 5684,
            _ => 80,
        }
    }

    /// Whether TLS, DTLS or QUIC protects it.
    pub fn has_handshake(&self) -> bool {
        matches!(self.security, Security::Tls | Security::Dtls)
    }

    pub fn uses_udp(&self) -> bool {
        self.workload == Workload::Stream
            || matches!(self.protocol, Some(Protocol::Http3 | Protocol::Coap))
    }

    /// Whether the client is a program that wiretoll does not steer.
    pub fn has_foreign_client(&self) -> bool {
        self.workload == Workload::Command || self.client == Some(Client::Chromium)
    }

    pub fn site(&self) -> Option<Url> {
        self.url.as_deref()?.parse().ok()
    }
}

pub(crate) fn resolve(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    let implied = [("command", Workload::Command), ("har", Workload::Page)]
        .into_iter()
        .find(|(key, _)| choice.text(key).is_some());
    params.workload =
        choice.parsed("workload")?.or(implied.map(|(_, workload)| workload)).unwrap_or_default();
    let url = choice.optional::<Url>("url")?;
    let protocol = protocol(choice, params, url.as_ref())?;
    let servers = choice.count("servers", 1..=MAX_CONNECTIONS)?.unwrap_or(1);
    params.connections =
        choice.count("connections", 1..=MAX_CONNECTIONS)?.unwrap_or(1).max(servers);
    let size = choice.parsed("size")?.map_or(100_000, |Bytes(size)| size);
    let (largest, limit) = match protocol {
        Protocol::Coap => (250_000, "250 kB for coap"),
        Protocol::Mqtt => (100_000_000, "100 MB for mqtt"),
        _ => (MAX_BODY_BYTES, "100 GB"),
    };
    if size > largest {
        return Err(choice.mistake(&["size"], format!("size is over {limit}; use a smaller body")));
    }
    let requests = choice.count("requests", 1..=100_000)?.unwrap_or(1);
    let interval = choice.time("interval", 0.0..=MAX_TIME_S)?.unwrap_or(0.0);
    let (reconnect, client) = (choice.flag("reconnect")?, choice.parsed("client")?);
    let datagram = choice.count("datagram", 1..=65_000)?.unwrap_or(1024);
    let send_rate = choice.optional("send_rate")?.map(|BitRate(rate)| rate);
    if send_rate.is_some_and(|rate| rate < 1.0) {
        return Err(
            choice.mistake(&["send_rate"], "send_rate must be at least 1 bit/s, or \"max\"")
        );
    }
    let duration = choice.time("duration", SHORTEST_STREAM_S..=MAX_TIME_S)?.unwrap_or(5.0);
    (params.protocol, params.size, params.servers) = (Some(protocol), Some(size), Some(servers));
    match params.workload {
        Workload::Stream => {
            (params.datagram, params.send_rate, params.duration) =
                (Some(datagram), send_rate, Some(duration));
            (params.protocol, params.size, params.servers, params.connections) =
                (None, None, None, 1);
        }
        Workload::Handshake => {
            (params.protocol, params.size) =
                (params.protocol.filter(|_| protocol != Protocol::Http1), None)
        }
        Workload::Get | Workload::Post => {
            (params.requests, params.reconnect) = (Some(requests), Some(reconnect && requests > 1));
            params.interval = Some(if requests > 1 { interval } else { 0.0 });
        }
        Workload::Page => {
            (params.requests, params.client) = (Some(requests), Some(client.unwrap_or_default()));
            page(choice, params)?;
        }
        Workload::Command => {
            let missing = || {
                choice.mistake(&["workload"], "workload = \"command\" needs the program; add command = \"curl $WIRETOLL_URL\"")
            };
            params.command = Some(
                choice
                    .text("command")
                    .filter(|command| !command.is_empty())
                    .ok_or_else(missing)?
                    .into(),
            );
        }
    }
    if params.is_tunnelled() && params.servers > Some(1) {
        return Err(
            choice.mistake(&["servers", "har"], "a tunnel reaches one server; set servers = 1")
        );
    }
    url.map_or(Ok(()), |url| site(choice, params, url))
}

/// Also settles `security`, since each can imply the other.
fn protocol(choice: &Choice, params: &mut Params, url: Option<&Url>) -> Result<Protocol, Mistake> {
    let scheme = url.map(|url| {
        let known = SCHEMES
            .iter()
            .find(|scheme| [scheme.0, scheme.1].contains(&url.scheme()) && url.has_host());
        known.ok_or_else(|| {
            choice.mistake(
                &["url"],
                "url must start with http://, https://, mqtt(s):// or coap(s)://",
            )
        })
    });
    let word = choice.word("security", &crate::keys::SECURITIES)?;
    let security = Security::ALL.into_iter().find(|kind| Some(kind.name()) == word);
    let implied = scheme
        .transpose()?
        .map(|scheme| scheme.2)
        .or((security == Some(Security::Dtls)).then_some(Protocol::Coap));
    let protocol = choice.parsed("protocol")?.or(implied).unwrap_or_default();
    let own = if protocol == Protocol::Coap { Security::Dtls } else { Security::Tls };
    let is_implied =
        protocol == Protocol::Http3 || url.is_some_and(|url| url.scheme().ends_with('s'));
    params.security = security.unwrap_or(if is_implied { own } else { Security::None });
    let problem = if params.workload == Workload::Stream && params.has_handshake() {
        "TLS and DTLS do not carry the UDP stream; use ipsec or wireguard, or another workload"
            .into()
    } else if (params.has_handshake() || protocol == Protocol::Http3) && params.security != own {
        format!(
            "{} does not run with security = \"{}\"; use \"{}\"",
            protocol.name(),
            params.security.name(),
            own.name()
        )
    } else {
        return Ok(protocol);
    };
    Err(choice.mistake(&["security", "protocol"], problem))
}

fn page(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    let protocol = params.protocol.unwrap_or_default();
    let is_spoken = matches!(protocol, Protocol::Http1 | Protocol::Http3) || params.has_handshake();
    if matches!(protocol, Protocol::Mqtt | Protocol::Coap)
        || (params.has_foreign_client() && !is_spoken)
    {
        return Err(choice.mistake(
            &["protocol"],
            "a page is loaded over HTTP, and by Chromium over http/2 only with TLS; use http/1.1",
        ));
    }
    let Some(name) = choice.unless_none("har") else { return Ok(()) };
    let path = choice.folder.join(name);
    params.har = Some(std::path::absolute(&path).unwrap_or(path));
    params.connections = choice.count("connections", 1..=MAX_CONNECTIONS)?.unwrap_or(0);
    let page =
        WebPage::of(params).map_err(|why| choice.mistake(&["har"], format!("har: {why}")))?;
    (params.size, params.servers) = (Some(page.bytes()), Some(page.servers()));
    (params.connections, params.requests) = (page.lanes.len() as u32, None);
    Ok(())
}

/// `security` picks the scheme, so that one `url` serves a study's plain and protected cases.
fn site(choice: &Choice, params: &mut Params, url: Url) -> Result<(), Mistake> {
    if params.lab == LabKind::Auto {
        params.lab = LabKind::Host;
    }
    if !params.lab.is_real() || params.har.is_some() || params.workload == Workload::Stream {
        return Err(choice.mistake(&["url"], "url is a real server's, for get, post, handshake, page and command; set lab = \"host\", and leave har out"));
    }
    let port = url
        .port()
        .filter(|_| url.scheme() == params.scheme())
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    params.url = Some(format!(
        "{}://{}{port}{}",
        params.scheme(),
        url.host_str().unwrap_or_default(),
        &url[url::Position::BeforePath..]
    ));
    (params.size, params.servers) =
        (params.size.filter(|_| params.workload == Workload::Post), Some(1));
    params.ca = choice
        .text("ca")
        .map(|name| choice.folder.join(name))
        .map(|path| std::path::absolute(&path).unwrap_or(path));
    Ok(())
}
