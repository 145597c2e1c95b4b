//! A page for a terminal, and as Markdown.

use comfy_table::{CellAlignment, presets};
use wiretoll_units::{printable, spreadsheet_safe};

use super::{Block, Page, Table};

const WIDTH: usize = 100;

impl Page {
    pub fn to_text(&self) -> String {
        let mut out = wrapped(&self.title);
        let mut previous = None;
        for block in &self.blocks {
            let text = match block {
                Block::Heading(text)
                | Block::Lead(text)
                | Block::Paragraph(text)
                | Block::Note(text) => wrapped(text),
                Block::Code(text) => {
                    text.lines().map(|line| format!("  {}\n", printable(line))).collect()
                }
                Block::Table(table) => table.to_text(),
                Block::Plot { .. } => continue,
            };
            let follows_on = matches!(
                (previous, block),
                (Some(&Block::Heading(_)), _)
                    | (
                        Some(&Block::Note(_) | &Block::Paragraph(_)),
                        Block::Note(_) | Block::Code(_)
                    )
            );
            out.extend([if follows_on || out.is_empty() { "" } else { "\n" }, &text]);
            previous = Some(block);
        }
        out
    }

    pub fn to_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => Some(format!("### {}\n", escaped(text))),
            Block::Lead(text) => Some(format!("**{}**\n", escaped(text))),
            Block::Paragraph(text) | Block::Note(text) => Some(escaped(text) + "\n"),
            Block::Code(text) => {
                Some(text.lines().map(|line| format!("    {}\n", printable(line))).collect())
            }
            Block::Table(table) => Some(table.to_markdown()),
            Block::Plot { .. } => None,
        };
        [format!("## {}\n", escaped(&self.title))]
            .into_iter()
            .chain(self.blocks.iter().filter_map(block))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Table {
    fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(self.header.iter().map(|text| printable(text)));
        table.add_rows(
            self.rows
                .iter()
                .map(|row| row.iter().map(|cell| printable(&cell.text)).collect::<Vec<_>>()),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            column.set_cell_alignment(if self.is_numeric(index) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table.trim_fmt() + "\n"
    }

    /// The cells as they are shown. `summary.csv` has the bare numbers.
    pub fn to_csv(&self) -> Vec<u8> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        let cell = |cell: &super::Cell| {
            if cell.value.is_some() { cell.text.clone() } else { spreadsheet_safe(&cell.text) }
        };
        let header = self.header.iter().map(|title| spreadsheet_safe(title)).collect();
        let mut lines =
            [header].into_iter().chain(self.rows.iter().map(|row| row.iter().map(cell).collect()));
        // Lines of equal length cannot fail on their way into memory.
        lines.try_for_each(|line: Vec<String>| csv.write_record(line)).ok();
        csv.into_inner().unwrap_or_default()
    }

    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = (0..self.header.len())
            .map(|column| if self.is_numeric(column) { "--:" } else { "---" }.into())
            .collect();
        let rows =
            self.rows.iter().map(|row| line(row.iter().map(|cell| escaped(&cell.text)).collect()));
        [line(self.header.iter().map(|text| escaped(text)).collect()), line(rule)]
            .into_iter()
            .chain(rows)
            .collect()
    }
}

fn wrapped(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        textwrap::fill(
            &printable(text),
            textwrap::Options::new(WIDTH)
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation),
        ) + "\n"
    }
}

fn escaped(text: &str) -> String {
    printable(text)
        .chars()
        .flat_map(|c| "\\`*_[]<>|&#~@!".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
