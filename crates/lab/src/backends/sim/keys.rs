//! Saves the keys of a simulated tunnel beside its capture.

use wiretoll_files::Kind;
use wiretoll_sim::TunnelKeys;

use crate::job::Job;
use crate::save::{esp_keys_beside, save, wireguard_keys_beside};
use crate::tunnel::{EspKeys, esp_sa};

pub fn save_tunnel_keys(job: &Job, keys: Option<TunnelKeys>) -> Result<(), String> {
    let Some(capture) = &job.capture else { return Ok(()) };
    let (path, lines) = match (keys, job.spec.protection.ipsec()) {
        (Some(TunnelKeys::Esp(keys)), Some(ipsec)) => {
            let keys_of = |sender| EspKeys::new(&keys[sender].cipher, &keys[sender].integrity);
            (esp_keys_beside(capture), esp_sa(ipsec, keys_of))
        }
        (Some(TunnelKeys::Wireguard(log)), _) => (wireguard_keys_beside(capture), log),
        _ => return Ok(()),
    };
    save(&path, Kind::Keys, |file| file.write_all(lines.as_bytes()))
}
