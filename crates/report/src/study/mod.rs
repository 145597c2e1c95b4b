//! A study's trials, summed up for each case and parameter set.

mod context;
mod export;
mod handshakes;
mod metric;
mod pages;
mod plots;
mod spread;
mod view;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

pub use metric::{Measure, Metric};
use wiretoll_study::{Params, Status, Trial, is_security_key};
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use crate::{Ratio, Stats};

/// Keys that follow from others, or that do not change what is measured.
const BOOKKEEPING_KEYS: [&str; 3] = ["counts_instructions", "repeats", "timeout"];
/// A key on the left is not shown as swept where the one on the right explains it.
const FOLLOWS: [(&str, &str); 20] = [
    ("keep_alive", "nat_timeout"),
    ("keep_alive", "reconnect"),
    ("phone_rate", "via"),
    ("phone_rtt", "via"),
    ("stack", "protocol"),
    ("servers", "connections"),
    ("rate", "link"),
    ("rtt", "link"),
    ("mtu", "link"),
    ("issuer", "certificate"),
    ("chain", "certificate"),
    ("cipher_suite", "version"),
    ("cipher_suite", "certificate"),
    ("version", "cipher_suite"),
    ("certificate", "cipher_suite"),
    ("group", "cipher_suite"),
    ("stack", "cipher_suite"),
    ("interval", "requests"),
    ("reconnect", "requests"),
    ("size", "workload"),
];

pub struct Summary<'a> {
    /// The keys that vary within some case.
    pub swept: Vec<String>,
    /// In the study's order.
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub case: &'a str,
    pub params: &'a Params,
    /// Each key that has a value, as a person would write it.
    pub shown: BTreeMap<String, String>,
    pub ok: Vec<&'a Trial>,
    /// Failed or unsupported.
    pub others: Vec<&'a Trial>,
    /// The index of the row that this one is compared with.
    pub baseline: Option<usize>,
    /// A bootstrap is worth doing only once.
    known: RefCell<HashMap<Metric, Option<Rc<Stats>>>>,
}

impl Row<'_> {
    pub fn values(&self, metric: Metric) -> Vec<f64> {
        self.ok.iter().filter_map(|trial| metric.of(trial)).collect()
    }

    pub fn stats(&self, metric: Metric) -> Option<Rc<Stats>> {
        self.known
            .borrow_mut()
            .entry(metric)
            .or_insert_with(|| Stats::of(&self.values(metric)).map(Rc::new))
            .clone()
    }

    pub fn mean(&self, metric: Metric) -> Option<f64> {
        self.stats(metric).map(|stats| stats.mean)
    }

    pub fn basis(&self, metric: Metric) -> Option<Basis> {
        self.ok.iter().find_map(|trial| metric.basis(trial))
    }

    pub fn value(&self, key: &str) -> &str {
        self.shown.get(key).map_or("", String::as_str)
    }

    pub fn failed(&self) -> usize {
        self.others.iter().filter(|trial| trial.status == Status::Failed).count()
    }
}

impl<'a> Summary<'a> {
    pub fn new(trials: &'a [Trial]) -> Self {
        let mut sorted: Vec<&Trial> = trials.iter().collect();
        let devices: Vec<_> = distinct(trials.iter().map(|trial| &trial.params.device));
        sorted.sort_by_key(|trial| {
            (trial.variant, devices.iter().position(|device| **device == trial.params.device))
        });
        let groups =
            sorted.chunk_by(|a, b| (a.variant, &a.params.device) == (b.variant, &b.params.device));
        let mut rows: Vec<_> = groups
            .map(|group| {
                let (ok, others) = group.iter().partition(|trial| trial.status == Status::Ok);
                let params = &group[group.len() - 1].params;
                Row {
                    case: &group[0].case,
                    params,
                    shown: params.shown().into_iter().collect(),
                    ok,
                    others,
                    baseline: None,
                    known: RefCell::default(),
                }
            })
            .collect();
        let swept = swept_keys(&rows);
        for index in 0..rows.len() {
            rows[index].baseline = baseline_of(&rows[index], &rows, &swept);
        }
        Self { swept, rows }
    }

    pub fn ratio(&self, row: &Row, metric: Metric) -> Option<Ratio> {
        let baseline = &self.rows[row.baseline?];
        // Counted instructions and a real clock do not compare.
        if row.params.counts_instructions != baseline.params.counts_instructions
            && metric.dimension() != Dimension::Size
        {
            return None;
        }
        let ratio = row.stats(metric)?.over(&*baseline.stats(metric)?)?;
        Some(if std::ptr::eq(row, baseline) { Ratio::ONE } else { ratio })
    }

    pub fn is_baseline(&self, row: &Row) -> bool {
        row.baseline.is_some_and(|index| std::ptr::eq(row, &self.rows[index]))
    }

    /// The rows, with those that share a baseline together.
    fn groups(&self) -> Vec<Vec<&Row<'a>>> {
        let baselines = distinct(self.rows.iter().map(|row| row.baseline));
        baselines
            .into_iter()
            .map(|baseline| self.rows.iter().filter(|row| row.baseline == baseline).collect())
            .collect()
    }

    /// The rows that do the same job, each in its own way.
    pub(crate) fn alternatives(&self) -> Vec<Vec<&Row<'a>>> {
        let is_choice = |key: &&String| {
            is_security_key(key)
                || ["protocol", "reconnect", "via", "aes_ni"].contains(&key.as_str())
        };
        let keys: Vec<_> = self.swept.iter().filter(|key| !is_choice(key)).collect();
        let jobs = distinct(self.rows.iter().map(|row| row.describe(&keys)));
        jobs.iter()
            .map(|job| self.rows.iter().filter(|row| row.describe(&keys) == *job).collect())
            .collect()
    }

    /// The swept values that all of `rows` share, and each row's name among them.
    pub(crate) fn names(&self, rows: &[&Row]) -> (String, Vec<String>) {
        let (shared, own): (Vec<_>, Vec<_>) = self
            .swept
            .iter()
            .partition(|key| rows.iter().all(|row| row.value(key) == rows[0].value(key)));
        let name = |row: &&Row| {
            [row.case.to_string(), row.describe(&own)]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(", ")
        };
        (
            rows.first().map(|row| row.describe(&shared)).unwrap_or_default(),
            rows.iter().map(name).collect(),
        )
    }

    fn basis(&self, metric: Metric) -> Option<Basis> {
        // Where only some rows are modelled, that is the mark that a column needs.
        let all = || self.rows.iter().filter_map(|row| row.basis(metric));
        all().find(|basis| *basis == Basis::Modelled).or(all().next())
    }

    pub(crate) fn has(&self, metric: Metric) -> bool {
        self.rows.iter().any(|row| row.ok.iter().any(|trial| metric.of(trial).is_some()))
    }
}

impl Row<'_> {
    /// Its values of `keys`, with the key's name wherever the value does not speak for itself.
    pub(crate) fn describe(&self, keys: &[&String]) -> String {
        let part = |key: &&String| match (key.as_str(), self.value(key)) {
            (_, "") => None,
            (
                "size" | "rate" | "link" | "workload" | "cipher_suite" | "group" | "certificate"
                | "stack" | "device",
                value,
            ) => Some(value.to_string()),
            (key, "true") => Some(key.into()),
            (key, "false") => Some(format!("not {key}")),
            (key, value) => Some(format!("{key} {value}")),
        };
        keys.iter().filter_map(part).collect::<Vec<_>>().join(", ")
    }
}

/// The row of the baseline case that has this row's swept values.
fn baseline_of(row: &Row, rows: &[Row], swept: &[String]) -> Option<usize> {
    let case = row.params.baseline.as_deref().unwrap_or(rows[0].case);
    let candidates = || (0..rows.len()).filter(|index| rows[*index].case == case);
    let first = &rows[candidates().next()?];
    // A lone case is compared with its own first way of securing the same transfer.
    let is_lone = rows.iter().all(|other| other.case == case);
    let pairing = swept.iter().filter(|key| !is_lone || !is_security_key(key));
    let varied: Vec<_> = pairing
        .filter(|key| candidates().any(|index| rows[index].value(key) != first.value(key)))
        .collect();
    let is_same =
        |other: &usize| varied.iter().all(|key| row.value(key) == rows[*other].value(key));
    let is_akin = |other: &usize| {
        varied.iter().all(|key| [rows[*other].value(key), ""].contains(&row.value(key)))
    };
    candidates().find(is_same).or_else(|| candidates().find(is_akin))
}

/// In order of first appearance.
pub(crate) fn distinct<T: Ord + Clone>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

fn swept_keys(rows: &[Row]) -> Vec<String> {
    let keys = distinct(rows.iter().flat_map(|row| row.params.shown()).map(|(key, _)| key));
    // How many values `key` takes at most among rows that agree in their case and in `given`.
    let variety = |key: &str, given: &str| {
        let mut values: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for row in
            rows.iter().filter(|row| !row.value(key).is_empty() || key == "rate" || key == "device")
        {
            values.entry((row.case, row.value(given))).or_default().insert(row.value(key));
        }
        values.values().map(BTreeSet::len).max().unwrap_or(0)
    };
    let mut swept: Vec<String> = keys
        .into_iter()
        .filter(|key| !BOOKKEEPING_KEYS.contains(&key.as_str()) && variety(key, "") > 1)
        .collect();
    for (follower, leader) in FOLLOWS {
        if swept.iter().any(|key| key == leader) && variety(follower, leader) <= 1 {
            swept.retain(|key| key != follower);
        }
    }
    swept
}
