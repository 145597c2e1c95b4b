//! The meters' formats: a file for each maker, and one list.

mod binary;
mod iot_lab;
mod jls;
mod joulescope;
mod monsoon;
mod nordic;
mod oscilloscopes;
mod otii;
mod st;

use binary::{Archive, ArchiveFormat, BinaryFormat, SeekingFormat};
pub(crate) use binary::{BUFFER_BYTES, open_archive};

use crate::table::{Head, TextFormat};

enum Format {
    Text(TextFormat),
    Binary(BinaryFormat),
    Seeking(SeekingFormat),
    Archive(ArchiveFormat),
}

/// The first that matches a file reads it.
static FORMATS: &[Format] = &[
    Format::Text(iot_lab::OML),
    Format::Text(monsoon::PYMONSOON),
    Format::Text(monsoon::POWERTOOL),
    Format::Text(st::CSV),
    Format::Text(nordic::CSV),
    Format::Text(oscilloscopes::RIGOL),
    Format::Text(oscilloscopes::KEYSIGHT),
    Format::Text(oscilloscopes::SIGLENT),
    Format::Text(oscilloscopes::TEKTRONIX),
    Format::Text(oscilloscopes::ANY),
    Format::Text(joulescope::CSV),
    Format::Text(otii::CSV),
    Format::Binary(monsoon::PT4),
    Format::Binary(monsoon::PT5),
    Format::Binary(jls::FIRST_VERSION),
    Format::Seeking(jls::JLS),
    Format::Archive(nordic::PPK2),
    Format::Archive(st::STPM),
];

pub(crate) fn text(head: &Head) -> &'static TextFormat {
    let known = FORMATS.iter().find_map(|format| match format {
        Format::Text(format) if (format.matches)(head) => Some(format),
        _ => None,
    });
    known.unwrap_or(&TextFormat::ANY)
}

pub(crate) fn binary(start: &[u8]) -> Option<&'static BinaryFormat> {
    FORMATS.iter().find_map(|format| match format {
        Format::Binary(format) if (format.matches)(start) => Some(format),
        _ => None,
    })
}

pub(crate) fn seeking(start: &[u8]) -> Option<&'static SeekingFormat> {
    FORMATS.iter().find_map(|format| match format {
        Format::Seeking(format) if (format.matches)(start) => Some(format),
        _ => None,
    })
}

pub(crate) fn archive(archive: &mut Archive) -> Option<&'static ArchiveFormat> {
    FORMATS.iter().find_map(|format| match format {
        Format::Archive(format) if (format.matches)(archive) => Some(format),
        _ => None,
    })
}
