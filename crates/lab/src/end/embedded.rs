//! smoltcp's TCP, in this process, for where namespaces are refused.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use rustix::event::{PollFd, PollFlags, poll};
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::socket::tcp::{self, State};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IpCidr};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixDatagram;
use tokio::sync::Notify;
use wiretoll_phases::Side;

use super::{Accepted, Network, Wire};
use crate::messages::{ADDRESSES, Job, LINK_FD, Role};

const WINDOW_BYTES: usize = 256 << 10;
const ETHERNET_LEN: usize = 14;
const FIRST_PORT: u16 = 32_768;

pub struct Embedded(Rc<Shared>);

struct Shared {
    side: Side,
    stack: RefCell<Stack>,
    /// Tells the driver that a socket has something to send, and others that it has run.
    work: Notify,
    driven: Notify,
}

struct Stack {
    device: Device,
    interface: Interface,
    sockets: SocketSet<'static>,
    /// Made before the trial, so that their allocation is not timed. A server's are listening.
    spare: Vec<SocketHandle>,
    /// Sockets that their users have let go of.
    released: Vec<SocketHandle>,
    port: u16,
    connections: u16,
    reconnects: bool,
}

/// Must be the first thing that an end's process does.
#[allow(unsafe_code)]
pub fn claim_inherited_link() -> io::Result<()> {
    // SAFETY: nothing in this process has opened a descriptor yet.
    unsafe { command_fds::inherited::init_inherited_fds() }
}

impl Embedded {
    pub fn start(side: Side) -> Result<Self> {
        let link = std::os::unix::net::UnixDatagram::from(
            command_fds::inherited::take_fd_ownership(LINK_FD)?,
        );
        link.set_nonblocking(true)?;
        let link = Rc::new(UnixDatagram::from_std(link)?);
        let readable = link.clone();
        let mac = |side| if side == Side::Client { Role::Client } else { Role::Server }.mac();
        let header = [&mac(side.other())[..], &mac(side), &[8, 0]].concat();
        let mut device = Device { link, mtu: 1500, received: vec![0; 16_384], sending: header };
        let interface = interface(side, &mut device);
        let stack = Stack {
            device,
            interface,
            sockets: SocketSet::new(Vec::new()),
            spare: Vec::new(),
            released: Vec::new(),
            port: 0,
            connections: 0,
            reconnects: false,
        };
        let shared = Rc::new(Shared {
            side,
            stack: RefCell::new(stack),
            work: Notify::new(),
            driven: Notify::new(),
        });
        tokio::task::spawn_local(drive(shared.clone(), readable));
        Ok(Self(shared))
    }
}

fn interface(side: Side, device: &mut Device) -> Interface {
    let mut config = Config::new(HardwareAddress::Ip);
    config.random_seed = crate::machine::epoch_nanos() as u64;
    let mut interface = Interface::new(config, device, now());
    interface
        .update_ip_addrs(|addresses| addresses.extend([IpCidr::new(ADDRESSES[side].into(), 24)]));
    // The server answers for each of a trial's hosts.
    interface.set_any_ip(side == Side::Server);
    interface
}

fn now() -> Instant {
    Instant::from_micros(crate::machine::steady_nanos() / 1000)
}

async fn drive(shared: Rc<Shared>, link: Rc<UnixDatagram>) {
    loop {
        let delay = {
            let Stack { device, interface, sockets, .. } = &mut *shared.stack.borrow_mut();
            interface.poll(now(), device, sockets);
            interface
                .poll_delay(now(), sockets)
                .map_or(std::time::Duration::from_secs(3600), Into::into)
        };
        shared.driven.notify_waiters();
        if delay.is_zero() {
            tokio::task::yield_now().await;
            continue;
        }
        tokio::select! {
            _ = link.readable() => {}
            () = shared.work.notified() => {}
            () = tokio::time::sleep(delay) => {}
        }
    }
}

impl Stack {
    fn add_spare(&mut self, side: Side) -> Result<()> {
        let buffer = || tcp::SocketBuffer::new(vec![1; WINDOW_BYTES]);
        let mut socket = tcp::Socket::new(buffer(), buffer());
        socket.set_nagle_enabled(false);
        socket.set_congestion_control(tcp::CongestionControl::Reno);
        // With timestamps, headers are as long as Linux's.
        socket.set_tsval_generator(Some(|| now().total_millis() as u32));
        if side == Side::Server {
            socket.listen(self.port)?;
        }
        self.spare.push(self.sockets.add(socket));
        Ok(())
    }

    fn take_spare(&mut self, index: usize, side: Side) -> Result<SocketHandle> {
        // A reconnecting trial would otherwise keep every buffer that it ever had.
        if self.released.len() > 128 {
            self.sockets.remove(self.released.remove(0));
        }
        if self.reconnects && !self.released.is_empty() {
            self.add_spare(side)?;
        }
        Ok(self.spare.remove(index))
    }

    fn socket(&mut self, handle: SocketHandle) -> &mut tcp::Socket<'static> {
        self.sockets.get_mut(handle)
    }

    /// The index of a socket that is established, or a moment later already closing.
    fn poll_open(&mut self, candidates: &[SocketHandle], context: &Context) -> Poll<usize> {
        let is_open = |socket: &mut tcp::Socket| {
            socket.register_send_waker(context.waker());
            !matches!(socket.state(), State::Listen | State::SynSent | State::SynReceived)
        };
        candidates
            .iter()
            .position(|handle| is_open(self.socket(*handle)))
            .map_or(Poll::Pending, Poll::Ready)
    }
}

impl Network for Embedded {
    fn prepare(&mut self, job: &Job, _: Option<SocketAddr>) -> Result<Option<u16>> {
        let stack = &mut *self.0.stack.borrow_mut();
        (stack.sockets, stack.spare, stack.released) =
            (SocketSet::new(Vec::new()), Vec::new(), Vec::new());
        (stack.device.mtu, stack.port) = (job.params.mtu as usize, job.server(0).port());
        stack.interface = interface(self.0.side, &mut stack.device);
        // A server needs one more listener for each lane whose client may already be reconnecting.
        stack.reconnects = job.params.reconnect == Some(true) || job.params.nat_timeout.is_some();
        let lanes = job.params.connections * if stack.reconnects { 2 } else { 1 };
        (0..lanes).try_for_each(|_| stack.add_spare(self.0.side))?;
        Ok(None)
    }

    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<(Wire, u16)>> {
        async move {
            let Shared { stack, work, .. } = &*self.0;
            let SocketAddr::V4(to) = to else { bail!("the embedded lab has only IPv4") };
            let (handle, port) = {
                let stack = &mut *stack.borrow_mut();
                let handle = stack.take_spare(0, Side::Client)?;
                stack.connections = (stack.connections + 1) % FIRST_PORT;
                let (socket, port): (&mut tcp::Socket, _) =
                    (stack.sockets.get_mut(handle), FIRST_PORT + stack.connections);
                socket.connect(stack.interface.context(), to, port)?;
                socket.set_keep_alive(keep_alive.map(Into::into));
                (handle, port)
            };
            work.notify_one();
            poll_fn(|context| stack.borrow_mut().poll_open(&[handle], context)).await;
            if !stack.borrow_mut().socket(handle).is_open() {
                bail!("the connection was refused");
            }
            Ok((Box::new(Connection { shared: self.0.clone(), handle }) as Wire, port))
        }
        .boxed_local()
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        Box::pin(poll_fn(|context| {
            let stack = &mut *self.0.stack.borrow_mut();
            let index = std::task::ready!(stack.poll_open(&stack.spare.clone(), context));
            let handle = stack.take_spare(index, Side::Server)?;
            let local = stack
                .socket(handle)
                .local_endpoint()
                .map_or(ADDRESSES.server.into(), |end| end.addr.into());
            Poll::Ready(Ok(Accepted {
                wire: Box::new(Connection { shared: self.0.clone(), handle }),
                local,
                peer: None,
            }))
        }))
    }

    fn settle(&self) -> LocalBoxFuture<'_, ()> {
        // A peer behind a NAT that has forgotten it never answers.
        let is_over = |socket: &tcp::Socket| {
            !socket.is_active() || matches!(socket.state(), State::FinWait1 | State::FinWait2)
        };
        let is_settled = move || {
            let Stack { interface, sockets, released, .. } = &mut *self.0.stack.borrow_mut();
            // A delayed last ACK is still to be sent while a timer is about to fire.
            let is_quiet =
                interface.poll_delay(now(), sockets).is_none_or(|delay| delay.total_millis() > 100);
            is_quiet && released.iter().all(|handle| is_over(sockets.get(*handle)))
        };
        async move {
            while !is_settled() {
                self.0.driven.notified().await;
            }
        }
        .boxed_local()
    }
}

struct Connection {
    shared: Rc<Shared>,
    handle: SocketHandle,
}

impl Connection {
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
                (count, bytes.is_empty())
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
        let mut stack = self.shared.stack.borrow_mut();
        stack.socket(self.handle).close();
        stack.released.push(self.handle);
        self.shared.work.notify_one();
    }
}

/// smoltcp sees IP packets. The Ethernet header is added here, so that no ARP is needed.
struct Device {
    link: Rc<UnixDatagram>,
    mtu: usize,
    received: Vec<u8>,
    sending: Vec<u8>,
}

struct Received<'a>(&'a [u8]);
struct Sending<'a>(&'a UnixDatagram, &'a mut Vec<u8>);

impl phy::Device for Device {
    type RxToken<'a> = Received<'a>;
    type TxToken<'a> = Sending<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received<'_>, Sending<'_>)> {
        let len = self.link.try_recv(&mut self.received).ok()?;
        Some((
            Received(self.received.get(ETHERNET_LEN..len)?),
            Sending(&self.link, &mut self.sending),
        ))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sending<'_>> {
        Some(Sending(&self.link, &mut self.sending))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ip, self.mtu);
        capabilities
    }
}

impl phy::RxToken for Received<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

impl phy::TxToken for Sending<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, fill: F) -> R {
        self.1.resize(ETHERNET_LEN + len, 0);
        let result = fill(&mut self.1[ETHERNET_LEN..]);
        // The rig always reads, so that a full socket clears at once. Any other failure loses the frame.
        while matches!(
            rustix::net::send(self.0, self.1, rustix::net::SendFlags::empty()),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::NOBUFS)
        ) {
            poll(&mut [PollFd::new(self.0, PollFlags::OUT)], None).ok();
        }
        result
    }
}
