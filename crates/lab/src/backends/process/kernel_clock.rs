//! A clock that, across the delivery of a frame, advances by the kernel's work on it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

use crate::job::Job;
use crate::linux;
use crate::machine::{cpu_seconds, seconds, steady_nanos};
use crate::tunnel::is_l2tp;

/// A control group that the guest's init has made, in the guest's own `/dev`.
const GROUP: &str = "/dev/groups/ends";
const FIRST_LINE_BYTES: usize = 40;

pub enum KernelClock {
    /// On a host that work runs in the thread that delivers.
    OwnThread,
    /// In a guest it is often put off to kernel threads. But where the guest counts instructions,
    /// its one CPU comes back to the rig only when all else is done, so that the work is whatever
    /// time passed outside these processes of the ends.
    Outside(Vec<u32>),
    /// The same where those start others during a trial. A group's account holds them too, but
    /// only to the microsecond.
    OutsideGroup(File),
}

impl KernelClock {
    pub fn new(job: &Job, processes: Vec<u32>) -> Result<Self> {
        if !job.counts_instructions() {
            return Ok(Self::OwnThread);
        }
        let starts_others = is_l2tp(&job.spec.protection) || job.spec.work.has_foreign_client();
        if !starts_others {
            return Ok(Self::Outside(processes));
        }
        let account = join_group(&processes).context("the guest's kernel has no control groups")?;
        Ok(Self::OutsideGroup(account))
    }

    pub fn start(&self) -> f64 {
        match self {
            // Reading the account is slow, and must stay outside what is timed.
            Self::OutsideGroup(account) => {
                let used_s = used_s(account);
                now_s() - used_s
            }
            _ => self.stop(),
        }
    }

    pub fn stop(&self) -> f64 {
        match self {
            Self::OwnThread => cpu_seconds(),
            Self::Outside(processes) => {
                now_s() - processes.iter().copied().map(linux::process_cpu_seconds).sum::<f64>()
            }
            Self::OutsideGroup(account) => now_s() - used_s(account),
        }
    }
}

/// Returns the group's account.
fn join_group(processes: &[u32]) -> std::io::Result<File> {
    for id in processes {
        fs::write(format!("{GROUP}/cgroup.procs"), id.to_string())?;
    }
    File::open(format!("{GROUP}/cpu.stat"))
}

fn now_s() -> f64 {
    seconds(steady_nanos())
}

/// Its first line is `usage_usec N`.
fn used_s(account: &File) -> f64 {
    let mut text = [0; FIRST_LINE_BYTES];
    let len = account.read_at(&mut text, 0).unwrap_or(0);
    let text = String::from_utf8_lossy(&text[..len]);
    text.split_whitespace().nth(1).and_then(|micros| micros.parse().ok()).unwrap_or(0.0) / 1e6
}
