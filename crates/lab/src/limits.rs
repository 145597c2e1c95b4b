//! Values that a protocol cannot take as they are given. A case with one is refused, or says what
//! ran instead.

use std::time::Duration;

use wiretoll_study::{LabKind, Params, Protocol};
use wiretoll_units::show;

use crate::end::kernel::{LONGEST_KEEP_ALIVE, keep_alive_period};

const ETHERNET_MTU: u32 = 1500;

/// Whether the keep-alives are those of the kernel's TCP.
fn kernel_keeps_alive(params: &Params) -> bool {
    let is_http = matches!(params.protocol, Some(Protocol::Http1 | Protocol::Http2));
    params.lab != LabKind::Embedded && (is_http || params.is_relayed())
}

/// Refuses a keep-alive that would be sent, or announced, sooner than it was asked for.
pub fn check(params: &Params) -> Result<(), String> {
    let (name, longest_s) = if params.protocol == Some(Protocol::Mqtt) {
        ("MQTT", f64::from(u16::MAX))
    } else if kernel_keeps_alive(params) {
        ("TCP", LONGEST_KEEP_ALIVE.as_secs_f64())
    } else {
        return Ok(());
    };
    if params.keep_alive > Some(longest_s) && params.interval > Some(longest_s) {
        return Err(format!(
            "{name} cannot wait over {longest_s} s for a keep-alive; \
             set a shorter keep_alive, or \"none\""
        ));
    }
    Ok(())
}

/// What a trial did otherwise than its parameters say.
pub fn warnings(params: &Params) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(asked_s) = params.keep_alive
        && kernel_keeps_alive(params)
    {
        let asked = Duration::from_secs_f64(asked_s);
        let kept = keep_alive_period(asked);
        if kept != asked && asked <= LONGEST_KEEP_ALIVE {
            warnings.push(format!(
                "TCP counts keep_alive in whole seconds, so that {} ran as {} s",
                show::seconds(asked_s),
                kept.as_secs()
            ));
        }
    }
    if params.lab.is_real() && params.mtu != ETHERNET_MTU {
        warnings.push(
            "on a real network mtu only sizes CoAP's blocks and DTLS's datagrams; \
             for the rest, set it on the interface"
                .into(),
        );
    }
    warnings
}
