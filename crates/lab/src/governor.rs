//! The CPU's frequency scaling, set for one trial and then put back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wiretoll_units::Hertz;

pub const POLICIES: &str = "/sys/devices/system/cpu/cpufreq";

const KHZ_PER_MHZ: u64 = 1000;

/// A value for one of cpufreq's files.
#[derive(Debug)]
pub struct Setting {
    file: PathBuf,
    value: String,
}

/// What each changed file held. Dropping this writes it back.
#[derive(Default)]
pub struct Restore {
    earlier: Vec<Setting>,
}

impl Drop for Restore {
    fn drop(&mut self) {
        for Setting { file, value } in self.earlier.iter().rev() {
            fs::write(file, value).ok();
        }
    }
}

/// The writes that give a governor or a fixed frequency, or why this machine cannot.
pub fn plan(policies: &Path, wanted: &str) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for entry in fs::read_dir(policies).into_iter().flatten().flatten() {
        let policy = Policy { folder: entry.path() };
        let governors = policy.read("scaling_available_governors");
        if governors.is_empty() {
            continue;
        }
        if let Ok(Hertz(hertz)) = wanted.parse() {
            settings.extend(policy.fixed_at((hertz / 1e3).round() as u64)?);
        } else {
            let is_known = governors.split_whitespace().any(|name| name == wanted);
            ensure!(is_known, "this CPU's governors are {}", governors.trim());
            settings.push(policy.setting("scaling_governor", wanted));
        }
    }
    let first = settings.first().context("this machine has no frequency scaling (cpufreq)")?;
    let opened = fs::File::options().write(true).open(&first.file);
    opened.context("only root may set the CPU's frequency")?;
    Ok(settings)
}

pub fn apply(policies: &Path, wanted: &str) -> Result<Restore> {
    let mut restore = Restore::default();
    for Setting { file, value } in plan(policies, wanted)? {
        restore.earlier.push(Setting { file: file.clone(), value: fs::read_to_string(&file)? });
        fs::write(&file, value).with_context(|| format!("{} refused {wanted}", file.display()))?;
    }
    Ok(restore)
}

/// The cores that share a frequency.
struct Policy {
    folder: PathBuf,
}

impl Policy {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    fn read_khz(&self, name: &str) -> u64 {
        self.read(name).trim().parse().unwrap_or(0)
    }

    fn setting(&self, name: &str, value: impl ToString) -> Setting {
        Setting { file: self.folder.join(name), value: value.to_string() }
    }

    fn fixed_at(&self, khz: u64) -> Result<[Setting; 3]> {
        let low = self.read_khz("cpuinfo_min_freq");
        let high = self.read_khz("cpuinfo_max_freq");
        ensure!(
            (low..=high).contains(&khz),
            "this CPU runs from {} to {} MHz",
            low / KHZ_PER_MHZ,
            high / KHZ_PER_MHZ
        );
        let steps = self.read("scaling_available_frequencies");
        let is_a_step = steps.split_whitespace().any(|step| step.parse() == Ok(khz));
        ensure!(steps.is_empty() || is_a_step, "this CPU's frequencies are {} kHz", steps.trim());
        // The minimum may never pass the maximum, so it steps aside first.
        Ok([
            self.setting("scaling_min_freq", low),
            self.setting("scaling_max_freq", khz),
            self.setting("scaling_min_freq", khz),
        ])
    }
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
        for (name, text) in files {
            fs::write(policy.join(name), text).unwrap();
        }
        let state = || {
            ["scaling_governor", "scaling_min_freq", "scaling_max_freq"]
                .map(|name| fs::read_to_string(policy.join(name)).unwrap())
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
        assert!(plan(root.path(), "powersave").is_err());
        assert!(plan(root.path(), "2 GHz").is_err());
    }
}
