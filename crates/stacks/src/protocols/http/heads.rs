//! The heads of requests and responses, in every version of HTTP.

use anyhow::{Result, ensure};
use hyper::http::request;
use hyper::{Method, Response, StatusCode, header};

use crate::site::{Exchange, Filler, Site};

const PRODUCT: &str = concat!("wiretoll/", env!("CARGO_PKG_VERSION"));

/// HTTP/1.1 names the host in a header.
pub fn http1_request(exchange: &Exchange, origin: &str) -> request::Builder {
    let host = origin.split_once("://").map_or(origin, |(_, host)| host);
    let addressed = request::Builder::new().uri(&exchange.path).header(header::HOST, host);
    completed(addressed, exchange)
}

/// Its successors name the host in the URL.
pub fn request(exchange: &Exchange, origin: &str) -> request::Builder {
    let addressed = request::Builder::new().uri(format!("{origin}{}", exchange.path));
    completed(addressed, exchange)
}

fn completed(head: request::Builder, exchange: &Exchange) -> request::Builder {
    let method = if exchange.upload.is_some() { Method::POST } else { Method::GET };
    head.method(method).header(header::USER_AGENT, PRODUCT).header(header::ACCEPT, "*/*")
}

pub fn is_upload(method: &Method) -> bool {
    matches!(*method, Method::POST | Method::PUT)
}

pub fn response(site: &Site, method: &Method, path: &str) -> Result<Response<Filler>> {
    let mut head = Response::builder().header(header::SERVER, PRODUCT);
    if site.is_for_browser() {
        head = head.header(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*");
    }
    if let Some(document) = site.document_at(path) {
        return Ok(head.header(header::CONTENT_TYPE, "text/html").body(document)?);
    }
    let size = if is_upload(method) { 0 } else { site.size_at(path) };
    Ok(head.header(header::CONTENT_TYPE, "application/octet-stream").body(Filler::new(size))?)
}

pub fn check_status(status: StatusCode) -> Result<()> {
    ensure!(status.is_success(), "the server answered {status}; redirects are not followed");
    Ok(())
}
