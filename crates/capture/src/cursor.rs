//! Bounds-checked views over borrowed bytes.

/// Part of a frame, of which a short snap length may have kept only the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct View<'a> {
    /// What the file holds: at most `len` bytes.
    pub captured: &'a [u8],
    /// The length on the wire.
    pub len: usize,
}

impl<'a> View<'a> {
    #[inline]
    pub fn new(captured: &'a [u8], len: usize) -> Self {
        Self { captured: &captured[..captured.len().min(len)], len }
    }

    #[inline]
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { captured: bytes, len: bytes.len() }
    }

    /// What follows a header of `count` bytes, or `None` if the wire did not carry that many.
    #[inline]
    pub fn skip(self, count: usize) -> Option<Self> {
        Some(Self {
            captured: self.captured.get(count..).unwrap_or(&[]),
            len: self.len.checked_sub(count)?,
        })
    }

    /// The first `count` bytes at most.
    #[inline]
    pub fn limit(self, count: usize) -> Self {
        Self::new(self.captured, self.len.min(count))
    }

    #[inline]
    pub fn is_whole(self) -> bool {
        self.captured.len() == self.len
    }

    #[inline]
    pub fn cursor(self) -> Cursor<'a> {
        Cursor(self.captured)
    }

    /// How many bytes a cursor over this view has passed.
    #[inline]
    pub fn offset_of(self, cursor: Cursor) -> usize {
        self.captured.len() - cursor.rest().len()
    }
}

/// Reads fields off the front of a slice. Numbers are big-endian unless named `_le`.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What has not been read yet.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Up to `count` bytes, for a field that the capture may have cut.
    #[inline]
    pub fn take_up_to(&mut self, count: usize) -> &'a [u8] {
        self.take(count.min(self.0.len())).unwrap_or(&[])
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u24(&mut self) -> Option<u32> {
        self.array().map(|[a, b, c]| u32::from_be_bytes([0, a, b, c]))
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    #[inline]
    pub fn u16_le(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32_le(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A field behind its one-byte length.
    #[inline]
    pub fn vec8(&mut self) -> Option<&'a [u8]> {
        let len = self.u8()?;
        self.take(len.into())
    }

    #[inline]
    pub fn vec16(&mut self) -> Option<&'a [u8]> {
        let len = self.u16()?;
        self.take(len.into())
    }

    #[inline]
    pub fn vec24(&mut self) -> Option<&'a [u8]> {
        let len = self.u24()?;
        self.take(len as usize)
    }

    /// QUIC's variable-length integer (RFC 9000, section 16).
    pub fn varint(&mut self) -> Option<u64> {
        const VALUE_BITS: u8 = 0x3f;
        let first = self.u8()?;
        // The top two bits are the logarithm of the length.
        let len = 1 << (first >> 6);
        let mut value = u64::from(first & VALUE_BITS);
        for byte in self.take(len - 1)? {
            value = value << 8 | u64::from(*byte);
        }
        Some(value)
    }
}
