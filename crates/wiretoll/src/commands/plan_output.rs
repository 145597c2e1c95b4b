//! The files and the answer with which `plan` ends, and which `report` makes again.

use std::path::Path;

use serde_json::json;
use wiretoll_files::{Kind, Outputs};
use wiretoll_report::plan::{full_page, short_page};
use wiretoll_study::{PlanAnswer, replace_figures};

use super::figures::figures;
use crate::failure::Outcome;
use crate::output::{print, print_json, tell, warn};

/// Writes the folder's page, plots and tables, and says where the page is.
pub fn save(answer: &PlanAnswer, folder: &Path, outputs: &Outputs) -> Outcome {
    let page = full_page(answer);
    let path = folder.join("report.html");
    outputs.write(&path, Kind::Page, page.to_html().as_bytes())?;
    replace_figures(folder, &figures(&page), outputs)?;
    tell(&format!("Page: {}", path.display()));
    Ok(())
}

/// Prints the answer, and its warnings on standard error.
pub fn show(answer: &PlanAnswer, as_json: bool) -> Outcome {
    warn(&answer.warnings);
    if as_json { print_json(&json!(answer)) } else { print(&short_page(answer).to_text()) }
}
