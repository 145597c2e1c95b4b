//! EDHOC (RFC 9528) by lakers, in its smallest form: cipher suite 2, a static P-256 key at each
//! end, and credentials by reference. The client is the initiator.
//!
//! lakers panics on some malformed messages, so that lengths and points are checked first.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use coap_lite::{CoapOption, MessageClass, Packet, RequestType};
use lakers::{
    BytesP256ElemLen, CBOR_BYTE_STRING, CBOR_MAJOR_BYTE_STRING, CBORDecoder, ConnId, Credential,
    CredentialTransfer, EDHOCError, EDHOCMethod, EDHOCSuite, EdhocInitiator, EdhocInitiatorWaitM2,
    EdhocMessageBuffer, EdhocResponder, EdhocResponderDone, EdhocResponderWaitM3, P256_ELEM_LEN,
    credential_check_or_fetch, parse_message_1,
};

use super::context::{KEY_BYTES, Secret};
use super::primitives::{Primitives, is_on_curve};
use crate::supplies::Random;

/// The keys and credentials of RFC 9529, section 3. Neither crosses the link.
const CLIENT: Party = Party {
    key: "fb13adeb6518cee5f88417660841142e830a81fe334380a953406a1305e8706b",
    credential: "a2027734322d35302d33312d46462d45462d33372d33322d333908a101a5010202412b2001215820\
                 ac75e9ece3e50bfc8ed60399889522405c47bf16df96660a41298cb4307f7eb6225820\
                 6e5de611388a4b8a8211334ac7d37ecb52a387d257e6db3c2a93df21ff3affc8",
};
const SERVER: Party = Party {
    key: "72cc4761dbd4c78f758931aa589d348d1ef874a7e303ede2f140dcf3e6aa4aac",
    credential: "a2026b6578616d706c652e65647508a101a501020241322001215820\
                 bbc34960526ea4d32e940cad2a234148ddc21791a12afbcbac93622046dd44f0225820\
                 4519e257236b2a0ce2023f0931f1f386ca7afda64fcde0108c224c51eabf6072",
};

/// The client's connection identifier, which becomes the server's id in OSCORE.
pub const CLIENTS_CHOICE: u8 = 0x37;
/// The client's multiplications on P-256: its ephemeral key, and then three shared secrets.
pub const MULTIPLICATIONS_FOR_MESSAGE_1: u32 = 1;
pub const MULTIPLICATIONS_FOR_MESSAGE_3: u32 = 3;

/// RFC 9528, A.2.
const PATH: [&[u8]; 2] = [b".well-known", b"edhoc"];
const FORMAT_OF_REQUESTS: u8 = 65;
pub const FORMAT_OF_ANSWERS: u8 = 64;
/// CBOR's `true` stands before message_1, where later messages have the server's identifier.
const BEFORE_MESSAGE_1: u8 = 0xf5;
/// It says that message_3 stands before an OSCORE request's payload (RFC 9668, 3.1).
pub const COMBINED: CoapOption = CoapOption::Unknown(21);

/// With a reference of one byte to the credential, as CBOR's byte string of 18.
const MESSAGE_3_BYTES: usize = 19;
/// RFC 9528, A.1.
const SECRET_LABEL: u8 = 0;
const SALT_LABEL: u8 = 1;
const SALT_BYTES: usize = 8;

/// In hexadecimal.
struct Party {
    key: &'static str,
    credential: &'static str,
}

/// A client that has sent message_1.
pub struct Initiator(EdhocInitiatorWaitM2<Primitives>);

/// A client that has its keys. The server has them once it gets message_3.
pub struct Agreed {
    pub secret: Secret,
    pub message_3: Vec<u8>,
}

/// A server that has sent message_2.
pub struct Responder {
    state: EdhocResponderWaitM3<Primitives>,
    clients_choice: ConnId,
    servers_choice: ConnId,
}

/// What a request to EDHOC's resource holds.
pub enum Posted<'a> {
    First(&'a [u8]),
    Third { kid: Vec<u8>, message: &'a [u8] },
    Malformed,
}

impl Initiator {
    /// Also returns the request that carries message_1.
    pub fn start(random: Rc<dyn Random>) -> Result<(Self, Packet)> {
        let mut initiator = EdhocInitiator::new(
            Primitives(random),
            EDHOCMethod::StatStat,
            EDHOCSuite::CipherSuite2,
        );
        initiator.set_identity(CLIENT.key()?, CLIENT.credential()?);
        let own = identifier(&[CLIENTS_CHOICE])?;
        let (waiting, message_1) = initiator.prepare_message_1(Some(own), &None).map_err(failed)?;
        Ok((Self(waiting), post(&[BEFORE_MESSAGE_1], message_1.as_slice())))
    }

    pub fn finish(self, message_2: &[u8]) -> Result<Agreed> {
        let key = match message_2 {
            [CBOR_BYTE_STRING, _, content @ ..] => content.get(..P256_ELEM_LEN),
            _ => None,
        };
        ensure!(key.is_some_and(is_on_curve), "EDHOC's message_2 has no key on P-256");
        let (processing, servers_choice, reference, _) =
            self.0.parse_message_2(&buffer(message_2)?).map_err(failed)?;
        let server = credential_check_or_fetch(Some(SERVER.credential()?), reference);
        let verified = processing.verify_message_2(server.map_err(failed)?).map_err(failed)?;
        let (waiting, message_3, _) =
            verified.prepare_message_3(CredentialTransfer::ByReference, &None).map_err(failed)?;
        let done = waiting.completed_without_message_4().map_err(failed)?;
        Ok(Agreed {
            secret: export(done, servers_choice.as_slice(), &[CLIENTS_CHOICE]),
            message_3: message_3.as_slice().into(),
        })
    }
}

impl Agreed {
    /// The request that carries message_3 alone.
    pub fn own_request(&self) -> Result<Packet> {
        Ok(post(identifier(&self.secret.sender_id)?.as_cbor(), &self.message_3))
    }
}

/// Makes a protected request carry message_3 too (RFC 9668, 3.2).
pub fn combine(request: &mut Packet, message_3: &[u8]) {
    request.add_option(COMBINED, Vec::new());
    request.payload = [message_3, &request.payload].concat();
}

/// Takes message_3 out of such a request again.
pub fn take_message_3(request: &mut Packet) -> Option<Vec<u8>> {
    let (message_3, sealed) = request.payload.split_at_checked(MESSAGE_3_BYTES)?;
    let message_3 = message_3.into();
    request.payload = sealed.into();
    Some(message_3)
}

impl<'a> Posted<'a> {
    /// `None` for a request that is not for EDHOC.
    pub fn of(request: &'a Packet) -> Option<Self> {
        let is_post = request.header.code == MessageClass::Request(RequestType::Post);
        if !is_post || !request.get_option(CoapOption::UriPath)?.iter().eq(PATH) {
            return None;
        }
        if let [BEFORE_MESSAGE_1, message @ ..] = &request.payload[..] {
            return Some(Self::First(message));
        }
        let mut decoder = CBORDecoder::new(&request.payload);
        let Ok(kid) = ConnId::from_decoder(&mut decoder) else { return Some(Self::Malformed) };
        let message = &request.payload[decoder.position()..];
        Some(Self::Third { kid: kid.as_slice().into(), message })
    }
}

impl Responder {
    /// `kid` is to be the client's id in OSCORE. Also returns message_2.
    pub fn start(random: Rc<dyn Random>, message_1: &[u8], kid: u8) -> Result<(Self, Vec<u8>)> {
        let message_1 = buffer(message_1)?;
        let (_, _, key, clients_choice, extra) = parse_message_1(&message_1).map_err(failed)?;
        ensure!(is_on_curve(&key), "EDHOC's message_1 has no key on P-256");
        ensure!(extra.is_none(), "EDHOC's message_1 has authorization data");
        let method = EDHOCMethod::StatStat;
        let responder =
            EdhocResponder::new(Primitives(random), method, SERVER.key()?, SERVER.credential()?);
        let (processed, _, _) = responder.process_message_1(&message_1).map_err(failed)?;
        let servers_choice = identifier(&[kid])?;
        let (state, message_2) = processed
            .prepare_message_2(CredentialTransfer::ByReference, Some(servers_choice), &None)
            .map_err(failed)?;
        Ok((Self { state, clients_choice, servers_choice }, message_2.as_slice().into()))
    }

    pub fn finish(self, message_3: &[u8]) -> Result<Secret> {
        const FIRST_BYTE: u8 = CBOR_MAJOR_BYTE_STRING + (MESSAGE_3_BYTES - 1) as u8;
        let is_whole = message_3.len() == MESSAGE_3_BYTES && message_3[0] == FIRST_BYTE;
        ensure!(is_whole, "EDHOC's message_3 has the wrong length");
        let (processing, reference, _) =
            self.state.parse_message_3(&buffer(message_3)?).map_err(failed)?;
        let client = credential_check_or_fetch(Some(CLIENT.credential()?), reference);
        let (verified, _) = processing.verify_message_3(client.map_err(failed)?).map_err(failed)?;
        let done = verified.completed_without_message_4().map_err(failed)?;
        Ok(export(done, self.clients_choice.as_slice(), self.servers_choice.as_slice()))
    }
}

impl Party {
    fn key(&self) -> Result<BytesP256ElemLen> {
        let mut key = [0; P256_ELEM_LEN];
        hex::decode_to_slice(self.key, &mut key)?;
        Ok(key)
    }

    fn credential(&self) -> Result<Credential> {
        Credential::parse_ccs(&hex::decode(self.credential)?).map_err(failed)
    }
}

fn post(prefix: &[u8], message: &[u8]) -> Packet {
    let mut request = Packet::new();
    request.header.code = MessageClass::Request(RequestType::Post);
    for segment in PATH {
        request.add_option(CoapOption::UriPath, segment.into());
    }
    request.add_option(CoapOption::ContentFormat, vec![FORMAT_OF_REQUESTS]);
    request.payload = [prefix, message].concat();
    request
}

/// lakers gives an initiator that needs no message_4 this type too.
fn export(mut done: EdhocResponderDone<Primitives>, sender: &[u8], recipient: &[u8]) -> Secret {
    Secret {
        master_secret: done.edhoc_exporter(SECRET_LABEL, &[], KEY_BYTES)[..KEY_BYTES].into(),
        master_salt: done.edhoc_exporter(SALT_LABEL, &[], SALT_BYTES)[..SALT_BYTES].into(),
        sender_id: sender.into(),
        recipient_id: recipient.into(),
    }
}

fn identifier(bytes: &[u8]) -> Result<ConnId> {
    ConnId::from_slice(bytes).context("an EDHOC connection identifier is too long")
}

fn buffer(message: &[u8]) -> Result<EdhocMessageBuffer> {
    EdhocMessageBuffer::new_from_slice(message).ok().context("an EDHOC message is too long")
}

fn failed(error: EDHOCError) -> anyhow::Error {
    anyhow!("EDHOC failed: {error:?}")
}
