//! What the simulated lab can run, and why it refuses the rest.

use wiretoll_device::Profile;
use wiretoll_sim::{MOST_FRAMES, inner_mtu};
use wiretoll_study::{Library, Mode, Protection, Spec, Stack, Stream, Work};
use wiretoll_units::show;

use crate::end;
use crate::limits::{self, Tcp};

const LONGEST_YEARS: f64 = 10.0;
const YEAR_S: f64 = 365.25 * 86_400.0;
const BITS_PER_BYTE: f64 = 8.0;
/// The least that the simulated TCP takes.
const SMALLEST_MTU: u32 = 128;
const UDP_IP_HEADERS: u32 = 28;
/// The libraries that take their randomness and their calendar from the simulation.
const LIBRARIES: [Library; 3] = [Library::Openssl, Library::Mbedtls, Library::Rustls];

pub fn check(spec: &Spec) -> Result<(), String> {
    if let Some(why) = obstacle(spec) {
        return Err(format!("the simulated lab {why}"));
    }
    if spec.protection.is_tunnel() {
        check_tunnel(spec)?;
    } else {
        limits::check_keep_alive(spec, Tcp::Embedded)?;
    }
    if pauses_s(&spec.work) > LONGEST_YEARS * YEAR_S {
        return Err(format!(
            "the simulated lab runs up to {LONGEST_YEARS} years; \
             use fewer requests or a shorter interval"
        ));
    }
    let frames = fewest_frames(spec);
    if frames > MOST_FRAMES as f64 {
        return Err(format!(
            "it takes over {} frames, and the simulated lab's limit is {}; \
             make the trial shorter or smaller, or use --set lab=kernel",
            show::grouped(frames as u64),
            show::grouped(MOST_FRAMES)
        ));
    }
    Ok(())
}

fn obstacle(spec: &Spec) -> Option<&'static str> {
    let place = &spec.place;
    let ipsec = spec.protection.ipsec();
    let is_unpaced = |stream: &Stream| {
        stream.send_rate_bps.is_none() && spec.route.link.rates().down_bps.is_none()
    };
    Some(if ipsec.is_some_and(|ipsec| ipsec.mode == Mode::L2tp) {
        "has no L2TP; set mode = \"transport\" or \"tunnel\", or use --set lab=guest"
    } else if ipsec.is_some_and(|ipsec| ipsec.negotiates()) {
        "has no IKE; set ike = \"none\", or use --set lab=guest"
    } else if spec.work.has_foreign_client() {
        "runs only the built-in client; use --set lab=kernel"
    } else if spec.meter.is_some() {
        "takes no real time for a meter to follow; use a device profile, or --set lab=kernel"
    } else if place.aes_ni.is_some() || place.accel.is_some() {
        "has no guest for aes_ni or accel; leave them out, or use --set lab=guest"
    } else if place.governor.is_some() {
        "has no frequency scaling; leave governor out, or use --set lab=kernel"
    } else if place.cores.is_some() && spec.device.is_none() {
        "takes no time to compute without a device; set device, or leave cores out"
    } else if spec.work.stream().is_some_and(is_unpaced) {
        "would send without end, as computing takes it no time; set rate or send_rate"
    } else {
        return None;
    })
}

fn check_tunnel(spec: &Spec) -> Result<(), String> {
    let mtu = inner_mtu(spec);
    if mtu < SMALLEST_MTU {
        return Err(format!(
            "this tunnel leaves {mtu} bytes of the mtu, and the simulated lab needs \
             {SMALLEST_MTU}; raise mtu, or use --set lab=guest"
        ));
    }
    let keeps_alive = spec.work.transfer().is_some_and(|transfer| transfer.keep_alive_s.is_some());
    if keeps_alive && spec.protection.ipsec().is_some_and(|ipsec| !ipsec.udp_encap) {
        return Err("ESP has a keep-alive only inside UDP; \
                    set udp_encap = true, or keep_alive = \"none\""
            .into());
    }
    let longest = mtu - UDP_IP_HEADERS;
    let is_split = spec.work.stream().is_some_and(|stream| stream.datagram > longest);
    if is_split && spec.protection == Protection::Wireguard && spec.device.is_some() {
        return Err(format!(
            "the simulated lab cannot count the datagrams that a device drops if WireGuard \
             carries them in parts; set datagram to at most {longest}, or use --set lab=guest"
        ));
    }
    Ok(())
}

/// Between one connection's requests, in all.
fn pauses_s(work: &Work) -> f64 {
    work.transfer().map_or(0.0, |transfer| f64::from(transfer.requests - 1) * transfer.interval_s)
}

/// The bodies and the keep-alives alone need so many.
fn fewest_frames(spec: &Spec) -> f64 {
    let link = &spec.route.link;
    let frames_for = |bytes: f64| (bytes / f64::from(link.mtu)).ceil();
    let size = spec.work.size().unwrap_or(0) as f64;
    match &spec.work {
        Work::Stream(stream) => {
            let rate_bps = stream.send_rate_bps.or(link.rates().down_bps).unwrap_or(0.0);
            let datagram = f64::from(stream.datagram);
            stream.duration_s * rate_bps / BITS_PER_BYTE / datagram * frames_for(datagram)
        }
        Work::Get(transfer) | Work::Post(transfer) => {
            let pings = transfer.keep_alive_s.map_or(0.0, |every_s| {
                f64::from(transfer.requests - 1) * (transfer.interval_s / every_s - 1.0).max(0.0)
            });
            let each = f64::from(transfer.requests) * frames_for(size) + pings;
            f64::from(transfer.calls.connections) * each
        }
        Work::Page(_) | Work::Handshake(_) | Work::Command(_) => frames_for(size),
    }
}

/// The study's own, or else the profile's if that can run the case, or else the first that can.
pub fn choose_stack(spec: &mut Spec, profile: Option<&Profile>) -> Result<(), String> {
    let Some(tls) = spec.protection.tls() else { return Ok(()) };
    if tls.stack.is_none() {
        let of_profile = profile.and_then(|profile| profile.stack).map(library);
        for library in of_profile.into_iter().chain(LIBRARIES) {
            let mut tried = spec.clone();
            if let Some(tls) = tried.protection.tls_mut() {
                tls.stack = Some(Stack::Named(library));
            }
            if end::choose_stack(&mut tried).is_ok() {
                *spec = tried;
                return Ok(());
            }
        }
    }
    end::choose_stack(spec)?;
    match spec.protection.tls().and_then(|tls| tls.stack.as_ref()) {
        Some(Stack::Named(library)) if LIBRARIES.contains(library) => Ok(()),
        _ => Err("an external OpenSSL keeps its own clock and randomness, so that the simulated \
                  lab cannot run it; use --set lab=kernel"
            .into()),
    }
}

fn library(of_profile: wiretoll_device::Library) -> Library {
    match of_profile {
        wiretoll_device::Library::Openssl => Library::Openssl,
        wiretoll_device::Library::Rustls => Library::Rustls,
        wiretoll_device::Library::Mbedtls => Library::Mbedtls,
    }
}
