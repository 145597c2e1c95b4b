//! Finds where TLS's records and HTTP/2's frames end.

/// Follows a stream of frames, each a header that gives the length of its payload.
pub struct Frames {
    header_len: usize,
    payload_len: fn(&[u8]) -> usize,
    header: Vec<u8>,
    /// The bytes to come before the next header.
    left: usize,
}

impl Frames {
    pub fn new(header_len: usize, payload_len: fn(&[u8]) -> usize) -> Self {
        Self { header_len, payload_len, header: Vec::new(), left: 0 }
    }

    /// The same, for a stream that begins with so many other bytes.
    pub fn after(self, preface_len: usize) -> Self {
        Self { left: preface_len, ..self }
    }

    /// Calls `ended` with the header of each frame that is now whole.
    pub fn feed(&mut self, mut bytes: &[u8], mut ended: impl FnMut(&[u8])) {
        while let [first, ..] = bytes {
            if self.left > 0 {
                let skipped = self.left.min(bytes.len());
                self.left -= skipped;
                bytes = &bytes[skipped..];
            } else {
                self.header.push(*first);
                bytes = &bytes[1..];
                if self.header.len() == self.header_len {
                    self.left = (self.payload_len)(&self.header);
                }
            }
            if self.left == 0 && self.header.len() == self.header_len {
                ended(&self.header);
                self.header.clear();
            }
        }
    }

    pub fn is_midway(&self) -> bool {
        self.left > 0 || !self.header.is_empty()
    }
}
