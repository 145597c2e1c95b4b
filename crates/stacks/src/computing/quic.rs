//! QUIC on a slow device. quinn's tasks do not run while it would still be computing, so that,
//! unlike TCP, it acknowledges nothing meanwhile.

use std::future::poll_fn;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use futures_util::future::BoxFuture;
use quinn::udp::{RecvMeta, Transmit};
use quinn::{Runtime, UdpPoller};

use super::thread::{Thread, Wait};
use crate::supplies::{QuicSocket, Timer};

#[derive(Debug)]
pub struct SlowRuntime {
    pub runtime: Arc<dyn Runtime>,
    pub thread: Arc<Thread>,
}

impl Runtime for SlowRuntime {
    fn now(&self) -> Instant {
        self.thread.now()
    }

    fn new_timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        self.runtime.new_timer(at)
    }

    fn spawn(&self, mut task: BoxFuture<'static, ()>) {
        let mut wait = Wait::new(self.thread.clone());
        self.runtime.spawn(Box::pin(poll_fn(move |context| {
            ready!(wait.poll_idle(context));
            wait.thread.during(|| task.as_mut().poll(context))
        })));
    }

    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn QuicSocket>> {
        self.runtime.wrap_udp_socket(socket)
    }
}

/// QUIC encrypts each datagram whole.
#[derive(Debug)]
pub struct SlowSocket {
    pub socket: Arc<dyn QuicSocket>,
    pub thread: Arc<Thread>,
}

impl QuicSocket for SlowSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        let poller = self.socket.clone().create_io_poller();
        Box::pin(SlowPoller { poller, wait: Wait::new(self.thread.clone()).into() })
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.socket.try_send(transmit)?;
        self.thread.protect(transmit.contents.len());
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(self.socket.poll_recv(context, buffers, meta))?;
        self.thread.protect(meta[..count].iter().map(|datagram| datagram.len).sum());
        Poll::Ready(Ok(count))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn may_fragment(&self) -> bool {
        self.socket.may_fragment()
    }
}

#[derive(Debug)]
struct SlowPoller {
    poller: Pin<Box<dyn UdpPoller>>,
    /// In a lock only because quinn asks for `Sync`.
    wait: Mutex<Wait>,
}

impl UdpPoller for SlowPoller {
    fn poll_writable(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let wait = self.wait.get_mut().unwrap_or_else(PoisonError::into_inner);
        ready!(wait.poll_idle(context));
        self.poller.as_mut().poll_writable(context)
    }
}
