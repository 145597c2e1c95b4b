//! quinn in a simulation. Each key and id has its usual length, but comes from the supplied
//! randomness.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quinn::{
    ClientConfig, ConnectionId, ConnectionIdGenerator, EndpointConfig, ServerConfig, TimeSource,
};
use ring::{hkdf, hmac};
use wiretoll_crypto::surroundings::{fill_random, since_epoch};

const KEY_LEN: usize = 64;
const OWN_ID_LEN: usize = 8;
/// Of the id that a client makes up for its server.
const FIRST_ID_LEN: usize = 20;

pub fn seed_endpoint(config: &mut EndpointConfig) {
    config.rng_seed(Some(random()));
    config.reset_key(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, &random::<KEY_LEN>())));
    config.cid_generator(|| Box::new(Ids));
}

pub fn seed_client(config: &mut ClientConfig) {
    config.initial_dst_cid_provider(Arc::new(|| ConnectionId::new(&random::<FIRST_ID_LEN>())));
}

pub fn seed_server(config: &mut ServerConfig) {
    let token_key = hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(&random::<KEY_LEN>());
    config.token_key(Arc::new(token_key));
    config.time_source(Arc::new(Calendar));
}

fn random<const LEN: usize>() -> [u8; LEN] {
    let mut bytes = [0; LEN];
    assert!(fill_random(&mut bytes), "a simulation never runs out of randomness");
    bytes
}

struct Ids;

impl ConnectionIdGenerator for Ids {
    fn generate_cid(&mut self) -> ConnectionId {
        ConnectionId::new(&random::<OWN_ID_LEN>())
    }

    fn cid_len(&self) -> usize {
        OWN_ID_LEN
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}

struct Calendar;

impl TimeSource for Calendar {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + since_epoch()
    }
}
