//! Traces that are text tables. The first lines decide the layout, and the rest streams through it.

mod blocks;
mod cells;
mod clock_times;
mod columns;
mod dates;
mod decimal;
mod format;
mod header;
mod layout;
mod plain;
mod plan;
mod rows;
mod separator;
mod shapes;
mod stamps;
mod time_columns;

use std::io::Read;

use wiretoll_files::{decode_text, parallel, stream_text};

use blocks::{BLOCK_BYTES, blocks, line_len};
pub(crate) use format::{Head, Place, TextFormat, TimeAxis};
pub(crate) use layout::Layout;
use plan::Plan;
use rows::Rows;
use stamps::Stamps;

use crate::clock::Clock;
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::Series;

/// One thread adds the samples up, and cannot keep pace with more readers than this.
const MAX_THREADS: usize = 4;

/// Returns the name of the format that `identify` chose.
pub(crate) fn read(
    input: impl Read,
    file_name: &str,
    identify: fn(&Head) -> &'static TextFormat,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let mut input = stream_text(input);
    let mut start = Vec::new();
    input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut start)?;
    let layout = find_layout(&start, options)?;
    let head = Head::new(&layout, file_name);
    let format = identify(&head);
    let plan = Plan::new(&head, format, options, series)?;
    let stamps = Stamps::new(&layout, format, plan.time.as_ref(), options, series)?;

    let mut data_at = 0;
    for _ in 0..layout.lines_before_data {
        data_at += line_len(&start[data_at..]);
    }
    let is_plain = stamps.are_numbers() && plain::suits(&plan, layout.dialect);
    let plain_plan = if is_plain { Some(&plan) } else { None };
    let clock = Clock::new(series, options.sample_rate.or(layout.declared_rate()));
    let mut rows = Rows::new(&layout, &plan, stamps, clock);
    parallel::in_order(
        blocks(start.split_off(data_at), input),
        parallel::threads(options.threads).min(MAX_THREADS),
        |block| Ok(plain::sort(block?, plain_plan, layout.dialect)),
        |block| rows.block(block),
    )?;
    if let Some(warning) = rows.finish()? {
        series.warnings.push(warning);
    }
    Ok(format.name)
}

fn find_layout(start: &[u8], options: &TraceOptions) -> Result<Layout, Problem> {
    if start.contains(&0) {
        let message = "it is not a text table, a .jls, a .pt4, a .pt5, a .ppk2 or a .stpm; export \
                       it as CSV in UTF-8 from the meter's software";
        return Err(message.into());
    }
    let whole_lines = if start.len() < BLOCK_BYTES {
        start.len()
    } else {
        memchr::memrchr2(b'\n', b'\r', start).unwrap_or(0)
    };
    Layout::find(&decode_text(&start[..whole_lines]), options)
}
