//! The server: it answers whoever comes, until it is told to stop.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::open_visits::OpenVisits;
use super::phone;
use crate::hosts::Role;
use crate::protocols::{self, Visits, dns};
use crate::stage::Stage;
use crate::tls::Transport;
use crate::trial::Trial;

/// Somebody else's client may have so many connections, and further ones wait their turn.
const MAX_OPEN: usize = 1024;
/// A connection that a NAT has cut never ends for the server. So it keeps only this many for each
/// of the built-in client's, and some more.
const KEPT_FOR_EACH: usize = 4;
const KEPT_BESIDES: usize = 28;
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
    let is_foreign = trial.work.has_foreign_client();
    // Other clients close as they please, a NAT cuts connections off, and a device gives some up.
    let gives_up = trial.perseveres() || trial.work.faults().failing.is_some();
    let is_strict = uses_tcp(trial) && !is_foreign && !trial.has_nat() && !gives_up;
    let most_kept = KEPT_FOR_EACH * trial.work.connections() as usize + KEPT_BESIDES;
    let judge = |result: Result<()>| if is_strict { result } else { Ok(()) };
    let mut visits = visits(stage)?;
    let mut open = OpenVisits::new(stage.clock());
    let serves_names = stage.role == Role::Server && trial.work.looks_up_names();
    let mut names = pin!(dns::serve(stage));
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            biased;
            Some(done) = open.next_ended() => judge(done)?,
            Some(visit) = visits.next(), if open.count() < MAX_OPEN => {
                if !is_foreign && open.count() >= most_kept {
                    open.drop_idlest();
                }
                open.add(visit?.work);
            }
            failed = &mut names, if serves_names => return failed,
            () = &mut stop => break,
        }
    }
    let deadline = stage.clock().now() + closing_time(trial);
    while let Some(Some(done)) = stage.clock().timeout_at(deadline, open.next_ended()).await {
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
