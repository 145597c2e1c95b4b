//! Fresh keys for a trial's tunnel, and how they are set by hand.

use anyhow::Result;
use openssl::base64;
use openssl::pkey::{Id, PKey};
use serde::{Deserialize, Serialize};
use wiretoll_phases::{PerSide, Side};
use wiretoll_study::{Algorithm, Params, Proposal};

use super::{INNER, NAT_PORT};
use crate::messages::ADDRESSES;

const WIREGUARD_PORT: u16 = 51_820;
/// What WireGuard adds to a packet over IPv4.
const WIREGUARD_OVERHEAD: u32 = 60;
const SPIS: PerSide<u32> = PerSide { client: 0x1001, server: 0x1002 };

/// Each sender's key material: a cipher's key is its start, and an integrity key its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TunnelKeys(PerSide<Vec<u8>>);

fn proposal(params: &Params) -> Option<Proposal> {
    params.esp.as_deref()?.parse().ok()
}

impl TunnelKeys {
    pub fn random() -> Self {
        Self(PerSide::from_fn(|_| (0..96).map(|_| rand::random()).collect()))
    }

    /// The cipher's and the integrity check's key in hex, or empty where there is none.
    fn hex(&self, sender: Side, proposal: Proposal) -> [String; 2] {
        let (material, integrity_len) =
            (&self.0[sender], proposal.integrity.map_or(0, |hash| hash.key_len));
        [&material[..proposal.cipher.key_len], &material[material.len() - integrity_len..]].map(
            |key| if key.is_empty() { String::new() } else { format!("0x{}", hex::encode(key)) },
        )
    }

    pub fn pre_shared(&self) -> String {
        hex::encode(&self.0.client[..16])
    }

    /// The lines of Wireshark's `esp_sa` file, for ESP whose keys are set by hand.
    pub fn esp_sa(&self, params: &Params) -> Option<String> {
        let proposal = proposal(params).filter(|_| !params.negotiates())?;
        let line = |from: Side| {
            let ([key, integrity_key], to) =
                (self.hex(from, proposal), ADDRESSES[from.other()].to_string());
            esp_sa_line(
                proposal,
                [
                    &ADDRESSES[from].to_string(),
                    &to,
                    &format!("{:#010x}", SPIS[from]),
                    &key,
                    &integrity_key,
                ],
            )
        };
        Some(Side::ALL.map(line).concat())
    }

    /// Sets up this end's side of the tunnel in the current namespace.
    pub fn install(&self, params: &Params, side: Side) -> Result<()> {
        match proposal(params) {
            Some(proposal) => run(
                "ip",
                &["-batch", "-"],
                &Side::ALL.map(|from| self.association(params, proposal, from, side)).concat(),
            ),
            None => self.wireguard(params.mtu, side),
        }
    }

    fn association(&self, params: &Params, proposal: Proposal, from: Side, here: Side) -> String {
        let ([key, integrity_key], Algorithm { linux: cipher, icv_bits, .. }) =
            (self.hex(from, proposal), proposal.cipher);
        let algorithms = match proposal.integrity {
            Some(hash) => format!(
                "enc {cipher} \"{key}\" auth-trunc {} {integrity_key} {}",
                hash.linux, hash.icv_bits
            ),
            None => format!("aead {cipher} {key} {icv_bits}"),
        };
        let (ends, mode) =
            (format!("src {} dst {}", ADDRESSES[from], ADDRESSES[from.other()]), params.esp_mode());
        let encapsulation = if params.udp_encap == Some(true) {
            format!(" encap espinudp {NAT_PORT} {NAT_PORT} 0.0.0.0")
        } else {
            String::new()
        };
        let direction = if from == here { "out" } else { "in" };
        // The second policy lets ESP's own UDP wrapping in; everything else must be protected.
        format!(
            "xfrm state add {ends} proto esp spi {} mode {mode} {algorithms}{encapsulation}\n\
             xfrm policy add {ends} dir {direction} priority 2 tmpl {ends} proto esp mode {mode}\n\
             xfrm policy add {ends} proto 17 sport {NAT_PORT} dport {NAT_PORT} dir {direction} priority 1\n",
            SPIS[from]
        )
    }

    fn wireguard(&self, mtu: u32, side: Side) -> Result<()> {
        let (peer, mtu) = (side.other(), mtu - WIREGUARD_OVERHEAD);
        let public =
            PKey::private_key_from_raw_bytes(&self.0[peer][..32], Id::X25519)?.raw_public_key()?;
        run(
            "ip",
            &["-batch", "-"],
            &format!(
                "link add wg0 mtu {mtu} type wireguard\naddress add {}/24 dev wg0\nlink set wg0 up\n",
                INNER[side]
            ),
        )?;
        let (private, public) =
            (base64::encode_block(&self.0[side][..32]), base64::encode_block(&public));
        let settings = format!(
            "[Interface]\nPrivateKey={private}\nListenPort={WIREGUARD_PORT}\n[Peer]\nPublicKey={public}\nAllowedIPs={}/32\nEndpoint={}:{WIREGUARD_PORT}\n",
            INNER[peer], ADDRESSES[peer]
        );
        run("wg", &["setconf", "wg0", "/proc/self/fd/0"], &settings)
    }
}

/// The lines of Wireshark's `esp_sa` file, from what `ip xfrm state` prints.
pub fn esp_sa_of_states(params: &Params, states: &str) -> Option<String> {
    let proposal = proposal(params)?;
    let line = |state: &str| {
        let words: Vec<_> = state.split_whitespace().collect();
        let after = |label: &str, skip: usize| {
            words.get(words.iter().position(|word| *word == label)? + skip).copied()
        };
        let key =
            |label: &str| after(label, 2).filter(|key| key.len() > 2 && key.starts_with("0x"));
        let (cipher, integrity) = (key("aead").or(key("enc")), key("auth-trunc"));
        Some(esp_sa_line(
            proposal,
            [
                words.first()?,
                after("dst", 1)?,
                after("spi", 1)?,
                cipher.unwrap_or(""),
                integrity.unwrap_or(""),
            ],
        ))
    };
    Some(states.trim_start_matches("src ").split("\nsrc ").filter_map(line).collect())
}

fn esp_sa_line(
    proposal: Proposal,
    [source, destination, spi, key, integrity_key]: [&str; 5],
) -> String {
    let integrity = proposal.integrity.map_or("NULL", |hash| hash.wireshark);
    let fields = [
        "IPv4",
        source,
        destination,
        spi,
        proposal.cipher.wireshark,
        key,
        integrity,
        integrity_key,
    ];
    fields.map(|field| format!("\"{field}\"")).join(",") + "\n"
}

fn run(program: &str, arguments: &[&str], input: &str) -> Result<()> {
    crate::programs::run(program, arguments, input).map(drop)
}
