//! Fresh keys for a trial's tunnel.

use serde::{Deserialize, Serialize};
use wiretoll_phases::{PerSide, Side};
use wiretoll_study::Proposal;

/// Enough for the longest keys of a cipher and of an integrity check, side by side.
const MATERIAL_LEN: usize = 96;
const PRE_SHARED_LEN: usize = 16;
const X25519_LEN: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TunnelKeys {
    /// Each sender's. A cipher's key is its start, and an integrity key its end.
    material: PerSide<Vec<u8>>,
}

/// One direction's keys as `0x` and hex digits, or empty where there is none.
pub struct EspKeys {
    pub cipher: String,
    pub integrity: String,
}

impl EspKeys {
    pub fn new(cipher: &[u8], integrity: &[u8]) -> Self {
        Self { cipher: in_hex(cipher), integrity: in_hex(integrity) }
    }
}

impl TunnelKeys {
    pub fn random() -> Self {
        Self { material: PerSide::from_fn(|_| rand::random::<[u8; MATERIAL_LEN]>().to_vec()) }
    }

    pub(super) fn esp(&self, sender: Side, proposal: Proposal) -> EspKeys {
        let material = &self.material[sender];
        let integrity_len = proposal.integrity.map_or(0, |hash| hash.key_len);
        let integrity = &material[material.len() - integrity_len..];
        EspKeys::new(&material[..proposal.cipher.key_len], integrity)
    }

    pub(super) fn pre_shared(&self) -> String {
        hex::encode(&self.material.client[..PRE_SHARED_LEN])
    }

    pub(super) fn wireguard_private(&self, side: Side) -> &[u8] {
        &self.material[side][..X25519_LEN]
    }
}

fn in_hex(key: &[u8]) -> String {
    if key.is_empty() { String::new() } else { format!("0x{}", hex::encode(key)) }
}
