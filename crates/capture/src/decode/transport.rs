//! TCP, UDP and ESP headers, and the wrappers that travel inside IP or UDP.

use super::{Step, Walk, need, u16_at};
use crate::{Address, Cursor, Endpoint, Other, Packet, TcpHeader, Transport, View};

const GTP_USER_PORT: u16 = 2152;
const L2TP_PORT: u16 = 1701;

impl Walk<'_> {
    #[inline]
    pub(super) fn transport(
        &mut self,
        hosts: (Address, Address),
        protocol: u8,
        view: View,
    ) -> Step {
        match protocol {
            6 => self.tcp(hosts, view),
            17 => self.udp(hosts, view),
            50 => self.emit(hosts, (0, 0), Transport::Esp, 0, view),
            4 | 41 => self.ip(view),
            47 => self.gre(view),
            0 | 43 | 51 | 60 => self.extension(hosts, protocol, view),
            44 => self.ipv6_fragment(hosts, view),
            1 | 2 | 58 => Err(Other::Icmp),
            other => Err(Other::IpProtocol(other)),
        }
    }

    /// Read by hand, because `etherparse` refuses a header whose options a snap length cut off.
    #[inline]
    fn tcp(&mut self, hosts: (Address, Address), view: View) -> Step {
        let mut cursor = view.cursor();
        let ports = (need(cursor.u16())?, need(cursor.u16())?);
        let (seq, ack, [offset, flags]) =
            (need(cursor.u32())?, need(cursor.u32())?, need(cursor.array())?);
        let len = usize::from(offset >> 4) * 4;
        let options = need(len.checked_sub(20))?;
        let checksum = cursor.u32().unwrap_or(0) as u16;
        cursor.take_up_to(2);
        let syn = flags & 0x02 != 0;
        let header = TcpHeader {
            seq,
            ack: (flags & 0x10 != 0).then_some(ack),
            syn,
            fin: flags & 0x01 != 0,
            rst: flags & 0x04 != 0,
            checksum,
            mss: if syn { maximum_segment_size(Cursor(cursor.take_up_to(options))) } else { None },
        };
        self.emit(hosts, ports, Transport::Tcp(header), len, need(view.skip(len))?)
    }

    fn udp(&mut self, hosts: (Address, Address), view: View) -> Step {
        let ports = (u16_at(view, 0)?, u16_at(view, 2)?);
        let datagram = match usize::from(u16_at(view, 4)?) {
            0 => view,
            len => view.limit(len),
        };
        self.datagram(hosts, ports, 8, need(datagram.skip(8))?)
    }

    pub(super) fn datagram(
        &mut self,
        hosts: (Address, Address),
        ports: (u16, u16),
        header_len: usize,
        payload: View,
    ) -> Step {
        let uses = |port| ports.0 == port || ports.1 == port;
        if uses(GTP_USER_PORT)
            && let Some(inner) = gtp_payload(payload)
        {
            return self.ip(inner);
        }
        if uses(L2TP_PORT)
            && let Some(inner) = l2tp_payload(payload)
        {
            return self.ppp(inner);
        }
        self.emit(hosts, ports, Transport::Udp, header_len, payload)
    }

    fn gre(&mut self, view: View) -> Step {
        self.descend()?;
        let flags = u16_at(view, 0)?;
        // The checksum, key, sequence and acknowledgement fields are each optional.
        let payload = need(view.skip(4 + 4 * (flags & 0xb080).count_ones() as usize))?;
        match u16_at(view, 2)? {
            0x6558 => self.ethernet(payload),
            0x880b => self.ppp(payload),
            ethertype => self.ethertype(ethertype, payload),
        }
    }

    #[inline]
    pub(super) fn emit(
        &mut self,
        hosts: (Address, Address),
        ports: (u16, u16),
        transport: Transport,
        header_len: usize,
        payload: View,
    ) -> Step {
        self.sink.packet(&Packet {
            envelope: self.envelope,
            source: Endpoint { address: hosts.0, port: ports.0 },
            destination: Endpoint { address: hosts.1, port: ports.1 },
            transport,
            transport_bytes: header_len as u32,
            payload,
        });
        Ok(())
    }
}

fn maximum_segment_size(mut options: Cursor) -> Option<u16> {
    loop {
        match options.u8()? {
            0 => return None,
            1 => {}
            kind => {
                let len = options.u8()?.checked_sub(2)?;
                let mut value = Cursor(options.take(len.into())?);
                if kind == 2 {
                    return value.u16();
                }
            }
        }
    }
}

/// The user's packet in a GTPv1 G-PDU (3GPP TS 29.281, section 5).
fn gtp_payload(view: View) -> Option<View> {
    let [flags, kind] = view.cursor().array()?;
    if flags >> 4 != 0b0011 || kind != 0xff {
        return None;
    }
    let mut len = if flags & 0x07 == 0 { 8 } else { 12 };
    while flags & 0x04 != 0 && *view.captured.get(len - 1)? != 0 {
        len += 4 * usize::from(*view.captured.get(len).filter(|units| **units > 0)?);
    }
    view.skip(len)
}

/// The PPP frame in an L2TPv2 data message (RFC 2661, section 3.1).
fn l2tp_payload(view: View) -> Option<View> {
    let flags = view.cursor().u16()?;
    if flags & 0x800f != 0x0002 {
        return None;
    }
    let len = 6 + if flags & 0x4000 == 0 { 0 } else { 2 } + if flags & 0x0800 == 0 { 0 } else { 4 };
    let rest = view.skip(len)?;
    if flags & 0x0200 == 0 { Some(rest) } else { rest.skip(2 + usize::from(rest.cursor().u16()?)) }
}
