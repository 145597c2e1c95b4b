//! One connection of Mbed TLS.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use mbedtls::error::codes;
use mbedtls::ssl::{Config, Context};

use super::buffers::Buffers;
use super::raw;
use crate::tls::pump::Engine;

/// A client's latest session, as Mbed TLS saves it. It is empty until there is one.
pub type SavedSession = Rc<RefCell<Vec<u8>>>;

pub struct Connection {
    context: Context<Buffers>,
    session: Option<SavedSession>,
}

impl Connection {
    pub fn new(
        config: Arc<Config>,
        server_name: Option<&str>,
        session: Option<SavedSession>,
    ) -> Result<Self> {
        let mut context = Context::new(config);
        // The buffers refuse to be written at first, which leaves a moment to offer a session.
        context.establish(Buffers::default(), server_name).ok();
        let buffers = context.io_mut().context("Mbed TLS could not start")?;
        buffers.is_open = true;
        if let Some(session) = &session
            && !session.borrow().is_empty()
        {
            raw::restart_with_session(&mut context, &session.borrow());
        }
        Ok(Self { context, session })
    }
}

impl Engine for Connection {
    fn handshake(&mut self) -> io::Result<()> {
        match self.context.handshake() {
            Ok(()) => {}
            Err(error) if error.high_level() == Some(codes::SslWantRead) => {
                return Err(ErrorKind::WouldBlock.into());
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        if let Some(session) = &self.session {
            *session.borrow_mut() = raw::saved_session(&self.context);
        }
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.read(buffer)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.context.write(bytes)
    }

    fn close(&mut self) {
        raw::close_notify(&mut self.context);
    }

    fn feed(&mut self, received: &[u8]) {
        if let Some(buffers) = self.context.io_mut() {
            buffers.input.extend(received);
        }
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        if let Some(buffers) = self.context.io_mut() {
            into.append(&mut buffers.output);
        }
    }

    fn master_secret(&mut self) -> Option<Vec<u8>> {
        raw::master_secret(&self.context)
    }
}
