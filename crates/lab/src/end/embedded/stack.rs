//! smoltcp's interface and its sockets, and the task that drives them.

use std::cell::RefCell;
use std::net::SocketAddrV4;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Result;
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::socket::tcp::{self, State};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IPV4_HEADER_LEN, IpCidr, TCP_HEADER_LEN};
use tokio::sync::Notify;
use wiretoll_phases::Side;
use wiretoll_stacks::ADDRESSES;

use super::device::Device;
use crate::job::Job;
use crate::machine::{MICROSECOND, epoch_nanos, steady_nanos};

/// The size of each buffer, and so the largest window.
pub const WINDOW_BYTES: usize = 256 << 10;
const PREFIX_BITS: u8 = 24;
/// The client's ports are the upper half.
const FIRST_PORT: u16 = 32_768;
/// A reconnecting trial would otherwise keep every buffer that it ever had.
const MOST_RELEASED: usize = 128;
/// A timer that is no further off than this may be that of a delayed ACK.
const ACK_DELAY_BOUND_MS: u64 = 100;
const WITHOUT_TIMERS: Duration = Duration::from_secs(3600);

pub struct Shared {
    pub stack: RefCell<Stack>,
    /// Tells the driver that a socket has something to send.
    pub work: Notify,
    /// Tells others that the driver has run.
    pub driven: Notify,
}

pub async fn drive(shared: Rc<Shared>) {
    let link = shared.stack.borrow().device.link.clone();
    loop {
        let delay = shared.stack.borrow_mut().poll();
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

pub struct Stack {
    side: Side,
    device: Device,
    interface: Interface,
    sockets: SocketSet<'static>,
    /// Made before the trial, so that their allocation is not timed. A server's are listening.
    spare: Vec<SocketHandle>,
    /// Sockets that their users have let go of.
    released: Vec<SocketHandle>,
    server_port: u16,
    window_bytes: usize,
    connections: u16,
    reconnects: bool,
}

fn now() -> Instant {
    Instant::from_micros(steady_nanos() / MICROSECOND)
}

fn interface(side: Side, device: &mut Device) -> Interface {
    let mut config = Config::new(HardwareAddress::Ip);
    config.random_seed = epoch_nanos() as u64;
    let mut interface = Interface::new(config, device, now());
    let address = IpCidr::new(ADDRESSES[side].into(), PREFIX_BITS);
    interface.update_ip_addrs(|addresses| addresses.extend([address]));
    // The server answers for each of a trial's hosts.
    interface.set_any_ip(side == Side::Server);
    interface
}

impl Stack {
    pub fn new(side: Side, mut device: Device) -> Self {
        Self {
            side,
            interface: interface(side, &mut device),
            device,
            sockets: SocketSet::new(Vec::new()),
            spare: Vec::new(),
            released: Vec::new(),
            server_port: 0,
            window_bytes: WINDOW_BYTES,
            connections: 0,
            reconnects: false,
        }
    }

    pub fn prepare(&mut self, job: &Job) -> Result<()> {
        let spec = &job.spec;
        self.sockets = SocketSet::new(Vec::new());
        self.spare.clear();
        self.released.clear();
        self.device.mtu = spec.route.link.mtu as usize;
        self.window_bytes = WINDOW_BYTES;
        if self.side == Side::Client {
            // smoltcp takes its segment size from the MTU, and its window from the buffer.
            if let Some(mss) = spec.route.tcp.mss {
                self.device.mtu = mss as usize + IPV4_HEADER_LEN + TCP_HEADER_LEN;
            }
            if let Some(window) = spec.route.tcp.window {
                self.window_bytes = window as usize;
            }
        }
        self.server_port = job.server(0).port();
        self.interface = interface(self.side, &mut self.device);
        self.reconnects = spec.work.transfer().is_some_and(|transfer| transfer.reconnect)
            || spec.route.nat_timeout_s.is_some();
        // A server needs one more listener for each lane whose client may already be reconnecting.
        let per_lane = if self.reconnects { 2 } else { 1 };
        for _ in 0..per_lane * spec.work.connections() {
            self.add_spare()?;
        }
        Ok(())
    }

    pub fn socket(&mut self, handle: SocketHandle) -> &mut tcp::Socket<'static> {
        self.sockets.get_mut(handle)
    }

    /// Begins a client's connection. Returns its local port too.
    pub fn connect(
        &mut self,
        to: SocketAddrV4,
        keep_alive: Option<Duration>,
    ) -> Result<(SocketHandle, u16)> {
        let handle = self.take_spare(0)?;
        self.connections = (self.connections + 1) % FIRST_PORT;
        let port = FIRST_PORT + self.connections;
        let socket = self.sockets.get_mut::<tcp::Socket>(handle);
        socket.connect(self.interface.context(), to, port)?;
        socket.set_keep_alive(keep_alive.map(Into::into));
        Ok((handle, port))
    }

    /// Ready once the socket is established, or a moment later already closing.
    pub fn poll_open(&mut self, handle: SocketHandle, context: &Context) -> Poll<()> {
        let socket = self.socket(handle);
        socket.register_send_waker(context.waker());
        match socket.state() {
            State::Listen | State::SynSent | State::SynReceived => Poll::Pending,
            _ => Poll::Ready(()),
        }
    }

    pub fn poll_accept(&mut self, context: &Context) -> Poll<Result<SocketHandle>> {
        for index in 0..self.spare.len() {
            if self.poll_open(self.spare[index], context).is_ready() {
                return Poll::Ready(self.take_spare(index));
            }
        }
        Poll::Pending
    }

    pub fn release(&mut self, handle: SocketHandle) {
        self.socket(handle).close();
        self.released.push(handle);
    }

    pub fn is_settled(&mut self) -> bool {
        let delay = self.interface.poll_delay(now(), &self.sockets);
        let is_quiet = delay.is_none_or(|delay| delay.total_millis() > ACK_DELAY_BOUND_MS);
        is_quiet && self.released.iter().all(|handle| is_over(self.sockets.get(*handle)))
    }

    /// Sends and receives what it can. Returns the time until it must run again.
    fn poll(&mut self) -> Duration {
        self.interface.poll(now(), &mut self.device, &mut self.sockets);
        self.interface.poll_delay(now(), &self.sockets).map_or(WITHOUT_TIMERS, Into::into)
    }

    fn add_spare(&mut self) -> Result<()> {
        // Zeroes would be left for the trial to fault in.
        let buffer = |bytes| tcp::SocketBuffer::new(vec![1; bytes]);
        let mut socket = tcp::Socket::new(buffer(self.window_bytes), buffer(WINDOW_BYTES));
        socket.set_nagle_enabled(false);
        socket.set_congestion_control(tcp::CongestionControl::Reno);
        // With timestamps, headers are as long as Linux's.
        socket.set_tsval_generator(Some(|| now().total_millis() as u32));
        if self.side == Side::Server {
            socket.listen(self.server_port)?;
        }
        self.spare.push(self.sockets.add(socket));
        Ok(())
    }

    fn take_spare(&mut self, index: usize) -> Result<SocketHandle> {
        if self.released.len() > MOST_RELEASED {
            self.sockets.remove(self.released.remove(0));
        }
        if self.reconnects && !self.released.is_empty() {
            self.add_spare()?;
        }
        Ok(self.spare.remove(index))
    }
}

fn is_over(socket: &tcp::Socket) -> bool {
    // A peer behind a NAT that has forgotten it never answers.
    !socket.is_active() || matches!(socket.state(), State::FinWait1 | State::FinWait2)
}
