//! From one value for each key to a trial's spec. Every value is read even where it does not apply,
//! so that a mistake in it always shows.

use wiretoll_device::Coverage;
use wiretoll_phases::Security;

use super::choice::Choice;
use super::keys::PREFERENCES;
use super::mistake::Mistake;
use super::{faults, oscore, route, timeout, tls, work};
use crate::spec::{
    DeviceChoice, Esp, Ike, Ipsec, LabKind, MeterChoice, Mode, Place, Protection, Spec,
};

const DEFAULT_REPEATS: u32 = 10;
const MAX_REPEATS: u32 = 1_000_000;
const DEFAULT_REST_S: f64 = 1.0;
const MAX_REST_S: f64 = 3600.0;
const MAX_CORES: u32 = 256;
const DEFAULT_ESP: &str = "aes128gcm16";

pub(super) fn resolve(choice: &Choice, device: Option<DeviceChoice>) -> Result<Spec, Mistake> {
    let mut place = lab(choice)?;
    place.listen = choice.parsed("listen")?;
    let repeats = choice.count("repeats", 1..=MAX_REPEATS)?.unwrap_or(DEFAULT_REPEATS);
    let seed = choice.count("seed", 0..=u32::MAX)?.unwrap_or(1);
    let rest_s = choice.time("rest", 0.0..=MAX_REST_S)?.unwrap_or(DEFAULT_REST_S);

    let (mut work, security) = work::resolve(choice, &mut place)?;
    let preferred = choice.word("prefer", &PREFERENCES)?;
    if preferred == Some(LabKind::Sim.name()) && place.lab == LabKind::Auto {
        place.prefer = Some(LabKind::Sim);
    }
    let coverage = device.as_ref().and_then(|device| device.in_force.coverage);
    let route = route::resolve(choice, &mut work, security, coverage.unwrap_or(Coverage::Good))?;
    work::check_blocks(choice, &work, route.link.mtu)?;
    place.aes_ni = choice.stated_flag("aes_ni")?;
    place.cores = choice.count("cores", 1..=MAX_CORES)?;
    place.governor = choice.unless_none("governor").map(str::to_lowercase);
    place.accel = choice.parsed("accel")?;
    let keep = choice.parsed("keep")?;

    let ipsec = ipsec(choice, security)?;
    let tls = tls::Asked::read(choice)?;
    let protection = match security {
        Security::Tls => Protection::Tls(tls.settle(choice, &work)?),
        Security::Dtls => Protection::Dtls(tls.settle(choice, &work)?),
        Security::Ipsec => Protection::Ipsec(ipsec),
        Security::Wireguard => Protection::Wireguard,
        Security::Oscore => Protection::Oscore(oscore::keying(choice, &work)?),
        _ => Protection::None,
    };
    faults::resolve(choice, &mut work, &protection, &route)?;
    let timeouts = timeout::resolve(choice, &work, &route, place.lab)?;
    Ok(Spec {
        work,
        protection,
        route,
        place,
        device,
        meter: choice.unless_none("meter").map(|name| MeterChoice { name: name.into(), rest_s }),
        keep,
        baseline: choice.text("baseline").map(Into::into),
        repeats,
        seed: seed.into(),
        timeout_s: timeouts.own_s,
        simulated_timeout_s: timeouts.simulated_s,
    })
}

/// `ssh://` and `adb://` bring an address with them.
fn lab(choice: &Choice) -> Result<Place, Mistake> {
    let Some(text) = choice.text("lab") else { return Ok(Place::default()) };
    let (name, remote) = match text.split_once("://") {
        Some((scheme, _)) => (scheme, Some(text.to_string())),
        None => (text, None),
    };
    let lab: LabKind =
        name.parse().map_err(|why| choice.mistake(&["lab"], format!("lab: {why}")))?;
    let needs_address = matches!(lab, LabKind::Ssh | LabKind::Adb);
    if lab.is_imported() || remote.is_some() != needs_address {
        let remedy = "write a device as lab = \"ssh://user@host\" or \"adb://SERIAL\"";
        return Err(choice.mistake(&["lab"], remedy));
    }
    Ok(Place { lab, remote, ..Place::default() })
}

fn ipsec(choice: &Choice, security: Security) -> Result<Ipsec, Mistake> {
    let name = choice.text("esp").unwrap_or(DEFAULT_ESP);
    let esp: Esp = name.parse().map_err(|why| choice.mistake(&["esp"], format!("esp: {why}")))?;
    let mode = choice.parsed("mode")?.unwrap_or_default();
    let udp_encap = choice.flag("udp_encap")?;
    let ike = choice.parsed("ike")?.unwrap_or(if mode == Mode::L2tp { Ike::V1 } else { Ike::None });
    if security == Security::Ipsec && ike == Ike::V1 && esp.name.contains("chacha") {
        let remedy = "IKEv1 has no number for ChaCha20-Poly1305; set ike = \"v2\"";
        return Err(choice.mistake(&["ike", "esp"], remedy));
    }
    Ok(Ipsec { esp, mode, udp_encap, ike })
}
