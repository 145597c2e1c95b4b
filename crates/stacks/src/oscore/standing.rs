//! The contexts that both ends derive from the lab's pre-shared key, with no handshake.
//!
//! Each of a client's parallel connections has its own ids. With one context for all, a request
//! that is resent would fall behind the replay window while the others go on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::context::Secret;
use super::requester::Requester;
use crate::tls::PSK_KEY;

/// A client's id is one byte, from 1 up. The server's is the same byte with this bit.
const SERVERS_BIT: u8 = 0x80;

/// The server's secret for the client of this id.
pub fn of_server(kid: &[u8]) -> Option<Secret> {
    match *kid {
        [id] if id < SERVERS_BIT => Some(secret(id | SERVERS_BIT, id)),
        _ => None,
    }
}

fn secret(sender_id: u8, recipient_id: u8) -> Secret {
    Secret {
        master_secret: PSK_KEY.into(),
        master_salt: Vec::new(),
        sender_id: vec![sender_id],
        recipient_id: vec![recipient_id],
    }
}

/// A client's contexts. They outlive its connections, so that no sequence number is used twice.
#[derive(Default)]
pub struct StandingContexts {
    unused: RefCell<Vec<Requester>>,
    made: Cell<u8>,
}

/// A context that a connection holds until it is dropped.
pub struct Loan {
    lender: Rc<StandingContexts>,
    /// `None` only while it is dropped.
    requester: Option<Requester>,
}

impl StandingContexts {
    /// `note` is shown the secret of a context that has to be made.
    pub fn lend(self: &Rc<Self>, note: impl FnOnce(&Secret)) -> Result<Loan> {
        let unused = self.unused.borrow_mut().pop();
        let requester = match unused {
            Some(requester) => requester,
            None => {
                let id = self.made.get() + 1;
                ensure!(id < SERVERS_BIT, "too many connections share the standing secret");
                self.made.set(id);
                let secret = secret(id, id | SERVERS_BIT);
                note(&secret);
                Requester::new(&secret)?
            }
        };
        Ok(Loan { lender: self.clone(), requester: Some(requester) })
    }
}

impl Loan {
    pub fn requester(&mut self) -> &mut Requester {
        self.requester.as_mut().expect("it is given back only when the loan is dropped")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.lender.unused.borrow_mut().extend(self.requester.take());
    }
}
