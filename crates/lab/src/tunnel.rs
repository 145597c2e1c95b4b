//! The kernel's own ESP and WireGuard between the two ends, with fresh keys for each trial.

use std::io::Write;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use openssl::base64;
use openssl::pkey::{Id, PKey};
use serde::{Deserialize, Serialize};
use wiretoll_phases::{PerSide, Security, Side};
use wiretoll_study::{Algorithm, Mode, Params, Proposal};

use crate::messages::ADDRESSES;

pub const NAT_PORT: u16 = 4500;
const WIREGUARD_PORT: u16 = 51_820;
/// What WireGuard adds to a packet over IPv4.
const WIREGUARD_OVERHEAD: u32 = 60;
/// The ends' addresses inside WireGuard, from another range of RFC 5737.
pub const INNER: PerSide<Ipv4Addr> =
    PerSide { client: Ipv4Addr::new(198, 51, 100, 2), server: Ipv4Addr::new(198, 51, 100, 1) };
const SPIS: PerSide<u32> = PerSide { client: 0x1001, server: 0x1002 };
/// Where programs for administrators are, which a user's own path often lacks.
pub const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin";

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

    /// The lines of Wireshark's `esp_sa` file, for an IPsec trial.
    pub fn esp_sa(&self, params: &Params) -> Option<String> {
        let proposal = proposal(params)?;
        let line = |from: Side| {
            let ([key, integrity_key], integrity) = (
                self.hex(from, proposal),
                proposal.integrity.map_or("NULL", |hash| hash.wireshark),
            );
            let (source, destination, spi, cipher) =
                (ADDRESSES[from], ADDRESSES[from.other()], SPIS[from], proposal.cipher.wireshark);
            format!(
                "\"IPv4\",\"{source}\",\"{destination}\",\"{spi:#010x}\",\"{cipher}\",\"{key}\",\"{integrity}\",\"{integrity_key}\"\n"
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
        let (ends, mode) = (
            format!("src {} dst {}", ADDRESSES[from], ADDRESSES[from.other()]),
            params.mode.unwrap_or(Mode::Transport).name(),
        );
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

pub fn remove(security: Security) -> Result<()> {
    run(
        "ip",
        &["-batch", "-"],
        if security == Security::Ipsec {
            "xfrm policy flush\nxfrm state flush\n"
        } else {
            "link delete wg0\n"
        },
    )
}

fn run(program: &str, arguments: &[&str], input: &str) -> Result<()> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("PATH", PATH)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .with_context(|| format!("{program} is missing; `wiretoll doctor` names its package"))?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{program} could not set up the tunnel: {}",
        String::from_utf8_lossy(&output.stderr).trim().replace('\n', " ")
    );
    Ok(())
}
