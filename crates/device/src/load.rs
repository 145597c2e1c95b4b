//! Finds a profile by its name. Nothing else in this crate reads a file.

use std::path::{Path, PathBuf};

use wiretoll_files::read_text;
use wiretoll_units::did_you_mean;

use crate::built_in::{BUILT_IN, built_in};
use crate::layers;
use crate::parse::ProfileError;
use crate::profile::Profile;

/// Files that rest on more files than this must name each other in a circle.
const MOST_BASES: u32 = 8;

impl Profile {
    /// The text of a built-in profile or of a file, which is looked for from `folder`. If its
    /// `base` is another file, that one's figures are put in.
    pub fn find(name: &str, folder: &Path) -> Result<String, ProfileError> {
        find(name, folder, MOST_BASES)
    }

    /// The file of this name, and the files that it has as its bases.
    pub fn files(name: &str, folder: &Path) -> Vec<PathBuf> {
        let mut files = vec![folder.join(name)];
        while files.len() <= MOST_BASES as usize
            && let Some(base) = files.last().and_then(|file| base_file(file))
        {
            files.push(base);
        }
        files
    }

    /// Its text with its bases' figures put in, so that each of them can be edited.
    pub fn whole_text(&self) -> String {
        self.table.to_string()
    }

    pub fn load(name: &str) -> Result<Self, ProfileError> {
        Self::parse(&Self::find(name, Path::new(""))?, name)
    }
}

fn base_file(path: &Path) -> Option<PathBuf> {
    let own: toml::Table = read_text(path).ok()?.parse().ok()?;
    let base = own.get("base")?.as_str()?;
    if built_in(base).is_some() { None } else { Some(path.parent()?.join(base)) }
}

fn find(name: &str, folder: &Path, bases_left: u32) -> Result<String, ProfileError> {
    if let Some(text) = built_in(name) {
        return Ok(text.into());
    }
    let path = folder.join(name);
    let text = read_text(&path).map_err(|error| {
        let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        let message = format!(
            "it is no built-in device, and as a file it cannot be read ({error}); {}",
            did_you_mean(name, &names)
        );
        ProfileError::new(name, message)
    })?;
    // A mistake in the text is for `parse` to point at.
    let Ok(own) = text.parse::<toml::Table>() else { return Ok(text) };
    let base = match own.get("base").and_then(toml::Value::as_str) {
        Some(base) if built_in(base).is_none() => base,
        _ => return Ok(text),
    };
    if bases_left == 0 {
        return Err(ProfileError::new(name, "its bases name each other; remove one `base`"));
    }
    let base_text = find(base, path.parent().unwrap_or(folder), bases_left - 1)?;
    let base = Profile::parse(&base_text, base)?;
    Ok(layers::on_base(own, (*base.table).clone()).to_string())
}
