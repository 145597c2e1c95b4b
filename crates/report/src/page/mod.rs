//! What a view has to say, apart from the medium. All text is escaped by the medium that shows it.

mod html;
mod text;

#[derive(Default)]
pub struct Page {
    pub title: String,
    blocks: Vec<Block>,
}

enum Block {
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
        warnings.iter().for_each(|warning| self.note(format!("Warning: {warning}.")));
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Code(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table.without_empty_columns()));
        }
    }

    pub(crate) fn plot(&mut self, name: impl Into<String>, svg: Option<String>) {
        self.blocks.extend(svg.map(|svg| Block::Plot { name: name.into(), svg }));
    }

    /// Each plot's file name, without its extension, and its SVG.
    pub fn plots(&self) -> impl Iterator<Item = (&str, &str)> {
        self.blocks.iter().filter_map(|block| {
            if let Block::Plot { name, svg } = block { Some((&name[..], &svg[..])) } else { None }
        })
    }

    /// Each table, with the heading that it stands under.
    pub fn tables(&self) -> Vec<(&str, &Table)> {
        let (mut heading, mut tables) = ("", Vec::new());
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

#[derive(Clone, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    /// What a figure sorts by. Figures are aligned to the right.
    pub value: Option<f64>,
}

impl Cell {
    pub fn figure(text: impl Into<String>, value: f64) -> Self {
        Self { text: text.into(), value: Some(value) }
    }

    pub(crate) fn of(
        dimension: wiretoll_units::show::Dimension,
        value: impl Into<Option<f64>>,
    ) -> Self {
        value.into().map_or_else(Self::default, |value| Self::figure(dimension.show(value), value))
    }

    /// Adds the sign of a figure's basis.
    pub(crate) fn marked(mut self, basis: Option<wiretoll_units::Basis>) -> Self {
        self.text.extend(basis.filter(|_| self.value.is_some()).map(wiretoll_units::Basis::mark));
        self
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), value: None }
    }
}

impl Table {
    pub fn new<T: Into<String>>(header: impl IntoIterator<Item = T>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut cells: Vec<_> = cells.into_iter().collect();
        cells.resize(self.header.len(), Cell::default());
        self.rows.push(cells);
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].value.is_some())
    }

    fn without_empty_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].text.is_empty()) {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}
