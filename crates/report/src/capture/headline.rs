//! The sentences that open a capture's page: what security cost, as far as that is known.

use wiretoll_decide::capture::Totals;
use wiretoll_phases::Summary;
use wiretoll_units::show;

pub fn headline(totals: &Totals, summary: &Summary) -> String {
    let mut sentences = Vec::new();
    if totals.secured_bytes > 0 {
        sentences.push(added(totals));
        sentences.push(against_cleartext(totals));
    }
    if totals.has_notable_unknown() {
        sentences.push(format!(
            "{} of payload is in a protocol that wiretoll does not know: its security cost is \
             unknown, not zero.",
            show::bytes(totals.unknown_bytes)
        ));
    }
    if sentences.is_empty() { without_cost(totals, summary) } else { sentences.join(" ") }
}

fn added(totals: &Totals) -> String {
    let added = totals.added_bytes();
    format!(
        "Security added {}~ ({} of all bytes) and {} of handshakes.",
        show::bytes(added),
        show::share(added as f64, totals.bytes() as f64),
        show::seconds(totals.phases.handshake.duration_s)
    )
}

fn against_cleartext(totals: &Totals) -> String {
    if totals.secured_payload_bytes == 0 || totals.cleartext_bytes == 0 {
        return "It protected no payload, so there is nothing to compare that with.".into();
    }
    format!(
        "That is {} more than the {}~ that the same payload takes in the clear.",
        show::share(totals.added_bytes() as f64, totals.cleartext_bytes as f64),
        show::bytes(totals.cleartext_bytes)
    )
}

fn without_cost(totals: &Totals, summary: &Summary) -> String {
    if totals.bytes() == 0 {
        return "It holds no connection.".into();
    }
    if !totals.is_all_clear() {
        return "The capture does not show whether its traffic is secured: the cost of security \
                is unknown, not zero."
            .into();
    }
    let unread = summary.other.iter().filter(|(what, _)| what.may_hide_traffic());
    match unread.map(|(_, tally)| tally.bytes).sum() {
        0 => "Nothing here is secured, so security costs nothing.".into(),
        bytes => format!(
            "No connection here is secured, but {} is in frames that wiretoll cannot read: their \
             security cost is unknown, not zero.",
            show::bytes(bytes)
        ),
    }
}
