//! The cryptography that lakers asks for, from the libraries that TLS uses here too.
//!
//! Its interface has no place for most errors. Those calls fail only if memory runs out, or for a
//! point that [`is_on_curve`] refuses.

use std::fmt;
use std::rc::Rc;

use lakers::{
    AES_CCM_TAG_LEN, BytesCcmIvLen, BytesCcmKeyLen, BytesHashLen, BytesMaxBuffer,
    BytesMaxInfoBuffer, BytesP256ElemLen, CryptoTrait, EDHOCError, EdhocMessageBuffer,
    MAX_BUFFER_LEN, P256_ELEM_LEN,
};
use openssl::bn::{BigNum, BigNumContext};
use openssl::ec::{EcGroup, EcPoint};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use wiretoll_crypto::{Hash, ccm_open, ccm_seal, hkdf_expand, hkdf_extract};

use crate::supplies::Random;

/// EDHOC sends only a point's x. Either y gives the same secret (RFC 9528, appendix B).
const COMPRESSED_WITH_EVEN_Y: u8 = 2;

pub struct Primitives(pub Rc<dyn Random>);

pub fn is_on_curve(x: &[u8]) -> bool {
    curve().and_then(|curve| point(&curve, x)).is_ok()
}

fn curve() -> Result<EcGroup, ErrorStack> {
    EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)
}

fn point(curve: &EcGroup, x: &[u8]) -> Result<EcPoint, ErrorStack> {
    let mut scratch = BigNumContext::new()?;
    EcPoint::from_bytes(curve, &[&[COMPRESSED_WITH_EVEN_Y], x].concat(), &mut scratch)
}

/// The x of a multiple of a point, or of the generator.
fn multiply(factor: &[u8], x: Option<&[u8]>) -> Result<BytesP256ElemLen, ErrorStack> {
    let curve = curve()?;
    let factor = BigNum::from_slice(factor)?;
    let mut scratch = BigNumContext::new()?;
    let mut product = EcPoint::new(&curve)?;
    match x {
        Some(x) => product.mul2(&curve, &*point(&curve, x)?, &factor, &mut scratch)?,
        None => product.mul_generator2(&curve, &factor, &mut scratch)?,
    }
    let mut x = BigNum::new()?;
    let mut y = BigNum::new()?;
    product.affine_coordinates(&curve, &mut x, &mut y, &mut scratch)?;
    let mut bytes = [0; P256_ELEM_LEN];
    bytes.copy_from_slice(&x.to_vec_padded(P256_ELEM_LEN as i32)?);
    Ok(bytes)
}

impl CryptoTrait for Primitives {
    fn sha256_digest(&mut self, message: &BytesMaxBuffer, len: usize) -> BytesHashLen {
        openssl::sha::sha256(&message[..len])
    }

    fn hkdf_expand(
        &mut self,
        key: &BytesHashLen,
        info: &BytesMaxInfoBuffer,
        info_len: usize,
        len: usize,
    ) -> BytesMaxBuffer {
        let derived = hkdf_expand(Hash::Sha256, key, &info[..info_len], len);
        let mut buffer = [0; MAX_BUFFER_LEN];
        buffer[..len].copy_from_slice(&derived.expect("HKDF gives more than the buffer holds"));
        buffer
    }

    fn hkdf_extract(&mut self, salt: &BytesHashLen, input: &BytesP256ElemLen) -> BytesHashLen {
        let key = hkdf_extract(Hash::Sha256, salt, input).and_then(|key| key.try_into().ok());
        key.expect("SHA-256 gives 32 bytes")
    }

    fn aes_ccm_encrypt_tag_8(
        &mut self,
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        associated: &[u8],
        plaintext: &EdhocMessageBuffer,
    ) -> EdhocMessageBuffer {
        let sealed = ccm_seal(key, nonce, associated, plaintext.as_slice(), AES_CCM_TAG_LEN);
        let sealed = sealed.expect("the key and the nonce have AES-CCM's lengths");
        EdhocMessageBuffer::new_from_slice(&sealed).expect("lakers has left room for the tag")
    }

    fn aes_ccm_decrypt_tag_8(
        &mut self,
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        associated: &[u8],
        sealed: &EdhocMessageBuffer,
    ) -> Result<EdhocMessageBuffer, EDHOCError> {
        let plaintext = ccm_open(key, nonce, associated, sealed.as_slice(), AES_CCM_TAG_LEN);
        let plaintext = plaintext.ok_or(EDHOCError::MacVerificationFailed)?;
        EdhocMessageBuffer::new_from_slice(&plaintext).map_err(|_| EDHOCError::ParsingError)
    }

    fn p256_ecdh(
        &mut self,
        private: &BytesP256ElemLen,
        public: &BytesP256ElemLen,
    ) -> BytesP256ElemLen {
        multiply(private, Some(public)).expect("the point was checked")
    }

    fn get_random_byte(&mut self) -> u8 {
        u8::from_be_bytes(self.0.bytes())
    }

    fn p256_generate_key_pair(&mut self) -> (BytesP256ElemLen, BytesP256ElemLen) {
        let private = self.0.bytes();
        (private, multiply(&private, None).expect("random bytes are no multiple of the order"))
    }
}

impl fmt::Debug for Primitives {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Primitives")
    }
}
