//! The thread that answers firmware, and tells the books of each connection.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, abortable, try_join_all};
use futures_util::stream::FuturesUnordered;
use tokio::time::sleep;
use wiretoll_capture::Nanos;
use wiretoll_stacks::{Authority, Progress, Stage, Visit, tls};

use super::seats::{Seat, Seats};
use super::server::Server;
use crate::end::{self, Prepared};
use crate::job::Job;
use crate::linux::Tap;
use crate::machine::epoch_nanos;
use crate::needs;

const RING_BYTES: usize = 64 << 20;
const LOOK_AGAIN: Duration = Duration::from_millis(20);
const CATCH_UP: Duration = Duration::from_micros(200);

pub struct Ready {
    pub jobs: Vec<Job>,
    pub tap: Arc<Tap>,
}

pub enum News {
    Opened(Guest),
    Keys {
        server: usize,
        lines: String,
    },
    /// The servers waited for the capture, from then until about now.
    Paused {
        since: Nanos,
        until: Nanos,
    },
}

/// The server's side of one connection.
pub struct Guest {
    pub server: usize,
    pub client: SocketAddr,
    pub accepted_at: Nanos,
    pub progress: Progress,
    pub ending: Arc<OnceLock<Ending>>,
    pub abort: AbortHandle,
    pub seat: Option<Seat>,
}

pub struct Ending {
    pub at: Nanos,
    pub error: Option<String>,
}

pub fn run(
    servers: &[Server],
    ready: Sender<Ready>,
    news: Sender<News>,
    is_over: &AtomicBool,
) -> Result<()> {
    end::run_locally(async {
        let seats = Seats::new(servers.len());
        let stages = stages(servers)?;
        let ports: Vec<_> = stages.iter().map(|stage| stage.job.server(0).port()).collect();
        let tap = Tap::open(&ports, RING_BYTES)
            .map_err(|why| anyhow!(String::from(needs::right_to_capture(why))))?;
        let tap = Arc::new(tap);
        let jobs = stages.iter().map(|stage| stage.job.clone()).collect();
        ready.send(Ready { jobs, tap: tap.clone() }).ok();
        let each = stages.iter().enumerate();
        let mut all = pin!(try_join_all(each.map(|(at, stage)| answer(at, stage, &seats, &news))));
        let in_step = poll_fn(|context| {
            wait_for_capture(&tap, &news, is_over);
            all.as_mut().poll(context)
        });
        let over = async {
            while !is_over.load(Ordering::Relaxed) {
                sleep(LOOK_AGAIN).await;
            }
        };
        tokio::select! {
            failed = in_step => failed.map(drop),
            () = over => Ok(()),
        }
    })
}

fn stages(servers: &[Server]) -> Result<Vec<Prepared>> {
    let mut authority = Authority::default();
    let mut stages = Vec::new();
    for Server { spec, patience } in servers {
        let site = SocketAddr::new(spec.place.listen.context("no address")?, spec.standard_port());
        let job = Job {
            site: Some(site),
            patience: Some(*patience),
            ..Job::new(spec, end::tls_setups(&mut authority, spec)?)
        };
        stages.push(Prepared::real_server(job)?);
    }
    Ok(stages)
}

/// Loopback is faster than a disk. This holds the whole thread, and with it QUIC's own tasks.
fn wait_for_capture(tap: &Tap, news: &Sender<News>, is_over: &AtomicBool) {
    if !tap.is_behind() {
        return;
    }
    let since = epoch_nanos();
    while tap.is_behind() && !is_over.load(Ordering::Relaxed) {
        std::thread::sleep(CATCH_UP);
    }
    news.send(News::Paused { since, until: epoch_nanos() }).ok();
}

async fn answer(
    server: usize,
    prepared: &Prepared,
    seats: &Seats,
    news: &Sender<News>,
) -> Result<()> {
    let Prepared { job, stage } = prepared;
    let mut visits = wiretoll_stacks::visits(stage)?;
    let mut open = FuturesUnordered::new();
    // Known clients' datagrams come by way of `visits` too, so that UDP can leave nobody waiting.
    let needs_seats = !job.spec.work.uses_udp();
    loop {
        let has_room = !needs_seats || seats.has_room();
        tokio::select! {
            Some(()) = open.next() => {}
            Some(visit) = visits.next(), if has_room => {
                let seat = if needs_seats { Some(seats.take()) } else { None };
                open.push(attend(server, stage, visit?, seat, news));
            }
            () = sleep(LOOK_AGAIN), if !has_room => {}
        }
    }
}

async fn attend(
    server: usize,
    stage: &Stage,
    visit: Visit<'_>,
    seat: Option<Seat>,
    news: &Sender<News>,
) {
    let Visit { client: Some(client), progress, work } = visit else { return };
    // A server on IPv6 knows an IPv4 client by another address than its packets bear.
    let client = SocketAddr::new(client.ip().to_canonical(), client.port());
    let (work, abort) = abortable(work);
    let ending = Arc::new(OnceLock::new());
    let accepted_at = epoch_nanos();
    let guest =
        Guest { server, client, accepted_at, progress, ending: ending.clone(), abort, seat };
    news.send(News::Opened(guest)).ok();
    let error = match work.await {
        Ok(Err(error)) => Some(tls::explain(&error)),
        _ => None,
    };
    news.send(News::Keys { server, lines: stage.take_key_log() }).ok();
    ending.set(Ending { at: epoch_nanos(), error }).ok();
}
