//! L2CAP packets, and the RFCOMM and ATT inside them.

use super::links::Channel;
use crate::decode::walk::{Step, Walk, after, need, u16_le_at};
use crate::packet::Ports;
use crate::{Address, ChannelEvent, Hosts, Other, Transport, View};

pub(super) const HEADER_BYTES: usize = 4;

const SIGNALLING_CHANNEL: u16 = 1;
const ATT_CHANNEL: u16 = 4;
const LE_SIGNALLING_CHANNEL: u16 = 5;
const FIRST_DYNAMIC_CHANNEL: u16 = 0x40;
const RFCOMM_PSM: u16 = 3;
const ATT_PSM: u16 = 0x1f;
const RFCOMM_CONTROL_CHANNEL: u16 = 0;

impl Walk<'_> {
    pub(super) fn l2cap(&mut self, handle: u16, sent: bool, view: View) -> Step {
        let id = u16_le_at(view, 2)?;
        let payload = after(view, HEADER_BYTES)?;
        let link = self.state.bluetooth.link(handle);
        let hosts = if sent {
            Hosts { source: Address::BluetoothHost, destination: link.peer }
        } else {
            Hosts { source: link.peer, destination: Address::BluetoothHost }
        };
        let serial = link.serial;
        let protocol = link.protocols.get(&Channel { sent, id }).copied();
        match (id, protocol) {
            (SIGNALLING_CHANNEL | LE_SIGNALLING_CHANNEL, _) => {
                link.signal(sent, payload.cursor());
                Err(Other::LinkControl)
            }
            (ATT_CHANNEL, _) | (_, Some(ATT_PSM)) => self.att(hosts, serial, payload),
            // A channel from before the log began is taken for RFCOMM if its frames fit exactly.
            (FIRST_DYNAMIC_CHANNEL.., Some(RFCOMM_PSM) | None) => {
                self.rfcomm(hosts, serial, payload)
            }
            _ => Err(Other::BluetoothChannel),
        }
    }

    fn att(&mut self, hosts: Hosts, link: u32, view: View) -> Step {
        let opcode = *need(view.captured.first())?;
        let value_at = att_value_at(opcode).unwrap_or(view.len).min(view.len);
        let value = after(view, value_at)?;
        let header_len = HEADER_BYTES + value_at;
        self.emit(hosts, Ports::both(ATT_CHANNEL), Transport::Att { link }, header_len, value)
    }

    fn rfcomm(&mut self, hosts: Hosts, link: u32, view: View) -> Step {
        let frame = RfcommFrame::parse(view).ok_or(Other::BluetoothChannel)?;
        if frame.channel == RFCOMM_CONTROL_CHANNEL {
            return Err(Other::LinkControl);
        }
        let transport = Transport::Rfcomm { link, event: frame.event };
        let header_len = HEADER_BYTES + view.len - frame.data.len;
        self.emit(hosts, Ports::both(frame.channel), transport, header_len, frame.data)
    }
}

/// Where an attribute's value starts in an ATT packet, if it carries one.
fn att_value_at(opcode: u8) -> Option<usize> {
    match opcode {
        // Responses to reads.
        0x0b | 0x0d | 0x0f | 0x21 => Some(1),
        // Writes, notifications and indications, which name a handle.
        0x12 | 0x52 | 0xd2 | 0x1b | 0x1d => Some(3),
        // A part of a long write, with a handle and an offset.
        0x16 => Some(5),
        _ => None,
    }
}

/// ETSI TS 07.10, section 5.2.
struct RfcommFrame<'a> {
    channel: u16,
    event: ChannelEvent,
    data: View<'a>,
}

impl<'a> RfcommFrame<'a> {
    fn parse(view: View<'a>) -> Option<Self> {
        const LAST_BYTE_OF_FIELD: u8 = 0x01;
        const POLL_OR_FINAL: u8 = 0x10;
        const SABM: u8 = 0x2f;
        const UA: u8 = 0x63;
        const DISC: u8 = 0x43;
        const DM: u8 = 0x0f;
        const UIH: u8 = 0xef;
        const FCS_BYTES: usize = 1;

        let mut cursor = view.cursor();
        let [address, control, low] = cursor.array()?;
        let mut len = usize::from(low >> 1);
        if low & LAST_BYTE_OF_FIELD == 0 {
            len |= usize::from(cursor.u8()?) << 7;
        }
        let event = match control & !POLL_OR_FINAL {
            SABM => ChannelEvent::Open,
            UA => ChannelEvent::Accept,
            DISC | DM => ChannelEvent::Close,
            UIH => ChannelEvent::Data,
            _ => return None,
        };
        let credit_bytes = if control == UIH | POLL_OR_FINAL { 1 } else { 0 };
        let rest = view.skip(view.offset_of(cursor) + credit_bytes)?;
        if address & LAST_BYTE_OF_FIELD == 0 || rest.len != len + FCS_BYTES {
            return None;
        }
        Some(Self { channel: u16::from(address >> 3), event, data: rest.limit(len) })
    }
}
