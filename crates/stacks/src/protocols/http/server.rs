//! The servers of HTTP/1.1 and HTTP/2.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, header};
use hyper_util::rt::TokioIo;
use wiretoll_crypto::surroundings::{is_simulated, since_epoch};

use super::heads;
use super::plumbing::{Local, read_body};
use crate::progress::Progress;
use crate::site::{Check, Filler, Site};
use crate::stage::Stage;
use crate::wire::{Wire, hang_up, lend};

/// Takes a request's whole body, and then answers.
pub async fn respond(site: Site, request: Request<Incoming>) -> Result<Response<Filler>> {
    let (head, body) = request.into_parts();
    if heads::is_upload(&head.method) {
        read_body(body, site.upload_check(head.uri.path())).await?;
    } else if !body.is_end_stream() {
        read_body(body, Check::anything()).await?;
    }
    let mut response = heads::response(&site, &head.method, head.uri.path())?;
    if is_simulated() {
        // hyper would add the machine's date.
        let date = httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + since_epoch());
        response.headers_mut().insert(header::DATE, date.try_into()?);
    }
    Ok(response)
}

pub fn http1_server() -> http1::Builder {
    let mut server = http1::Builder::new();
    server.title_case_headers(true);
    server
}

/// Answers requests until the client closes.
pub async fn serve_http2(stage: &Stage, wire: Wire) -> Result<()> {
    let (lent, returned) = lend(wire);
    let site = Site::of(&stage.trial);
    let service = service_fn(move |request| respond(site.clone(), request));
    let served = http2::Builder::new(Local).serve_connection(TokioIo::new(lent), service).await;
    served.context("the connection broke")?;
    hang_up(returned.await?).await
}

pub async fn serve_http1(stage: &Stage, wire: Wire, progress: Progress) -> Result<()> {
    let (lent, returned) = lend(wire);
    let site = Site::of(&stage.trial);
    let answer = async |request: Request<Incoming>| {
        let is_head = request.method() == Method::HEAD;
        progress.state().open_exchanges += 1;
        let response = respond(site.clone(), request).await?;
        progress.state().in_request = false;
        anyhow::Ok(response.map(|body| Answer { body, is_head, progress: progress.clone() }))
    };
    // Some firmware closes its own half once it has sent its request.
    let mut server = http1_server();
    server.half_close(stage.trial.patience.is_some());
    let served = server.serve_connection(TokioIo::new(lent), service_fn(&answer)).await;
    if served.as_ref().is_err_and(|error| error.is_parse() || error.is_incomplete_message()) {
        progress.state().in_request = true;
    }
    served.context("the connection broke")?;
    hang_up(returned.await?).await
}

/// A body that notes, when hyper lets go of it, whether all of it was taken.
struct Answer {
    body: Filler,
    is_head: bool,
    progress: Progress,
}

impl Body for Answer {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut task::Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        Body::size_hint(&self.body)
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        if self.is_head || self.body.is_end_stream() {
            let mut state = self.progress.state();
            state.open_exchanges -= 1;
            state.answered();
        }
    }
}
