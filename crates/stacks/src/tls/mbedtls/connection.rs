//! One connection of Mbed TLS, as the pump drives it.

use std::io;
use std::rc::Rc;

use wiretoll_mbedtls::Config;

use crate::computing::{self, Step};
use crate::datagrams::Roaming;
use crate::tls::pump::Engine;

pub struct Connection {
    pub inner: wiretoll_mbedtls::Connection,
    /// A server's, with connection ids.
    roaming: Option<Roaming>,
}

impl Connection {
    pub fn new(config: Rc<Config>, roaming: Option<Roaming>) -> io::Result<Self> {
        let mut inner = wiretoll_mbedtls::Connection::new(config, note)?;
        if let Some(roaming) = &roaming {
            inner.set_id(&roaming.id())?;
        }
        Ok(Self { inner, roaming })
    }
}

fn note(step: wiretoll_mbedtls::Step) {
    computing::note(match step {
        wiretoll_mbedtls::Step::MakeShare => Step::MakeShare,
        wiretoll_mbedtls::Step::Agree => Step::Agree,
        wiretoll_mbedtls::Step::CheckChain => Step::CheckChain,
        wiretoll_mbedtls::Step::CheckSignature => Step::CheckSignature,
        wiretoll_mbedtls::Step::ExchangeKeys => Step::ExchangeKeys,
        wiretoll_mbedtls::Step::Sign => Step::Sign,
    });
}

impl Engine for Connection {
    fn handshake(&mut self) -> io::Result<()> {
        self.inner.handshake()
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let newest = self.inner.newest_record();
        let read = self.inner.read(buffer);
        // Only an authentic record that is newer than all before may move the peer (RFC 9146, 6).
        // The library is fed one datagram at a time, so the record came in the latest.
        if let Some(roaming) = &self.roaming
            && self.inner.newest_record() > newest
        {
            roaming.follow_latest_datagram();
        }
        read
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes)
    }

    fn close(&mut self) {
        self.inner.close();
    }

    fn feed(&mut self, received: &[u8]) {
        self.inner.feed(received);
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        if let Some(output) = self.inner.take_output() {
            *into = output;
        }
    }
}
