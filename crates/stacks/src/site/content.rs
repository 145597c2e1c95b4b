//! What a server has at each path.

use bytes::Bytes;
use wiretoll_study::WebPage;

use super::body::{Check, Filler};
use super::exchange::{objects_after_root, root_size};
use crate::trial::Trial;

/// The path of the document from which a browser loads a page, and its title once that is done.
pub const ROOT_PATH: &str = "/page";
pub const LOADED_TITLE: &str = "loaded";

#[derive(Clone)]
pub struct Site {
    default_size: u64,
    /// Only the built-in client uploads the filler.
    checks_uploads: bool,
    root: Option<Root>,
}

/// The document from which a browser loads a page.
#[derive(Clone)]
struct Root {
    html: Bytes,
    /// The page's size for it, up to which it is filled.
    size: u64,
}

impl Site {
    pub fn of(trial: &Trial) -> Self {
        let has_foreign_client = trial.work.has_foreign_client();
        let root = match &trial.page {
            Some(page) if has_foreign_client => {
                Some(Root { html: root_html(trial, page).into(), size: root_size(page) })
            }
            _ => None,
        };
        let default_size = trial.work.size().unwrap_or(0);
        Self { default_size, checks_uploads: !has_foreign_client, root }
    }

    /// A path that is no number has the study's size.
    pub fn size_at(&self, path: &str) -> u64 {
        path.trim_start_matches('/').parse().unwrap_or(self.default_size)
    }

    pub fn upload_check(&self, path: &str) -> Check {
        if self.checks_uploads { Check::new(Some(self.size_at(path))) } else { Check::anything() }
    }

    pub fn is_for_browser(&self) -> bool {
        self.root.is_some()
    }

    /// The browser's root document, if that is at this path.
    pub fn document_at(&self, path: &str) -> Option<Filler> {
        match &self.root {
            Some(root) if path == ROOT_PATH => {
                Some(Filler::beginning_with(root.html.clone(), root.size))
            }
            _ => None,
        }
    }
}

/// Its script fetches each lane's objects in order, and all lanes at once. It also waits for its
/// own document, whose filler it then removes.
fn root_html(trial: &Trial, page: &WebPage) -> String {
    let mut lanes = Vec::new();
    for (index, lane) in page.lanes.iter().enumerate() {
        lanes.push((&trial.host(lane.server).origin, objects_after_root(page, index)));
    }
    format!(
        "<!doctype html><title></title><link rel=icon href=data:,><script>\
         Promise.all([new Promise(r=>onload=r),...{}.map(async([o,s])=>{{\
         for(const n of s)await(await fetch(o+'/'+n,{{cache:'no-store'}})).blob()}})])\
         .then(()=>{{document.body?.remove();document.title='{LOADED_TITLE}'}})\
         </script><plaintext hidden>",
        serde_json::json!(lanes)
    )
}
