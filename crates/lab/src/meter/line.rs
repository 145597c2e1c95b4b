//! Reads a line that a meter's command has printed.

use std::str::FromStr;

use wiretoll_units::{Amps, Volts, Watts};

const SEPARATORS: [char; 6] = [' ', '\t', ',', ';', '\r', '\n'];

/// A power with its unit, a current and a voltage with theirs, or bare numbers of which the last is
/// watts.
pub fn watts_in(line: &str) -> Option<f64> {
    let words: Vec<_> = line.split(SEPARATORS).filter(|word| !word.is_empty()).collect();
    let numbers: Result<Vec<f64>, _> = words.iter().map(|word| word.parse()).collect();
    if let Ok(numbers) = numbers {
        return numbers.last().copied().filter(|watts| watts.is_finite());
    }
    // A unit may be joined to its number, or be the next word.
    let mut quantities: Vec<String> = words.iter().map(|word| word.to_string()).collect();
    quantities.extend(words.windows(2).map(|pair| pair.concat()));
    quantities.retain(|text| text.ends_with(char::is_alphabetic));

    if let Some(watts) = first(&quantities, |Watts(watts)| watts) {
        return Some(watts);
    }
    let amps = first(&quantities, |Amps(amps)| amps)?;
    let volts = first(&quantities, |Volts(volts)| volts)?;
    Some(amps * volts)
}

/// The first of `texts` that is a quantity of this kind.
fn first<Quantity: FromStr>(texts: &[String], value: fn(Quantity) -> f64) -> Option<f64> {
    texts.iter().find_map(|text| match text.strip_prefix('-') {
        // Noise around zero is negative, which a quantity cannot be.
        Some(magnitude) => Some(-value(magnitude.parse().ok()?)),
        None => Some(value(text.parse().ok()?)),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_s_lines_are_read_as_watts() {
        let read =
            ["0.25", "17.5,0.25", "P: 250 mW", "125mA 2 V", "-250 mW", "time,power", "75 mA"]
                .map(super::watts_in);
        assert_eq!(read, [Some(0.25), Some(0.25), Some(0.25), Some(0.25), Some(-0.25), None, None]);
    }
}
