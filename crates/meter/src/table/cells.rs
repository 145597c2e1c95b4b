//! Splits a line into cells and reads their numbers, without allocating.

use super::separator::MAX_COLUMNS;

/// Stands for commas that are in turn a decimal sign and a separator. No text has it.
pub(super) const EVERY_SECOND_COMMA: u8 = 1;
pub(super) const DIGITS_IN_GROUP: usize = 3;
const LONGEST_NUMBER: usize = 64;
const TYPOGRAPHIC_MINUS: &[u8] = "\u{2212}".as_bytes();
/// What groups digits under either decimal sign: spaces, apostrophes, and Latin-1's no-break
/// space, which a table's rows keep undecoded.
const GROUP_MARKS: [&[u8]; 6] =
    [b" ", "\u{a0}".as_bytes(), "\u{202f}".as_bytes(), b"'", "\u{2019}".as_bytes(), b"\xa0"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decimal {
    Point,
    Comma,
    /// No number has had either so far.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    /// A space stands for any run of blanks.
    pub separator: u8,
    pub decimal: Decimal,
}

impl Dialect {
    #[inline]
    fn separates(self, byte: u8) -> bool {
        byte == self.separator || (self.separator == b' ' && byte == b'\t')
    }

    #[inline]
    fn pads(self, byte: u8) -> bool {
        byte == b' ' || (self.separator == b' ' && byte == b'\t')
    }

    /// `None` while a number with either sign may be ambiguous.
    #[inline]
    pub fn decimal_sign(self) -> Option<u8> {
        match self.decimal {
            Decimal::Comma => Some(b','),
            Decimal::Open if self.separator == b';' => None,
            Decimal::Point | Decimal::Open => Some(b'.'),
        }
    }

    /// Where the first cell of `text` ends, unless that is its last.
    #[inline]
    fn separator_in(self, text: &[u8]) -> Option<usize> {
        if self.separator == EVERY_SECOND_COMMA {
            return memchr::memchr_iter(b',', text).nth(1);
        }
        text.iter().position(|byte| self.separates(*byte))
    }

    pub fn split(self, line: &str) -> Vec<String> {
        let cells = self.cells(line.trim_end().as_bytes()).take(MAX_COLUMNS);
        cells.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
    }

    /// Cells come without their quotes and padding.
    #[inline]
    pub fn cells(self, line: &[u8]) -> impl Iterator<Item = &[u8]> {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let padded = rest?;
            let padding = padded.iter().take_while(|byte| self.pads(**byte)).count();
            let text = &padded[padding..];
            let quoted = quoted_len(text);
            let unquoted = self.separator_in(&text[quoted..]);
            let end = unquoted.map_or(text.len(), |len| quoted + len);
            rest = text.get(end + 1..);
            let cell = if quoted > 0 { &text[1..quoted - 1] } else { &text[..end] };
            Some(cell.trim_ascii())
        })
    }

    #[inline]
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        let has_points = self.decimal_sign() == Some(b'.');
        let plain = if has_points { fast_float2::parse::<f64, _>(cell).ok() } else { None };
        plain.or_else(|| self.decorated(cell)).filter(|number| number.is_finite())
    }

    /// Whether it has a sign whose meaning is still open.
    fn is_undecided(self, cell: &[u8]) -> bool {
        cell.contains(&b',') || (self.decimal_sign().is_none() && cell.contains(&b'.'))
    }

    /// A number with a decimal comma, grouped digits, a typographic minus or NumPy's wrapping.
    fn decorated(self, cell: &[u8]) -> Option<f64> {
        if self.decimal == Decimal::Open && self.is_undecided(cell) {
            return None;
        }
        let wrapped = cell.strip_prefix(b"np.float64(").and_then(|inner| inner.strip_suffix(b")"));
        let mut rest = wrapped.unwrap_or(cell);
        let mut plain = [0; LONGEST_NUMBER];
        let mut len = 0;
        while let [first, after_first @ ..] = rest {
            let mut byte = *first;
            if byte.is_ascii_digit() {
                rest = after_first;
            } else if let Some(group) = self.after_grouping(&plain[..len], rest) {
                rest = group;
                continue;
            } else if let Some(after_minus) = rest.strip_prefix(TYPOGRAPHIC_MINUS) {
                byte = b'-';
                rest = after_minus;
            } else {
                if byte == b',' && self.decimal == Decimal::Comma {
                    byte = b'.';
                }
                rest = after_first;
            }
            *plain.get_mut(len)? = byte;
            len += 1;
        }
        fast_float2::parse(&plain[..len]).ok()
    }

    /// What follows the sign at the start of `rest`, if that sign only groups digits.
    fn after_grouping<'a>(self, before: &[u8], rest: &'a [u8]) -> Option<&'a [u8]> {
        let other_sign = if self.decimal == Decimal::Comma { b'.' } else { b',' };
        let after = match rest {
            [sign, after @ ..] if *sign == other_sign && before != b"0" => after,
            _ => GROUP_MARKS.iter().find_map(|mark| rest.strip_prefix(*mark))?,
        };
        let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if digits == DIGITS_IN_GROUP && !before.is_empty() { Some(after) } else { None }
    }
}

/// With both quotes, or zero if the text does not begin with a quoted part.
#[inline]
fn quoted_len(text: &[u8]) -> usize {
    let [b'"', inner @ ..] = text else { return 0 };
    inner.iter().position(|byte| *byte == b'"').map_or(0, |len| len + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_their_writers_meant() {
        let [point, comma] =
            [Decimal::Point, Decimal::Comma].map(|decimal| Dialect { separator: b';', decimal });
        for (dialect, text, number) in [
            (point, "-00.0782", Some(-0.0782)),
            (point, "+402.01E-06", Some(402.01e-6)),
            (point, "1,234.5", Some(1234.5)),
            (point, "1,5", None),
            (point, "np.float64(2.5)", Some(2.5)),
            (point, "NaN", None),
            (comma, "1.234,5", Some(1234.5)),
            (comma, "\u{2212}1\u{a0}234,5", Some(-1234.5)),
            (comma, "0.125", Some(0.125)),
        ] {
            assert_eq!(dialect.number(text.as_bytes()), number, "{text}");
        }
        assert_eq!(point.cells(b" 1 ;\"a;b\";").collect::<Vec<_>>(), [&b"1"[..], b"a;b", b""]);
    }
}
