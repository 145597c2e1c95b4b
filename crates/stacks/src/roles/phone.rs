//! The phone that relays: it takes a whole body from one hop before it sends it over the other.

use anyhow::{Context, Result};
use hyper::Request;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;

use super::session::Session;
use crate::protocols::Visits;
use crate::protocols::http::{heads, http1_server, respond};
use crate::protocols::transports::accept_tcp;
use crate::site::{Exchange, Site};
use crate::stage::Stage;
use crate::wire::{Wire, buffered, hang_up, lend};

pub fn listen(stage: &Stage) -> Visits<'_> {
    accept_tcp(stage, |accepted, _| relay(stage, buffered(accepted.wire)))
}

/// Each of the device's connections has one to the server, from its first request on.
async fn relay(stage: &Stage, wire: Wire) -> Result<()> {
    let (lent, returned) = lend(wire);
    let site = Site::of(&stage.trial);
    let upstream = Mutex::new(None);
    let forward = async |request: Request<Incoming>| {
        let size = site.size_at(request.uri().path());
        let is_upload = heads::is_upload(request.method());
        let exchange = if is_upload { Exchange::upload(size) } else { Exchange::download(size) };
        let response = respond(site.clone(), request).await?;
        let mut upstream = upstream.lock().await;
        let session = match upstream.take() {
            Some(open) => open,
            None => Session::open(stage, 0).await?,
        };
        upstream.insert(session).request(&exchange).await?;
        anyhow::Ok(response)
    };
    let served = http1_server().serve_connection(TokioIo::new(lent), service_fn(&forward)).await;
    served.context("relaying failed")?;
    if let Some(session) = upstream.into_inner() {
        session.close().await?;
    }
    hang_up(returned.await?).await
}
