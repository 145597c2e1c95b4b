//! The list from which `import` makes a result folder: a row for each measurement.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use wiretoll_units::{Seconds, did_you_mean};

const COLUMNS: [&str; 6] = ["case", "capture", "trace", "keylog", "client", "power_offset"];
const EXAMPLE: &str = "its first line is case,capture,trace and each other line one measurement";
const MAX_CASE_BYTES: usize = 100;

pub struct List {
    pub measurements: Vec<Measurement>,
    /// Each with its line.
    pub warnings: Vec<String>,
}

pub struct Measurement {
    pub line: u64,
    pub case: String,
    pub capture: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    pub key_log: Option<PathBuf>,
    pub client: Option<IpAddr>,
    pub power_offset_s: Option<f64>,
}

struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    fn as_names(&self) -> Vec<String> {
        let name = |cell: &String| cell.to_lowercase().replace([' ', '-'], "_");
        self.cells.iter().map(name).collect()
    }

    fn known_names(&self) -> usize {
        self.as_names().iter().filter(|name| COLUMNS.contains(&name.as_str())).count()
    }
}

/// Paths start from `folder`. An error has the line and the remedy.
pub fn read_list(text: &str, folder: &Path) -> Result<List, String> {
    let rows = rows_from_header(text);
    let Some((header, rows)) = rows.split_first() else {
        return Err(format!("it is empty; {EXAMPLE}"));
    };
    let names = header.as_names();
    let mut warnings = check_header(header, &names)?;
    let mut measurements = Vec::new();
    for row in rows {
        if row.is_comment() {
            if row.cells[1..].iter().any(|cell| !cell.is_empty() && folder.join(cell).is_file()) {
                warnings.push(format!(
                    "line {}: it starts with #, and is skipped; if that is a case's name, \
                     rename it",
                    row.line
                ));
            }
            continue;
        }
        let measurement = measurement(row, &names, folder);
        measurements.push(measurement.map_err(|why| format!("line {}: {why}", row.line))?);
    }
    if measurements.is_empty() {
        return Err(format!("it lists no measurement; {EXAMPLE}"));
    }
    Ok(List { measurements, warnings })
}

/// The header is the first row that names the most columns, and shows the separator. A title may
/// stand above it.
fn rows_from_header(text: &str) -> Vec<Row> {
    let mut best = Vec::new();
    let mut most_names = None;
    for separator in [b',', b';', b'\t', b'|'] {
        let mut rows = rows(text, separator);
        let candidates = rows.iter().enumerate().filter(|(_, row)| !row.is_comment());
        // Among equals, the last of the reversed rows is the first in the file.
        let header = candidates.rev().max_by_key(|(_, row)| row.known_names());
        if let Some((index, header)) = header
            && Some(header.known_names()) > most_names
        {
            most_names = Some(header.known_names());
            best = rows.split_off(index);
        }
    }
    best
}

/// The rows that have something in them.
fn rows(text: &str, separator: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    // Text in memory, in rows of any length, cannot fail to be read.
    for record in reader.records().flatten() {
        let cells: Vec<String> = record.iter().map(|cell| cell.trim_matches('"').into()).collect();
        let Some(start) = record.position() else { continue };
        // A record's position is that of the empty lines before it.
        let rest = &text.as_bytes()[start.byte() as usize..];
        let empty_lines = rest.iter().take_while(|byte| **byte == b'\n').count();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { line: start.line() + empty_lines as u64, cells });
        }
    }
    rows
}

/// Returns a warning for each column that is not read.
fn check_header(header: &Row, names: &[String]) -> Result<Vec<String>, String> {
    let line = header.line;
    let count = |wanted: &str| names.iter().filter(|name| *name == wanted).count();
    if let Some(name) = COLUMNS.into_iter().find(|name| count(name) > 1) {
        return Err(format!(
            "line {line}: two columns are named {name}; give each measurement a row of its own"
        ));
    }
    let mut unknown = Vec::new();
    for (typed, name) in header.cells.iter().zip(names) {
        if !name.is_empty() && !COLUMNS.contains(&name.as_str()) {
            unknown.push((typed, did_you_mean(name, &COLUMNS)));
        }
    }
    if count("case") == 0 || count("capture") + count("trace") == 0 {
        let hints: String =
            unknown.iter().map(|(typed, remedy)| format!(" (\"{typed}\": {remedy})")).collect();
        return Err(format!("line {line}: a column is missing{hints}; {EXAMPLE}"));
    }
    let warning = |(typed, remedy)| {
        format!("line {line}: the column \"{typed}\" is not known, and is not read; {remedy}")
    };
    Ok(unknown.into_iter().map(warning).collect())
}

fn measurement(row: &Row, names: &[String], folder: &Path) -> Result<Measurement, String> {
    let is_unnamed = |index: usize| names.get(index).is_none_or(String::is_empty);
    // A data frame's export starts with row numbers under no name.
    for (index, cell) in row.cells.iter().enumerate().skip(1) {
        if is_unnamed(index) && !cell.is_empty() {
            return Err(format!(
                "\"{cell}\" stands under no column; name its column, or put a value that holds \
                 the separator in quotes"
            ));
        }
    }
    let cell = |name: &str| {
        let cell = row.cells.get(names.iter().position(|given| given == name)?)?;
        if cell.is_empty() { None } else { Some(cell.as_str()) }
    };
    let path = |name: &str| cell(name).map(|path| folder.join(path.replace('\\', "/")));
    let Some(case) = cell("case").filter(|case| case.len() <= MAX_CASE_BYTES) else {
        return Err(format!("give its case a name of up to {MAX_CASE_BYTES} characters"));
    };
    if cell("capture").is_none() && cell("trace").is_none() {
        return Err("give a capture, a trace or both".into());
    }
    let client = cell("client").map(str::parse).transpose();
    Ok(Measurement {
        line: row.line,
        case: case.into(),
        capture: path("capture"),
        trace: path("trace"),
        key_log: path("keylog"),
        client: client.map_err(|_| "client must be an address, like 192.168.1.20")?,
        power_offset_s: cell("power_offset").map(offset_s).transpose()?,
    })
}

fn offset_s(text: &str) -> Result<f64, String> {
    match (text.parse::<f64>(), text.parse::<Seconds>()) {
        (Ok(bare), _) if bare.is_finite() => Ok(bare),
        (_, Ok(Seconds(time))) => Ok(time),
        _ => Err(format!("power_offset must be a time like 12.5, with a point, not \"{text}\"")),
    }
}

/// The `study.toml` of an imported folder.
pub fn imported_study(name: &str, cases: &[&str]) -> String {
    let quoted = |text: &str| toml_edit::Value::from(text).to_string();
    let cases: String =
        cases.iter().map(|case| format!("\n[[case]]\nname = {}\n", quoted(case))).collect();
    format!(
        "format = {}\nname = {}\ndescription = \"imported measurements\"\n{cases}",
        crate::format::FORMAT,
        quoted(name)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<List, String> {
        read_list(text, Path::new(""))
    }

    #[test]
    fn a_title_and_empty_rows_change_neither_the_rows_nor_their_lines() {
        let list = read("Bench, March\n;;\nCase;Capture\n\n\nold;a.pcap\nnew;b.pcap").unwrap();
        let rows: Vec<_> = list.measurements.iter().map(|row| (row.line, &row.case[..])).collect();
        assert_eq!(rows, [(6, "old"), (7, "new")]);
        assert!(list.warnings.is_empty());
    }

    #[test]
    fn no_cell_is_passed_over_in_silence() {
        let warnings = read("case,capture,traces,Notes\na,a.pcap,a.csv,x").unwrap().warnings;
        assert!(warnings[0].contains("\"traces\"") && warnings[0].contains("mean \"trace\""));
        assert!(warnings[1].contains("\"Notes\""));
        let error = |text: &str| read(text).err().unwrap();
        assert!(error("case,trace,trace\na,a.csv,b.csv").contains("two columns are named trace"));
        assert!(error("case,trace,power_offset\na,a.csv,1,5").contains("line 2: \"5\""));
    }
}
