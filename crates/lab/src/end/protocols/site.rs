//! What the lab's servers hold, in every protocol: `/N` is N bytes. Every body is checked.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use anyhow::{Result, ensure};
use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use hyper::http::{request, response};
use hyper::{Method, header};
use rand::{Rng, SeedableRng};

use super::Exchange;
use crate::messages::Job;

const PRODUCT: &str = concat!("wiretoll/", env!("CARGO_PKG_VERSION"));
/// The path of the document from which a browser loads a page, and its title once that is done.
pub const ROOT: &str = "/page";
pub const LOADED: &str = "loaded";
const MAX_KEPT_BYTES: usize = 8 << 20;

/// Bodies repeat this block, which no link could compress.
static BLOCK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut block = vec![0; 1 << 16];
    rand_chacha::ChaCha8Rng::seed_from_u64(0).fill_bytes(&mut block);
    block
});

/// A body, in pieces.
#[derive(Default)]
pub struct Filler {
    start: Option<Bytes>,
    left: u64,
}

impl Filler {
    pub fn new(size: u64) -> Self {
        Self { start: None, left: size }
    }

    /// A part of a body in one piece.
    pub fn part(offset: usize, len: usize) -> Vec<u8> {
        BLOCK.iter().cycle().skip(offset % BLOCK.len()).take(len).copied().collect()
    }
}

impl Iterator for Filler {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let piece = self.start.take().unwrap_or_else(|| {
            Bytes::from_static(&BLOCK[..self.left.min(BLOCK.len() as u64) as usize])
        });
        self.left -= piece.len() as u64;
        (!piece.is_empty()).then_some(piece)
    }
}

impl Body for Filler {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}

/// Holds a body against the filler, or with no expected size, keeps its start.
pub struct Check {
    expected: Option<u64>,
    received: u64,
    kept: Vec<u8>,
    most_kept: usize,
}

impl Check {
    pub fn new(expected: Option<u64>) -> Self {
        Self { expected, received: 0, kept: Vec::new(), most_kept: MAX_KEPT_BYTES }
    }

    /// Takes any body, and keeps none of it.
    pub fn anything() -> Self {
        Self { most_kept: 0, ..Self::new(None) }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.expected.is_none() {
            self.kept.extend(&bytes[..bytes.len().min(self.most_kept - self.kept.len())]);
            return Ok(());
        }
        while !bytes.is_empty() {
            let wanted = &BLOCK[(self.received % BLOCK.len() as u64) as usize..];
            let len = wanted.len().min(bytes.len());
            ensure!(
                bytes[..len] == wanted[..len],
                "the body is corrupt near byte {}",
                self.received
            );
            (bytes, self.received) = (&bytes[len..], self.received + len as u64);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let expected = self.expected.unwrap_or(0);
        ensure!(self.received == expected, "the body had {} bytes, not {expected}", self.received);
        Ok(self.kept)
    }
}

#[derive(Clone)]
pub struct Site {
    default_size: u64,
    /// Only the built-in client uploads the filler.
    checks_uploads: bool,
    /// For a browser: the root document, and the page's size for it.
    root: Option<(Bytes, u64)>,
}

impl Site {
    pub fn of(job: &Job) -> Self {
        let root = job.page.as_ref().filter(|_| job.params.has_foreign_client()).map(|page| {
            let lanes = page.lanes.iter().enumerate();
            let lanes: Vec<_> = lanes.map(|(index, lane)| (job.origin(lane.server), &lane.objects[usize::from(index == 0)..])).collect();
            let html = format!(
                "<!doctype html><title></title><link rel=icon href=data:,><script>\
                 Promise.all({}.map(async([o,s])=>{{for(const n of s)await(await fetch(o+'/'+n,{{cache:'no-store'}})).blob()}}))\
                 .then(()=>{{document.body?.remove();document.title='{LOADED}'}})</script><plaintext hidden>",
                serde_json::json!(lanes)
            );
            (html.into(), page.lanes[0].objects[0])
        });
        Self {
            default_size: job.params.size.unwrap_or(0),
            checks_uploads: !job.params.has_foreign_client(),
            root,
        }
    }

    /// A path that is no number has the study's size.
    pub fn size_at(&self, path: &str) -> u64 {
        path.trim_start_matches('/').parse().unwrap_or(self.default_size)
    }

    pub fn upload_check(&self, path: &str) -> Check {
        if self.checks_uploads { Check::new(Some(self.size_at(path))) } else { Check::anything() }
    }

    pub fn response(&self, method: &Method, path: &str) -> (response::Builder, Filler) {
        let head = response::Builder::new().header(header::SERVER, PRODUCT);
        let head = if self.root.is_some() {
            head.header(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")
        } else {
            head
        };
        match &self.root {
            Some((html, size)) if path == ROOT => (
                head.header(header::CONTENT_TYPE, "text/html"),
                Filler { start: Some(html.clone()), left: (*size).max(html.len() as u64) },
            ),
            _ => (
                head.header(header::CONTENT_TYPE, "application/octet-stream"),
                Filler::new(if is_upload(method) { 0 } else { self.size_at(path) }),
            ),
        }
    }
}

pub fn is_upload(method: &Method) -> bool {
    matches!(*method, Method::POST | Method::PUT)
}

/// HTTP/1.1 names the host in a header, and its successors in the URL.
pub fn request(exchange: &Exchange, origin: &str, is_http1: bool) -> request::Builder {
    let head = request::Builder::new().method(if exchange.upload.is_some() {
        Method::POST
    } else {
        Method::GET
    });
    let head = match origin.split_once("://").filter(|_| is_http1) {
        Some((_, host)) => head.uri(&exchange.path).header(header::HOST, host),
        None => head.uri(format!("{origin}{}", exchange.path)),
    };
    head.header(header::USER_AGENT, PRODUCT).header(header::ACCEPT, "*/*")
}

pub fn check_status(status: hyper::StatusCode) -> Result<()> {
    ensure!(status.is_success(), "the server answered {status}; redirects are not followed");
    Ok(())
}
