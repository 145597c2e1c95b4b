//! The randomness and the calendar that every library draws on. They are this machine's, except in
//! a thread that [`simulate`] has made. No other thread can be given different ones.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::{Duration, SystemTime};

use ring::rand::{SecureRandom, SystemRandom};

use crate::generator::{Seed, seed_this_thread};
use crate::suites::offered_suites;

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
    mut source: Source,
    since_epoch: Duration,
    work: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    // The list is made once for the process, and making it draws random bytes. Left to the first
    // simulation, it would make that one differ from the later ones.
    offered_suites();
    let surrounded = move || {
        seed_this_thread(&next_seed(&mut source), &next_seed(&mut source))
            .ok_or_else(|| io::Error::other("OpenSSL does not take a seed"))?;
        SOURCE.set(Some(source));
        CALENDAR.set(Some(since_epoch));
        Ok(work())
    };
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let ended = builder.spawn_scoped(scope, surrounded)?.join();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn next_seed(source: &mut Source) -> Seed {
    let mut seed = Seed::default();
    source(&mut seed.entropy);
    source(&mut seed.nonce);
    seed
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
