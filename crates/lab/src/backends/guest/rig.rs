//! A running guest, as the lab sees it.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wiretoll_files::Kind;
use wiretoll_study::Spec;

use super::exchange::{self, Exchange};
use super::parts::Parts;
use super::qemu::Machine;
use crate::job::Job;
use crate::messages::RigReply;
use crate::rig::{Handle, RigProcess};
use crate::save::{phone_capture_beside, save};

const BOOT_TIME: Duration = Duration::from_secs(240);
/// A guest's clock may be this many times slower than the host's.
const SLOWNESS: f64 = 50.0;
const CAPTURE: &str = "capture.pcapng";
const CONSOLE_LINES_SHOWN: usize = 8;

pub struct GuestRig {
    process: RigProcess,
    exchange: Exchange,
}

impl Handle for GuestRig {
    type Key = Machine;

    fn key(spec: &Spec) -> Machine {
        Machine::of(&spec.place)
    }

    fn start(program: &Path, machine: &Machine) -> Result<Self> {
        let parts = Parts::find().map_err(|lack| anyhow!(String::from(lack)))?;
        let exchange = Exchange::new()?;
        let mut boot = machine.boot(parts, program, &exchange)?;
        let last_words = || {
            let console = fs::read_to_string(exchange.console()).unwrap_or_default();
            console.lines().take(CONSOLE_LINES_SHOWN).collect::<Vec<_>>().join("; ")
        };
        let process = RigProcess::start(&mut boot, BOOT_TIME, last_words)?;
        Ok(Self { process, exchange })
    }

    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Result<RigReply> {
        self.process.set_paused(false);
        let reply = self.process.run(&as_seen_within(job), SLOWNESS, stop)?;
        // An idle guest that counts instructions races through its sleeps, and would hold a core.
        self.process.set_paused(job.counts_instructions());
        if let Some(capture) = &job.capture
            && let Err(reason) = self.fetch_captures(capture)
        {
            return Ok(RigReply::Unwritable(reason));
        }
        Ok(reply)
    }
}

impl GuestRig {
    fn fetch_captures(&self, capture: &Path) -> Result<(), String> {
        let written = self.exchange.path().join(CAPTURE);
        fetch(&phone_capture_beside(&written), &phone_capture_beside(capture))?;
        fetch(&written, capture)
    }
}

fn as_seen_within(job: &Job) -> Job {
    let mut within = job.clone();
    // The virtual machine has just those cores, so nothing within it is to choose among them.
    within.spec.place.cores = None;
    if within.capture.is_some() {
        within.capture = Some(Path::new(exchange::IN_GUEST).join(CAPTURE));
    }
    within
}

/// Moves a capture out of the exchange, if the guest wrote it.
fn fetch(from: &Path, to: &Path) -> Result<(), String> {
    if !from.exists() {
        return Ok(());
    }
    save(to, Kind::Capture, |file| {
        std::io::copy(&mut fs::File::open(from)?, file)?;
        fs::remove_file(from)
    })
}
