//! Holds a trial's capture against what was asked. The wire is the witness, whichever library ran.

use wiretoll_phases::{Connection, Security, Summary};
use wiretoll_study::{Credential, Params, Protocol, Resume, Workload};

pub(crate) fn verify(
    params: &Params,
    connections: &[Connection],
    summary: &Summary,
) -> Result<(), String> {
    if params.is_tunnelled() {
        return verify_tunnel(params, connections, summary);
    } else if params.workload == Workload::Stream {
        return Ok(());
    }
    if params.has_foreign_client() || params.url.is_some() {
        return verify_foreign(params, connections);
    }
    let requests = u64::from(params.requests.unwrap_or(1));
    let expected =
        u64::from(params.connections) * if params.reconnect == Some(true) { requests } else { 1 };
    // A path that forgets flows, and a real one, may force more.
    let may_have_more = params.nat_timeout.is_some() || params.lab.is_real();
    if (connections.len() as u64) < expected
        || (connections.len() as u64 > expected && !may_have_more)
    {
        return Err(format!("its capture has {} connections, not {expected}", connections.len()));
    }
    let bodies = params.size.unwrap_or(0)
        * if params.workload == Workload::Page {
            1
        } else {
            u64::from(params.connections) * requests
        };
    let carried: u64 = connections.iter().map(|connection| connection.layers.application).sum();
    // An upload's capture is taken before the link loses anything, so that it too is whole.
    let is_exact =
        connections.iter().all(|connection| !connection.basis.contains_key("layers.application"));
    if is_exact && params.workload != Workload::Handshake && carried < bodies {
        return Err(format!("its capture holds {carried} bytes of the {bodies} that were sent"));
    }
    connections.iter().try_for_each(|connection| verify_security(params, connection))
}

/// Another program, or another server, settles the details itself.
fn verify_foreign(params: &Params, connections: &[Connection]) -> Result<(), String> {
    let is_secured = |connection: &Connection| {
        connection.handshake.as_ref().is_some_and(|handshake| handshake.complete)
    };
    if connections.is_empty() {
        Err("the client sent nothing to the server; a command finds it at $WIRETOLL_URL".into())
    } else if params.has_handshake() && !connections.iter().any(is_secured) {
        Err("the wire shows no complete handshake".into())
    } else {
        Ok(())
    }
}

/// When a tunnel fails to come up, a transfer may still succeed, in the clear.
fn verify_tunnel(
    params: &Params,
    connections: &[Connection],
    summary: &Summary,
) -> Result<(), String> {
    let exposed: u64 = connections
        .iter()
        .filter(|connection| connection.security != params.security)
        .map(Connection::bytes)
        .sum();
    let stray: u64 = summary
        .other
        .iter()
        .filter(|(what, _)| **what != wiretoll_capture::Other::LoneFragment)
        .map(|(_, tally)| tally.bytes)
        .sum();
    if exposed + stray > 0 {
        return Err(format!("{} bytes crossed the link outside the tunnel", exposed + stray));
    }
    let is_sealed = |connection: &Connection| {
        params.security == Security::Ipsec
            && connection.cipher_suite.is_none()
            && connection.phases.data.bytes() > 0
    };
    if connections.iter().any(is_sealed) {
        Err("its ESP packets do not open with the trial's keys".into())
    } else {
        Ok(())
    }
}

fn verify_security(params: &Params, connection: &Connection) -> Result<(), String> {
    let agree = |what: &str, asked: Option<&str>, got: Option<&str>| match asked {
        Some(asked) if got != Some(asked) => Err(format!(
            "{what} {asked} was asked for, but the wire shows {}",
            got.unwrap_or("none")
        )),
        _ => Ok(()),
    };
    if params.security == Security::None {
        let is_secured = !matches!(connection.security, Security::None | Security::Unknown);
        return agree("security", is_secured.then_some("none"), Some(connection.security.name()));
    }
    let resumes = params.resume.is_some_and(|resume| resume != Resume::None);
    let security =
        if params.protocol == Some(Protocol::Http3) { Security::Quic } else { params.security };
    let word = |flag: bool| Some(if flag { "true" } else { "false" });
    agree("security", Some(security.name()), Some(connection.security.name()))?;
    agree(
        "version",
        params
            .version
            .map(|version| format!("{} {}", params.security.name().to_uppercase(), version.name()))
            .as_deref(),
        connection.version.map(|agreed| agreed.name()).as_deref(),
    )?;
    agree(
        "cipher_suite",
        params.cipher_suite.as_deref(),
        connection.cipher_suite.map(|agreed| agreed.name()).as_deref(),
    )?;
    agree("resumed =", word(resumes), connection.resumed.and_then(word))?;
    let handshake = connection
        .handshake
        .as_ref()
        .filter(|handshake| handshake.complete)
        .ok_or("the wire shows no complete handshake")?;
    agree(
        "early data =",
        word(params.resume == Some(Resume::ZeroRtt)),
        word(handshake.early_data),
    )?;
    // A resumed handshake shows no certificates, and before TLS 1.3 no group.
    agree(
        "group",
        params.group.as_deref().filter(|_| !resumes || connection.group.is_some()),
        connection.group.map(|agreed| agreed.name()).as_deref(),
    )?;
    if resumes {
        return Ok(());
    }
    agree("mutual =", params.mutual.and_then(word), connection.mutual.and_then(word))?;
    let chain: Vec<_> = handshake
        .certificates
        .iter()
        .filter(|certificate| certificate.from == wiretoll_phases::Side::Server)
        .collect();
    let name = |key| Credential::Key(key).to_string();
    agree(
        "certificate",
        params.certificate.as_ref().and_then(Credential::key).map(name).as_deref(),
        chain.first().and_then(|leaf| leaf.key).map(name).as_deref(),
    )?;
    agree(
        "chain =",
        params
            .chain
            .map(|chain| (chain + u32::from(params.send_root == Some(true))).to_string())
            .as_deref(),
        Some(&chain.len().to_string()),
    )
}
