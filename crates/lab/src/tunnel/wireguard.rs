//! The kernel's WireGuard, set up with `ip` and `wg`.

use anyhow::Result;
use openssl::base64;
use openssl::pkey::{Id, PKey};
use wiretoll_phases::Side;
use wiretoll_sim::{INNER, WIREGUARD_PORT};
use wiretoll_stacks::ADDRESSES;

use super::keys::TunnelKeys;
use crate::programs;

/// What WireGuard adds to a packet over IPv4.
const OVERHEAD: u32 = 60;

/// Sets up this end's side in the current namespace.
pub fn install(keys: &TunnelKeys, link_mtu: u32, side: Side) -> Result<()> {
    let peer = side.other();
    let peer_key = PKey::private_key_from_raw_bytes(keys.wireguard_private(peer), Id::X25519)?;
    let public = base64::encode_block(&peer_key.raw_public_key()?);
    let private = base64::encode_block(keys.wireguard_private(side));
    programs::ip(&format!(
        "link add wg0 mtu {} type wireguard\n\
         address add {}/24 dev wg0\n\
         link set wg0 up\n",
        link_mtu - OVERHEAD,
        INNER[side]
    ))?;
    let settings = format!(
        "[Interface]\n\
         PrivateKey={private}\n\
         ListenPort={WIREGUARD_PORT}\n\
         [Peer]\n\
         PublicKey={public}\n\
         AllowedIPs={}/32\n\
         Endpoint={}:{WIREGUARD_PORT}\n",
        INNER[peer], ADDRESSES[peer]
    );
    programs::run("wg", &["setconf", "wg0", "/proc/self/fd/0"], &settings)?;
    Ok(())
}

pub fn remove() -> Result<()> {
    programs::ip("link delete wg0\n")
}
