//! Adds to a result folder. A trial is recorded by appending one line, so that whatever stops a run
//! loses at most the trial in progress.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wiretoll_files::{Kind, Outputs, read_text};

use super::error::{FolderError, at};
use super::inputs::{Inputs, first_change};
use super::journal::Journal;
use super::params::Params;
use super::record::{Environment, Status, Timing, Trial};
use super::results::{ENVIRONMENT, PRIMITIVES, STUDY, TRIALS, read_environment};
use crate::study::{Planned, Study};

/// A result folder that this process alone may add to.
pub struct Folder {
    pub path: PathBuf,
    /// Writes into the folder, and spares the study's own files.
    pub outputs: Outputs,
    pub done: HashSet<Planned>,
    /// Those among them that failed, or were unsupported.
    pub unsuccessful: HashSet<Planned>,
    /// For each variant, a trial that depends on inputs but has no digests, as the first release
    /// wrote them.
    pub without_digests: BTreeMap<usize, Trial>,
    /// What ran the trials that are already there.
    pub earlier: Option<Environment>,
    pub warnings: Vec<String>,
    /// For each variant.
    inputs: Vec<Inputs>,
    trials: File,
}

impl Folder {
    /// The study's unfinished folder under `root`, or else a new one there. With `retries`, a trial
    /// that did not succeed leaves its folder unfinished.
    pub fn under(root: &Path, study: &Study, retries: bool) -> Result<Self, FolderError> {
        let stem = file_name(&study.name);
        let planned = study.order().len();
        let is_finished = |trial: &&Trial| !retries || trial.status == Status::Ok;
        let is_unfinished = |path: &Path| {
            is_same_study(path, study, true)
                && Journal::read(&path.join(TRIALS)).is_ok_and(|journal| {
                    journal.trials.iter().filter(is_finished).count() < planned
                })
        };
        for number in 1.. {
            let name = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
            let path = root.join(name);
            if !path.exists() || is_unfinished(&path) {
                match Self::open(&path, study) {
                    Err(FolderError::Busy(_) | FolderError::OtherInput { .. }) => {}
                    Err(FolderError::OtherDefaults { .. }) => {}
                    other => return other,
                }
            }
        }
        unreachable!("the numbers do not end")
    }

    /// A path under `root` that nothing has yet.
    pub fn unused(root: &Path, stem: &str) -> PathBuf {
        (1..)
            .map(|number| root.join(format!("{stem}-{number}")))
            .find(|path| !path.exists())
            .unwrap_or_default()
    }

    pub fn open(path: &Path, study: &Study) -> Result<Self, FolderError> {
        fs::create_dir_all(path).map_err(at(path))?;
        check_belongs(path, study)?;
        let earlier = read_environment(path)?;
        let outputs = Outputs::sparing(study.files());
        outputs.check(&path.join(TRIALS), Kind::Json)?;
        let trials = lock_trials(path)?;
        // Another run may have taken the folder before the lock was ours.
        check_belongs(path, study)?;
        let journal = Journal::read(&path.join(TRIALS))?;
        if !path.join(STUDY).exists() && !journal.trials.is_empty() {
            return Err(FolderError::OtherStudy(path.into()));
        }

        let mut folder = Self {
            path: path.into(),
            outputs,
            done: HashSet::new(),
            unsuccessful: HashSet::new(),
            without_digests: BTreeMap::new(),
            earlier: if journal.trials.is_empty() { None } else { earlier },
            warnings: Vec::new(),
            inputs: Inputs::of_all(&study.variants),
            trials,
        };
        check_defaults(path, study, &journal.trials)?;
        for trial in &journal.trials {
            folder.take_over(trial)?;
        }
        folder.mend_last_line(&journal).map_err(at(&path.join(TRIALS)))?;
        folder.set_study(study)?;
        fs::create_dir_all(path.join("captures")).map_err(at(path))?;
        Ok(folder)
    }

    /// Notes a trial of an earlier run, unless it ran on other inputs than today's.
    fn take_over(&mut self, trial: &Trial) -> Result<(), FolderError> {
        self.done.insert(trial.planned());
        if trial.status != Status::Ok {
            self.unsuccessful.insert(trial.planned());
            return Ok(());
        }
        let Some(inputs) = self.inputs.get(trial.variant) else { return Ok(()) };
        if let Some(what) = first_change(&trial.inputs, &inputs.digests()) {
            return Err(self.other_input(trial, what));
        }
        if trial.inputs.is_empty() && inputs.are_always_recorded() {
            self.without_digests.entry(trial.variant).or_insert_with(|| trial.clone());
        }
        Ok(())
    }

    pub fn other_input(&self, trial: &Trial, what: &str) -> FolderError {
        let what = match what {
            "device" | "phone" => format!("{what}'s profile"),
            "har" | "certificate" | "ca" => format!("{what} file"),
            _ => what.into(),
        };
        FolderError::OtherInput { path: self.path.clone(), case: trial.case.clone(), what }
    }

    fn mend_last_line(&mut self, journal: &Journal) -> io::Result<()> {
        self.trials.set_len(journal.whole_bytes)?;
        if journal.lacks_line_feed {
            self.trials.write_all(b"\n")?;
        }
        Ok(())
    }

    fn set_study(&mut self, study: &Study) -> Result<(), FolderError> {
        let path = self.path.join(STUDY);
        if !self.outputs.is_input(&path) {
            return Ok(self.outputs.write(&path, Kind::Study, study.text.as_bytes())?);
        }
        if !is_same_study(&self.path, study, true) {
            self.warnings.push(format!(
                "{} is the study that you gave, and is left as it is; write the new repeats into \
                 it, for the report to show them",
                path.display()
            ));
        }
        Ok(())
    }

    pub fn set_environment(&self, environment: &Environment) -> Result<(), FolderError> {
        let json = serde_json::to_string_pretty(environment).unwrap_or_default() + "\n";
        Ok(self.outputs.write(&self.path.join(ENVIRONMENT), Kind::Json, json.as_bytes())?)
    }

    pub fn set_primitives(&self, timings: &[Timing]) -> Result<(), FolderError> {
        let json = serde_json::to_string_pretty(timings).unwrap_or_default();
        Ok(self.outputs.write(&self.path.join(PRIMITIVES), Kind::Json, json.as_bytes())?)
    }

    /// The relative path of a trial's capture.
    pub fn capture_name(study: &Study, planned: Planned) -> String {
        let case = file_name(&study.variants[planned.variant].case);
        format!("captures/{case}-{}-{}.pcapng", planned.variant, planned.repeat)
    }

    /// The same for its meter's trace.
    pub fn trace_name(study: &Study, planned: Planned) -> String {
        Self::capture_name(study, planned).replace(".pcapng", ".csv")
    }

    /// Copies a file in, and returns its relative path.
    pub fn adopt(&self, from: &Path, name: &Path) -> Result<String, FolderError> {
        self.outputs.copy(from, &self.path.join(name), Kind::Copy)?;
        Ok(name.to_string_lossy().into())
    }

    /// Records a trial, with the digests of its inputs if it succeeded.
    pub fn append(&mut self, trial: &mut Trial) -> Result<(), FolderError> {
        if trial.status == Status::Ok {
            match self.inputs[trial.variant].after_trial() {
                Ok(digests) => trial.inputs = digests,
                Err(what) => return Err(self.other_input(trial, &what)),
            }
        }
        let path = self.path.join(TRIALS);
        let line = serde_json::to_string(trial).map_err(io::Error::other).map_err(at(&path))?;
        self.trials.write_all((line + "\n").as_bytes()).map_err(at(&path))
    }

    /// Leaves one line for each trial. Until now a retried one also has the line of its failure.
    /// No trial may be appended afterwards.
    pub fn drop_superseded_lines(&self) -> Result<(), FolderError> {
        let path = self.path.join(TRIALS);
        let journal = Journal::read(&path)?;
        let kept_bytes: u64 = journal.spans.iter().map(|span| span.end - span.start + 1).sum();
        // A line that has figures of its own is the user's to remove.
        if kept_bytes == journal.whole_bytes || !journal.warnings.is_empty() {
            return Ok(());
        }
        let all = fs::read(&path).map_err(at(&path))?;
        let mut kept = Vec::new();
        for span in journal.spans {
            kept.extend(&all[span.start as usize..span.end as usize]);
            kept.push(b'\n');
        }
        Ok(self.outputs.write(&path, Kind::Json, &kept)?)
    }
}

/// A folder is either as good as empty, or this study's.
fn check_belongs(path: &Path, study: &Study) -> Result<(), FolderError> {
    if path.join(STUDY).exists() {
        if is_same_study(path, study, false) {
            return Ok(());
        }
        return Err(FolderError::OtherStudy(path.into()));
    }
    for entry in fs::read_dir(path).map_err(at(path))?.flatten() {
        let name = entry.file_name();
        if name != TRIALS && !name.to_string_lossy().starts_with('.') {
            return Err(FolderError::NotEmpty(path.into()));
        }
    }
    Ok(())
}

/// The same study means something else once a link's preset or the field's figures have changed.
fn check_defaults(path: &Path, study: &Study, trials: &[Trial]) -> Result<(), FolderError> {
    let today: Vec<_> = study.variants.iter().map(|variant| Params::from(&variant.spec)).collect();
    for trial in trials {
        let what = match today.get(trial.variant) {
            Some(today) if trial.params.ran_on_other_link(today) => "link's preset",
            Some(today) if trial.params.ran_on_other_network(today) => "default network",
            _ => continue,
        };
        return Err(FolderError::OtherDefaults {
            path: path.into(),
            case: trial.case.clone(),
            what,
        });
    }
    Ok(())
}

fn lock_trials(folder: &Path) -> Result<File, FolderError> {
    let path = folder.join(TRIALS);
    let trials = File::options().create(true).append(true).open(&path).map_err(at(&path))?;
    match trials.try_lock() {
        Err(TryLockError::WouldBlock) => return Err(FolderError::Busy(folder.into())),
        // Some network file systems have no locks, and are still worth writing to.
        Ok(()) | Err(TryLockError::Error(_)) => {}
    }
    // A run that was just closing may have put another file under the name.
    let locked = trials.metadata().map_err(at(&path))?;
    if locked.nlink() == 0 {
        return Err(FolderError::Busy(folder.into()));
    }
    Ok(trials)
}

pub fn file_name(name: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let safe: String = name.chars().map(|c| if is_safe(c) { c } else { '-' }).collect();
    match safe.trim_matches(['.', '-']) {
        "" => "study".into(),
        trimmed => trimmed.into(),
    }
}

/// With `exactly`, more repeats make it another study.
fn is_same_study(path: &Path, study: &Study, exactly: bool) -> bool {
    let Ok(text) = read_text(&path.join(STUDY)) else { return false };
    let Ok(earlier) = Study::parse(&text, STUDY, &study.folder, &[]) else { return false };
    study.continues(&earlier) && (!exactly || earlier.continues(study))
}
