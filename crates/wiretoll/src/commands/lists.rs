//! `studies`, `devices` and `doctor`.

use std::path::Path;

use serde_json::json;
use wiretoll_device::Profile;
use wiretoll_engine::Error;
use wiretoll_report::{Cell, Page, Table};
use wiretoll_study::Study;
use wiretoll_units::did_you_mean;

use crate::arguments::List;
use crate::output::{Outcome, print, print_json};

pub fn studies(arguments: &List) -> Outcome {
    let describe = |name: &str, text: &str| {
        Study::parse(text, name, Path::new(""), &[])
            .map(|study| study.description)
            .map_err(Error::input)
    };
    list("study", wiretoll_study::BUILT_IN, describe, arguments)
}

pub fn devices(arguments: &List) -> Outcome {
    let describe = |name: &str, text: &str| {
        Profile::parse(text, name).map(|profile| profile.description).map_err(Error::input)
    };
    list("device", wiretoll_device::BUILT_IN, describe, arguments)
}

pub fn doctor(as_json: bool) -> Outcome {
    let capabilities = super::run::lab()?.capabilities();
    if as_json {
        return print_json(&json!({ "schema": 1, "capabilities": capabilities }));
    }
    let mut table = Table::new(["part", "here", ""]);
    for part in &capabilities {
        table.row(
            [part.name.as_str(), if part.available { "yes" } else { "no" }, &part.detail]
                .map(Cell::from),
        );
    }
    let mut page = Page::default();
    page.table(table);
    for (name, remedy) in
        capabilities.iter().filter_map(|part| Some((&part.name, part.remedy.as_ref()?)))
    {
        page.paragraph(format!("To add {name}:"));
        page.code(remedy);
    }
    print(&page.to_text())
}

fn list(
    kind: &str,
    all: &[(&str, &str)],
    describe: impl Fn(&str, &str) -> Result<String, Error>,
    arguments: &List,
) -> Outcome {
    if let Some(wanted) = &arguments.name {
        let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        let unknown = || {
            Error::Input(format!(
                "there is no built-in {kind} \"{wanted}\"; {}",
                did_you_mean(wanted, &names)
            ))
        };
        let (name, text) =
            all.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).ok_or_else(unknown)?;
        return if arguments.json {
            print_json(
                &json!({ "schema": 1, "name": name, "description": describe(name, text)?, "toml": text }),
            )
        } else {
            print(text)
        };
    }
    let described = all
        .iter()
        .map(|(name, text)| Ok((*name, describe(name, text)?)))
        .collect::<Result<Vec<_>, Error>>()?;
    if arguments.json {
        return print_json(
            &described
                .iter()
                .map(|(name, description)| json!({ "name": name, "description": description }))
                .collect(),
        );
    }
    let mut table = Table::new([kind, "description"]);
    described
        .into_iter()
        .for_each(|(name, description)| table.row([Cell::from(name), description.into()]));
    let mut page = Page::default();
    page.table(table);
    print(&page.to_text())
}
