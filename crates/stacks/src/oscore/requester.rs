//! A client's side of a security context (RFC 8613, 8.1 and 8.4).

use anyhow::{Context as _, Result, bail, ensure};
use coap_lite::{CoapOption, MessageClass, Packet, RequestType};

use super::context::{Context, LONGEST_PARTIAL_IV, Numbered, Secret};
use super::message::{self, Label};

pub struct Requester {
    context: Context,
    pub(super) next_number: u64,
}

/// A request that has been protected. Its answer opens only with this.
pub struct Sent(Numbered);

impl Requester {
    pub fn new(secret: &Secret) -> Result<Self> {
        Ok(Self { context: Context::new(secret)?, next_number: 0 })
    }

    /// Each call takes a new sequence number. To resend a request, send the same result again.
    pub fn protect(&mut self, request: &Packet) -> Result<(Packet, Sent)> {
        let partial_iv = shortest_bytes(self.next_number);
        ensure!(partial_iv.len() <= LONGEST_PARTIAL_IV, "OSCORE's sequence numbers are used up");
        self.next_number += 1;
        let id = self.context.sender_id.clone();
        let label = Label { partial_iv: partial_iv.clone(), kid: Some(id.clone()) };
        let numbered = Numbered { id, partial_iv };
        let sealed = self.context.seal(&numbered, &message::plaintext_of(request)?)?;
        let code = MessageClass::Request(RequestType::Post);
        Ok((message::outer(request, code, &label, sealed), Sent(numbered)))
    }

    pub fn open(&self, answer: &Packet, Sent(request): &Sent) -> Result<Packet> {
        let Some(value) = answer.get_first_option(CoapOption::Oscore) else {
            bail!("the server answered {}, without OSCORE", answer.header.code);
        };
        let label = Label::read(value).context("the answer's OSCORE option is malformed")?;
        let nonce = if label.partial_iv.is_empty() {
            request.clone()
        } else {
            Numbered { id: self.context.recipient_id.clone(), partial_iv: label.partial_iv }
        };
        let plaintext = self.context.open(request, &nonce, &answer.payload);
        let plaintext = plaintext.context("the answer does not decrypt")?;
        message::inner(answer, &plaintext).context("the answer is not CoAP inside")
    }
}

/// Zero takes one byte.
fn shortest_bytes(number: u64) -> Vec<u8> {
    let bytes = number.to_be_bytes();
    let first = bytes.iter().position(|byte| *byte != 0).unwrap_or(bytes.len() - 1);
    bytes[first..].into()
}
