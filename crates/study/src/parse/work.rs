//! The keys that say what a trial's client does, with which protocol, and to which server.

use url::Url;
use wiretoll_phases::Security;
use wiretoll_units::{BitRate, Bytes};

use super::choice::{Choice, MAX_TIME_S};
use super::keys::SECURITIES;
use super::mistake::Mistake;
use crate::page::WebPage;
use crate::spec::{
    COAP_MOST_BLOCKS, Calls, Client, Faults, LabKind, MAX_CONNECTIONS, Objects, OwnClient,
    PageLoad, Place, Protocol, Qos, SCHEMES, Scheme, Stream, Target, Transfer, Work, Workload,
    coap_block_bytes,
};

const DEFAULT_SIZE: u64 = 100_000;
const MAX_REQUESTS: u32 = 100_000;
const DEFAULT_DATAGRAM: u32 = 1024;
const MAX_DATAGRAM: u32 = 65_000;
const DEFAULT_STREAM_S: f64 = 5.0;
const SHORTEST_STREAM_S: f64 = 0.001;

/// Also settles the kind of security, which the protocol can imply. A `url` moves the trial from
/// the automatic lab to the host.
pub(super) fn resolve(choice: &Choice, place: &mut Place) -> Result<(Work, Security), Mistake> {
    let workload = workload(choice)?;
    let url = choice.optional::<Url>("url")?;
    let (protocol, security) = protocol_and_security(choice, workload, url.as_ref())?;
    let servers = choice.count("servers", 1..=MAX_CONNECTIONS)?.unwrap_or(1);
    let connections = choice.count("connections", 1..=MAX_CONNECTIONS)?.unwrap_or(1).max(servers);
    let dns = choice.flag("dns")?;
    let calls = Calls { protocol, connections, target: Target::Lab { servers }, dns };
    let size = Some(size(choice, protocol)?);
    let transfer = transfer(choice, workload, &calls, size)?;
    let client = choice.parsed("client")?.unwrap_or_default();
    let stream = stream(choice)?;

    let mut work = match workload {
        Workload::Get => Work::Get(transfer),
        Workload::Post => Work::Post(transfer),
        Workload::Handshake => Work::Handshake(calls),
        Workload::Stream => Work::Stream(stream),
        Workload::Page => {
            let objects = Objects::Even { requests: transfer.requests };
            Work::Page(page(choice, PageLoad { calls, size, objects, client }, security)?)
        }
        Workload::Command => Work::Command(OwnClient { calls, size, command: command(choice)? }),
    };
    if is_tunnel(security) && work.servers() > 1 {
        let remedy = "a tunnel reaches one server; set servers = 1";
        return Err(choice.mistake(&["servers", "har"], remedy));
    }
    if let Some(url) = url {
        if place.lab == LabKind::Auto {
            place.lab = LabKind::Host;
        }
        call_real_server(choice, &mut work, place, real_target(choice, &url, protocol, security))?;
    }
    Ok((work, security))
}

pub(super) fn is_tunnel(security: Security) -> bool {
    matches!(security, Security::Ipsec | Security::Wireguard)
}

fn has_handshake(security: Security) -> bool {
    matches!(security, Security::Tls | Security::Dtls)
}

fn workload(choice: &Choice) -> Result<Workload, Mistake> {
    Ok(match choice.parsed("workload")? {
        Some(workload) => workload,
        None if choice.has("command") => Workload::Command,
        None if choice.has("har") => Workload::Page,
        None => Workload::default(),
    })
}

/// Each can imply the other, and a URL both.
fn protocol_and_security(
    choice: &Choice,
    workload: Workload,
    url: Option<&Url>,
) -> Result<(Protocol, Security), Mistake> {
    let word = choice.word("security", &SECURITIES)?;
    let asked = Security::ALL.into_iter().find(|kind| Some(kind.name()) == word);
    let implied = match url {
        Some(url) => scheme_of(choice, url)?.protocol,
        None if matches!(asked, Some(Security::Dtls | Security::Oscore)) => Protocol::Coap,
        None => Protocol::default(),
    };
    let protocol = choice.parsed("protocol")?.unwrap_or(implied);
    let own = if protocol == Protocol::Coap { Security::Dtls } else { Security::Tls };
    let is_implied =
        protocol == Protocol::Http3 || url.is_some_and(|url| url.scheme().ends_with('s'));
    let security = asked.unwrap_or(if is_implied { own } else { Security::None });

    let keys = ["security", "protocol"];
    if workload == Workload::Stream && has_handshake(security) {
        let message =
            "TLS and DTLS do not carry the UDP stream; use ipsec or wireguard, or another workload";
        return Err(choice.mistake(&keys, message));
    }
    if security == Security::Oscore && workload == Workload::Stream {
        let message =
            "OSCORE does not carry the UDP stream; use ipsec or wireguard, or another workload";
        return Err(choice.mistake(&keys, message));
    }
    let is_misplaced = security == Security::Oscore && protocol != Protocol::Coap;
    if (has_handshake(security) || is_misplaced || protocol == Protocol::Http3) && security != own {
        let message = format!(
            "{} does not run with security = \"{}\"; use \"{}\"",
            protocol.name(),
            security.name(),
            own.name()
        );
        return Err(choice.mistake(&keys, message));
    }
    Ok((protocol, security))
}

fn scheme_of(choice: &Choice, url: &Url) -> Result<&'static Scheme, Mistake> {
    match SCHEMES.iter().find(|scheme| [scheme.plain, scheme.secure].contains(&url.scheme())) {
        Some(scheme) if url.has_host() => Ok(scheme),
        _ => {
            let remedy = "url must start with http://, https://, mqtt(s):// or coap(s)://";
            Err(choice.mistake(&["url"], remedy))
        }
    }
}

fn size(choice: &Choice, protocol: Protocol) -> Result<u64, Mistake> {
    let size = choice.parsed("size")?.map_or(DEFAULT_SIZE, |Bytes(size)| size);
    let (largest, limit) = match protocol {
        Protocol::Coap => (1_000_000_000, "1 GB for coap"),
        Protocol::Mqtt => (100_000_000, "100 MB for mqtt"),
        _ => (100_000_000_000, "100 GB"),
    };
    if size > largest {
        return Err(choice.mistake(&["size"], format!("size is over {limit}; use a smaller body")));
    }
    Ok(size)
}

/// On a small MTU, CoAP's blocks run out before the largest `size`.
pub(super) fn check_blocks(choice: &Choice, work: &Work, mtu: u32) -> Result<(), Mistake> {
    let block = coap_block_bytes(mtu);
    let largest = (block * COAP_MOST_BLOCKS) as u64;
    if work.protocol() == Some(Protocol::Coap) && work.size() > Some(largest) {
        let message = format!(
            "size is over {largest} B, the most that coap carries in blocks of {block} B; \
             use a smaller body or a larger mtu"
        );
        return Err(choice.mistake(&["size", "mtu"], message));
    }
    Ok(())
}

/// Its keep-alive depends on the route, and is settled with that.
fn transfer(
    choice: &Choice,
    workload: Workload,
    calls: &Calls,
    size: Option<u64>,
) -> Result<Transfer, Mistake> {
    let requests = choice.count("requests", 1..=MAX_REQUESTS)?.unwrap_or(1);
    let interval_s = choice.time("interval", 0.0..=MAX_TIME_S)?.unwrap_or(0.0);
    let usual_qos = if workload == Workload::Get { Qos::AtMostOnce } else { Qos::AtLeastOnce };
    let qos =
        choice.read("qos", |text| text.parse().map_err(|_| "qos must be 0, 1 or 2".into()))?;
    let confirmable = choice.stated_flag("confirmable")?.unwrap_or(true);
    Ok(Transfer {
        calls: calls.clone(),
        size,
        requests,
        interval_s: if requests > 1 { interval_s } else { 0.0 },
        reconnect: choice.flag("reconnect")? && requests > 1,
        keep_alive_s: None,
        schedule: None,
        faults: Faults::default(),
        qos: if calls.protocol == Protocol::Mqtt { Some(qos.unwrap_or(usual_qos)) } else { None },
        confirmable: if calls.protocol == Protocol::Coap { Some(confirmable) } else { None },
    })
}

fn stream(choice: &Choice) -> Result<Stream, Mistake> {
    let datagram = choice.count("datagram", 1..=MAX_DATAGRAM)?.unwrap_or(DEFAULT_DATAGRAM);
    let send_rate_bps = choice.optional("send_rate")?.map(|BitRate(rate)| rate);
    if send_rate_bps.is_some_and(|rate| rate < 1.0) {
        return Err(
            choice.mistake(&["send_rate"], "send_rate must be at least 1 bit/s, or \"max\"")
        );
    }
    let duration_s = choice.time("duration", SHORTEST_STREAM_S..=MAX_TIME_S)?;
    Ok(Stream { datagram, send_rate_bps, duration_s: duration_s.unwrap_or(DEFAULT_STREAM_S) })
}

fn command(choice: &Choice) -> Result<String, Mistake> {
    match choice.text("command") {
        Some(command) if !command.is_empty() => Ok(command.into()),
        _ => Err(choice.mistake(
            &["workload"],
            "workload = \"command\" needs the program; add command = \"curl $WIRETOLL_URL\"",
        )),
    }
}

/// With a HAR file, the recorded page takes the place of the `even` one.
fn page(choice: &Choice, even: PageLoad, security: Security) -> Result<PageLoad, Mistake> {
    let protocol = even.calls.protocol;
    let is_spoken = match protocol {
        Protocol::Http1 | Protocol::Http3 => true,
        Protocol::Http2 => even.client != Client::Chromium || has_handshake(security),
        _ => false,
    };
    if !is_spoken {
        return Err(choice.mistake(
            &["protocol"],
            "a page is loaded over HTTP, and by Chromium over http/2 only with TLS; use http/1.1",
        ));
    }
    let Some(name) = choice.unless_none("har") else { return Ok(even) };
    let path = choice.path(name);
    let connections = choice.count("connections", 1..=MAX_CONNECTIONS)?.unwrap_or(0);
    let page = WebPage::from_har_file(&path, connections)
        .map_err(|why| choice.mistake(&["har"], format!("har: {why}")))?;
    let target = Target::Lab { servers: page.servers() };
    Ok(PageLoad {
        calls: Calls { connections: page.lanes.len() as u32, target, ..even.calls },
        size: Some(page.bytes()),
        objects: Objects::Har(path),
        client: even.client,
    })
}

/// `security` picks the scheme, so that one `url` serves a study's plain and protected cases.
fn real_target(choice: &Choice, url: &Url, protocol: Protocol, security: Security) -> Target {
    let scheme = Scheme::of(protocol).name(has_handshake(security));
    let port = match url.port() {
        Some(port) if url.scheme() == scheme => format!(":{port}"),
        _ => String::new(),
    };
    let host = url.host_str().unwrap_or_default();
    Target::Real {
        url: format!("{scheme}://{host}{port}{}", &url[url::Position::BeforePath..]),
        ca: choice.text("ca").map(|name| choice.path(name)),
    }
}

/// A real server decides how large its answers are.
fn call_real_server(
    choice: &Choice,
    work: &mut Work,
    place: &Place,
    target: Target,
) -> Result<(), Mistake> {
    let refusal = choice.mistake(
        &["url"],
        "url is a real server's, for get, post, handshake, page and command; set lab = \"host\", \
         and leave har out",
    );
    if !place.lab.is_real() {
        return Err(refusal);
    }
    match work {
        Work::Stream(_) | Work::Page(PageLoad { objects: Objects::Har(_), .. }) => {
            return Err(refusal);
        }
        Work::Post(Transfer { calls, .. }) | Work::Handshake(calls) => calls.target = target,
        Work::Get(Transfer { calls, size, .. })
        | Work::Page(PageLoad { calls, size, .. })
        | Work::Command(OwnClient { calls, size, .. }) => {
            calls.target = target;
            *size = None;
        }
    }
    Ok(())
}
