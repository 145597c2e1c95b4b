//! One thing to change.

use serde::{Serialize, Serializer};
use wiretoll_units::{Basis, BasisMap};

use super::evidence::Evidence;
use super::outlook::Outlook;
use super::recipe::{Board, Recipe};
use super::saving::Saving;
use super::settings::{Setting, Subject};

/// A finding lists no more times than this.
const MOST_TIMES: usize = 100;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub id: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'static str>,
    pub message: String,
    pub who: Who,
    pub tradeoff: &'static str,
    /// How many connections or bursts it is about.
    pub count: usize,
    pub saves: Saving,
    /// Of the drain, from 0 to 1.
    pub share: Option<f64>,
    /// When the capture shows it, from its first packet.
    pub evidence_s: Vec<f64>,
    pub settings: Vec<Setting>,
    /// The study that checks the estimate in the lab.
    pub study: Option<String>,
    /// How many occurrences that study has.
    pub study_count: Option<usize>,
    pub after: Option<Outlook>,
    pub basis: BasisMap,
    #[serde(skip)]
    pub(super) subject: Subject,
    #[serde(skip)]
    recipe: Option<Recipe>,
}

/// Who can make a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    Firmware,
    Server,
    Both,
}

impl Who {
    pub fn name(self) -> &'static str {
        match self {
            Self::Firmware => "firmware",
            Self::Server => "server",
            Self::Both => "both",
        }
    }
}

impl Serialize for Who {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Finding {
    /// `savings` has one entry for each occurrence.
    pub(super) fn new(
        id: &'static str,
        who: Who,
        message: String,
        tradeoff: &'static str,
        savings: &[Saving],
    ) -> Self {
        Self {
            id,
            cause: None,
            message,
            who,
            tradeoff,
            count: savings.len(),
            saves: Saving::total(savings),
            share: None,
            evidence_s: Vec::new(),
            settings: Vec::new(),
            study: None,
            study_count: None,
            subject: Subject::Any,
            recipe: None,
            after: None,
            basis: ["saves", "share", "after"].map(|field| (field.into(), Basis::Modelled)).into(),
        }
    }

    pub(super) fn checked_by(mut self, recipe: Recipe) -> Self {
        self.recipe = Some(recipe);
        self
    }

    /// With the saving of all occurrences together, where they cannot be priced one by one.
    pub(super) fn saving(self, saves: Saving, count: usize) -> Self {
        Self { saves, count, ..self }
    }

    pub(super) fn seen_at(mut self, times_s: impl IntoIterator<Item = f64>) -> Self {
        self.evidence_s.extend(times_s);
        self.evidence_s.sort_by(f64::total_cmp);
        self.evidence_s.truncate(MOST_TIMES);
        self
    }

    pub(super) fn write_study(&mut self, evidence: &Evidence, board: Option<&Board>) {
        let Some(recipe) = &self.recipe else { return };
        let part = recipe.count as f64 / self.count as f64;
        let estimate = recipe.estimate(self.saves, part);
        self.study = recipe.study(&self.file_stem(), &estimate, board, evidence.profile);
        self.study_count = self.study.as_ref().map(|_| recipe.count);
    }

    pub fn file_stem(&self) -> String {
        match self.cause {
            Some(cause) => format!("{}-{cause}", self.id),
            None => self.id.into(),
        }
    }
}
