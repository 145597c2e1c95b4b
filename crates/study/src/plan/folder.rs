//! The folder that holds a plan, its answer and its page.

use std::fs;
use std::path::{Path, PathBuf};

use wiretoll_files::{Kind, Outputs, read_text};

use super::options::Plan;
use crate::stored::{FolderError, PlanAnswer, at, file_name};

const PLAN: &str = "plan.toml";

impl Plan {
    /// A folder under `root` that is new, or that holds this very plan.
    pub fn folder_under(&self, root: &Path) -> PathBuf {
        let stem = file_name(&self.name);
        let mut path = root.join(&stem);
        let mut number = 1;
        while path.exists() && read_text(&path.join(PLAN)).ok().as_ref() != Some(&self.text) {
            number += 1;
            path = root.join(format!("{stem}-{number}"));
        }
        path
    }

    /// A folder must be new, an earlier plan's, or hold only this plan's own files.
    pub fn check_folder(&self, folder: &Path, outputs: &Outputs) -> Result<(), FolderError> {
        if PlanAnswer::is_in(folder) {
            if let Err(newer @ FolderError::Newer { .. }) = PlanAnswer::read(folder) {
                return Err(newer);
            }
            return Ok(outputs.check(&folder.join(PlanAnswer::FILE), Kind::Json)?);
        }
        if !folder.exists() {
            return Ok(());
        }
        for entry in fs::read_dir(folder).map_err(at(folder))?.flatten() {
            let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
            if !is_hidden && !outputs.is_input(&entry.path()) {
                return Err(FolderError::NoPlan(folder.into()));
            }
        }
        Ok(())
    }

    pub fn save(
        &self,
        answer: &PlanAnswer,
        folder: &Path,
        outputs: &Outputs,
    ) -> Result<(), FolderError> {
        fs::create_dir_all(folder).map_err(at(folder))?;
        let json = serde_json::to_string_pretty(answer).unwrap_or_default() + "\n";
        outputs.write(&folder.join(PlanAnswer::FILE), Kind::Json, json.as_bytes())?;
        if !outputs.is_input(&folder.join(PLAN)) {
            outputs.write(&folder.join(PLAN), Kind::Study, self.text.as_bytes())?;
        }
        Ok(())
    }
}
