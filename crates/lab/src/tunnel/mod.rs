//! The kernel's own ESP and WireGuard between the two ends, set up afresh for each trial.

mod ike;
mod keys;
mod l2tp;

use std::net::{Ipv4Addr, UdpSocket};

use anyhow::Result;
use ike::Charon;
pub use keys::TunnelKeys;
use l2tp::L2tp;
use wiretoll_phases::{PerSide, Security, Side};
use wiretoll_study::{Ike, Mode, Params};

use crate::messages::Job;
use crate::{linux, programs};

const NAT_PORT: u16 = 4500;
/// The ends' addresses inside WireGuard and L2TP, from another range of RFC 5737.
pub const INNER: PerSide<Ipv4Addr> =
    PerSide { client: Ipv4Addr::new(198, 51, 100, 2), server: Ipv4Addr::new(198, 51, 100, 1) };

/// The kernel's modules that a tunnel needs, whatever its cipher.
pub fn modules(params: &Params) -> &'static [&'static str] {
    match params.security {
        Security::Wireguard => &["wireguard"],
        Security::Ipsec if params.mode == Some(Mode::L2tp) => {
            &["esp4", "xfrm_user", "ppp_async", "l2tp_ppp"]
        }
        Security::Ipsec => &["esp4", "xfrm_user"],
        _ => &[],
    }
}

/// Tunnels of one kind run the same code.
pub fn kind(params: &Params) -> String {
    format!("{:?}", (params.security, &params.esp, params.mode, params.ike))
}

/// One end's side of the tunnel.
#[derive(Default)]
pub struct Tunnel {
    in_place: Option<Security>,
    /// The socket on which the kernel takes ESP in UDP, unless charon has one.
    wrapper: Option<UdpSocket>,
    /// Kept between trials, so that none pays for its start.
    charon: Option<Charon>,
    l2tp: Option<L2tp>,
    has_own_folders: bool,
}

impl Tunnel {
    pub async fn prepare(&mut self, job: &Job, side: Side) -> Result<()> {
        let Some(keys) = &job.tunnel else { return Ok(()) };
        let (params, is_l2tp) = (&job.params, job.params.mode == Some(Mode::L2tp));
        if (params.negotiates() || is_l2tp) && !std::mem::replace(&mut self.has_own_folders, true) {
            // The daemons have fixed paths there, and must not meet each other or the host's.
            linux::hide_folders(&["/run", "/etc/ppp"])?;
        }
        self.in_place = Some(params.security);
        if params.negotiates() {
            let charon = match self.charon.take() {
                Some(running) => running,
                None => Charon::start().await?,
            };
            self.charon.insert(charon).load(params, side, keys).await?;
        } else {
            if params.udp_encap == Some(true) && self.charon.is_none() {
                self.wrapper = Some(linux::esp_in_udp(NAT_PORT)?);
            }
            keys.install(params, side)?;
        }
        if is_l2tp {
            self.l2tp = Some(L2tp::start(side, params.mtu).await?);
        }
        Ok(())
    }

    /// The client's first step in a trial.
    pub async fn dial(&self, params: &Params) -> Result<()> {
        if let Some(charon) = self.charon.as_ref().filter(|_| params.negotiates()) {
            charon.initiate().await?;
            if params.ike == Some(Ike::V1) {
                // charon answers before it sends quick mode's last message, which ESP must not overtake.
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        }
        match &self.l2tp {
            Some(l2tp) => l2tp.dial().await,
            None => Ok(()),
        }
    }

    /// The processes that work for this end besides its own.
    pub fn daemons(&self) -> Vec<u32> {
        self.charon.iter().map(Charon::id).chain(self.l2tp.iter().map(L2tp::id)).collect()
    }

    /// Takes the tunnel down. Returns the keys that IKE agreed on, as Wireshark's `esp_sa`.
    pub async fn remove(&mut self, params: &Params) -> Result<Option<String>> {
        let mut agreed = None;
        (self.l2tp, self.wrapper) = (None, None);
        if let Some(charon) = self.charon.as_ref().filter(|_| params.negotiates()) {
            agreed = keys::esp_sa_of_states(params, &programs::run("ip", &["xfrm", "state"], "")?);
            charon.terminate().await?;
        }
        let commands = match self.in_place.take() {
            Some(Security::Ipsec) => "xfrm policy flush\nxfrm state flush\n",
            Some(_) => "link delete wg0\n",
            None => return Ok(None),
        };
        programs::run("ip", &["-batch", "-"], commands)?;
        Ok(agreed)
    }
}
