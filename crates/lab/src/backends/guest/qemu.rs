//! The command that boots a guest.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use wiretoll_study::{Accel, Place};

use super::exchange::Exchange;
use super::initramfs;
use super::parts::{Parts, QEMU};
use crate::{linux, programs};

const MEMORY_MB: &str = "768";
const KERNEL_OPTIONS: &str =
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable";

/// The virtual hardware.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Machine {
    aes_ni: bool,
    cores: u32,
    counts_instructions: bool,
    is_accelerated: bool,
}

impl Machine {
    pub fn of(place: &Place) -> Self {
        Self {
            aes_ni: place.aes_ni.unwrap_or(true),
            cores: place.cores.unwrap_or(1),
            counts_instructions: place.counts_instructions == Some(true),
            is_accelerated: place.accel == Some(Accel::Kvm),
        }
    }

    /// The rig's orders and replies pass through the command's standard input and output.
    pub fn boot(self, parts: &Parts, wiretoll: &Path, exchange: &Exchange) -> Result<Command> {
        fs::write(exchange.path().join("program"), wiretoll.as_os_str().as_bytes())?;
        let image = initramfs::image(parts, self.aes_ni, exchange.path())?;

        let mut command = Command::new(programs::find(QEMU)?);
        command.args(["-accel", if self.is_accelerated { "kvm" } else { "tcg" }]);
        if self.counts_instructions {
            // The guest's clock then takes a nanosecond for each instruction, and skips its sleeps.
            command.args(["-icount", "shift=0,sleep=off"]);
        }
        command.args(["-smp", &self.cores.to_string(), "-m", MEMORY_MB]);
        command.args(["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]);
        command.args(["-cpu", if self.aes_ni { "max" } else { "max,-aes,-pclmulqdq" }]);
        command.arg("-kernel").arg(&parts.kernel.image);
        command.arg("-initrd").arg(image);
        command.args(["-append", KERNEL_OPTIONS]);
        command.args(["-serial", &format!("file:{}", exchange.console().display())]);
        command.args(["-virtfs", &(share("host", Path::new("/")) + ",readonly=on")]);
        command.args(["-virtfs", &share("exchange", exchange.path())]);
        command.args(["-chardev", "stdio,id=rig,signal=off"]);
        command.args(["-device", "virtio-serial", "-device", "virtserialport,chardev=rig"]);
        command.stderr(Stdio::null());
        linux::end_with_parent(&mut command);
        Ok(command)
    }
}

fn share(tag: &str, folder: &Path) -> String {
    // QEMU reads two commas as one within a value.
    let path = folder.display().to_string().replace(',', ",,");
    format!("local,mount_tag={tag},security_model=none,multidevs=remap,path={path}")
}
