//! The kernel's TCP and UDP, in a network namespace of this process's own.

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use socket2::{SockRef, Socket};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use wiretoll_phases::Side;
use wiretoll_study::Workload;

use super::stream::CLIENT_PORT;
use super::{Network, Wire};
use crate::linux;
use crate::messages::{ADDRESSES, Job};

/// Older sockets than these have long been closed by both ends.
const REMEMBERED: usize = 128;

pub struct Kernel {
    side: Side,
    mtu: Option<u32>,
    server: SocketAddrV4,
    datagrams: Option<UdpSocket>,
    listener: Option<TcpListener>,
    /// Second handles on the trial's sockets.
    opened: RefCell<Vec<Socket>>,
}

impl Kernel {
    pub fn start(side: Side) -> Result<Self> {
        linux::enter_end_namespace()?;
        Ok(Self {
            side,
            mtu: None,
            server: SocketAddrV4::new(ADDRESSES.server, 0),

            datagrams: None,
            listener: None,
            opened: RefCell::default(),
        })
    }
}

impl Network for Kernel {
    fn prepare(&mut self, job: &Job) -> Result<()> {
        if self.mtu.replace(job.params.mtu) != self.mtu {
            linux::configure_end(self.side, job.params.mtu)?;
        }
        (self.server, self.listener, self.datagrams) =
            (SocketAddrV4::new(job.addresses().server, job.port()), None, None);
        if job.params.workload == Workload::Stream {
            let port = if self.side == Side::Server { job.port() } else { CLIENT_PORT };
            let socket = std::net::UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port))?;
            SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
            socket.set_nonblocking(true)?;
            self.datagrams = Some(UdpSocket::from_std(socket)?);
        } else if self.side == Side::Server {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::UNSPECIFIED, job.port()).into())?;
            self.listener = Some(socket.listen(128)?);
        }
        Ok(())
    }

    fn datagrams(&self) -> Option<&UdpSocket> {
        self.datagrams.as_ref()
    }

    fn open(&self) -> LocalBoxFuture<'_, Result<Wire>> {
        async {
            let stream = match &self.listener {
                Some(listener) => listener.accept().await?.0,
                None => TcpStream::connect(self.server).await?,
            };
            stream.set_nodelay(true)?;
            let mut opened = self.opened.borrow_mut();
            if opened.len() == REMEMBERED {
                opened.remove(0);
            }
            opened.push(SockRef::from(&stream).try_clone()?);
            Ok(Box::new(stream) as Wire)
        }
        .boxed_local()
    }

    /// Closing a lingering socket returns when its FIN has been acknowledged.
    fn settle(&self) -> LocalBoxFuture<'_, ()> {
        for socket in self.opened.take() {
            socket.set_linger(Some(Duration::from_secs(60))).ok();
        }
        std::future::ready(()).boxed_local()
    }
}
