//! Holds one server's frames in memory for the length of a trial.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow, ensure};
use wiretoll_capture::Nanos;

use crate::linux::Tap;
use crate::machine::epoch_nanos;
use crate::messages::Sniffed;
use crate::packet::Packet;
use crate::recorder::{Cutter, dropped_frames};

const RING_BYTES: usize = 32 << 20;
const MAX_BYTES: usize = 512 << 20;

pub struct Sniffer {
    stop_at: Arc<AtomicI64>,
    thread: Option<JoinHandle<Result<Vec<Sniffed>>>>,
}

impl Sniffer {
    pub fn start(server: SocketAddr, headers_only: bool) -> io::Result<Self> {
        let tap = Tap::open(&[server.port()], RING_BYTES)?;
        let stop_at = Arc::new(AtomicI64::new(Nanos::MAX));
        let shared = stop_at.clone();
        let work = move || collect(&tap, server, Cutter::new(headers_only), &shared);
        Ok(Self { stop_at, thread: Some(std::thread::Builder::new().spawn(work)?) })
    }

    /// Fails unless it has every frame.
    pub fn finish(mut self) -> Result<Vec<Sniffed>> {
        self.stop_at.store(epoch_nanos(), Ordering::Relaxed);
        let collected = self.thread.take().and_then(|thread| thread.join().ok());
        collected.ok_or_else(|| anyhow!("the capture ended unexpectedly"))?
    }
}

impl Drop for Sniffer {
    fn drop(&mut self) {
        self.stop_at.store(Nanos::MIN, Ordering::Relaxed);
    }
}

fn collect(
    tap: &Tap,
    server: SocketAddr,
    mut cutter: Cutter,
    stop_at: &AtomicI64,
) -> Result<Vec<Sniffed>> {
    let mut frames = Vec::new();
    let mut held_bytes = 0;
    loop {
        let read_until = tap.read(&mut |time, frame, len| {
            let ends = Packet::parse(frame).and_then(|packet| packet.client_of(server));
            if let Some((client, _)) = ends {
                let bytes = frame[..cutter.kept(frame.len())].to_vec();
                held_bytes += bytes.len();
                frames.push(Sniffed { time, client, len, bytes });
            }
        });
        ensure!(
            held_bytes <= MAX_BYTES,
            "the capture dropped frames, since it holds no more than 512 MB; set keep = \"headers\""
        );
        if read_until.is_some_and(|time| time >= stop_at.load(Ordering::Relaxed)) {
            break;
        }
    }
    let dropped = tap.dropped()?;
    ensure!(dropped == 0, dropped_frames(dropped.into()));
    Ok(frames)
}
