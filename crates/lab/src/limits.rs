//! Values that a protocol cannot take as they are given. A case with one is refused, or says what
//! ran instead.

use std::time::Duration;

use wiretoll_study::{Protocol, Spec};
use wiretoll_units::show;

use crate::end::kernel::{LONGEST_KEEP_ALIVE, keep_alive_period};

/// Whose TCP the client has.
#[derive(Clone, Copy, PartialEq)]
pub enum Tcp {
    Kernel,
    Embedded,
}

/// Whether the keep-alives are those of the kernel's TCP.
fn kernel_keeps_alive(spec: &Spec, tcp: Tcp) -> bool {
    let is_http = matches!(spec.work.protocol(), Some(Protocol::Http1 | Protocol::Http2));
    tcp == Tcp::Kernel && (is_http || spec.route.relay().is_some())
}

/// Refuses a keep-alive that would be sent, or announced, sooner than it was asked for.
pub fn check_keep_alive(spec: &Spec, tcp: Tcp) -> Result<(), String> {
    let Some(transfer) = spec.work.transfer() else {
        return Ok(());
    };
    let (name, longest_s) = if transfer.calls.protocol == Protocol::Mqtt {
        ("MQTT", f64::from(u16::MAX))
    } else if kernel_keeps_alive(spec, tcp) {
        ("TCP", LONGEST_KEEP_ALIVE.as_secs_f64())
    } else {
        return Ok(());
    };
    if transfer.keep_alive_s > Some(longest_s) && transfer.interval_s > longest_s {
        return Err(format!(
            "{name} cannot wait over {longest_s} s for a keep-alive; \
             set a shorter keep_alive, or \"none\""
        ));
    }
    Ok(())
}

/// Says so if the keep-alives ran at another period than the spec's.
pub fn keep_alive_warning(spec: &Spec, tcp: Tcp) -> Option<String> {
    let asked_s = spec.work.transfer()?.keep_alive_s?;
    if !kernel_keeps_alive(spec, tcp) {
        return None;
    }
    let asked = Duration::from_secs_f64(asked_s);
    let kept = keep_alive_period(asked);
    if kept == asked || asked > LONGEST_KEEP_ALIVE {
        return None;
    }
    Some(format!(
        "TCP counts keep_alive in whole seconds, so that {} ran as {} s",
        show::seconds(asked_s),
        kept.as_secs()
    ))
}
