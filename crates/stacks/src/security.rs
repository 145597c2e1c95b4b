//! From a study's TLS settings to a library that can run them, and to that library's setups.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use url::Url;
use wiretoll_phases::{Exchange, Key};
use wiretoll_study::{Failure, Proof, Stack, Target, Tls, Work};

use crate::datagrams::UDP_OVERHEAD;
use crate::hosts::{SERVER_NAME, host_address, host_name};
use crate::pki::{self, Authority, Chain, Identity, SECP256R1, SECP384R1, Subject};
use crate::protocols;
use crate::tls::{self, Certificates, TlsSetup, Transport};

const DEVICE_NAME: &str = "device-0001.example.test";
const STRANGER_NAME: &str = "other.example.test";
/// The curves that CAs issue for.
const USUAL_CURVES: [u16; 2] = [SECP256R1, SECP384R1];

const SMALLEST_DTLS_MTU: u32 = 256;

/// What a study asks of TLS, DTLS or QUIC.
pub struct Security<'a> {
    pub tls: &'a Tls,
    pub work: &'a Work,
    pub mtu: u32,
}

impl Security<'_> {
    /// The stack that will run it, or why none can.
    pub fn choose_stack(&self) -> Result<Stack, String> {
        let candidates = match &self.tls.stack {
            Some(asked) => vec![asked.clone()],
            None => tls::libraries().into_iter().map(Stack::Named).collect(),
        };
        let mut reasons = Vec::new();
        for stack in candidates {
            let setup = TlsSetup { stack: stack.to_string(), ..self.without_certificates() };
            match tls::check(&setup, &self.certificates()) {
                Ok(()) => return Ok(stack),
                Err(error) => reasons.push(format!("{stack}: {error:#}")),
            }
        }
        let remedy =
            if self.tls.stack.is_some() { "; leave stack out to have one found" } else { "" };
        Err(format!("{} cannot run here. {}{remedy}", self.tls.suite.name, reasons.join("; ")))
    }

    /// The name and version of the library that runs it, once its stack is chosen.
    pub fn library_version(&self) -> Result<String> {
        tls::version_for(&self.without_certificates())
    }

    /// One for each host. `address` is the server's, where that is not the emulated link's.
    pub fn setups(
        &self,
        authority: &mut Authority,
        address: Option<IpAddr>,
    ) -> Result<Vec<TlsSetup>> {
        wiretoll_crypto::init();
        let mut setups = Vec::new();
        for host in 0..self.work.servers() {
            let address = address.unwrap_or(host_address(host).into());
            let (server, server_name) = self.server(authority, host_name(host), address)?;
            let client = self.client(authority)?;
            let wrong_anchor = self.wrong_anchor(authority)?;
            setups.push(TlsSetup {
                server_name,
                server,
                client,
                wrong_anchor,
                ..self.without_certificates()
            });
        }
        Ok(setups)
    }

    fn without_certificates(&self) -> TlsSetup {
        let protocol = self.work.protocol().unwrap_or_default();
        let driver = protocols::driver(protocol);
        let datagram_mtu = match driver.transport {
            Transport::Udp => Some(self.mtu.saturating_sub(UDP_OVERHEAD).max(SMALLEST_DTLS_MTU)),
            Transport::Tcp | Transport::Quic => None,
        };
        let first_timeout = match driver.transport {
            Transport::Udp => self.work.faults().first_timeout_s.map(Duration::from_secs_f64),
            Transport::Tcp | Transport::Quic => None,
        };
        TlsSetup {
            stack: self.tls.stack.as_ref().map(Stack::to_string).unwrap_or_default(),
            version: self.tls.version,
            suite: self.tls.suite.id,
            group: self.tls.group.map(|group| group.name().into_owned()),
            resume: self.tls.resume,
            uses_psk: self.tls.proof == Proof::Psk,
            hello_retry: self.tls.hello_retry,
            connection_id: self.tls.connection_id,
            protocol,
            transport: driver.transport,
            alpn: driver.alpn.map(String::from),
            datagram_mtu,
            first_timeout,
            wrong_anchor: None,
            certificate_curves: self.certificate_curves(),
            server_name: SERVER_NAME.into(),
            server: None,
            client: None,
        }
    }

    fn certificates(&self) -> Certificates {
        let Proof::Issued { key, issuer, chain, mutual, .. } = self.tls.proof else {
            return Certificates { keys: Vec::new(), verified_chain: None };
        };
        let is_verified = mutual || !self.work.has_foreign_client();
        let verified_chain = if is_verified { Some(chain) } else { None };
        Certificates { keys: vec![key, issuer], verified_chain }
    }

    fn certificate_curves(&self) -> Vec<u16> {
        let mut curves = BTreeSet::new();
        for key in self.certificates().keys {
            if let Key::Curve(id) = key {
                curves.insert(id);
            }
        }
        // Neither the user's file nor a real server's chain has been read yet.
        if matches!(self.tls.proof, Proof::File { .. }) || self.work.url().is_some() {
            curves.extend(USUAL_CURVES);
        }
        curves.into_iter().collect()
    }

    /// A server's identity, and the name that it bears.
    fn server(
        &self,
        authority: &mut Authority,
        name: String,
        address: IpAddr,
    ) -> Result<(Option<Identity>, String)> {
        let (mut identity, name) = match self.tls.proof {
            Proof::Anonymous | Proof::Psk => return Ok((None, name)),
            Proof::Issued { key, issuer, chain, .. } => {
                let subject = Subject { name, address: Some(address) };
                let chain = Chain { leaf: key, issuer, length: chain };
                (authority.identity(&subject, chain)?, subject.name)
            }
            Proof::File { ref path, .. } => pki::from_file(path)?,
            Proof::RealServer { .. } => self.real_server()?,
        };
        if let Proof::Issued { send_root: true, .. } | Proof::RealServer { send_root: Some(true) } =
            self.tls.proof
        {
            identity.chain += &identity.anchor;
        }
        Ok((Some(identity), name))
    }

    fn wrong_anchor(&self, authority: &mut Authority) -> Result<Option<String>> {
        let failing = self.work.faults().failing;
        if failing.is_none_or(|failing| failing.failure != Failure::Untrusted) {
            return Ok(None);
        }
        let subject = Subject { name: STRANGER_NAME.into(), address: None };
        let chain = Chain { leaf: Key::P256, issuer: Key::P256, length: 1 };
        // A leaf bears a name of its own, where all of the lab's roots have the same.
        Ok(Some(authority.identity(&subject, chain)?.chain))
    }

    fn real_server(&self) -> Result<(Identity, String)> {
        let target = self.work.calls().map(|calls| &calls.target);
        let Some(Target::Real { url, ca }) = target else {
            anyhow::bail!("a real server needs a url");
        };
        let url: Url = url.parse().context("the url cannot be read")?;
        let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        Ok((pki::trusting(ca.as_deref())?, name.into()))
    }

    fn client(&self, authority: &mut Authority) -> Result<Option<Identity>> {
        let chain = match self.tls.proof {
            Proof::Issued { key, issuer, chain, mutual: true, .. } => {
                // A client must sign, which a static exchange's key cannot.
                let exchange = self.tls.suite.exchange;
                let is_static = matches!(exchange, Exchange::StaticDh | Exchange::StaticEcdh);
                Chain { leaf: if is_static { issuer } else { key }, issuer, length: chain }
            }
            Proof::File { mutual: true, .. } => {
                Chain { leaf: Key::P256, issuer: Key::P256, length: 1 }
            }
            _ => return Ok(None),
        };
        let subject = Subject { name: DEVICE_NAME.into(), address: None };
        Ok(Some(authority.identity(&subject, chain)?))
    }
}
