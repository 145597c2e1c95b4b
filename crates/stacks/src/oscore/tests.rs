use std::cell::RefCell;
use std::rc::Rc;

use coap_lite::{CoapResponse, MessageClass, Packet, ResponseType};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wiretoll_study::Keying;

use super::edhoc::{self, Initiator, Responder};
use super::recipient::Recipient;
use super::replay::ReplayWindow;
use super::{Keyring, Requester, Secret, StandingContexts};
use crate::supplies::Random;

// RFC 8613, C.4, C.7 and C.8.
const REQUEST: &str = "44015d1f00003974396c6f63616c686f737483747631";
const SEALED_REQUEST: &str =
    "44025d1f00003974396c6f63616c686f7374620914ff612f1092f1776f1c1668b3825e";
const ANSWER: &str = "64455d1f00003974ff48656c6c6f20576f726c6421";
const SEALED_ANSWER: &str = "64445d1f0000397490ffdbaad1e9a7e7b2a813d3c31524378303cdafae119106";
const NUMBERED_ANSWER: &str =
    "64445d1f00003974920100ff4d4c13669384b67354b2b6175ff4b8658c666a6cf88e";
const SALT: &str = "9e7ca92223786340";
const SEQUENCE_NUMBER: u8 = 20;

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text).unwrap()
}

fn packet(text: &str) -> Packet {
    Packet::from_bytes(&bytes(text)).unwrap()
}

fn text(packet: &Packet) -> String {
    hex::encode(packet.to_bytes().unwrap())
}

fn secret(salt: &str, sender_id: &str, recipient_id: &str) -> Secret {
    Secret {
        master_secret: bytes("0102030405060708090a0b0c0d0e0f10"),
        master_salt: bytes(salt),
        sender_id: bytes(sender_id),
        recipient_id: bytes(recipient_id),
    }
}

fn rfc_client(secret: &Secret) -> Requester {
    let mut client = Requester::new(secret).unwrap();
    client.next_number = SEQUENCE_NUMBER.into();
    client
}

struct Seeded(RefCell<ChaCha8Rng>);

impl Random for Seeded {
    fn fill(&self, bytes: &mut [u8]) {
        self.0.borrow_mut().fill_bytes(bytes);
    }
}

fn seeded(seed: u64) -> Rc<dyn Random> {
    Rc::new(Seeded(RefCell::new(ChaCha8Rng::seed_from_u64(seed))))
}

/// Its application answers with the number of requests that it has had.
struct Server {
    keyring: Keyring,
    requests: u8,
}

impl Server {
    fn new(keying: Keying) -> Self {
        Self { keyring: Keyring::new(keying, 1, seeded(0)), requests: 0 }
    }

    fn answer(&mut self, request: &Packet) -> Option<Packet> {
        let mut application = |request: Packet| {
            if !matches!(request.header.code, MessageClass::Request(_)) {
                return Ok(None);
            }
            self.requests += 1;
            let answer = CoapResponse::new(&request).map(|answer| answer.message);
            Ok(answer.map(|mut answer| {
                answer.payload = vec![self.requests];
                answer
            }))
        };
        self.keyring.answer(request.clone(), &mut application).unwrap()
    }

    /// A client that has message_2, and its combined request.
    fn called(&mut self, seed: u64) -> (Requester, Packet, super::Sent) {
        let (initiator, first) = Initiator::start(seeded(seed)).unwrap();
        let agreed = initiator.finish(&self.answer(&first).unwrap().payload).unwrap();
        let mut client = Requester::new(&agreed.secret).unwrap();
        let (mut request, sent) = client.protect(&packet(REQUEST)).unwrap();
        edhoc::combine(&mut request, &agreed.message_3);
        (client, request, sent)
    }
}

#[test]
fn the_client_gives_the_vectors_of_rfc_8613() {
    let mut client = rfc_client(&secret(SALT, "", "01"));
    let (request, sent) = client.protect(&packet(REQUEST)).unwrap();
    assert_eq!(text(&request), SEALED_REQUEST);
    for answer in [SEALED_ANSWER, NUMBERED_ANSWER] {
        assert_eq!(text(&client.open(&packet(answer), &sent).unwrap()), ANSWER);
    }
    assert!(client.open(&packet(ANSWER), &sent).is_err());
    let (_, later) = client.protect(&packet(REQUEST)).unwrap();
    assert!(client.open(&packet(SEALED_ANSWER), &later).is_err());

    // C.5 has a sender id, and no salt.
    let plain = packet("440171c30000b932396c6f63616c686f737483747631");
    let (request, _) = rfc_client(&secret("", "00", "01")).protect(&plain).unwrap();
    let sealed = "440271c30000b932396c6f63616c686f737463091400ff4ed339a5a379b0b8bc731fffb0";
    assert_eq!(text(&request), sealed);
}

#[test]
fn the_server_gives_the_vectors_of_rfc_8613() {
    let mut server = Recipient::new(&secret(SALT, "01", "")).unwrap();
    let mut application = |request: Packet| {
        assert_eq!(text(&request), REQUEST);
        Ok(Some(packet(ANSWER)))
    };
    let answer = server.answer(&packet(SEALED_REQUEST), vec![SEQUENCE_NUMBER], &mut application);
    assert_eq!(text(&answer.unwrap().unwrap()), SEALED_ANSWER);
}

#[test]
fn the_responder_gives_the_trace_of_rfc_9529() {
    struct EphemeralKey;
    impl Random for EphemeralKey {
        fn fill(&self, key: &mut [u8]) {
            let y = "e2f4126777205e853b437d6eaca1e1f753cdcc3e2c69fa884b0a1a640977e418";
            key.copy_from_slice(&bytes(y));
        }
    }
    let message_1 =
        "0382060258208af6f430ebe18d34184017a9a11bf511c8dff8f834730b96c1b7c8dbca2fc3b637";
    let message_2 = "582b419701d7f00a26c2dc587a36dd752549f33763c893422c8ea0f955a13a4ff5d5\
                     9862a1eef9e0e7e1886fcd";
    let (responder, sent) =
        Responder::start(Rc::new(EphemeralKey), &bytes(message_1), 0x27).unwrap();
    assert_eq!(hex::encode(sent), message_2);
    let expected = Secret {
        master_secret: bytes("f9868f6a3aca78a05d1485b35030b162"),
        master_salt: bytes("ada24c7dbfc85eeb"),
        sender_id: vec![0x37],
        recipient_id: vec![0x27],
    };
    let message_3 = bytes("52e562097bc417dd5919485ac7891ffd90a9fc");
    assert_eq!(responder.finish(&message_3).unwrap(), expected);
}

#[test]
fn a_repeat_gets_the_same_answer_and_a_replay_gets_none() {
    let mut server = Server::new(Keying::Edhoc);
    let (_, first) = Initiator::start(seeded(1)).unwrap();
    assert_eq!(server.answer(&first), server.answer(&first));

    let (mut client, combined, sent) = server.called(1);
    let answer = server.answer(&combined).unwrap();
    assert_eq!(client.open(&answer, &sent).unwrap().payload, [1]);
    assert_eq!(server.answer(&combined).unwrap(), answer);

    let (second, sent) = client.protect(&packet(REQUEST)).unwrap();
    assert_eq!(client.open(&server.answer(&second).unwrap(), &sent).unwrap().payload, [2]);
    let unauthorized = MessageClass::Response(ResponseType::Unauthorized);
    for refused in [&combined, &packet(REQUEST)] {
        assert_eq!(server.answer(refused).unwrap().header.code, unauthorized);
    }
    assert_eq!(server.requests, 2);
}

#[test]
fn a_context_in_use_keeps_its_kid_while_others_come_and_go() {
    let mut server = Server::new(Keying::Edhoc);
    let (mut client, combined, _) = server.called(1);
    server.answer(&combined);
    for seed in 2..100 {
        server.called(seed);
        let (request, sent) = client.protect(&packet(REQUEST)).unwrap();
        client.open(&server.answer(&request).unwrap(), &sent).unwrap();
    }
}

#[test]
fn a_standing_context_counts_on_from_one_connection_to_the_next() {
    let contexts = Rc::new(StandingContexts::default());
    let mut server = Server::new(Keying::Psk);
    for round in 0..3 {
        let mut loans = [contexts.lend(|_| {}).unwrap(), contexts.lend(|_| {}).unwrap()];
        for loan in &mut loans {
            assert_eq!(loan.requester().next_number, round);
            let (request, sent) = loan.requester().protect(&packet(REQUEST)).unwrap();
            loan.requester().open(&server.answer(&request).unwrap(), &sent).unwrap();
        }
    }
    assert_eq!(server.requests, 6);
}

fn config() -> Config {
    let rng_seed = RngSeed::Fixed(1);
    Config { cases: 512, rng_seed, failure_persistence: None, ..Config::default() }
}

/// With some bytes changed, and then cut or filled to another length.
fn damaged(mut bytes: Vec<u8>, changes: &[(Index, u8)], len: Option<usize>) -> Vec<u8> {
    for (at, byte) in changes {
        *at.get_mut(&mut bytes) = *byte;
    }
    bytes.resize(len.unwrap_or(bytes.len()), 1);
    bytes
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_window_takes_each_recent_number_once(numbers in prop::collection::vec(0..90u64, 0..99)) {
        let mut window = ReplayWindow::default();
        let mut taken = Vec::new();
        for number in numbers {
            let is_new = !taken.contains(&number) && taken.iter().all(|old| *old < number + 32);
            prop_assert_eq!(window.take(number), is_new);
            if is_new {
                taken.push(number);
            }
        }
    }

    #[test]
    fn no_damaged_message_is_taken_for_another(
        changes in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        len in prop::option::of(0..260usize),
    ) {
        let mut server = Server::new(Keying::Edhoc);
        let (initiator, first) = Initiator::start(seeded(1)).unwrap();
        let message_2 = server.answer(&first).unwrap().payload;
        let other = damaged(message_2.clone(), &changes, len);
        prop_assert_eq!(initiator.finish(&other).is_ok(), other == message_2);

        let (initiator, _) = Initiator::start(seeded(1)).unwrap();
        let third = initiator.finish(&message_2).unwrap().own_request().unwrap();
        let (_, combined, _) = server.called(2);
        for request in [first, third, combined] {
            let bytes = damaged(request.to_bytes().unwrap(), &changes, len);
            let Ok(other) = Packet::from_bytes(&bytes) else { continue };
            server.answer(&other);
            prop_assert!(server.requests == 0 || other.payload == request.payload);
        }
    }
}
