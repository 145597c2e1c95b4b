//! A DTLS handshake. OpenSSL resends a flight only if it is called once its timer has run out.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio_openssl::SslStream;
use wiretoll_crypto::dtls_timeout;
use wiretoll_crypto::surroundings::{is_simulated, since_epoch};

use super::blocked::pending_if_blocked;
use crate::supplies::Clock;
use crate::wire::Wire;

/// With its timer running, OpenSSL gives up by itself after 12 repeats, which take 8 minutes. A
/// server has no timer until its cookie has come back, and waits a little longer than that.
const LONGEST_WAIT_FOR_HELLO: Duration = Duration::from_secs(600);
/// OpenSSL reports less than this as no time at all. It does so too for a timer that it cannot act
/// on yet, as while its flight waits to be written.
const SHORTEST_WAIT: Duration = Duration::from_millis(15);

pub async fn shake_hands(stream: &mut SslStream<Wire>, clock: &dyn Clock) -> Result<()> {
    let start = Start { on_clock: clock.now(), on_calendar: since_epoch() };
    let last_chance = start.on_clock + LONGEST_WAIT_FOR_HELLO;
    let mut alarm = clock.timer(last_chance);
    poll_fn(|context| {
        loop {
            let polled = pending_if_blocked(Pin::new(&mut *stream).poll_do_handshake(context));
            if let Poll::Ready(done) = polled {
                return Poll::Ready(Ok(done?));
            }
            let Some(left) = dtls_timeout(stream.ssl()) else {
                alarm.as_mut().reset(last_chance);
                ready!(alarm.as_mut().poll(context));
                return Poll::Ready(Err(anyhow!("the peer fell silent")));
            };
            alarm.as_mut().reset(start.calendar_on(clock) + left.max(SHORTEST_WAIT));
            ready!(alarm.as_mut().poll(context));
        }
    })
    .await
}

/// When a handshake began.
struct Start {
    on_clock: Instant,
    on_calendar: Duration,
}

impl Start {
    /// The instant that OpenSSL takes to be now. While a simulated device computes, its calendar is
    /// ahead of the clock.
    fn calendar_on(&self, clock: &dyn Clock) -> Instant {
        if !is_simulated() {
            return clock.now();
        }
        let by_calendar = self.on_clock + since_epoch().saturating_sub(self.on_calendar);
        by_calendar.max(clock.now())
    }
}
