//! The times of a trace's IP packets, in bounded memory.

use super::facts::ModemPacket;
use crate::Side;

const MOST_PACKETS: usize = 8192;
const FINEST_GRAIN_S: f64 = 0.001;

/// Keeps one packet for each direction in each grain of time, and coarsens the grain as needed.
#[derive(Default)]
pub struct Packets {
    kept: Vec<ModemPacket>,
    grain_s: f64,
    latest_s: [Option<f64>; 3],
}

impl Packets {
    pub fn add(&mut self, packet: ModemPacket) {
        self.keep_if_apart(packet);
        while self.kept.len() >= MOST_PACKETS {
            self.grain_s = (2.0 * self.grain_s).max(FINEST_GRAIN_S);
            self.latest_s = Default::default();
            for earlier in std::mem::take(&mut self.kept) {
                self.keep_if_apart(earlier);
            }
        }
    }

    fn keep_if_apart(&mut self, packet: ModemPacket) {
        let latest_s = match packet.from {
            Some(Side::Client) => &mut self.latest_s[0],
            Some(Side::Server) => &mut self.latest_s[1],
            None => &mut self.latest_s[2],
        };
        if latest_s.is_none_or(|latest_s| packet.at_s - latest_s >= self.grain_s) {
            *latest_s = Some(packet.at_s);
            self.kept.push(packet);
        }
    }

    pub fn finish(self) -> Vec<ModemPacket> {
        self.kept
    }
}
