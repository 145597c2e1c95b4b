//! One of smoltcp's sockets as an async stream.

use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use smoltcp::iface::SocketHandle;
use smoltcp::socket::tcp;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::stack::Shared;

pub struct Connection {
    pub shared: Rc<Shared>,
    pub handle: SocketHandle,
}

impl Connection {
    /// Whatever a call gets done, the driver may have to send something for it.
    fn with<T>(&self, action: impl FnOnce(&mut tcp::Socket) -> Poll<T>) -> Poll<T> {
        let result = action(self.shared.stack.borrow_mut().socket(self.handle));
        if result.is_ready() {
            self.shared.work.notify_one();
        }
        result
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.with(|socket| {
            let copy = |bytes: &mut [u8]| {
                let count = bytes.len().min(buffer.remaining());
                buffer.put_slice(&bytes[..count]);
                let has_nothing = bytes.is_empty();
                (count, has_nothing)
            };
            match socket.recv(copy) {
                Ok(true) => {
                    socket.register_recv_waker(context.waker());
                    Poll::Pending
                }
                Ok(false) | Err(tcp::RecvError::Finished) => Poll::Ready(Ok(())),
                Err(tcp::RecvError::InvalidState) => {
                    Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()))
                }
            }
        })
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.with(|socket| match socket.send_slice(bytes) {
            Ok(0) if !bytes.is_empty() => {
                socket.register_send_waker(context.waker());
                Poll::Pending
            }
            other => Poll::Ready(other.map_err(|_| io::ErrorKind::BrokenPipe.into())),
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        self.with(|socket| {
            socket.close();
            Poll::Ready(Ok(()))
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.stack.borrow_mut().release(self.handle);
        self.shared.work.notify_one();
    }
}
