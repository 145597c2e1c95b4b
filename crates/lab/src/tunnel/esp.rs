//! The kernel's ESP, set up with `ip xfrm`, and its keys in the form of Wireshark's `esp_sa` file.

use anyhow::Result;
use wiretoll_phases::Side;
use wiretoll_sim::{NAT_PORT, SPIS};
use wiretoll_stacks::ADDRESSES;
use wiretoll_study::{Ipsec, Proposal};

use super::keys::{EspKeys, TunnelKeys};
use crate::programs;

/// One direction, as Wireshark is told of it.
struct Association {
    source: String,
    destination: String,
    spi: String,
    keys: EspKeys,
}

/// Sets this end's keys by hand, in the current namespace.
pub fn install(keys: &TunnelKeys, ipsec: &Ipsec, here: Side) -> Result<()> {
    let commands = Side::ALL.map(|sender| commands(keys, ipsec, sender, here));
    programs::ip(&commands.concat())
}

pub fn remove() -> Result<()> {
    programs::ip("xfrm policy flush\nxfrm state flush\n")
}

fn commands(keys: &TunnelKeys, ipsec: &Ipsec, sender: Side, here: Side) -> String {
    let proposal = ipsec.esp.proposal;
    let keys = keys.esp(sender, proposal);
    let cipher = proposal.cipher;
    let algorithms = match proposal.integrity {
        Some(hash) => format!(
            "enc {} \"{}\" auth-trunc {} {} {}",
            cipher.linux, keys.cipher, hash.linux, keys.integrity, hash.icv_bits
        ),
        None => format!("aead {} {} {}", cipher.linux, keys.cipher, cipher.icv_bits),
    };
    let encapsulation = if ipsec.udp_encap {
        format!(" encap espinudp {NAT_PORT} {NAT_PORT} 0.0.0.0")
    } else {
        String::new()
    };
    let ends = format!("src {} dst {}", ADDRESSES[sender], ADDRESSES[sender.other()]);
    let wrapping = format!("proto 17 sport {NAT_PORT} dport {NAT_PORT}");
    let spi = SPIS[sender];
    let mode = ipsec.esp_mode();
    let direction = if sender == here { "out" } else { "in" };
    // The second policy lets ESP's own UDP wrapping in; everything else must be protected.
    format!(
        "xfrm state add {ends} proto esp spi {spi} mode {mode} {algorithms}{encapsulation}\n\
         xfrm policy add {ends} dir {direction} priority 2 tmpl {ends} proto esp mode {mode}\n\
         xfrm policy add {ends} {wrapping} dir {direction} priority 1\n"
    )
}

impl TunnelKeys {
    /// The lines of `esp_sa`, where these keys are set by hand.
    pub fn esp_sa(&self, ipsec: &Ipsec) -> String {
        esp_sa(ipsec, |sender| self.esp(sender, ipsec.esp.proposal))
    }
}

/// The lines of `esp_sa` for each sender's standing keys.
pub fn esp_sa(ipsec: &Ipsec, keys_of: impl Fn(Side) -> EspKeys) -> String {
    let association = |sender: Side| Association {
        source: ADDRESSES[sender].to_string(),
        destination: ADDRESSES[sender.other()].to_string(),
        spi: format!("{:#010x}", SPIS[sender]),
        keys: keys_of(sender),
    };
    Side::ALL.map(|sender| association(sender).line(ipsec.esp.proposal)).concat()
}

/// The lines of `esp_sa` for the keys that the kernel has now.
pub fn current_esp_sa(ipsec: &Ipsec) -> Result<String> {
    let listing = programs::run("ip", &["xfrm", "state"], "")?;
    let states = listing.trim_start_matches("src ").split("\nsrc ");
    let associations = states.filter_map(Association::parse);
    Ok(associations.map(|association| association.line(ipsec.esp.proposal)).collect())
}

impl Association {
    /// Reads what `ip xfrm state` prints after a `src`.
    fn parse(state: &str) -> Option<Self> {
        let words: Vec<_> = state.split_whitespace().collect();
        let after = |label: &str| {
            let at = words.iter().position(|word| *word == label)?;
            Some(&words[at + 1..])
        };
        let value = |label: &str| Some(after(label)?.first()?.to_string());
        // The algorithm's name stands between. An empty key is printed as `0x`, or not at all.
        let key = |label: &str| match after(label)? {
            [_algorithm, key, ..] if key.starts_with("0x") && *key != "0x" => Some(key.to_string()),
            _ => None,
        };
        Some(Self {
            source: words.first()?.to_string(),
            destination: value("dst")?,
            spi: value("spi")?,
            keys: EspKeys {
                cipher: key("aead").or(key("enc")).unwrap_or_default(),
                integrity: key("auth-trunc").unwrap_or_default(),
            },
        })
    }

    fn line(&self, proposal: Proposal) -> String {
        let fields = [
            "IPv4",
            &self.source,
            &self.destination,
            &self.spi,
            proposal.cipher.wireshark,
            &self.keys.cipher,
            proposal.integrity.map_or("NULL", |hash| hash.wireshark),
            &self.keys.integrity,
        ];
        fields.map(|field| format!("\"{field}\"")).join(",") + "\n"
    }
}
