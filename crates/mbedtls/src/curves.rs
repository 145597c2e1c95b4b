//! Products of points from OpenSSL, for `shim/current/curves.c`, which says why.
#![allow(unsafe_code)]

use std::cell::Cell;

use openssl::bn::{BigNum, BigNumContext};
use openssl::derive::Deriver;
use openssl::ec::{EcGroup, EcPoint, PointConversionForm};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey};
use wiretoll_crypto::surroundings::is_simulated;

/// The numbers of TLS's groups.
const SECP256R1: u16 = 23;
const SECP384R1: u16 = 24;
const SECP521R1: u16 = 25;
const X25519: u16 = 29;
const SCALAR_BYTES: usize = 66;

/// A simulation leaves so many products to Mbed TLS itself: those of some 300 handshakes.
const OWN_PRODUCTS: u32 = 2000;

thread_local! {
    /// Each simulation has a thread of its own.
    static OWN_PRODUCTS_LEFT: Cell<u32> = const { Cell::new(OWN_PRODUCTS) };
}

/// If so, this thread's CPU time is no longer what Mbed TLS takes.
pub fn borrows_arithmetic() -> bool {
    OWN_PRODUCTS_LEFT.get() == 0
}

/// Has a simulation borrow from the start.
pub fn borrow_arithmetic() {
    if is_simulated() {
        OWN_PRODUCTS_LEFT.set(0);
    }
}

/// `scalar` times `point`, plus `base_scalar` times the curve's base point.
#[repr(C)]
struct Product {
    group: u16,
    /// Of both scalars, which are big-endian.
    scalar_len: usize,
    point_len: usize,
    scalar: [u8; SCALAR_BYTES],
    base_scalar: [u8; SCALAR_BYTES],
    /// As in a key share. The result takes its place.
    point: [u8; 2 * SCALAR_BYTES + 1],
}

#[unsafe(no_mangle)]
extern "C" fn wiretoll_mbedtls_borrows_product() -> bool {
    if is_simulated() {
        OWN_PRODUCTS_LEFT.set(OWN_PRODUCTS_LEFT.get().saturating_sub(1));
    }
    borrows_arithmetic()
}

/// Returns false for another curve, or a point that OpenSSL refuses.
#[unsafe(no_mangle)]
extern "C" fn wiretoll_mbedtls_multiply(product: &mut Product) -> bool {
    let result = match product.group {
        SECP256R1 => product.on_curve(Nid::X9_62_PRIME256V1),
        SECP384R1 => product.on_curve(Nid::SECP384R1),
        SECP521R1 => product.on_curve(Nid::SECP521R1),
        X25519 => product.on_x25519(),
        _ => return false,
    };
    let Ok(result) = result else { return false };
    product.point[..result.len()].copy_from_slice(&result);
    product.point_len = result.len();
    true
}

impl Product {
    fn on_curve(&self, curve: Nid) -> Result<Vec<u8>, ErrorStack> {
        let curve = EcGroup::from_curve_name(curve)?;
        let mut context = BigNumContext::new()?;
        let point = EcPoint::from_bytes(&curve, &self.point[..self.point_len], &mut context)?;
        let scalar = BigNum::from_slice(&self.scalar[..self.scalar_len])?;
        let base_scalar = BigNum::from_slice(&self.base_scalar[..self.scalar_len])?;
        let mut result = EcPoint::new(&curve)?;
        result.mul_full(&curve, &base_scalar, &point, &scalar, &mut context)?;
        result.to_bytes(&curve, PointConversionForm::UNCOMPRESSED, &mut context)
    }

    fn on_x25519(&self) -> Result<Vec<u8>, ErrorStack> {
        let little_endian: Vec<_> = self.scalar[..self.scalar_len].iter().rev().copied().collect();
        let scalar = PKey::private_key_from_raw_bytes(&little_endian, Id::X25519)?;
        let point = PKey::public_key_from_raw_bytes(&self.point[..self.point_len], Id::X25519)?;
        let mut deriver = Deriver::new(&scalar)?;
        deriver.set_peer(&point)?;
        deriver.derive_to_vec()
    }
}
