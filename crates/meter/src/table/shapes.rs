//! A long table's rows differ in their digits, but hardly in where those stand. So each shape of
//! row is worked out once, and a row of a known shape is read without looking at single bytes.

use std::array::from_fn;

use wide::u8x16;

use super::blocks::line_len;
use super::cells::Dialect;

/// The cells that are read must end within this many bytes of a row's start.
const REACH: usize = 64;
/// Digits are read as words that end at a place in the row, and may begin before it.
const LEAD: usize = 16;
/// How many bytes are compared at once.
const LANES: usize = 16;
const SLOT_BITS: u32 = 8;
const SLOTS: usize = 1 << SLOT_BITS;
/// 2^64 over the golden ratio, which mixes every bit of a key into the top bits of a product.
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
/// A whole number of so many digits is exact in an `f64`.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
/// The bits of an ASCII digit that are its value.
const DIGIT_VALUE: u64 = 0x0f;

/// So long that no byte-sized offset needs a bounds check.
type Window = [u8; LEAD + 256];

/// Picks eight digits out of a row's bytes.
#[derive(Clone, Copy)]
struct Masks {
    /// The digits that follow the decimal sign.
    stay: u64,
    /// Those that move up by one byte to close its gap.
    moved: u64,
}

#[derive(Clone, Copy)]
struct Cell {
    start: u8,
    end: u8,
    /// For the last eight digits.
    low: Masks,
    /// For the eight before.
    high: Masks,
    /// With the number's sign. Zero if the cell is no plain decimal.
    divisor: f64,
}

impl Cell {
    /// Stands for a column that the table lacks.
    const ZERO: Self = {
        let no_digits = Masks { stay: 0, moved: 0 };
        Self { start: 0, end: 0, low: no_digits, high: no_digits, divisor: 1.0 }
    };

    fn new(row: &[u8], start: usize, end: usize, dialect: Dialect) -> Self {
        let mut cell = Self { start: start as u8, end: end as u8, divisor: 0.0, ..Self::ZERO };
        let text = &row[start..end];
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let decimals = unsigned.iter().rev().position(|byte| Some(*byte) == dialect.decimal_sign());
        let digits = unsigned.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_plain = digits + usize::from(decimals.is_some()) == unsigned.len();
        if !is_plain || !(1..=EXACT_DIGITS).contains(&digits) {
            return cell;
        }
        // Places count from the last digit, which is a word's top byte.
        for place in 0..digits {
            let masks = if place < 8 { &mut cell.low } else { &mut cell.high };
            let digit = DIGIT_VALUE << (8 * (7 - place % 8));
            if decimals.is_some_and(|decimals| place >= decimals) {
                masks.moved |= digit;
            } else {
                masks.stay |= digit;
            }
        }
        let sign = if text.starts_with(b"-") { -1.0 } else { 1.0 };
        cell.divisor = sign * POWERS_OF_TEN[decimals.unwrap_or(0)];
        cell
    }

    #[inline(always)]
    fn number(&self, window: &Window, dialect: Dialect) -> Option<f64> {
        let end = LEAD + usize::from(self.end);
        if self.divisor == 0.0 {
            return any_number(&window[LEAD + usize::from(self.start)..end], dialect);
        }
        let word =
            |at: usize| window[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let Self { low, high, .. } = self;
        let mut value = eight_digits((word(end - 8) & low.stay) | (word(end - 9) & low.moved));
        if high.stay | high.moved != 0 {
            let bytes = word(end - 16);
            value += 100_000_000 * eight_digits((bytes & high.stay) | ((bytes << 8) & high.moved));
        }
        // Both are exact, so that their quotient is rounded as the text would be.
        Some(value as i64 as f64 / self.divisor)
    }
}

#[cold]
fn any_number(cell: &[u8], dialect: Dialect) -> Option<f64> {
    dialect.number(cell.trim_ascii())
}

/// Joins a word's bytes, each a digit's value, into pairs, fours and the whole.
#[inline(always)]
fn eight_digits(ones: u64) -> u64 {
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// What some neighbouring bytes of a row may be.
#[derive(Clone, Copy)]
struct Bounds {
    least: u8x16,
    /// By how much each may exceed its least.
    room: u8x16,
}

impl Bounds {
    /// A digit may be any digit, another byte only itself, and what follows the row anything.
    fn like(row: &[u8], from: usize) -> Self {
        let mut least = [0; LANES];
        let mut room = [u8::MAX; LANES];
        for (lane, byte) in row.iter().skip(from).take(LANES).enumerate() {
            least[lane] = if byte.is_ascii_digit() { b'0' } else { *byte };
            room[lane] = if byte.is_ascii_digit() { 9 } else { 0 };
        }
        Self { least: u8x16::from_array(least), room: u8x16::from_array(room) }
    }
}

#[derive(Clone)]
struct Shape {
    bounds: [Bounds; REACH / LANES],
    /// Up to and with the byte that ends the last cell.
    len: usize,
    cells: [Cell; 3],
}

impl Shape {
    #[inline(always)]
    fn fits(&self, window: &Window) -> bool {
        let (chunks, _) = window[LEAD..].as_chunks::<LANES>();
        let excess = |index: usize| {
            let Bounds { least, room } = self.bounds[index];
            (u8x16::from_array(chunks[index]) - least).saturating_sub(room)
        };
        let mut all = excess(0) | excess(1);
        if self.len > 2 * LANES {
            all |= excess(2) | excess(3);
        }
        all.simd_eq(u8x16::ZERO).all()
    }
}

pub(super) struct Shapes {
    /// Found by a hash of where a row has no digits. A newcomer replaces what was there.
    slots: Vec<Option<Shape>>,
    columns: [usize; 3],
    /// How many cells are needed for those columns.
    width: usize,
    /// A row with more cells is not plain.
    ends_at_width: bool,
    dialect: Dialect,
}

impl Shapes {
    pub fn new(columns: [usize; 3], width: usize, ends_at_width: bool, dialect: Dialect) -> Self {
        Self { slots: vec![None; SLOTS], columns, width, ends_at_width, dialect }
    }

    /// Adds the three columns of each row from `at` on to `rows`, and returns where the first row
    /// begins that has no three numbers.
    pub fn read(&mut self, text: &[u8], mut at: usize, rows: &mut Vec<[f64; 3]>) -> usize {
        let window_at = |at: usize| text.get(at.checked_sub(LEAD)?..)?.first_chunk();
        let dialect = self.dialect;
        let has_third = self.columns[2] < self.width;
        while let Some(shape) = window_at(at).and_then(|window| self.find(window)) {
            while let Some(window) = window_at(at).filter(|window| shape.fits(window)) {
                let [first, second, third] = &shape.cells;
                let (Some(first), Some(second), Some(third)) = (
                    first.number(window, dialect),
                    second.number(window, dialect),
                    if has_third { third.number(window, dialect) } else { Some(0.0) },
                ) else {
                    return at;
                };
                rows.push([first, second, third]);
                at += shape.len - 1;
                at += match text[at..] {
                    [b'\n', ..] => 1,
                    [b'\r', b'\n', ..] => 2,
                    _ => line_len(&text[at..]),
                };
            }
        }
        at
    }

    #[inline(never)]
    fn find(&mut self, window: &Window) -> Option<&Shape> {
        // A bit for each byte that is a digit, and for each that ends a cell.
        let mut digits = 0u64;
        let mut ends = 0u64;
        let (chunks, _) = window[LEAD..LEAD + REACH].as_chunks::<LANES>();
        for (index, chunk) in chunks.iter().enumerate() {
            let bytes = u8x16::from_array(*chunk);
            let is = |byte| bytes.simd_eq(u8x16::splat(byte));
            let bits = |matches: u8x16| u64::from(matches.to_bitmask()) << (LANES * index);
            let above_nine = (bytes - u8x16::splat(b'0')).saturating_sub(u8x16::splat(9));
            digits |= bits(above_nine.simd_eq(u8x16::ZERO));
            ends |= bits(is(self.dialect.separator) | is(b'\n') | is(b'\r'));
        }
        // Clearing the lowest bit passes one cell.
        for _ in 1..self.width {
            ends &= ends.wrapping_sub(1);
        }
        if ends == 0 {
            return None;
        }
        let len = ends.trailing_zeros() as usize + 1;
        let within_row = u64::MAX >> (REACH - len);
        let hash = (!digits & within_row).wrapping_mul(HASH_FACTOR);
        let slot = (hash >> (u64::BITS - SLOT_BITS)) as usize;
        if !self.slots[slot].as_ref().is_some_and(|shape| shape.fits(window)) {
            self.slots[slot] = self.learn(&window[LEAD..LEAD + len]);
        }
        self.slots[slot].as_ref()
    }

    fn learn(&self, row: &[u8]) -> Option<Shape> {
        let (end, body) = row.split_last()?;
        if self.ends_at_width && *end == self.dialect.separator {
            return None;
        }
        if body.iter().any(|byte| b"\r\n\"".contains(byte)) {
            return None;
        }
        let mut cells = [Cell::ZERO; 3];
        let mut start = 0;
        for (column, text) in body.split(|byte| *byte == self.dialect.separator).enumerate() {
            for (cell, wanted) in cells.iter_mut().zip(self.columns) {
                if column == wanted {
                    *cell = Cell::new(row, start, start + text.len(), self.dialect);
                }
            }
            start += text.len() + 1;
        }
        let bounds = from_fn(|chunk| Bounds::like(row, LANES * chunk));
        Some(Shape { bounds, len: row.len(), cells })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::table::cells::Decimal;

    const ANY_NUMBER: &str = "-?[0-9]{1,10}(\\.[0-9]{0,10})?(e-?[0-9])?";
    const LONG_OR_SHORT: &str = "-?[0-9]\\.[0-9]{14}|[0-9]{1,2}";

    fn config() -> Config {
        let rng_seed = RngSeed::Fixed(1);
        Config { rng_seed, failure_persistence: None, cases: 1000, ..Config::default() }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn rows_of_any_shape_give_what_the_standard_library_reads(
            rows in prop::collection::vec([ANY_NUMBER, LONG_OR_SHORT], 1..60),
            ending in "(;x|;)?(\n|\r|\r\n)",
            decimal_comma: bool,
        ) {
            let lines: String = rows.iter().map(|[a, b]| format!("{a};ON;{b}{ending}")).collect();
            let lines = if decimal_comma { lines.replace('.', ",") } else { lines };
            let text = format!("{}{lines}{}", "9".repeat(LEAD), "x".repeat(256));
            let mut read = Vec::new();
            let decimal = if decimal_comma { Decimal::Comma } else { Decimal::Point };
            let dialect = Dialect { separator: b';', decimal };
            let mut shapes = Shapes::new([0, 2, usize::MAX], 3, false, dialect);
            prop_assert_eq!(shapes.read(text.as_bytes(), LEAD, &mut read), LEAD + lines.len());

            let bits = |cell: &String| cell.parse::<f64>().unwrap().to_bits();
            let parsed: Vec<_> = rows.iter().map(|[a, b]| [bits(a), bits(b)]).collect();
            let read: Vec<_> = read.iter().map(|[a, b, _]| [a.to_bits(), b.to_bits()]).collect();
            prop_assert_eq!(read, parsed);
        }
    }
}
