//! Splits a line into cells and reads their numbers, without allocating.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Dialect {
    /// A space stands for any run of blanks.
    pub separator: u8,
    pub decimal_comma: bool,
}

impl Dialect {
    /// Cells come without their quotes and padding.
    #[inline]
    pub fn cells(self, line: &[u8]) -> impl Iterator<Item = &[u8]> {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let text = rest?;
            let text = &text[text
                .iter()
                .take_while(|byte| **byte == b' ' || (self.separator == b' ' && **byte == b'\t'))
                .count()..];
            let quoted = if text.first() == Some(&b'"') {
                text[1..].iter().position(|byte| *byte == b'"').map_or(0, |end| end + 2)
            } else {
                0
            };
            let is_end =
                |byte: &u8| *byte == self.separator || (self.separator == b' ' && *byte == b'\t');
            let end = text[quoted..].iter().position(is_end).map(|end| quoted + end);
            rest = end.map(|end| &text[end + 1..]);
            Some(
                if quoted > 0 { &text[1..quoted - 1] } else { &text[..end.unwrap_or(text.len())] }
                    .trim_ascii(),
            )
        })
    }

    #[inline]
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        let plain = if self.decimal_comma { None } else { fast_float2::parse::<f64, _>(cell).ok() };
        plain.or_else(|| self.decorated(cell)).filter(|number| number.is_finite())
    }

    /// A number with a decimal comma, grouped digits, a typographic minus or NumPy's wrapping.
    fn decorated(self, cell: &[u8]) -> Option<f64> {
        let cell = cell
            .strip_prefix(b"np.float64(")
            .and_then(|inner| inner.strip_suffix(b")"))
            .unwrap_or(cell);
        let (mut plain, mut len, mut rest) = ([0; 64], 0, cell);
        let grouping = if self.decimal_comma { b'.' } else { b',' };
        while let [first, after @ ..] = rest {
            let is_group = |after: &[u8]| {
                len > 0 && after.iter().take_while(|byte| byte.is_ascii_digit()).count() == 3
            };
            let (byte, after) = match rest {
                [0xe2, 0x88, 0x92, after @ ..] => (Some(b'-'), after),
                [0xc2, 0xa0, after @ ..]
                | [0xe2, 0x80, 0xaf | 0x99, after @ ..]
                | [b' ' | b'\'' | 0xa0, after @ ..]
                    if is_group(after) =>
                {
                    (None, after)
                }
                [byte, ..] if *byte == grouping && is_group(after) && plain[..len] != *b"0" => {
                    (None, after)
                }
                [b',', ..] if self.decimal_comma => (Some(b'.'), after),
                _ => (Some(*first), after),
            };
            if let Some(byte) = byte {
                *plain.get_mut(len)? = byte;
                len += 1;
            }
            rest = after;
        }
        fast_float2::parse(&plain[..len]).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_their_writers_meant() {
        let [point, comma] =
            [false, true].map(|decimal_comma| Dialect { separator: b';', decimal_comma });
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
