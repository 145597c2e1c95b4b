//! The kinds of finding. Each is one function, and one entry in [`RULES`].

mod bursts;
mod certificates;
mod connections;
mod framing;
mod keep_alives;
mod negotiation;
mod radio_tail;
mod resumption;

use super::evidence::Evidence;
use super::finding::Finding;

type Rule = fn(&Evidence) -> Option<Finding>;

/// Findings that save the same keep this order.
pub const RULES: &[Rule] = &[
    resumption::not_offered,
    resumption::refused,
    resumption::raced,
    certificates::root_certificate,
    certificates::large_certificates,
    negotiation::old_version,
    negotiation::hello_retry,
    negotiation::weak_cipher,
    keep_alives::keep_alives,
    connections::reconnects,
    connections::parallel_connections,
    framing::small_records,
    framing::fragmentation,
    radio_tail::radio_tail,
];
