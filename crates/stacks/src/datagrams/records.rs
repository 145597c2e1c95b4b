//! The little of DTLS's records that tells whose a datagram is.

/// A server's ids have this length. Every record that a device sends pays for it, and four bytes
/// tell more sessions apart than a server can hold. An id is no secret, so need not be longer.
pub const CONNECTION_ID_BYTES: usize = 4;

pub type ConnectionId = [u8; CONNECTION_ID_BYTES];

const HANDSHAKE: u8 = 22;
/// The type of a record that bears an id (RFC 9146, 4).
const WITH_ID: u8 = 25;
/// A record's type, version, epoch and number. An id would come next, and then the length.
const BEFORE_ID: usize = 11;
const RECORD_HEADER_LEN: usize = BEFORE_ID + 2;

/// The random of a DTLS ClientHello. A new one from a known address means that the client has
/// started again (RFC 6347, 4.2.8).
pub fn dtls_client_random(datagram: &[u8]) -> Option<[u8; 32]> {
    const CLIENT_HELLO: u8 = 1;
    let (record, message) = datagram.split_at_checked(RECORD_HEADER_LEN)?;
    // The epoch and the fragment's offset are 0.
    match (record, message) {
        (
            [HANDSHAKE, _, _, 0, 0, ..],
            [CLIENT_HELLO, _, _, _, _, _, 0, 0, 0, _, _, _, _, _, random @ ..],
        ) => random.first_chunk().copied(),
        _ => None,
    }
}

/// The id in a client's datagram. Its Finished is the first record with one, and follows others.
pub fn dtls_connection_id(mut datagram: &[u8]) -> Option<ConnectionId> {
    loop {
        let (start, rest) = datagram.split_at_checked(BEFORE_ID)?;
        if start[0] == WITH_ID {
            return rest.first_chunk().copied();
        }
        let (len, rest) = rest.split_first_chunk()?;
        datagram = rest.get(usize::from(u16::from_be_bytes(*len))..)?;
    }
}
