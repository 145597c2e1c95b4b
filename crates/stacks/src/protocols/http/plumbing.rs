//! What hyper's client and server both need.

use anyhow::{Context, Result};
use http_body_util::BodyExt;
use hyper::body::Incoming;

use crate::site::Check;

/// Runs hyper's tasks in this thread.
#[derive(Clone)]
pub struct Local;

impl<F: Future + 'static> hyper::rt::Executor<F> for Local {
    fn execute(&self, work: F) {
        tokio::task::spawn_local(work);
    }
}

pub async fn read_body(mut body: Incoming, mut check: Check) -> Result<Vec<u8>> {
    while let Some(frame) = body.frame().await {
        let frame = frame.context("the body broke off")?;
        check.feed(&frame.into_data().unwrap_or_default())?;
    }
    check.finish()
}
