//! A run's own figure for one that a paper gives.

use wiretoll_study::Published;
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use super::row::Row;
use super::summary::Summary;
use crate::metric::Metric;

const RATIO_PREFIX: &str = "ratio ";

pub struct Counterpart {
    pub figure: Figure,
    pub basis: Option<Basis>,
}

pub enum Figure {
    Mean(Dimension, f64),
    Ratio(f64),
}

impl Counterpart {
    pub fn of(published: &Published, summary: &Summary) -> Option<Self> {
        let row = summary.rows.iter().find(|row| is_meant(row, published))?;
        let metric = Metric::by_key(published.metric.trim_start_matches(RATIO_PREFIX))?;
        let figure = if published.metric.starts_with(RATIO_PREFIX) {
            Figure::Ratio(summary.ratio(row, metric)?.ratio)
        } else {
            Figure::Mean(metric.dimension(), row.mean(metric)?)
        };
        Some(Self { figure, basis: row.basis(metric) })
    }
}

fn is_meant(row: &Row, published: &Published) -> bool {
    let mut values = published.at.split(',').filter_map(|pair| pair.split_once('='));
    row.case == published.case && values.all(|(key, value)| row.value(key.trim()) == value.trim())
}
