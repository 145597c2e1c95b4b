//! The classic BPF program that keeps other traffic out of a capture's ring. It sees each packet
//! from its IP header on.

use libc::{
    BPF_ABS, BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_LDX,
    BPF_MSH, BPF_RET, BPF_W,
};
use socket2::SockFilter;

use crate::packet::{FRAGMENT_HEADER, IPV6_LEN};

const KEEP: SockFilter = step(BPF_RET, u32::MAX);
const DISCARD: SockFilter = step(BPF_RET, 0);
/// Where IPv4 has its fragment offset, and IPv6 its next header.
const SEVENTH_BYTE: u32 = 6;
const FRAGMENT_OFFSET: u32 = 0x1fff;
const PORT_OFFSETS: [u32; 2] = [0, 2];

const fn step(code: u32, value: u32) -> SockFilter {
    SockFilter::new(code as u16, 0, 0, value)
}

/// Goes on if the loaded value passes the test, and otherwise skips so many steps.
const fn only_if(test: u32, value: u32, skipped: u8) -> SockFilter {
    SockFilter::new((BPF_JMP | test) as u16, 0, skipped, value)
}

const fn load_fact(fact: libc::c_int) -> SockFilter {
    step(BPF_LD | BPF_W | BPF_ABS, (libc::SKF_AD_OFF + fact) as u32)
}

pub fn for_ports(ports: &[u16]) -> Vec<SockFilter> {
    let mut program = vec![
        // Loopback shows each packet twice.
        load_fact(libc::SKF_AD_HATYPE),
        only_if(BPF_JEQ, libc::ARPHRD_LOOPBACK.into(), 3),
        load_fact(libc::SKF_AD_PKTTYPE),
        only_if(BPF_JEQ, libc::PACKET_OUTGOING.into(), 1),
        DISCARD,
        // Later fragments have no ports. For other packets, X becomes the IP header's length.
        load_fact(libc::SKF_AD_PROTOCOL),
        only_if(BPF_JEQ, libc::ETH_P_IP as u32, 5),
        step(BPF_LD | BPF_H | BPF_ABS, SEVENTH_BYTE),
        only_if(BPF_JSET, FRAGMENT_OFFSET, 1),
        KEEP,
        step(BPF_LDX | BPF_B | BPF_MSH, 0),
        step(BPF_JMP | BPF_JA, 7),
        only_if(BPF_JEQ, libc::ETH_P_IPV6 as u32, 5),
        step(BPF_LD | BPF_B | BPF_ABS, SEVENTH_BYTE),
        only_if(BPF_JEQ, FRAGMENT_HEADER.into(), 1),
        KEEP,
        step(BPF_LDX | BPF_IMM, IPV6_LEN as u32),
        step(BPF_JMP | BPF_JA, 1),
        DISCARD,
    ];
    for offset in PORT_OFFSETS {
        program.push(step(BPF_LD | BPF_H | BPF_IND, offset));
        for port in ports {
            program.extend([only_if(BPF_JEQ, (*port).into(), 1), KEEP]);
        }
    }
    program.push(DISCARD);
    program
}
