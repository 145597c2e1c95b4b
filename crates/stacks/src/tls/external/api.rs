//! The functions of a libssl. Only calls that are the same from 1.0.2 to 3 are used, and every
//! object is opaque.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use std::path::Path;

use anyhow::{Context as _, Result};
use libloading::Library;

pub type Object = *mut c_void;

/// Declares the library's functions. Each has one name, or a second from before version 1.1.
macro_rules! api {
    ($($name:ident $(| $old:ident)? ($($argument:ty),*) $(-> $result:ty)?;)+) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
            pub library: Library,
        }

        impl Api {
            /// # Safety
            /// `library` must be a libssl, whose functions have the declared types.
            unsafe fn bind(library: Library) -> Result<Self> {
                // SAFETY: the caller vouches for the types, and the pointers are kept beside the
                // library.
                unsafe {
                    Ok(Self {
                        $($name: *library
                            .get(stringify!($name))
                            $(.or_else(|_| library.get(stringify!($old))))??,)+
                        library,
                    })
                }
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

impl Api {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user named this file as a libssl. The two start-up calls exist only before
        // version 1.1 and take no arguments.
        unsafe {
            let api = Self::bind(Library::new(path)?)
                .with_context(|| format!("{} is not OpenSSL 1.0.2 or later", path.display()))?;
            for name in ["SSL_library_init", "SSL_load_error_strings"] {
                if let Ok(start) = api.library.get::<unsafe extern "C" fn()>(name) {
                    start();
                }
            }
            // Its clean-up at exit must still find its code.
            std::mem::forget(Library::new(path)?);
            Ok(api)
        }
    }

    pub fn version(&self) -> String {
        const VERSION_TEXT: c_int = 0;
        // SAFETY: the result is a static string.
        let text = unsafe { CStr::from_ptr((self.OpenSSL_version)(VERSION_TEXT)) };
        text.to_string_lossy().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Why the last call failed.
    pub fn reason(&self) -> String {
        // SAFETY: both calls take and give only plain values.
        let text = unsafe { (self.ERR_reason_error_string)((self.ERR_get_error)()) };
        if text.is_null() {
            return "no reason given".into();
        }
        // SAFETY: a reason is a static string.
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
    }
}
