use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const PHASES: [&str; 5] = ["connect", "handshake", "data", "idle", "close"];

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn fixture(name: &str) -> String {
    root().join("tests/captures").join(name).to_str().unwrap().into()
}

/// Says that a test lacks an optional part. Under CI nothing may be lacking.
pub fn skip(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "{what} is missing under CI");
    let test = std::thread::current().name().unwrap_or("a test").to_string();
    // Written directly, since the test harness hides `eprintln!` of a passing test.
    std::io::stderr().write_all(format!("skipped {test}: it needs {what}\n").as_bytes()).unwrap();
}

/// Other people's data, which lies beside the checkout.
pub fn shared(name: &str) -> Option<PathBuf> {
    let path = root().join("../shared").join(name);
    if path.exists() {
        return Some(path);
    }
    if std::env::var_os("WIRETOLL_WITHOUT_PUBLIC_DATA").is_some() {
        eprintln!("skipped: the public test data {name} was ruled out");
    } else {
        skip(&format!("the public test data {name}"));
    }
    None
}

pub fn has(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        skip(program);
    }
    found
}

pub fn command<T: AsRef<OsStr>>(arguments: &[T]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wiretoll"));
    command.args(arguments).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    /// The output as one line, since sentences are wrapped.
    pub fn prose(&self) -> String {
        self.out.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn fails(self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, code, "{}", self.err);
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in: {}", self.err);
        }
    }
}

pub fn wiretoll<T: AsRef<OsStr>>(arguments: &[T]) -> Ran {
    command(arguments).output().unwrap().into()
}

/// Every analysis in these tests is also held to the rule that each byte lands exactly once.
#[track_caller]
pub fn analyze(capture: impl AsRef<Path>, flags: &[&str]) -> Value {
    let result =
        wiretoll(&[&["analyze", capture.as_ref().to_str().unwrap(), "--json"], flags].concat())
            .json();
    let total: u64 = connections(&result).iter().map(check_sums).sum();
    assert_eq!(total + int(&result["capture"]["other_bytes"]), int(&result["capture"]["bytes"]));
    result
}

fn check_sums(connection: &Value) -> u64 {
    for field in ["bytes_up", "bytes_down"] {
        assert_eq!(
            PHASES.iter().map(|phase| int(&connection["phases"][phase][field])).sum::<u64>(),
            int(&connection[field])
        );
    }
    let time: f64 =
        PHASES.iter().map(|phase| float(&connection["phases"][phase]["duration_s"])).sum();
    assert!((time - float(&connection["duration_s"])).abs() < 1e-6, "{connection}");
    assert_eq!(
        connection["layers"].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>(),
        bytes(connection)
    );
    for inner in connection["inner"].as_array().unwrap() {
        assert!(check_sums(inner) > 0);
    }
    bytes(connection)
}

pub fn connections(result: &Value) -> &[Value] {
    result["connections"].as_array().unwrap()
}

pub fn bytes(value: &Value) -> u64 {
    int(&value["bytes_up"]) + int(&value["bytes_down"])
}

#[track_caller]
pub fn int(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[track_caller]
pub fn float(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
pub fn assert_near(got: f64, wanted: f64, tolerance: f64, what: &str) {
    assert!(
        (got - wanted).abs() <= tolerance * wanted.abs(),
        "{what}: {got} is not within {tolerance} of {wanted}"
    );
}

pub fn json_lines(path: impl AsRef<Path>) -> Vec<Value> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn table(path: impl AsRef<Path>, delimiter: u8) -> Vec<HashMap<String, String>> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// The rows that tshark prints for these fields.
pub fn tshark(capture: &Path, filter: &str, fields: &[&str]) -> Vec<Vec<String>> {
    let mut command = Command::new("tshark");
    // Where two cores send for one socket, the kernel's own link now and then reorders segments.
    command.args(["-o", "tcp.reassemble_out_of_order:TRUE"]);
    command
        .arg("-nr")
        .arg(capture)
        .args(["-Y", filter, "-T", "fields"])
        .args(fields.iter().flat_map(|field| ["-e", field]));
    Ran::from(command.output().unwrap())
        .ok()
        .out
        .lines()
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}

/// A folder for one test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// Runs a study, given by name or as text, into the folder `out`.
    pub fn run(&self, study: &str, settings: &[&str]) -> Ran {
        let study = if study.contains('=') { self.file("typed.toml", study) } else { study.into() };
        command(&["run", &study, "-o", &self.path("out")])
            .args(settings.iter().flat_map(|setting| ["--set", setting]))
            .output()
            .unwrap()
            .into()
    }

    /// Runs a line of bash in this folder, with `wiretoll` on the path.
    pub fn shell(&self, line: &str) -> Ran {
        let programs = Path::new(env!("CARGO_BIN_EXE_wiretoll")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-c", line]).current_dir(self.0.path());
        shell.env("PATH", path).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        shell.output().unwrap().into()
    }

    pub fn trials(&self) -> Vec<Value> {
        json_lines(self.path("out/trials.jsonl"))
    }

    pub fn capture(&self, trial: &Value) -> PathBuf {
        Path::new(&self.path("out")).join(trial["capture"].as_str().unwrap())
    }
}

/// Whether `doctor` finds this part.
pub fn can(name: &str) -> bool {
    let doctor = wiretoll(&["doctor", "--json"]).json();
    let has = doctor["capabilities"]
        .as_array()
        .unwrap()
        .iter()
        .any(|part| part["name"] == name && part["available"] == true);
    if !has {
        skip(&format!("what `wiretoll doctor` lists as {name}"));
    }
    has
}

pub fn has_kernel_lab() -> bool {
    can("lab = kernel")
}

/// The frames of a little-endian, microsecond pcap, each with its time.
pub fn read_pcap(path: &str) -> Vec<(f64, Vec<u8>)> {
    let file = std::fs::read(path).unwrap();
    let word = |at: usize| u32::from_le_bytes(file[at..at + 4].try_into().unwrap());
    let mut frames = Vec::new();
    let mut at = 24;
    while at < file.len() {
        let end = at + 16 + word(at + 8) as usize;
        frames.push((
            f64::from(word(at) - word(24)) + f64::from(word(at + 4)) / 1e6,
            file[at + 16..end].to_vec(),
        ));
        at = end;
    }
    frames
}

pub fn write_pcap(frames: &[(f64, Vec<u8>)]) -> Vec<u8> {
    let mut file: Vec<u8> = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 1u32]
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    for (time, frame) in frames {
        let micros = (time * 1e6).round() as u64;
        let header = [
            1_700_000_000 + (micros / 1_000_000) as u32,
            (micros % 1_000_000) as u32,
            frame.len() as u32,
            frame.len() as u32,
        ];
        file.extend(header.iter().flat_map(|word| word.to_le_bytes()).chain(frame.iter().copied()));
    }
    file
}
