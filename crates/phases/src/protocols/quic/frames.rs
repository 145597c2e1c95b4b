//! The frames in an opened QUIC packet (RFC 9000, section 19).

use wiretoll_capture::Cursor;

const PADDING: u64 = 0x00;
const PING: u64 = 0x01;
const ACK: u64 = 0x02;
const ACK_WITH_ECN: u64 = 0x03;
const RESET_STREAM: u64 = 0x04;
const STOP_SENDING: u64 = 0x05;
const CRYPTO: u64 = 0x06;
const NEW_TOKEN: u64 = 0x07;
const FIRST_STREAM: u64 = 0x08;
const LAST_STREAM: u64 = 0x0f;
const MAX_DATA: u64 = 0x10;
const MAX_STREAM_DATA: u64 = 0x11;
const MAX_STREAMS_BIDI: u64 = 0x12;
const MAX_STREAMS_UNI: u64 = 0x13;
const DATA_BLOCKED: u64 = 0x14;
const STREAM_DATA_BLOCKED: u64 = 0x15;
const STREAMS_BLOCKED_BIDI: u64 = 0x16;
const STREAMS_BLOCKED_UNI: u64 = 0x17;
const NEW_CONNECTION_ID: u64 = 0x18;
const RETIRE_CONNECTION_ID: u64 = 0x19;
const PATH_CHALLENGE: u64 = 0x1a;
const PATH_RESPONSE: u64 = 0x1b;
const TRANSPORT_CLOSE: u64 = 0x1c;
const APPLICATION_CLOSE: u64 = 0x1d;
const HANDSHAKE_DONE: u64 = 0x1e;

// Extensions.
const IMMEDIATE_ACK: u64 = 0x1f;
const DATAGRAM: u64 = 0x30;
const DATAGRAM_WITH_LENGTH: u64 = 0x31;
const ACK_FREQUENCY: u64 = 0xaf;
const TIMESTAMP: u64 = 0x2f5;

// In the type of a STREAM frame.
const HAS_OFFSET: u64 = 0x04;
const HAS_LENGTH: u64 = 0x02;

const RESET_TOKEN_LEN: usize = 16;

pub(super) enum Frame<'a> {
    Crypto {
        offset: u64,
        data: &'a [u8],
    },
    Stream {
        id: u64,
        offset: u64,
        len: u64,
    },
    /// RFC 9221's unreliable payload.
    Datagram(u64),
    NewId(&'a [u8]),
    Ack {
        largest: u64,
    },
    Ping,
    Close,
    Padding,
    Upkeep,
}

/// `None` at the end, and at a frame of an extension that we cannot step over.
pub(super) fn next<'a>(frames: &mut Cursor<'a>) -> Option<Frame<'a>> {
    let kind = frames.varint()?;
    Some(match kind {
        PADDING => {
            frames.take(frames.rest().iter().take_while(|byte| **byte == 0).count());
            Frame::Padding
        }
        PING => Frame::Ping,
        ACK | ACK_WITH_ECN => {
            let largest = frames.varint()?;
            let _delay = frames.varint()?;
            let later_ranges = frames.varint()?;
            let ecn_counts = if kind == ACK_WITH_ECN { 3 } else { 0 };
            skip_numbers(frames, 1 + 2 * later_ranges + ecn_counts)?;
            Frame::Ack { largest }
        }
        CRYPTO => Frame::Crypto { offset: frames.varint()?, data: sized(frames)? },
        FIRST_STREAM..=LAST_STREAM => {
            let id = frames.varint()?;
            let offset = if kind & HAS_OFFSET == 0 { 0 } else { frames.varint()? };
            let data = if kind & HAS_LENGTH == 0 { to_the_end(frames) } else { sized(frames)? };
            Frame::Stream { id, offset, len: data.len() as u64 }
        }
        TRANSPORT_CLOSE | APPLICATION_CLOSE => {
            let _error = frames.varint()?;
            if kind == TRANSPORT_CLOSE {
                let _frame_type = frames.varint()?;
            }
            let _reason = sized(frames)?;
            Frame::Close
        }
        NEW_CONNECTION_ID => {
            skip_numbers(frames, 2)?;
            let id = frames.vec8()?;
            frames.take(RESET_TOKEN_LEN)?;
            Frame::NewId(id)
        }
        DATAGRAM => Frame::Datagram(to_the_end(frames).len() as u64),
        DATAGRAM_WITH_LENGTH => Frame::Datagram(sized(frames)?.len() as u64),
        _ => {
            skip_upkeep(frames, kind)?;
            Frame::Upkeep
        }
    })
}

fn skip_upkeep(frames: &mut Cursor, kind: u64) -> Option<()> {
    const CHALLENGE_LEN: usize = 8;
    match kind {
        HANDSHAKE_DONE | IMMEDIATE_ACK => {}
        MAX_DATA | MAX_STREAMS_BIDI | MAX_STREAMS_UNI | DATA_BLOCKED | STREAMS_BLOCKED_BIDI
        | STREAMS_BLOCKED_UNI | RETIRE_CONNECTION_ID | TIMESTAMP => skip_numbers(frames, 1)?,
        STOP_SENDING | MAX_STREAM_DATA | STREAM_DATA_BLOCKED => skip_numbers(frames, 2)?,
        RESET_STREAM => skip_numbers(frames, 3)?,
        ACK_FREQUENCY => skip_numbers(frames, 4)?,
        NEW_TOKEN => {
            sized(frames)?;
        }
        PATH_CHALLENGE | PATH_RESPONSE => {
            frames.take(CHALLENGE_LEN)?;
        }
        _ => return None,
    }
    Some(())
}

fn skip_numbers(frames: &mut Cursor, count: u64) -> Option<()> {
    for _ in 0..count {
        frames.varint()?;
    }
    Some(())
}

fn sized<'a>(frames: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let len = frames.varint()?;
    frames.take(len.try_into().ok()?)
}

fn to_the_end<'a>(frames: &mut Cursor<'a>) -> &'a [u8] {
    frames.take_up_to(usize::MAX)
}
