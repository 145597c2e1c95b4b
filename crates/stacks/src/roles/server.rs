//! The server: it answers whoever comes, until it is told to stop.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::{self, FuturesUnordered};

use super::phone;
use crate::hosts::Role;
use crate::protocols::{self, Visits};
use crate::stage::Stage;
use crate::tls::Transport;
use crate::trial::Trial;

/// More clients than this wait their turn.
const MAX_OPEN: usize = 1024;
/// Once the client is done, its connections may take this long to close, and so many round trips.
const CLOSING_S: f64 = 1.0;
const CLOSING_ROUND_TRIPS: f64 = 8.0;
const LOSSY_CLOSING: Duration = Duration::from_secs(60);

/// The clients that come to a server or a phone. Each is answered while its work is polled.
pub fn visits(stage: &Stage) -> Result<Visits<'_>> {
    let by_socket = if stage.role == Role::Phone {
        vec![phone::listen(stage)]
    } else {
        (protocols::driver(stage.trial.protocol()).listen)(stage)?
    };
    Ok(stream::select_all(by_socket).boxed_local())
}

pub async fn serve(stage: &Stage, stop: impl Future<Output = ()>) -> Result<()> {
    let trial = &stage.trial;
    // Other clients close as they please, and a NAT cuts connections off.
    let is_strict = uses_tcp(trial) && !trial.work.has_foreign_client() && !trial.has_nat();
    let judge = |result: Result<()>| if is_strict { result } else { Ok(()) };
    let mut visits = visits(stage)?;
    let mut open = FuturesUnordered::new();
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            biased;
            Some(done) = open.next() => judge(done)?,
            Some(visit) = visits.next(), if open.len() < MAX_OPEN => open.push(visit?.work),
            () = &mut stop => break,
        }
    }
    let deadline = stage.clock().now() + closing_time(trial);
    while let Some(Some(done)) = stage.clock().timeout_at(deadline, open.next()).await {
        judge(done)?;
    }
    Ok(())
}

fn uses_tcp(trial: &Trial) -> bool {
    protocols::driver(trial.protocol()).transport == Transport::Tcp
}

fn closing_time(trial: &Trial) -> Duration {
    if !uses_tcp(trial) {
        Duration::ZERO
    } else if trial.route.link.loss > 0.0 {
        LOSSY_CLOSING
    } else {
        Duration::from_secs_f64(CLOSING_S + CLOSING_ROUND_TRIPS * trial.rtt_s())
    }
}
