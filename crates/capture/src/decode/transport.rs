//! What IP carries: TCP, UDP and ESP headers, or a wrapper around another packet.

use super::overlay;
use super::walk::{Step, Walk, after, need, u16_at};
use super::wrappers::{GTP_USER_PORT, L2TP_PORT, gtp_payload, l2tp_payload};
use crate::ip_protocol::*;
use crate::packet::Ports;
use crate::{Cursor, Hosts, Other, TcpHeader, Transport, View};

pub(super) const UDP_HEADER_BYTES: usize = 8;
const TCP_HEADER_BYTES: usize = 20;

// TCP's flags.
const FIN: u8 = 0x01;
const SYN: u8 = 0x02;
const RST: u8 = 0x04;
const PSH: u8 = 0x08;
const ACK: u8 = 0x10;

impl Walk<'_> {
    #[inline]
    pub(super) fn transport(&mut self, hosts: Hosts, protocol: u8, view: View) -> Step {
        match protocol {
            TCP => self.tcp(hosts, view),
            UDP => self.udp(hosts, view),
            ESP => self.emit(hosts, Ports::both(0), Transport::Esp, 0, view),
            IPV4 | IPV6 => self.ip(view),
            GRE => self.gre(view),
            HOP_BY_HOP | ROUTING | AUTHENTICATION | DESTINATION_OPTIONS => {
                self.extension(hosts, protocol, view)
            }
            FRAGMENT => self.ipv6_fragment(hosts, view),
            ICMP | IGMP | ICMPV6 => self.emit_other(hosts, Other::Icmp),
            other => self.emit_other(hosts, Other::IpProtocol(other)),
        }
    }

    /// Read by hand, because `etherparse` refuses a header whose options a snap length cut off.
    #[inline]
    fn tcp(&mut self, hosts: Hosts, view: View) -> Step {
        let mut cursor = view.cursor();
        let ports = Ports { source: need(cursor.u16())?, destination: need(cursor.u16())? };
        let seq = need(cursor.u32())?;
        let ack = need(cursor.u32())?;
        let [data_offset, flags] = need(cursor.array())?;
        let len = usize::from(data_offset >> 4) * 4;
        let options_len = need(len.checked_sub(TCP_HEADER_BYTES))?;
        let window_and_checksum = cursor.u32().unwrap_or(0);
        let _urgent_pointer = cursor.take_up_to(2);
        let mut header = TcpHeader {
            seq,
            ack: if flags & ACK != 0 { Some(ack) } else { None },
            syn: flags & SYN != 0,
            fin: flags & FIN != 0,
            rst: flags & RST != 0,
            psh: flags & PSH != 0,
            checksum: window_and_checksum as u16,
            mss: None,
        };
        if header.syn {
            header.mss = maximum_segment_size(Cursor(cursor.take_up_to(options_len)));
        }
        self.emit(hosts, ports, Transport::Tcp(header), len, after(view, len)?)
    }

    fn udp(&mut self, hosts: Hosts, view: View) -> Step {
        const LEN_AT: usize = 4;
        let ports = Ports { source: u16_at(view, 0)?, destination: u16_at(view, 2)? };
        let datagram = match usize::from(u16_at(view, LEN_AT)?) {
            0 => view,
            len => view.limit(len),
        };
        self.datagram(hosts, ports, UDP_HEADER_BYTES, after(datagram, UDP_HEADER_BYTES)?)
    }

    pub(super) fn datagram(
        &mut self,
        hosts: Hosts,
        ports: Ports,
        header_len: usize,
        payload: View,
    ) -> Step {
        let uses = |port| ports.source == port || ports.destination == port;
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
        if let Some(carried) = overlay::carried(ports.destination, payload) {
            return self.overlay(carried);
        }
        self.emit(hosts, ports, Transport::Udp, header_len, payload)
    }
}

fn maximum_segment_size(mut options: Cursor) -> Option<u16> {
    const END: u8 = 0;
    const NO_OPERATION: u8 = 1;
    const MAXIMUM_SEGMENT_SIZE: u8 = 2;
    loop {
        match options.u8()? {
            END => return None,
            NO_OPERATION => {}
            kind => {
                // The length counts the kind and itself.
                let len = options.u8()?.checked_sub(2)?;
                let mut value = Cursor(options.take(len.into())?);
                if kind == MAXIMUM_SEGMENT_SIZE {
                    return value.u16();
                }
            }
        }
    }
}
