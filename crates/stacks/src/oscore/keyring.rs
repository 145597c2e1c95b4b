//! All of a server's security contexts. A request finds its own by its kid, from any address.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use coap_lite::{CoapOption, CoapResponse, MessageClass, Packet, ResponseType};
use wiretoll_study::Keying;

use super::edhoc::{self, CLIENTS_CHOICE, Posted, Responder};
use super::message::Label;
use super::recipient::{Application, Recipient, refusal};
use super::standing;
use crate::supplies::Random;

/// EDHOC writes these identifiers in one byte, as CBOR's small integers, and any other in two.
const SHORT_KIDS: [std::ops::Range<u8>; 2] = [0x00..0x18, 0x20..CLIENTS_CHOICE];
/// OSCORE has no goodbye, so that a new session takes the kid that has been unused for longest.
/// With this many for each connection, that is never one that is still wanted.
const KIDS_FOR_EACH: usize = 4;
/// EDHOC's error message of code 1, which leaves the reason unspecified (RFC 9528, 6.2).
const EDHOC_ERROR: &[u8] = b"\x01\x67refused";

pub struct Keyring {
    keying: Keying,
    random: Rc<dyn Random>,
    contexts: HashMap<Vec<u8>, Recipient>,
    /// The latest session under each kid.
    sessions: HashMap<u8, Session>,
    /// The kids for EDHOC. The first has been unused for longest.
    kids: VecDeque<u8>,
}

/// It keeps its messages, to know a repeat and to answer it alike.
struct Session {
    message_1: Vec<u8>,
    message_2: Vec<u8>,
    /// Until message_3 has come.
    responder: Option<Responder>,
    /// Once it has been verified.
    message_3: Option<Vec<u8>>,
}

impl Keyring {
    pub fn new(keying: Keying, connections: u32, random: Rc<dyn Random>) -> Self {
        let mut kids: VecDeque<u8> = SHORT_KIDS.into_iter().flatten().collect();
        for kid in 0..=u8::MAX {
            let needs_more = kids.len() < KIDS_FOR_EACH * connections as usize;
            if needs_more && kid != CLIENTS_CHOICE && !kids.contains(&kid) {
                kids.push_back(kid);
            }
        }
        Self { keying, random, contexts: HashMap::new(), sessions: HashMap::new(), kids }
    }

    /// `application` gets only the requests that were protected, and what is no request.
    pub fn answer(&mut self, request: Packet, application: Application) -> Result<Option<Packet>> {
        if !matches!(request.header.code, MessageClass::Request(_)) {
            return application(request);
        }
        if let Some(value) = request.get_first_option(CoapOption::Oscore) {
            let label = Label::read(value);
            return self.answer_protected(request, label, application);
        }
        Ok(match Posted::of(&request) {
            Some(posted) if self.keying == Keying::Edhoc => self.answer_edhoc(&request, posted),
            _ => refusal(&request, ResponseType::Unauthorized, b"OSCORE is required"),
        })
    }

    fn answer_protected(
        &mut self,
        mut request: Packet,
        label: Option<Label>,
        application: Application,
    ) -> Result<Option<Packet>> {
        let (partial_iv, kid) = match label {
            Some(Label { partial_iv, kid: Some(kid) }) if !partial_iv.is_empty() => {
                (partial_iv, kid)
            }
            _ => return Ok(refusal(&request, ResponseType::BadOption, b"Failed to decode COSE")),
        };
        if request.get_option(edhoc::COMBINED).is_some() {
            let message_3 = edhoc::take_message_3(&mut request).unwrap_or_default();
            if self.take_message_3(&kid, &message_3).is_err() {
                return Ok(refusal(&request, ResponseType::BadRequest, EDHOC_ERROR));
            }
        }
        if self.keying == Keying::Psk
            && !self.contexts.contains_key(&kid)
            && let Some(secret) = standing::of_server(&kid)
        {
            self.contexts.insert(kid.clone(), Recipient::new(&secret)?);
        }
        if let [kid] = kid[..] {
            self.note_use(kid);
        }
        match self.contexts.get_mut(&kid) {
            Some(recipient) => recipient.answer(&request, partial_iv, application),
            None => {
                Ok(refusal(&request, ResponseType::Unauthorized, b"Security context not found"))
            }
        }
    }

    fn answer_edhoc(&mut self, request: &Packet, posted: Posted) -> Option<Packet> {
        let payload = match posted {
            Posted::First(message) => self.take_message_1(message).ok(),
            Posted::Third { kid, message } => {
                self.take_message_3(&kid, message).ok().map(|()| Vec::new())
            }
            Posted::Malformed => None,
        };
        let Some(payload) = payload else {
            return refusal(request, ResponseType::BadRequest, EDHOC_ERROR);
        };
        let mut answer = CoapResponse::new(request)?.message;
        answer.header.code = MessageClass::Response(ResponseType::Changed);
        if !payload.is_empty() {
            answer.add_option(CoapOption::ContentFormat, vec![edhoc::FORMAT_OF_ANSWERS]);
        }
        answer.payload = payload;
        Some(answer)
    }

    /// Returns message_2.
    fn take_message_1(&mut self, message_1: &[u8]) -> Result<Vec<u8>> {
        if let Some(known) = self.sessions.values().find(|known| known.message_1 == message_1) {
            return Ok(known.message_2.clone());
        }
        let kid = self.kids[0];
        let (responder, message_2) = Responder::start(self.random.clone(), message_1, kid)?;
        self.note_use(kid);
        self.contexts.remove([kid].as_slice());
        let session = Session {
            message_1: message_1.into(),
            message_2: message_2.clone(),
            responder: Some(responder),
            message_3: None,
        };
        self.sessions.insert(kid, session);
        Ok(message_2)
    }

    fn take_message_3(&mut self, kid: &[u8], message_3: &[u8]) -> Result<()> {
        let session = match kid {
            [kid] => self.sessions.get_mut(kid),
            _ => None,
        };
        let session = session.context("no session has this identifier")?;
        let Some(responder) = session.responder.take() else {
            ensure!(session.message_3.as_deref() == Some(message_3), "the session has ended");
            return Ok(());
        };
        let recipient = Recipient::new(&responder.finish(message_3)?)?;
        session.message_3 = Some(message_3.into());
        self.contexts.insert(kid.into(), recipient);
        Ok(())
    }

    fn note_use(&mut self, kid: u8) {
        if let Some(at) = self.kids.iter().position(|known| *known == kid) {
            self.kids.remove(at);
            self.kids.push_back(kid);
        }
    }
}
