//! What stands in for `linux/` on other systems, where only the embedded lab runs.

use anyhow::{Result, bail};
use wiretoll_stacks::Role;

use crate::port::Port;

const WHY: &str = "network namespaces exist only on Linux";
const NO_CAPTURE: &str = "wiretoll captures only on Linux";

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

pub fn configure_tcp(_: Role, _: wiretoll_study::TcpChoice) -> Result<()> {
    bail!(WHY)
}

pub fn prefer_cubic(_: &socket2::Socket) {}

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
    Err(std::io::Error::other(NO_CAPTURE))
}

pub enum Tap {}

impl Tap {
    pub fn open(_: &[u16], _: usize) -> std::io::Result<Self> {
        Err(std::io::Error::other(NO_CAPTURE))
    }

    pub fn read(&self, _: &mut dyn FnMut(i64, &[u8], usize)) -> Option<i64> {
        match *self {}
    }

    pub fn dropped(&self) -> std::io::Result<u32> {
        match *self {}
    }

    pub fn is_behind(&self) -> bool {
        match *self {}
    }
}
