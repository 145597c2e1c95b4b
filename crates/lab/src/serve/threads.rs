//! Three threads keep out of each other's way: one answers, one keeps the books of the captured
//! frames, and the caller's own saves and analyses each connection.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wiretoll_link::{Nanos, nanos};
use wiretoll_stacks::tls;

use super::answering;
use super::books::Books;
use super::call::Call;
use super::server::{Offer, Server};
use crate::machine::SECOND;
use crate::meter::{Meter, Recording};

/// A device may rest between its connection's packets for this long before its meter's samples go.
const SAMPLES_KEPT: Nanos = 3600 * SECOND;
const METER_CHECK: Duration = Duration::from_millis(50);

pub enum Served {
    Ready(Vec<Offer>),
    Ended(Box<Call>),
}

/// Serves until `stop`, or until `each` returns false. Large captures wait in `folder`.
pub fn serve(
    servers: &[Server],
    folder: &Path,
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) -> Result<(), String> {
    run(servers, folder, stop, each).map_err(|error| tls::explain(&error))
}

fn run(
    servers: &[Server],
    folder: &Path,
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) -> Result<()> {
    let recording = start_meter(servers)?;
    let (ready, readiness) = mpsc::channel();
    let (news, heard) = mpsc::channel();
    let (ended, calls) = mpsc::channel();
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let answering = scope.spawn(|| answering::run(servers, ready, news, &is_over));
        let mut kept = Ok(());
        if let Ok(answering::Ready { jobs, tap }) = readiness.recv() {
            let offers = jobs.iter().map(Offer::of).collect();
            let books = Books::new(jobs, folder, ended);
            let is_over = &is_over;
            let keeping = scope.spawn(move || books.keep(&tap, &heard, stop, is_over));
            if each(Served::Ready(offers)) {
                hand_over(servers, recording.as_ref(), &calls, each);
            }
            is_over.store(true, Ordering::Relaxed);
            kept = keeping.join().unwrap_or_else(|_| Err(anyhow!("the capture broke off")));
        }
        answering.join().unwrap_or_else(|_| Err(anyhow!("the server broke off"))).and(kept)
    })
}

fn start_meter(servers: &[Server]) -> Result<Option<Recording>> {
    let mut names = servers.iter().filter_map(|server| Some(&server.spec.meter.as_ref()?.name));
    let Some(name) = names.next() else { return Ok(None) };
    ensure!(names.all(|other| other == name), "serve reads one meter; give every case the same");
    let meter = Meter::find(name).map_err(anyhow::Error::msg)?;
    Ok(Some(meter.record().context("the meter failed")?))
}

fn hand_over(
    servers: &[Server],
    recording: Option<&Recording>,
    calls: &Receiver<Call>,
    each: &mut dyn FnMut(Served) -> bool,
) {
    loop {
        if let Some(recording) = recording {
            recording.forget_older_than(SAMPLES_KEPT);
        }
        let mut call = match calls.recv_timeout(METER_CHECK) {
            Ok(call) => call,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if let Some(recording) = recording
            && let Some(record) = &call.record
        {
            let meter = servers[call.server].spec.meter.as_ref();
            let rest = meter.map_or(0, |meter| nanos(meter.rest_s));
            call.samples = recording.between(record.first - rest, record.last + rest);
        }
        if !each(Served::Ended(Box::new(call))) {
            return;
        }
    }
}
