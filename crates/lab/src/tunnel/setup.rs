//! One end's side of a tunnel, from before a trial to after it.

use std::net::UdpSocket;
use std::time::Duration;

use anyhow::Result;
use wiretoll_phases::Side;
use wiretoll_sim::NAT_PORT;
use wiretoll_study::{Ike, Ipsec, Protection};

use super::ike::Charon;
use super::keys::TunnelKeys;
use super::kind::{has_daemons, is_l2tp};
use super::l2tp::L2tp;
use super::{esp, wireguard};
use crate::job::Job;
use crate::linux;

/// charon answers before it sends quick mode's last message, which ESP must not overtake.
const QUICK_MODE_END: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Tunnel {
    in_place: Protection,
    /// The socket on which the kernel takes ESP in UDP, unless charon has one.
    wrapper: Option<UdpSocket>,
    /// Kept between trials, so that none pays for its start.
    charon: Option<Charon>,
    l2tp: Option<L2tp>,
    has_own_folders: bool,
}

impl Tunnel {
    pub async fn prepare(&mut self, job: &Job, side: Side) -> Result<()> {
        let Some(keys) = &job.tunnel else {
            return Ok(());
        };
        let protection = &job.spec.protection;
        let mtu = job.spec.route.link.mtu;
        if has_daemons(protection) && !self.has_own_folders {
            self.has_own_folders = true;
            // The daemons have fixed paths there, and must not meet each other or the host's.
            linux::hide_folders(&["/run", "/etc/ppp"])?;
        }
        self.in_place = protection.clone();
        match protection.ipsec() {
            Some(ipsec) => self.prepare_ipsec(ipsec, keys, side).await?,
            None => wireguard::install(keys, mtu, side)?,
        }
        if is_l2tp(protection) {
            self.l2tp = Some(L2tp::start(side, mtu).await?);
        }
        Ok(())
    }

    async fn prepare_ipsec(&mut self, ipsec: &Ipsec, keys: &TunnelKeys, side: Side) -> Result<()> {
        if ipsec.negotiates() {
            let charon = match self.charon.take() {
                Some(running) => running,
                None => Charon::start().await?,
            };
            return self.charon.insert(charon).load(ipsec, side, keys).await;
        }
        if ipsec.udp_encap && self.charon.is_none() {
            self.wrapper = Some(linux::esp_in_udp(NAT_PORT)?);
        }
        esp::install(keys, ipsec, side)
    }

    /// The client's first step in a trial.
    pub async fn dial(&self) -> Result<()> {
        if let Some((charon, ipsec)) = self.negotiation() {
            charon.initiate().await?;
            if ipsec.ike == Ike::V1 {
                tokio::time::sleep(QUICK_MODE_END).await;
            }
        }
        if let Some(l2tp) = &self.l2tp {
            l2tp.dial().await?;
        }
        Ok(())
    }

    /// The processes that work for this end besides its own.
    pub fn daemons(&self) -> Vec<u32> {
        let ids = [self.charon.as_ref().map(Charon::id), self.l2tp.as_ref().map(L2tp::id)];
        ids.into_iter().flatten().collect()
    }

    /// Takes the tunnel down. Returns the keys that IKE agreed on, as Wireshark's `esp_sa`.
    pub async fn remove(&mut self) -> Result<Option<String>> {
        self.l2tp = None;
        self.wrapper = None;
        let mut agreed = None;
        if let Some((charon, ipsec)) = self.negotiation() {
            agreed = Some(esp::current_esp_sa(ipsec)?);
            charon.terminate().await?;
        }
        match std::mem::take(&mut self.in_place) {
            Protection::Ipsec(_) => esp::remove()?,
            Protection::Wireguard => wireguard::remove()?,
            _ => {}
        }
        Ok(agreed)
    }

    /// `None` unless IKE agrees on this trial's keys.
    fn negotiation(&self) -> Option<(&Charon, &Ipsec)> {
        let ipsec = self.in_place.ipsec().filter(|ipsec| ipsec.negotiates())?;
        Some((self.charon.as_ref()?, ipsec))
    }
}
