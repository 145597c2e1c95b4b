//! Finds a profile by its name. Nothing else in this crate reads a file.

use std::path::Path;

use wiretoll_files::read_text;
use wiretoll_units::did_you_mean;

use crate::built_in::BUILT_IN;
use crate::parse::ProfileError;
use crate::profile::Profile;

impl Profile {
    /// The text of a built-in profile or of a file, which is looked for from `folder`.
    pub fn find(name: &str, folder: &Path) -> Result<String, ProfileError> {
        let built_in = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        if let Some((_, text)) = built_in {
            return Ok((*text).into());
        }
        read_text(&folder.join(name)).map_err(|error| {
            let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            let message = format!(
                "it is no built-in device, and as a file it cannot be read ({error}); {}",
                did_you_mean(name, &names)
            );
            ProfileError::new(name, message)
        })
    }

    pub fn load(name: &str) -> Result<Self, ProfileError> {
        Self::parse(&Self::find(name, Path::new(""))?, name)
    }
}
