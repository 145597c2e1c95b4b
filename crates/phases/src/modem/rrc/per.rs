//! ASN.1's unaligned packed encoding (ITU-T X.691), as far as RRC uses it.
//!
//! A value has no tag and seldom a length. To reach a field, all before it must be passed over by
//! their types. Each method returns `None` at the end of the bits, or at a value that the type
//! does not have.

/// What decides how many bits a value takes.
#[derive(Clone, Copy)]
pub enum Type {
    /// An enumeration or a bounded integer with this many values.
    Values(u32),
    /// An enumeration that later releases may extend.
    OpenValues(u32),
    Bits(usize),
    /// A string of bytes of any length.
    Bytes,
    /// From so many to so many elements.
    List(u32, u32, &'static Type),
    Sequence(&'static [Type]),
    /// One that later releases may extend.
    OpenSequence(&'static [Type]),
    /// A field of a sequence that may be left out, or that has a default.
    Optional(&'static Type),
    Choice(&'static [Type]),
    OpenChoice(&'static [Type]),
}

pub const NULL: Type = Type::Values(1);
pub const BOOLEAN: Type = Type::Values(2);

pub const fn integer(least: i32, most: i32) -> Type {
    Type::Values((most - least + 1) as u32)
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    /// In bits, like `end`.
    at: usize,
    end: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, end: 8 * bytes.len() }
    }

    /// The next `count` bits, as a reader of their own.
    fn take(&mut self, count: usize) -> Option<Self> {
        if count > self.end - self.at {
            return None;
        }
        let part = Self { end: self.at + count, ..*self };
        self.at += count;
        Some(part)
    }

    fn bits(&mut self, count: usize) -> Option<u32> {
        let part = self.take(count)?;
        let bit = |at: usize| u32::from(self.bytes[at / 8] >> (7 - at % 8) & 1);
        Some((part.at..part.end).fold(0, |value, at| value << 1 | bit(at)))
    }

    pub fn flag(&mut self) -> Option<bool> {
        Some(self.bits(1)? == 1)
    }

    /// Which of a sequence's optional fields are there.
    pub fn flags<const COUNT: usize>(&mut self) -> Option<[bool; COUNT]> {
        let mut flags = [false; COUNT];
        for flag in &mut flags {
            *flag = self.flag()?;
        }
        Some(flags)
    }

    /// One of `count` values or alternatives, in the fewest bits that hold them all.
    pub fn index(&mut self, count: u32) -> Option<u32> {
        let width = count.next_power_of_two().ilog2();
        self.bits(width as usize).filter(|index| *index < count)
    }

    /// The entry of `known` for one of `count` values. Those after the known ones are spare.
    pub fn pick<T: Copy>(&mut self, count: u32, known: &[T]) -> Option<T> {
        known.get(self.index(count)? as usize).copied()
    }

    /// A number that is usually small (11.6). RRC has none that is not.
    fn small_number(&mut self) -> Option<u32> {
        if self.flag()? { None } else { self.bits(6) }
    }

    /// Bytes behind their count (11.9). No RRC message is long enough to come in fragments.
    fn counted_bytes(&mut self) -> Option<Self> {
        let count = if !self.flag()? {
            self.bits(7)?
        } else if !self.flag()? {
            self.bits(14)?
        } else {
            return None;
        };
        self.take(8 * count as usize)
    }

    /// What later releases have added to a sequence, in their order (19.7). Each addition has a
    /// length, so that one which is not known can be passed over.
    pub fn additions(&mut self) -> Option<Vec<Option<Self>>> {
        let count = self.small_number()? as usize + 1;
        let mut present = self.take(count)?;
        let mut additions = Vec::with_capacity(count);
        while let Some(is_present) = present.flag() {
            additions.push(if is_present { Some(self.counted_bytes()?) } else { None });
        }
        Some(additions)
    }

    pub fn skip_if(&mut self, is_present: bool, kind: &Type) -> Option<()> {
        if is_present { self.skip(kind) } else { Some(()) }
    }

    pub fn skip(&mut self, kind: &Type) -> Option<()> {
        match *kind {
            Type::Values(count) => {
                self.index(count)?;
            }
            Type::OpenValues(count) => {
                let is_added = self.flag()?;
                if is_added {
                    self.small_number()?
                } else {
                    self.index(count)?
                };
            }
            Type::Bits(count) => {
                self.take(count)?;
            }
            Type::Bytes => {
                self.counted_bytes()?;
            }
            Type::List(least, most, element) => {
                for _ in 0..least + self.index(most - least + 1)? {
                    self.skip(element)?;
                }
            }
            Type::Sequence(fields) => self.skip_fields(fields)?,
            Type::OpenSequence(fields) => {
                let has_additions = self.flag()?;
                self.skip_fields(fields)?;
                if has_additions {
                    self.additions()?;
                }
            }
            Type::Optional(inner) => self.skip(inner)?,
            Type::Choice(alternatives) => {
                let index = self.index(alternatives.len() as u32)?;
                self.skip(&alternatives[index as usize])?;
            }
            Type::OpenChoice(alternatives) => {
                let is_added = self.flag()?;
                if is_added {
                    self.small_number()?;
                    self.counted_bytes()?;
                } else {
                    self.skip(&Type::Choice(alternatives))?;
                }
            }
        }
        Some(())
    }

    fn skip_fields(&mut self, fields: &[Type]) -> Option<()> {
        let is_optional = |field: &Type| matches!(field, Type::Optional(_));
        let mut present = self.take(fields.iter().filter(|field| is_optional(field)).count())?;
        for field in fields {
            if !is_optional(field) || present.flag()? {
                self.skip(field)?;
            }
        }
        Some(())
    }
}
