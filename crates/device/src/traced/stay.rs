//! One radio connection of a trace, with all that is known of the network during it.

use wiretoll_phases::RadioConnection;

use super::keys;
use super::network::ShownNetwork;
use crate::conditions::{Conditions, Skew, Sleep, Stated};
use crate::profile::Profile;
use crate::radio::{Behaviour, Radio};

#[derive(Debug)]
pub struct Stay {
    pub connection: RadioConnection,
    /// When the next connection starts.
    pub next_s: f64,
    pub trace_end_s: f64,
    /// The user has stated when a connection ends, and so asks what would have happened then.
    pub is_end_stated: bool,
    /// From each time on, in order.
    pub drx: Vec<Period>,
    /// With the DRX that was last configured.
    pub known: Stated,
    radio: Radio,
    volts: f64,
}

#[derive(Debug)]
pub struct Period {
    pub from_s: f64,
    pub known: Stated,
}

impl Stay {
    /// `profile` is on the connection's radio.
    pub(super) fn new(
        connection: &RadioConnection,
        next_s: f64,
        trace_end_s: f64,
        profile: &Profile,
        network: Option<&ShownNetwork>,
    ) -> Self {
        let stated = &profile.conditions().stated;
        let mut shown = keys::of_coverage(connection).or(&keys::rest(&connection.grant, profile));
        if let Some(network) = network {
            shown = shown.or(&network.stated);
        }
        shown.sleep.get_or_insert(Sleep::Psm);
        let with_drx = |drx| stated.or(&keys::of_drx(drx, connection.pdcch_period_s)).or(&shown);
        let changes = connection.drx_changes.iter();
        Self {
            connection: connection.clone(),
            next_s,
            trace_end_s,
            is_end_stated: stated.inactivity_s.is_some()
                || stated.rai.is_some()
                || stated.sleep == Some(Sleep::Off),
            drx: changes.map(|it| Period { from_s: it.at_s, known: with_drx(&it.drx) }).collect(),
            known: with_drx(&connection.drx),
            radio: profile.radio.clone(),
            volts: profile.voltage().unwrap_or(0.0),
        }
    }

    /// `open` settles what is not `known`. At the end of a range, it has that end's value.
    pub fn behaviour(&self, known: &Stated, open: &Conditions) -> Behaviour {
        let stated = known.or(&open.stated);
        let conditions = Conditions { stated, skew: Skew::default(), ..open.clone() };
        Behaviour::of(&self.radio, &conditions, self.volts)
    }
}
