//! What a case must give to be recommended, and what it gives up.

use wiretoll_phases::Security;
use wiretoll_study::{Credential, Need, Params, Protects, Resume, Version};

/// What these parameters give. They do not tell whether the server can speak first.
pub(crate) fn protects(params: &Params) -> Protects {
    Protects {
        encrypted: params.security.encrypts(),
        forward_secrecy: has_fresh_tls_keys(params)
            || runs_edhoc(params)
            || params.negotiates()
            || params.security == Security::Wireguard,
        mutual: params.mutual == Some(true)
            || params.certificate == Some(Credential::Psk)
            || params.is_tunnelled(),
        // The drafts of Kyber do not count.
        post_quantum: params.group.as_deref().is_some_and(|name| name.contains("MLKEM")),
        reachable: false,
    }
}

/// `None` if the need is met.
pub(crate) fn lack(need: Need, protects: Protects) -> Option<&'static str> {
    let (is_met, lack) = match need {
        Need::ForwardSecrecy => (protects.forward_secrecy, "no forward secrecy"),
        Need::Mutual => (protects.mutual, "no mutual authentication"),
        Need::PostQuantum => (protects.post_quantum, "no post-quantum key exchange"),
        Need::Reachable => (protects.reachable, "not reachable"),
    };
    if is_met { None } else { Some(lack) }
}

fn runs_edhoc(params: &Params) -> bool {
    params.security == Security::Oscore && params.group.is_some()
}

fn has_fresh_tls_keys(params: &Params) -> bool {
    let exchanges_keys = match params.resume.unwrap_or_default() {
        Resume::None => true,
        Resume::ZeroRtt => false,
        Resume::Id | Resume::Ticket => params.version == Some(Version::V1_3),
    };
    // An imported capture names the group of a static key too.
    let is_ephemeral = params.suite().is_some_and(|suite| suite.has_forward_secrecy());
    exchanges_keys && params.group.is_some() && is_ephemeral
}

/// Why these parameters are ruled out. What is broken or unprotected always is.
pub fn objection(params: &Params, needs: &[Need]) -> Option<&'static str> {
    if !params.security.encrypts() {
        return Some("not protected");
    }
    if let Some(weakness) = params.weakness() {
        return Some(weakness);
    }
    needs.iter().find_map(|need| lack(*need, protects(params)))
}

pub fn tradeoff(params: &Params) -> &'static str {
    let resume = params.resume.unwrap_or_default();
    if resume == Resume::ZeroRtt {
        "Early data can be replayed, so that it suits only requests that may run twice."
    } else if params.is_relayed() {
        "The phone reads everything, and Bluetooth's own encryption protects the last hop."
    } else if !protects(params).forward_secrecy {
        "It has no forward secrecy: a key that leaks later opens recorded traffic."
    } else if params.certificate == Some(Credential::Psk) {
        "Each device needs a secret of its own, which the server holds too."
    } else if resume == Resume::None {
        "None among these cases, by the needs that were given."
    } else {
        "A ticket links a device's connections, and the first one is a full handshake."
    }
}
