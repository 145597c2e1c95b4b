//! The result folder. A trial is recorded by appending one line, so that whatever stops a run
//! loses at most the trial in progress.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use wiretoll_units::read_text;

use crate::{Environment, FORMAT, Planned, Study, Timing, Trial};

const STUDY: &str = "study.toml";
const ENVIRONMENT: &str = "environment.json";
const PRIMITIVES: &str = "primitives.json";
const TRIALS: &str = "trials.jsonl";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{}: {source}; check the path, its permissions and the free space", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} holds the results of another study, or of other settings; give another folder with -o", .0.display())]
    OtherStudy(PathBuf),
    #[error("{} holds other files and no study.toml; give an empty or new folder with -o", .0.display())]
    NotEmpty(PathBuf),
    #[error("{} is in use by another run; wait for it, or give another folder with -o", .0.display())]
    Busy(PathBuf),
    #[error("{} is not a result folder, since it has no trials.jsonl; give the folder that `wiretoll run` wrote", .0.display())]
    NoResults(PathBuf),
    #[error("{} has format {format}, and this wiretoll reads up to {FORMAT}; install a newer wiretoll", path.display())]
    Newer { path: PathBuf, format: u64 },
    #[error("{}, line {line}: {reason}; restore the file, or delete that line to have its trial run again", path.display())]
    Damaged { path: PathBuf, line: usize, reason: String },
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    let path = path.into();
    |source| FolderError::Io { path, source }
}

/// A figure that a study cites, and where its own counterpart is.
#[derive(Default, schemars::JsonSchema)]
#[schemars(default)]
pub struct Published {
    pub what: String,
    pub theirs: String,
    pub case: String,
    /// Swept values, like `size=500 kB, workload=get`.
    pub at: String,
    /// A metric's key, perhaps after `ratio `.
    pub metric: String,
}

/// What a result folder holds.
#[derive(Default)]
pub struct Results {
    pub path: PathBuf,
    pub name: String,
    pub description: String,
    pub published: Vec<Published>,
    pub study_text: String,
    pub environment: Environment,
    pub trials: Vec<Trial>,
    /// Empty unless the study has a handshake workload.
    pub primitives: Vec<Timing>,
}

impl Results {
    pub fn read(path: &Path) -> Result<Self, FolderError> {
        if !path.join(TRIALS).is_file() {
            return Err(FolderError::NoResults(path.into()));
        }
        let environment = read_environment(path)?.unwrap_or_default();
        let study_text = read_text(&path.join(STUDY)).map_err(at(&path.join(STUDY)))?;
        let head = study_text.parse::<toml_edit::DocumentMut>().unwrap_or_default();
        let text = |wanted: &str| {
            head.iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(wanted))
                .and_then(|(_, item)| item.as_str())
                .map(String::from)
        };
        let mut trials = Vec::new();
        read_trials(path, |trial| trials.push(trial))?;
        let (name, description) =
            (text("name").unwrap_or("study".into()), text("description").unwrap_or_default());
        let primitives = read_text(&path.join(PRIMITIVES))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let cited = head
            .get("published")
            .and_then(toml_edit::Item::as_array)
            .into_iter()
            .flatten()
            .filter_map(toml_edit::Value::as_inline_table);
        let cite = |figure: &toml_edit::InlineTable| {
            let [what, theirs, case, at, metric] =
                ["what", "theirs", "case", "at", "metric"].map(|key| {
                    figure.get(key).and_then(toml_edit::Value::as_str).unwrap_or_default().into()
                });
            Published { what, theirs, case, at, metric }
        };
        Ok(Self {
            published: cited.map(cite).collect(),
            primitives,
            path: path.into(),
            name,
            description,
            study_text,
            environment,
            trials,
        })
    }
}

/// A result folder that this process alone may add to.
pub struct Folder {
    pub path: PathBuf,
    pub done: HashSet<Planned>,
    /// What ran the trials that are already there.
    pub earlier: Option<Environment>,
    trials: File,
}

impl Folder {
    /// The study's unfinished folder under `root`, or else a new one there.
    pub fn under(root: &Path, study: &Study) -> Result<Self, FolderError> {
        let stem = file_name(&study.name);
        let trials = study.order().len();
        for number in 1.. {
            let path =
                root.join(if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
            let mut finished = 0;
            let is_unfinished = || {
                is_same_study(&path, study, true)
                    && read_trials(&path, |_| finished += 1).is_ok()
                    && finished < trials
            };
            if !path.exists() || { is_unfinished }() {
                match Self::open(&path, study) {
                    Err(FolderError::Busy(_)) => {}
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
        let is_ours =
            |name: std::ffi::OsString| name == TRIALS || name.to_string_lossy().starts_with('.');
        if !path.join(STUDY).exists()
            && !fs::read_dir(path)
                .map_err(at(path))?
                .flatten()
                .all(|entry| is_ours(entry.file_name()))
        {
            return Err(FolderError::NotEmpty(path.into()));
        }
        let earlier = read_environment(path)?;
        let is_other = || path.join(STUDY).exists() && !is_same_study(path, study, false);
        if is_other() {
            return Err(FolderError::OtherStudy(path.into()));
        }
        let trials = File::options()
            .create(true)
            .append(true)
            .open(path.join(TRIALS))
            .map_err(at(&path.join(TRIALS)))?;
        match trials.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(FolderError::Busy(path.into())),
            // Some network file systems have no locks, and are still worth writing to.
            Ok(()) | Err(TryLockError::Error(_)) => {}
        }
        let mut done = HashSet::new();
        let whole = read_trials(path, |trial| {
            done.extend([Planned { variant: trial.variant, repeat: trial.repeat }])
        })?;
        if is_other() || (!path.join(STUDY).exists() && !done.is_empty()) {
            return Err(FolderError::OtherStudy(path.into()));
        }
        trials.set_len(whole).map_err(at(&path.join(TRIALS)))?;
        Self::write(&path.join(STUDY), study.text.as_bytes())?;
        fs::create_dir_all(path.join("captures")).map_err(at(path))?;
        Ok(Self { path: path.into(), earlier: earlier.filter(|_| !done.is_empty()), done, trials })
    }

    pub fn set_environment(&self, environment: &Environment) -> Result<(), FolderError> {
        let json = serde_json::to_string_pretty(environment).unwrap_or_default() + "\n";
        Self::write(&self.path.join(ENVIRONMENT), json.as_bytes())
    }

    pub fn set_primitives(&self, timings: &[Timing]) -> Result<(), FolderError> {
        Self::write(
            &self.path.join(PRIMITIVES),
            serde_json::to_string_pretty(timings).unwrap_or_default().as_bytes(),
        )
    }

    /// The relative path of a trial's capture.
    pub fn capture_name(study: &Study, planned: Planned) -> String {
        format!(
            "captures/{}-{}-{}.pcapng",
            file_name(&study.variants[planned.variant].case),
            planned.variant,
            planned.repeat
        )
    }

    /// Copies a file in, for its owner alone since it may hold keys, and returns its relative path.
    pub fn adopt(&self, from: &Path, name: &Path) -> Result<String, FolderError> {
        let to = self.path.join(name);
        let mut copy = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&to)
            .map_err(at(&to))?;
        io::copy(&mut File::open(from).map_err(at(from))?, &mut copy).map_err(at(&to))?;
        Ok(name.to_string_lossy().into())
    }

    pub fn append(&mut self, trial: &Trial) -> Result<(), FolderError> {
        let line =
            serde_json::to_string(trial).map_err(io::Error::other).map_err(at(&self.path))? + "\n";
        self.trials.write_all(line.as_bytes()).map_err(at(&self.path.join(TRIALS)))
    }

    /// Writes `plots/` and `tables/`, and removes the figures that an earlier report wrote there.
    pub fn replace_figures(
        folder: &Path,
        files: impl Iterator<Item = (String, Vec<u8>)>,
    ) -> Result<(), FolderError> {
        let list = folder.join(".figures");
        for stale in read_text(&list).unwrap_or_default().lines().filter(|name| {
            (name.starts_with("plots/") || name.starts_with("tables/")) && !name.contains("..")
        }) {
            fs::remove_file(folder.join(stale)).ok();
        }
        ["plots", "tables"]
            .into_iter()
            .try_for_each(|name| fs::create_dir_all(folder.join(name)).map_err(at(folder)))?;
        let names = files
            .map(|(name, bytes)| Self::write(&folder.join(&name), &bytes).map(|()| name + "\n"));
        Self::write(&list, names.collect::<Result<String, _>>()?.as_bytes())
    }

    /// Replaces a file in one step, so that a reader never meets half of it.
    pub fn write(path: &Path, bytes: &[u8]) -> Result<(), FolderError> {
        Self::replace(path, bytes, 0o666)
    }

    /// The same, for a file that only its owner may read.
    pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), FolderError> {
        Self::replace(path, bytes, 0o600)
    }

    fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<(), FolderError> {
        let unfinished = path.with_file_name(format!(
            ".{}.new",
            path.file_name().unwrap_or_default().to_string_lossy()
        ));
        let file =
            File::options().write(true).create(true).truncate(true).mode(mode).open(&unfinished);
        let written = file
            .and_then(|mut file| file.write_all(bytes))
            .and_then(|()| fs::rename(&unfinished, path));
        written.inspect_err(|_| drop(fs::remove_file(&unfinished))).map_err(at(path))
    }
}

pub fn file_name(name: &str) -> String {
    let safe: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '-' })
        .collect();
    Some(safe.trim_matches(['.', '-'])).filter(|safe| !safe.is_empty()).unwrap_or("study").into()
}

/// With `exactly`, more repeats make it another study.
fn is_same_study(path: &Path, study: &Study, exactly: bool) -> bool {
    let earlier = read_text(&path.join(STUDY))
        .ok()
        .and_then(|text| Study::parse(&text, STUDY, &study.folder, &[]).ok());
    earlier
        .is_some_and(|earlier| study.continues(&earlier) && (!exactly || earlier.continues(study)))
}

fn read_environment(folder: &Path) -> Result<Option<Environment>, FolderError> {
    let path = folder.join(ENVIRONMENT);
    let text = match read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(at(&path))?,
    };
    let damaged = |error: serde_json::Error| FolderError::Io {
        path: path.clone(),
        source: io::Error::other(format!("it is damaged ({error})")),
    };
    let json: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
    match json["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(FolderError::Newer { path, format }),
        _ => serde_json::from_value(json).map(Some).map_err(damaged),
    }
}

/// Returns the length of the whole lines. A last one that a crash tore is not among them.
fn read_trials(folder: &Path, mut each: impl FnMut(Trial)) -> Result<u64, FolderError> {
    let path = folder.join(TRIALS);
    let mut reader = BufReader::new(File::open(&path).map_err(at(&path))?);
    let (mut line, mut whole) = (Vec::new(), 0);
    for number in 1.. {
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(at(&path))?;
        if line.last() != Some(&b'\n') {
            break;
        }
        whole += line.len() as u64;
        if !line.trim_ascii().is_empty() {
            each(serde_json::from_slice(&line).map_err(|error| FolderError::Damaged {
                path: path.clone(),
                line: number,
                reason: error.to_string(),
            })?);
        }
    }
    Ok(whole)
}
