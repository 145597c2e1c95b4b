//! A host's TCP connections, as wires that wake their tasks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::SocketAddrV4;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use wiretoll_link::Nanos;
use wiretoll_stacks::{Accepted, Connected};
use wiretoll_tcp::SocketId;

use crate::clock::Time;

pub struct Tcp {
    stack: wiretoll_tcp::Host,
    time: Time,
    /// Has an entry for each socket that an end holds.
    waiting: BTreeMap<SocketId, Waiting>,
    /// A connection that the stack has accepted, and the end has not yet taken.
    accepted: Option<SocketId>,
    acceptor: Option<Waker>,
}

#[derive(Default)]
struct Waiting {
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl Tcp {
    pub fn new(stack: wiretoll_tcp::Host, time: Time) -> Self {
        Self { stack, time, waiting: BTreeMap::new(), accepted: None, acceptor: None }
    }

    pub fn receive(&mut self, packet: &[u8]) {
        self.stack.receive(self.time.now(), packet);
        if self.accepted.is_none() {
            self.accepted = self.stack.accept();
        }
        if self.accepted.is_some()
            && let Some(acceptor) = self.acceptor.take()
        {
            acceptor.wake();
        }
        self.wake_changed();
    }

    pub fn run_timers(&mut self) {
        self.stack.run_timers(self.time.now());
        self.wake_changed();
    }

    pub fn take_packet(&mut self) -> Option<Vec<u8>> {
        self.stack.take_packet()
    }

    pub fn next_timer(&self) -> Option<Nanos> {
        self.stack.next_timer()
    }

    pub fn is_settled(&self) -> bool {
        self.stack.is_settled()
    }

    pub fn has_streams(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn wake_changed(&mut self) {
        for id in self.stack.take_changed() {
            let Some(waiting) = self.waiting.get_mut(&id) else { continue };
            for waker in [waiting.reader.take(), waiting.writer.take()].into_iter().flatten() {
                waker.wake();
            }
        }
    }

    fn waiting(&mut self, id: SocketId) -> &mut Waiting {
        self.waiting.entry(id).or_default()
    }
}

pub async fn connect(
    tcp: &Rc<RefCell<Tcp>>,
    to: SocketAddrV4,
    keep_alive: Option<Duration>,
) -> io::Result<Connected> {
    let now = tcp.borrow().time.now();
    let id = tcp.borrow_mut().stack.connect(now, to, keep_alive)?;
    let stream = Stream::new(tcp, id);
    poll_fn(|context| stream.poll_connected(context)).await?;
    let local_port = tcp.borrow().stack.local(id).port();
    Ok(Connected { wire: Box::new(stream), local_port })
}

pub async fn accept(tcp: &Rc<RefCell<Tcp>>) -> Accepted {
    let next = |context: &mut Context| {
        let mut tcp = tcp.borrow_mut();
        if let Some(id) = tcp.accepted.take().or_else(|| tcp.stack.accept()) {
            return Poll::Ready(id);
        }
        tcp.acceptor = Some(context.waker().clone());
        Poll::Pending
    };
    let id = poll_fn(next).await;
    let local = (*tcp.borrow().stack.local(id).ip()).into();
    let peer = Some(tcp.borrow().stack.peer(id).into());
    Accepted { wire: Box::new(Stream::new(tcp, id)), local, peer }
}

struct Stream {
    tcp: Rc<RefCell<Tcp>>,
    id: SocketId,
}

impl Stream {
    fn new(tcp: &Rc<RefCell<Tcp>>, id: SocketId) -> Self {
        tcp.borrow_mut().waiting.insert(id, Waiting::default());
        Self { tcp: tcp.clone(), id }
    }

    fn poll_connected(&self, context: &Context) -> Poll<io::Result<()>> {
        let mut tcp = self.tcp.borrow_mut();
        if tcp.stack.is_connected(self.id)? {
            return Poll::Ready(Ok(()));
        }
        tcp.waiting(self.id).writer = Some(context.waker().clone());
        Poll::Pending
    }
}

/// Leaves the waker in `place` if the call would block.
fn or_wait<T>(
    result: io::Result<T>,
    place: &mut Option<Waker>,
    context: &Context,
) -> Poll<io::Result<T>> {
    if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
        *place = Some(context.waker().clone());
        return Poll::Pending;
    }
    Poll::Ready(result)
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        /// A larger buffer is not worth zeroing for each read.
        const MOST_AT_ONCE: usize = 1 << 16;
        let mut tcp = self.tcp.borrow_mut();
        let now = tcp.time.now();
        let room = buffer.initialize_unfilled_to(buffer.remaining().min(MOST_AT_ONCE));
        let read = tcp.stack.read(now, self.id, room);
        let len = ready!(or_wait(read, &mut tcp.waiting(self.id).reader, context))?;
        buffer.advance(len);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut tcp = self.tcp.borrow_mut();
        let now = tcp.time.now();
        let written = tcp.stack.write(now, self.id, bytes);
        or_wait(written, &mut tcp.waiting(self.id).writer, context)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        let mut tcp = self.tcp.borrow_mut();
        let now = tcp.time.now();
        tcp.stack.shut_down(now, self.id);
        Poll::Ready(Ok(()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut tcp = self.tcp.borrow_mut();
        let now = tcp.time.now();
        tcp.stack.close(now, self.id);
        tcp.waiting.remove(&self.id);
    }
}
