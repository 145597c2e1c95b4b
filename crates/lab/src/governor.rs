//! The CPU's frequency scaling, set for one trial and then put back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wiretoll_units::Hertz;

pub const POLICIES: &str = "/sys/devices/system/cpu/cpufreq";

/// Each file that was changed and what it held. Dropping this writes them back.
#[derive(Default)]
pub struct Restore(Vec<(PathBuf, String)>);

impl Drop for Restore {
    fn drop(&mut self) {
        for (path, before) in self.0.drain(..).rev() {
            fs::write(path, before).ok();
        }
    }
}

/// The writes that give a governor or a fixed frequency, or why this machine cannot.
pub fn plan(policies: &Path, setting: &str) -> Result<Vec<(PathBuf, String)>> {
    let mut writes = Vec::new();
    for entry in fs::read_dir(policies).into_iter().flatten().flatten() {
        let read = |name: &str| fs::read_to_string(entry.path().join(name)).unwrap_or_default();
        let governors = read("scaling_available_governors");
        let mut write = |name: &str, value: String| writes.push((entry.path().join(name), value));
        match setting.parse() {
            _ if governors.is_empty() => {}
            Ok(Hertz(hertz)) => {
                let khz = (hertz / 1e3).round() as u64;
                let [low, high] = ["cpuinfo_min_freq", "cpuinfo_max_freq"]
                    .map(|name| read(name).trim().parse().unwrap_or(0));
                ensure!(
                    (low..=high).contains(&khz),
                    "this CPU runs from {} to {} MHz",
                    low / 1000,
                    high / 1000
                );
                let steps = read("scaling_available_frequencies");
                ensure!(
                    steps.is_empty()
                        || steps.split_whitespace().any(|step| step.parse() == Ok(khz)),
                    "this CPU's frequencies are {} kHz",
                    steps.trim()
                );
                // The minimum may never pass the maximum, so that it steps aside first.
                write("scaling_min_freq", low.to_string());
                write("scaling_max_freq", khz.to_string());
                write("scaling_min_freq", khz.to_string());
            }
            Err(_) => {
                ensure!(
                    governors.split_whitespace().any(|name| name == setting),
                    "this CPU's governors are {}",
                    governors.trim()
                );
                write("scaling_governor", setting.into());
            }
        }
    }
    let (first, _) = writes.first().context("this machine has no frequency scaling (cpufreq)")?;
    fs::File::options().write(true).open(first).context("only root may set the CPU's frequency")?;
    Ok(writes)
}

pub fn apply(policies: &Path, setting: &str) -> Result<Restore> {
    let mut restore = Restore::default();
    for (path, value) in plan(policies, setting)? {
        restore.0.push((path.clone(), fs::read_to_string(&path)?));
        fs::write(&path, value).with_context(|| format!("{} refused {setting}", path.display()))?;
    }
    Ok(restore)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_checked_applied_and_put_back() {
        let root = tempfile::tempdir().unwrap();
        assert!(plan(root.path(), "ondemand").unwrap_err().to_string().contains("cpufreq"));
        let policy = root.path().join("policy0");
        fs::create_dir(&policy).unwrap();
        let files = [
            ("scaling_available_governors", "ondemand performance"),
            ("cpuinfo_min_freq", "600000"),
            ("cpuinfo_max_freq", "1500000"),
            ("scaling_governor", "ondemand"),
            ("scaling_min_freq", "700000"),
            ("scaling_max_freq", "1500000"),
        ];
        files.iter().for_each(|(name, text)| fs::write(policy.join(name), text).unwrap());
        let state = || {
            files[3..]
                .iter()
                .map(|file| fs::read_to_string(policy.join(file.0)).unwrap())
                .collect::<Vec<_>>()
        };
        for (setting, wanted) in [
            ("performance", ["performance", "700000", "1500000"]),
            ("1.2 GHz", ["ondemand", "1200000", "1200000"]),
        ] {
            let restore = apply(root.path(), setting).unwrap();
            assert_eq!(state(), wanted);
            drop(restore);
            assert_eq!(state(), ["ondemand", "700000", "1500000"]);
        }
        assert!(plan(root.path(), "powersave").is_err() && plan(root.path(), "2 GHz").is_err());
    }
}
