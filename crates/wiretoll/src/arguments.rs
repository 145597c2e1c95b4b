//! Every command and flag. The comments here are the help text.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use wiretoll_units::Seconds;

/// What network security costs a small device: bytes, time, CPU and energy, phase by phase.
#[derive(Parser)]
#[command(name = "wiretoll", version, max_term_width = 100)]
#[command(
    after_help = "Start with: wiretoll run quickstart\n\nExit codes: 0 done, 1 a trial or a budget failed, 2 bad usage or input, 3 this machine lacks something."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a study in the lab, write its result folder and print the summary
    #[command(
        after_help = "Examples:\n  wiretoll run quickstart\n  wiretoll run my-study.toml --set size=1kB,1MB --set repeats=30 -o results/mine"
    )]
    Run(Run),
    /// Account a packet capture: every byte and millisecond to a phase
    #[command(
        visible_alias = "analyse",
        after_help = "Examples:\n  wiretoll analyze phone.pcapng\n  wiretoll analyze sensor.pcap --keylog keys.log --ladder --device lg-g-watch-r"
    )]
    Analyze(Analyze),
    /// Rebuild a result folder's tables and report.html, perhaps for other devices
    #[command(
        after_help = "Example:\n  wiretoll report results/quickstart --device lg-g-watch-r --device my-board.toml"
    )]
    Report(Report),
    /// List the built-in studies, or print one as TOML to start from
    #[command(after_help = "Example:\n  wiretoll studies quickstart > my-study.toml")]
    Studies(List),
    /// List the built-in device profiles, or print one as TOML to start from
    #[command(after_help = "Example:\n  wiretoll devices lg-g-watch-r > my-board.toml")]
    Devices(List),
    #[command(name = wiretoll_engine::CHILD_COMMAND, hide = true)]
    LabProcess { arguments: Vec<String> },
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
    /// Check the study and list what it would run
    #[arg(long)]
    pub dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Analyze {
    /// pcap, pcapng or btsnoop, perhaps compressed; - reads standard input
    pub capture: PathBuf,
    /// A TLS key log, as SSLKEYLOGFILE writes it
    #[arg(long, value_name = "FILE")]
    pub keylog: Vec<PathBuf>,
    /// IPsec keys, in the format of Wireshark's esp_sa
    #[arg(long, value_name = "FILE")]
    pub esp_keys: Vec<PathBuf>,
    /// The device's address: it becomes the client, and other hosts' connections are left out
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub client: Vec<IpAddr>,
    /// The silence that counts as idle [default: 1 s or four round trips, whichever is longer]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    pub idle_after: Option<f64>,
    /// Model energy with a built-in device profile or a profile file
    #[arg(long)]
    pub device: Option<String>,

    /// Only connections with this address, or this server name and its subdomains
    #[arg(long, help_heading = "Filters")]
    pub host: Vec<String>,
    /// Only connections with this port at either end
    #[arg(long, help_heading = "Filters")]
    pub port: Vec<u16>,
    /// Only packets from this long after the first
    #[arg(long, value_name = "TIME", value_parser = seconds, help_heading = "Filters")]
    pub from: Option<f64>,
    /// Only packets up to this long after the first
    #[arg(long, visible_alias = "to", value_name = "TIME", value_parser = seconds, help_heading = "Filters")]
    pub until: Option<f64>,

    /// Show each handshake message by message
    #[arg(long, help_heading = "Output")]
    pub ladder: bool,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Print a line of CSV for each connection
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    pub csv: bool,
    /// Also write a report as one HTML file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Report {
    /// A result folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Price the same trials on this built-in profile or profile file
    #[arg(long)]
    pub device: Vec<String>,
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

/// A time with its unit, or a bare number of seconds. It may be negative.
fn seconds(text: &str) -> Result<f64, String> {
    let (sign, rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let bare = rest.parse::<f64>().ok().filter(|number| (0.0..1e18).contains(number));
    Ok(sign
        * bare
            .map_or_else(|| rest.parse().map(|Seconds(time)| time), Ok)
            .map_err(|error| error.to_string())?)
}

/// Takes an address as `analyze` prints it too, with a port or in brackets.
fn address(text: &str) -> Result<IpAddr, String> {
    let with_port = || text.parse::<std::net::SocketAddr>().map(|address| address.ip());
    text.trim_matches(['[', ']'])
        .parse()
        .or_else(|_| with_port())
        .map_err(|_| "give an IPv4 or IPv6 address, like 192.168.1.20".into())
}
