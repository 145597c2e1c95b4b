//! A server's side of a security context (RFC 8613, 8.2 and 8.3).

use anyhow::Result;
use coap_lite::{CoapResponse, MessageClass, MessageType, Packet, ResponseType};

use super::context::{Context, Numbered, Secret};
use super::message::{self, Label};
use super::replay::ReplayWindow;

/// Answers a request in the clear. `None` if it takes no answer.
pub type Application<'a> = &'a mut dyn FnMut(Packet) -> Result<Option<Packet>>;

pub struct Recipient {
    context: Context,
    window: ReplayWindow,
    /// A client waits for each answer, so that only its latest request can need one again.
    latest: Option<Answered>,
}

/// An answer takes its request's nonce. So a repeat gets these bytes again, and never new ones.
struct Answered {
    number: u64,
    sealed: Vec<u8>,
}

impl Recipient {
    pub fn new(secret: &Secret) -> Result<Self> {
        Ok(Self { context: Context::new(secret)?, window: ReplayWindow::default(), latest: None })
    }

    /// `partial_iv` is from the request's [`Label`].
    pub fn answer(
        &mut self,
        request: &Packet,
        partial_iv: Vec<u8>,
        application: Application,
    ) -> Result<Option<Packet>> {
        let number = partial_iv.iter().fold(0, |sum, byte| sum << u8::BITS | u64::from(*byte));
        let numbered = Numbered { id: self.context.recipient_id.clone(), partial_iv };
        let plaintext = self.context.open(&numbered, &numbered, &request.payload);
        let Some(inner) = plaintext.and_then(|bytes| message::inner(request, &bytes)) else {
            return Ok(refusal(request, ResponseType::BadRequest, b"Decryption failed"));
        };
        if let Some(latest) = &self.latest
            && latest.number == number
        {
            return Ok(carrying(request, latest.sealed.clone()));
        }
        if !self.window.take(number) {
            return Ok(refusal(request, ResponseType::Unauthorized, b"Replay detected"));
        }
        let Some(answer) = application(inner)? else { return Ok(None) };
        let sealed = self.context.seal(&numbered, &message::plaintext_of(&answer)?)?;
        // An older request that was overtaken must not displace the one that is waited for.
        if self.latest.as_ref().is_none_or(|latest| latest.number < number) {
            self.latest = Some(Answered { number, sealed: sealed.clone() });
        }
        Ok(carrying(request, sealed))
    }
}

fn carrying(request: &Packet, sealed: Vec<u8>) -> Option<Packet> {
    let answer = CoapResponse::new(request)?.message;
    let code = MessageClass::Response(ResponseType::Changed);
    Some(message::outer(&answer, code, &Label::default(), sealed))
}

/// An error in the clear. Only a confirmable request gets one: any other may want no answer.
pub fn refusal(request: &Packet, code: ResponseType, reason: &[u8]) -> Option<Packet> {
    if request.header.get_type() != MessageType::Confirmable {
        return None;
    }
    let mut answer = CoapResponse::new(request)?.message;
    answer.header.code = MessageClass::Response(code);
    answer.payload = reason.into();
    Some(answer)
}
