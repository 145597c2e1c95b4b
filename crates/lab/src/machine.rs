//! Facts about this machine, and its clocks.

use std::collections::BTreeSet;

use rustix::time::{ClockId, clock_gettime};
use wiretoll_study::{Environment, FORMAT, LabKind, Params};

pub fn environment<'a>(lab: LabKind, trials: impl Iterator<Item = &'a Params>) -> Environment {
    let system = rustix::system::uname();
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| matches!(key.trim(), "model name" | "Model"));
    Environment {
        format: FORMAT,
        wiretoll: env!("CARGO_PKG_VERSION").into(),
        stacks: trials
            .filter_map(|params| params.stack.as_deref())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|stack| (stack.into(), wiretoll_stacks::tls::version(stack).unwrap_or_default()))
            .collect(),
        os: std::env::consts::OS.into(),
        kernel: system.release().to_string_lossy().into(),
        cpu: model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).into(),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        guest_kernel: crate::guest::Parts::find()
            .ok()
            .filter(|_| lab == LabKind::Guest)
            .map(|parts| parts.release()),
        lab: lab.name().into(),
    }
}

/// The CPU time of this thread, in user and kernel mode. Each of the lab's processes works in one.
pub fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub fn epoch_nanos() -> i64 {
    let time = clock_gettime(ClockId::Realtime);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn steady_nanos() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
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
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}

/// Whether others have a task running for every core. Only Linux says.
pub fn is_busy() -> bool {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let running = read("/proc/loadavg")
        .split([' ', '/'])
        .nth(3)
        .and_then(|count| count.parse::<usize>().ok());
    // That count is the whole machine's, in a container too, and includes this process.
    running.is_some_and(|running| running > read("/proc/stat").matches("\ncpu").count().max(1))
}
