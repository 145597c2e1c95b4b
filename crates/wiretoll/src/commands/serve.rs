//! `serve` and `agent`.

use std::io::IsTerminal;
use std::path::Path;

use serde_json::{Value, json};
use wiretoll_decide::Metric;
use wiretoll_decide::study::Summary;
use wiretoll_engine::{Error, Offer, Serving};
use wiretoll_files::{Kind, OutputError, Outputs};
use wiretoll_report::ranges::brackets;
use wiretoll_report::{Cell, Page, Table};
use wiretoll_study::{Folder, Results, Study, StudyError, Trial, Variant};
use wiretoll_units::{printable, show};

use super::{lab, report};
use crate::arguments::Serve;
use crate::failure::{Failure, Outcome};
use crate::output::{print, print_json, tell, warn};

const HTTP_AND_HTTPS: &str = "\
name = 'serve'
size = '1 kB'
[[case]]
name = 'plain'
[[case]]
name = 'tls'
security = 'tls'
";
const ONE_SERVER: &str = "size = '1 kB'";

pub fn agent() -> Outcome {
    if std::io::stdin().is_terminal() {
        return Err(Failure::input(
            "the agent is started from another machine; there, run: wiretoll run STUDY --set \
             lab=ssh://THIS-DEVICE",
        ));
    }
    wiretoll_engine::agent_main().map_err(Failure::input)
}

pub fn run(arguments: &Serve) -> Outcome {
    let study = study(arguments).map_err(Error::input)?;
    warn(&study.warnings);
    let path =
        arguments.output.clone().unwrap_or_else(|| Folder::unused(Path::new("results"), "serve"));
    let mut folder = Folder::open(&path, &study).map_err(Error::input)?;
    warn(&folder.warnings);
    let outputs = folder.outputs.clone();

    let mut outcome = Ok(());
    let mut ended = 0;
    wiretoll_engine::serve(&study, arguments.listen, &mut folder, lab::stop_flag(), |event| {
        match event {
            Serving::Note(note) => tell(&note),
            Serving::Ready(offers) => outcome = announce(&offers, &path, &outputs, arguments.json),
            Serving::Ended(trial) => {
                ended += 1;
                outcome = print_trial(trial, arguments.json);
            }
        }
        outcome.is_ok() && arguments.count.is_none_or(|count| ended < count)
    })?;

    let results = Results::read(&path).map_err(Error::input)?;
    if !results.trials.is_empty() {
        report::save(&results, &outputs)?;
        report::announce(&results, &Summary::new(&results.trials));
    }
    outcome
}

fn study(arguments: &Serve) -> Result<Study, StudyError> {
    if let Some(name) = &arguments.study {
        return Study::load(name, &arguments.set);
    }
    let picks_a_server =
        |flag: &String| flag.starts_with("security") || flag.starts_with("protocol");
    let text = if arguments.set.iter().any(picks_a_server) { ONE_SERVER } else { HTTP_AND_HTTPS };
    Study::parse(text, "serve", Path::new(""), &arguments.set)
}

fn announce(
    offers: &[(&Variant, Offer)],
    folder: &Path,
    outputs: &Outputs,
    as_json: bool,
) -> Outcome {
    let mut servers = Vec::new();
    for (number, (variant, offer)) in (1..).zip(offers) {
        let ca = save_pem(&offer.ca, &folder.join(format!("ca-{number}.pem")), outputs)?;
        let client =
            save_pem(&offer.client_pem, &folder.join(format!("client-{number}.pem")), outputs)?;
        servers.push(json!({
            "case": variant.case,
            "url": offer.url,
            "server_name": offer.server_name,
            "ca": ca,
            "client_pem": client,
            "psk_identity": offer.psk.map(|(identity, _)| identity),
            "psk": offer.psk.map(|(_, secret)| String::from_utf8_lossy(secret)),
        }));
    }
    tell(&format!("Recording into {}. Ctrl-C ends it.", folder.display()));
    if as_json {
        print_json(&json!({ "schema": 1, "servers": servers }))
    } else {
        print(&servers_page(&servers).to_text())
    }
}

/// Returns the path, if there was something to save.
fn save_pem(
    pem: &Option<String>,
    path: &Path,
    outputs: &Outputs,
) -> Result<Option<String>, OutputError> {
    let Some(pem) = pem else { return Ok(None) };
    outputs.write(path, Kind::Pem, pem.as_bytes())?;
    Ok(Some(path.to_string_lossy().into()))
}

fn servers_page(servers: &[Value]) -> Page {
    let columns = ["case", "url", "server_name", "ca", "client_pem", "psk_identity", "psk"];
    let mut table = Table::new(columns);
    for server in servers {
        table.row(columns.map(|key| Cell::from(server[key].as_str().unwrap_or(""))));
    }
    let mut page = Page::default();
    page.table(table);
    page
}

fn print_trial(trial: &Trial, as_json: bool) -> Outcome {
    if as_json { print_json(&json!(trial)) } else { print(&(printable(&describe(trial)) + "\n")) }
}

fn describe(trial: &Trial) -> String {
    let Some(connection) = trial.connections.first() else {
        return format!("{}: no connection was seen", trial.case);
    };
    let mut line = format!(
        "{} from {}: {} up, {} down, {}",
        trial.case,
        connection.client,
        show::bytes(connection.bytes_up),
        show::bytes(connection.bytes_down),
        show::seconds(connection.duration_s)
    );
    if connection.handshake.is_some() {
        let cost = &connection.phases.handshake;
        let (bytes, time) = (show::bytes(cost.bytes()), show::seconds(cost.duration_s));
        line += &format!("; handshake {bytes} in {time}");
    }
    if let Some(joules) = trial.energy_j {
        line += &format!("; {}", show::joules(joules));
        line += &brackets(show::Dimension::Energy, Metric::ENERGY.range(trial));
        if let Some(basis) = trial.basis.get("energy_j") {
            line += &format!(" ({})", basis.name());
        }
    }
    if let Some(reason) = &trial.reason {
        line += &format!("; {reason}");
    }
    line
}
