//! An OpenSSL of the user's, loaded at run time. Version 1.0.2 is the last with static DH and ECDH.
//! Only calls that are the same from 1.0.2 to 3 are used, and every object is opaque.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_ulong, c_void};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use libloading::Library;
use openssl::pkey::PKey;
use openssl::x509::X509;
use wiretoll_phases::{Group, Side};
use wiretoll_study::Version;

use super::pump::{Engine, establish};
use super::setup::TlsSetup;
use super::{KeyLog, Stack};
use crate::wire::Wire;

pub const INSTALL: &str =
    "micromamba create -y -p ~/.local/share/wiretoll/openssl-1.0.2 -c conda-forge openssl=1.0.2u";

type Object = *mut c_void;

/// Declares the library's functions. Each has one name, or a second from before version 1.1.
macro_rules! api {
    ($($name:ident $(| $old:ident)? ($($argument:ty),*) $(-> $result:ty)?;)+) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
            library: Library,
        }

        impl Api {
            /// # Safety
            /// `library` must be a libssl, whose functions have the declared types.
            unsafe fn bind(library: Library) -> Result<Self> {
                // SAFETY: the caller vouches for the types, and the pointers are kept beside the library.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))$(.or_else(|_| library.get(stringify!($old))))??,)+ library }) }
            }
        }
    };
}

api! {
    OpenSSL_version | SSLeay_version(c_int) -> *const c_char;
    TLS_method | SSLv23_method() -> Object;
    OPENSSL_sk_value | sk_value(Object, c_int) -> Object;
    SSL_CTX_new(Object) -> Object;
    SSL_CTX_ctrl(Object, c_int, c_long, Object) -> c_long;
    SSL_CTX_set_cipher_list(Object, *const c_char) -> c_int;
    SSL_CTX_use_certificate(Object, Object) -> c_int;
    SSL_CTX_use_PrivateKey(Object, Object) -> c_int;
    SSL_CTX_get_cert_store(Object) -> Object;
    SSL_CTX_set_verify(Object, c_int, Object);
    X509_STORE_add_cert(Object, Object) -> c_int;
    d2i_X509(Object, *mut *const u8, c_long) -> Object;
    d2i_AutoPrivateKey(Object, *mut *const u8, c_long) -> Object;
    d2i_DHparams(Object, *mut *const u8, c_long) -> Object;
    SSL_get_ciphers(Object) -> Object;
    SSL_CIPHER_get_id(Object) -> u32;
    SSL_CIPHER_get_name(Object) -> *const c_char;
    SSL_new(Object) -> Object;
    SSL_free(Object);
    SSL_ctrl(Object, c_int, c_long, Object) -> c_long;
    SSL_set_bio(Object, Object, Object);
    SSL_set_connect_state(Object);
    SSL_set_accept_state(Object);
    SSL_do_handshake(Object) -> c_int;
    SSL_read(Object, *mut u8, c_int) -> c_int;
    SSL_write(Object, *const u8, c_int) -> c_int;
    SSL_shutdown(Object) -> c_int;
    SSL_get_error(Object, c_int) -> c_int;
    SSL_get_session(Object) -> Object;
    SSL_SESSION_print(Object, Object) -> c_int;
    BIO_s_mem() -> Object;
    BIO_new(Object) -> Object;
    BIO_read(Object, *mut u8, c_int) -> c_int;
    BIO_write(Object, *const u8, c_int) -> c_int;
    ERR_get_error() -> c_ulong;
    ERR_reason_error_string(c_ulong) -> *const c_char;
}

/// Commands of `SSL_CTX_ctrl` and `SSL_ctrl`.
const SET_TMP_DH: c_int = 3;
const EXTRA_CHAIN_CERT: c_int = 14;
const OPTIONS: c_int = 32;
const MODE: c_int = 33;
const SESSION_CACHE_MODE: c_int = 44;
const HOSTNAME: c_int = 55;
const CURVES_LIST: c_int = 92;
const ECDH_AUTO: c_int = 94;
/// No empty fragments, tickets, compression, reused keys or SSL; the server's order of preference.
const FIXED_OPTIONS: c_long = 0x800 | 0x4000 | 0x2_0000 | 0x18_0000 | 0x300_0000 | 0x40_0000;
const NO_AUTO_CHAIN: c_long = 8;

/// The libssl of an installation that is given by its folder, its `openssl` program or that library.
pub fn find(stack: &str) -> Option<PathBuf> {
    let usual = [
        std::env::var_os("WIRETOLL_OPENSSL").map(PathBuf::from),
        dirs::home_dir().map(|home| home.join(".local/share/wiretoll/openssl-1.0.2")),
        Some("/opt/wiretoll/openssl-1.0.2".into()),
    ];
    let places: Vec<PathBuf> = if stack == "external" {
        usual.into_iter().flatten().collect()
    } else {
        vec![stack.into()]
    };
    let is_library = |path: &PathBuf| {
        path.is_file()
            && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libssl."))
            && path.extension().is_none_or(|kind| kind != "a")
    };
    let within = |place: PathBuf| {
        let root = if place.is_file() { place.ancestors().nth(2)? } else { &place };
        let folders = ["lib", "lib64", &format!("lib/{}-linux-gnu", std::env::consts::ARCH), ""]
            .map(|folder| root.join(folder));
        let files = folders
            .into_iter()
            .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten())
            .map(|entry| entry.path());
        Some(place.clone()).filter(is_library).or_else(|| files.filter(is_library).min())
    };
    places.into_iter().find_map(within)
}

impl Api {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user named this file as a libssl. The two start-up calls exist only before
        // version 1.1 and take no arguments.
        unsafe {
            let api = Self::bind(Library::new(path)?)
                .with_context(|| format!("{} is not OpenSSL 1.0.2 or later", path.display()))?;
            for name in ["SSL_library_init", "SSL_load_error_strings"] {
                api.library
                    .get::<unsafe extern "C" fn()>(name)
                    .into_iter()
                    .for_each(|start| start());
            }
            // Its clean-up at exit must still find its code.
            std::mem::forget(Library::new(path)?);
            Ok(api)
        }
    }

    fn reason(&self) -> String {
        // SAFETY: the result is null or a static string.
        unsafe {
            (self.ERR_reason_error_string)((self.ERR_get_error)())
                .as_ref()
                .map_or("no reason given".into(), |text| {
                    CStr::from_ptr(text).to_string_lossy().into()
                })
        }
    }
}

pub fn version(path: &Path) -> Result<String> {
    // SAFETY: the result is a static string.
    Ok(unsafe { CStr::from_ptr((Api::load(path)?.OpenSSL_version)(0)) }
        .to_string_lossy()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" "))
}

/// Its context lives as long as the process, and is never freed.
pub struct External {
    api: Rc<Api>,
    context: Object,
    side: Side,
    server_name: CString,
    key_log: KeyLog,
}

impl External {
    pub fn new(path: &Path, setup: &TlsSetup, side: Side) -> Result<Self> {
        let api = Rc::new(Api::load(path)?);
        // SAFETY: the method is the library's own.
        let context = unsafe { (api.SSL_CTX_new)((api.TLS_method)()) };
        ensure!(!context.is_null(), api.reason());
        let stack = Self {
            api,
            context,
            side,
            server_name: CString::new(&setup.server_name[..])?,
            key_log: KeyLog::default(),
        };
        stack.algorithms(setup)?;
        stack.credentials(setup)?;
        Ok(stack)
    }

    fn algorithms(&self, setup: &TlsSetup) -> Result<()> {
        let (api, context) = (&*self.api, self.context);
        let others = [
            (Version::V1_0, 0x400_0000),
            (Version::V1_1, 0x1000_0000),
            (Version::V1_2, 0x800_0000),
        ]
        .into_iter()
        .filter(|(version, _)| *version != setup.version);
        let options = others.fold(FIXED_OPTIONS, |options, (_, off)| options | off);
        let groups =
            setup.group.iter().filter(|group| !group.contains("dh")).cloned().chain(setup.curves());
        let nist = |name: String| {
            Group::by_name(&name)
                .filter(|group| group.name.ends_with("r1") && group.name.starts_with("secp"))
                .map_or(name.to_uppercase(), |group| format!("P-{}", group.bits))
        };
        let groups = CString::new(groups.map(nist).collect::<Vec<_>>().join(":"))?;
        // SAFETY: `context` is live, each command gets the argument that `ssl.h` gives it, every
        // string outlives its call, and a stack yields null past its end.
        unsafe {
            let mut level = "";
            if let Ok(set_options) =
                api.library.get::<unsafe extern "C" fn(Object, u64) -> u64>("SSL_CTX_set_options")
            {
                const NO_TLS_1_3: u64 = 0x2000_0000;
                set_options(context, options as u64 | NO_TLS_1_3);
                level = ":@SECLEVEL=0";
            }
            for (command, value) in
                [(OPTIONS, options), (MODE, NO_AUTO_CHAIN), (SESSION_CACHE_MODE, 0), (ECDH_AUTO, 1)]
            {
                (api.SSL_CTX_ctrl)(context, command, value, null_mut());
            }
            ensure!(
                groups.is_empty()
                    || (api.SSL_CTX_ctrl)(context, CURVES_LIST, 0, groups.as_ptr() as Object) == 1,
                "it lacks one of the curves {groups:?}"
            );
            (api.SSL_CTX_set_cipher_list)(
                context,
                CString::new(format!("ALL:COMPLEMENTOFALL{level}"))?.as_ptr(),
            );
            let probe = (api.SSL_new)(context);
            let mut suites = (0..)
                .map(|index| (api.OPENSSL_sk_value)((api.SSL_get_ciphers)(probe), index))
                .take_while(|suite| !suite.is_null());
            let name = suites
                .find(|suite| {
                    (api.SSL_CIPHER_get_id)(*suite) == 0x0300_0000 | u32::from(setup.suite)
                })
                .map(|suite| CStr::from_ptr((api.SSL_CIPHER_get_name)(suite)).to_string_lossy());
            (api.SSL_free)(probe);
            (api.SSL_CTX_set_cipher_list)(
                context,
                CString::new(format!("{}{level}", name.context("it lacks the suite")?))?.as_ptr(),
            );
            if let Some(group) = setup.group.as_ref().filter(|group| group.contains("dh")) {
                (api.SSL_CTX_ctrl)(
                    context,
                    SET_TMP_DH,
                    0,
                    self.decode(
                        api.d2i_DHparams,
                        &crate::pki::dh_parameters(group)?.params_to_der()?,
                    )?,
                );
            }
        }
        Ok(())
    }

    fn decode(
        &self,
        reader: unsafe extern "C" fn(Object, *mut *const u8, c_long) -> Object,
        der: &[u8],
    ) -> Result<Object> {
        // SAFETY: a d2i function reads at most the given length.
        Some(unsafe { reader(null_mut(), &mut der.as_ptr(), der.len() as c_long) })
            .filter(|object| !object.is_null())
            .with_context(|| self.api.reason())
    }

    fn credentials(&self, setup: &TlsSetup) -> Result<()> {
        let (api, context, (own, peer)) = (&*self.api, self.context, setup.identities(self.side));
        let certificates = |pem: &str| {
            X509::stack_from_pem(pem.as_bytes())?
                .iter()
                .map(|certificate| self.decode(api.d2i_X509, &certificate.to_der()?))
                .collect::<Result<Vec<_>>>()
        };
        // SAFETY: `context` is live, and each object was just decoded by the same library.
        unsafe {
            if let Some(own) = own {
                let chain = certificates(&own.chain)?;
                let key = self.decode(
                    api.d2i_AutoPrivateKey,
                    &PKey::private_key_from_pem(own.key.as_bytes())?.private_key_to_pkcs8()?,
                )?;
                ensure!(
                    (api.SSL_CTX_use_certificate)(
                        context,
                        *chain.first().context("no certificate")?
                    ) == 1
                        && (api.SSL_CTX_use_PrivateKey)(context, key) == 1,
                    api.reason()
                );
                for issuer in &chain[1..] {
                    (api.SSL_CTX_ctrl)(context, EXTRA_CHAIN_CERT, 0, *issuer);
                }
            }
            if let Some(peer) = peer {
                const REQUIRE_PEER: c_int = 3;
                for anchor in certificates(&peer.anchor)? {
                    (api.X509_STORE_add_cert)((api.SSL_CTX_get_cert_store)(context), anchor);
                }
                (api.SSL_CTX_set_verify)(context, REQUIRE_PEER, null_mut());
            }
        }
        Ok(())
    }
}

impl Stack for External {
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>> {
        let api = self.api.clone();
        // SAFETY: the context is live. The connection takes both buffers, and frees them with itself.
        let connection = unsafe {
            let (ssl, input, output) = (
                (api.SSL_new)(self.context),
                (api.BIO_new)((api.BIO_s_mem)()),
                (api.BIO_new)((api.BIO_s_mem)()),
            );
            assert!(!ssl.is_null() && !input.is_null() && !output.is_null(), "out of memory");
            (api.SSL_set_bio)(ssl, input, output);
            if self.side == Side::Client {
                (api.SSL_ctrl)(ssl, HOSTNAME, 0, self.server_name.as_ptr() as Object);
                (api.SSL_set_connect_state)(ssl);
            } else {
                (api.SSL_set_accept_state)(ssl);
            }
            Connection { api, ssl, input, output }
        };
        async { Ok(establish(connection, wire, &self.key_log).await?) }.boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }
}

struct Connection {
    api: Rc<Api>,
    ssl: Object,
    input: Object,
    output: Object,
}

impl Connection {
    fn outcome(&self, result: c_int) -> io::Result<usize> {
        const WANT_READ: c_int = 2;
        const CLOSED: c_int = 6;
        // SAFETY: `ssl` is live, and `result` is what its last call returned.
        match unsafe { (self.api.SSL_get_error)(self.ssl, result) } {
            0 | CLOSED => Ok(result.max(0) as usize),
            WANT_READ => Err(ErrorKind::WouldBlock.into()),
            _ => Err(io::Error::other(self.api.reason())),
        }
    }
}

fn capped(bytes: &[u8]) -> c_int {
    bytes.len().min(1 << 20) as c_int
}

// Every block below rests on one fact: `ssl` and its buffers are live until the drop.
impl Engine for Connection {
    fn handshake(&mut self) -> io::Result<()> {
        // SAFETY: see above.
        self.outcome(unsafe { (self.api.SSL_do_handshake)(self.ssl) }).map(drop)
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: see above; the length is within the buffer.
        self.outcome(unsafe { (self.api.SSL_read)(self.ssl, buffer.as_mut_ptr(), capped(buffer)) })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: see above; the length is within the slice.
        self.outcome(unsafe { (self.api.SSL_write)(self.ssl, bytes.as_ptr(), capped(bytes)) })
    }

    fn close(&mut self) {
        // SAFETY: see above.
        unsafe { (self.api.SSL_shutdown)(self.ssl) };
    }

    fn feed(&mut self, received: &[u8]) {
        // SAFETY: see above; the length is within the slice.
        unsafe { (self.api.BIO_write)(self.input, received.as_ptr(), capped(received)) };
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        // SAFETY: see above; the length is the buffer's.
        let read = |buffer: &mut [u8]| unsafe {
            (self.api.BIO_read)(self.output, buffer.as_mut_ptr(), capped(buffer))
        };
        let mut buffer = [0; 4096];
        while let len @ 1.. = read(&mut buffer) {
            into.extend(&buffer[..len as usize]);
        }
    }

    /// Version 1.0.2 has no call for it, but prints it with the session.
    fn master_secret(&mut self) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        // SAFETY: see above. The output buffer is empty after the handshake, and is emptied again here.
        unsafe { (self.api.SSL_SESSION_print)(self.output, (self.api.SSL_get_session)(self.ssl)) };
        self.take_output(&mut text);
        hex::decode(String::from_utf8_lossy(&text).split_once("Master-Key: ")?.1.get(..96)?).ok()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: `ssl` is live, and is not used again.
        unsafe { (self.api.SSL_free)(self.ssl) };
    }
}
