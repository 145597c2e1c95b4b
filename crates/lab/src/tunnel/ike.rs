//! strongSwan's daemon, which negotiates ESP's keys from a pre-shared one.

use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use wiretoll_phases::Side;
use wiretoll_study::{Ike, Mode, Params};

use super::TunnelKeys;
use crate::messages::ADDRESSES;
use crate::programs::{self, Daemon};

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
        std::fs::write("/run/strongswan.conf", SETTINGS)?;
        let mut command = Command::new(programs::find("charon")?);
        let mut daemon = Daemon::start(command.env("STRONGSWAN_CONF", "/run/strongswan.conf"))?;
        let control = daemon
            .until("charon", async || rsvici::unix::connect("/run/charon.vici").await)
            .await?;
        Ok(Self { daemon, control: Mutex::new(control) })
    }

    pub fn id(&self) -> u32 {
        self.daemon.0.id()
    }

    async fn ask(&self, command: &str, message: Value) -> Result<Answer> {
        Ok(self.control.lock().await.request(command, message).await?)
    }

    async fn order(&self, command: &str, message: Value) -> Result<()> {
        let answer = self.ask(command, message).await?;
        ensure!(answer.success, "strongSwan: {}", answer.errmsg.unwrap_or_default());
        Ok(())
    }

    pub async fn load(&self, params: &Params, side: Side, keys: &TunnelKeys) -> Result<()> {
        let (version, proposal) = match params.ike {
            Some(Ike::V1) => ("1", "aes128-sha256-modp2048"),
            _ => ("2", "aes128-sha256-x25519"),
        };
        let (here, there) = (ADDRESSES[side].to_string(), ADDRESSES[side.other()].to_string());
        let traffic = if params.mode == Some(Mode::L2tp) { "dynamic[17/1701]" } else { "dynamic" };
        let child = json!({
            "esp_proposals": [params.esp.as_deref().unwrap_or_default().replace("cbc", "")],
            "mode": params.esp_mode(), "rekey_time": "0", "local_ts": [traffic], "remote_ts": [traffic],
        });
        let connection = json!({
            "version": version, "proposals": [proposal], "local_addrs": [here], "remote_addrs": [there],
            "encap": params.udp_encap == Some(true), "mobike": "no", "rekey_time": "0",
            "local": { "auth": "psk", "id": here }, "remote": { "auth": "psk", "id": there },
            "children": { "lab": child },
        });
        self.order("load-shared", json!({ "id": "lab", "type": "IKE", "data": keys.pre_shared() }))
            .await?;
        self.order("load-conn", json!({ "lab": connection })).await
    }

    /// Returns when ESP is in place.
    pub async fn initiate(&self) -> Result<()> {
        self.order("initiate", json!({ "child": "lab" })).await
    }

    pub async fn terminate(&self) -> Result<()> {
        // The link is down by now, so that the goodbye goes unanswered.
        self.ask("terminate", json!({ "ike": "lab", "force": "yes", "timeout": "1" }))
            .await
            .map(drop)
    }
}
