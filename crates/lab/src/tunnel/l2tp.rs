//! L2TP with PPP inside it, from xl2tpd and pppd.

use std::fs::{self, File};
use std::net::UdpSocket;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};
use wiretoll_phases::Side;
use wiretoll_sim::INNER;
use wiretoll_stacks::ADDRESSES;

use crate::programs::{self, Daemon};

const CONTROL: &str = "/run/l2tp-control";
const SETTINGS: &str = "/run/xl2tpd.conf";
const PID_FILE: &str = "/run/xl2tpd.pid";
const PPP_OPTIONS: &str = "/run/ppp-options";
/// Room for IP, ESP at its largest, UDP, L2TP and PPP.
const OVERHEAD: u32 = 110;
const SMALLEST_PPP_MTU: u32 = 128;

pub struct L2tp {
    daemon: Daemon,
}

impl L2tp {
    pub async fn start(side: Side, link_mtu: u32) -> Result<Self> {
        let mtu = link_mtu.saturating_sub(OVERHEAD).max(SMALLEST_PPP_MTU);
        // A pppd that waited for an answer to its goodbye would repeat it in the next trial.
        let options = format!(
            "noauth\nnoccp\nnoipv6\nnovj\nnoipdefault\nlcp-max-terminate 0\nmtu {mtu}\nmru {mtu}\n"
        );
        fs::write(PPP_OPTIONS, options)?;
        let role = match side {
            Side::Client => format!("[lac lab]\nlns = {}", ADDRESSES.server),
            Side::Server => {
                format!("[lns default]\nlocal ip = {}\nip range = {}", INNER.server, INNER.client)
            }
        };
        fs::write(SETTINGS, format!("[global]\n{role}\npppoptfile = {PPP_OPTIONS}\n"))?;
        for stale in [CONTROL, PID_FILE] {
            fs::remove_file(stale).ok();
        }
        let mut command = Command::new(programs::find("xl2tpd")?);
        command.args(["-D", "-c", SETTINGS, "-p", PID_FILE, "-C", CONTROL]);
        let mut daemon = Daemon::start(&mut command)?;
        let open =
            async || File::options().write(true).custom_flags(libc::O_NONBLOCK).open(CONTROL);
        daemon.until("xl2tpd", open).await?;
        Ok(Self { daemon })
    }

    pub fn id(&self) -> u32 {
        self.daemon.child.id()
    }

    /// Returns when PPP has a route to the server.
    pub async fn dial(&self) -> Result<()> {
        let has_route = || {
            UdpSocket::bind("0.0.0.0:0").and_then(|probe| probe.connect((INNER.server, 1))).is_ok()
        };
        // xl2tpd does nothing else until its pipe is closed.
        fs::write(CONTROL, "c lab\n")?;
        crate::linux::await_route(has_route).await
    }
}

impl Drop for L2tp {
    /// Only when it is asked to leave does xl2tpd end its pppd.
    fn drop(&mut self) {
        if kill_process(Pid::from_child(&self.daemon.child), Signal::TERM).is_ok() {
            self.daemon.child.wait().ok();
        }
    }
}
