//! One thing to change.

use serde::{Serialize, Serializer};
use wiretoll_units::{Basis, BasisMap};

use super::outlook::Outlook;
use super::recipe::Recipe;
use super::saving::Saving;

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
    /// The study that checks the estimate in the lab.
    pub study: Option<String>,
    pub after: Option<Outlook>,
    pub basis: BasisMap,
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
            study: None,
            after: None,
            basis: [("saves".into(), Basis::Modelled), ("after".into(), Basis::Modelled)].into(),
        }
    }

    pub(super) fn checked_by(mut self, recipe: Recipe) -> Self {
        let bytes_each = self.saves.bytes / self.count.max(1) as f64;
        self.study = recipe.study(&self.file_stem(), bytes_each);
        self
    }

    pub fn file_stem(&self) -> String {
        match self.cause {
            Some(cause) => format!("{}-{cause}", self.id),
            None => self.id.into(),
        }
    }
}
