//! An EDHOC session, as CoAP's requests and answers carry it (RFC 9528, A.2).

use wiretoll_capture::{Nanos, View};

use super::offer::{Offer, is_byte_string, item_len};
use crate::protocols::coap::Coap;
use crate::{Dir, Handshake, Message, Side};

/// CBOR's `true` stands before message_1, where later requests have a connection identifier.
const BEFORE_MESSAGE_1: u8 = 0xf5;
const NAMES: [&str; 4] = ["message_1", "message_2", "message_3", "message_4"];
const ERROR: &str = "error";

#[derive(Default)]
pub(super) struct Edhoc {
    /// The initiator is its client.
    pub handshake: Handshake,
    pub initiator: Option<Dir>,
    pub offer: Option<Offer>,
    /// The number of the latest message, or 0.
    latest: u8,
    /// The request that has yet to be answered.
    waiting: Option<Request>,
}

struct Request {
    dir: Dir,
    token: Vec<u8>,
}

pub(super) fn is_message_1(request: &Coap) -> bool {
    request.is_edhoc_request()
        && !request.is_later_block
        && request.payload.captured.first() == Some(&BEFORE_MESSAGE_1)
}

impl Edhoc {
    pub fn has_agreed_keys(&self) -> bool {
        self.latest >= 2
    }

    pub fn is_answered_by(&self, dir: Dir, answer: &Coap) -> bool {
        let is_its_own = |request: &Request| request.dir != dir && request.token == answer.token;
        !answer.is_request() && !answer.is_empty() && self.waiting.as_ref().is_some_and(is_its_own)
    }

    pub fn request(&mut self, dir: Dir, time: Nanos, request: &Coap) {
        self.waiting = Some(Request { dir, token: request.token.into() });
        let payload = request.payload;
        if request.is_later_block {
            self.go_on(payload);
        } else if payload.len == 0 {
            // In the reverse flow, this asks the server for message_1.
            self.latest = 0;
        } else if is_message_1(request) {
            self.message(1, dir, time, payload.skip(1).unwrap_or_default());
        } else if let Some(message) = item_len(payload.captured).and_then(|len| payload.skip(len)) {
            // A capture may have missed the start. A client's second request is then the likeliest.
            self.message(if self.latest == 0 { 3 } else { self.latest + 1 }, dir, time, message);
        }
    }

    pub fn answer(&mut self, dir: Dir, time: Nanos, answer: &Coap) {
        self.waiting = None;
        self.handshake.round_trips += 1;
        if !answer.is_success() {
            self.list(ERROR, dir, time, answer.payload.len);
            return;
        }
        if answer.is_later_block {
            self.go_on(answer.payload);
        } else if answer.payload.len > 0 {
            self.message(self.latest + 1, dir, time, answer.payload);
        }
        self.confirm();
    }

    /// The message_3 of a combined request. Returns whether it is new.
    pub fn combined(&mut self, dir: Dir, time: Nanos, message: View) -> bool {
        let is_new = self.latest < 3;
        if is_new {
            self.message(3, dir, time, message);
        }
        is_new
    }

    /// The other end has gone on, so that it has taken what came before.
    pub fn confirm(&mut self) {
        self.handshake.complete |= self.latest >= 3;
    }

    fn message(&mut self, number: u8, dir: Dir, time: Nanos, message: View) {
        let Some(name) = NAMES.get(usize::from(number) - 1) else { return };
        if number > 1 && !is_byte_string(message.captured) {
            return self.list(ERROR, dir, time, message.len);
        }
        self.initiator.get_or_insert(if number % 2 == 1 { dir } else { 1 - dir });
        if number == 1 {
            self.offer = Offer::read(message.captured);
        }
        self.latest = number;
        if let Some(offer) = self.offer
            && self.handshake.has_room()
        {
            offer.count(number, &mut self.handshake);
        }
        self.list(name, dir, time, message.len);
    }

    fn list(&mut self, name: &'static str, dir: Dir, time: Nanos, len: usize) {
        if self.handshake.has_room() {
            let from = Side::of(dir, self.initiator.unwrap_or(1 - dir));
            self.handshake.messages.push(Message::new(name, from, time, Some(len)));
        }
    }

    /// Adds a further block to the latest message.
    fn go_on(&mut self, block: View) {
        if let Some(Message { bytes: Some(bytes), .. }) = self.handshake.messages.last_mut() {
            *bytes = bytes.saturating_add(block.len as u32);
        }
    }
}
