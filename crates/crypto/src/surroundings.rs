//! The randomness and the calendar that every library draws on. They are this machine's, except in
//! a thread that [`simulate`] has made. No other thread can be given different ones.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::{Duration, SystemTime};

use ring::rand::{SecureRandom, SystemRandom};

/// Fills a buffer with the next bytes of a sequence.
pub type Source = Box<dyn FnMut(&mut [u8]) + Send>;

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// The time since 1970. It is `None` in every real thread.
    static CALENDAR: Cell<Option<Duration>> = const { Cell::new(None) };
    static SOURCE: RefCell<Option<Source>> = const { RefCell::new(None) };
}

/// Runs `work` in a new thread, where all randomness comes from `source` and the calendar stands at
/// `since_epoch` until [`set_calendar`] moves it.
pub fn simulate<T: Send>(
    source: Source,
    since_epoch: Duration,
    work: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    crate::init();
    let surrounded = move || {
        SOURCE.set(Some(source));
        CALENDAR.set(Some(since_epoch));
        work()
    };
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let ended = builder.spawn_scoped(scope, surrounded)?.join();
        Ok(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub fn is_simulated() -> bool {
    CALENDAR.get().is_some()
}

/// In a real thread this does nothing.
pub fn set_calendar(since_epoch: Duration) {
    if is_simulated() {
        CALENDAR.set(Some(since_epoch));
    }
}

pub fn since_epoch() -> Duration {
    match CALENDAR.get() {
        Some(simulated) => simulated,
        None => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
    }
}

/// Returns false if the operating system has no randomness to give.
#[must_use]
pub fn fill_random(bytes: &mut [u8]) -> bool {
    if !is_simulated() {
        return SystemRandom::new().fill(bytes).is_ok();
    }
    SOURCE.with_borrow_mut(|source| match source {
        Some(source) => {
            source(bytes);
            true
        }
        None => false,
    })
}
