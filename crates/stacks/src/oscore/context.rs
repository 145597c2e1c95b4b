//! The keys of a security context (RFC 8613, 3), and the COSE object that they seal (5).

use anyhow::{Context as _, Result, ensure};
use wiretoll_crypto::{Hash, ccm_open, ccm_seal, hkdf_expand, hkdf_extract};

/// In a trial's key log, this starts each line that is for Wireshark's `oscore_contexts`.
pub const OSCORE_KEY_LINE: &str = "OSCORE ";

/// AES-CCM-16-64-128, which every implementation has, by its number in COSE.
const ALGORITHM: u8 = 10;
const ALGORITHM_IN_WIRESHARK: &str = "AES-CCM-16-64-128 (CCM*)";
pub const KEY_BYTES: usize = 16;
pub const TAG_BYTES: usize = 8;
const NONCE_BYTES: usize = 13;
pub const LONGEST_PARTIAL_IV: usize = 5;
const LONGEST_ID: usize = NONCE_BYTES - LONGEST_PARTIAL_IV - 1;
const VERSION: u8 = 1;

// The first bytes of CBOR items. A length of up to 23 is added to them, and none here is longer.
const BYTE_STRING: u8 = 0x40;
const TEXT: u8 = 0x60;
const ARRAY: u8 = 0x80;
const NULL: u8 = 0xf6;

/// What one end derives its context from. The other end has the two ids exchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub master_secret: Vec<u8>,
    pub master_salt: Vec<u8>,
    pub sender_id: Vec<u8>,
    pub recipient_id: Vec<u8>,
}

/// An end's id and one of its sequence numbers. They make a nonce, and name a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbered {
    /// Of up to 7 bytes.
    pub id: Vec<u8>,
    /// Of up to 5 bytes.
    pub partial_iv: Vec<u8>,
}

pub struct Context {
    pub sender_id: Vec<u8>,
    pub recipient_id: Vec<u8>,
    sender_key: Vec<u8>,
    recipient_key: Vec<u8>,
    common_iv: Vec<u8>,
}

impl Secret {
    /// A client's, as Wireshark wants it. The fifth field is the id context, which is not used.
    pub fn key_line(&self) -> String {
        let fields = [&self.sender_id, &self.recipient_id, &self.master_secret, &self.master_salt];
        let quoted = fields.map(|field| format!("\"{}\"", hex::encode(field))).join(",");
        format!("{OSCORE_KEY_LINE}{quoted},\"\",\"{ALGORITHM_IN_WIRESHARK}\"\n")
    }

    /// RFC 8613, 3.2.1.
    fn derive(&self, id: &[u8], purpose: &str, len: usize) -> Result<Vec<u8>> {
        ensure!(id.len() <= LONGEST_ID, "an OSCORE id has over {LONGEST_ID} bytes");
        let mut info = vec![ARRAY + 5];
        push_item(&mut info, BYTE_STRING, id);
        info.extend([NULL, ALGORITHM]);
        push_item(&mut info, TEXT, purpose.as_bytes());
        info.push(len as u8);
        let key = hkdf_extract(Hash::Sha256, &self.master_salt, &self.master_secret);
        key.and_then(|key| hkdf_expand(Hash::Sha256, &key, &info, len)).context("HKDF failed")
    }
}

impl Context {
    pub fn new(secret: &Secret) -> Result<Self> {
        ensure!(secret.sender_id != secret.recipient_id, "both ends have the same OSCORE id");
        Ok(Self {
            sender_key: secret.derive(&secret.sender_id, "Key", KEY_BYTES)?,
            recipient_key: secret.derive(&secret.recipient_id, "Key", KEY_BYTES)?,
            common_iv: secret.derive(&[], "IV", NONCE_BYTES)?,
            sender_id: secret.sender_id.clone(),
            recipient_id: secret.recipient_id.clone(),
        })
    }

    /// Seals a request, or the one answer to it, which takes the same nonce under the other key.
    pub fn seal(&self, request: &Numbered, plaintext: &[u8]) -> Result<Vec<u8>> {
        let nonce = self.nonce(request);
        ccm_seal(&self.sender_key, &nonce, &associated_data(request), plaintext, TAG_BYTES)
            .context("AES-CCM failed")
    }

    /// `nonce` is the request too, unless an answer has a number of its own.
    pub fn open(&self, request: &Numbered, nonce: &Numbered, sealed: &[u8]) -> Option<Vec<u8>> {
        let nonce = self.nonce(nonce);
        ccm_open(&self.recipient_key, &nonce, &associated_data(request), sealed, TAG_BYTES)
    }

    /// RFC 8613, 5.2: the id's length, and the id and the number, each padded on its left.
    fn nonce(&self, Numbered { id, partial_iv }: &Numbered) -> Vec<u8> {
        let mut padded = vec![id.len() as u8];
        padded.resize(1 + LONGEST_ID - id.len(), 0);
        padded.extend(id);
        padded.resize(NONCE_BYTES - partial_iv.len(), 0);
        padded.extend(partial_iv);
        padded.iter().zip(&self.common_iv).map(|(own, common)| own ^ common).collect()
    }
}

/// RFC 8613, 5.4. It binds an answer to its request.
fn associated_data(request: &Numbered) -> Vec<u8> {
    const NO_OPTIONS: &[u8] = &[];
    const NO_HEADER: &[u8] = &[];
    let mut external = vec![ARRAY + 5, VERSION, ARRAY + 1, ALGORITHM];
    push_item(&mut external, BYTE_STRING, &request.id);
    push_item(&mut external, BYTE_STRING, &request.partial_iv);
    push_item(&mut external, BYTE_STRING, NO_OPTIONS);

    let mut whole = vec![ARRAY + 3];
    push_item(&mut whole, TEXT, b"Encrypt0");
    push_item(&mut whole, BYTE_STRING, NO_HEADER);
    push_item(&mut whole, BYTE_STRING, &external);
    whole
}

fn push_item(out: &mut Vec<u8>, kind: u8, content: &[u8]) {
    out.push(kind + content.len() as u8);
    out.extend(content);
}
