//! The open ACL links and their channels, followed through HCI events and L2CAP signalling.

use std::collections::BTreeMap;

use crate::decode::sink::Sink;
use crate::{Address, Cursor, Envelope, Other};

pub(super) const HANDLE_MASK: u16 = 0x0fff;
const MAX_CHANNELS: usize = 1024;

// HCI events (Core specification, volume 4, part E, 7.7).
const CONNECTION_COMPLETE: u8 = 0x03;
const DISCONNECTION_COMPLETE: u8 = 0x05;
const LE_META: u8 = 0x3e;
/// LE Connection Complete, and the two versions of its enhanced form.
const LE_CONNECTION_COMPLETE: [u8; 3] = [0x01, 0x0a, 0x29];
const SUCCESS: u8 = 0;

// L2CAP signalling commands.
const CONNECTION_REQUEST: u8 = 0x02;
const CONNECTION_RESPONSE: u8 = 0x03;

/// The open ACL links, by handle.
#[derive(Default)]
pub(crate) struct Links {
    open: BTreeMap<u16, Link>,
    serial: u32,
}

pub(super) struct Link {
    pub serial: u32,
    pub peer: Address,
    /// The protocol of each dynamic channel.
    pub protocols: BTreeMap<Channel, u16>,
    /// The L2CAP packet that is being put together: the received one, then the sent one.
    pub partial: [Option<Partial>; 2],
}

/// Each direction numbers its channels on its own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Channel {
    pub sent: bool,
    pub id: u16,
}

pub(super) struct Partial {
    pub envelope: Envelope,
    pub captured: Vec<u8>,
    pub len: usize,
    pub expected: usize,
}

impl Links {
    pub fn abandon_all(&mut self, sink: &mut dyn Sink) {
        while let Some(&handle) = self.open.keys().next() {
            self.close(handle, sink);
        }
    }

    fn close(&mut self, handle: u16, sink: &mut dyn Sink) {
        let Some(link) = self.open.remove(&handle) else { return };
        for partial in link.partial.into_iter().flatten() {
            sink.other(partial.envelope, Other::LoneFragment);
        }
    }

    pub(super) fn link(&mut self, handle: u16) -> &mut Link {
        self.open.entry(handle).or_insert_with(|| {
            self.serial = self.serial.wrapping_add(1);
            let peer = Address::BluetoothHandle(handle);
            Link { serial: self.serial, peer, protocols: BTreeMap::new(), partial: [None, None] }
        })
    }

    /// Follows the events that open and close links.
    pub(super) fn event(&mut self, mut cursor: Cursor, sink: &mut dyn Sink) -> Option<()> {
        let [code, _len] = cursor.array()?;
        let concerns_a_link = match code {
            CONNECTION_COMPLETE | DISCONNECTION_COMPLETE => true,
            LE_META => LE_CONNECTION_COMPLETE.contains(&cursor.u8()?),
            _ => false,
        };
        if !concerns_a_link || cursor.u8()? != SUCCESS {
            return None;
        }
        let handle = cursor.u16_le()? & HANDLE_MASK;
        self.close(handle, sink);
        if code == DISCONNECTION_COMPLETE {
            return Some(());
        }
        if code == LE_META {
            let [_role, _address_type] = cursor.array()?;
        }
        let mut address = cursor.array()?;
        address.reverse();
        self.link(handle).peer = Address::BluetoothPeer(address);
        Some(())
    }
}

impl Link {
    /// Learns which protocol a channel carries from the request and response that open it.
    pub fn signal(&mut self, sent: bool, mut cursor: Cursor) -> Option<()> {
        while self.protocols.len() < MAX_CHANNELS {
            let [code, _identifier] = cursor.array()?;
            let len = cursor.u16_le()?;
            let mut fields = Cursor(cursor.take(len.into())?);
            let (protocol, id) = match (code, fields.u16_le(), fields.u16_le()) {
                (CONNECTION_REQUEST, Some(protocol), Some(id)) => (protocol, id),
                (CONNECTION_RESPONSE, Some(id), Some(asked)) => {
                    (*self.protocols.get(&Channel { sent, id: asked })?, id)
                }
                _ => continue,
            };
            // A channel number names the receiving end, so it applies to the opposite direction.
            self.protocols.insert(Channel { sent: !sent, id }, protocol);
        }
        None
    }
}
