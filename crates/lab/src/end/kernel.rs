//! The kernel's TCP, in a network namespace of this process's own.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use socket2::{SockRef, Socket};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use wiretoll_phases::Side;

use super::{Network, Wire};
use crate::linux;
use crate::messages::{ADDRESSES, Job};

/// Older sockets than these have long been closed by both ends.
const REMEMBERED: usize = 128;

pub struct Kernel {
    side: Side,
    mtu: Option<u32>,
    port: u16,
    listener: Option<TcpListener>,
    /// Second handles on the trial's sockets.
    opened: RefCell<Vec<Socket>>,
}

impl Kernel {
    pub fn start(side: Side) -> Result<Self> {
        linux::enter_end_namespace()?;
        Ok(Self { side, mtu: None, port: 0, listener: None, opened: RefCell::default() })
    }
}

impl Network for Kernel {
    fn prepare(&mut self, job: &Job) -> Result<()> {
        if self.mtu.replace(job.params.mtu) != self.mtu {
            linux::configure_end(self.side, job.params.mtu)?;
        }
        if std::mem::replace(&mut self.port, job.port()) != self.port && self.side == Side::Server {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((ADDRESSES.server, self.port).into())?;
            self.listener = Some(socket.listen(128)?);
        }
        Ok(())
    }

    fn open(&self) -> LocalBoxFuture<'_, Result<Wire>> {
        async {
            let stream = match &self.listener {
                Some(listener) => listener.accept().await?.0,
                None => TcpStream::connect((ADDRESSES.server, self.port)).await?,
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
