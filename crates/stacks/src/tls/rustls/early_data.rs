//! 0-RTT. tokio-rustls's server waits for the client's Finished before it gives out early data,
//! which would save no round trip. So rustls is driven here through its buffers.

use std::io::{self, ErrorKind, Read, Write};

use rustls::Connection;

use crate::tls::pump::Engine;

/// A connection whose handshake runs beneath its first request, if it can.
pub struct EarlyData {
    connection: Connection,
    received: Vec<u8>,
    /// The early data that the server is not known to have taken.
    unconfirmed: Vec<u8>,
}

impl EarlyData {
    pub fn new(connection: impl Into<Connection>) -> Self {
        Self { connection: connection.into(), received: Vec::new(), unconfirmed: Vec::new() }
    }

    /// Whether a client may send early data now, or a server has accepted some.
    fn is_early(&mut self) -> bool {
        match &mut self.connection {
            Connection::Client(client) => client.early_data().is_some(),
            Connection::Server(server) => server.early_data().is_some(),
        }
    }

    /// Gives rustls the next part of what has been received, or fails with `WouldBlock`.
    fn advance(&mut self) -> io::Result<()> {
        if self.received.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let len = self.connection.read_tls(&mut &self.received[..])?;
        if len == 0 {
            // rustls takes nothing after the peer's close_notify.
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.received.drain(..len);
        self.connection.process_new_packets().map_err(io::Error::other)?;
        if let Connection::Client(client) = &mut self.connection
            && !client.is_handshaking()
        {
            let early = std::mem::take(&mut self.unconfirmed);
            if !client.is_early_data_accepted() {
                client.writer().write_all(&early)?;
            }
        }
        Ok(())
    }

    fn read_ready(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Connection::Server(server) = &mut self.connection
            && let Some(mut early) = server.early_data()
            && let len @ 1.. = early.read(buffer)?
        {
            return Ok(len);
        }
        self.connection.reader().read(buffer)
    }
}

impl Engine for EarlyData {
    fn handshake(&mut self) -> io::Result<()> {
        while self.connection.is_handshaking() && !self.is_early() {
            self.advance()?;
        }
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.read_ready(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.advance()?,
                done => return done,
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Connection::Client(client) = &mut self.connection
            && let Some(mut early) = client.early_data()
            && let len @ 1.. = early.write(bytes)?
        {
            self.unconfirmed.extend(&bytes[..len]);
            return Ok(len);
        }
        // Whatever follows must wait its turn behind early data that may have to be sent again.
        while !self.unconfirmed.is_empty() {
            self.advance()?;
        }
        self.connection.writer().write(bytes)
    }

    fn close(&mut self) {
        self.connection.send_close_notify();
    }

    fn feed(&mut self, received: &[u8]) {
        self.received.extend(received);
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        // A client's hello waits for the first request, so that both leave in one packet.
        let is_client = matches!(self.connection, Connection::Client(_));
        if is_client && self.is_early() && self.unconfirmed.is_empty() {
            return;
        }
        while self.connection.wants_write() && self.connection.write_tls(into).is_ok() {}
    }

    /// rustls logs its own secrets.
    fn master_secret(&mut self) -> Option<Vec<u8>> {
        None
    }
}
