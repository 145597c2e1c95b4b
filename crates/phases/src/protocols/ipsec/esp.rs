//! An association's ESP packets: opened and analysed where there are keys, and else estimated.

use foldhash::HashMap;
use wiretoll_capture::{Envelope, Hosts, Packet, Transport, View, ip_protocol};

use crate::findings::Findings;
use crate::keys::{Opened, Opener};
use crate::ledger::Ledger;
use crate::shared::{Inside, Shared};
use crate::{CipherSuite, Connection, Dir, Doubt, EspSuite, TransportKind};

const MAX_NESTING: u8 = 2;
const MAX_ASSOCIATIONS: usize = 256;
const MAX_INNER: usize = 100_000;

#[derive(Default)]
pub(super) struct Esp {
    /// Not inside UDP.
    saw_bare: bool,
    /// By direction and SPI. `None` where no key fits.
    openers: HashMap<(Dir, u32), Option<Opener>>,
    suite: Option<EspSuite>,
    inside: Option<Box<dyn Inside>>,
    inner: Vec<Connection>,
    sealed: Sealed,
}

/// The packets that could not be opened.
#[derive(Default)]
struct Sealed {
    packets: u64,
    bytes: u64,
    /// A bit for each of their lengths modulo 16.
    remainders: u16,
}

impl Esp {
    pub fn packet(&mut self, dir: Dir, packet: &Packet, ledger: &mut Ledger, shared: &mut Shared) {
        self.saw_bare |= matches!(packet.transport, Transport::Esp);
        match self.open(dir, packet, ledger, shared) {
            Some(opened) => self.read_inside(packet, opened, ledger, shared),
            None => self.sealed.add(packet.payload.len),
        }
    }

    /// Leaves the plaintext in the scratch buffer.
    fn open(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Option<Opened> {
        if shared.keys.esp.is_empty() || shared.depth >= MAX_NESTING || !packet.payload.is_whole() {
            return None;
        }
        let spi = packet.payload.cursor().u32()?;
        if self.openers.len() >= MAX_ASSOCIATIONS {
            self.openers.clear();
        }
        let known = self.openers.entry((dir, spi));
        let opener = known.or_insert_with(|| find_opener(spi, packet, ledger, shared)).as_mut()?;
        let opened = opener.open(packet.payload.captured, &mut shared.scratch)?;
        self.suite.get_or_insert(opener.suite);
        Some(opened)
    }

    /// Enters an opened packet's layers, and hands its content to the inner analyser.
    fn read_inside(
        &mut self,
        packet: &Packet,
        opened: Opened,
        ledger: &mut Ledger,
        shared: &Shared,
    ) {
        let kept_header = enter_overhead(packet, opened, ledger);
        let envelope = Envelope {
            time: packet.envelope.time,
            frames: 1,
            bytes: opened.len as u32 + kept_header,
            ip_bytes: kept_header,
            ..Envelope::default()
        };
        let hosts =
            Hosts { source: packet.source.address, destination: packet.destination.address };
        let plaintext = View::whole(&shared.scratch[..opened.len]);
        let inside = self.inside.get_or_insert_with(|| (shared.new_inside)(shared));
        inside.plaintext(envelope, hosts, opened.protocol, plaintext, &mut |inner| {
            enter_inner_headers(inner, kept_header, ledger);
        });
        inside.collect_ended(&mut self.inner);
        if self.inner.len() > MAX_INNER {
            self.inner.truncate(MAX_INNER);
            ledger.doubts.raise(Doubt::Evicted);
        }
    }

    pub fn finish(mut self, ledger: &mut Ledger, found: &mut Findings) {
        if self.saw_bare {
            found.transport = TransportKind::Esp;
        }
        found.cipher_suite = self.suite.map(CipherSuite::Esp);
        if self.sealed.packets > 0 {
            ledger.security(self.sealed.likely_overhead());
            found.inferred(&["layers.security", "layers.application"]);
        }
        if let Some(inside) = self.inside {
            inside.collect_all(&mut self.inner);
        }
        found.inner = self.inner;
    }
}

fn find_opener(
    spi: u32,
    packet: &Packet,
    ledger: &mut Ledger,
    shared: &mut Shared,
) -> Option<Opener> {
    let mut had_key = false;
    for mut opener in shared.keys.esp.openers(spi, packet.destination.address) {
        if opener.open(packet.payload.captured, &mut shared.scratch).is_some() {
            return Some(opener);
        }
        had_key = true;
    }
    ledger.doubts.raise(Doubt::about_keys(had_key));
    None
}

/// Everything that the unprotected packet would not have had is security. Returns the length of the
/// outer IP header in transport mode, where that packet would have had it too.
fn enter_overhead(packet: &Packet, opened: Opened, ledger: &mut Ledger) -> u32 {
    let outer = packet.envelope;
    let ip_header = (outer.ip_bytes / outer.frames.max(1)).min(ledger.layers.ip as u32);
    let is_tunnel_mode = matches!(opened.protocol, ip_protocol::IPV4 | ip_protocol::IPV6);
    let kept_header = if is_tunnel_mode { 0 } else { ip_header };
    let added_ip = u64::from(ip_header - kept_header);
    let added_udp = u64::from(packet.transport_bytes).min(ledger.layers.transport);
    ledger.layers.ip -= added_ip;
    ledger.layers.transport -= added_udp;
    // Security is taken out of `application`, so these pass through it.
    ledger.layers.application += added_ip + added_udp;
    ledger.security((packet.payload.len - opened.len) as u64 + added_ip + added_udp);
    kept_header
}

fn enter_inner_headers(inner: &Packet, kept_header: u32, ledger: &mut Ledger) {
    let Envelope { frames, bytes, ip_bytes, .. } = inner.envelope;
    let ip = ip_bytes.saturating_sub(kept_header * frames);
    let link = bytes.saturating_sub(ip_bytes + inner.transport_bytes + inner.payload.len as u32);
    ledger.layers.ip += ledger.explain(ip.into());
    ledger.layers.link += ledger.explain(link.into());
    ledger.transport(inner.transport_bytes.into());
}

impl Sealed {
    fn add(&mut self, len: usize) {
        self.packets += 1;
        self.bytes += len as u64;
        self.remainders |= 1 << (len % 16);
    }

    /// ESP's header, IV, trailer, ICV and mean padding, from how the packets' lengths align.
    fn likely_overhead(&self) -> u64 {
        const AES_CBC_SHA1: u64 = 38 + 8;
        const AES_CBC_SHA256: u64 = 42 + 8;
        const TRIPLE_DES: u64 = 30 + 4;
        const AES_GCM: u64 = 34 + 2;
        const ONLY_4: u16 = 1 << 4;
        const ONLY_8: u16 = 1 << 8;
        const ONLY_12: u16 = 1 << 12;
        const BOTH_4_AND_12: u16 = ONLY_4 | ONLY_12;
        let each = match self.remainders {
            ONLY_4 => AES_CBC_SHA1,
            ONLY_8 => AES_CBC_SHA256,
            ONLY_12 | BOTH_4_AND_12 => TRIPLE_DES,
            _ => AES_GCM,
        };
        (self.packets * each).min(self.bytes)
    }
}
