//! How a number with its unit is read from text such as `500 kB` or `2.6Mbps`.

use crate::scale::Scale;

/// No quantity is this large in its base unit.
const ASTRONOMICAL: f64 = 1e18;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum QuantityError {
    #[error("\"{text}\" is not {kind}; write it like \"{example}\"")]
    NotANumber { text: String, kind: &'static str, example: &'static str },
    #[error("{number} has no unit; write it like \"{number} {unit}\"")]
    MissingUnit { number: String, unit: &'static str },
    #[error("\"{unit}\" is not a unit for {kind}; use one of {known}")]
    UnknownUnit { unit: String, kind: &'static str, known: &'static str },
    #[error("\"{text}\" could mean two things; {remedy}")]
    Ambiguous { text: String, remedy: &'static str },
    #[error("\"{text}\" is out of range; {remedy}")]
    OutOfRange { text: String, remedy: &'static str },
}

/// A kind of quantity, such as a time.
pub(crate) struct Kind {
    pub name: &'static str,
    pub example: &'static str,
    /// The units that a message offers.
    pub known: &'static str,
    pub scale: fn(&str) -> Scale,
}

impl Kind {
    /// The value in base units.
    pub fn parse(&self, text: &str) -> Result<f64, QuantityError> {
        let text = text.trim();
        let (number, unit) = split_number(text);
        if number.contains(',') {
            let remedy = "use a point for decimals and no thousands separator";
            return Err(QuantityError::Ambiguous { text: text.into(), remedy });
        }
        let value: f64 = number.replace('_', "").parse().map_err(|_| {
            QuantityError::NotANumber { text: text.into(), kind: self.name, example: self.example }
        })?;
        let size = match (self.scale)(unit) {
            Scale::Size(size) => size,
            Scale::Ambiguous { remedy } => {
                return Err(QuantityError::Ambiguous { text: text.into(), remedy });
            }
            // Zero is the same in every unit.
            Scale::Unknown if unit.is_empty() && value == 0.0 => 1.0,
            Scale::Unknown if unit.is_empty() => {
                let (_, unit) = split_number(self.example);
                return Err(QuantityError::MissingUnit { number: number.into(), unit });
            }
            Scale::Unknown => {
                let unit = unit.into();
                return Err(QuantityError::UnknownUnit {
                    unit,
                    kind: self.name,
                    known: self.known,
                });
            }
        };
        let scaled = times(value, size);
        if !(0.0..ASTRONOMICAL).contains(&scaled) {
            let remedy = "give a value that is neither negative nor astronomical";
            return Err(QuantityError::OutOfRange { text: text.into(), remedy });
        }
        Ok(scaled)
    }
}

/// For a small unit, dividing by the whole number keeps "9 ms" equal to 0.009.
fn times(value: f64, size: f64) -> f64 {
    let inverse = (1.0 / size).round();
    if size < 1.0 && 1.0 / inverse == size { value / inverse } else { value * size }
}

/// The number, and the unit after it.
fn split_number(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let is_numeric = |at: usize| match bytes[at] {
        b'0'..=b'9' | b'.' | b',' | b'_' | b'+' | b'-' => true,
        b'e' | b'E' => at > 0 && matches!(bytes.get(at + 1), Some(b'0'..=b'9' | b'+' | b'-')),
        _ => false,
    };
    let end = (0..bytes.len()).find(|&at| !is_numeric(at)).unwrap_or(bytes.len());
    (&text[..end], text[end..].trim())
}
