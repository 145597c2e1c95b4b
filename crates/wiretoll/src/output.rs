//! Results go to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressStyle};

use wiretoll_engine::Error;
use wiretoll_files::OutputError;

/// Why a command ends with something other than success.
pub enum Failure {
    /// A trial or a budget failed.
    Check(String),
    Engine(Error),
    Interrupted(String),
    /// Whoever read the output has had enough, which is no error.
    ClosedPipe,
}

pub type Outcome = Result<(), Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        Self::Engine(Error::input(error))
    }
}

/// Only writes to standard output are left to this conversion; files name themselves.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Engine(Error::Input(format!("standard output cannot be written: {error}"))),
        }
    }
}

pub fn print(text: &str) -> Outcome {
    clear_progress();
    let mut out = io::stdout().lock();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?)
}

pub fn print_json(value: &serde_json::Value) -> Outcome {
    print(&format!("{value}\n"))
}

pub fn tell(line: &str) {
    // With standard error closed there is nobody left to tell.
    let write = || {
        let (line, mut err) = (wiretoll_units::printable(line), anstream::stderr());
        let colours = [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow)];
        match colours.into_iter().find_map(|(word, colour)| {
            Some((word, colour.on_default().bold(), line.strip_prefix(word)?))
        }) {
            Some((word, style, rest)) => writeln!(err, "{style}{word}{style:#}{rest}").ok(),
            None => writeln!(err, "{line}").ok(),
        }
    };
    BAR.get().map_or_else(write, |bar| bar.suspend(write));
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
}

/// Shows on a terminal how much of some files has been read, once that has taken a second.
pub struct Progress(Option<(mpsc::Sender<()>, std::thread::JoinHandle<()>)>);

/// The bar that is being shown, which any other output first clears.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

impl Progress {
    pub fn over<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let total =
            files.into_iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        let (alive, ended) = mpsc::channel();
        let show = move || {
            let mut pause = Duration::from_secs(1);
            while ended.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout) {
                let template = if total > 0 {
                    "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left"
                } else {
                    "{decimal_bytes} read"
                };
                let style = || {
                    ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar())
                };
                BAR.get_or_init(|| ProgressBar::new(total).with_style(style()))
                    .set_position(wiretoll_files::progress::bytes_read());
                pause = Duration::from_millis(200);
            }
            clear_progress();
        };
        if !io::stderr().is_terminal() {
            return Self(None);
        }
        // Without a thread to spare, the work goes on unseen.
        Self(std::thread::Builder::new().spawn(show).ok().map(|thread| (alive, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.take().map(|(alive, thread)| (drop(alive), thread.join()));
    }
}

fn clear_progress() {
    BAR.get().inspect(|bar| bar.finish_and_clear());
}
