//! Why an option is ruled out, and by how much it misses.

use wiretoll_device::Sleep;
use wiretoll_study::{Alternative, Need, Params, Product, Protection, Protects, Protocol, Spec};
use wiretoll_units::show;

use super::drain::Month;
use crate::advice::{lack, objection, protects};

/// An option that loses more of its messages than this allows is cheap only for that reason.
const LEAST_DELIVERED: f64 = 0.9;

/// The lesser of two is nearer to meeting the needs. The fields count in their order.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Distance {
    could_not_run: bool,
    /// No change of the needs would make it fit to ship.
    is_unfit: bool,
    /// The number of `require`'s needs that it lacks.
    lacks: usize,
    /// By what share it exceeds the data cap.
    over_cap: f64,
}

impl Distance {
    /// The same, where it counts only whether the data cap is exceeded.
    pub fn but_for_size(&self) -> Self {
        Self { over_cap: f64::from(self.over_cap > 0.0), ..*self }
    }
}

#[derive(Default)]
pub(super) struct Shortfall {
    pub reasons: Vec<String>,
    pub distance: Distance,
}

/// An option with one of its keep-alives.
pub(super) struct Candidate<'a> {
    pub option: &'a Alternative,
    pub product: &'a Product,
    pub spec: &'a Spec,
    pub params: &'a Params,
}

impl Candidate<'_> {
    pub fn protects(&self) -> Protects {
        Protects { reachable: self.why_unreachable().is_none(), ..protects(self.params) }
    }

    pub fn shortfall(&self, month: &Result<Month, String>) -> Shortfall {
        let mut shortfall = Shortfall::default();
        let Shortfall { reasons, distance } = &mut shortfall;
        let month = match month {
            Ok(month) => month,
            Err(why) => {
                reasons.push(format!("it cannot run: {why}"));
                distance.could_not_run = true;
                return shortfall;
            }
        };
        if let Some(objection) = objection(self.params, &[]) {
            reasons.push(objection.into());
            distance.is_unfit = true;
            return shortfall;
        }
        reasons.extend(self.why_not_kept().map(String::from));
        reasons.extend(why_not_delivered(month));
        distance.is_unfit = !reasons.is_empty();

        for need in &self.product.require {
            let Some(lack) = lack(*need, self.protects()) else { continue };
            distance.lacks += 1;
            reasons.push(match self.why_unreachable() {
                Some(why) if *need == Need::Reachable => format!("{lack}: {why}"),
                _ => lack.into(),
            });
        }
        let bytes = month.outlay.ip_bytes.round();
        if let Some(cap) = self.product.data_cap
            && bytes > cap as f64
        {
            distance.over_cap = bytes / cap.max(1) as f64 - 1.0;
            reasons.push(format!("over the data cap of {}", show::bytes(cap)));
        }
        shortfall
    }

    fn why_unreachable(&self) -> Option<&'static str> {
        let keep_alive_s = self.params.keep_alive.unwrap_or(f64::INFINITY);
        let silence_s = keep_alive_s.min(self.product.main_traffic().every_s);
        if !self.option.profile.listens_asleep() {
            Some("it does not listen while it sleeps")
        } else if self.spec.work.reconnects() {
            Some("it has no connection between its messages")
        } else if self.spec.route.nat_timeout_s.is_some_and(|timeout_s| timeout_s <= silence_s) {
            Some("the NAT forgets it between its messages")
        } else {
            None
        }
    }

    /// The simulated device keeps its memory and its address in any sleep, and a real one does not.
    fn why_not_kept(&self) -> Option<&'static str> {
        if self.spec.work.reconnects() {
            return None;
        }
        let is_coap = self.spec.work.protocol() == Some(Protocol::Coap);
        let needs_its_address = match &self.spec.protection {
            Protection::Dtls(dtls) => !dtls.connection_id,
            _ => !is_coap && !self.spec.work.uses_udp(),
        };
        match self.option.sleep()? {
            Sleep::Deep if !is_coap => Some("its connection does not outlast deep sleep"),
            Sleep::Off if needs_its_address => {
                Some("its connection does not outlast switching the modem off")
            }
            _ => None,
        }
    }
}

fn why_not_delivered(month: &Month) -> Option<String> {
    if month.falls_behind {
        return Some("its messages take longer than the time between them".into());
    }
    if month.delivered < LEAST_DELIVERED {
        return Some(format!("only {} of its messages arrive", show::share(month.delivered, 1.0)));
    }
    None
}
