//! Builds modem traces. The bits of each message follow 3GPP TS 36.331 and TS 24.301, and a test
//! has tshark confirm them.

use crate::common::Scratch;

pub const IN: u32 = 1;
pub const OUT: u32 = 2;

pub const REQUEST: &str = "0 1 0 1 0000000000 0000000000 0000000000 0000000000 011 0";
pub const RESUME_REQUEST: &str = "1 0 0 1 000000000000000000000000 0000000000000000 011 0";
pub const REESTABLISHMENT_REQUEST: &str = "0 0 0 0000000000000000 000000000 0000000000000000 10 00";
pub const SETUP: &str = "0 11 00 0 000 0 0000000";
pub const REJECT: &str = "0 10 0 00 0 0001";
pub const REESTABLISHMENT: &str = "0 00 00 0 000 0 0000000 000";
pub const RESUME: &str = "0 1100 00 0 00 000000 000";
pub const RELEASE: &str = "0 0101 00 0 00 000 01";
/// A cycle of 320 ms, on for 40 ms, from 100 ms after a packet.
pub const DRX_320: &str =
    "0 0100 00 0 000 000100 0000100 0 0010 1 0 1010 01110 000 1001 000000000 111";
pub const DRX_OFF: &str = "0 0100 00 0 000 000100 0000100 0 0010 0 111";

pub const NB_REQUEST: &str = "0 01 0 000 1 0000000000 0000000000 0000000000 0000000000 010 \
                              0000000000000000000000";
/// A cycle of 2,048 ms, on for 3 PDCCH periods of 8 × 2 ms, from 3 periods after a packet.
pub const NB_SETUP: &str = "0 011 00 0 0 00 0000110 0 0010 1 010 011 0000 0100 00000000 00000 111 \
                            00100 0011 001 00";
pub const NB_RELEASE: &str = "0 010 00 0 0 00000 01";

/// The start of an Attach Accept with a T3412 of 54 min, before its optional elements.
pub const ATTACH_ACCEPT: [u8; 16] =
    [0x07, 0x42, 0x01, 0x49, 6, 0, 0x00, 0xf1, 0x10, 0, 1, 0, 3, 0x52, 0x01, 0xc2];

pub const DEVICE: [u8; 4] = [10, 0, 0, 2];
pub const SERVER: [u8; 4] = [192, 0, 2, 1];

#[derive(Clone)]
pub struct Record {
    pub at_s: f64,
    pub name: &'static str,
    pub direction: u32,
    pub payload: Vec<u8>,
}

/// It starts at time 0, with a command that says nothing of the radio.
#[derive(Clone)]
pub struct Trace(pub Vec<Record>);

impl Trace {
    pub fn new() -> Self {
        Self(Vec::new()).at(0.0, "AT%XMODEMTRACE=1,2")
    }

    pub fn frame(mut self, at_s: f64, name: &'static str, direction: u32, payload: &[u8]) -> Self {
        self.0.push(Record { at_s, name, direction, payload: payload.into() });
        self
    }

    pub fn at(self, at_s: f64, text: &str) -> Self {
        self.frame(at_s, "at", if text.starts_with("AT") { OUT } else { IN }, text.as_bytes())
    }

    pub fn rrc(self, at_s: f64, name: &'static str, digits: &str) -> Self {
        let digits: Vec<u8> = digits.bytes().filter(u8::is_ascii_digit).collect();
        let byte = |bits: &[u8]| (0..bits.len()).map(|at| (bits[at] - b'0') << (7 - at)).sum();
        let payload: Vec<u8> = digits.chunks(8).map(byte).collect();
        self.frame(at_s, name, if name.contains(".ul_") { OUT } else { IN }, &payload)
    }

    /// An LTE-M request, and its set-up 100 ms later.
    pub fn connect(self, at_s: f64) -> Self {
        self.rrc(at_s, "lte_rrc.ul_ccch", REQUEST).rrc(at_s + 0.1, "lte_rrc.dl_ccch", SETUP)
    }

    pub fn dedicated(self, at_s: f64, digits: &str) -> Self {
        self.rrc(at_s, "lte_rrc.dl_dcch", digits)
    }

    pub fn accept(self, at_s: f64, elements: &[u8]) -> Self {
        self.frame(at_s, "nas-eps", IN, &[&ATTACH_ACCEPT, elements].concat())
    }

    /// A datagram of 48 IP bytes from the device.
    pub fn report(self, at_s: f64) -> Self {
        self.frame(at_s, "ip", OUT, &udp((DEVICE, 50_000), (SERVER, 7000), &[0xaa; 20]))
    }

    pub fn pcapng(&self, is_big_endian: bool) -> Vec<u8> {
        let word = if is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        let halves = |first: u32, second: u32| {
            word(if is_big_endian { first << 16 | second } else { second << 16 | first })
        };
        let block = |kind: u32, body: &[u8]| {
            let len = word(body.len() as u32 + 12);
            [&word(kind), &len, body, &len].concat()
        };
        let section = [word(0x1a2b_3c4d), halves(1, 0), [0xff; 4], [0xff; 4]];
        let mut file = block(0x0a0d_0d0a, &section.concat());
        file.extend(block(1, &[halves(252, 0), word(0)].concat()));
        for record in &self.0 {
            let name = padded(record.name.as_bytes());
            let tags = [&[0, 12, 0, name.len() as u8], &name[..], &[0; 4]].concat();
            let frame = [tags, record.payload.clone()].concat();
            let micros = (record.at_s * 1e6).round() as u64;
            let len = frame.len() as u32;
            let head = [0, (micros >> 32) as u32, micros as u32, len, len].map(word).concat();
            // A comment stands before the flags.
            let options = [halves(1, 2), *b"ok\0\0", halves(2, 4), word(record.direction), word(0)];
            file.extend(block(6, &[head, padded(&frame), options.concat()].concat()));
        }
        file
    }

    pub fn save(&self, scratch: &Scratch) -> String {
        scratch.file("trace.pcapng", self.pcapng(false))
    }
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub fn udp(source: ([u8; 4], u16), target: ([u8; 4], u16), payload: &[u8]) -> Vec<u8> {
    let datagram = datagram(source.1, target.1, payload);
    let [high, low] = (20 + datagram.len() as u16).to_be_bytes();
    let header = [0x45, 0, high, low, 0, 0, 0, 0, 64, 17, 0, 0];
    [&header[..], &source.0, &target.0, &datagram].concat()
}

pub fn udp6(source: (u8, u16), target: (u8, u16), payload: &[u8]) -> Vec<u8> {
    let datagram = datagram(source.1, target.1, payload);
    let [high, low] = (datagram.len() as u16).to_be_bytes();
    let address = |last: u8| (0x2001_0db8_u128 << 96 | u128::from(last)).to_be_bytes();
    [&[0x60, 0, 0, 0, high, low, 17, 64][..], &address(source.0), &address(target.0), &datagram]
        .concat()
}

fn datagram(source: u16, target: u16, payload: &[u8]) -> Vec<u8> {
    let header = [source, target, 8 + payload.len() as u16, 0].map(u16::to_be_bytes);
    [&header.concat(), payload].concat()
}
