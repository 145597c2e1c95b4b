//! Session tickets with the size, cipher and lifetime of rustls's own, on the simulated calendar.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use rustls::server::ProducesTickets;
use wiretoll_crypto::surroundings::{fill_random, since_epoch};

/// A key seals tickets for this long, and then only opens them until its successor is replaced.
const TURN: Duration = Duration::from_secs(6 * 3600);
const NAME_LEN: usize = 16;
const KEY_LEN: usize = 32;

#[derive(Debug, Default)]
pub struct Ticketer(Mutex<Keys>);

#[derive(Debug, Default)]
struct Keys {
    current: Option<Key>,
    previous: Option<Key>,
    turn_ends: Duration,
}

impl Ticketer {
    /// As in rustls, a key is replaced only when one is next needed.
    fn keys(&self) -> MutexGuard<'_, Keys> {
        let mut keys = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = since_epoch();
        if now >= keys.turn_ends {
            keys.previous = keys.current.take();
            keys.current = Key::new();
            keys.turn_ends = now + TURN;
        }
        keys
    }
}

impl ProducesTickets for Ticketer {
    fn enabled(&self) -> bool {
        true
    }

    fn lifetime(&self) -> u32 {
        2 * TURN.as_secs() as u32
    }

    fn encrypt(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.keys().current.as_ref()?.seal(session)
    }

    fn decrypt(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        let keys = self.keys();
        keys.current.iter().chain(&keys.previous).find_map(|key| key.open(ticket))
    }
}

/// A ticket holds its key's name, a nonce and the sealed session.
#[derive(Debug)]
struct Key {
    name: [u8; NAME_LEN],
    cipher: LessSafeKey,
}

impl Key {
    fn new() -> Option<Self> {
        let secret = UnboundKey::new(&CHACHA20_POLY1305, &random::<KEY_LEN>()?).ok()?;
        Some(Self { name: random()?, cipher: LessSafeKey::new(secret) })
    }

    fn seal(&self, session: &[u8]) -> Option<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let unique = Nonce::assume_unique_for_key(nonce);
        let mut sealed = session.to_vec();
        self.cipher.seal_in_place_append_tag(unique, Aad::from(self.name), &mut sealed).ok()?;
        Some([&self.name[..], &nonce, &sealed].concat())
    }

    fn open(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = ticket.strip_prefix(&self.name)?.split_first_chunk()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let mut sealed = sealed.to_vec();
        let session = self.cipher.open_in_place(nonce, Aad::from(self.name), &mut sealed).ok()?;
        Some(session.to_vec())
    }
}

fn random<const LEN: usize>() -> Option<[u8; LEN]> {
    let mut bytes = [0; LEN];
    if fill_random(&mut bytes) { Some(bytes) } else { None }
}
