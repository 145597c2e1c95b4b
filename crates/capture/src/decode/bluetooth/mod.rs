//! Bluetooth HCI logs: ACL fragments to L2CAP packets, and those to RFCOMM and ATT channels.

mod hci;
mod l2cap;
mod links;

pub(super) use links::Links;
