//! A live power meter. Its samples are stamped with this machine's clock, as the capture's frames
//! are, and written as a table that `wiretoll power` reads.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use wiretoll_files::Kind;

use crate::machine::epoch_nanos;
use crate::save::save;

const POLL: Duration = Duration::from_millis(2);
/// A vendor's script may take this long to find its meter.
const FIRST_SAMPLE_WITHIN: Duration = Duration::from_secs(20);
/// Half a gigabyte of them.
const MAX_SAMPLES: usize = 32 << 20;

/// Nanoseconds since the epoch, and watts.
pub type Sample = (i64, f64);
type Samples = Arc<Mutex<Vec<Sample>>>;

fn lock(samples: &Samples) -> MutexGuard<'_, Vec<Sample>> {
    samples.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn write_trace(path: &Path, samples: &[Sample]) -> Result<(), String> {
    save(path, Kind::Trace, |out| {
        writeln!(out, "time (s),power (W)")?;
        for (nanos, watts) in samples {
            writeln!(out, "{}.{:06},{watts}", nanos / 1_000_000_000, nanos % 1_000_000_000 / 1000)?;
        }
        Ok(())
    })
}

#[derive(Clone)]
pub enum Meter {
    /// A running count of microjoules, and where it wraps.
    Counter(PathBuf, f64),
    /// Files whose product, times the factor, is watts.
    Gauge(Vec<PathBuf>, f64),
    Command(String),
}

fn number(path: &Path) -> io::Result<f64> {
    fs::read_to_string(path)?.trim().parse().map_err(io::Error::other)
}

impl Meter {
    /// `name` is `rapl`, `hwmon` or `power_supply`, perhaps with `:` and a device's name or folder.
    /// Anything else is a command. An error has its remedy.
    pub fn find(name: &str) -> Result<Self, String> {
        let (kind, device) = name.split_once(':').unwrap_or((name, ""));
        let (class, read): (_, fn(&Path) -> Option<Self>) = match kind {
            "rapl" => ("powercap", |folder| {
                Some(Self::Counter(
                    Some(folder.join("energy_uj")).filter(|file| number(file).is_ok())?,
                    number(&folder.join("max_energy_range_uj")).ok()?,
                ))
            }),
            "hwmon" => ("hwmon", |folder| {
                Self::gauge(folder, &["power1_input"], 1e-6)
                    .or_else(|| Self::gauge(folder, &["curr1_input", "in1_input"], 1e-6))
            }),
            "power_supply" => ("power_supply", |folder| {
                Self::gauge(folder, &["power_now"], 1e-6)
                    .or_else(|| Self::gauge(folder, &["current_now", "voltage_now"], 1e-12))
            }),
            "command" => return Ok(Self::Command(device.into())),
            _ => return Ok(Self::Command(name.into())),
        };
        let mut folders: Vec<_> = fs::read_dir(Path::new("/sys/class").join(class))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        folders.retain(|folder| {
            device.is_empty()
                || folder.ends_with(device)
                || fs::read_to_string(folder.join("name")).is_ok_and(|name| name.trim() == device)
        });
        folders.sort();
        folders.extend(device.contains('/').then(|| device.into()));
        folders.iter().find_map(|folder| read(folder)).ok_or_else(|| format!("the meter {name} has nothing readable under /sys/class/{class}; run as root if it is there, or give a command that prints samples"))
    }

    /// A remote device reads its own sensors. A command runs here, where the meter is attached.
    pub fn is_on_device(params: &wiretoll_study::Params) -> bool {
        let kind = params.meter.as_deref().and_then(|name| name.split(':').next());
        params.remote.is_some() && matches!(kind, Some("rapl" | "hwmon" | "power_supply"))
    }

    fn gauge(folder: &Path, files: &[&str], factor: f64) -> Option<Self> {
        let files: Vec<_> = files.iter().map(|file| folder.join(file)).collect();
        files.iter().all(|file| number(file).is_ok()).then_some(Self::Gauge(files, factor))
    }

    /// Returns once the first sample has come.
    pub fn record(&self) -> io::Result<Recording> {
        let (stop, samples) = (Arc::new(AtomicBool::new(false)), Samples::default());
        let log = Log { samples: samples.clone(), stop: stop.clone() };
        let mut child = None;
        let thread = match self.clone() {
            Self::Command(command) => {
                let mut shell = crate::programs::shell(&command, &[]);
                shell.stdout(Stdio::piped());
                let output =
                    child.insert(shell.spawn()?).stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
                std::thread::spawn(move || log.follow(output))
            }
            polled => std::thread::spawn(move || log.poll(&polled)),
        };
        let deadline = Instant::now() + FIRST_SAMPLE_WITHIN;
        while lock(&samples).is_empty() && !thread.is_finished() && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        let recording = Recording { samples: samples.clone(), stop, child, thread: Some(thread) };
        if lock(&samples).is_empty() {
            recording.finish()?;
            return Err(io::Error::other(
                "it printed no sample; it must print one a line, unbuffered, like 0.25 (watts), 250 mW, or 75 mA 3.3 V",
            ));
        }
        Ok(recording)
    }
}

struct Log {
    samples: Samples,
    stop: Arc<AtomicBool>,
}

impl Log {
    fn sample(&mut self, nanos: i64, watts: f64) -> io::Result<()> {
        let mut samples = lock(&self.samples);
        if samples.len() == MAX_SAMPLES {
            return Err(io::Error::other("it gave over 33 million samples; lower its rate"));
        }
        samples.push((nanos, watts));
        Ok(())
    }

    fn poll(mut self, meter: &Meter) -> io::Result<()> {
        let mut before = None;
        while !self.stop.load(Ordering::Relaxed) {
            match meter {
                Meter::Counter(file, range) => {
                    let (count, now) = (number(file)?, epoch_nanos());
                    if let Some((earlier, then)) = before.replace((count, now)) {
                        self.sample(
                            then + (now - then) / 2,
                            (count - earlier).rem_euclid(*range) * 1e3 / (now - then).max(1) as f64,
                        )?;
                    }
                }
                // Drivers disagree on the sign of a discharge.
                Meter::Gauge(files, factor) => self.sample(
                    epoch_nanos(),
                    factor
                        * files.iter().map(|file| number(file)).product::<io::Result<f64>>()?.abs(),
                )?,
                Meter::Command(_) => break,
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn follow(mut self, output: impl Read) -> io::Result<()> {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        while output.by_ref().take(4096).read_until(b'\n', &mut line)? > 0
            && !self.stop.load(Ordering::Relaxed)
        {
            if let Some(watts) = watts_in(&String::from_utf8_lossy(&line)) {
                self.sample(epoch_nanos(), watts)?;
            }
            line.clear();
        }
        Ok(())
    }
}

/// A power with its unit, a current and a voltage with theirs, or bare numbers of which the last is watts.
fn watts_in(line: &str) -> Option<f64> {
    use wiretoll_units::{Amps, Volts, Watts};
    let words: Vec<_> =
        line.split([' ', '\t', ',', ';', '\r', '\n']).filter(|word| !word.is_empty()).collect();
    if let Ok(numbers) = words.iter().map(|word| word.parse::<f64>()).collect::<Result<Vec<_>, _>>()
    {
        return numbers.last().copied().filter(|watts| watts.is_finite());
    }
    // Noise around zero is negative, which a quantity cannot be.
    let quantities = words
        .iter()
        .map(|word| word.to_string())
        .chain(words.windows(2).map(|pair| pair.concat()))
        .filter(|text| text.ends_with(char::is_alphabetic));
    let quantities: Vec<_> = quantities
        .map(|text| text.strip_prefix('-').map_or((1.0, text.clone()), |rest| (-1.0, rest.into())))
        .collect();
    let find = |read: fn(&str) -> Option<f64>| {
        quantities.iter().find_map(|(sign, text)| Some(sign * read(text)?))
    };
    let product = || {
        Some(
            find(|text| text.parse().ok().map(|Amps(amps)| amps))?
                * find(|text| text.parse().ok().map(|Volts(volts)| volts))?,
        )
    };
    find(|text| text.parse().ok().map(|Watts(watts)| watts)).or_else(product)
}

pub struct Recording {
    samples: Samples,
    stop: Arc<AtomicBool>,
    child: Option<Child>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Recording {
    pub fn finish(mut self) -> io::Result<Vec<Sample>> {
        self.end().map(|()| std::mem::take(&mut *lock(&self.samples)))
    }

    pub fn between(&self, from: i64, to: i64) -> Vec<Sample> {
        lock(&self.samples)
            .iter()
            .copied()
            .filter(|sample| (from..=to).contains(&sample.0))
            .collect()
    }

    pub fn forget_older_than(&self, seconds: f64) {
        let (mut samples, oldest) = (lock(&self.samples), epoch_nanos() - (seconds * 1e9) as i64);
        if samples.len() > MAX_SAMPLES / 2 {
            let stale = samples.partition_point(|sample| sample.0 < oldest).max(MAX_SAMPLES / 4);
            samples.drain(..stale);
        }
    }

    fn end(&mut self) -> io::Result<()> {
        self.stop.store(true, Ordering::Relaxed);
        if let Some(mut child) = self.child.take() {
            // It may have ended already.
            kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
            child.wait()?;
        }
        self.thread
            .take()
            .map_or(Ok(()), |thread| thread.join().unwrap_or(Err(io::ErrorKind::Other.into())))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.end().ok();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_s_lines_are_read_as_watts() {
        let read =
            ["0.25", "17.5,0.25", "P: 250 mW", "125mA 2 V", "-250 mW", "time,power", "75 mA"]
                .map(super::watts_in);
        assert_eq!(read, [Some(0.25), Some(0.25), Some(0.25), Some(0.25), Some(-0.25), None, None]);
    }
}
