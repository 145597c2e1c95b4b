//! The one type of connection.

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};

const CORKED_BYTES: usize = 1 << 16;

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// A byte stream, or datagrams: one for each read and each write.
pub type Wire = Box<dyn Stream>;

/// Joins records into full segments, as a server that corks its socket does.
pub fn buffered(wire: Wire) -> Wire {
    Box::new(BufWriter::with_capacity(CORKED_BYTES, wire))
}

/// Closes the sending side, and waits for the peer to close its own.
pub async fn hang_up(mut wire: Wire) -> Result<()> {
    wire.shutdown().await?;
    tokio::io::copy(&mut wire, &mut tokio::io::sink()).await?;
    Ok(())
}
