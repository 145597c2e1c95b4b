//! The client of HTTP/3.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::{Buf, Bytes};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use wiretoll_crypto::surroundings::is_simulated;

use super::endpoint::{endpoint, transport};
use super::seeded::seed_client;
use crate::protocols::driver::Speaker;
use crate::protocols::http::heads;
use crate::site::{Check, Exchange, Filler};
use crate::stage::Stage;
use crate::supplies::{Binding, Clock};
use crate::tls::Quic;

const H3_NO_ERROR: u32 = 0x100;
const CLOSING_MARGIN: Duration = Duration::from_millis(5);

struct Client {
    endpoint: quinn::Endpoint,
    connection: quinn::Connection,
    sender: h3::client::SendRequest<h3_quinn::OpenStreams, Bytes>,
    origin: String,
    clock: Arc<dyn Clock>,
}

pub async fn connect(stage: &Stage, host: u32) -> Result<Box<dyn Speaker>> {
    let Some(Quic::Client(mut config)) = stage.stack(host).and_then(|stack| stack.quic()) else {
        bail!("this stack has no QUIC")
    };
    config.transport_config(transport(&stage.trial, stage.trial.keep_alive())?);
    if is_simulated() {
        seed_client(&mut config);
    }
    let server = stage.trial.host(host);
    let socket = stage.network().quic_socket(Binding::Toward(server.address))?;
    stage.note_port(socket.local_addr()?.port());
    let thread = stage.new_thread();
    let endpoint = endpoint(stage, socket, thread.clone(), None)?;
    let handshake = async {
        let say_hello = || endpoint.connect_with(config, server.address, &server.name);
        let connecting = match &thread {
            Some(thread) => thread.during(say_hello),
            None => say_hello(),
        };
        Ok(connecting?.await?)
    };
    let connection = stage.as_handshake(handshake).await?;
    let (mut driver, sender) = h3::client::builder()
        .send_grease(false)
        .build(h3_quinn::Connection::new(connection.clone()))
        .await?;
    tokio::task::spawn_local(async move { driver.wait_idle().await });
    let clock = stage.supplies.clock.clone();
    Ok(Box::new(Client { endpoint, connection, sender, origin: server.origin.clone(), clock }))
}

impl Client {
    async fn exchange(&mut self, exchange: &Exchange) -> Result<Vec<u8>> {
        let head = heads::request(exchange, &self.origin).body(())?;
        let mut stream = self.sender.send_request(head).await?;
        for piece in Filler::new(exchange.upload.unwrap_or(0)) {
            stream.send_data(piece).await?;
        }
        stream.finish().await?;
        heads::check_status(stream.recv_response().await?.status())?;
        let mut check = Check::new(exchange.expected);
        while let Some(piece) = stream.recv_data().await? {
            check.feed(piece.chunk())?;
        }
        check.finish()
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        self.exchange(exchange).boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        async move {
            self.connection.close(H3_NO_ERROR.into(), b"");
            // Like TCP's, the close is awaited for about a round trip. The connection then drains
            // in the background.
            let patience = self.connection.rtt() + CLOSING_MARGIN;
            self.clock.timeout(patience, self.endpoint.wait_idle()).await;
            Ok(())
        }
        .boxed_local()
    }
}
