//! One connection of a loaded OpenSSL, between two buffers in memory.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::io::{self, ErrorKind};
use std::rc::Rc;

use wiretoll_phases::Side;

use super::api::{Api, Object};
use super::context::Context;
use crate::tls::pump::Engine;

/// A command of `SSL_ctrl`.
const SET_HOSTNAME: c_int = 55;
/// Lengths must fit a C `int`.
const LARGEST_CALL: usize = 1 << 20;
const MASTER_SECRET_BYTES: usize = 48;

pub struct Connection {
    api: Rc<Api>,
    ssl: Object,
    input: Object,
    output: Object,
}

impl Connection {
    pub fn new(context: &Context, side: Side, server_name: &CStr) -> Self {
        let api = context.api.clone();
        // SAFETY: the context is live, and the name is copied. The connection takes both buffers,
        // and frees them with itself.
        unsafe {
            let ssl = (api.SSL_new)(context.object());
            let input = (api.BIO_new)((api.BIO_s_mem)());
            let output = (api.BIO_new)((api.BIO_s_mem)());
            assert!(!ssl.is_null() && !input.is_null() && !output.is_null(), "out of memory");
            (api.SSL_set_bio)(ssl, input, output);
            if side == Side::Client {
                (api.SSL_ctrl)(ssl, SET_HOSTNAME, 0, server_name.as_ptr() as Object);
                (api.SSL_set_connect_state)(ssl);
            } else {
                (api.SSL_set_accept_state)(ssl);
            }
            Self { api, ssl, input, output }
        }
    }

    fn outcome(&self, result: c_int) -> io::Result<usize> {
        const NO_ERROR: c_int = 0;
        const WANT_READ: c_int = 2;
        const CLOSED: c_int = 6;
        // SAFETY: `ssl` is live, and `result` is what its last call returned.
        match unsafe { (self.api.SSL_get_error)(self.ssl, result) } {
            NO_ERROR | CLOSED => Ok(result.max(0) as usize),
            WANT_READ => Err(ErrorKind::WouldBlock.into()),
            _ => Err(io::Error::other(self.api.reason())),
        }
    }
}

fn capped(bytes: &[u8]) -> c_int {
    bytes.len().min(LARGEST_CALL) as c_int
}

// Every block below rests on one fact: `ssl` and its buffers are live until the drop.
impl Engine for Connection {
    fn handshake(&mut self) -> io::Result<()> {
        // SAFETY: see above.
        self.outcome(unsafe { (self.api.SSL_do_handshake)(self.ssl) })?;
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: see above; the length is within the buffer.
        self.outcome(unsafe { (self.api.SSL_read)(self.ssl, buffer.as_mut_ptr(), capped(buffer)) })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: see above; the length is within the slice.
        self.outcome(unsafe { (self.api.SSL_write)(self.ssl, bytes.as_ptr(), capped(bytes)) })
    }

    fn close(&mut self) {
        // SAFETY: see above.
        unsafe { (self.api.SSL_shutdown)(self.ssl) };
    }

    fn feed(&mut self, received: &[u8]) {
        // SAFETY: see above; the length is within the slice.
        unsafe { (self.api.BIO_write)(self.input, received.as_ptr(), capped(received)) };
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        // SAFETY: see above; the length is the buffer's.
        let read = |buffer: &mut [u8]| unsafe {
            (self.api.BIO_read)(self.output, buffer.as_mut_ptr(), capped(buffer))
        };
        let mut buffer = [0; 4096];
        while let len @ 1.. = read(&mut buffer) {
            into.extend(&buffer[..len as usize]);
        }
    }

    /// Version 1.0.2 has no call for it, but prints it with the session.
    fn master_secret(&mut self) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        // SAFETY: see above. The output buffer is empty after the handshake, and is emptied
        // again here.
        unsafe { (self.api.SSL_SESSION_print)(self.output, (self.api.SSL_get_session)(self.ssl)) };
        self.take_output(&mut text);
        let text = String::from_utf8_lossy(&text);
        let (_, rest) = text.split_once("Master-Key: ")?;
        hex::decode(rest.get(..2 * MASTER_SECRET_BYTES)?).ok()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: `ssl` is live, and is not used again.
        unsafe { (self.api.SSL_free)(self.ssl) };
    }
}
