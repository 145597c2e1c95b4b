//! A trial's capture to its record, by the same analyser that reads a user's.

use std::path::Path;

use wiretoll_energy::{Capacity, Instructions, Metering, Profile, price_trial};
use wiretoll_phases::{Connection, Options, Phase, Security, Summary};
use wiretoll_study::{Credential, LabKind, Params, Resume, Trial, Workload};
use wiretoll_units::{Basis, Joules};

use crate::{Error, Power, Request};

pub(crate) fn read(capture: &Path) -> Result<(Vec<Connection>, Summary), Error> {
    let esp_keys =
        [wiretoll_lab::esp_keys_beside(capture)].into_iter().filter(|keys| keys.exists()).collect();
    // In a stream the server speaks first, so that only its address tells the client.
    let options = Options { client: vec![wiretoll_lab::CLIENT.into()], ..Options::default() };
    let (connections, analysis) = crate::analyse::collect(&Request {
        capture: capture.into(),
        esp_keys,
        options,
        ..Request::default()
    })?;
    analysis.damage.map_or(Ok((connections, analysis.summary)), |damage| Err(Error::Input(damage)))
}

/// Sets the trial's energy from its own trace. A profile only lends its battery.
pub(crate) fn meter(
    trial: &mut Trial,
    connections: &mut [Connection],
    summary: &Summary,
    trace: &Path,
    profile: Option<&Profile>,
) -> Result<(), Error> {
    let battery =
        profile.and_then(Profile::battery_j).map(|joules| Capacity::Plain(Joules(joules)));
    let power = Power {
        trace: trace.into(),
        metering: Metering { shares_clock: true, battery, ..Metering::default() },
        ..Power::default()
    };
    let (energy, _) = power.measure(connections, summary, &mut trial.warnings)?;
    (trial.energy_j, trial.energy) = (Some(energy.net_j), Some(energy));
    Ok(())
}

/// Fills in the trial's bytes and times, and with a profile its modelled figures.
pub(crate) fn enter(
    trial: &mut Trial,
    mut connections: Vec<Connection>,
    profile: Option<&Profile>,
) {
    trial.bytes_up = Some(connections.iter().map(|connection| connection.bytes_up).sum());
    trial.bytes_down = Some(connections.iter().map(|connection| connection.bytes_down).sum());
    trial.elapsed_s = Some(Connection::elapsed_s(&connections));
    if trial.params.lab == LabKind::Guest {
        trial.basis.extend(
            ["elapsed_s", "cpu_s", "stream.rate_bps"].map(|field| (field.into(), Basis::Emulated)),
        );
        connections.iter_mut().for_each(mark_emulated);
    }
    if let Some(profile) = profile {
        let instructions = trial
            .cpu_s
            .filter(|_| trial.params.counts_instructions == Some(true))
            .map(|cpu| Instructions {
                all: cpu.client * 1e9,
                in_handshakes: cpu.client_handshake.map(|time| time * 1e9),
            });
        let priced = price_trial(
            profile,
            &mut connections,
            instructions,
            trial.stream.map(|stream| stream.span_s),
        );
        (trial.energy_j, trial.modelled_elapsed_s) =
            (Some(priced.energy.net_j), Some(priced.elapsed_s));
        trial.energy = Some(priced.energy);
        trial.basis.extend(
            ["energy_j", "modelled_elapsed_s"].map(|field| (field.into(), Basis::Modelled)),
        );
        trial.stream = trial
            .stream
            .map(|stream| stream.taking(priced.share_taken, trial.params.datagram.unwrap_or(0)));
        let fields = ["stream.lost_in_receiver", "stream.received", "stream.rate_bps"];
        let modelled = priced.share_taken.map_or(0, |share| if share < 1.0 { 3 } else { 1 });
        trial
            .basis
            .extend(fields[..modelled].iter().map(|field| ((*field).into(), Basis::Modelled)));
    }
    connections.iter_mut().for_each(|connection| connection.timeline = Vec::new());
    trial.connections = connections;
}

fn mark_emulated(connection: &mut Connection) {
    let phases = Phase::ALL.map(|phase| format!("phases.{}.duration_s", phase.name()).into());
    let fields = ["duration_s", "rtt_s", "waits"].map(Into::into).into_iter().chain(phases);
    connection.basis.extend(fields.map(|field| (field, Basis::Emulated)));
    connection.inner.iter_mut().for_each(mark_emulated);
}

/// Holds the capture against what was asked. The wire is the witness, whichever library ran.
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
    let requests = u64::from(params.requests.unwrap_or(1));
    let expected =
        u64::from(params.connections) * if params.reconnect == Some(true) { requests } else { 1 };
    if connections.len() as u64 != expected {
        return Err(format!("its capture has {} connections, not {expected}", connections.len()));
    }
    let bodies = u64::from(params.connections) * requests * params.size.unwrap_or(0);
    let carried: u64 = connections.iter().map(|connection| connection.layers.application).sum();
    // An upload's capture is taken before the link loses anything, so that it too is whole.
    let is_exact =
        connections.iter().all(|connection| !connection.basis.contains_key("layers.application"));
    if is_exact && params.workload != Workload::Handshake && carried < bodies {
        return Err(format!("its capture holds {carried} bytes of the {bodies} that were sent"));
    }
    connections.iter().try_for_each(|connection| verify_security(params, connection))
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
    let word = |flag: bool| Some(if flag { "true" } else { "false" });
    agree("security", Some(params.security.name()), Some(connection.security.name()))?;
    agree(
        "version",
        params.version.map(|version| format!("TLS {}", version.name())).as_deref(),
        connection.version.as_deref(),
    )?;
    agree("cipher_suite", params.cipher_suite.as_deref(), connection.cipher_suite.as_deref())?;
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
        connection.group.as_deref(),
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
        params.chain.map(|chain| chain.to_string()).as_deref(),
        Some(&chain.len().to_string()),
    )
}
