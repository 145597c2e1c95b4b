//! What a case must give to be recommended, and what it gives up.

use wiretoll_phases::Security;
use wiretoll_study::{Credential, Params, Resume, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    ForwardSecrecy,
    Mutual,
    PostQuantum,
}

impl Need {
    fn is_met_by(self, params: &Params) -> bool {
        match self {
            Self::ForwardSecrecy => {
                has_fresh_tls_keys(params)
                    || params.negotiates()
                    || params.security == Security::Wireguard
            }
            Self::Mutual => {
                params.mutual == Some(true)
                    || params.certificate == Some(Credential::Psk)
                    || params.is_tunnelled()
            }
            // The drafts of Kyber do not count.
            Self::PostQuantum => params.group.as_deref().is_some_and(|name| name.contains("MLKEM")),
        }
    }

    fn lack(self) -> &'static str {
        match self {
            Self::ForwardSecrecy => "no forward secrecy",
            Self::Mutual => "no mutual authentication",
            Self::PostQuantum => "no post-quantum key exchange",
        }
    }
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
    needs.iter().find(|need| !need.is_met_by(params)).map(|need| need.lack())
}

pub fn tradeoff(params: &Params) -> &'static str {
    let resume = params.resume.unwrap_or_default();
    if resume == Resume::ZeroRtt {
        "Early data can be replayed, so that it suits only requests that may run twice."
    } else if params.is_relayed() {
        "The phone reads everything, and Bluetooth's own encryption protects the last hop."
    } else if !Need::ForwardSecrecy.is_met_by(params) {
        "It has no forward secrecy: a key that leaks later opens recorded traffic."
    } else if params.certificate == Some(Credential::Psk) {
        "Each device needs a secret of its own, which the server holds too."
    } else if resume == Resume::None {
        "None among these cases, by the needs that were given."
    } else {
        "A ticket links a device's connections, and the first one is a full handshake."
    }
}
