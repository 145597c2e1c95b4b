//! Finds TLS records in the two directions of a byte stream: from its start, after a cleartext
//! prelude such as STARTTLS, or again after bytes that the capture lacks.

use wiretoll_capture::{Nanos, View};

use super::record::{HEADER_LEN, Header, MAX_PLAINTEXT, Record, SSL_2_BODY_IN_HEADER};
use super::records::{Records, Service};
use super::{content, kind};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::prefetch::prefetch;
use crate::protocols::chunk::Chunk;
use crate::protocols::dialogue::Dialogue;
use crate::protocols::port;
use crate::shared::Shared;
use crate::{Dir, Doubt};

/// A stream that shows no TLS this far in is not searched further.
const SEARCH_BYTES: i64 = 64 << 10;
/// RFC 5246, section 6.2.3.
const MAX_RECORD_BYTES: usize = MAX_PLAINTEXT + 2048;
/// The first byte of every version from SSL 3.0 on.
const MAJOR: u8 = 3;
/// The first byte of an SSL 2.0 hello of up to 1 kB.
const LAST_SSL_2: u8 = content::SSL_2 | 0x03;

#[derive(Default)]
struct Half {
    /// The offset of the next byte.
    offset: i64,
    /// The offset of the first byte behind any wrapper.
    origin: i64,
    heard: Option<i64>,
    header: Header,
    header_len: usize,
    /// The next header is expected exactly here.
    in_step: bool,
    /// The current record's body: its length, what is left of it, and how much of it was seen.
    len: usize,
    remaining: usize,
    seen: usize,
    /// The body so far, if it is needed and spans chunks.
    body: Vec<u8>,
    keeps_body: bool,
    last_time: Nanos,
}

#[derive(Default)]
pub(crate) struct Stream {
    halves: [Half; 2],
    records: Option<Box<Records>>,
    saw_start: bool,
    ports: [u16; 2],
    /// When the transport began to close.
    closed: Option<Nanos>,
}

impl Stream {
    pub fn on_ports(ports: [u16; 2]) -> Self {
        Self { ports, ..Self::default() }
    }

    #[inline]
    pub fn prefetch(&self) {
        for half in &self.halves {
            prefetch(&half.offset);
            prefetch(&half.heard);
        }
        prefetch(&self.records);
    }

    pub fn starts_here(&mut self) {
        self.saw_start = true;
    }

    pub fn closes_at(&mut self, time: Nanos) {
        self.closed.get_or_insert(time);
    }

    /// Notes how much of the other direction the sender of the next bytes had received.
    #[inline]
    pub fn has_heard(&mut self, dir: Dir, offset: Option<i64>) {
        self.halves[dir].heard = offset;
    }

    /// The offset of the next byte.
    #[inline]
    pub fn offset(&self, dir: Dir) -> i64 {
        self.halves[dir].offset
    }

    /// Passes over bytes that stand before the stream proper.
    pub fn skip_wrapper(&mut self, dir: Dir, count: usize) {
        let half = &mut self.halves[dir];
        half.offset += count as i64;
        half.origin = half.offset;
    }

    /// A reader for the same bytes, in case they are not TLS.
    pub fn new_dialogue(&self) -> Dialogue {
        Dialogue::new(self.ports, self.saw_start)
    }

    pub fn is_tls(&self) -> bool {
        self.records.is_some()
    }

    #[inline]
    pub fn feed(
        &mut self,
        dir: Dir,
        chunk: Chunk,
        time: Nanos,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        self.halves[dir].last_time = time;
        let mut view = match chunk {
            Chunk::Seen(view) => view,
            Chunk::Lost(count) => return self.lose(dir, count, ledger, shared),
        };
        while view.len > 0 {
            let used = match self.halves[dir].remaining {
                0 => self.header(dir, view, ledger, shared),
                _ => self.body(dir, view, ledger, shared),
            };
            view = view.skip(used).unwrap_or_default();
        }
    }

    #[inline]
    fn body(&mut self, dir: Dir, view: View, ledger: &mut Ledger, shared: &mut Shared) -> usize {
        let half = &mut self.halves[dir];
        let part = view.limit(half.remaining);
        let is_entire = part.len == half.len;
        if half.keeps_body && !is_entire {
            half.body.reserve_exact(half.len - half.body.len().min(half.len));
            half.body.extend_from_slice(part.captured);
            half.keeps_body = part.is_whole();
        }
        half.seen += part.len;
        half.remaining -= part.len;
        half.offset += part.len as i64;
        if half.remaining == 0 {
            let entire = if is_entire { Some(part) } else { None };
            self.end_record(dir, entire, ledger, shared);
        }
        part.len
    }

    /// Reads on where a header is due, and returns how many bytes of `view` that used.
    fn header(&mut self, dir: Dir, view: View, ledger: &mut Ledger, shared: &mut Shared) -> usize {
        let half = &mut self.halves[dir];
        if self.records.is_none() && half.offset > SEARCH_BYTES {
            half.offset += view.len as i64;
            half.header_len = 0;
            return view.len;
        }
        let held = half.header_len;
        let more = &view.captured[..view.captured.len().min(HEADER_LEN - held)];
        half.header[held..held + more.len()].copy_from_slice(more);
        let is_complete = held + more.len() == HEADER_LEN;
        if !is_complete && view.is_whole() {
            half.header_len += more.len();
            half.offset += more.len() as i64;
            return more.len();
        }
        half.header_len = 0;
        let header = half.header;
        let start = half.offset - held as i64;
        if is_complete && let Some(len) = self.accept(dir, header, start) {
            self.begin_record(dir, len, more.len(), ledger, shared);
            return more.len();
        }
        // Held bytes are given up alone, since this chunk may itself start with a record.
        let skipped = if held > 0 { 0 } else { self.scan(view).unwrap_or(view.len) };
        self.unframed(dir, start, held + skipped, ledger);
        self.halves[dir].offset += skipped as i64;
        skipped
    }

    /// The body's length, if this is a record's header.
    fn accept(&self, dir: Dir, header: Header, start: i64) -> Option<usize> {
        let is_first = start == self.halves[dir].origin;
        if let [high @ content::SSL_2..=LAST_SSL_2, low, kind::CLIENT_HELLO, MAJOR, 0..=3] = header
            && is_first
        {
            let len = u16::from_be_bytes([high & !content::SSL_2, low]);
            return usize::from(len).checked_sub(SSL_2_BODY_IN_HEADER);
        }
        let len = plausible_len(&header)?;
        if len == 0 && !self.halves[dir].in_step {
            return None;
        }
        // After a cleartext prelude, TLS can only begin with a handshake.
        let follows_prelude = self.records.is_none() && self.saw_start && !is_first;
        if follows_prelude && header[0] != content::HANDSHAKE {
            return None;
        }
        Some(len)
    }

    /// Where in `view` the next record of application data seems to start.
    fn scan(&self, view: View) -> Option<usize> {
        if self.records.is_none() && self.saw_start {
            return None;
        }
        let bytes = view.captured;
        (1..bytes.len())
            .find(|&at| bytes[at] == content::APPLICATION_DATA && self.starts_record(&bytes[at..]))
    }

    /// Whether a header that was found by searching is borne out by what follows its record.
    fn starts_record(&self, bytes: &[u8]) -> bool {
        let Some(len) = plausible_len(bytes) else { return false };
        let is_ssl_3 = bytes[2] == 0;
        if len == 0 || is_ssl_3 {
            return false;
        }
        match bytes.get(HEADER_LEN + len..) {
            Some(next) => next.len() < HEADER_LEN || plausible_len(next).is_some(),
            None => self.records.is_some() || self.ports.iter().any(|it| port::TLS.contains(it)),
        }
    }

    fn begin_record(
        &mut self,
        dir: Dir,
        len: usize,
        header_part: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[dir];
        half.offset += header_part as i64;
        let records = self.records.get_or_insert_with(|| {
            let has_prelude = half.offset - half.origin > HEADER_LEN as i64;
            Box::new(Records::new(Service { ports: self.ports, has_prelude }))
        });
        half.len = len;
        half.remaining = len;
        half.seen = 0;
        half.in_step = true;
        half.keeps_body = records.needs_body(dir, half.header[0], &shared.keys.tls);
        half.body.clear();
        if len == 0 {
            self.end_record(dir, None, ledger, shared);
        }
    }

    /// `entire` is the body, if one chunk held all of it.
    fn end_record(
        &mut self,
        dir: Dir,
        entire: Option<View>,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[dir];
        let end = half.offset + std::mem::take(&mut half.remaining) as i64;
        let body = entire.unwrap_or(View::new(&half.body, half.len));
        let record = Record {
            dir,
            header: half.header,
            start: end - (HEADER_LEN + half.len) as i64,
            body,
            seen: half.seen,
            time: half.last_time,
            heard: half.heard,
        };
        if let Some(records) = &mut self.records {
            records.record(&record, ledger, shared);
        }
        // Thousands of closed flows linger, and must not each hold a record.
        half.body = Vec::new();
    }

    fn unframed(&mut self, dir: Dir, start: i64, count: usize, ledger: &mut Ledger) {
        self.halves[dir].in_step = false;
        if let Some(records) = &mut self.records {
            records.unframed(dir, start, count, ledger);
        }
    }

    fn lose(&mut self, dir: Dir, count: u64, ledger: &mut Ledger, shared: &mut Shared) {
        ledger.doubts.raise(Doubt::LostSegments);
        let half = &mut self.halves[dir];
        let within = count.min(half.remaining as u64);
        half.keeps_body = false;
        half.offset += within as i64;
        half.remaining -= within as usize;
        if within > 0 && half.remaining == 0 {
            self.end_record(dir, None, ledger, shared);
        }
        if count > within {
            let half = &mut self.halves[dir];
            let held = std::mem::take(&mut half.header_len);
            let start = half.offset - held as i64;
            half.offset += (count - within) as i64;
            self.unframed(dir, start, held, ledger);
        }
    }

    /// Ends the records that the capture cuts short.
    pub fn flush(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        for dir in 0..2 {
            if self.halves[dir].remaining > 0 {
                self.end_record(dir, None, ledger, shared);
            } else if self.records.is_some() {
                ledger.security(self.halves[dir].header_len as u64);
            }
        }
    }

    /// Returns the client's direction: the transport's `opener` if known, or else the hello's.
    pub fn finish(
        &mut self,
        opener: Option<Dir>,
        ledger: &mut Ledger,
        found: &mut Findings,
    ) -> Option<Dir> {
        let Some(records) = &mut self.records else { return opener };
        let client = records.finish(self.closed, ledger, found);
        if let Some(handshake) = &mut found.handshake
            && opener.is_some()
            && opener != client
        {
            handshake.swap_sides();
        }
        opener.or(client)
    }
}

pub(crate) fn starts_client_hello(bytes: &[u8]) -> bool {
    matches!(bytes, [content::HANDSHAKE, MAJOR, 0..=4, _, _, kind::CLIENT_HELLO, ..])
}

fn plausible_len(bytes: &[u8]) -> Option<usize> {
    let [content::CHANGE_CIPHER_SPEC..=content::HEARTBEAT, MAJOR, 0..=4, high, low, ..] = *bytes
    else {
        return None;
    };
    Some(usize::from(u16::from_be_bytes([high, low]))).filter(|len| *len <= MAX_RECORD_BYTES)
}
