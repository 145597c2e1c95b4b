//! Every command and flag. The comments here are the help text.

mod inputs;
mod values;

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use wiretoll_decide::Metric;
use wiretoll_decide::compare::Budget;
use wiretoll_study::Need;

pub use inputs::{CaptureFlags, MeterFlags, TraceFlags};
use values::{address, goal, need, period};

/// What network security costs a small device: bytes, time, CPU and energy, phase by phase.
#[derive(Parser)]
#[command(name = "wiretoll", version, max_term_width = 100)]
#[command(after_help = "Start with: wiretoll run quickstart\n\n\
        Exit codes: 0 done, 1 a trial or a budget failed, 2 bad usage or input, 3 this machine \
        lacks something.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a study in the lab, write its result folder and print the summary
    #[command(after_help = "Examples:\n  \
            wiretoll run quickstart\n  \
            wiretoll run my-study.toml --set size=1kB,1MB --set repeats=30 -o results/mine")]
    Run(Run),
    /// From a product's traffic, battery and network to the protocol that it should ship
    #[command(after_help = "Examples:\n  \
        wiretoll plan tracker\n  \
        wiretoll plan my-plan.toml --set traffic.position.every=1h --set require=post-quantum")]
    Plan(Plan),
    /// Account a packet capture: every byte and millisecond to a phase
    #[command(
        visible_alias = "analyse",
        after_help = "Examples:\n  \
            wiretoll analyze phone.pcapng\n  \
            wiretoll analyze sensor.pcap --keylog keys.log --ladder --device lg-g-watch-r"
    )]
    Analyze(Analyze),
    /// Find a meter trace's sleep floor and wake-ups, and the battery life that follows
    #[command(after_help = "Example:\n  \
            wiretoll power tracker.ppk2 --voltage 3.3 --battery 2000mAh --every 1h")]
    Power(Power),
    /// Fit a device profile to one capture and its meter trace
    #[command(after_help = "Example:\n  \
            wiretoll calibrate upload.pcap --power upload.csv -o my-board.toml")]
    Calibrate(Calibrate),
    /// Rebuild a result folder's tables and report.html, perhaps for other devices
    #[command(after_help = "Example:\n  \
            wiretoll report results/quickstart --device lg-g-watch-r --device my-board.toml")]
    Report(Report),
    /// Make a result folder from your own captures and traces
    #[command(
        after_help = "Example:\n  wiretoll import measurements.csv -o results/mine --voltage 3.3"
    )]
    Import(Import),
    /// Show what changed between two result folders, plans, captures or traces, with budgets
    #[command(after_help = "Examples:\n  \
            wiretoll compare before.pcap after.pcap\n  \
            wiretoll compare results/main results/pr --budget bytes_down=+5% \
            --budget handshake.bytes_down=4kB")]
    Compare(Compare),
    /// Say what a capture wastes and what each change saves, or rank a result folder's cases
    #[command(after_help = "Examples:\n  \
            wiretoll advise sensor.pcap --device nrf9160 --every 15min\n  \
            wiretoll advise results/modern-handshakes --goal bytes --require forward-secrecy")]
    Advise(Advise),
    /// Predict figures that were measured on real hardware, and show how near each comes
    #[command(after_help = "Examples:\n  \
            wiretoll accuracy -o results/accuracy\n  \
            wiretoll accuracy my-measurements.toml --set device=my-board.toml")]
    Accuracy(Accuracy),
    /// Offer a study's servers to real firmware, and account each connection as it ends
    #[command(after_help = "Examples:\n  \
            wiretoll serve --listen 192.168.1.5 --set security=tls\n  \
            wiretoll serve iot-protocols --listen 192.168.1.5")]
    Serve(Serve),
    /// The client end on a real device; `run` starts it over ssh or adb
    #[command(
        after_help = "Example:\n  wiretoll run quickstart --set lab=ssh://pi@raspberrypi.local"
    )]
    Agent,
    /// List the built-in studies, or print one as TOML to start from
    #[command(after_help = "Example:\n  wiretoll studies quickstart > my-study.toml")]
    Studies(List),
    /// List the built-in plans, or print one, or the options, as TOML to start from
    #[command(after_help = "Examples:\n  \
        wiretoll plans tracker > my-plan.toml\n  \
        wiretoll plans options >> my-plan.toml")]
    Plans(List),
    /// List the built-in device profiles, or print one as TOML to start from
    #[command(after_help = "Example:\n  wiretoll devices lg-g-watch-r > my-board.toml")]
    Devices(List),
    /// List what this machine can run, and the command that adds each missing part
    #[command(after_help = "Example:\n  wiretoll doctor")]
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a JSON Schema, with which an editor completes and checks a file
    #[command(after_help = "Example:\n  wiretoll schema study > study.schema.json")]
    Schema { document: Document },
    /// Print a shell's completions
    #[command(after_help = "Example:\n  \
            wiretoll completions bash > ~/.local/share/bash-completion/completions/wiretoll")]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into a folder
    #[command(after_help = "Example:\n  wiretoll man ~/.local/share/man/man1")]
    Man {
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    #[command(name = wiretoll_engine::CHILD_COMMAND, hide = true)]
    LabProcess { arguments: Vec<String> },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Document {
    /// A study file
    Study,
    /// A plan's file
    Plan,
    /// What `plan --json` prints, and a plan's folder has as plan.json
    Answer,
    /// A device profile
    Profile,
    /// A file of measurements, for `accuracy`
    Measurements,
    /// A line of a result folder's trials.jsonl
    Trial,
    /// A result folder's environment.json
    Environment,
    /// One of the connections of `analyze --json`
    Connection,
    /// What `analyze --json` says of the radio in a modem's trace
    Radio,
}

#[derive(Args)]
pub struct Run {
    /// A study file, or the name of a built-in study
    pub study: String,
    /// The result folder [default: the study's unfinished one under results/, or a new one there]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Set a key in every case, or with CASE.KEY in one; commas make a list
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Also run again the folder's trials that failed or were unsupported
    #[arg(long)]
    pub retry_failed: bool,
    /// Check the study and list what it would run
    #[arg(long)]
    pub dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Plan {
    /// A plan's file, or the name of a built-in plan
    #[arg(value_name = "FILE")]
    pub plan: String,
    /// The folder for the page and the answer [default: one under results/]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Set a key in every option, OPTION.KEY in one, traffic.NAME.KEY or load.NAME.KEY
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Accuracy {
    /// Measurements, each with its study [default: the published ones that are built in]
    pub file: Option<PathBuf>,
    /// Also write the plot and a page into this folder
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Set a key in every row's study
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Predict each source from constants that owe nothing to it
    #[arg(long)]
    pub held_out: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Serve {
    /// A study file or a built-in study; each case gets a port [default: HTTP and HTTPS]
    pub study: Option<String>,
    /// The address of this machine that the device will call
    #[arg(
        long,
        visible_alias = "bind",
        value_name = "ADDR",
        default_value = "127.0.0.1",
        value_parser = address
    )]
    pub listen: IpAddr,
    /// The result folder [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Set a key in every case, or with CASE.KEY in one
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// End after this many connections [default: at Ctrl-C]
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// Print a line of JSON for the servers, and one for each connection
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Power {
    /// CSV or another table, .ppk2, .pt4, .stpm or .oml; - reads standard input
    #[arg(value_name = "TRACE")]
    pub file: PathBuf,
    /// How often the device will wake, like 15min
    #[arg(long, value_name = "TIME", value_parser = period, requires = "battery")]
    pub every: Option<f64>,
    /// Print a line of CSV for each wake-up
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write a report with plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub trace: TraceFlags,
}

#[derive(Args)]
pub struct Calibrate {
    /// pcap, pcapng or btsnoop, perhaps compressed; - reads standard input
    pub capture: PathBuf,
    /// The profile to write
    #[arg(short, long, value_name = "DEVICE.toml")]
    pub output: PathBuf,
    /// Fit a modem's or a Wi-Fi station's own states, as changes to this profile
    #[arg(long, value_name = "DEVICE")]
    pub base: Option<String>,
    /// With --base, what you know of the run: sleep, network.*, link, rate or rtt
    #[arg(long, value_name = "KEY=VALUE", requires = "base")]
    pub set: Vec<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub input: CaptureFlags,
    #[command(flatten)]
    pub meter: MeterFlags,
}

#[derive(Args)]
pub struct Analyze {
    /// pcap, pcapng or btsnoop files, perhaps compressed, or folders of them; - reads standard
    /// input
    #[arg(value_name = "CAPTURE", required = true)]
    pub captures: Vec<PathBuf>,
    /// Read the files as the parts of one capture, in the order of their first packets
    #[arg(long)]
    pub rotated: bool,
    /// How many threads to use; the output is the same [default: every core]
    #[arg(long, value_name = "N")]
    pub threads: Option<std::num::NonZeroUsize>,
    /// Model energy with a built-in device profile or a profile file
    #[arg(long)]
    pub device: Option<String>,
    /// Set what the price depends on: sleep, network.*, link, rate, rtt, stack or profile.*
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub input: CaptureFlags,
    #[command(flatten)]
    pub meter: MeterFlags,

    /// Show each handshake message by message
    #[arg(long, help_heading = "Output")]
    pub ladder: bool,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Print a line of JSON for each connection
    #[arg(long, conflicts_with_all = ["json", "csv"], help_heading = "Output")]
    pub jsonl: bool,
    /// Print a line of CSV for each connection
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    pub csv: bool,
    /// Also write a report as one HTML file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Import {
    /// A CSV file with the columns case, capture and trace, and perhaps keylog, client and
    /// power_offset
    #[arg(value_name = "LIST.csv")]
    pub list: PathBuf,
    /// The new result folder
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Model the energy of rows without a trace with this profile
    #[arg(long)]
    pub device: Option<String>,
    /// Set what the price depends on: sleep, network.*, link, rate, rtt, stack or profile.*
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub trace: TraceFlags,
}

#[derive(Args)]
pub struct Compare {
    /// A result folder, a plan's folder, a capture or a meter's trace
    pub old: PathBuf,
    /// Another of the same kind
    pub new: PathBuf,
    /// Exit 1 if a figure is surely past this: +5% or +200B over the old one, or 4kB at most
    #[arg(long, value_name = "METRIC=LIMIT")]
    pub budget: Vec<Budget>,
    /// For captures and traces, what a relative budget is held against
    #[arg(long, value_name = "WHAT", default_value = "recording", ignore_case = true)]
    pub per: Per,
    /// Exit 1 too if the noise leaves a budget undecided
    #[arg(long, requires = "budget")]
    pub fail_inconclusive: bool,
    /// Model both sides' energy with this profile
    #[arg(long)]
    pub device: Option<String>,
    /// Set what the price depends on: sleep, network.*, link, rate, rtt, stack or profile.*
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Write Markdown for a pull request to this file, or print it
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub markdown: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub capture: CaptureFlags,
    #[command(flatten)]
    pub trace: TraceFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Per {
    /// The whole recordings, and the mean connection or wake-up too
    #[value(aliases = ["capture", "trace", "total"])]
    Recording,
    /// Only the mean connection or wake-up, for recordings of different lengths
    #[value(alias = "wake-up")]
    Connection,
}

#[derive(Args)]
pub struct Advise {
    /// A result folder or a capture
    #[arg(value_name = "DIR|CAPTURE")]
    pub input: PathBuf,
    /// Price with this built-in profile or profile file
    #[arg(long)]
    pub device: Option<String>,
    /// Set what the price depends on: sleep, network.*, link, rate, rtt, stack or profile.*
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// How often the device does this, like 15min, for days of battery and megabytes a month
    #[arg(long, value_name = "TIME", value_parser = period)]
    pub every: Option<f64>,
    /// For a folder, what to keep low: energy, bytes, time, cpu or another metric [default: energy,
    /// or bytes]
    #[arg(long, value_parser = goal)]
    pub goal: Option<Metric>,
    /// For a folder, what a case must have: forward-secrecy, mutual or post-quantum
    #[arg(long, value_name = "NEED", value_delimiter = ',', value_parser = need)]
    pub require: Vec<Need>,
    /// For a capture, write the study that checks each finding into this folder
    #[arg(long, value_name = "DIR")]
    pub studies: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub capture: CaptureFlags,
    #[command(flatten)]
    pub meter: MeterFlags,
}

#[derive(Args)]
pub struct Report {
    /// A result folder, or a plan's
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Price the same trials on this built-in profile or profile file
    #[arg(long)]
    pub device: Vec<String>,
    /// Set what the price depends on: sleep, network.*, link, rate, rtt, stack or profile.*
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Print summary.csv, and leave the folder as it is
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct List {
    /// The one to print
    pub name: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}
