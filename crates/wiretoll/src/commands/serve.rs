//! `serve` and `agent`.

use std::io::IsTerminal;
use std::path::Path;

use serde_json::{Value, json};
use wiretoll_decide::study::Summary;
use wiretoll_engine::{Error, Offer, Serving};
use wiretoll_files::{Kind, Outputs};
use wiretoll_report::{Cell, Page, Table};
use wiretoll_study::{Folder, Results, Study, Trial, Variant};
use wiretoll_units::show::{self, Dimension};

use crate::arguments::Serve;
use crate::output::{Outcome, print, print_json, tell, warn};

const DEFAULT_STUDY: &str = "name = 'serve'\nsize = '1 kB'\n[[case]]\nname = 'plain'\n[[case]]\nname = 'tls'\nsecurity = 'tls'\n";

pub fn agent() -> Outcome {
    if std::io::stdin().is_terminal() {
        return Err(Error::input("the agent is started from another machine; there, run: wiretoll run STUDY --set lab=ssh://THIS-DEVICE").into());
    }
    Ok(wiretoll_engine::agent_main().map_err(Error::Input)?)
}

pub fn run(arguments: &Serve) -> Outcome {
    let study = match &arguments.study {
        Some(name) => Study::load(name, &arguments.set),
        None if arguments
            .set
            .iter()
            .any(|flag| flag.starts_with("security") || flag.starts_with("protocol")) =>
        {
            Study::parse("size = '1 kB'", "serve", Path::new(""), &arguments.set)
        }
        None => Study::parse(DEFAULT_STUDY, "serve", Path::new(""), &arguments.set),
    };
    let study = study.map_err(Error::input)?;
    warn(&study.warnings);
    let path =
        arguments.output.clone().unwrap_or_else(|| Folder::unused(Path::new("results"), "serve"));
    let mut folder = Folder::open(&path, &study).map_err(Error::input)?;
    warn(&folder.warnings);
    let outputs = folder.outputs.clone();
    let (mut outcome, mut left) = (Ok(()), arguments.count.unwrap_or(usize::MAX));
    wiretoll_engine::serve(
        &study,
        arguments.listen,
        &mut folder,
        super::run::stop_flag(),
        |event| {
            outcome = match event {
                Serving::Note(note) => {
                    tell(&note);
                    Ok(())
                }
                Serving::Ready(offers) => announce(&offers, &path, &outputs, arguments.json),
                Serving::Ended(trial) => {
                    left = left.saturating_sub(1);
                    if arguments.json {
                        print_json(&json!(trial))
                    } else {
                        print(&(wiretoll_units::printable(&describe(trial)) + "\n"))
                    }
                }
            };
            outcome.is_ok() && left > 0
        },
    )?;
    let results = Results::read(&path).map_err(Error::input)?;
    if !results.trials.is_empty() {
        super::report::save(&results, &outputs)?;
        super::report::announce(&results, &Summary::new(&results.trials));
    }
    outcome
}

fn announce(
    offers: &[(&Variant, Offer)],
    folder: &Path,
    outputs: &Outputs,
    as_json: bool,
) -> Outcome {
    let mut servers = Vec::new();
    for (index, (variant, offer)) in offers.iter().enumerate() {
        let save = |kind: &str, pem: &Option<String>| {
            let path = folder.join(format!("{kind}-{}.pem", index + 1));
            pem.as_ref()
                .map(|pem| {
                    outputs
                        .write(&path, Kind::Pem, pem.as_bytes())
                        .map(|()| path.to_string_lossy().into_owned())
                })
                .transpose()
        };
        servers.push(json!({
            "case": variant.case, "url": offer.url, "server_name": offer.server_name, "ca": save("ca", &offer.ca)?, "client_pem": save("client", &offer.client_pem)?,
            "psk_identity": offer.psk.map(|psk| psk.0), "psk": offer.psk.map(|psk| String::from_utf8_lossy(psk.1)),
        }));
    }
    tell(&format!("Recording into {}. Ctrl-C ends it.", folder.display()));
    if as_json {
        return print_json(&json!({ "schema": 1, "servers": servers }));
    }
    let columns = ["case", "url", "server_name", "ca", "client_pem", "psk_identity", "psk"];
    let (mut page, mut table) = (Page::default(), Table::new(columns));
    servers.iter().for_each(|server: &Value| {
        table.row(columns.map(|key| Cell::from(server[key].as_str().unwrap_or(""))))
    });
    page.table(table);
    print(&page.to_text())
}

fn describe(trial: &Trial) -> String {
    let Some(connection) = trial.connections.first() else {
        return format!("{}: no connection was seen", trial.case);
    };
    let mark =
        trial.basis.get("energy_j").map(|basis| format!(" ({})", basis.name())).unwrap_or_default();
    let parts = [
        Some(format!(
            "{} from {}: {} up, {} down, {}",
            trial.case,
            connection.client,
            show::bytes(connection.bytes_up),
            show::bytes(connection.bytes_down),
            show::seconds(connection.duration_s)
        )),
        connection.handshake.as_ref().map(|_| {
            format!(
                "handshake {} in {}",
                show::bytes(connection.phases.handshake.bytes()),
                show::seconds(connection.phases.handshake.duration_s)
            )
        }),
        trial.energy_j.map(|joules| Dimension::Energy.show(joules) + &mark),
        trial.reason.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
