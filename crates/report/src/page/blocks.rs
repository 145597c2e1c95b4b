//! A page is a title and a list of blocks.

use super::table::Table;
use crate::plot::Screen;

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(String),
    /// The answer, set off from the rest.
    Lead(String),
    Paragraph(String),
    /// Small print.
    Note(String),
    Code(String),
    Table(Table),
    /// SVG that a plotting library made, and the name of its file. Only HTML shows it.
    Plot {
        name: String,
        svg: String,
        /// The same for a phone's screen.
        narrow: Option<String>,
    },
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn lead(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Lead(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    /// For a page that leaves the terminal, where warnings are shown apart.
    pub fn warnings(&mut self, warnings: &[String]) {
        for warning in warnings {
            self.note(format!("Warning: {warning}."));
        }
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Code(text.into()));
    }

    /// A table without rows is left out, and so is a column without text.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table.without_empty_columns()));
        }
    }

    pub(crate) fn plot(&mut self, name: impl Into<String>, svg: Option<String>) {
        if let Some(svg) = svg {
            self.blocks.push(Block::Plot { name: name.into(), svg, narrow: None });
        }
    }

    /// A plot that is drawn once for a laptop and for paper, and once for a phone.
    pub(crate) fn plot_to_fit(&mut self, name: &str, draw: impl Fn(Screen) -> Option<String>) {
        if let Some(svg) = draw(Screen::Wide) {
            self.blocks.push(Block::Plot { name: name.into(), svg, narrow: draw(Screen::Narrow) });
        }
    }

    /// Each plot's file name, without its extension, and its SVG.
    pub fn plots(&self) -> impl Iterator<Item = (&str, &str)> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Plot { name, svg, .. } => Some((name.as_str(), svg.as_str())),
            _ => None,
        })
    }

    /// Each table, with the heading that it stands under.
    pub fn tables(&self) -> Vec<(&str, &Table)> {
        let mut heading = "";
        let mut tables = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) => heading = text,
                Block::Table(table) => tables.push((heading, table)),
                _ => {}
            }
        }
        tables
    }
}
