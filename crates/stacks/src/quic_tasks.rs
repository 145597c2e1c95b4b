//! quinn's own tasks and timers, on the supplied clock.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;

use crate::supplies::{Clock, QuicSocket, Timer};

/// The tasks keep a socket while a closed connection drains. Unless they are ended, they hold the
/// next trial's port and send into its capture.
#[derive(Debug)]
pub struct QuicTasks {
    clock: Arc<dyn Clock>,
    running: Mutex<JoinSet<()>>,
}

impl QuicTasks {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, running: Mutex::default() }
    }

    fn running(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn end(&self) {
        let mut tasks = std::mem::take(&mut *self.running());
        tasks.shutdown().await;
    }
}

impl quinn::Runtime for QuicTasks {
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn new_timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        self.clock.timer(at)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let mut tasks = self.running();
        while tasks.try_join_next().is_some() {}
        tasks.spawn_local(task);
    }

    /// quinn's trait demands this. It is never called, since every endpoint is given its socket.
    fn wrap_udp_socket(&self, _: std::net::UdpSocket) -> io::Result<Arc<dyn QuicSocket>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
