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
const SLOTS: usize = 256;
const POWERS_OF_TEN: [f64; 16] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// So long that no byte-sized offset needs a bounds check.
type Window = [u8; LEAD + 256];

#[derive(Clone, Copy)]
struct Cell {
    start: u8,
    end: u8,
    /// For the last eight digits and the eight before: the bytes that follow the decimal sign, and
    /// those that move up by one to close its gap.
    masks: [[u64; 2]; 2],
    /// With the number's sign. Zero if the cell is no plain decimal.
    divisor: f64,
}

impl Cell {
    /// Stands for a column that the table lacks.
    const ZERO: Self = Self { start: 0, end: 0, masks: [[0; 2]; 2], divisor: 1.0 };

    fn new(row: &[u8], start: usize, end: usize, dialect: Dialect) -> Self {
        let mut cell = Self { start: start as u8, end: end as u8, divisor: 0.0, ..Self::ZERO };
        let text = &row[start..end];
        let (sign, unsigned) = text.strip_prefix(b"-").map_or((1.0, text), |rest| (-1.0, rest));
        let point = if dialect.decimal_comma { b',' } else { b'.' };
        let decimals = unsigned.iter().rev().position(|byte| *byte == point);
        let digits = unsigned.iter().filter(|byte| byte.is_ascii_digit()).count();
        if (1..=15).contains(&digits) && digits + usize::from(decimals.is_some()) == unsigned.len()
        {
            for place in 0..digits {
                let moves = decimals.is_some_and(|decimals| place >= decimals);
                cell.masks[place / 8][usize::from(moves)] |= 0x0f << (56 - place % 8 * 8);
            }
            cell.divisor = sign * POWERS_OF_TEN[decimals.unwrap_or(0)];
        }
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
        let [[stay, moved], [high_stay, high_moved]] = self.masks;
        let mut value = eight_digits(word(end - 8) & stay | word(end - 9) & moved);
        if high_stay | high_moved != 0 {
            value += 100_000_000
                * eight_digits(word(end - 16) & high_stay | word(end - 16) << 8 & high_moved);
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

#[derive(Clone)]
struct Shape {
    /// The least that each byte may be, and by how much it may exceed that.
    bounds: [[u8x16; 2]; REACH / 16],
    /// Up to and with the byte that ends the last cell.
    len: usize,
    cells: [Cell; 3],
}

impl Shape {
    #[inline(always)]
    fn fits(&self, window: &Window) -> bool {
        let (chunks, _) = window[LEAD..].as_chunks::<16>();
        let excess = |index: usize| {
            let [least, room] = self.bounds[index];
            (u8x16::from_array(chunks[index]) - least).saturating_sub(room)
        };
        let mut all = excess(0) | excess(1);
        if self.len > 32 {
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
    dialect: Dialect,
}

impl Shapes {
    pub fn new(columns: [usize; 3], width: usize, dialect: Dialect) -> Self {
        Self { slots: vec![None; SLOTS], columns, width, dialect }
    }

    /// Adds the three columns of each row from `at` on to `rows`, and returns where the first row
    /// begins that has no three numbers.
    pub fn read(&mut self, text: &[u8], mut at: usize, rows: &mut Vec<[f64; 3]>) -> usize {
        let window_at = |at: usize| text.get(at.checked_sub(LEAD)?..)?.first_chunk();
        let (dialect, has_third) = (self.dialect, self.columns[2] < self.width);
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
        let (mut digits, mut ends) = (0u64, 0u64);
        for (index, chunk) in window[LEAD..LEAD + REACH].as_chunks().0.iter().enumerate() {
            let bytes = u8x16::from_array(*chunk);
            let is = |byte| bytes.simd_eq(u8x16::splat(byte));
            let bits = |matches: u8x16| u64::from(matches.to_bitmask()) << (16 * index);
            let above_nine = (bytes - u8x16::splat(b'0')).saturating_sub(u8x16::splat(9));
            digits |= bits(above_nine.simd_eq(u8x16::ZERO));
            ends |= bits(is(self.dialect.separator) | is(b'\n') | is(b'\r'));
        }
        let last_end = (1..self.width).fold(ends, |ends, _| ends & ends.wrapping_sub(1));
        let len = std::num::NonZero::new(last_end)?.trailing_zeros() as usize + 1;
        let hash = (!digits & u64::MAX >> (64 - len)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> 56) as usize % SLOTS;
        if !self.slots[slot].as_ref().is_some_and(|shape| shape.fits(window)) {
            self.slots[slot] = self.learn(&window[LEAD..LEAD + len]);
        }
        self.slots[slot].as_ref()
    }

    fn learn(&self, row: &[u8]) -> Option<Shape> {
        let (_, body) = row.split_last()?;
        if body.iter().any(|byte| b"\r\n\"".contains(byte)) {
            return None;
        }
        let (mut cells, mut start) = ([Cell::ZERO; 3], 0);
        for (column, text) in body.split(|byte| *byte == self.dialect.separator).enumerate() {
            for role in (0..3).filter(|role| self.columns[*role] == column) {
                cells[role] = Cell::new(row, start, start + text.len(), self.dialect);
            }
            start += text.len() + 1;
        }
        let bound = |at: usize| match row.get(at) {
            Some(b'0'..=b'9') => [b'0', 9],
            Some(byte) => [*byte, 0],
            None => [0, u8::MAX],
        };
        let bounds = from_fn(|chunk| {
            [0, 1].map(|which| u8x16::from_array(from_fn(|at| bound(16 * chunk + at)[which])))
        });
        Some(Shape { bounds, len: row.len(), cells })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Config::default() })]

        #[test]
        fn rows_of_any_shape_give_what_the_standard_library_reads(
            rows in prop::collection::vec(["-?[0-9]{1,10}(\\.[0-9]{0,10})?(e-?[0-9])?", "-?[0-9]\\.[0-9]{14}|[0-9]{1,2}"], 1..60),
            ending in "(;x|;)?(\n|\r|\r\n)",
            decimal_comma: bool,
        ) {
            let lines: String = rows.iter().map(|[a, b]| format!("{a};ON;{b}{ending}")).collect();
            let lines = if decimal_comma { lines.replace('.', ",") } else { lines };
            let text = format!("{}{lines}{}", "9".repeat(LEAD), "x".repeat(256));
            let mut read = Vec::new();
            let mut shapes = Shapes::new([0, 2, usize::MAX], 3, Dialect { separator: b';', decimal_comma });
            prop_assert_eq!(shapes.read(text.as_bytes(), LEAD, &mut read), LEAD + lines.len());
            let parsed = |row: &[String; 2]| row.each_ref().map(|cell| cell.parse::<f64>().unwrap().to_bits());
            let read: Vec<_> = read.iter().map(|[a, b, _]| [a.to_bits(), b.to_bits()]).collect();
            prop_assert_eq!(read, rows.iter().map(parsed).collect::<Vec<_>>());
        }
    }
}
