//! Bluetooth HCI logs: ACL fragments to L2CAP packets, and those to RFCOMM and ATT channels.

use std::collections::BTreeMap;

use super::{Sink, Step, Walk, need};
use crate::link_type::{BLUETOOTH_MONITOR, BTSNOOP_HCI, BTSNOOP_MONITOR};
use crate::{Address, ChannelEvent, Cursor, Envelope, Other, Transport, View};

const SIGNALLING_CHANNEL: u16 = 1;
const ATT_CHANNEL: u16 = 4;
const LE_SIGNALLING_CHANNEL: u16 = 5;
const FIRST_DYNAMIC_CHANNEL: u16 = 0x40;
const RFCOMM_PSM: u16 = 3;
const ATT_PSM: u16 = 0x1f;
const L2CAP_HEADER_BYTES: usize = 4;
const MAX_CHANNELS: usize = 1024;

/// The open ACL links, by handle.
#[derive(Default)]
pub(super) struct Links {
    open: BTreeMap<u16, Link>,
    serial: u32,
}

struct Link {
    serial: u32,
    peer: Address,
    /// The protocol of each dynamic channel, by direction (`true` for sent) and channel.
    channels: BTreeMap<(bool, u16), u16>,
    /// The L2CAP packet that is being put together in each direction.
    partial: [Option<Partial>; 2],
}

struct Partial {
    envelope: Envelope,
    captured: Vec<u8>,
    len: usize,
    expected: usize,
}

impl Links {
    pub fn abandon_all(&mut self, sink: &mut dyn Sink) {
        while let Some(&handle) = self.open.keys().next() {
            self.close(handle, sink);
        }
    }

    fn close(&mut self, handle: u16, sink: &mut dyn Sink) {
        for partial in self.open.remove(&handle).into_iter().flat_map(|link| link.partial).flatten()
        {
            sink.other(partial.envelope, Other::LoneFragment);
        }
    }

    fn link(&mut self, handle: u16) -> &mut Link {
        self.open.entry(handle).or_insert_with(|| {
            self.serial = self.serial.wrapping_add(1);
            let peer = Address::BluetoothHandle(handle);
            Link { serial: self.serial, peer, channels: BTreeMap::new(), partial: [None, None] }
        })
    }

    /// Follows the events that open and close links (Core specification, volume 4, part E, 7.7).
    fn event(&mut self, mut cursor: Cursor, sink: &mut dyn Sink) -> Option<()> {
        let [code, _] = cursor.array()?;
        let is_le_connection = code == 0x3e && matches!(cursor.u8()?, 0x01 | 0x0a | 0x29);
        if !(is_le_connection || matches!(code, 0x03 | 0x05)) || cursor.u8()? != 0 {
            return None;
        }
        let handle = cursor.u16_le()? & 0x0fff;
        self.close(handle, sink);
        if code != 0x05 {
            cursor.take(if is_le_connection { 2 } else { 0 })?;
            let mut address = cursor.array()?;
            address.reverse();
            self.link(handle).peer = Address::BluetoothPeer(address);
        }
        Some(())
    }
}

impl Link {
    /// Learns which protocol a channel carries from the request and response that open it.
    fn signal(&mut self, sent: bool, mut cursor: Cursor) -> Option<()> {
        while self.channels.len() < MAX_CHANNELS {
            let ([code, _], len) = (cursor.array()?, cursor.u16_le()?);
            let mut fields = Cursor(cursor.take(len.into())?);
            // A channel number names the receiving end, so it applies to the opposite direction.
            match (code, fields.u16_le(), fields.u16_le()) {
                (0x02, Some(protocol), Some(channel)) => {
                    self.channels.insert((!sent, channel), protocol)
                }
                (0x03, Some(channel), Some(asked)) => {
                    let protocol = *self.channels.get(&(sent, asked))?;
                    self.channels.insert((!sent, channel), protocol)
                }
                _ => None,
            };
        }
        None
    }
}

impl Walk<'_> {
    pub(super) fn hci(&mut self, link_type: u32, flags: u32, view: View) -> Step {
        const ACL: u8 = 2;
        const EVENT: u8 = 4;
        let (kind, sent, view) = match link_type {
            BLUETOOTH_MONITOR | BTSNOOP_MONITOR => match flags & 0xffff {
                3 => (EVENT, false, view),
                opcode @ (4 | 5) => (ACL, opcode == 4, view),
                _ => return Err(Other::LinkControl),
            },
            BTSNOOP_HCI => ([ACL, ACL, 1, EVENT][flags as usize & 3], flags & 1 == 0, view),
            _ => (*need(view.captured.first())?, flags & 1 == 0, need(view.skip(1))?),
        };
        if kind == ACL {
            return self.acl(sent, view);
        }
        if kind == EVENT {
            self.decoder.bluetooth.event(view.cursor(), self.sink);
        }
        Err(Other::LinkControl)
    }

    fn acl(&mut self, sent: bool, view: View) -> Step {
        let head = need(view.cursor().u16_le())?;
        let (handle, continues) = (head & 0x0fff, head >> 12 & 3 == 1);
        // The numbers above are reserved, and controllers use them for their debugging output.
        if handle > 0x0eff {
            return Err(Other::LinkControl);
        }
        let data = need(view.skip(4))?;
        let slot = &mut self.decoder.bluetooth.link(handle).partial[usize::from(sent)];
        if !continues {
            if let Some(unfinished) = slot.take() {
                self.sink.other(unfinished.envelope, Other::LoneFragment);
            }
            let expected = L2CAP_HEADER_BYTES + usize::from(need(data.cursor().u16_le())?);
            if data.len >= expected {
                return self.l2cap(handle, sent, data.limit(expected));
            }
            *slot = Some(Partial {
                envelope: self.envelope,
                captured: data.captured.to_vec(),
                len: data.len,
                expected,
            });
            return Ok(());
        }
        let partial = slot.as_mut().filter(|_| data.len > 0).ok_or(Other::LoneFragment)?;
        partial.envelope.absorb(self.envelope);
        if partial.captured.len() == partial.len {
            partial.captured.extend(data.limit(partial.expected).captured);
        }
        partial.len += data.len;
        let Some(whole) = slot.take_if(|partial| partial.len >= partial.expected) else {
            return Ok(());
        };
        self.envelope = whole.envelope;
        self.l2cap(handle, sent, View::new(&whole.captured, whole.expected))
    }

    fn l2cap(&mut self, handle: u16, sent: bool, view: View) -> Step {
        let channel = need(need(view.skip(2))?.cursor().u16_le())?;
        let payload = need(view.skip(L2CAP_HEADER_BYTES))?;
        let link = self.decoder.bluetooth.link(handle);
        let hosts = if sent {
            (Address::BluetoothHost, link.peer)
        } else {
            (link.peer, Address::BluetoothHost)
        };
        let serial = link.serial;
        match (channel, link.channels.get(&(sent, channel)).copied()) {
            (SIGNALLING_CHANNEL | LE_SIGNALLING_CHANNEL, _) => {
                link.signal(sent, payload.cursor());
                Err(Other::LinkControl)
            }
            (ATT_CHANNEL, _) | (_, Some(ATT_PSM)) => {
                let header_len = att_header_len(*need(payload.captured.first())?).min(payload.len);
                let value = need(payload.skip(header_len))?;
                self.emit(
                    hosts,
                    (ATT_CHANNEL, ATT_CHANNEL),
                    Transport::Att { link: serial },
                    L2CAP_HEADER_BYTES + header_len,
                    value,
                )
            }
            // A channel that opened before the log began is taken for RFCOMM if its frames fit exactly.
            (FIRST_DYNAMIC_CHANNEL.., Some(RFCOMM_PSM) | None) => {
                let (channel, event, data) = rfcomm(payload).ok_or(Other::BluetoothChannel)?;
                if channel == 0 {
                    return Err(Other::LinkControl);
                }
                self.emit(
                    hosts,
                    (channel, channel),
                    Transport::Rfcomm { link: serial, event },
                    view.len - data.len,
                    data,
                )
            }
            _ => Err(Other::BluetoothChannel),
        }
    }
}

/// How much of an ATT packet precedes an attribute's value: all of it, if it carries none.
fn att_header_len(opcode: u8) -> usize {
    match opcode {
        // Responses to reads.
        0x0b | 0x0d | 0x0f | 0x21 => 1,
        // Writes, notifications and indications.
        0x12 | 0x52 | 0xd2 | 0x1b | 0x1d => 3,
        // A part of a long write.
        0x16 => 5,
        _ => usize::MAX,
    }
}

/// An RFCOMM frame's server channel, meaning and user data (ETSI TS 07.10, section 5.2).
fn rfcomm(view: View) -> Option<(u16, ChannelEvent, View)> {
    const DATA_WITH_CREDITS: u8 = 0xff;
    let [address, control, low] = view.cursor().array()?;
    let (len, header_len) = match low & 1 {
        1 => (usize::from(low >> 1), 3),
        _ => (usize::from(low >> 1) | usize::from(*view.captured.get(3)?) << 7, 4),
    };
    let event = match control & !0x10 {
        0x2f => ChannelEvent::Open,
        0x63 => ChannelEvent::Accept,
        0x43 | 0x0f => ChannelEvent::Close,
        0xef => ChannelEvent::Data,
        _ => return None,
    };
    let rest = view.skip(header_len + usize::from(control == DATA_WITH_CREDITS))?;
    (address & 1 == 1 && rest.len == len + 1)
        .then(|| (u16::from(address >> 3), event, rest.limit(len)))
}
