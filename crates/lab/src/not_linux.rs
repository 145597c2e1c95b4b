//! What stands in for `linux/` on other systems, where only the embedded lab runs.

use anyhow::{Result, bail};

use crate::end::witness::Sniffed;
use crate::messages::Role;
use crate::rig::port::Port;

const WHY: &str = "network namespaces exist only on Linux";

pub fn enter_rig_namespace() -> Result<()> {
    bail!(WHY)
}

pub fn enter_end_namespace() -> Result<()> {
    bail!(WHY)
}

pub fn wire(_: Role, _: u32) -> Result<Box<dyn Port>> {
    bail!(WHY)
}

pub fn configure_end(_: Role, _: u32, _: u32) -> Result<()> {
    bail!(WHY)
}

pub fn sharpen_timers() {}

pub fn esp_in_udp(_: u16) -> Result<std::net::UdpSocket> {
    bail!(WHY)
}

pub fn yield_to_all() -> Result<()> {
    bail!(WHY)
}

pub fn process_cpu_seconds(_: u32) -> f64 {
    0.0
}

pub use process_cpu_seconds as family_cpu_seconds;

pub fn end_with_parent(_: &mut std::process::Command) {}

pub fn hide_folders(_: &[&str]) -> Result<()> {
    bail!(WHY)
}

pub async fn await_route(_: impl Fn() -> bool) -> Result<()> {
    bail!(WHY)
}

pub fn usable_cores() -> usize {
    0
}

pub fn use_cores(_: Option<u32>) -> Result<()> {
    Ok(())
}

pub fn may_capture() -> std::io::Result<()> {
    Err(std::io::Error::other("wiretoll captures only on Linux"))
}

pub enum Sniffer {}

impl Sniffer {
    pub fn start(_: std::net::SocketAddr, _: bool) -> std::io::Result<Self> {
        Err(std::io::Error::other("wiretoll captures only on Linux"))
    }

    pub fn take(&self, _: impl Fn(std::net::SocketAddr) -> bool) -> Vec<Sniffed> {
        match *self {}
    }

    pub fn finish(self) -> std::io::Result<Vec<Sniffed>> {
        match self {}
    }
}
