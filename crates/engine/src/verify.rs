//! Holds a trial's capture against what was asked. The wire is the witness, whichever library ran.

use std::fmt::Display;

use wiretoll_capture::Other;
use wiretoll_phases::{Connection, Handshake, Security, Side, Summary};
use wiretoll_study::{Credential, Failure, Keying, Proof, Protocol, Resume, Spec, Tls};

const NO_HANDSHAKE: &str = "the wire shows no complete handshake";

/// An error is the reason for which the trial fails. One that passes may have a warning.
pub(crate) fn verify(
    spec: &Spec,
    connections: &[Connection],
    summary: &Summary,
) -> Result<Option<String>, String> {
    if spec.protection.is_tunnel() {
        verify_tunnel(spec.protection.kind(), connections, summary)?;
        return Ok(None);
    }
    if spec.work.stream().is_some() {
        return Ok(None);
    }
    if spec.work.has_foreign_client() || spec.work.url().is_some() {
        verify_foreign(spec, connections)?;
        return Ok(None);
    }
    let connections = own_connections(spec, connections)?;
    verify_count(spec, connections.len() as u64)?;
    verify_bodies(spec, &connections)?;
    for connection in &connections {
        if let Some(keying) = spec.protection.oscore() {
            verify_oscore(keying, connection)?;
            continue;
        }
        match spec.protection.tls() {
            Some(tls) => verify_tls(spec, tls, connection)?,
            None if matches!(connection.security, Security::None | Security::Unknown) => {}
            None => agree("security", "none", Some(connection.security.name()))?,
        }
    }
    match spec.protection.tls() {
        Some(tls) => verify_resumption(spec, tls.resume, &connections),
        None => Ok(None),
    }
}

/// Without the look-ups of names, the tries that were to fail, and the handshakes that the client
/// gave up and began again.
fn own_connections<'a>(spec: &Spec, all: &'a [Connection]) -> Result<Vec<&'a Connection>, String> {
    let mut own: Vec<_> = all.iter().collect();
    if spec.work.looks_up_names() {
        own.retain(|connection| !connection.is_chatter());
        if own.len() == all.len() {
            return Err("dns was asked for, but the wire shows no look-up".into());
        }
    }
    if let Some(failing) = spec.work.faults().failing
        && failing.failure != Failure::Lookup
    {
        own.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        own.drain(..own.len().min(failing.tries as usize));
    }
    let shakes_hands = spec.has_handshake() || spec.protection.oscore() == Some(Keying::Edhoc);
    if shakes_hands && may_be_cut(spec) {
        own.retain(|connection| complete_handshake(connection).is_some());
    }
    Ok(own)
}

/// A path that forgets flows or loses frames, and a real one, may force the client to start again.
fn may_be_cut(spec: &Spec) -> bool {
    spec.route.nat_timeout_s.is_some()
        || spec.work.perseveres_on(&spec.route)
        || spec.place.lab.is_real()
}

fn verify_count(spec: &Spec, found: u64) -> Result<(), String> {
    let mut expected = u64::from(spec.work.connections());
    if let Some(transfer) = spec.work.transfer()
        && transfer.reconnect
    {
        expected *= u64::from(transfer.requests);
    }
    if found < expected || (found > expected && !may_be_cut(spec)) {
        return Err(format!("its capture has {found} connections, not {expected}"));
    }
    Ok(())
}

/// An upload's capture is taken before the link loses anything, so that it too is whole.
fn verify_bodies(spec: &Spec, connections: &[&Connection]) -> Result<(), String> {
    let Spec { work, route, .. } = spec;
    // Such a client gives a body up at the first loss.
    if work.is_unconfirmed() && (route.link.loss > 0.0 || route.nat_timeout_s.is_some()) {
        return Ok(());
    }
    let mut sent = work.size().unwrap_or(0);
    if let Some(transfer) = work.transfer() {
        sent *= u64::from(transfer.calls.connections) * u64::from(transfer.requests);
    }
    let carried: u64 = connections.iter().map(|connection| connection.layers.application).sum();
    let is_exact =
        connections.iter().all(|connection| !connection.basis.contains_key("layers.application"));
    // The lab's OSCORE has the tag that the analyser assumes.
    if (is_exact || spec.protection.oscore().is_some()) && carried < sent {
        return Err(format!("its capture holds {carried} bytes of the {sent} that were sent"));
    }
    Ok(())
}

/// Another program, or another server, settles the details itself.
fn verify_foreign(spec: &Spec, connections: &[Connection]) -> Result<(), String> {
    if connections.is_empty() {
        Err("the client sent nothing to the server; a command finds it at $WIRETOLL_URL".into())
    } else if spec.has_handshake() && connections.iter().find_map(complete_handshake).is_none() {
        Err(NO_HANDSHAKE.into())
    } else {
        Ok(())
    }
}

/// When a tunnel fails to come up, a transfer may still succeed, in the clear.
fn verify_tunnel(
    tunnel: Security,
    connections: &[Connection],
    summary: &Summary,
) -> Result<(), String> {
    let others = connections.iter().filter(|connection| connection.security != tunnel);
    let mut exposed: u64 = others.map(Connection::bytes).sum();
    for (what, tally) in &summary.other {
        if *what != Other::LoneFragment {
            exposed += tally.bytes;
        }
    }
    if exposed > 0 {
        return Err(format!("{exposed} bytes crossed the link outside the tunnel"));
    }
    let is_sealed = |connection: &Connection| {
        connection.cipher_suite.is_none() && connection.phases.data.bytes() > 0
    };
    if tunnel == Security::Ipsec && connections.iter().any(is_sealed) {
        return Err("its ESP packets do not open with the trial's keys".into());
    }
    Ok(())
}

fn verify_oscore(keying: Keying, connection: &Connection) -> Result<(), String> {
    agree("security", Security::Oscore.name(), Some(connection.security.name()))?;
    if keying == Keying::Psk {
        let seen = if connection.handshake.is_some() { "EDHOC" } else { "psk" };
        return agree("certificate", Credential::Psk, Some(seen));
    }
    complete_handshake(connection).ok_or(NO_HANDSHAKE)?;
    agree("group", Keying::EDHOC_GROUP, connection.group.map(|agreed| agreed.name()))
}

fn verify_tls(spec: &Spec, tls: &Tls, connection: &Connection) -> Result<(), String> {
    let asked = spec.protection.kind();
    let on_the_wire =
        if spec.work.protocol() == Some(Protocol::Http3) { Security::Quic } else { asked };
    let version = format!("{} {}", asked.name().to_uppercase(), tls.version.name());
    let is_resumed = connection.resumed == Some(true);
    agree("security", on_the_wire.name(), Some(connection.security.name()))?;
    agree("version", version, connection.version.map(|agreed| agreed.name()))?;
    agree("cipher_suite", tls.suite.name, connection.cipher_suite.map(|agreed| agreed.name()))?;
    let handshake = complete_handshake(connection).ok_or(NO_HANDSHAKE)?;
    agree("connection_id =", tls.connection_id, Some(handshake.connection_id))?;

    // A resumed handshake shows no certificates, and before TLS 1.3 no group.
    if let Some(group) = tls.group
        && (!is_resumed || connection.group.is_some())
    {
        agree("group", group.name(), connection.group.map(|agreed| agreed.name()))?;
    }
    if is_resumed {
        return Ok(());
    }
    agree("mutual =", tls.proof.is_mutual(), connection.mutual)?;
    let Proof::Issued { key, chain, send_root, .. } = tls.proof else { return Ok(()) };
    let sent: Vec<_> = handshake
        .certificates
        .iter()
        .filter(|certificate| certificate.from == Side::Server)
        .collect();
    let leaf = sent.first().and_then(|leaf| leaf.key);
    agree("certificate", Credential::Key(key), leaf.map(Credential::Key))?;
    agree("chain =", chain + u32::from(send_root), Some(sent.len()))
}

/// The first connections must resume as asked. A later one need not, as its ticket may have
/// expired in the pause, or have been used up by a handshake that was lost.
fn verify_resumption(
    spec: &Spec,
    resume: Resume,
    connections: &[&Connection],
) -> Result<Option<String>, String> {
    let resumes = resume != Resume::None;
    let as_asked = |connection: &Connection| {
        let early_data = connection.handshake.as_ref().map(|handshake| handshake.early_data);
        agree("resumed =", resumes, connection.resumed)?;
        agree("early data =", resume == Resume::ZeroRtt, early_data)
    };
    let interval_s = spec.work.transfer().map_or(0.0, |transfer| transfer.interval_s);
    let first_s = connections.iter().map(|connection| connection.start_s).fold(f64::MAX, f64::min);
    let is_lossy = spec.work.perseveres_on(&spec.route);
    let mut lapsed = Vec::new();
    for connection in connections {
        let Err(reason) = as_asked(connection) else { continue };
        let has_slept = interval_s > 0.0 && connection.start_s >= first_s + interval_s;
        lapsed.push(connection);
        if !resumes || !(has_slept || is_lossy) || lapsed.len() == connections.len() {
            return Err(reason);
        }
    }
    let full = lapsed.iter().filter(|connection| connection.resumed != Some(true)).count();
    Ok(lapse_warning(full, lapsed.len() - full, connections.len()))
}

/// Of `all` connections, some had a `full` handshake, and some were resumed but sent no early data.
fn lapse_warning(full: usize, late: usize, all: usize) -> Option<String> {
    let what = match (full, late) {
        (0, 0) => return None,
        (_, 0) => format!("{full} of {all} connections were not resumed"),
        (0, _) => format!("{late} of {all} connections were resumed without early data"),
        _ => format!(
            "{full} of {all} connections were not resumed, and {late} more sent no early data"
        ),
    };
    Some(format!("{what}, as happens when a ticket expires or is lost; the figures include them"))
}

fn complete_handshake(connection: &Connection) -> Option<&Handshake> {
    connection.handshake.as_ref().filter(|handshake| handshake.complete)
}

/// The two agree if they read the same.
fn agree(what: &str, asked: impl Display, seen: Option<impl Display>) -> Result<(), String> {
    let asked = asked.to_string();
    match seen.map(|seen| seen.to_string()) {
        Some(seen) if seen == asked => Ok(()),
        seen => {
            let seen = seen.unwrap_or("none".into());
            Err(format!("{what} {asked} was asked for, but the wire shows {seen}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use wiretoll_study::Study;

    use super::*;
    use crate::account::collect;
    use crate::request::Request;

    /// Its INDEX.tsv has this capture as TLS 1.2 with ECDHE, ECDSA and one certificate.
    fn verdict(settings: &[&str]) -> Result<Option<String>, String> {
        let study = "security = 'tls'\nsize = '10 B'\ngroup = 'secp256r1'\n\
                     cipher_suite = 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256'";
        let flags: Vec<String> = settings.iter().map(|flag| flag.to_string()).collect();
        let study = Study::parse(study, "test", Path::new(""), &flags).unwrap();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/captures/handshakes");
        let request = Request { capture: folder.join("tls12-full.pcap"), ..Request::default() };
        let (connections, analysis) = collect(&request).unwrap();
        verify(&study.variants[0].spec, &connections, &analysis.summary)
    }

    #[test]
    fn a_capture_passes_only_for_the_trial_that_it_shows() {
        assert_eq!(verdict(&[]), Ok(None));
        let others = [
            ("connections=2", "1 connections, not 2"),
            ("size=1MB", "of the 1000000 that were sent"),
            ("security=none", "security none was asked for, but the wire shows tls"),
            ("security=wireguard", "outside the tunnel"),
            ("security=oscore", "security oscore was asked for, but the wire shows tls"),
            ("group=x25519", "the wire shows secp256r1"),
            ("certificate=ecdsa-p384", "the wire shows ecdsa-p256"),
            ("chain=2", "chain = 2 was asked for, but the wire shows 1"),
            ("mutual=true", "mutual = true"),
            ("resume=ticket", "resumed = true"),
        ];
        for (setting, reason) in others {
            assert!(verdict(&[setting]).unwrap_err().contains(reason), "{setting}");
        }
    }
}
