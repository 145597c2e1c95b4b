//! The contents that a trial depends on besides its keys. Each trial records their digests, so that
//! a resumed run can tell that a profile or a file has changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wiretoll_device::Profile;

use crate::spec::{Spec, Work};
use crate::study::Variant;

/// From what an input is, such as `device`, to the SHA-256 of its contents.
pub type Digests = BTreeMap<String, String>;

/// The inputs of one variant, as they were when the run began.
#[derive(Default)]
pub(crate) struct Inputs {
    profiles: Digests,
    files: Vec<InputFile>,
}

#[derive(Clone)]
struct InputFile {
    what: String,
    path: PathBuf,
    digest: String,
    modified: Option<SystemTime>,
    /// A command also names the files that it writes. Its first whole trial tells them apart.
    may_be_output: bool,
}

impl Inputs {
    /// One for each variant. A file that several share is read once.
    pub fn of_all(variants: &[Variant]) -> Vec<Self> {
        let mut known = BTreeMap::new();
        variants.iter().map(|variant| Self::of(variant, &mut known)).collect()
    }

    fn of(variant: &Variant, known: &mut BTreeMap<PathBuf, String>) -> Self {
        let mut inputs = Self::default();
        for (what, profile) in [("device", &variant.profile), ("phone", &variant.phone)] {
            if let Some(profile) = profile {
                inputs.profiles.insert(what.into(), profile_digest(profile));
            }
        }
        let mut add = |what: String, path: &Path, may_be_output: bool| {
            let modified = modified(path);
            let digest = known.entry(path.into()).or_insert_with(|| digest_of(path)).clone();
            inputs.files.push(InputFile {
                what,
                path: path.into(),
                digest,
                modified,
                may_be_output,
            });
        };
        for (key, path) in variant.spec.files() {
            add(key.into(), path, false);
        }
        for path in command_files(&variant.spec) {
            add(format!("command's {}", path.display()), &path, true);
        }
        inputs
    }

    pub fn digests(&self) -> Digests {
        let files = self.files.iter().map(|file| (file.what.clone(), file.digest.clone()));
        self.profiles.clone().into_iter().chain(files).collect()
    }

    /// Whether every trial of the variant records some input.
    pub fn are_always_recorded(&self) -> bool {
        !self.profiles.is_empty() || self.files.iter().any(|file| !file.may_be_output)
    }

    /// The digests for a trial that has just succeeded. An error names the input that has changed.
    pub fn after_trial(&mut self) -> Result<Digests, String> {
        self.files.retain(|file| !file.may_be_output || modified(&file.path) == file.modified);
        for file in &mut self.files {
            file.may_be_output = false;
            let now = modified(&file.path);
            if now != file.modified && digest_of(&file.path) != file.digest {
                return Err(file.what.clone());
            }
            file.modified = now;
        }
        Ok(self.digests())
    }
}

pub fn profile_digest(profile: &Profile) -> String {
    wiretoll_crypto::sha256_hex(profile.figures.as_bytes()).unwrap_or_default()
}

/// The first input that a trial recorded, and that is now missing or different.
pub(crate) fn first_change<'a>(recorded: &'a Digests, now: &Digests) -> Option<&'a str> {
    let changed = recorded.iter().find(|(what, digest)| now.get(*what) != Some(digest))?;
    Some(changed.0)
}

/// The files of this machine that stand as words in the user's own command: its program, its
/// script, or a body as in `--data @body.json`.
fn command_files(spec: &Spec) -> Vec<PathBuf> {
    let (Work::Command(own), None) = (&spec.work, &spec.place.remote) else { return Vec::new() };
    let mut files = Vec::new();
    let mut is_redirected_to = false;
    for word in shlex::split(&own.command).unwrap_or_default() {
        let name = word.rsplit(['=', '@', '<']).next().unwrap_or_default();
        let path = PathBuf::from(name.trim_end_matches([';', '&', '|']));
        let is_the_kernels = path.starts_with("/proc") || path.starts_with("/sys");
        if path.is_file() && !is_the_kernels && !is_redirected_to && !files.contains(&path) {
            files.push(path);
        }
        is_redirected_to = word.ends_with('>');
    }
    files
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// A file that cannot be read fails its trials later, with the reason.
fn digest_of(path: &Path) -> String {
    let read = || -> io::Result<String> { wiretoll_crypto::sha256_hex(File::open(path)?) };
    if path.is_file() { read().unwrap_or_default() } else { String::new() }
}
