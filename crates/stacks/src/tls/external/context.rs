//! A loaded OpenSSL's settings.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_long};
use std::ptr::null_mut;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use openssl::pkey::PKey;
use openssl::x509::X509;
use wiretoll_phases::{Group, Side};
use wiretoll_study::Version;

use super::api::{Api, Object};
use crate::pki::{Identity, dh_parameters};
use crate::tls::setup::TlsSetup;

/// Commands of `SSL_CTX_ctrl`.
const SET_TMP_DH: c_int = 3;
const EXTRA_CHAIN_CERT: c_int = 14;
const OPTIONS: c_int = 32;
const MODE: c_int = 33;
const SESSION_CACHE_MODE: c_int = 44;
const CURVES_LIST: c_int = 92;
const ECDH_AUTO: c_int = 94;

/// Values for those commands, from `ssl.h`.
const NO_EMPTY_FRAGMENTS: c_long = 0x800;
const NO_TICKET: c_long = 0x4000;
const NO_COMPRESSION: c_long = 0x2_0000;
const NO_REUSED_KEYS: c_long = 0x18_0000;
const SERVER_PREFERENCE: c_long = 0x40_0000;
const NO_SSL: c_long = 0x300_0000;
const NO_TLS_1_0: c_long = 0x400_0000;
const NO_TLS_1_1: c_long = 0x1000_0000;
const NO_TLS_1_2: c_long = 0x800_0000;
const NO_TLS_1_3: c_long = 0x2000_0000;
const NO_AUTO_CHAIN: c_long = 8;
const CACHE_OFF: c_long = 0;
const ON: c_long = 1;

/// Verify the peer, and fail if it has no certificate.
const REQUIRE_PEER: c_int = 3;
/// What OpenSSL puts before a suite's number.
const SUITE_PREFIX: u32 = 0x0300_0000;
const SUCCESS: c_int = 1;

/// A `d2i` function, which makes an object of DER.
type Decoder = unsafe extern "C" fn(Object, *mut *const u8, c_long) -> Object;
type SetOptions = unsafe extern "C" fn(Object, u64) -> u64;

/// An `SSL_CTX`. It is never freed, so that it is live in every call below.
pub struct Context {
    pub api: Rc<Api>,
    object: Object,
}

impl Context {
    pub fn new(api: Api, setup: &TlsSetup, side: Side) -> Result<Self> {
        // SAFETY: the method is the library's own.
        let object = unsafe { (api.SSL_CTX_new)((api.TLS_method)()) };
        ensure!(!object.is_null(), api.reason());
        let context = Self { api: Rc::new(api), object };
        context.set_options(setup.version);
        context.set_curves(setup)?;
        context.set_suite(setup.suite)?;
        if let Some(group) = setup.field_group() {
            context.set_field(group)?;
        }
        if let Some(own) = setup.identity(side) {
            context.present(own)?;
        }
        if let Some(peer) = setup.identity(side.other()) {
            context.trust(peer)?;
        }
        Ok(context)
    }

    pub fn object(&self) -> Object {
        self.object
    }

    /// This function came with version 1.1, as did security levels.
    fn options_setter(&self) -> Option<SetOptions> {
        // SAFETY: the type is that of `ssl.h`.
        let symbol = unsafe { self.api.library.get::<SetOptions>("SSL_CTX_set_options") };
        Some(*symbol.ok()?)
    }

    fn set_options(&self, version: Version) {
        let mut options = NO_EMPTY_FRAGMENTS | NO_TICKET | NO_COMPRESSION | NO_REUSED_KEYS;
        options |= NO_SSL | SERVER_PREFERENCE;
        let switches =
            [(Version::V1_0, NO_TLS_1_0), (Version::V1_1, NO_TLS_1_1), (Version::V1_2, NO_TLS_1_2)];
        for (other, off) in switches {
            if other != version {
                options |= off;
            }
        }
        if let Some(set_options) = self.options_setter() {
            // SAFETY: it takes a context and any flags.
            unsafe { set_options(self.object, (options | NO_TLS_1_3) as u64) };
        }
        let commands = [
            (OPTIONS, options),
            (MODE, NO_AUTO_CHAIN),
            (SESSION_CACHE_MODE, CACHE_OFF),
            (ECDH_AUTO, ON),
        ];
        for (command, value) in commands {
            // SAFETY: these commands take a number, and no pointer.
            unsafe { (self.api.SSL_CTX_ctrl)(self.object, command, value, null_mut()) };
        }
    }

    fn set_curves(&self, setup: &TlsSetup) -> Result<()> {
        let names: Vec<_> = setup.all_curves().iter().map(|name| old_curve_name(name)).collect();
        if names.is_empty() {
            return Ok(());
        }
        let list = CString::new(names.join(":"))?;
        // SAFETY: the command takes a string, which outlives the call.
        let result = unsafe {
            (self.api.SSL_CTX_ctrl)(self.object, CURVES_LIST, 0, list.as_ptr() as Object)
        };
        ensure!(result == c_long::from(SUCCESS), "it lacks one of the curves {list:?}");
        Ok(())
    }

    /// The library takes a suite only by its own name for it, which its full list gives.
    fn set_suite(&self, id: u16) -> Result<()> {
        self.set_cipher_list("ALL:COMPLEMENTOFALL")?;
        let name = self.name_of_listed(id).context("it lacks the suite")?;
        self.set_cipher_list(&name)
    }

    fn set_cipher_list(&self, names: &str) -> Result<()> {
        let level = if self.options_setter().is_some() { ":@SECLEVEL=0" } else { "" };
        let list = CString::new(format!("{names}{level}"))?;
        // SAFETY: the string outlives the call.
        unsafe { (self.api.SSL_CTX_set_cipher_list)(self.object, list.as_ptr()) };
        Ok(())
    }

    fn name_of_listed(&self, id: u16) -> Option<String> {
        let api = &self.api;
        let mut name = None;
        // SAFETY: the probe is live until it is freed, and a stack yields null past its end.
        unsafe {
            let probe = (api.SSL_new)(self.object);
            let suites = (api.SSL_get_ciphers)(probe);
            for index in 0.. {
                let suite = (api.OPENSSL_sk_value)(suites, index);
                if suite.is_null() {
                    break;
                }
                if (api.SSL_CIPHER_get_id)(suite) == SUITE_PREFIX | u32::from(id) {
                    let text = CStr::from_ptr((api.SSL_CIPHER_get_name)(suite));
                    name = Some(text.to_string_lossy().into_owned());
                    break;
                }
            }
            (api.SSL_free)(probe);
        }
        name
    }

    fn set_field(&self, group: &str) -> Result<()> {
        let der = dh_parameters(group)?.params_to_der()?;
        let parameters = self.decode(self.api.d2i_DHparams, &der)?;
        // SAFETY: the command takes parameters, which the same library has just decoded.
        unsafe { (self.api.SSL_CTX_ctrl)(self.object, SET_TMP_DH, 0, parameters) };
        Ok(())
    }

    fn present(&self, own: &Identity) -> Result<()> {
        let api = &self.api;
        let chain = self.certificates(&own.chain)?;
        let der = PKey::private_key_from_pem(own.key.as_bytes())?.private_key_to_pkcs8()?;
        let key = self.decode(api.d2i_AutoPrivateKey, &der)?;
        let (leaf, issuers) = chain.split_first().context("no certificate")?;
        // SAFETY: the same library has just decoded each object.
        unsafe {
            ensure!((api.SSL_CTX_use_certificate)(self.object, *leaf) == SUCCESS, api.reason());
            ensure!((api.SSL_CTX_use_PrivateKey)(self.object, key) == SUCCESS, api.reason());
            for issuer in issuers {
                (api.SSL_CTX_ctrl)(self.object, EXTRA_CHAIN_CERT, 0, *issuer);
            }
        }
        Ok(())
    }

    fn trust(&self, peer: &Identity) -> Result<()> {
        let api = &self.api;
        let anchors = self.certificates(&peer.anchor)?;
        // SAFETY: the same library has just decoded each anchor.
        unsafe {
            let store = (api.SSL_CTX_get_cert_store)(self.object);
            for anchor in anchors {
                (api.X509_STORE_add_cert)(store, anchor);
            }
            (api.SSL_CTX_set_verify)(self.object, REQUIRE_PEER, null_mut());
        }
        Ok(())
    }

    fn certificates(&self, pem: &str) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for certificate in X509::stack_from_pem(pem.as_bytes())? {
            objects.push(self.decode(self.api.d2i_X509, &certificate.to_der()?)?);
        }
        Ok(objects)
    }

    fn decode(&self, decoder: Decoder, der: &[u8]) -> Result<Object> {
        // SAFETY: a d2i function reads at most the given length.
        let object = unsafe { decoder(null_mut(), &mut der.as_ptr(), der.len() as c_long) };
        ensure!(!object.is_null(), self.api.reason());
        Ok(object)
    }
}

/// A curve's name as every version knows it: `P-256` for secp256r1, and `X25519`.
fn old_curve_name(name: &str) -> String {
    match Group::by_name(name) {
        Some(group) if group.name.starts_with("secp") && group.name.ends_with("r1") => {
            format!("P-{}", group.bits)
        }
        _ => name.to_uppercase(),
    }
}
