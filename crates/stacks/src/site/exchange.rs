//! What a client asks for.

use url::{Position, Url};
use wiretoll_study::{WebPage, Work};

use crate::trial::Trial;

/// One request and its answer.
#[derive(Clone)]
pub struct Exchange {
    pub path: String,
    /// The size of the body to send.
    pub upload: Option<u64>,
    /// The size of the answer's body, which is then checked. A real server's is not known.
    pub expected: Option<u64>,
}

impl Exchange {
    pub fn download(size: u64) -> Self {
        Self { path: format!("/{size}"), upload: None, expected: Some(size) }
    }

    pub fn upload(size: u64) -> Self {
        Self { upload: Some(size), expected: Some(0), ..Self::download(size) }
    }

    /// A download from a real server.
    pub fn real(url: &Url) -> Self {
        let path = &url[Position::BeforePath..Position::AfterQuery];
        Self { path: path.into(), upload: None, expected: None }
    }

    /// The one that a trial's client repeats.
    pub fn of(trial: &Trial) -> Self {
        let size = trial.work.size().unwrap_or(0);
        let own = match trial.work {
            Work::Post(_) => Self::upload(size),
            _ => Self::download(size),
        };
        match trial.url() {
            Some(url) => Self { upload: own.upload, ..Self::real(&url) },
            None => own,
        }
    }
}

/// A page's root document is the first object of its first lane.
pub fn root_size(page: &WebPage) -> u64 {
    page.lanes[0].objects[0]
}

/// The sizes that one of a page's lanes fetches once the root document has come.
pub fn objects_after_root(page: &WebPage, lane: usize) -> &[u64] {
    let objects = &page.lanes[lane].objects;
    if lane == 0 { &objects[1..] } else { objects }
}
