//! The built-in client: which requests it makes, on which connections, and when.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use wiretoll_study::{Failing, Message, Pace, Schedule};

use super::rounds::Rounds;
use super::session::Session;
use crate::site::Exchange;
use crate::stage::Stage;

/// A client that perseveres tries each request on so many connections.
const TRIES: u32 = 10;
/// It gives a try up after the time that the link may need, and this much for a slow device.
const COMPUTING_S: f64 = 600.0;
/// Longer than any trial, and still a time that a clock can count to.
const LONGEST_TRY_S: f64 = 1e9;
/// Sets a kept connection's close apart from its last request, even on a link without any delay.
const BEFORE_LAST_CLOSE: Duration = Duration::from_millis(2);

/// The same requests on every connection at once.
pub async fn run(stage: &Stage) -> Result<()> {
    let trial = &stage.trial;
    if let Some(failing) = trial.work.faults().failing {
        fail_to_connect(stage, failing).await?;
    }
    if let Some(schedule) = trial.work.transfer().and_then(|it| it.schedule.as_ref()) {
        return Lane::new(stage, 0, None).follow(schedule).await;
    }
    let requests = match trial.work.requests() {
        Some(requests) => requests,
        // 0-RTT needs something to send, so that even a bare handshake makes an empty request.
        None if trial.has_early_data() => 1,
        None => 0,
    };
    let lanes = (0..trial.work.connections())
        .map(|index| Lane::new(stage, index % trial.work.servers(), None));
    if requests > 1 && trial.interval_s() > 0.0 {
        let rounds = Rounds::new(stage);
        try_join_all(lanes.map(|lane| lane.report_regularly(&rounds, requests))).await?;
        return Ok(());
    }
    let exchanges = std::iter::repeat_n(Exchange::of(trial), requests as usize);
    try_join_all(lanes.map(|lane| lane.run(exchanges.clone()))).await?;
    Ok(())
}

async fn fail_to_connect(stage: &Stage, failing: Failing) -> Result<()> {
    let clock = stage.clock();
    let patience = Duration::from_secs_f64(failing.give_up_after_s);
    for _ in 0..failing.tries {
        let next = clock.now() + Duration::from_secs_f64(failing.retry_after_s);
        if let Some(Ok(_)) = clock.timeout(patience, Session::open(stage, 0)).await {
            bail!(
                "a try to connect succeeded in spite of failure = \"{}\"",
                failing.failure.name()
            );
        }
        stage.note_failed_try();
        clock.sleep_until(next).await;
        stage.wake(true).await;
    }
    Ok(())
}

/// One connection's requests, or with `reconnect` one connection after another.
pub struct Lane<'a> {
    stage: &'a Stage,
    host: u32,
    session: Option<Session>,
}

impl<'a> Lane<'a> {
    /// It starts on the session, if there is one.
    pub fn new(stage: &'a Stage, host: u32, session: Option<Session>) -> Self {
        Self { stage, host, session }
    }

    pub async fn run(mut self, exchanges: impl ExactSizeIterator<Item = Exchange>) -> Result<()> {
        if exchanges.len() == 0 {
            self.connect().await?;
        }
        for (index, exchange) in exchanges.enumerate() {
            self.take_turn(&exchange, index == 0).await?;
        }
        self.close().await
    }

    /// One request in each round, with pauses between them.
    async fn report_regularly(mut self, rounds: &Rounds<'_>, requests: u32) -> Result<()> {
        let exchange = Exchange::of(&self.stage.trial);
        let interval = Duration::from_secs_f64(self.stage.trial.interval_s());
        let clock = self.stage.clock();
        for round in 1..=requests {
            self.stage.wake(self.session.is_none()).await;
            self.take_turn(&exchange, round == 1).await?;
            rounds.note_lane_done();
            let length = if round < requests { interval } else { BEFORE_LAST_CLOSE };
            let pause = async {
                clock.sleep_until(rounds.end_of(round).await? + length).await;
                Ok(())
            };
            self.rest(pause).await?;
        }
        self.close().await
    }

    /// Each round at its own time, however long the one before took.
    async fn follow(mut self, schedule: &Schedule) -> Result<()> {
        let stage = self.stage;
        let began = stage.clock().now();
        stage.diary.began.set(Some(began));
        let until = async |time_s: f64| {
            stage.clock().sleep_until(began + Duration::from_secs_f64(time_s)).await;
            Ok(())
        };
        for round in &schedule.rounds {
            self.rest(until(round.at_s)).await?;
            stage.wake(self.session.is_none()).await;
            for message in &round.messages {
                let has_arrived = self.convey(message).await?;
                let done = if has_arrived { Some(stage.clock().now()) } else { None };
                stage.diary.done.borrow_mut().push(done);
            }
            if stage.trial.work.reconnects() {
                self.close().await?;
            }
        }
        self.rest(until(schedule.end_s)).await?;
        self.close().await
    }

    /// Returns false if the link's losses made it give the message up.
    async fn convey(&mut self, message: &Message) -> Result<bool> {
        let upload = message.up_bytes.map(Exchange::upload);
        let download = message.down_bytes.map(Exchange::download);
        for exchange in upload.iter().chain(&download) {
            if let Err(error) = self.deliver(exchange, self.session.is_some()).await {
                self.session = None;
                return if self.stage.trial.perseveres() { Ok(false) } else { Err(error) };
            }
        }
        Ok(!self.stage.diary.has_missed_answer.take())
    }

    async fn take_turn(&mut self, exchange: &Exchange, is_first: bool) -> Result<()> {
        let reconnects = self.stage.trial.work.reconnects();
        let is_kept = !is_first && !reconnects;
        self.deliver(exchange, is_kept).await?;
        if reconnects {
            self.close().await?;
        }
        Ok(())
    }

    /// After a failure a device drops its connection, and starts again on a new one.
    async fn deliver(&mut self, exchange: &Exchange, is_kept: bool) -> Result<()> {
        let stage = self.stage;
        // The path or a real server may have dropped an idle connection.
        let may_be_cut = is_kept && (stage.trial.has_nat() || stage.trial.is_on_real_network);
        let mut retries = if stage.trial.perseveres() { TRIES - 1 } else { u32::from(may_be_cut) };
        loop {
            let done = in_time(stage, self.request(exchange)).await;
            if done.is_ok() || retries == 0 {
                return done;
            }
            retries -= 1;
            self.session = None;
        }
    }

    async fn request(&mut self, exchange: &Exchange) -> Result<()> {
        self.connect().await?.request(exchange).await?;
        Ok(())
    }

    async fn connect(&mut self) -> Result<&mut Session> {
        let session = match self.session.take() {
            Some(open) => open,
            None => Session::open(self.stage, self.host).await?,
        };
        Ok(self.session.insert(session))
    }

    async fn close(&mut self) -> Result<()> {
        let Some(session) = self.session.take() else { return Ok(()) };
        let closed = in_time(self.stage, session.close()).await;
        // Its requests are done, whatever becomes of its goodbye.
        if self.stage.trial.perseveres() { Ok(()) } else { closed }
    }

    /// Keeps a kept session alive while it waits for the other lanes, and through the pause.
    async fn rest(&mut self, pause: impl Future<Output = Result<()>>) -> Result<()> {
        let mut pause = pin!(pause);
        if let Some(session) = &mut self.session
            && let Some(every) = self.stage.trial.keep_alive()
        {
            loop {
                if let Some(over) = self.stage.clock().timeout(every, &mut pause).await {
                    return over;
                }
                self.stage.wake(false).await;
                // The next request finds out that it is broken.
                if in_time(self.stage, session.ping()).await.is_err() {
                    break;
                }
            }
        }
        pause.await
    }
}

/// A client that perseveres does not wait for ever: if a NAT forgets the flow while the server is
/// resending its answer, nothing tells the client so.
async fn in_time(stage: &Stage, work: impl Future<Output = Result<()>>) -> Result<()> {
    let trial = &stage.trial;
    if !trial.perseveres() {
        return work.await;
    }
    let patience_s =
        (COMPUTING_S + Pace::of(&trial.work, &trial.route).request_s).min(LONGEST_TRY_S);
    match stage.clock().timeout(Duration::from_secs_f64(patience_s), work).await {
        Some(done) => done,
        None => bail!("the server did not answer within {patience_s:.0} s"),
    }
}
