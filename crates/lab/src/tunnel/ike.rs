//! strongSwan's daemon, which negotiates ESP's keys from a pre-shared one.

use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use wiretoll_phases::Side;
use wiretoll_stacks::ADDRESSES;
use wiretoll_study::{Ike, Ipsec, Mode};

use super::keys::TunnelKeys;
use crate::programs::{self, Daemon};

const SETTINGS_FILE: &str = "/run/strongswan.conf";
/// Only what IKE needs, so that its messages do not depend on which plug-ins the host has.
const SETTINGS: &str = "charon {
    load = random nonce openssl hmac kdf kernel-netlink socket-default vici
    install_routes = no
    process_route = no
    syslog {
        daemon {
            default = -1
        }
    }
}
";

pub struct Charon {
    daemon: Daemon,
    control: Mutex<rsvici::Client>,
}

#[derive(Deserialize)]
struct Answer {
    success: bool,
    errmsg: Option<String>,
}

impl Charon {
    pub async fn start() -> Result<Self> {
        std::fs::write(SETTINGS_FILE, SETTINGS)?;
        let mut command = Command::new(programs::find("charon")?);
        let mut daemon = Daemon::start(command.env("STRONGSWAN_CONF", SETTINGS_FILE))?;
        let control = daemon
            .until("charon", async || rsvici::unix::connect("/run/charon.vici").await)
            .await?;
        Ok(Self { daemon, control: Mutex::new(control) })
    }

    pub fn id(&self) -> u32 {
        self.daemon.child.id()
    }

    async fn ask(&self, command: &str, message: Value) -> Result<Answer> {
        Ok(self.control.lock().await.request(command, message).await?)
    }

    async fn order(&self, command: &str, message: Value) -> Result<()> {
        let answer = self.ask(command, message).await?;
        ensure!(answer.success, "strongSwan: {}", answer.errmsg.unwrap_or_default());
        Ok(())
    }

    pub async fn load(&self, ipsec: &Ipsec, side: Side, keys: &TunnelKeys) -> Result<()> {
        let (version, proposal) = match ipsec.ike {
            Ike::V1 => ("1", "aes128-sha256-modp2048"),
            _ => ("2", "aes128-sha256-x25519"),
        };
        let here = ADDRESSES[side].to_string();
        let there = ADDRESSES[side.other()].to_string();
        let traffic = if ipsec.mode == Mode::L2tp { "dynamic[17/1701]" } else { "dynamic" };
        let child = json!({
            "esp_proposals": [ipsec.esp.name.replace("cbc", "")],
            "mode": ipsec.esp_mode(),
            "rekey_time": "0",
            "local_ts": [traffic],
            "remote_ts": [traffic],
        });
        let connection = json!({
            "version": version,
            "proposals": [proposal],
            "local_addrs": [here],
            "remote_addrs": [there],
            "encap": ipsec.udp_encap,
            "mobike": "no",
            "rekey_time": "0",
            "local": { "auth": "psk", "id": here },
            "remote": { "auth": "psk", "id": there },
            "children": { "lab": child },
        });
        let secret = json!({ "id": "lab", "type": "IKE", "data": keys.pre_shared() });
        self.order("load-shared", secret).await?;
        self.order("load-conn", json!({ "lab": connection })).await
    }

    /// Returns when ESP is in place.
    pub async fn initiate(&self) -> Result<()> {
        self.order("initiate", json!({ "child": "lab" })).await
    }

    pub async fn terminate(&self) -> Result<()> {
        // The link is down by now, so that the goodbye goes unanswered.
        self.ask("terminate", json!({ "ike": "lab", "force": "yes", "timeout": "1" })).await?;
        Ok(())
    }
}
