//! The user's own connections and wake-ups as trials, for `import` and for `compare`.

use wiretoll_energy::{Energy, Priced};
use wiretoll_meter::PowerSummary;
use wiretoll_phases::{ProtocolVersion, Security, Side};
use wiretoll_study::{
    Credential, Environment, FORMAT, LabKind, Params, Resume, Status, Trial, Version,
};

use crate::trial;

pub(crate) fn environment() -> Environment {
    Environment {
        format: FORMAT,
        wiretoll: env!("CARGO_PKG_VERSION").into(),
        lab: LabKind::Imported.name().into(),
        ..Environment::default()
    }
}

pub(crate) fn bare_params() -> Params {
    Params { lab: LabKind::Imported, connections: 1, ..Params::default() }
}

/// The keys that the largest connection shows.
fn params_of(connections: &[Priced]) -> Params {
    let mut params = bare_params();
    let Some(main) = connections.iter().max_by_key(|connection| connection.bytes()) else {
        return params;
    };
    let cipher = main.cipher_suite.map(|suite| suite.name().into());
    if main.security == Security::Ipsec {
        params.esp = cipher;
    } else {
        params.cipher_suite = cipher;
    }
    let mut certificates = main.handshake.iter().flat_map(|handshake| &handshake.certificates);
    let leaf = certificates.find(|certificate| certificate.from == Side::Server);

    Params {
        security: main.security,
        version: main.version.and_then(study_version),
        group: main.group.map(|group| group.name().into()),
        certificate: leaf.and_then(|leaf| leaf.key).map(Credential::Key),
        mutual: main.mutual,
        resume: main.resumed.map(|resumed| if resumed { Resume::Ticket } else { Resume::None }),
        ..params
    }
}

fn study_version(version: ProtocolVersion) -> Option<Version> {
    use ProtocolVersion::*;
    match version {
        Ssl3 | Tls10 | Dtls10 => Some(Version::V1_0),
        Tls11 => Some(Version::V1_1),
        Tls12 | Dtls12 => Some(Version::V1_2),
        Tls13 | Dtls13 => Some(Version::V1_3),
        Ike1 | Ike2 | Unknown(_) => None,
    }
}

/// `energy` is that of the whole capture.
pub(crate) fn of_connections(
    case: &str,
    connections: Vec<Priced>,
    energy: Option<Energy>,
) -> Trial {
    let mut trial = Trial {
        case: case.into(),
        params: params_of(&connections),
        status: Status::Ok,
        ..Trial::default()
    };

    if let Some(energy) = energy {
        if let Some(basis) = energy.basis.get("net_j") {
            trial.basis.insert("energy_j".into(), *basis);
        }
        trial.params.device = energy.device.clone();
        trial = trial.with_energy(Some(energy));
    }
    trial::with_traffic(trial, connections)
}

/// A trial for each whole wake-up, or failing those for each, with its energy above the floor.
pub(crate) fn of_wake_ups(case: &str, summary: &PowerSummary) -> Vec<Trial> {
    let has_whole = summary.events.iter().any(|event| !event.truncated);
    let idle_w = summary.idle_w.unwrap_or(0.0);
    let events = summary.events.iter().filter(|event| !has_whole || !event.truncated);
    events
        .map(|event| Trial {
            case: case.into(),
            params: bare_params(),
            status: Status::Ok,
            elapsed_s: Some(event.duration_s),
            energy_j: Some(event.energy_j - idle_w * event.duration_s),
            ..Trial::default()
        })
        .collect()
}
