//! Values that a protocol cannot take as they are given. A case with one is refused, or says what
//! ran instead.

use std::time::Duration;

use wiretoll_study::{Protocol, Spec};
use wiretoll_units::show;

use crate::end::embedded::WINDOW_BYTES;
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

/// The first of the keys that set up TCP, if the spec has any.
fn tcp_key(spec: &Spec) -> Option<&'static str> {
    let tcp = spec.route.tcp;
    let keys = [("initial_window", tcp.initial_window), ("mss", tcp.mss), ("window", tcp.window)];
    let (key, _) = keys.into_iter().find(|(_, value)| value.is_some())?;
    Some(key)
}

/// Refuses the settings of TCP that a lab with an emulated link cannot make.
pub fn check_tcp_keys(spec: &Spec, tcp: Tcp) -> Result<(), String> {
    let Some(key) = tcp_key(spec) else { return Ok(()) };
    if spec.protection.is_tunnel() {
        return Err(format!("{key} cannot be set inside a tunnel; leave it out of this case"));
    }
    if tcp == Tcp::Kernel {
        return Ok(());
    }
    if spec.route.tcp.initial_window.is_some() {
        return Err("the embedded lab cannot set initial_window; use --set lab=sim".into());
    }
    if spec.route.tcp.window > Some(WINDOW_BYTES as u32) {
        return Err(format!(
            "the embedded lab's window is at most {WINDOW_BYTES} B; use --set lab=sim"
        ));
    }
    Ok(())
}

pub fn is_tunnel_behind_nat(spec: &Spec) -> bool {
    spec.protection.is_tunnel() && spec.route.nat_timeout_s.is_some()
}

/// For every lab but the simulated one.
pub fn refuse_tunnel_behind_nat(spec: &Spec) -> Result<(), String> {
    if is_tunnel_behind_nat(spec) {
        return Err("only the simulated lab's NAT carries tunnels; use --set lab=sim, \
                    or set nat_timeout = \"none\" for this case"
            .into());
    }
    Ok(())
}

/// For every lab but the simulated one.
pub fn refuse_faults(spec: &Spec) -> Result<(), String> {
    match spec.work.faults().key() {
        Some(key) => Err(format!(
            "only the simulated lab has {key}; leave it out, or run with --set lab=sim"
        )),
        None => Ok(()),
    }
}

/// On a real network, TCP is as the machines at its ends have it.
pub fn refuse_tcp_keys(spec: &Spec) -> Result<(), String> {
    match tcp_key(spec) {
        Some(key) => Err(format!(
            "{key} cannot be set on a real network; leave it out, or run with --set lab=sim"
        )),
        None => Ok(()),
    }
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
