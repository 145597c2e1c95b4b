//! The record of where a study ran.

use std::collections::BTreeSet;

use wiretoll_stacks::tls;
use wiretoll_study::{Environment, FORMAT, LabKind, Spec};

/// What holds in any lab on this machine.
pub fn environment(lab: LabKind, resolved: &[&Spec]) -> Environment {
    let stacks = resolved.iter().filter_map(|spec| spec.protection.tls()?.stack.as_ref());
    let stacks: BTreeSet<_> = stacks.map(ToString::to_string).collect();
    let with_version = |stack: String| {
        let version = tls::version(&stack).unwrap_or_default();
        (stack, version)
    };
    Environment {
        format: FORMAT,
        wiretoll: env!("CARGO_PKG_VERSION").into(),
        stacks: stacks.into_iter().map(with_version).collect(),
        os: std::env::consts::OS.into(),
        kernel: rustix::system::uname().release().to_string_lossy().into(),
        cpu: cpu_model().unwrap_or_else(|| std::env::consts::ARCH.into()),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        guest_kernel: None,
        lab: lab.name().into(),
    }
}

fn cpu_model() -> Option<String> {
    let facts = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let mut facts = facts.lines().filter_map(|line| line.split_once(':'));
    let (_, model) = facts.find(|(key, _)| matches!(key.trim(), "model name" | "Model"))?;
    Some(model.trim().into())
}
