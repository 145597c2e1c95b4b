//! The kinds of finding. Each is one function, and one entry in [`RULES`].

mod bursts;
mod certificates;
mod connections;
mod failures;
mod framing;
mod keep_alives;
mod metered;
mod nat;
mod negotiation;
mod paths;
mod radio_tail;
mod resumption;
mod retransmissions;
mod stalls;

pub use paths::each_request;

use super::evidence::{Evidence, Frames};
use super::finding::Finding;
use Rule::{ByCause, One};

/// The frames that failed connections and a forgetful NAT took. No other rule goes by them.
pub fn wasted(evidence: &Evidence) -> Frames {
    let mut wasted = Frames::default();
    failures::add_wasted(evidence, &mut wasted);
    nat::add_wasted(evidence, &mut wasted);
    wasted
}

pub enum Rule {
    One(fn(&Evidence) -> Option<Finding>),
    /// It gives a finding for each cause.
    ByCause(fn(&Evidence) -> Vec<Finding>),
}

impl Rule {
    pub fn apply(&self, evidence: &Evidence) -> Vec<Finding> {
        match self {
            Self::One(rule) => Vec::from_iter(rule(evidence)),
            Self::ByCause(rule) => rule(evidence),
        }
    }
}

/// Findings that save the same keep this order.
pub const RULES: &[Rule] = &[
    ByCause(failures::failed_connections),
    ByCause(nat::nat_timeouts),
    ByCause(retransmissions::retransmissions),
    One(metered::sleep_floor),
    One(metered::no_traffic),
    One(resumption::not_offered),
    One(resumption::refused),
    One(resumption::raced),
    One(certificates::root_certificate),
    One(certificates::large_certificates),
    One(negotiation::old_version),
    One(negotiation::hello_retry),
    One(negotiation::weak_cipher),
    One(keep_alives::keep_alives),
    One(connections::reconnects),
    One(connections::parallel_connections),
    One(framing::small_records),
    One(framing::fragmentation),
    One(stalls::stalled_writes),
    One(radio_tail::radio_tail),
];
