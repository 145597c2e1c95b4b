//! One signal's samples, or its summaries, a chunk at a time.

use super::chunks::{self, Chunk, Chunks, field};
use super::signals::{self, Signal};
use crate::error::Problem;

const COUNT_AT: usize = 8;
const ENTRIES_AT: usize = 16;
/// In a chunk's `meta`.
const FIRST_LEVEL: u16 = 0x1000;
/// A mean, and then a deviation, a least and a greatest value.
const SUMMARY_BYTES: usize = 16;
/// No recording reaches it, and sums of such numbers cannot overflow.
const LARGEST_ID: i64 = 1 << 60;

pub(super) struct Track<'a> {
    chunks: Chunks<'a>,
    tag: u8,
    meta: u16,
    data_type: u32,
    /// How many samples each entry stands for.
    stride: i64,
    /// The latest chunk's entries, and the number of its first sample.
    pub entries: Vec<f64>,
    pub first_id: i64,
    has_ended: bool,
}

impl<'a> Track<'a> {
    pub fn of_samples(chunks: &Chunks<'a>, signal: &Signal) -> Self {
        Self {
            chunks: chunks.clone(),
            tag: chunks::SAMPLES,
            meta: signal.id,
            data_type: signal.data_type,
            stride: 1,
            entries: Vec::new(),
            first_id: -LARGEST_ID,
            has_ended: false,
        }
    }

    /// Its finest summaries' means.
    pub fn of_means(chunks: &Chunks<'a>, signal: &Signal) -> Self {
        Self {
            tag: chunks::SUMMARY,
            meta: FIRST_LEVEL | signal.id,
            stride: signal.samples_per_summary.max(1).into(),
            ..Self::of_samples(chunks, signal)
        }
    }

    /// The number of the sample that follows the latest chunk.
    pub fn end_id(&self) -> i64 {
        self.first_id + self.stride * self.entries.len() as i64
    }

    /// Takes the next chunk, and returns whether there was one.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        while !self.has_ended {
            match self.chunks.next()? {
                Some(chunk) if chunk.tag == self.tag && chunk.meta == self.meta => {
                    self.take(chunk)?;
                    return Ok(true);
                }
                Some(_) => {}
                None => self.has_ended = true,
            }
        }
        Ok(false)
    }

    /// `None` where it has none. The numbers that are asked for must not decrease.
    #[inline]
    pub fn value_at(&mut self, id: i64) -> Result<Option<f64>, Problem> {
        while id >= self.end_id() {
            if !self.advance()? {
                return Ok(None);
            }
        }
        if id < self.first_id {
            return Ok(None);
        }
        let place =
            if self.stride == 1 { id - self.first_id } else { (id - self.first_id) / self.stride };
        Ok(Some(self.entries[place as usize]).filter(|value| !value.is_nan()))
    }

    fn take(&mut self, chunk: Chunk) -> Result<(), Problem> {
        let payload = self.chunks.payload(chunk)?;
        let (Some(first_id), Some(count), Some(bytes)) =
            (field(&payload, 0), field(&payload, COUNT_AT), payload.get(ENTRIES_AT..))
        else {
            return Err(chunk.damaged("a chunk is too short"));
        };
        let first_id = i64::from_le_bytes(first_id);
        if !(self.end_id()..LARGEST_ID).contains(&first_id) {
            return Err(chunk.damaged("its samples are out of order"));
        }
        let count = u32::from_le_bytes(count) as usize;
        self.first_id = first_id;
        self.decode(bytes, count);
        if self.entries.len() < count {
            return Err(chunk.damaged("a chunk has fewer samples than it says"));
        }
        Ok(())
    }

    fn decode(&mut self, bytes: &[u8], count: usize) {
        /// As many as the longest chunk holds of floats. Single bits would be 32 times as many.
        const MAX_ENTRIES: usize = 16 << 20;
        let count = count.min(MAX_ENTRIES);
        let single =
            |bytes: &[u8]| f64::from(f32::from_le_bytes(field(bytes, 0).unwrap_or_default()));
        let entries = &mut self.entries;
        entries.clear();
        if self.tag == chunks::SUMMARY {
            entries.extend(bytes.chunks_exact(SUMMARY_BYTES).take(count).map(single));
        } else if self.data_type == signals::F32 {
            entries.extend(bytes.chunks_exact(size_of::<f32>()).take(count).map(single));
        } else if self.data_type == signals::F64 {
            entries
                .extend(bytes.as_chunks().0.iter().take(count).map(|it| f64::from_le_bytes(*it)));
        } else if self.data_type == signals::BIT {
            let bits = bytes.iter().flat_map(|byte| (0..u8::BITS).map(move |bit| byte >> bit & 1));
            entries.extend(bits.take(count).map(f64::from));
        }
    }
}
