//! Reads `trials.jsonl`, in which each trial counts once however often its line stands there.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

use super::error::{FolderError, at};
use super::inputs::Digests;
use super::record::{Status, Trial};
use crate::study::Planned;

#[derive(Default)]
pub(crate) struct Journal {
    /// In the order in which they were first recorded.
    pub trials: Vec<Trial>,
    /// Where each of those stands in the file, without its line feed.
    pub spans: Vec<Range<u64>>,
    /// The length of the whole lines. A last one that a crash tore is not among them.
    pub whole_bytes: u64,
    /// The last line is whole, but an editor took its line feed.
    pub lacks_line_feed: bool,
    pub warnings: Vec<String>,
}

impl Journal {
    pub fn read(path: &Path) -> Result<Self, FolderError> {
        let mut reader = BufReader::new(File::open(path).map_err(at(path))?);
        let mut journal = Self::default();
        let mut places: HashMap<Planned, usize> = HashMap::new();
        let mut inputs: HashMap<usize, Digests> = HashMap::new();
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if reader.read_until(b'\n', &mut line).map_err(at(path))? == 0 {
                break;
            }
            let start = journal.whole_bytes;
            let is_ended = line.ends_with(b"\n");
            let text = line.trim_ascii_end();
            let trial = match serde_json::from_slice::<Trial>(text) {
                Ok(trial) => Some(trial),
                Err(_) if !is_ended => break,
                Err(_) if text.is_empty() => None,
                Err(error) => return Err(damaged(path, number, error.to_string())),
            };
            journal.whole_bytes += line.len() as u64;
            journal.lacks_line_feed = !is_ended;
            let Some(mut trial) = trial else { continue };
            trial.compact();

            if let Some(what) = conflict(inputs.entry(trial.variant).or_default(), &trial.inputs) {
                let reason = format!("its {what} differs from that of its case's earlier trials");
                return Err(damaged(path, number, reason));
            }
            let span = start..start + text.len() as u64;
            match places.entry(trial.planned()) {
                Entry::Vacant(place) => {
                    place.insert(journal.trials.len());
                    journal.trials.push(trial);
                    journal.spans.push(span);
                }
                Entry::Occupied(place) => journal.repeat(*place.get(), trial, span, path, number),
            }
        }
        Ok(journal)
    }

    /// A later line of the same trial takes the place of one that did not succeed.
    fn repeat(&mut self, place: usize, later: Trial, span: Range<u64>, path: &Path, line: usize) {
        let earlier = &self.trials[place];
        let as_json = |trial: &Trial| serde_json::to_string(trial).ok();
        if earlier.status != Status::Ok {
            self.trials[place] = later;
            self.spans[place] = span;
        } else if later.status == Status::Ok && as_json(earlier) != as_json(&later) {
            self.warnings.push(format!(
                "{}, line {line}: repeat {} of {} stands there a second time with other figures, \
                 and only the first counts; for more trials, raise repeats",
                path.display(),
                later.repeat,
                later.case
            ));
        }
    }
}

/// Adds `digests` to those `seen` so far, and names an input that has another one there.
fn conflict<'a>(seen: &mut Digests, digests: &'a Digests) -> Option<&'a str> {
    for (what, digest) in digests {
        if seen.entry(what.clone()).or_insert_with(|| digest.clone()) != digest {
            return Some(what);
        }
    }
    None
}

fn damaged(path: &Path, line: usize, reason: String) -> FolderError {
    FolderError::Damaged { path: path.into(), line, reason }
}
