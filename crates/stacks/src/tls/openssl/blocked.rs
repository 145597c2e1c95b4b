//! A wire that cannot be flushed yet is no failure.

use std::io;
use std::task::Poll;

use openssl::ssl;

/// OpenSSL flushes each flight, and the `openssl` crate reports a flush that has to wait as an
/// error. The wire has taken the waker by then, and the same call may be made again.
pub fn pending_if_blocked<T>(polled: Poll<Result<T, ssl::Error>>) -> Poll<Result<T, ssl::Error>> {
    if let Poll::Ready(Err(error)) = &polled
        && error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
    {
        return Poll::Pending;
    }
    polled
}
