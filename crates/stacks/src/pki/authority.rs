//! Makes each identity once, and keeps it in the user's cache.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::identity::Identity;
use super::issue::{Chain, Subject, issue_chain};

const CACHE_FOLDER: &str = "wiretoll/certificates-1";

pub struct Authority {
    cache: Option<PathBuf>,
    /// By the name of their file in the cache.
    made: HashMap<String, Identity>,
}

impl Default for Authority {
    fn default() -> Self {
        let cache = dirs::cache_dir().map(|folder| folder.join(CACHE_FOLDER));
        Self { cache, ..Self::without_cache() }
    }
}

impl Authority {
    /// One that reads and writes no file.
    pub(crate) fn without_cache() -> Self {
        Self { cache: None, made: HashMap::new() }
    }

    pub(crate) fn identity(&mut self, subject: &Subject, chain: Chain) -> Result<Identity> {
        let name = file_name(subject, chain);
        if let Some(identity) = self.made.get(&name) {
            return Ok(identity.clone());
        }
        let identity = match &self.cache {
            Some(cache) => load_or_issue(&cache.join(&name), subject, chain)?,
            None => issue_chain(subject, chain)?,
        };
        self.made.insert(name, identity.clone());
        Ok(identity)
    }
}

fn file_name(subject: &Subject, chain: Chain) -> String {
    let address = subject.address.map(|address| address.to_string()).unwrap_or_default();
    let Chain { leaf, issuer, length } = chain;
    format!("{}-{address}-{leaf}-by-{issuer}-{length}.json", subject.name)
}

fn load_or_issue(path: &Path, subject: &Subject, chain: Chain) -> Result<Identity> {
    if let Some(identity) = load(path) {
        return Ok(identity);
    }
    let identity = issue_chain(subject, chain)?;
    // Without a cache, certificates are only made again next time.
    store(path, &identity).ok();
    Ok(identity)
}

fn load(path: &Path) -> Option<Identity> {
    let json = std::fs::read(path).ok()?;
    serde_json::from_slice(&json).ok().filter(Identity::is_readable)
}

/// A temporary file is readable by its owner alone, and stays so under its final name.
fn store(path: &Path, identity: &Identity) -> Result<()> {
    let folder = path.parent().context("no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(identity)?)?;
    file.persist(path)?;
    Ok(())
}
