//! One end's settings, as the library holds them. Certificates are parsed once, here.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::slice;
use std::time::Duration;

use crate::ffi;
use crate::library::Library;
use crate::settings::{Field, Psk, Resumption, Settings};

const RANDOM_BYTES: usize = 32;

/// Takes a label of the SSLKEYLOGFILE format, a client's random and a secret.
type KeyLog = Box<dyn Fn(&str, &[u8], &[u8])>;

pub struct Config {
    pub(crate) library: Library,
    /// It is live until this is dropped.
    pub(crate) raw: *mut ffi::Config,
    pub(crate) is_server: bool,
    pub(crate) server_name: CString,
    pub(crate) mtu: Option<u16>,
    pub(crate) first_timeout: Option<Duration>,
    has_early_data: bool,
    /// The library points to these two.
    alpn: Option<CString>,
    _key_log: Rc<KeyLog>,
}

impl Config {
    pub fn new(library: Library, settings: &Settings, key_log: KeyLog) -> io::Result<Self> {
        let server_name = CString::new(settings.server_name)?;
        let alpn = settings.alpn.map(CString::new).transpose()?;
        let key_log = Rc::new(key_log);
        let log = Rc::as_ptr(&key_log).cast_mut().cast();
        // SAFETY: `log` is what `log_key` expects, and is kept for as long as the result.
        let raw = unsafe { (library.shim.config_new)(log_key, log) };
        if raw.is_null() {
            return Err(ErrorKind::OutOfMemory.into());
        }
        let config = Self {
            library,
            raw,
            is_server: settings.is_server,
            server_name,
            mtu: settings.mtu,
            first_timeout: settings.first_timeout,
            has_early_data: matches!(
                settings.resumption,
                Resumption::Ticket { early_bytes: 1.., .. }
            ),
            alpn,
            _key_log: key_log,
        };
        config.set_protocol(settings)?;
        config.set_exchange(settings)?;
        config.set_credentials(settings)?;
        config.set_resumption(settings.resumption)?;
        Ok(config)
    }

    /// Makes a client's next handshake a full one.
    pub fn forget_session(&self) {
        // SAFETY: the config is live, and each connection has its own copy of the session.
        unsafe { (self.library.shim.forget_session)(self.raw) }
    }

    /// Whether the next connection may carry data before its handshake is over.
    pub fn expects_early_data(&self) -> bool {
        // SAFETY: the config is live.
        let has_session = unsafe { (self.library.shim.has_session)(self.raw) };
        self.has_early_data && (self.is_server || has_session)
    }

    fn check(&self, what: &str, result: c_int) -> io::Result<()> {
        match self.library.judge(result) {
            Ok(_) => Ok(()),
            Err(error) => Err(io::Error::other(format!("Mbed TLS refuses {what}: {error}"))),
        }
    }

    fn set_protocol(&self, settings: &Settings) -> io::Result<()> {
        let shim = self.library.shim;
        let Settings { is_server, mtu, version, suite, .. } = *settings;
        // SAFETY: the config is live, and this is its first setting.
        let result =
            unsafe { (shim.set_protocol)(self.raw, is_server, mtu.is_some(), version, suite) };
        self.check("the version or the suite", result)?;
        if let Some(name) = &self.alpn {
            // SAFETY: the name lives as long as the config.
            self.check("the name for ALPN", unsafe { (shim.set_alpn)(self.raw, name.as_ptr()) })?;
        }
        if let Some(len) = settings.id_length {
            // SAFETY: the config is live.
            self.check("connection ids", unsafe { (shim.set_id_length)(self.raw, len) })?;
        }
        Ok(())
    }

    fn set_exchange(&self, settings: &Settings) -> io::Result<()> {
        let shim = self.library.shim;
        let groups = settings.groups;
        let has_group = !groups.is_empty();
        let has_key = settings.psk.is_some() || settings.resumption != Resumption::None;
        let by_certificate = settings.psk.is_none();
        // SAFETY: the config is live.
        unsafe {
            let (alone, with_group) = (has_key && !has_group, has_key && has_group);
            (shim.set_exchanges)(self.raw, alone, with_group, by_certificate);
        }
        if has_group {
            // SAFETY: it copies the list.
            let result = unsafe { (shim.set_groups)(self.raw, groups.as_ptr(), groups.len()) };
            self.check("the groups", result)?;
        }
        if let Some(Field { prime, generator: base }) = &settings.field {
            // SAFETY: it copies the numbers.
            let result = unsafe {
                (shim.set_field)(self.raw, prime.as_ptr(), prime.len(), base.as_ptr(), base.len())
            };
            self.check("the group", result)?;
        }
        Ok(())
    }

    fn set_credentials(&self, settings: &Settings) -> io::Result<()> {
        let shim = self.library.shim;
        if let Some(identity) = &settings.identity {
            let chain = CString::new(identity.chain)?;
            let key = CString::new(identity.key)?;
            // SAFETY: it only reads the strings.
            let result = unsafe { (shim.set_identity)(self.raw, chain.as_ptr(), key.as_ptr()) };
            self.check("the certificate or its key", result)?;
        }
        if let Some(anchors) = settings.anchors {
            let anchors = CString::new(anchors)?;
            // SAFETY: it only reads the string.
            let result = unsafe { (shim.set_anchors)(self.raw, anchors.as_ptr()) };
            self.check("the certificate that it is to trust", result)?;
        }
        if let Some(Psk { identity: name, key }) = settings.psk {
            // SAFETY: it copies both.
            let result = unsafe {
                (shim.set_psk)(self.raw, key.as_ptr(), key.len(), name.as_ptr(), name.len())
            };
            self.check("the pre-shared key", result)?;
        }
        Ok(())
    }

    fn set_resumption(&self, resumption: Resumption) -> io::Result<()> {
        let shim = self.library.shim;
        match resumption {
            Resumption::None => {}
            // SAFETY: the config is live.
            Resumption::Id { lifetime_s } => unsafe { (shim.resume_by_id)(self.raw, lifetime_s) },
            Resumption::Ticket { lifetime_s, early_bytes } => {
                // SAFETY: the config is live.
                let result = unsafe { (shim.resume_by_ticket)(self.raw, lifetime_s, early_bytes) };
                self.check("tickets", result)?;
            }
        }
        Ok(())
    }
}

impl Drop for Config {
    fn drop(&mut self) {
        // SAFETY: each connection holds its config, so none is left.
        unsafe { (self.library.shim.config_free)(self.raw) }
    }
}

/// # Safety
/// `log` must point to a [`KeyLog`], and the others be as `shim/shim.h` says.
unsafe extern "C" fn log_key(
    log: *mut c_void,
    label: *const c_char,
    client_random: *const u8,
    secret: *const u8,
    len: usize,
) {
    // SAFETY: the caller vouches for each pointer.
    unsafe {
        (*log.cast::<KeyLog>())(
            &CStr::from_ptr(label).to_string_lossy(),
            slice::from_raw_parts(client_random, RANDOM_BYTES),
            slice::from_raw_parts(secret, len),
        );
    }
}
