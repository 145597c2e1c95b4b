//! HTTP/1.1: `GET /N` is answered with N bytes, and a POST with none. Every body is checked.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use anyhow::{Context as _, Result, ensure};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use rand::{Rng, SeedableRng};
use wiretoll_study::Workload;

use super::{Wire, pause};
use crate::messages::{Job, SERVER_NAME};

const PRODUCT: &str = concat!("wiretoll/", env!("CARGO_PKG_VERSION"));

/// Bodies repeat this block, which no link could compress.
static BLOCK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut block = vec![0; 1 << 16];
    rand_chacha::ChaCha8Rng::seed_from_u64(0).fill_bytes(&mut block);
    block
});

/// A body of which this many bytes are left.
struct Filler(u64);

impl Body for Filler {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let len = self.0.min(BLOCK.len() as u64);
        self.0 -= len;
        Poll::Ready((len > 0).then(|| Ok(Frame::data(Bytes::from_static(&BLOCK[..len as usize])))))
    }

    fn is_end_stream(&self) -> bool {
        self.0 == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0)
    }
}

async fn check(mut body: Incoming, expected: u64) -> Result<()> {
    let mut received = 0;
    while let Some(frame) = body.frame().await {
        let data = frame
            .with_context(|| format!("the body broke off after {received} of {expected} bytes"))?
            .into_data()
            .unwrap_or_default();
        let mut rest = &data[..];
        while !rest.is_empty() {
            let wanted = &BLOCK[(received % BLOCK.len() as u64) as usize..];
            let len = wanted.len().min(rest.len());
            ensure!(rest[..len] == wanted[..len], "the body is corrupt near byte {received}");
            (rest, received) = (&rest[len..], received + len as u64);
        }
    }
    ensure!(received == expected, "the body had {received} bytes, not {expected}");
    Ok(())
}

/// Makes the requests one after the other, and closes the sending side.
pub async fn fetch(wire: &mut Wire, job: &Job, requests: u32) -> Result<()> {
    let size = job.params.size.unwrap_or(0);
    let (method, sent, expected) = if job.params.workload == Workload::Post {
        (Method::POST, size, 0)
    } else {
        (Method::GET, 0, size)
    };
    let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(wire))
        .await?;
    let exchange = async move {
        for number in 0..requests {
            if number > 0 {
                pause(job.params.interval).await;
                sender.ready().await?;
            }
            let request = Request::builder().method(&method).uri(format!("/{size}"));
            let request = request
                .header(header::HOST, SERVER_NAME)
                .header(header::USER_AGENT, PRODUCT)
                .header(header::ACCEPT, "*/*");
            let response = sender
                .send_request(request.body(Filler(sent))?)
                .await
                .context("the request failed")?;
            ensure!(response.status().is_success(), "the server answered {}", response.status());
            check(response.into_body(), expected).await?;
        }
        Ok(())
    };
    tokio::try_join!(biased; exchange, async { connection.await.context("the connection broke") })
        .map(drop)
}

/// Answers requests until the client closes, and then closes too.
pub async fn serve(wire: &mut Wire) -> Result<()> {
    let answer = async |request: Request<Incoming>| {
        let size = request.uri().path()[1..].parse().ok();
        let (status, len) = match (request.method() == Method::POST, size) {
            (_, None) => (StatusCode::NOT_FOUND, 0),
            (true, Some(size)) => {
                check(request.into_body(), size).await.map(|()| (StatusCode::OK, 0))?
            }
            (false, Some(size)) => (StatusCode::OK, size),
        };
        let response = Response::builder()
            .status(status)
            .header(header::SERVER, PRODUCT)
            .header(header::CONTENT_TYPE, "application/octet-stream");
        anyhow::Ok(response.body(Filler(len))?)
    };
    let server = hyper::server::conn::http1::Builder::new().title_case_headers(true).clone();
    server
        .serve_connection(TokioIo::new(wire), hyper::service::service_fn(answer))
        .await
        .context("the connection broke")
}
