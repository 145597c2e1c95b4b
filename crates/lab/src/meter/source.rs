//! Finds the meter that a study names.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::sample::Battery;

const MICRO: f64 = 1e-6;
const MILLI_TIMES_MILLI: f64 = 1e-6;
/// The values of `status` that Linux gives while a charger is plugged in.
const ON_CHARGER: [&str; 3] = ["Charging", "Not charging", "Full"];

/// A kind of sensor that Linux offers.
pub struct Sensor {
    /// As a study names it.
    pub name: &'static str,
    /// Its folder in `/sys/class`.
    class: &'static str,
    open: fn(&Path) -> Option<Meter>,
}

pub const SENSORS: [Sensor; 3] = [
    Sensor { name: "rapl", class: "powercap", open: rapl },
    Sensor { name: "hwmon", class: "hwmon", open: hwmon },
    Sensor { name: "power_supply", class: "power_supply", open: power_supply },
];

#[derive(Clone)]
pub enum Meter {
    /// A running count of microjoules, which wraps at `range`.
    Counter {
        file: PathBuf,
        range: f64,
    },
    /// Files whose product, times the factor, is watts.
    Gauge {
        files: Vec<PathBuf>,
        factor: f64,
    },
    /// The folder of a battery's gauge.
    Battery(PathBuf),
    Command(String),
}

impl Meter {
    /// `name` is `rapl`, `hwmon` or `power_supply`, perhaps with `:` and a device's name or folder.
    /// Anything else is a command. An error has its remedy.
    pub fn find(name: &str) -> Result<Self, String> {
        let (kind, device) = name.split_once(':').unwrap_or((name, ""));
        if kind == "command" {
            return Ok(Self::Command(device.into()));
        }
        let Some(sensor) = SENSORS.iter().find(|sensor| sensor.name == kind) else {
            return Ok(Self::Command(name.into()));
        };
        let folders = sensor.folders(device);
        folders.iter().find_map(|folder| (sensor.open)(folder)).ok_or_else(|| {
            format!(
                "the meter {name} has nothing readable under /sys/class/{}; \
                 run as root if it is there, or give a command that prints samples",
                sensor.class
            )
        })
    }
}

/// Whether the meter of this name is one of Linux's sensors, and no command.
pub fn is_sensor(name: &str) -> bool {
    let kind = name.split_once(':').map_or(name, |(kind, _)| kind);
    SENSORS.iter().any(|sensor| sensor.name == kind)
}

impl Sensor {
    /// The folders that `device` could mean, or all if it is empty.
    fn folders(&self, device: &str) -> Vec<PathBuf> {
        let class = Path::new("/sys/class").join(self.class);
        let entries = fs::read_dir(class).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
        if !device.is_empty() {
            folders.retain(|folder| folder.ends_with(device) || has_name(folder, device));
        }
        folders.sort();
        if device.contains('/') {
            folders.push(device.into());
        }
        folders
    }
}

fn has_name(folder: &Path, wanted: &str) -> bool {
    fs::read_to_string(folder.join("name")).is_ok_and(|name| name.trim() == wanted)
}

fn rapl(folder: &Path) -> Option<Meter> {
    let file = folder.join("energy_uj");
    read_number(&file).ok()?;
    let range = read_number(&folder.join("max_energy_range_uj")).ok()?;
    Some(Meter::Counter { file, range })
}

fn hwmon(folder: &Path) -> Option<Meter> {
    gauge(folder, &["power1_input"], MICRO)
        .or_else(|| gauge(folder, &["curr1_input", "in1_input"], MILLI_TIMES_MILLI))
}

fn power_supply(folder: &Path) -> Option<Meter> {
    read_battery(folder).ok()?;
    Some(Meter::Battery(folder.into()))
}

/// Its power in watts, and the rest. Drivers disagree on the sign of a discharge.
pub fn read_battery(folder: &Path) -> io::Result<(f64, Battery)> {
    let read = |name| Ok::<_, io::Error>(MICRO * read_number(&folder.join(name))?.abs());
    let status = fs::read_to_string(folder.join("status")).unwrap_or_default();
    let is_on_charger = ON_CHARGER.contains(&status.trim());
    if let Ok(watts) = read("power_now") {
        return Ok((watts, Battery { amps: None, is_on_charger }));
    }
    let amps = read("current_now")?;
    Ok((amps * read("voltage_now")?, Battery { amps: Some(amps as f32), is_on_charger }))
}

fn gauge(folder: &Path, names: &[&str], factor: f64) -> Option<Meter> {
    let files: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    if files.iter().any(|file| read_number(file).is_err()) {
        return None;
    }
    Some(Meter::Gauge { files, factor })
}

pub fn read_number(path: &Path) -> io::Result<f64> {
    fs::read_to_string(path)?.trim().parse().map_err(io::Error::other)
}
