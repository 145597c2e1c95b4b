//! A flow of datagrams, made or recorded, and its analysis.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use etherparse::{
    IpHeaders, IpNumber, Ipv4Header, NetSlice, PacketBuilder, SlicedPacket, TransportSlice,
};
use wiretoll_capture::{Frame, Item, View, link_type};
use wiretoll_phases::{Analyser, Connection, KeyLog, Keys, Options, Phase, Security};

/// Ethernet, IPv4 and UDP.
pub const HEADERS: u64 = 42;
pub const SERVER: u8 = 200;

pub const SECURED: [(&str, Security); 5] = [
    ("handshakes/dtls12-psk", Security::Dtls),
    ("handshakes/wolfssl-dtls13", Security::Dtls),
    ("handshakes/quic-h3-full", Security::Quic),
    ("tunnels/wireguard-http", Security::Wireguard),
    ("datagrams/wireguard-midstream-port123", Security::Wireguard),
];

/// A datagram between a device and the server.
#[derive(Clone, Debug)]
pub struct Sent {
    pub at_s: f64,
    pub is_up: bool,
    pub host: u8,
    pub port: u16,
    pub server_port: u16,
    /// `None` for IPv6.
    pub ip_id: Option<u16>,
    pub payload: Vec<u8>,
}

impl Sent {
    pub fn frame(&self) -> Vec<u8> {
        let mut ends = [(self.host, self.port), (SERVER, self.server_port)];
        if !self.is_up {
            ends.reverse();
        }
        let [(from, from_port), (to, to_port)] = ends;
        let link = PacketBuilder::ethernet2([2; 6], [4; 6]);
        let ip = match self.ip_id {
            Some(id) => {
                let header =
                    Ipv4Header::new(0, 64, IpNumber::UDP, [10, 0, 0, from], [10, 0, 0, to]);
                let header = Ipv4Header { identification: id, ..header.unwrap() };
                link.ip(IpHeaders::Ipv4(header, Default::default()))
            }
            None => link.ipv6([from; 16], [to; 16], 64),
        };
        let mut frame = Vec::new();
        ip.udp(from_port, to_port).write(&mut frame, &self.payload).unwrap();
        frame
    }
}

pub fn up(at_s: f64, payload: &[u8]) -> Sent {
    let ip_id = Some((at_s * 1e4) as u64 as u16);
    Sent {
        at_s,
        is_up: true,
        host: 1,
        port: 40_000,
        server_port: 5683,
        ip_id,
        payload: payload.into(),
    }
}

pub fn down(at_s: f64, payload: &[u8]) -> Sent {
    Sent { is_up: false, ..up(at_s, payload) }
}

fn file(name: &str) -> std::io::Result<Vec<u8>> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/captures").join(name))
}

/// The datagrams of a capture that has one client.
pub fn recorded(name: &str) -> Vec<Sent> {
    let mut flow = Vec::new();
    let mut first = None;
    let _ = wiretoll_capture::read(&file(&format!("{name}.pcap")).unwrap()[..], |item| {
        if let Item::Frame(frame) = item
            && let Ok(packet) = SlicedPacket::from_ethernet(frame.view.captured)
            && let (Some(NetSlice::Ipv4(ip)), Some(TransportSlice::Udp(udp))) =
                (packet.net, packet.transport)
        {
            let time = frame.time.unwrap();
            let (start, server_port) = *first.get_or_insert((time, udp.destination_port()));
            let is_up = udp.destination_port() == server_port;
            flow.push(Sent {
                is_up,
                port: if is_up { udp.source_port() } else { udp.destination_port() },
                server_port,
                ip_id: Some(ip.header().identification()),
                ..up((time - start) as f64 / 1e9, udp.payload())
            });
        }
        ControlFlow::Continue(())
    });
    flow
}

pub fn keys(name: &str) -> Keys {
    let mut log = KeyLog::default();
    log.add(&file(&format!("{name}.keylog")).unwrap_or_default());
    Keys { tls: Arc::new(log), ..Keys::default() }
}

pub fn analyse_with(flow: &[Sent], keys: Keys) -> Vec<Connection> {
    let mut analyser = Analyser::new(Options::default(), keys);
    let mut total = 0;
    for sent in flow {
        let frame = sent.frame();
        total += frame.len() as u64;
        let time = Some((sent.at_s * 1e9).round() as i64);
        let view = View::whole(&frame);
        analyser.frame(&Frame { time, link_type: link_type::ETHERNET, flags: 0, view });
    }
    let mut all = Vec::new();
    analyser.finish(|connection| all.push(connection));
    all.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    assert_eq!(all.iter().map(|each| phase_bytes(each).iter().sum::<u64>()).sum::<u64>(), total);
    assert_eq!(all.iter().map(|each| each.layers.total()).sum::<u64>(), total);
    all
}

pub fn analyse(flow: &[Sent]) -> Vec<Connection> {
    analyse_with(flow, Keys::default())
}

#[track_caller]
pub fn only_with(flow: &[Sent], keys: Keys) -> Connection {
    let mut all = analyse_with(flow, keys);
    assert_eq!(all.len(), 1);
    all.remove(0)
}

#[track_caller]
pub fn only(flow: &[Sent]) -> Connection {
    only_with(flow, Keys::default())
}

pub fn phase_bytes(connection: &Connection) -> [u64; 5] {
    Phase::ALL.map(|phase| connection.phases[phase].bytes())
}

pub fn changed(flow: &[Sent], change: impl Fn(&mut Sent)) -> Vec<Sent> {
    let mut flow = flow.to_vec();
    flow.iter_mut().for_each(change);
    flow
}

pub fn by_time(mut flow: Vec<Sent>) -> Vec<Sent> {
    flow.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    flow
}

pub fn payload_bytes(flow: &[Sent]) -> u64 {
    flow.iter().map(|sent| sent.payload.len() as u64).sum()
}

/// Bytes of no protocol.
pub fn noise(seed: u32, len: usize) -> Vec<u8> {
    let mut state = seed;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..len).map(next).collect()
}

/// A confirmable POST to `/t`, and its answer.
pub const POST: &[u8] = b"\x41\x02\x00\x07\x01\xb1t\xff21.5";
pub const CHANGED: &[u8] = b"\x61\x44\x00\x07\x01";

pub fn stun(kind: u16, id: u8) -> Vec<u8> {
    [&kind.to_be_bytes()[..], &[0, 0, 0x21, 0x12, 0xa4, 0x42], &[id; 12]].concat()
}

pub fn messages(connection: &Connection) -> Vec<(String, Option<u32>)> {
    let all = &connection.handshake.as_ref().unwrap().messages;
    all.iter().map(|message| (message.kind.to_string(), message.bytes)).collect()
}

/// Gives each record with a classic header a datagram of its own.
pub fn record_by_record(flow: &[Sent]) -> Vec<Sent> {
    let mut split = Vec::new();
    for sent in flow {
        let mut rest = &sent.payload[..];
        while let [20..=23, 0xfe, _, _, _, _, _, _, _, _, _, high, low, ..] = *rest {
            let (record, after) = rest.split_at(13 + usize::from(u16::from_be_bytes([high, low])));
            split.push(Sent { payload: record.into(), ..sent.clone() });
            rest = after;
        }
        if !rest.is_empty() {
            split.push(Sent { payload: rest.into(), ..sent.clone() });
        }
    }
    split
}

/// From `from` on, the device has another address and port.
pub fn moved(flow: &[Sent], from: usize) -> Vec<Sent> {
    [&flow[..from], &changed(&flow[from..], |it| (it.host, it.port) = (9, 50_000))].concat()
}
