//! A page's plots and tables as files of their own.

use wiretoll_report::Page;
use wiretoll_study::{Figure, file_name};

pub fn figures(page: &Page) -> Vec<Figure> {
    const WORDS_IN_A_NAME: usize = 5;
    let mut figures = Vec::new();
    for (name, svg) in page.plots() {
        figures.push(Figure { name: format!("plots/{}.svg", file_name(name)), bytes: svg.into() });
    }
    for (number, (heading, table)) in (1..).zip(page.tables()) {
        let subject = heading.split([':', ',']).next().unwrap_or("").to_lowercase();
        let words: Vec<_> = subject.split(' ').take(WORDS_IN_A_NAME).collect();
        let stem = format!("tables/{number:02}-{}", file_name(&words.join("-")));
        figures.push(Figure { name: format!("{stem}.csv"), bytes: table.to_csv() });
        figures.push(Figure { name: format!("{stem}.md"), bytes: table.to_markdown().into() });
    }
    figures
}
