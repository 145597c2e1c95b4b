//! The summary for programs: `summary.csv`, and the same figures as JSON.

use serde_json::{Value, json};
use wiretoll_units::spreadsheet_safe;

use super::{Metric, Row, Summary};

const FIGURES: [&str; 11] = [
    "n",
    "mean",
    "sd",
    "median",
    "p95",
    "ci_low",
    "ci_high",
    "ratio",
    "ratio_ci_low",
    "ratio_ci_high",
    "basis",
];

impl Summary<'_> {
    fn figures(&self, row: &Row, metric: Metric) -> Option<Value> {
        let (stats, ratio) = (json!(*row.stats(metric)?), json!(self.ratio(row, metric)));
        let basis = json!({ "basis": row.basis(metric) });
        let find = |name: &str| {
            [&stats, &ratio, &basis]
                .into_iter()
                .find_map(|part| part.get(name))
                .cloned()
                .unwrap_or_default()
        };
        Some(FIGURES.into_iter().map(|name| (name, find(name))).collect())
    }

    /// A line for each case, parameter set and metric, in SI base units.
    pub fn to_csv(&self) -> Vec<u8> {
        let text = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => spreadsheet_safe(text),
            number => number.to_string(),
        };
        let mut lines = vec![
            [
                &["case"][..],
                &self.swept.iter().map(String::as_str).collect::<Vec<_>>(),
                &["metric"],
                &FIGURES,
                &["failed"],
            ]
            .concat()
            .into_iter()
            .map(spreadsheet_safe)
            .collect(),
        ];
        for row in &self.rows {
            let params = json!(row.params);
            let start: Vec<_> = [spreadsheet_safe(row.case)]
                .into_iter()
                .chain(self.swept.iter().map(|key| text(&params[key])))
                .collect();
            let mut metrics: Vec<_> = Metric::all()
                .filter_map(|metric| Some((metric.key(), self.figures(row, metric)?)))
                .collect();
            if metrics.is_empty() {
                metrics.push((String::new(), json!({ "n": 0 })));
            }
            for (key, figures) in metrics {
                lines.push(
                    [
                        start.clone(),
                        vec![key],
                        FIGURES.map(|name| text(&figures[name])).into(),
                        vec![row.failed().to_string()],
                    ]
                    .concat(),
                );
            }
        }
        let mut csv = csv::Writer::from_writer(Vec::new());
        // Lines of equal length cannot fail on their way into memory.
        lines.iter().try_for_each(|line: &Vec<String>| csv.write_record(line)).ok();
        csv.into_inner().unwrap_or_default()
    }

    pub fn to_json(&self) -> Value {
        let describe = |row: &Row| {
            let metrics: Value = Metric::all()
                .filter_map(|metric| Some((metric.key(), self.figures(row, metric)?)))
                .collect();
            let (ok, failed) = (row.ok.len(), row.failed());
            json!({ "case": row.case, "params": row.params, "ok": ok, "failed": failed, "unsupported": row.others.len() - failed, "metrics": metrics })
        };
        self.rows.iter().map(describe).collect()
    }
}
