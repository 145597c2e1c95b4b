//! Results go to standard output, and everything else to standard error.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::Outcome;

const BUFFER_BYTES: usize = 64 << 10;
const PROGRESS_AFTER: Duration = Duration::from_secs(1);
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// The bar that is being shown, which any other output first clears.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn print(text: &str) -> Outcome {
    clear_progress();
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}

pub fn print_json(value: &serde_json::Value) -> Outcome {
    print(&format!("{value}\n"))
}

/// For results that come a row at a time. It passes by the standard library's own buffer, which
/// would search every byte for a line's end.
pub fn buffered() -> io::Result<BufWriter<File>> {
    let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    Ok(BufWriter::with_capacity(BUFFER_BYTES, out))
}

pub fn tell(line: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = match BAR.get() {
        Some(bar) => bar.suspend(|| write_coloured(line)),
        None => write_coloured(line),
    };
}

fn write_coloured(line: &str) -> io::Result<()> {
    let line = wiretoll_units::printable(line);
    for (word, colour) in [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow)] {
        if let Some(rest) = line.strip_prefix(word) {
            let style = colour.on_default().bold();
            return writeln!(anstream::stderr(), "{style}{word}{style:#}{rest}");
        }
    }
    writeln!(anstream::stderr(), "{line}")
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        tell(&format!("warning: {warning}"));
    }
}

pub fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar())
}

/// Shows on a terminal how much of some files has been read, once that has taken a second.
pub struct Progress {
    shown: Option<Shown>,
}

struct Shown {
    /// The thread ends when this is dropped.
    alive: Sender<()>,
    thread: JoinHandle<()>,
}

impl Progress {
    pub fn over<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        if !io::stderr().is_terminal() {
            return Self { shown: None };
        }
        let total = files.into_iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum();
        let (alive, ended) = mpsc::channel();
        // Without a thread to spare, the work goes on unseen.
        let thread = std::thread::Builder::new().spawn(move || show_progress(total, &ended)).ok();
        Self { shown: thread.map(|thread| Shown { alive, thread }) }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Shown { alive, thread }) = self.shown.take() {
            drop(alive);
            thread.join().ok();
        }
    }
}

/// `total` is 0 for a pipe.
fn show_progress(total: u64, ended: &Receiver<()>) {
    let template = if total > 0 {
        "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left"
    } else {
        "{decimal_bytes} read"
    };
    let mut pause = PROGRESS_AFTER;
    while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let bar = BAR.get_or_init(|| ProgressBar::new(total).with_style(bar_style(template)));
        bar.set_position(wiretoll_files::progress::bytes_read());
        pause = PROGRESS_EVERY;
    }
    clear_progress();
}

fn clear_progress() {
    if let Some(bar) = BAR.get() {
        bar.finish_and_clear();
    }
}
