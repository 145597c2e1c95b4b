//! ST's X-NUCLEO-LPM01A: its CSV, and the `.stpm` archive, which holds one table in parts.

use std::io::{self, PipeWriter, Write};
use std::thread;

use super::binary::{Archive, ArchiveFormat};
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::Series;
use crate::table::{self, TextFormat};

pub(super) const CSV: TextFormat =
    TextFormat { name: "lpm01a", matches: |head| head.has_part("rx timestamp"), ..TextFormat::ANY };

pub(super) const STPM: ArchiveFormat =
    ArchiveFormat { name: "lpm01a-stpm", matches: |archive| !parts(archive).is_empty(), read };

fn read(archive: Archive, options: &TraceOptions, series: &mut Series) -> Result<(), Problem> {
    let mut options = options.clone();
    options.columns.push(("1".into(), "ms".into()));
    options.columns.push(("2".into(), "uA".into()));
    // Each part borrows the archive, so a pipe joins them.
    let (reader, writer) = io::pipe()?;
    thread::scope(|scope| {
        let joiner = thread::Builder::new().spawn_scoped(scope, || join_parts(archive, writer))?;
        table::read(reader, "", |_| &TextFormat::ANY, &options, series)?;
        joiner.join().map_err(|_| "its parts could not be joined")??;
        Ok(())
    })
}

fn join_parts(mut archive: Archive, mut writer: PipeWriter) -> io::Result<()> {
    for index in parts(&mut archive) {
        io::copy(&mut archive.by_index(index)?, &mut writer)?;
        writer.write_all(b"\n")?;
    }
    Ok(())
}

/// Where in the archive the parts are, in the order of their numbers.
fn parts(archive: &mut Archive) -> Vec<usize> {
    let mut numbered: Vec<(u32, usize)> = (0..archive.len())
        .filter_map(|index| Some((part_number(archive, index)?, index)))
        .collect();
    numbered.sort();
    numbered.into_iter().map(|(_, index)| index).collect()
}

/// The 3 of `rawfile_3.csv`.
fn part_number(archive: &mut Archive, index: usize) -> Option<u32> {
    let file = archive.by_index_raw(index).ok()?;
    let name = file.name().ok()?;
    let (_, number) = name.strip_suffix(".csv")?.rsplit_once("rawfile_")?;
    number.parse().ok()
}
