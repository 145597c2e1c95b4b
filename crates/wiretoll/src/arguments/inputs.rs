//! The flags that say how to read a capture or a trace, which several commands share.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;
use wiretoll_units::Capacity;

use super::values::{address, battery, column, hertz, ohms, seconds, volts, watts};

#[derive(Args)]
pub struct CaptureFlags {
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
    #[arg(
        long,
        visible_alias = "to",
        value_name = "TIME",
        value_parser = seconds,
        help_heading = "Filters"
    )]
    pub until: Option<f64>,
}

#[derive(Args, Default, PartialEq)]
pub struct TraceFlags {
    /// The supply's voltage, for a trace that has only current
    #[arg(long, value_name = "V", value_parser = volts, help_heading = "Trace")]
    pub voltage: Option<f64>,
    /// The resistance across which an oscilloscope measured
    #[arg(long, value_name = "OHMS", value_parser = ohms, help_heading = "Trace")]
    pub shunt: Option<f64>,
    /// Samples a second, for a trace with no times or coarse ones
    #[arg(long, value_name = "HZ", value_parser = hertz, help_heading = "Trace")]
    pub sample_rate: Option<f64>,
    /// A column's unit, by its name or its number from 1; also NAME=shunt and NAME=ignore
    #[arg(long, value_name = "NAME=UNIT", value_parser = column, help_heading = "Trace")]
    pub column: Vec<(String, String)>,
    /// The decimal sign, where the numbers do not show it
    #[arg(long, value_name = "SIGN", value_parser = [",", "."], help_heading = "Trace")]
    pub decimal: Option<String>,
    /// Each row is the mean over the interval that ends at its time
    #[arg(long, help_heading = "Trace")]
    pub means: bool,
    /// A digital line or column that is high during activity, like D0
    #[arg(long, value_name = "LINE", help_heading = "Trace")]
    pub marker: Option<String>,
    /// The battery's capacity, like 2000mAh or 7.4Wh
    #[arg(long, value_name = "CAPACITY", value_parser = battery, help_heading = "Trace")]
    pub battery: Option<Capacity>,
}

#[derive(Args)]
pub struct MeterFlags {
    /// A power meter's trace of the same run
    #[arg(long, value_name = "TRACE", help_heading = "Trace")]
    pub power: Option<PathBuf>,
    /// The trace's time at the capture's first packet [default: found from the power]
    #[arg(
        long,
        value_name = "TIME",
        value_parser = seconds,
        allow_hyphen_values = true,
        requires = "power",
        help_heading = "Trace"
    )]
    pub power_offset: Option<f64>,
    /// The idle draw to subtract [default: the trace's mean at rest]
    #[arg(
        long,
        value_name = "POWER",
        value_parser = watts,
        requires = "power",
        help_heading = "Trace"
    )]
    pub idle_power: Option<f64>,
    /// A recording at rest, whose mean is the idle draw
    #[arg(
        long,
        value_name = "TRACE",
        requires = "power",
        conflicts_with = "idle_power",
        help_heading = "Trace"
    )]
    pub idle_trace: Option<PathBuf>,
    #[command(flatten)]
    pub trace: TraceFlags,
}
