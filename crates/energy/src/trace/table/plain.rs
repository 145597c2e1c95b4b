//! The quick way through a row of plain decimals, which is what long traces hold. Any other row
//! goes the general way, and both give the same numbers.

const POWERS_OF_TEN: [f64; 16] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
pub(super) const MAX_WIDTH: usize = 8;

/// The number at `at`, and where it ends.
#[inline(always)]
fn decimal(text: &[u8], start: usize) -> Option<(f64, usize)> {
    let is_negative = *text.get(start)? == b'-';
    let (first, mut digits) = (start + usize::from(is_negative), 0u64);
    let mut run = |mut at: usize| {
        while let Some(digit @ 0..=9) = text.get(at).map(|byte| byte.wrapping_sub(b'0')) {
            (digits, at) = (digits.wrapping_mul(10).wrapping_add(digit.into()), at + 1);
        }
        at
    };
    let point = run(first);
    let end = if *text.get(point)? == b'.' { run(point + 1) } else { point };
    let decimals = end.saturating_sub(point + 1);
    if !(1..=15).contains(&(point - first + decimals)) || text.get(end)? | 0x20 == b'e' {
        let (number, len) = fast_float2::parse_partial::<f64, _>(&text[start..]).ok()?;
        return number.is_finite().then_some((number, start + len));
    }
    // Both are exact, so that their quotient is rounded as the text would be.
    let size = digits as i64 as f64 / POWERS_OF_TEN[decimals];
    Some((if is_negative { -size } else { size }, end))
}

/// Reads a row's first cells into `numbers`, and returns the row's length with its line feed.
#[inline(always)]
pub(super) fn row(text: &[u8], separator: u8, numbers: &mut [f64]) -> Option<usize> {
    let mut at = 0;
    for (index, number) in numbers.iter_mut().enumerate() {
        if index > 0 {
            at = (*text.get(at)? == separator).then_some(at + 1)?;
        }
        (*number, at) = decimal(text, at)?;
    }
    if *text.get(at)? == separator {
        at += memchr::memchr2(b'\n', b'\r', &text[at..])?;
    }
    match text.get(at..)? {
        [b'\n', ..] => Some(at + 1),
        [b'\r', b'\n', ..] => Some(at + 2),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 5000, ..Default::default() })]

        #[test]
        fn it_reads_what_the_standard_library_does(text in "-?[0-9]{1,10}(\\.[0-9]{0,10})?(e-?[0-9])?") {
            let mut numbers = [0.0; 2];
            assert_eq!(super::row(format!("1,{text}\n").as_bytes(), b',', &mut numbers), Some(text.len() + 3));
            assert_eq!(numbers[1], text.parse::<f64>().unwrap());
        }
    }
}
