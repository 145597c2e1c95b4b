//! The built-in client: which requests it makes, on which connections, and when.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::session::Session;
use crate::site::Exchange;
use crate::stage::Stage;

/// The same requests on every connection at once.
pub async fn run(stage: &Stage) -> Result<()> {
    let trial = &stage.trial;
    let requests = match trial.work.requests() {
        Some(requests) => requests,
        // 0-RTT needs something to send, so that even a bare handshake makes an empty request.
        None if trial.has_early_data() => 1,
        None => 0,
    };
    let lanes = (0..trial.work.connections()).map(|index| {
        let exchanges = std::iter::repeat_n(Exchange::of(trial), requests as usize);
        lane(stage, index % trial.work.servers(), None, exchanges, index == 0)
    });
    try_join_all(lanes).await?;
    Ok(())
}

/// One connection's requests, or with `reconnect` one connection after another. It starts on the
/// `open` session, if there is one.
pub async fn lane(
    stage: &Stage,
    host: u32,
    open: Option<Session>,
    exchanges: impl IntoIterator<Item = Exchange>,
    is_first: bool,
) -> Result<()> {
    let trial = &stage.trial;
    let reconnects = trial.work.transfer().is_some_and(|transfer| transfer.reconnect);
    let may_be_cut = trial.has_nat() || trial.is_on_real_network;
    let note_done = || {
        if is_first {
            stage.note_request_done();
        }
    };
    let mut session = match open {
        Some(session) => session,
        None => Session::open(stage, host).await?,
    };
    for (index, exchange) in exchanges.into_iter().enumerate() {
        let is_kept = index > 0 && !reconnects;
        if is_kept {
            rest(stage, Some(&mut session)).await;
        } else if index > 0 {
            session.close().await?;
            note_done();
            rest(stage, None).await;
            session = Session::open(stage, host).await?;
        }
        match session.request(&exchange).await {
            Ok(_) => {}
            // The path or a real server has dropped the idle connection. A device starts again.
            Err(_) if is_kept && may_be_cut => {
                drop(session);
                session = Session::open(stage, host).await?;
                session.request(&exchange).await?;
            }
            Err(error) => return Err(error),
        }
        if !reconnects {
            note_done();
        }
    }
    session.close().await?;
    if reconnects {
        note_done();
    }
    Ok(())
}

/// The pause between requests, in which a kept session is kept alive.
async fn rest(stage: &Stage, kept: Option<&mut Session>) {
    let interval_s = stage.trial.interval_s();
    if interval_s <= 0.0 {
        return;
    }
    let clock = stage.clock();
    let until = clock.now() + Duration::from_secs_f64(interval_s);
    if let Some(session) = kept
        && let Some(every) = stage.trial.keep_alive()
    {
        while clock.now() + every < until {
            clock.sleep(every).await;
            // The next request finds out that it is broken.
            if session.ping().await.is_err() {
                break;
            }
        }
    }
    clock.sleep_until(until).await;
}
