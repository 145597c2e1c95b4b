//! TLS or DTLS on a slow device. The library is not called while it would still be computing, and
//! what it has written goes out only then.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::thread::{Thread, Wait};
use crate::wire::Wire;

/// The most that one record carries. A library that is given more encrypts it all in one call.
const RECORD_BYTES: usize = 1 << 14;

/// Runs `handshake` on the wire, at the device's speed, as all that follows will.
pub async fn slowly<Handshake: Future<Output = Result<Wire>>>(
    thread: Arc<Thread>,
    wire: Wire,
    handshake: impl FnOnce(Wire) -> Handshake,
) -> Result<Wire> {
    let outbox = Rc::new(RefCell::new(Outbox { wire, writes: VecDeque::new(), is_flushed: true }));
    let mut gate = Gate { wait: Wait::new(thread), outbox: outbox.clone() };
    let mut handshake = pin!(handshake(Box::new(Beneath { outbox })));
    let secured =
        poll_fn(|context| gate.poll_call(context, |context| handshake.as_mut().poll(context)));
    let secured = secured.await?;
    // A failed handshake's alert goes out too.
    let sent = poll_fn(|context| gate.poll_sent(context)).await;
    let secured = secured?;
    sent?;
    Ok(Box::new(Above { secured, gate, decrypted: None, encrypted: None }))
}

struct Outbox {
    wire: Wire,
    /// Each stays whole, since it may be a datagram.
    writes: VecDeque<Vec<u8>>,
    is_flushed: bool,
}

impl Outbox {
    fn poll_send(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        while let Some(write) = self.writes.front_mut() {
            let len = ready!(Pin::new(&mut self.wire).poll_write(context, write))?;
            write.drain(..len);
            if write.is_empty() {
                self.writes.pop_front();
            }
        }
        if !self.is_flushed {
            ready!(Pin::new(&mut self.wire).poll_flush(context))?;
            self.is_flushed = true;
        }
        Poll::Ready(Ok(()))
    }
}

struct Gate {
    wait: Wait,
    outbox: Rc<RefCell<Outbox>>,
}

impl Gate {
    /// Ready once the computing is over and its output has been taken.
    fn poll_sent(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.wait.poll_idle(context));
        self.outbox.borrow_mut().poll_send(context)
    }

    /// Calls the library once it is idle. A wire that takes no more does not keep it from reading.
    fn poll_call<T>(
        &mut self,
        context: &mut Context,
        call: impl FnOnce(&mut Context) -> Poll<T>,
    ) -> Poll<io::Result<T>> {
        ready!(self.wait.poll_idle(context));
        let _ = self.poll_sent(context)?;
        if let Poll::Ready(result) = self.wait.thread.during(|| call(context)) {
            return Poll::Ready(Ok(result));
        }
        let _ = self.poll_sent(context)?;
        Poll::Pending
    }
}

/// What the library takes for its wire.
struct Beneath {
    outbox: Rc<RefCell<Outbox>>,
}

impl AsyncRead for Beneath {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.outbox.borrow_mut().wire).poll_read(context, buffer)
    }
}

impl AsyncWrite for Beneath {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut outbox = self.outbox.borrow_mut();
        outbox.writes.push_back(bytes.into());
        outbox.is_flushed = false;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let mut outbox = self.outbox.borrow_mut();
        ready!(outbox.poll_send(context))?;
        Pin::new(&mut outbox.wire).poll_shutdown(context)
    }
}

/// What the application takes for its wire.
struct Above {
    secured: Wire,
    gate: Gate,
    /// What the library has read, and the device is still decrypting.
    decrypted: Option<Vec<u8>>,
    /// The length of the write that the device is still encrypting.
    encrypted: Option<usize>,
}

impl AsyncRead for Above {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self { secured, gate, decrypted, .. } = self.get_mut();
        if decrypted.is_none() {
            let start = buffer.filled().len();
            let read = |context: &mut Context| Pin::new(secured).poll_read(context, buffer);
            ready!(gate.poll_call(context, read))??;
            let bytes = decrypted.insert(buffer.filled()[start..].into());
            gate.wait.thread.protect(bytes.len());
            buffer.set_filled(start);
        }
        ready!(gate.wait.poll_idle(context));
        // A failure to send is met again by the next call, and these bytes have arrived.
        let _ = gate.poll_sent(context);
        let mut bytes = decrypted.take().unwrap_or_default();
        let rest = bytes.split_off(bytes.len().min(buffer.remaining()));
        buffer.put_slice(&bytes);
        if !rest.is_empty() {
            *decrypted = Some(rest);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Above {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { secured, gate, encrypted, .. } = self.get_mut();
        if encrypted.is_none() {
            ready!(gate.poll_sent(context))?;
            let record = &bytes[..bytes.len().min(RECORD_BYTES)];
            let write = |context: &mut Context| Pin::new(&mut *secured).poll_write(context, record);
            let len = ready!(gate.poll_call(context, write))??;
            gate.wait.thread.protect(len);
            *encrypted = Some(len);
        }
        ready!(gate.poll_sent(context))?;
        Poll::Ready(Ok(encrypted.take().unwrap_or(0)))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let Self { secured, gate, .. } = self.get_mut();
        ready!(gate.poll_call(context, |context| Pin::new(secured).poll_flush(context)))??;
        gate.poll_sent(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let Self { secured, gate, .. } = self.get_mut();
        ready!(gate.poll_call(context, |context| Pin::new(secured).poll_shutdown(context)))?.into()
    }
}
