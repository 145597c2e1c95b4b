//! An OpenSSL of the user's, loaded at run time. Version 1.0.2 is the last with static DH and ECDH.

mod api;
mod connection;
mod context;
mod find;

use std::ffi::CString;

use anyhow::{Context as _, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use wiretoll_phases::Side;
use wiretoll_study::{Resume, Version};

use super::key_log::KeyLog;
use super::library::{Certificates, Library, Stack};
use super::pump::establish;
use super::setup::TlsSetup;
use crate::supplies::Clock;
use crate::wire::Wire;
use api::Api;
use connection::Connection;
use context::Context;
pub use find::{INSTALL, find};

pub(super) const LIBRARY: Library = Library {
    word: wiretoll_study::Library::External,
    features: &[],
    version: |stack| Ok(load(stack)?.version()),
    check,
    start: |setup, side, _| Ok(Box::new(External::new(setup, side)?)),
};

fn load(stack: &str) -> Result<Api> {
    let path = if stack == LIBRARY.word.name() {
        find(stack).with_context(|| format!("none is installed (add one with: {INSTALL})"))?
    } else {
        find(stack).context("no shared libssl is there")?
    };
    Api::load(&path)
}

fn check(setup: &TlsSetup, _: &Certificates) -> Result<()> {
    load(&setup.stack)?;
    ensure!(
        setup.version < Version::V1_3 && setup.resume == Resume::None && !setup.uses_psk,
        "it runs only full handshakes up to TLS 1.2, without a PSK"
    );
    External::new(setup, Side::Client)?;
    Ok(())
}

struct External {
    context: Context,
    side: Side,
    server_name: CString,
    key_log: KeyLog,
}

impl External {
    fn new(setup: &TlsSetup, side: Side) -> Result<Self> {
        Ok(Self {
            context: Context::new(load(&setup.stack)?, setup, side)?,
            side,
            server_name: CString::new(setup.server_name.as_str())?,
            key_log: KeyLog::default(),
        })
    }
}

impl Stack for External {
    fn handshake<'a>(&'a self, wire: Wire, _: &'a dyn Clock) -> LocalBoxFuture<'a, Result<Wire>> {
        let connection = Connection::new(&self.context, self.side, &self.server_name);
        async { Ok(establish(connection, wire, &self.key_log).await?) }.boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }
}
