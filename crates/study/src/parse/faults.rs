//! The keys that give the client a mistake.

use std::ops::RangeInclusive;

use super::choice::{Choice, MAX_TIME_S};
use super::mistake::Mistake;
use crate::spec::{Failing, Failure, Faults, Proof, Protection, Protocol, Route, Work};

const TIMERS_S: RangeInclusive<f64> = 0.01..=600.0;
const TRIES: RangeInclusive<u32> = 1..=1000;
const DEFAULT_RETRY_S: f64 = 30.0;
const DEFAULT_PATIENCE_S: f64 = 10.0;

/// Gives a transfer those of the faults that its protocol can have.
pub(super) fn resolve(
    choice: &Choice,
    work: &mut Work,
    protection: &Protection,
    route: &Route,
) -> Result<(), Mistake> {
    let mut faults = Faults {
        failing: failing(choice)?,
        first_timeout_s: choice.time("first_timeout", TIMERS_S)?,
        fixed_timeout: choice.flag("fixed_timeout")?,
        ack_timeout_s: choice.time("ack_timeout", TIMERS_S)?,
        nagle: choice.flag("nagle")?,
        split_writes: choice.flag("split_writes")?,
    };
    let Some(key) = faults.key() else { return Ok(()) };
    if work.transfer().is_none() || protection.is_tunnel() || route.relay().is_some() {
        let message = format!(
            "{key} is for get and post, outside a tunnel and without the relay; leave it out of \
             this case"
        );
        return Err(choice.mistake(&[key], message));
    }
    if let Some(Failing { failure, .. }) = faults.failing
        && let Some(need) = unmet_need(failure, work, protection)
    {
        let message = format!("failure = \"{}\" needs {need}", failure.name());
        return Err(choice.mistake(&["failure"], message));
    }
    if work.uses_udp() {
        faults = Faults { fixed_timeout: false, nagle: false, split_writes: false, ..faults };
        if !matches!(protection, Protection::Dtls(_)) {
            faults.first_timeout_s = None;
        }
    }
    if work.protocol() != Some(Protocol::Coap) {
        faults.ack_timeout_s = None;
    }
    if let Some(transfer) = work.transfer_mut() {
        transfer.faults = faults;
    }
    Ok(())
}

fn failing(choice: &Choice) -> Result<Option<Failing>, Mistake> {
    let times_s = *TIMERS_S.start()..=MAX_TIME_S;
    let failing = Failing {
        failure: choice.parsed("failure")?.unwrap_or_default(),
        tries: choice.count("failed_tries", TRIES)?.unwrap_or(1),
        retry_after_s: choice.time("retry_after", times_s)?.unwrap_or(DEFAULT_RETRY_S),
        give_up_after_s: choice.time("give_up_after", TIMERS_S)?.unwrap_or(DEFAULT_PATIENCE_S),
    };
    Ok(if failing.failure == Failure::None { None } else { Some(failing) })
}

fn unmet_need(failure: Failure, work: &Work, protection: &Protection) -> Option<&'static str> {
    let tls = protection.tls();
    let has_chain = tls.is_some_and(|tls| matches!(tls.proof, Proof::Issued { .. }));
    match failure {
        Failure::Untrusted if !has_chain => Some("TLS or DTLS, with a certificate of the lab's"),
        Failure::Mismatch | Failure::Silent if tls.is_none() => Some("TLS or DTLS"),
        Failure::Refused if work.uses_udp() => Some("a protocol over TCP"),
        Failure::Unreachable if work.uses_udp() && tls.is_none() => Some("TCP or DTLS"),
        Failure::Lookup if !work.looks_up_names() => Some("dns = true"),
        Failure::Login if work.protocol() != Some(Protocol::Mqtt) => Some("protocol = \"mqtt\""),
        _ => None,
    }
}
