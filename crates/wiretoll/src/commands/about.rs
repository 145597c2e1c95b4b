//! What wiretoll generates from its own definitions: schemas, completions and manual pages.

use schemars::transform::{RecursiveTransform, Transform};
use std::path::Path;

use clap::CommandFactory;
use clap_mangen::Man;
use schemars::generate::SchemaSettings;
use wiretoll_files::{Kind, OutputError, Outputs};

use crate::arguments::{Arguments, Document};
use crate::failure::Outcome;
use crate::output::print;

pub fn schema(document: Document) -> Outcome {
    let written = SchemaSettings::default().for_serialize().into_generator();
    let schema = match document {
        Document::Study => wiretoll_study::study_schema(),
        Document::Plan => wiretoll_study::plan_schema(),
        Document::Answer => written.into_root_schema_for::<wiretoll_study::PlanAnswer>().to_value(),
        Document::Measurements => wiretoll_study::measurements_schema(),
        Document::Profile => profile_schema(),
        Document::Trial => written.into_root_schema_for::<wiretoll_study::Trial>().to_value(),
        Document::Environment => {
            written.into_root_schema_for::<wiretoll_study::Environment>().to_value()
        }
        Document::Connection => {
            written.into_root_schema_for::<wiretoll_study::ConnectionRecord>().to_value()
        }
        Document::Radio => {
            written.into_root_schema_for::<wiretoll_report::capture::RadioRecord>().to_value()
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
    let Some(folder) = folder else {
        return Ok(Man::new(Arguments::command()).render(&mut std::io::stdout().lock())?);
    };
    std::fs::create_dir_all(folder).map_err(OutputError::at(folder))?;
    let mut program = Arguments::command().disable_help_subcommand(true);
    program.build();
    let commands = program.get_subcommands().filter(|command| !command.is_hide_set());
    for command in commands.chain([&program]) {
        let manual = Man::new(command.clone());
        let mut page = Vec::new();
        manual.render(&mut page)?;
        Outputs::default().write(&folder.join(manual.get_filename()), Kind::Manual, &page)?;
    }
    Ok(())
}

/// No key is required, since a profile's `base` or its `radios` may give any of them.
fn profile_schema() -> serde_json::Value {
    let mut schema = schemars::schema_for!(wiretoll_device::Profile);
    let optional = |part: &mut schemars::Schema| {
        part.remove("required");
    };
    RecursiveTransform(optional).transform(&mut schema);
    schema.to_value()
}
