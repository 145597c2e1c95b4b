//! A table as CSV.

use wiretoll_units::spreadsheet_safe;

use super::table::{Cell, Table};

impl Table {
    /// The cells as they are shown. `summary.csv` has the bare numbers.
    pub fn to_csv(&self) -> Vec<u8> {
        let field = |cell: &Cell| {
            if cell.value.is_some() { cell.text.clone() } else { spreadsheet_safe(&cell.text) }
        };
        let mut lines = vec![self.header.iter().map(|title| spreadsheet_safe(title)).collect()];
        for row in &self.rows {
            lines.push(row.iter().map(field).collect());
        }
        csv_of(&lines)
    }
}

pub fn csv_of(lines: &[Vec<String>]) -> Vec<u8> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for line in lines {
        // Lines of equal length cannot fail on their way into memory.
        csv.write_record(line).ok();
    }
    csv.into_inner().unwrap_or_default()
}
