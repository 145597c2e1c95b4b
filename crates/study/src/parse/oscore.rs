//! The keys of a study that say how OSCORE is keyed.

use wiretoll_phases::{Group, Key};

use super::choice::Choice;
use super::mistake::Mistake;
use crate::spec::{Credential, Keying, Work};

pub(super) fn keying(choice: &Choice, work: &Work) -> Result<Keying, Mistake> {
    if work.has_foreign_client() || work.url().is_some() {
        let remedy = "oscore runs only between wiretoll's own client and server; leave url and \
                      command out, or capture your own traffic and analyze that";
        return Err(choice.mistake(&["security", "url", "command"], remedy));
    }
    match choice.parsed("certificate")? {
        Some(Credential::Psk) if matches!(work, Work::Handshake(_)) => {
            let remedy = "oscore with a standing secret has no handshake; leave certificate out \
                          for EDHOC, or use workload = \"post\"";
            Err(choice.mistake(&["certificate", "workload"], remedy))
        }
        Some(Credential::Psk) => Ok(Keying::Psk),
        None | Some(Credential::Key(Key::P256)) => {
            check_group(choice)?;
            Ok(Keying::Edhoc)
        }
        Some(other) => {
            let remedy = format!(
                "oscore cannot use the certificate {other}; use \"ecdsa-p256\" for EDHOC, or \
                 \"psk\" for a standing secret"
            );
            Err(choice.mistake(&["certificate"], remedy))
        }
    }
}

fn check_group(choice: &Choice) -> Result<(), Mistake> {
    let Some(name) = choice.text("group") else { return Ok(()) };
    if Group::by_name(name).is_some_and(|group| group.name == Keying::EDHOC_GROUP) {
        return Ok(());
    }
    let only = Keying::EDHOC_GROUP;
    let remedy = format!("EDHOC cannot use the group {name} here; use {only}, or leave group out");
    Err(choice.mistake(&["group"], remedy))
}
