//! The clients of HTTP/1.1 and HTTP/2.

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use super::heads;
use super::plumbing::{Local, read_body};
use crate::protocols::driver::Speaker;
use crate::protocols::transports::connect_tcp;
use crate::site::{Check, Exchange, Filler};
use crate::stage::Stage;
use crate::wire::{Wire, hang_up, lend};

enum Sender {
    Http1(http1::SendRequest<Filler>),
    Http2(http2::SendRequest<Filler>),
}

struct Client {
    sender: Sender,
    origin: String,
    /// hyper lets go of the wire once the sender has been dropped.
    returned: oneshot::Receiver<Wire>,
}

pub async fn connect_http1(stage: &Stage, host: u32) -> Result<Box<dyn Speaker>> {
    let (lent, returned) = lend(connect_tcp(stage, host, stage.trial.keep_alive()).await?);
    let (sender, connection) =
        http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(lent)).await?;
    spawn_local(connection);
    let origin = stage.trial.host(host).origin.clone();
    Ok(Box::new(Client { sender: Sender::Http1(sender), origin, returned }))
}

pub async fn connect_http2(stage: &Stage, host: u32) -> Result<Box<dyn Speaker>> {
    let (lent, returned) = lend(connect_tcp(stage, host, stage.trial.keep_alive()).await?);
    let (sender, connection) = http2::handshake(Local, TokioIo::new(lent)).await?;
    spawn_local(connection);
    let origin = stage.trial.host(host).origin.clone();
    Ok(Box::new(Client { sender: Sender::Http2(sender), origin, returned }))
}

impl Client {
    async fn exchange(&mut self, exchange: &Exchange) -> Result<Vec<u8>> {
        let body = Filler::new(exchange.upload.unwrap_or(0));
        let response = match &mut self.sender {
            Sender::Http1(sender) => {
                let request = heads::http1_request(exchange, &self.origin).body(body)?;
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Sender::Http2(sender) => {
                sender.send_request(heads::request(exchange, &self.origin).body(body)?).await?
            }
        };
        heads::check_status(response.status())?;
        read_body(response.into_body(), Check::new(exchange.expected)).await
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        self.exchange(exchange).boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        let Self { sender, returned, .. } = *self;
        drop(sender);
        async { hang_up(returned.await?).await }.boxed_local()
    }
}
