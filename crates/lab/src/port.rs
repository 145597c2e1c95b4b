//! Where the link meets one end.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;

use wiretoll_capture::Nanos;

/// The descriptor on which an embedded end finds its side of the link.
pub const LINK_FD: i32 = 3;
/// macOS starts with room for two frames.
const SOCKET_BYTES: usize = 1 << 20;
pub const LARGEST_FRAME: usize = 16_384;

pub trait Port: AsFd {
    /// Hands on each waiting frame, with its wall-clock time if the kernel stamped it.
    fn drain(&mut self, each: &mut dyn FnMut(Option<Nanos>, &[u8]));
    /// How many of the end's frames found no room since the last call.
    fn dropped(&self) -> io::Result<u32>;
    /// `WouldBlock` means that the end is behind, and the frame must be offered again.
    fn send(&mut self, frame: &[u8]) -> io::Result<()>;
}

/// The embedded lab's port: one datagram for each frame.
pub struct SocketPort {
    socket: UnixDatagram,
    buffer: Vec<u8>,
}

impl SocketPort {
    /// Also returns the end's side.
    pub fn pair() -> io::Result<(Self, UnixDatagram)> {
        let (socket, far) = UnixDatagram::pair()?;
        for side in [&socket, &far].map(socket2::SockRef::from) {
            side.set_send_buffer_size(SOCKET_BYTES)?;
            side.set_recv_buffer_size(SOCKET_BYTES)?;
        }
        socket.set_nonblocking(true)?;
        Ok((Self { socket, buffer: vec![0; LARGEST_FRAME] }, far))
    }
}

impl AsFd for SocketPort {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Port for SocketPort {
    fn drain(&mut self, each: &mut dyn FnMut(Option<Nanos>, &[u8])) {
        while let Ok(len) = self.socket.recv(&mut self.buffer) {
            each(None, &self.buffer[..len]);
        }
    }

    /// An end waits while its socket is full.
    fn dropped(&self) -> io::Result<u32> {
        Ok(0)
    }

    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        match self.socket.send(frame) {
            Err(error) if error.raw_os_error() == Some(libc::ENOBUFS) => {
                Err(io::ErrorKind::WouldBlock.into())
            }
            other => other.map(drop),
        }
    }
}
