//! What holds, from what is stated, what the profile says and what is usual, in that order.

use wiretoll_phases::PerSide;
use wiretoll_units::BitRate;

use super::field::{ACTIVE_TIME_S, DTIM, EDRX_S, TAU_S, Technology};
use super::stated::{Coverage, DrxCycle, Join, Sleep, Stated};
use crate::radio::Radio;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    pub stated: Stated,
    /// The link's, by the sender, where they are not simply what the field has for this coverage.
    pub rates_bps: PerSide<Option<f64>>,
    pub round_trip_s: Option<f64>,
    pub skew: Skew,
    /// The user has picked the radio, so that a modem's trace does not.
    pub is_radio_chosen: bool,
}

/// Factors on figures that are known only roughly. They are 1 except at the ends of a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skew {
    pub waking: f64,
    pub computing: f64,
}

impl Default for Skew {
    fn default() -> Self {
        Self { waking: 1.0, computing: 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellularNetwork {
    pub technology: Technology,
    pub sleep: Sleep,
    pub inactivity_s: f64,
    pub rai: bool,
    pub drx_cycle_s: Option<f64>,
    pub drx_on_s: f64,
    pub drx_inactivity_s: f64,
    pub active_time_s: f64,
    pub tau_s: f64,
    pub edrx_s: f64,
    pub paging_cycle_s: f64,
    pub coverage: Coverage,
    pub tx_power_dbm: f64,
    pub rates_bps: PerSide<f64>,
    /// Those at which the profile's times for signalling were measured.
    pub usual_rates_bps: PerSide<f64>,
    pub round_trip_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WifiNetwork {
    pub sleep: Sleep,
    pub join: Join,
    pub dhcp: bool,
    pub dtim: u32,
}

impl Conditions {
    /// `None` unless the radio is a modem with all of its states.
    pub fn cellular(&self, radio: &Radio) -> Option<CellularNetwork> {
        radio.cellular.as_ref()?;
        let technology = Technology::named(&radio.kind)?;
        let field = technology.field();
        let stated = &self.stated;
        let coverage = stated.coverage.unwrap_or(Coverage::Good);
        let own_hold_s = radio.hold.map(|hold| hold.0);
        let drx_inactivity_s =
            stated.drx_inactivity_s.or(own_hold_s).unwrap_or(field.drx_inactivity_s.usual);
        let own_inactivity_s = radio.tail.time.map(|time| drx_inactivity_s + time.0);
        let active_time_s = stated.active_time_s.unwrap_or(ACTIVE_TIME_S.usual);
        let tau_s = stated.tau_s.unwrap_or(TAU_S.usual);
        Some(CellularNetwork {
            technology,
            sleep: stated.sleep.filter(|sleep| sleep.is_cellular()).unwrap_or(Sleep::Psm),
            inactivity_s: stated
                .inactivity_s
                .or(own_inactivity_s)
                .unwrap_or(field.inactivity_s.usual),
            rai: stated.rai.unwrap_or(radio.early_release),
            drx_cycle_s: match stated.drx_cycle.unwrap_or(field.drx_cycle.usual) {
                DrxCycle::None => None,
                DrxCycle::Seconds(cycle_s) => Some(cycle_s),
            },
            drx_on_s: stated.drx_on_s.unwrap_or(field.drx_on_s.usual),
            drx_inactivity_s,
            // Both timers start at the release, and an update ends the paging.
            active_time_s: active_time_s.min(tau_s),
            tau_s,
            edrx_s: stated.edrx_s.unwrap_or(EDRX_S.usual),
            paging_cycle_s: field.paging_cycle_s,
            coverage,
            tx_power_dbm: stated.tx_power_dbm.unwrap_or(coverage.tx_power_dbm().usual),
            rates_bps: self.rates(radio, technology, coverage),
            usual_rates_bps: technology.rates_bps(Coverage::Good),
            round_trip_s: self.round_trip_s.unwrap_or(technology.round_trip_s()),
        })
    }

    /// The slower of the link's and the profile's, or with neither, the field's.
    fn rates(&self, radio: &Radio, technology: Technology, coverage: Coverage) -> PerSide<f64> {
        let usual = technology.rates_bps(coverage);
        let repetitions = coverage.repetitions();
        let rate = |of_link: Option<f64>, own: Option<BitRate>, repetitions: f64| {
            let own = own.map(|rate| rate.0 / repetitions);
            of_link.into_iter().chain(own).reduce(f64::min)
        };
        PerSide {
            client: rate(self.rates_bps.client, radio.transmit.rate, repetitions.client)
                .unwrap_or(usual.client),
            server: rate(self.rates_bps.server, radio.receive.rate, repetitions.server)
                .unwrap_or(usual.server),
        }
    }

    pub fn wifi(&self) -> WifiNetwork {
        let stated = &self.stated;
        WifiNetwork {
            sleep: stated.sleep.filter(|sleep| !sleep.is_cellular()).unwrap_or(Sleep::Light),
            join: stated.join.unwrap_or(Join::Scan),
            dhcp: stated.dhcp.unwrap_or(true),
            dtim: stated.dtim.unwrap_or(DTIM.usual),
        }
    }
}
