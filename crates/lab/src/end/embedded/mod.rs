//! smoltcp's TCP, in this process, for where namespaces are refused.

mod connection;
mod device;
mod stack;

use std::cell::RefCell;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use smoltcp::iface::SocketHandle;
use tokio::sync::Notify;
use wiretoll_phases::Side;
use wiretoll_stacks::{ADDRESSES, Accepted, Connected, Wire};

use super::tcp::Tcp;
use crate::job::Job;
use connection::Connection;
use device::Device;
pub use device::claim_inherited_link;
pub use stack::WINDOW_BYTES;
use stack::{Shared, Stack, drive};

pub struct Embedded {
    shared: Rc<Shared>,
}

impl Embedded {
    pub fn start(side: Side) -> Result<Self> {
        let stack = RefCell::new(Stack::new(side, Device::inherited(side)?));
        let shared = Rc::new(Shared { stack, work: Notify::new(), driven: Notify::new() });
        tokio::task::spawn_local(drive(shared.clone()));
        Ok(Self { shared })
    }

    fn wire(&self, handle: SocketHandle) -> Wire {
        Box::new(Connection { shared: self.shared.clone(), handle })
    }
}

impl Tcp for Embedded {
    fn prepare(&mut self, job: &Job, _: Option<SocketAddr>) -> Result<Option<u16>> {
        self.shared.stack.borrow_mut().prepare(job)?;
        Ok(None)
    }

    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>> {
        async move {
            let stack = &self.shared.stack;
            let SocketAddr::V4(to) = to else { bail!("the embedded lab has only IPv4") };
            let (handle, local_port) = stack.borrow_mut().connect(to, keep_alive)?;
            self.shared.work.notify_one();
            poll_fn(|context| stack.borrow_mut().poll_open(handle, context)).await;
            ensure!(stack.borrow_mut().socket(handle).is_open(), "the connection was refused");
            Ok(Connected { wire: self.wire(handle), local_port })
        }
        .boxed_local()
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        async {
            let stack = &self.shared.stack;
            let handle = poll_fn(|context| stack.borrow_mut().poll_accept(context)).await?;
            let endpoint = stack.borrow_mut().socket(handle).local_endpoint();
            let local = endpoint.map_or(ADDRESSES.server.into(), |endpoint| endpoint.addr.into());
            Ok(Accepted { wire: self.wire(handle), local, peer: None })
        }
        .boxed_local()
    }

    fn settle(&self) -> LocalBoxFuture<'_, ()> {
        async {
            while !self.shared.stack.borrow_mut().is_settled() {
                self.shared.driven.notified().await;
            }
        }
        .boxed_local()
    }
}
