//! Opens a meter's file and hands it to its format, in one pass and in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use wiretoll_files::progress::Counted;
use wiretoll_files::{decompressed, parallel};

use crate::error::{Problem, TraceError};
use crate::formats::{self, BUFFER_BYTES};
use crate::options::TraceOptions;
use crate::series::Series;
use crate::table;
use crate::trace::Trace;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

impl Trace {
    /// Neighbouring samples are summed as soon as there are more than `resolution`, which loses no
    /// energy and no peak. The path `-` is standard input.
    pub fn read(
        path: &Path,
        options: &TraceOptions,
        resolution: usize,
    ) -> Result<Self, TraceError> {
        let in_file = |problem| TraceError { file: path.into(), problem };
        let mut series = Series::new(resolution, options.marker.is_some());
        let format = read_samples(path, options, &mut series).map_err(in_file)?;
        series.finish(format, parallel::threads(options.threads)).map_err(in_file)
    }
}

/// Returns the name of the file's format.
fn read_samples(
    path: &Path,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let is_stdin = path == Path::new("-");
    let input: Box<dyn Read> =
        if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut input = BufReader::with_capacity(BUFFER_BYTES, Counted(input));
    let start = input.fill_buf()?;
    if start.is_empty() {
        return Err("it is empty; export the trace again".into());
    }
    if start.starts_with(ZIP_MAGIC) {
        if is_stdin {
            return Err("an archive cannot be read from a pipe; give its path".into());
        }
        return read_archive(File::open(path)?, options, series);
    }
    if let Some(format) = formats::seeking(start) {
        if is_stdin || !path.is_file() {
            return Err("this format cannot be read from a pipe; give its path".into());
        }
        (format.read)(&File::open(path)?, options, series)?;
        return Ok(format.name);
    }
    if let Some(format) = formats::binary(start) {
        (format.read)(&mut input, options, series)?;
        return Ok(format.name);
    }
    let text: Box<dyn Read> = if start.starts_with(GZIP_MAGIC) {
        Box::new(decompressed(input, |packed| Ok(MultiGzDecoder::new(packed)))?)
    } else {
        Box::new(input)
    };
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    table::read(text, &file_name, formats::text, options, series)
}

fn read_archive(
    file: File,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let mut archive = formats::open_archive(file)?;
    let format = formats::archive(&mut archive).ok_or(
        "it is an archive, but neither a .ppk2 nor a .stpm; if it is a spreadsheet, save it as CSV",
    )?;
    (format.read)(archive, options, series)?;
    Ok(format.name)
}
