//! A child process that takes and gives JSON lines. It is ended when this is dropped.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The hidden subcommand under which the program must call [`child_main`](crate::child_main).
pub const CHILD_COMMAND: &str = "lab-process";

const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// For a peer to collect its own children, once it has been asked to leave.
const TIME_TO_LEAVE: Duration = Duration::from_millis(500);
const COMPLAINT_BYTES: usize = 2000;

pub struct Peer {
    pub name: &'static str,
    child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    /// Its standard error, where that is kept for the reason why it ended.
    complaints: Option<std::fs::File>,
}

impl Peer {
    pub fn start(name: &'static str, command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("{name} could not be started"))?;
        let input = child.stdin.take().context("no pipe")?;
        let output = child.stdout.take().context("no pipe")?;
        Ok(Self {
            name,
            child,
            input: Some(input),
            output: BufReader::new(output),
            complaints: None,
        })
    }

    pub fn start_quietly(name: &'static str, command: &mut Command) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        let mut peer = Self::start(name, command.stderr(complaints.try_clone()?))?;
        peer.complaints = Some(complaints);
        Ok(peer)
    }

    fn obituary(&self) -> String {
        let Some(complaints) = &self.complaints else {
            return format!("{} ended unexpectedly", self.name);
        };
        let mut text = [0; COMPLAINT_BYTES];
        let len = complaints.read_at(&mut text, 0).unwrap_or(0);
        let text = String::from_utf8_lossy(&text[..len]);
        format!(
            "{} dropped off or cannot be reached ({}); check that it is up and has wiretoll",
            self.name,
            text.trim().lines().last().unwrap_or("its connection closed")
        )
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Halts the process, or lets it go on.
    pub fn set_paused(&self, is_paused: bool) {
        let signal = if is_paused { Signal::STOP } else { Signal::CONT };
        kill_process(Pid::from_child(&self.child), signal).ok();
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        write_line(self.input.as_mut().context("no pipe")?, message)
            .with_context(|| self.obituary())
    }

    /// Readable when a reply has come. Each order has one reply, so none waits in the buffer.
    pub fn replies(&self) -> BorrowedFd<'_> {
        self.output.get_ref().as_fd()
    }

    pub fn receive<T: DeserializeOwned>(
        &mut self,
        deadline: Instant,
        give_up: impl Fn() -> bool,
    ) -> Result<T> {
        while !self.has_reply_within(LOOK_AGAIN)? {
            if give_up() || Instant::now() > deadline {
                bail!("{} did not answer in time", self.name);
            }
        }
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        serde_json::from_str(&line).ok().with_context(|| self.obituary())
    }

    fn has_reply_within(&self, time: Duration) -> Result<bool> {
        let mut source = [PollFd::from_borrowed_fd(self.replies(), PollFlags::IN)];
        let ready = poll(&mut source, Some(&time.try_into()?));
        Ok(ready.is_ok_and(|count| count > 0))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // A closed pipe asks it to leave.
        self.input = None;
        let deadline = Instant::now() + TIME_TO_LEAVE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        // Both fail only if it has ended already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn write_line(out: &mut impl Write, message: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)?;
    out.flush()
}

/// Answers the parent. If that has gone, the next read of its orders ends this process.
pub fn reply(message: &impl Serialize) {
    write_line(&mut std::io::stdout().lock(), message).ok();
}
