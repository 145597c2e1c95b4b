//! Makes each identity once, and keeps it in the user's cache.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::identity::Identity;
use super::issue::{Chain, Subject, issue_chain};

const CACHE_FOLDER: &str = "wiretoll/certificates-1";

/// Makes the identity that has this name, by calling the function that it is given.
pub type Maker = Box<dyn Fn(&str, &Issue) -> Result<Identity> + Send>;
pub type Issue<'a> = dyn Fn() -> Result<Identity> + Sync + 'a;

pub struct Authority {
    maker: Maker,
    /// By their names.
    made: HashMap<String, Identity>,
}

impl Default for Authority {
    fn default() -> Self {
        let Some(cache) = dirs::cache_dir() else { return Self::without_cache() };
        let folder = cache.join(CACHE_FOLDER);
        Self::with_maker(Box::new(move |name, issue| load_or_issue(&folder.join(name), issue)))
    }
}

impl Authority {
    /// One that reads and writes no file.
    pub(crate) fn without_cache() -> Self {
        Self::with_maker(Box::new(|_, issue| issue()))
    }

    /// One that leaves the user's cache alone, and has each identity made once by `maker`.
    pub fn with_maker(maker: Maker) -> Self {
        Self { maker, made: HashMap::new() }
    }

    pub(crate) fn identity(&mut self, subject: &Subject, chain: Chain) -> Result<Identity> {
        let name = file_name(subject, chain);
        if let Some(identity) = self.made.get(&name) {
            return Ok(identity.clone());
        }
        let identity = (self.maker)(&name, &|| issue_chain(subject, chain))?;
        self.made.insert(name, identity.clone());
        Ok(identity)
    }
}

fn file_name(subject: &Subject, chain: Chain) -> String {
    let address = subject.address.map(|address| address.to_string()).unwrap_or_default();
    let Chain { leaf, issuer, length } = chain;
    format!("{}-{address}-{leaf}-by-{issuer}-{length}.json", subject.name)
}

fn load_or_issue(path: &Path, issue: &Issue) -> Result<Identity> {
    if let Some(identity) = load(path) {
        return Ok(identity);
    }
    let identity = issue()?;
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
