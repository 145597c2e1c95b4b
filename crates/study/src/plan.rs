//! A study with its lists multiplied out, and the order in which its trials run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use wiretoll_energy::Profile;
use wiretoll_files::read_text;
use wiretoll_units::{did_you_mean, show};

use crate::file::{BUILT_IN, Case, FIGURE, Mistake, Place, StudyError, StudyFile};
use crate::resolve::Choice;
use crate::{Params, Workload};

const MAX_VARIANTS: usize = 10_000;
const MAX_TRIALS: u64 = 1_000_000;

#[derive(Debug)]
pub struct Study {
    pub name: String,
    pub description: String,
    /// The TOML that gives this study again, flags included.
    pub text: String,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// The file that it was read from, unless it is built in.
    pub file: Option<PathBuf>,
    /// Where it may not mean what it says.
    pub warnings: Vec<String>,
    /// In the file's order, so that the baseline's come first.
    pub variants: Vec<Variant>,
}

/// A case with one value for each key.
#[derive(Clone, Debug)]
pub struct Variant {
    pub case: String,
    pub params: Params,
    pub profile: Option<Profile>,
    pub phone: Option<Profile>,
    /// Whether `timeout` is the study's own, and not the default for a trial in the lab.
    pub sets_timeout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Planned {
    /// An index into [`Study::variants`].
    pub variant: usize,
    pub repeat: u32,
}

impl Study {
    /// Reads a study file or a built-in study, and applies each `KEY=VALUE` of `flags`.
    pub fn load(name: &str, flags: &[String]) -> Result<Self, StudyError> {
        let folder = Path::new(name).parent().unwrap_or(Path::new(""));
        let built_in = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        if let Some((_, text)) = built_in
            && !Path::new(name).is_file()
        {
            return Self::parse(text, name, folder, flags);
        }
        let text = read_text(Path::new(name)).map_err(|error| {
            let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            let message = format!(
                "it is no built-in study, and as a file it cannot be read ({error}); {}",
                did_you_mean(name, &names)
            );
            StudyError { file: name.into(), place: Place::Whole, message }
        })?;
        Ok(Self { file: Some(name.into()), ..Self::parse(&text, name, folder, flags)? })
    }

    pub fn parse(
        text: &str,
        file: &str,
        folder: &Path,
        flags: &[String],
    ) -> Result<Self, StudyError> {
        Self::read(text, file, folder, flags).map_err(|mistake| locate(file, mistake))
    }

    fn read(text: &str, file: &str, folder: &Path, flags: &[String]) -> Result<Self, Mistake> {
        let mut typed = StudyFile::parse(text)?;
        for flag in flags {
            typed.set(flag)?;
        }
        let mut doubts = typed.doubts.clone();
        let mut variants = Vec::new();
        for case in &typed.cases {
            multiply(case, folder, &mut variants, &mut doubts)
                .map_err(|mistake| typed.with_doubt(mistake))?;
        }
        check_baselines(&typed.cases)?;
        doubts.extend(unused_figure(&typed.cases, &variants));
        let trials: u64 = variants.iter().map(|variant| u64::from(variant.params.repeats)).sum();
        if trials > MAX_TRIALS {
            let message = format!(
                "it has {} trials, over the limit of a million; lower repeats or split it",
                show::grouped(trials)
            );
            return Err((Place::Whole, message));
        }
        let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
        let name = typed.name.clone().unwrap_or(stem.into());
        Ok(Self {
            description: typed.description.clone(),
            text: typed.text(&name),
            name,
            folder: folder.into(),
            file: None,
            warnings: doubts.into_iter().map(|doubt| locate(file, doubt).to_string()).collect(),
            variants,
        })
    }

    /// The user's files that it is read from, and that its keys name.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let mut files: BTreeSet<_> = self.file.iter().cloned().collect();
        for Variant { params, .. } in &self.variants {
            let profiles = params.device.iter().chain(&params.phone);
            files.extend(profiles.map(|name| self.folder.join(name)));
            files.extend(params.files().into_iter().map(|(_, path)| path.into()));
        }
        files
    }

    /// Round after round, each with every variant once in a seeded order, so that a machine's slow
    /// moments fall on all cases alike.
    pub fn order(&self) -> Vec<Planned> {
        let mut random = ChaCha8Rng::seed_from_u64(
            self.variants.first().map_or(0, |variant| variant.params.seed),
        );
        let mut unfinished: Vec<usize> = (0..self.variants.len()).collect();
        let mut order = Vec::new();
        for repeat in 0.. {
            unfinished.retain(|variant| repeat < self.variants[*variant].params.repeats);
            if unfinished.is_empty() {
                break;
            }
            unfinished.shuffle(&mut random);
            order.extend(unfinished.iter().map(|&variant| Planned { variant, repeat }));
        }
        order
    }

    /// Whether the trials of `earlier` are trials of this study too. Only `repeats` may have grown.
    pub fn continues(&self, earlier: &Self) -> bool {
        let same = |(ours, theirs): (&Variant, &Variant)| {
            let repeats = ours.params.repeats;
            ours.case == theirs.case
                && theirs.params.repeats <= repeats
                && ours.params == Params { repeats, ..theirs.params.clone() }
        };
        self.name == earlier.name
            && self.variants.len() == earlier.variants.len()
            && self.variants.iter().zip(&earlier.variants).all(same)
    }
}

fn locate(file: &str, (place, message): Mistake) -> StudyError {
    StudyError { file: file.into(), place, message }
}

/// A profile's figure that changes nothing, since no case has a device.
fn unused_figure(cases: &[Case], variants: &[Variant]) -> Option<Mistake> {
    if variants.iter().any(|variant| variant.profile.is_some()) {
        return None;
    }
    let mut settings = cases.iter().flat_map(|case| &case.settings);
    let (key, setting) = settings.find(|(key, _)| key.starts_with(FIGURE))?;
    Some((setting.place.clone(), format!("{key} changes nothing without a profile; set device")))
}

/// `connections` gives way to the servers' number, and to that of a page's objects.
fn adjusted_connections(choice: &Choice, params: &Params) -> Option<Mistake> {
    let asked: u32 = choice.text("connections")?.parse().ok()?;
    if asked == params.connections || params.workload == Workload::Stream {
        return None;
    }
    let reason = if asked < params.connections {
        "each server needs one"
    } else {
        "the page has no more objects"
    };
    let message = format!("connections = {asked} runs as {}, since {reason}", params.connections);
    Some(choice.mistake(&["connections"], message))
}

fn check_baselines(cases: &[Case]) -> Result<(), Mistake> {
    let names: Vec<_> = cases.iter().map(|case| case.name.as_str()).collect();
    for setting in cases.iter().filter_map(|case| case.settings.get("baseline")) {
        if let Some(name) = setting.values.iter().find(|name| !names.contains(&name.as_str())) {
            return Err((
                setting.place.clone(),
                format!("baseline: no case is named \"{name}\"; {}", did_you_mean(name, &names)),
            ));
        }
    }
    Ok(())
}

fn multiply(
    case: &Case,
    folder: &Path,
    variants: &mut Vec<Variant>,
    doubts: &mut Vec<Mistake>,
) -> Result<(), Mistake> {
    let count = case
        .settings
        .values()
        .fold(1usize, |count, setting| count.saturating_mul(setting.values.len()));
    if count.saturating_add(variants.len()) > MAX_VARIANTS {
        return Err((
            Place::Whole,
            format!(
                "its lists multiply to over {} cases; shorten them or split the study",
                show::grouped(MAX_VARIANTS as u64)
            ),
        ));
    }
    let mut seen = std::collections::HashSet::new();
    for mut index in 0..count {
        let mut choice = Choice { values: Default::default(), folder };
        for (key, setting) in case.settings.iter().rev() {
            choice
                .values
                .insert(key, (&setting.values[index % setting.values.len()], &setting.place));
            index /= setting.values.len();
        }
        let params = choice.resolve()?;
        if let Some(doubt) = adjusted_connections(&choice, &params)
            && !doubts.contains(&doubt)
        {
            doubts.push(doubt);
        }
        // A list of a key that does not apply to this case gives the same parameters again.
        if seen.insert(format!("{params:?}")) {
            variants.push(Variant {
                case: case.name.clone(),
                profile: profile(&choice, &params)?,
                phone: phone(&choice, &params)?,
                sets_timeout: choice.text("timeout").is_some(),
                params,
            });
        }
    }
    Ok(())
}

fn phone(choice: &Choice, params: &Params) -> Result<Option<Profile>, Mistake> {
    let load = |name: &str| Profile::parse(&Profile::find(name, choice.folder)?, name);
    params.phone.as_deref().map(load).transpose().map_err(|error| choice.mistake(&["phone"], error))
}

fn profile(choice: &Choice, params: &Params) -> Result<Option<Profile>, Mistake> {
    let Some(name) = &params.device else { return Ok(None) };
    let mut text =
        Profile::find(name, choice.folder).map_err(|error| choice.mistake(&["device"], error))?;
    let mut profile =
        Profile::parse(&text, name).map_err(|error| choice.mistake(&["device"], error))?;
    for (index, (key, value)) in params.figures.iter().enumerate() {
        let blame = |message| choice.mistake(&[key], format!("{key}: {message}"));
        text =
            Profile::with_figure(&text, &key[FIGURE.len()..], value.as_str().unwrap_or_default())
                .map_err(blame)?;
        // A new table is whole only once all of its figures are in.
        match Profile::parse(&text, name) {
            Ok(changed) => profile = changed,
            Err(error)
                if index + 1 == params.figures.len()
                    || !error.message.contains("missing field") =>
            {
                return Err(blame(error.message));
            }
            Err(_) => {}
        }
    }
    Ok(Some(profile))
}
