//! Collects a meter's samples in a thread of its own.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use wiretoll_capture::Nanos;

use super::line::watts_in;
use super::sample::Sample;
use super::source::{Meter, read_battery, read_number};
use crate::machine::epoch_nanos;
use crate::programs;

const POLL: Duration = Duration::from_millis(2);
/// A vendor's script may take this long to find its meter.
const FIRST_SAMPLE_WITHIN: Duration = Duration::from_secs(20);
/// A gigabyte of them.
const MAX_SAMPLES: usize = 32 << 20;
const LONGEST_LINE: u64 = 4096;
/// A microjoule in a nanosecond.
const WATTS_PER_COUNT_RATE: f64 = 1e3;

pub struct Recording {
    log: Arc<Log>,
    child: Option<Child>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Meter {
    /// Returns once the first sample has come.
    pub fn record(&self) -> io::Result<Recording> {
        let recording = Recording::start(self.clone())?;
        let deadline = Instant::now() + FIRST_SAMPLE_WITHIN;
        while recording.is_empty() && recording.is_running() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        if recording.is_empty() {
            recording.finish()?;
            return Err(io::Error::other(
                "it printed no sample; it must print one a line, unbuffered, \
                 like 0.25 (watts), 250 mW, or 75 mA 3.3 V",
            ));
        }
        Ok(recording)
    }
}

impl Recording {
    fn start(meter: Meter) -> io::Result<Self> {
        let log = Arc::new(Log::default());
        let mut recording = Self { log: log.clone(), child: None, thread: None };
        recording.thread = Some(match meter {
            Meter::Counter { file, range } => thread::spawn(move || log.poll_counter(&file, range)),
            Meter::Gauge { files, factor } => thread::spawn(move || log.poll_gauge(&files, factor)),
            Meter::Battery(folder) => thread::spawn(move || log.poll_battery(&folder)),
            Meter::Command(line) => {
                let child = programs::shell(&line, &[]).stdout(Stdio::piped()).spawn()?;
                let output = recording.child.insert(child).stdout.take();
                let output = output.ok_or(io::ErrorKind::BrokenPipe)?;
                thread::spawn(move || log.follow(output))
            }
        });
        Ok(recording)
    }

    pub fn finish(mut self) -> io::Result<Vec<Sample>> {
        self.end()?;
        Ok(std::mem::take(&mut *self.log.samples()))
    }

    pub fn between(&self, from: Nanos, to: Nanos) -> Vec<Sample> {
        let samples = self.log.samples();
        samples.iter().filter(|sample| (from..=to).contains(&sample.time)).copied().collect()
    }

    /// Makes room once the log is half full, with younger samples too if it must.
    pub fn forget_older_than(&self, age: Nanos) {
        let mut samples = self.log.samples();
        if samples.len() > MAX_SAMPLES / 2 {
            let oldest = epoch_nanos() - age;
            let stale = samples.partition_point(|sample| sample.time < oldest);
            samples.drain(..stale.max(MAX_SAMPLES / 4));
        }
    }

    fn is_empty(&self) -> bool {
        self.log.samples().is_empty()
    }

    fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    fn end(&mut self) -> io::Result<()> {
        self.log.stop.store(true, Ordering::Relaxed);
        if let Some(mut child) = self.child.take() {
            // It may have ended already.
            kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
            child.wait()?;
        }
        match self.thread.take() {
            Some(thread) => thread.join().unwrap_or(Err(io::ErrorKind::Other.into())),
            None => Ok(()),
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.end().ok();
    }
}

/// What the thread shares with its [`Recording`].
#[derive(Default)]
struct Log {
    samples: Mutex<Vec<Sample>>,
    stop: AtomicBool,
}

/// One look at a counter.
struct Count {
    microjoules: f64,
    time: Nanos,
}

impl Log {
    fn samples(&self) -> MutexGuard<'_, Vec<Sample>> {
        self.samples.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn add(&self, time: Nanos, watts: f64) -> io::Result<()> {
        self.push(Sample { time, watts, battery: None })
    }

    fn push(&self, sample: Sample) -> io::Result<()> {
        let mut samples = self.samples();
        if samples.len() == MAX_SAMPLES {
            return Err(io::Error::other("it gave over 33 million samples; lower its rate"));
        }
        samples.push(sample);
        Ok(())
    }

    fn poll_counter(&self, file: &Path, range: f64) -> io::Result<()> {
        let mut before: Option<Count> = None;
        while !self.is_stopped() {
            let now = Count { microjoules: read_number(file)?, time: epoch_nanos() };
            if let Some(before) = before {
                let span = now.time - before.time;
                let used = (now.microjoules - before.microjoules).rem_euclid(range);
                self.add(before.time + span / 2, used * WATTS_PER_COUNT_RATE / span.max(1) as f64)?;
            }
            before = Some(now);
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn poll_gauge(&self, files: &[PathBuf], factor: f64) -> io::Result<()> {
        while !self.is_stopped() {
            let time = epoch_nanos();
            let product: io::Result<f64> = files.iter().map(|file| read_number(file)).product();
            // The sign depends on which way round the shunt is wired.
            self.add(time, factor * product?.abs())?;
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn poll_battery(&self, folder: &Path) -> io::Result<()> {
        while !self.is_stopped() {
            let time = epoch_nanos();
            let (watts, battery) = read_battery(folder)?;
            self.push(Sample { time, watts, battery: Some(battery) })?;
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn follow(&self, output: impl Read) -> io::Result<()> {
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        loop {
            line.clear();
            let len = output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
            if len == 0 || self.is_stopped() {
                return Ok(());
            }
            if let Some(watts) = watts_in(&String::from_utf8_lossy(&line)) {
                self.add(epoch_nanos(), watts)?;
            }
        }
    }
}
