//! The list from which `import` makes a result folder: a row for each measurement.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use wiretoll_units::{Seconds, did_you_mean};

const COLUMNS: [&str; 6] = ["case", "capture", "trace", "keylog", "client", "power_offset"];
const EXAMPLE: &str = "its first line is case,capture,trace and each other line one measurement";

pub struct Measurement {
    pub line: u64,
    pub case: String,
    pub capture: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    pub key_log: Option<PathBuf>,
    pub client: Option<IpAddr>,
    pub power_offset_s: Option<f64>,
}

/// Paths start from `folder`. An error has the line and the remedy.
pub fn read_list(text: &str, folder: &Path) -> Result<Vec<Measurement>, String> {
    let is_filled = |line: &&str| {
        !line.trim_matches([' ', ',', ';', '\t']).is_empty()
            && !line.starts_with('#')
            && !line.starts_with("sep=")
    };
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| is_filled(line));
    let (header_line, header) = lines.next().ok_or(format!("it is empty; {EXAMPLE}"))?;
    let delimiter = [b'\t', b';', b',']
        .into_iter()
        .max_by_key(|sign| header.bytes().filter(|byte| byte == sign).count())
        .unwrap_or(b',');
    let cells = |line: &str| {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .trim(csv::Trim::All)
            .from_reader(line.as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        record.iter().map(|cell| cell.trim_matches('"').to_string()).collect::<Vec<_>>()
    };
    let names: Vec<_> =
        cells(header).iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
    let has = |name: &str| names.iter().any(|given| given == name);
    if !has("case") || !(has("capture") || has("trace")) {
        let hint = names
            .iter()
            .find(|name| !COLUMNS.contains(&name.as_str()))
            .map(|name| format!(" (\"{name}\": {})", did_you_mean(name, &COLUMNS)));
        return Err(format!(
            "line {header_line}: a column is missing{}; {EXAMPLE}",
            hint.unwrap_or_default()
        ));
    }
    let read = |(line, text): (u64, &str)| {
        let row = cells(text);
        let cell = |name: &str| {
            row.get(names.iter().position(|given| given == name)?).filter(|cell| !cell.is_empty())
        };
        let path = |name: &str| cell(name).map(|path| folder.join(path.replace('\\', "/")));
        let wrong = |what: &str| format!("line {line}: {what}");
        let offset = |text: &String| {
            text.parse()
                .ok()
                .filter(|time: &f64| time.is_finite())
                .or(text.parse().ok().map(|Seconds(time)| time))
        };
        let measurement = Measurement {
            line,
            case: cell("case")
                .filter(|case| case.len() <= 100)
                .ok_or_else(|| wrong("give its case a name of up to 100 characters"))?
                .clone(),
            capture: path("capture"),
            trace: path("trace"),
            key_log: path("keylog"),
            client: cell("client")
                .map(|text| {
                    text.parse().map_err(|_| wrong("client must be an address, like 192.168.1.20"))
                })
                .transpose()?,
            power_offset_s: cell("power_offset")
                .map(|text| {
                    offset(text).ok_or_else(|| wrong("power_offset must be a time, like 12.5"))
                })
                .transpose()?,
        };
        if measurement.capture.is_some() || measurement.trace.is_some() {
            Ok(measurement)
        } else {
            Err(wrong("give a capture, a trace or both"))
        }
    };
    Some(lines.map(read).collect::<Result<Vec<_>, _>>()?)
        .filter(|all| !all.is_empty())
        .ok_or(format!("it lists no measurement; {EXAMPLE}"))
}

/// The `study.toml` of an imported folder.
pub fn imported_study(name: &str, cases: &[&str]) -> String {
    let quoted = |text: &str| toml_edit::Value::from(text).to_string();
    let cases: String =
        cases.iter().map(|case| format!("\n[[case]]\nname = {}\n", quoted(case))).collect();
    format!(
        "format = {}\nname = {}\ndescription = \"imported measurements\"\n{cases}",
        crate::FORMAT,
        quoted(name)
    )
}
