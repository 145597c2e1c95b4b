//! What a client computes, and how long a slow device takes over it.

mod step;

use std::cell::RefCell;

pub use step::Step;

thread_local! {
    static NOTED: RefCell<Option<Vec<Step>>> = const { RefCell::new(None) };
}

/// Called by a client's library, from within the call that does the work.
pub fn note(step: Step) {
    NOTED.with_borrow_mut(|noted| {
        if let Some(noted) = noted {
            noted.push(step);
        }
    });
}

/// The steps that this thread's clients take during `work`.
#[cfg(test)]
pub fn steps_of(work: impl FnOnce()) -> Vec<Step> {
    NOTED.set(Some(Vec::new()));
    work();
    NOTED.take().unwrap_or_default()
}
