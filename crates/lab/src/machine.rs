//! This machine's clocks, and its load.

use std::fs;

use rustix::time::{ClockId, clock_gettime};
use wiretoll_capture::Nanos;

pub const MICROSECOND: Nanos = 1000;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000_000_000;

pub fn seconds(time: Nanos) -> f64 {
    time as f64 / SECOND as f64
}

/// The CPU time of this thread, in user and kernel mode. Each of the lab's processes works in one.
pub fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / SECOND as f64
}

pub fn epoch_nanos() -> Nanos {
    read_clock(ClockId::Realtime)
}

pub fn steady_nanos() -> Nanos {
    read_clock(ClockId::Monotonic)
}

fn read_clock(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec * SECOND + time.tv_nsec
}

/// The CPU time of this process's children that have ended, and of theirs.
#[allow(unsafe_code)]
pub fn children_cpu_seconds() -> f64 {
    // SAFETY: all zeroes are a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let in_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime)
}

/// Whether others have a task running for every core. Only Linux says.
pub fn is_busy() -> bool {
    let Some(running) = running_tasks() else {
        return false;
    };
    let statistics = fs::read_to_string("/proc/stat").unwrap_or_default();
    let cores = statistics.matches("\ncpu").count().max(1);
    running > cores
}

/// The whole machine's, in a container too, and with this process.
fn running_tasks() -> Option<usize> {
    // As in "0.20 0.18 0.12 1/80 11206".
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    let (running, _all) = load.split(' ').nth(3)?.split_once('/')?;
    running.parse().ok()
}
