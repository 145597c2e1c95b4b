//! A device under what its modem's trace shows. `docs/modem.md` has the method.
//!
//! What the user has stated comes first, then what the trace shows, and then what is usual.

mod course;
mod keys;
mod network;
mod stay;

pub(crate) use course::stretches;
pub use network::ShownNetwork;
pub(crate) use stay::Stay;

use wiretoll_phases::{RadioEnding, RadioLog};

use crate::conditions::{Conditions, Sleep, Stated, Technology};
use crate::profile::Profile;

pub struct Traced {
    /// It prices the trace's own frames, in the radio connections that the trace shows.
    pub as_recorded: Profile,
    /// It prices any frames on the same network, as advice does.
    pub on_network: Profile,
    pub warnings: Vec<String>,
}

impl Profile {
    pub fn as_traced(&self, log: &RadioLog) -> Traced {
        let networks = ShownNetwork::all(log);
        let mut warnings = Vec::new();
        // Each radio is built once, however many connections use it.
        let mut radios = Vec::new();
        for network in &networks {
            radios.push(self.on_technology(network.technology, &mut warnings));
        }
        let on_radio = |technology: Option<Technology>| {
            let index = networks.iter().position(|it| Some(it.technology) == technology);
            index.map_or((self, None), |index| (&radios[index], Some(&networks[index])))
        };

        let busiest = log.connections.iter().max_by_key(|connection| connection.ip_bytes);
        let (profile, network) = on_radio(busiest.and_then(keys::technology));
        let shown = match network {
            Some(network) => network.stated.clone(),
            None => keys::of_grant(&log.grant),
        };
        let on_network = profile.assuming(&usual_rest(log, profile).or(&shown));

        let (Some(last), Some(_)) = (log.connections.last(), &self.radio.cellular) else {
            return Traced { as_recorded: on_network.clone(), on_network, warnings };
        };
        let mut stays = Vec::new();
        for (index, connection) in log.connections.iter().enumerate() {
            let (profile, network) = on_radio(keys::technology(connection));
            let next_s = log.connections.get(index + 1).map_or(f64::INFINITY, |it| it.start_s);
            stays.push(Stay::new(connection, next_s, log.end_s, profile, network));
        }
        // The idle draw is that of the state in which the trace leaves the modem.
        let (profile, _) = on_radio(keys::technology(last));
        let mut rest = keys::rest(&last.grant, profile);
        if last.switched_off_s.is_some() {
            rest.sleep = Some(Sleep::Off);
        }
        let mut as_recorded = profile.assuming(&rest);
        as_recorded.stays = Some(stays.into());
        Traced { as_recorded, on_network, warnings }
    }

    /// The same device with these keys, where the user has stated no others.
    fn assuming(&self, shown: &Stated) -> Self {
        let conditions = self.conditions();
        self.under(Conditions { stated: conditions.stated.or(shown), ..conditions.clone() })
    }

    fn on_technology(&self, technology: Technology, warnings: &mut Vec<String>) -> Self {
        let kind = technology.name();
        if self.radio.kind == kind || self.conditions().is_radio_chosen {
            return self.clone();
        }
        if let Some(other) = self.on_radio(kind).filter(|it| it.radio.cellular.is_some()) {
            return other;
        }
        warnings.push(format!(
            "the trace has connections on {kind}, and {} has no such radio, so that they are \
             priced on its own; for an nRF91, give --device nrf9160",
            self.name
        ));
        self.clone()
    }
}

/// How the modem spent the time between its connections.
fn usual_rest(log: &RadioLog, profile: &Profile) -> Stated {
    let with_traffic = || log.connections.iter().filter(|connection| connection.ip_packets > 0);
    match with_traffic().rfind(|connection| connection.ending == RadioEnding::Release) {
        Some(released) => keys::rest(&released.grant, profile),
        None if with_traffic().any(|connection| connection.ending == RadioEnding::Detach) => {
            Stated { sleep: Some(Sleep::Off), ..Stated::default() }
        }
        None => keys::rest(&log.grant, profile),
    }
}
