//! TCP connections written segment by segment, and their analysis.

use serde_json::Value;

use crate::common::*;

pub const UP: usize = 0;
pub const DOWN: usize = 1;
pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const PSH: u8 = 0x08;
pub const ACK: u8 = 0x10;
/// Those of Ethernet, IPv4 and TCP.
pub const HEADERS: u64 = 54;

pub type Frames = Vec<(f64, Vec<u8>)>;

pub struct Wire {
    pub frames: Frames,
    pub is_ipv6: bool,
    pub port: u16,
    /// The last byte of each end's address.
    pub hosts: [u8; 2],
    /// Each direction's next sequence number.
    pub next: [u32; 2],
    pub time_s: f64,
}

impl Wire {
    /// A connection whose start the capture missed.
    pub fn joined(port: u16) -> Self {
        let next = [1000, 90_000];
        Self { frames: Vec::new(), is_ipv6: false, port, hosts: [10, 1], next, time_s: 0.0 }
    }

    pub fn opened(port: u16) -> Self {
        let mut wire = Self::joined(port);
        wire.open();
        wire
    }

    pub fn open(&mut self) -> &mut Self {
        self.segment(UP, SYN, b"").segment(DOWN, SYN | ACK, b"").ack(UP)
    }

    pub fn send(&mut self, dir: usize, payload: &[u8]) -> &mut Self {
        self.segment(dir, PSH | ACK, payload)
    }

    pub fn ack(&mut self, dir: usize) -> &mut Self {
        self.segment(dir, ACK, b"")
    }

    pub fn wait(&mut self, pause_s: f64) -> &mut Self {
        self.time_s += pause_s;
        self
    }

    /// Segments are 10 ms apart.
    pub fn segment(&mut self, dir: usize, flags: u8, payload: &[u8]) -> &mut Self {
        let ports = [50_000, self.port];
        let tcp = [
            &ports[dir].to_be_bytes()[..],
            &ports[1 - dir].to_be_bytes(),
            &self.next[dir].to_be_bytes(),
            &self.next[1 - dir].to_be_bytes(),
            &[0x50, flags, 0xff, 0xff, 0, 0, 0, 0],
            payload,
        ];
        self.next[dir] += payload.len() as u32 + u32::from(flags & (SYN | FIN) != 0);
        self.packet(dir, 6, &tcp.concat())
    }

    /// A datagram between the same hosts.
    pub fn datagram(&mut self, dir: usize, port: u16, payload: &[u8]) -> &mut Self {
        let ports = [40_000, port];
        let fields = [ports[dir], ports[1 - dir], 8 + payload.len() as u16, 0];
        self.packet(dir, 17, &[fields.map(u16::to_be_bytes).as_flattened(), payload].concat())
    }

    fn packet(&mut self, dir: usize, protocol: u8, payload: &[u8]) -> &mut Self {
        let [from, to] = [self.hosts[dir], self.hosts[1 - dir]];
        let mut frame = vec![2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, from];
        if self.is_ipv6 {
            let [high, low] = (payload.len() as u16).to_be_bytes();
            frame.extend([0x86, 0xdd, 0x60, 0, 0, 0, high, low, protocol, 64]);
            for host in [from, to] {
                frame.extend((0x2001_0db8 << 96 | u128::from(host)).to_be_bytes());
            }
        } else {
            let [high, low] = (20 + payload.len() as u16).to_be_bytes();
            let id = self.frames.len() as u8;
            frame.extend([8, 0, 0x45, 0, high, low, 1, id, 0, 0, 64, protocol, 0, 0]);
            frame.extend([192, 0, 2, from, 192, 0, 2, to]);
        }
        frame.extend(payload);
        self.frames.push((self.time_s, frame));
        self.wait(0.01)
    }

    /// The first connection.
    pub fn analysed(&self) -> Value {
        analyze_frames(&self.frames)["connections"][0].clone()
    }
}

pub fn analyze_frames(frames: &[(f64, Vec<u8>)]) -> Value {
    analyze(Scratch::new().file("made.pcap", write_pcap(frames)), &[])
}

/// The direction and payload of each segment that has one, in a fixture over IPv4.
pub fn payloads(name: &str) -> Vec<(usize, Vec<u8>)> {
    const SOURCE_PORT: std::ops::Range<usize> = 34..36;
    let frames = read_pcap(&fixture(name));
    let mut payloads = Vec::new();
    for (_, frame) in &frames {
        let payload = &frame[34 + usize::from(frame[46] >> 4) * 4..];
        if !payload.is_empty() {
            let is_down = frame[SOURCE_PORT] != frames[0].1[SOURCE_PORT];
            payloads.push((usize::from(is_down), payload.to_vec()));
        }
    }
    payloads
}

pub fn phase(connection: &Value, name: &str) -> u64 {
    bytes(&connection["phases"][name])
}
