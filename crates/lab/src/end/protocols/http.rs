//! HTTP/1.1 and HTTP/2, from hyper.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{self, Poll};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, server};
use hyper_util::rt::TokioIo;
use tokio::sync::{Mutex, oneshot};
use tokio::task::spawn_local;

use super::lent::lend;
use super::site::{self, Check, Filler, Site};
use super::{Exchange, Session, Speaker, hang_up};
use crate::end::Wire;
use crate::end::stage::Stage;
use crate::messages::Job;
use wiretoll_stacks::Progress;

#[derive(Clone)]
struct Local;

impl<F: Future + 'static> hyper::rt::Executor<F> for Local {
    fn execute(&self, work: F) {
        spawn_local(work);
    }
}

enum Sender {
    One(http1::SendRequest<Filler>),
    Two(http2::SendRequest<Filler>),
}

pub struct Client {
    sender: Sender,
    origin: String,
    wire: oneshot::Receiver<Wire>,
}

impl Client {
    pub async fn new(wire: Wire, origin: String, is_http2: bool) -> Result<Self> {
        let (lent, wire) = lend(wire);
        let sender = if is_http2 {
            let (sender, connection) = http2::handshake(Local, TokioIo::new(lent)).await?;
            spawn_local(connection);
            Sender::Two(sender)
        } else {
            let (sender, connection) = http1::Builder::new()
                .title_case_headers(true)
                .handshake(TokioIo::new(lent))
                .await?;
            spawn_local(connection);
            Sender::One(sender)
        };
        Ok(Self { sender, origin, wire })
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        async {
            let head = site::request(exchange, &self.origin, matches!(self.sender, Sender::One(_)));
            let request = head.body(Filler::new(exchange.upload.unwrap_or(0)))?;
            let response = match &mut self.sender {
                Sender::One(sender) => {
                    sender.ready().await?;
                    sender.send_request(request).await?
                }
                Sender::Two(sender) => sender.send_request(request).await?,
            };
            site::check_status(response.status())?;
            read(response.into_body(), Check::new(exchange.expected)).await
        }
        .boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        let Self { wire, .. } = *self;
        async { hang_up(wire.await?).await }.boxed_local()
    }
}

async fn read(mut body: Incoming, mut check: Check) -> Result<Vec<u8>> {
    while let Some(frame) = body.frame().await {
        check.feed(&frame.context("the body broke off")?.into_data().unwrap_or_default())?;
    }
    check.finish()
}

async fn respond(site: Site, request: Request<Incoming>) -> Result<Response<Filler>> {
    let (head, body) = request.into_parts();
    if site::is_upload(&head.method) {
        read(body, site.upload_check(head.uri.path())).await?;
    } else if !body.is_end_stream() {
        read(body, Check::anything()).await?;
    }
    let (head, body) = site.response(&head.method, head.uri.path());
    Ok(head.body(body)?)
}

fn http1_server() -> server::conn::http1::Builder {
    server::conn::http1::Builder::new().title_case_headers(true).clone()
}

/// Answers requests until the client closes.
pub async fn serve_http2(wire: Wire, job: &Job) -> Result<Wire> {
    let (lent, wire) = lend(wire);
    let site = Site::of(job);
    let service = service_fn(move |request| respond(site.clone(), request));
    server::conn::http2::Builder::new(Local)
        .serve_connection(TokioIo::new(lent), service)
        .await
        .context("the connection broke")?;
    Ok(wire.await?)
}

pub async fn serve_http1(wire: Wire, job: &Job, progress: &Progress) -> Result<Wire> {
    let (lent, wire) = lend(wire);
    let site = Site::of(job);
    let answer = async |request: Request<Incoming>| {
        let is_head = request.method() == Method::HEAD;
        progress.state().open_exchanges += 1;
        let response = respond(site.clone(), request).await?;
        progress.state().in_request = false;
        anyhow::Ok(response.map(|body| Answer { body, is_head, progress: progress.clone() }))
    };
    // Some firmware closes its own half once it has sent its request.
    let mut server = http1_server();
    server.half_close(job.patience.is_some());
    let served = server.serve_connection(TokioIo::new(lent), service_fn(&answer)).await;
    if served.as_ref().is_err_and(|error| error.is_parse() || error.is_incomplete_message()) {
        progress.state().in_request = true;
    }
    served.context("the connection broke")?;
    Ok(wire.await?)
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

/// The phone: it takes a whole body from one hop before it sends it over the other.
pub async fn relay(stage: &Stage, wire: Wire) -> Result<Wire> {
    let ((lent, wire), site, upstream) = (lend(wire), Site::of(&stage.job), Mutex::new(None));
    let forward = async |request: Request<Incoming>| {
        let size = site.size_at(request.uri().path());
        let exchange = if site::is_upload(request.method()) {
            Exchange::upload(size)
        } else {
            Exchange::download(size)
        };
        let response = respond(site.clone(), request).await?;
        let upstream = &mut *upstream.lock().await;
        let session = match upstream.take() {
            Some(open) => open,
            None => Session::open(stage, 0).await?,
        };
        upstream.insert(session).request(&exchange).await?;
        anyhow::Ok(response)
    };
    http1_server()
        .serve_connection(TokioIo::new(lent), service_fn(&forward))
        .await
        .context("relaying failed")?;
    if let Some(session) = upstream.into_inner() {
        session.close().await?;
    }
    Ok(wire.await?)
}
