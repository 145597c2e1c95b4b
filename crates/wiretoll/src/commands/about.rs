//! What wiretoll generates from its own definitions: schemas, completions and manual pages.

use std::path::Path;

use clap::CommandFactory;
use schemars::generate::SchemaSettings;
use wiretoll_engine::Error;

use crate::arguments::{Arguments, Document};
use crate::output::{Outcome, print};

pub fn schema(document: Document) -> Outcome {
    let written = SchemaSettings::default().for_serialize().into_generator();
    let schema = match document {
        Document::Study => wiretoll_study::study_schema(),
        Document::Profile => schemars::schema_for!(wiretoll_energy::Profile).to_value(),
        Document::Trial => written.into_root_schema_for::<wiretoll_study::Trial>().to_value(),
        Document::Environment => {
            written.into_root_schema_for::<wiretoll_study::Environment>().to_value()
        }
        Document::Connection => {
            written.into_root_schema_for::<wiretoll_phases::Connection>().to_value()
        }
    };
    print(&format!("{schema:#}\n"))
}

pub fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "wiretoll", &mut script);
    print(&String::from_utf8_lossy(&script))
}

pub fn man(folder: Option<&Path>) -> Outcome {
    if let Some(folder) = folder {
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
        return Ok(written.map_err(|error| {
            Error::in_file(folder, format!("{error}; give a folder that you may write to"))
        })?);
    }
    Ok(clap_mangen::Man::new(Arguments::command()).render(&mut std::io::stdout().lock())?)
}
