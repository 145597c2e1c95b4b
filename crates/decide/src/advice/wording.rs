//! Phrases that findings share.

use wiretoll_energy::Priced;

use crate::distinct::distinct;

/// Up to three of the servers.
pub fn servers<'a>(connections: impl IntoIterator<Item = &'a Priced>) -> String {
    let names = distinct(connections.into_iter().map(|connection| connection.server_name()));
    match names.len() {
        0..=3 => names.join(", "),
        all => format!("{} and {} more", names[..2].join(", "), all - 2),
    }
}
