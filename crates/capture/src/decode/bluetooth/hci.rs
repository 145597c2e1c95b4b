//! The three ways of logging HCI packets, and ACL fragments to L2CAP packets.

use super::l2cap;
use super::links::{HANDLE_MASK, Partial};
use crate::decode::walk::{Step, Walk, after, need, u16_le_at};
use crate::{Other, View};

// The flags beside a frame.
const RECEIVED: u32 = 0x01;
const COMMAND_OR_EVENT: u32 = 0x02;

const ACL_HEADER_BYTES: usize = 4;
const BOUNDARY_MASK: u16 = 0x3000;
const CONTINUATION: u16 = 0x1000;
/// The numbers above are reserved, and controllers use them for their debugging output.
const LAST_HANDLE: u16 = 0x0eff;

impl Walk<'_> {
    /// As on a UART: a byte in front tells the kind of packet.
    pub(crate) fn hci_h4(&mut self, flags: u32, view: View) -> Step {
        const ACL: u8 = 2;
        const EVENT: u8 = 4;
        match *need(view.captured.first())? {
            ACL => self.acl(flags & RECEIVED == 0, after(view, 1)?),
            EVENT => self.hci_event(after(view, 1)?),
            _ => Err(Other::LinkControl),
        }
    }

    /// BlueZ's monitor: the flags hold an opcode.
    pub(crate) fn hci_monitor(&mut self, flags: u32, view: View) -> Step {
        const EVENT: u16 = 3;
        const ACL_SENT: u16 = 4;
        const ACL_RECEIVED: u16 = 5;
        match flags as u16 {
            EVENT => self.hci_event(view),
            ACL_SENT => self.acl(true, view),
            ACL_RECEIVED => self.acl(false, view),
            _ => Err(Other::LinkControl),
        }
    }

    /// btsnoop's first form: only the flags tell the kind of packet.
    pub(crate) fn hci_bare(&mut self, flags: u32, view: View) -> Step {
        let sent = flags & RECEIVED == 0;
        if flags & COMMAND_OR_EVENT == 0 {
            self.acl(sent, view)
        } else if sent {
            Err(Other::LinkControl)
        } else {
            self.hci_event(view)
        }
    }

    fn hci_event(&mut self, view: View) -> Step {
        self.state.bluetooth.event(view.cursor(), self.sink);
        Err(Other::LinkControl)
    }

    fn acl(&mut self, sent: bool, view: View) -> Step {
        let head = u16_le_at(view, 0)?;
        let handle = head & HANDLE_MASK;
        if handle > LAST_HANDLE {
            return Err(Other::LinkControl);
        }
        let data = after(view, ACL_HEADER_BYTES)?;
        if head & BOUNDARY_MASK == CONTINUATION {
            self.continue_packet(handle, sent, data)
        } else {
            self.start_packet(handle, sent, data)
        }
    }

    fn start_packet(&mut self, handle: u16, sent: bool, data: View) -> Step {
        let slot = &mut self.state.bluetooth.link(handle).partial[usize::from(sent)];
        if let Some(unfinished) = slot.take() {
            self.sink.other(unfinished.envelope, Other::LoneFragment);
        }
        let expected = l2cap::HEADER_BYTES + usize::from(u16_le_at(data, 0)?);
        if data.len >= expected {
            return self.l2cap(handle, sent, data.limit(expected));
        }
        let captured = data.captured.to_vec();
        *slot = Some(Partial { envelope: self.envelope, captured, len: data.len, expected });
        Ok(())
    }

    fn continue_packet(&mut self, handle: u16, sent: bool, data: View) -> Step {
        let slot = &mut self.state.bluetooth.link(handle).partial[usize::from(sent)];
        if data.len == 0 {
            return Err(Other::LoneFragment);
        }
        let partial = slot.as_mut().ok_or(Other::LoneFragment)?;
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
}
