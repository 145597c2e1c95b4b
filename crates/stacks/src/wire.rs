//! What every protocol reads and writes.

use tokio::io::{AsyncRead, AsyncWrite};

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}
/// A byte stream, or datagrams: one for each read and each write.
pub type Wire = Box<dyn Stream>;
