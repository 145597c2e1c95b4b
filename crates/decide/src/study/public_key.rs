//! The time that a handshake's public-key operations take, from timings of each on its own.

use wiretoll_phases::{Operation, Side, Work};
use wiretoll_study::Timing;

use super::row::Row;
use super::summary::Summary;

#[derive(Clone, Copy)]
pub struct PublicKeyCosts<'a> {
    pub timings: &'a [Timing],
}

impl<'a> PublicKeyCosts<'a> {
    /// Koschuch et al. count in RSA public operations. Of several sizes the smallest is taken.
    pub fn unit(self) -> Option<&'a Timing> {
        let rsa = self.timings.iter().filter(|timing| timing.operation == Operation::RsaPublic);
        rsa.min_by_key(|timing| timing.key)
    }

    pub fn in_units(self, cpu_s: f64) -> Option<f64> {
        Some(cpu_s / self.unit()?.cpu_s)
    }

    /// `None` unless the side has work, and all of it was timed.
    pub fn side_s(self, row: &Row, side: Side) -> Option<f64> {
        if !runs_openssl(row) {
            return None;
        }
        let cpu_s = row.work(side).map(|work| self.work_s(work)).sum::<Option<f64>>()?;
        if cpu_s > 0.0 { Some(cpu_s) } else { None }
    }

    /// The part of a side's time that goes into one kind of operation.
    pub fn operation_s(self, row: &Row, side: Side, operation: Operation) -> f64 {
        let own = row.work(side).filter(|work| work.operation == operation);
        own.filter_map(|work| self.work_s(work)).sum()
    }

    fn work_s(self, work: &Work) -> Option<f64> {
        let is_its =
            |timing: &&Timing| timing.operation == work.operation && Some(timing.key) == work.key;
        Some(f64::from(work.count) * self.timings.iter().find(is_its)?.cpu_s)
    }
}

impl<'a> Summary<'a> {
    /// The rows that the timings apply to. The link does not change the operations, so of rows that
    /// differ only in it, the first stands for all.
    pub fn rows_with_distinct_work(&self) -> Vec<&Row<'a>> {
        let mut rows: Vec<&Row> = Vec::new();
        for row in &self.rows {
            let has_work = Side::ALL.into_iter().any(|side| row.work(side).next().is_some());
            let is_alike = |other: &&Row| {
                other.case == row.case
                    && Side::ALL.into_iter().all(|side| other.work(side).eq(row.work(side)))
            };
            if has_work && runs_openssl(row) && !rows.iter().any(is_alike) {
                rows.push(row);
            }
        }
        rows
    }
}

/// The timings are OpenSSL's, and say nothing of another library's arithmetic.
fn runs_openssl(row: &Row) -> bool {
    !matches!(row.params.stack.as_deref(), Some("rustls" | "mbedtls"))
}
