//! The frames in an opened QUIC packet (RFC 9000, section 19).

use wiretoll_capture::Cursor;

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
    Ping,
    Close,
    HandshakeDone,
    /// Padding and acknowledgements, which ask for no reply.
    Passive,
    Upkeep,
}

/// `None` at the end, and at a frame of an extension that we cannot step over.
pub(super) fn next<'a>(frames: &mut Cursor<'a>) -> Option<Frame<'a>> {
    let kind = frames.varint()?;
    Some(match kind {
        0x00 => {
            frames.take(frames.0.iter().take_while(|byte| **byte == 0).count());
            Frame::Passive
        }
        0x01 => Frame::Ping,
        0x02 | 0x03 => {
            skip(frames, 2)?;
            let ranges = frames.varint()?;
            skip(frames, 1 + 2 * ranges + 3 * (kind & 1))?;
            Frame::Passive
        }
        0x06 => Frame::Crypto { offset: frames.varint()?, data: sized(frames)? },
        0x08..=0x0f => {
            let id = frames.varint()?;
            let offset = if kind & 0x04 == 0 { 0 } else { frames.varint()? };
            let data = if kind & 0x02 == 0 { frames.take(frames.0.len())? } else { sized(frames)? };
            Frame::Stream { id, offset, len: data.len() as u64 }
        }
        0x1c | 0x1d => {
            skip(frames, if kind == 0x1c { 2 } else { 1 })?;
            sized(frames)?;
            Frame::Close
        }
        0x1e => Frame::HandshakeDone,
        0x30 => Frame::Datagram(frames.take(frames.0.len())?.len() as u64),
        0x31 => Frame::Datagram(sized(frames)?.len() as u64),
        _ => {
            match kind {
                0x1f => Some(()),
                0x10 | 0x12..=0x14 | 0x16 | 0x17 | 0x19 | 0x2f5 => skip(frames, 1),
                0x05 | 0x11 | 0x15 => skip(frames, 2),
                0x04 => skip(frames, 3),
                0xaf => skip(frames, 4),
                0x07 => sized(frames).map(drop),
                0x18 => skip(frames, 2)
                    .and_then(|()| frames.vec8())
                    .and_then(|_| frames.take(16))
                    .map(drop),
                0x1a | 0x1b => frames.take(8).map(drop),
                _ => None,
            }?;
            Frame::Upkeep
        }
    })
}

fn skip(frames: &mut Cursor, numbers: u64) -> Option<()> {
    (0..numbers).try_for_each(|_| frames.varint().map(drop))
}

fn sized<'a>(frames: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let len = frames.varint()?;
    frames.take(len.try_into().ok()?)
}
