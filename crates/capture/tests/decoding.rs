//! Frames written out from each layer's specification, and the packets that they must yield.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wiretoll_capture::link_type::*;
use wiretoll_capture::{
    ChannelEvent, Cursor, Decoder, Envelope, Frame, Nanos, Other, Packet, Sink, Transport, View,
};

const MACS: &str = "020000000002 020000000001";
const V4_HOSTS: &str = "c0000201 c0000202";
const V6_HOSTS: &str = "20010db8000000000000000000000001 20010db8000000000000000000000002";
const V4_ROUTE: &str = "192.0.2.1:1000 > 192.0.2.2:2000";
const V6_ROUTE: &str = "[2001:db8::1]:1000 > [2001:db8::2]:2000";
/// "hi" from port 1000 to port 2000.
const DATAGRAM: &str = "03e8 07d0 000a 0000 6869";
const SNAP: &str = "aaaa03 000000 0800";

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

fn ipv4_fragment(protocol: u8, place: u16, payload: &str) -> String {
    let len = 20 + bytes(payload).len();
    format!("4500 {len:04x} 0001 {place:04x} 40 {protocol:02x} 0000 {V4_HOSTS} {payload}")
}

fn ipv4(protocol: u8, payload: &str) -> String {
    ipv4_fragment(protocol, 0, payload)
}

fn ipv6(protocol: u8, payload: &str) -> String {
    format!("60000000 {:04x} {protocol:02x} 40 {V6_HOSTS} {payload}", bytes(payload).len())
}

fn in_udp(port: u16, payload: &str) -> String {
    ipv4(17, &format!("{port:04x} {port:04x} {:04x} 0000 {payload}", 8 + bytes(payload).len()))
}

#[derive(Debug)]
struct Seen {
    route: String,
    envelope: Envelope,
    transport: Transport,
    transport_bytes: u32,
    payload: Vec<u8>,
    len: usize,
}

#[derive(Debug, Default)]
struct Output {
    packets: Vec<Seen>,
    others: Vec<Other>,
    frames: u32,
    bytes: u32,
}

impl Sink for Output {
    fn packet(&mut self, packet: &Packet) {
        self.frames += packet.envelope.frames;
        self.bytes += packet.envelope.bytes;
        self.packets.push(Seen {
            route: format!("{} > {}", packet.source, packet.destination),
            envelope: packet.envelope,
            transport: packet.transport,
            transport_bytes: packet.transport_bytes,
            payload: packet.payload.captured.to_vec(),
            len: packet.payload.len,
        });
    }

    fn other(&mut self, envelope: Envelope, what: Other) {
        self.frames += envelope.frames;
        self.bytes += envelope.bytes;
        self.others.push(what);
    }
}

/// Decodes frames that are `gap` apart, and checks that each frame and byte arrives once.
fn decode_views(link_type: u32, views: &[View], gap: Nanos) -> Output {
    let mut decoder = Decoder::default();
    let mut output = Output::default();
    for (index, &view) in views.iter().enumerate() {
        let frame = Frame { time: None, link_type, flags: 0, view };
        decoder.frame(&frame, index as Nanos * gap, &mut output);
    }
    decoder.finish(&mut output);
    assert_eq!(output.frames as usize, views.len());
    assert_eq!(output.bytes as usize, views.iter().map(|view| view.len).sum::<usize>());
    output
}

fn decode(link_type: u32, frames: &[impl AsRef<str>]) -> Output {
    let frames: Vec<_> = frames.iter().map(|frame| bytes(frame.as_ref())).collect();
    let views: Vec<_> = frames.iter().map(|frame| View::whole(frame)).collect();
    decode_views(link_type, &views, 1)
}

fn one_packet(link_type: u32, frames: &[impl AsRef<str>]) -> Seen {
    let mut output = decode(link_type, frames);
    assert_eq!(output.packets.len(), 1, "{}: {output:?}", frames[0].as_ref());
    output.packets.remove(0)
}

/// The same IPv4 datagram under each link layer and wrapper.
fn wrapped() -> Vec<(u32, String)> {
    let ip = ipv4(17, DATAGRAM);
    let wifi = format!("0000 {MACS} 020000000003 0000");
    vec![
        (RAW, ip.clone()),
        (NULL, format!("02000000 {ip}")),
        (ETHERNET, format!("{MACS} 0800 {ip} 00000000")),
        (ETHERNET, format!("{MACS} 88a8 0001 8100 0002 0800 {ip}")),
        (ETHERNET, format!("{MACS} 8847 00010040 00020140 {ip}")),
        (ETHERNET, format!("{MACS} 8864 1100 0001 0020 0021 {ip}")),
        (ETHERNET, format!("{MACS} 0026 {SNAP} {ip}")),
        (SLL, format!("0000 0001 0006 0200000000010000 0800 {ip}")),
        (SLL2, format!("0800 0000 00000001 0001 00 06 0200000000010000 {ip}")),
        (PPP, format!("ff03 0021 {ip}")),
        (PPP, format!("21 {ip}")),
        (CISCO_HDLC, format!("0f00 0800 {ip}")),
        (NFLOG, format!("02000000 0500 0a00 00000000 2200 0900 {ip}")),
        (NFLOG, format!("02000000 0005 000a 00000000 0022 0009 {ip}")),
        (PPI, format!("0000 0800 65000000 {ip}")),
        (WIFI, format!("0801 {wifi} {SNAP} {ip}")),
        (WIFI, format!("8883 {wifi} 020000000004 0000 00000000 {SNAP} {ip}")),
        // A timer, then flags for a check sequence and for padding behind the QoS field.
        (
            RADIOTAP,
            format!("0000 1100 03000000 {:016} 30 8801 {wifi} 0000 0000 {SNAP} {ip} 01020304", 0),
        ),
        (RAW, ipv6(4, &ip)),
        (RAW, ipv4(47, &format!("3000 0800 00000001 00000002 {ip}"))),
        (RAW, ipv4(47, &format!("0000 6558 {MACS} 0800 {ip}"))),
        (RAW, in_udp(2152, &format!("30ff 001e 00000001 {ip}"))),
        (RAW, in_udp(2152, &format!("34ff 0026 00000001 00000085 01100900 {ip}"))),
        (RAW, in_udp(4789, &format!("08000000 00002a00 {MACS} 0800 {ip}"))),
        (RAW, in_udp(8472, &format!("88000007 00002a00 {MACS} 8100 0001 0800 {ip}"))),
        (RAW, in_udp(4790, &format!("0c000001 00002a00 {ip}"))),
        (RAW, in_udp(4790, &format!("0c000003 00002a00 {MACS} 0800 {ip}"))),
        (RAW, in_udp(9000, &format!("08000000 00002a00 {MACS} 0800 {ip}"))),
        (RAW, in_udp(6081, &format!("0000 6558 00002a00 {MACS} 0800 {ip}"))),
        (RAW, in_udp(6081, &format!("0200 0800 00002a00 01080101 00000007 {ip}"))),
        (RAW, in_udp(9000, &format!("0800 0800 00002a00 01080107 {:056} {ip}", 0))),
        (RAW, in_udp(1701, &format!("0002 0001 0001 ff03 0021 {ip}"))),
        (RAW, in_udp(1701, &format!("4a02 0032 0001 0001 00000000 0002 0000 0021 {ip}"))),
    ]
}

#[test]
fn every_link_layer_and_wrapper_yields_the_datagram() {
    for (link_type, frame) in wrapped() {
        let packet = one_packet(link_type, &[&frame]);
        assert_eq!(packet.route, V4_ROUTE, "{frame}");
        assert_eq!(packet.payload, b"hi", "{frame}");
        assert_eq!(packet.transport_bytes, 8);
    }
}

#[test]
fn a_snap_length_loses_no_bytes_from_the_count() {
    for (link_type, frame) in wrapped() {
        let frame = bytes(&frame);
        for kept in 0..frame.len() {
            decode_views(link_type, &[View::whole(&frame[..kept])], 1);
            let snapped = decode_views(link_type, &[View::new(&frame[..kept], frame.len())], 1);
            assert_eq!(snapped.packets.len() + snapped.others.len(), 1);
        }
    }
    let frame = bytes(&ipv4(17, DATAGRAM));
    let headers_only = decode_views(RAW, &[View::new(&frame[..28], 30)], 1);
    assert_eq!(headers_only.packets[0].len, 2);
    assert_eq!(headers_only.packets[0].payload, b"");
}

#[test]
fn frames_of_no_connection_say_why() {
    let nested = (0..20).fold(ipv4(17, DATAGRAM), |inner, _| ipv4(4, &inner));
    let cases = [
        (ETHERNET, format!("{MACS} 0806 0001"), Other::Arp),
        (ETHERNET, format!("{MACS} 888e 0001"), Other::LinkControl),
        (ETHERNET, format!("{MACS} 88b5 0001"), Other::EtherType(0x88b5)),
        (RAW, ipv4(1, "08000000"), Other::Icmp),
        (RAW, ipv4(132, "00"), Other::IpProtocol(132)),
        (RAW, nested, Other::Malformed),
        (WIFI, format!("0841 0000 {MACS} 020000000003 0000 01020304"), Other::EncryptedLink),
        (WPAN, "4988 01 cdab 0200 0100".into(), Other::EncryptedLink),
        (147, "00".into(), Other::LinkType(147)),
    ];
    for (link_type, frame, why) in cases {
        assert_eq!(decode(link_type, &[frame]).others, [why]);
    }
}

#[test]
fn a_tcp_header_gives_its_fields() {
    let syn_ack = "03e8 07d0 00000005 00000009 7012 ffff beef 0000 01 030307 020405b4 6869";
    let packet = one_packet(ETHERNET, &[format!("{MACS} 0800 {}", ipv4(6, syn_ack))]);
    let Transport::Tcp(tcp) = packet.transport else { panic!("{packet:?}") };
    assert_eq!((tcp.seq, tcp.ack, tcp.checksum, tcp.mss), (5, Some(9), 0xbeef, Some(1460)));
    assert!(tcp.syn && !tcp.fin && !tcp.rst);
    assert_eq!((packet.envelope.ip_bytes, packet.transport_bytes, packet.len), (20, 28, 2));
    assert_eq!(packet.envelope.link_source, 0x0200_0000_0001);
}

#[test]
fn extension_headers_count_as_ip() {
    let hop_by_hop = "3300 010400000000";
    let authentication = "1102 0000 00000001 00000001 00000000";
    let packet = one_packet(RAW, &[ipv6(0, &format!("{hop_by_hop} {authentication} {DATAGRAM}"))]);
    assert_eq!(packet.route, V6_ROUTE);
    assert_eq!(packet.envelope.ip_bytes, 40 + 8 + 16);
}

#[test]
fn each_packet_of_a_wifi_aggregate_keeps_its_own_bytes() {
    let subframe = format!("{MACS} 0026 {SNAP} {}", ipv4(17, DATAGRAM));
    let frame = format!("8801 0000 {MACS} 020000000003 0000 8000 {subframe} {subframe}");
    let output = decode(WIFI, &[frame]);
    let sizes: Vec<_> = output.packets.iter().map(|packet| packet.envelope.bytes).collect();
    assert_eq!(sizes, [52, 26 + 52]);
}

#[test]
fn ipv6_fragments_are_joined() {
    let first = ipv6(44, "1100 0001 00000007 03e807d0000a0000");
    let last = ipv6(44, "1100 0008 00000007 6869");
    let packet = one_packet(RAW, &[last, first]);
    assert_eq!(packet.route, V6_ROUTE);
    assert_eq!(packet.payload, b"hi");
    assert_eq!(packet.envelope.ip_bytes, 2 * 48);
}

#[test]
fn fragments_wait_for_sixty_seconds() {
    let first = bytes(&ipv4_fragment(17, 0x2000, "03e807d0000a0000"));
    let last = bytes(&ipv4_fragment(17, 1, "6869"));
    let views = [View::whole(&first), View::whole(&last)];
    assert_eq!(decode_views(RAW, &views, 60_000_000_000).packets.len(), 1);
    assert_eq!(decode_views(RAW, &views, 60_000_000_001).others, [Other::LoneFragment; 2]);
}

/// A data frame from the short address 1 to 2.
const WPAN_HEADER: &str = "4188 01 cdab 0200 0100";

#[test]
fn sixlowpan_headers_count_at_their_compressed_size() {
    let local = "[fe80::ff:fe00:1]:61617 > [fe80::ff:fe00:2]:61618";
    let cases = [
        ("7e33 f3 12 0000", local, 2, 4),
        ("7e33 e1 02 0100 f7 12", local, 6, 2),
        ("42 fb e0 40 12 0000", local, 4, 3),
        ("7a3b 11 01 03e807d0000a0000", "[fe80::ff:fe00:1]:1000 > [ff02::1]:2000", 4, 8),
        ("b1 0005 0006 7e33 f5 03e8 01", "[fe80::ff:fe00:5]:1000 > [fe80::ff:fe00:6]:61441", 2, 4),
    ];
    for (headers, route, ip_bytes, udp_bytes) in cases {
        let packet = one_packet(WPAN_WITH_FCS, &[format!("{WPAN_HEADER} {headers} 6869 ffff")]);
        assert_eq!(packet.route, route);
        assert_eq!((packet.envelope.ip_bytes, packet.transport_bytes), (ip_bytes, udp_bytes));
        assert_eq!(packet.payload, b"hi");
    }
}

#[test]
fn sixlowpan_fragments_are_placed_by_their_expanded_size() {
    // 48 bytes of headers and 8 of data, then 2 more at 7 units of 8.
    let first = format!("{WPAN_HEADER} c03a 0001 7e33 f3 12 0000 3132333435363738");
    let last = format!("{WPAN_HEADER} e03a 0001 07 6869");
    assert_eq!(one_packet(WPAN, &[first, last]).payload, b"12345678hi");
}

#[test]
fn att_is_joined_from_acl_fragments_and_names_its_peer() {
    let connected = "04 3e 13 01 00 4000 00 00 665544332211 000000000000 00";
    let start = "02 4000 0700 0500 0400 52 1000";
    let rest = "02 4010 0200 6869";
    let packet = one_packet(HCI_H4, &[connected, start, rest]);
    assert_eq!(packet.route, "host:4 > [11:22:33:44:55:66]:4");
    assert_eq!(packet.payload, b"hi");
    assert_eq!((packet.envelope.frames, packet.transport_bytes), (2, 7));
    assert_eq!(decode(HCI_H4, &[rest, start]).others, [Other::LoneFragment; 2]);
}

#[test]
fn rfcomm_frames_give_their_channel_and_meaning() {
    let cases = [
        ("02 0100 0800 0400 4000 0b 3f 01 59", ChannelEvent::Open, ""),
        ("02 0100 0a00 0600 4000 0b ef 05 6869 9a", ChannelEvent::Data, "hi"),
        ("02 0100 0b00 0700 4000 0b ff 05 01 6869 86", ChannelEvent::Data, "hi"),
        ("02 0100 0800 0400 4000 0b 53 01 b8", ChannelEvent::Close, ""),
    ];
    for (frame, meaning, data) in cases {
        let packet = one_packet(HCI_H4, &[frame]);
        assert_eq!(packet.route, "host:1 > handle-1:1");
        assert!(matches!(packet.transport, Transport::Rfcomm { event, .. } if event == meaning));
        assert_eq!(packet.payload, data.as_bytes());
    }
}

#[test]
fn varints_are_those_of_rfc_9000() {
    let varint = |text| Cursor(&bytes(text)).varint();
    assert_eq!(varint("c2197c5eff14e88c"), Some(151_288_809_941_952_652));
    assert_eq!(varint("9d7f3e7d"), Some(494_878_333));
    assert_eq!(varint("7bbd"), Some(15_293));
    assert_eq!(varint("25"), Some(37));
    assert_eq!(varint("7b"), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn overlapping_fragments_in_any_order_give_the_datagram(
        order in Just((0..6_usize).collect::<Vec<_>>()).prop_shuffle(),
        overlap in 0..2_usize,
        data: [u8; 32],
    ) {
        let payload = [&data[..], b"12345678"].concat();
        let datagram = [bytes("03e8 07d0 0030 0000"), payload.clone()].concat();
        let mut frames = Vec::new();
        for unit in order {
            let end = datagram.len().min(8 * (unit + 1 + overlap));
            let more = if end < datagram.len() { 0x2000 } else { 0 };
            let piece = hex::encode(&datagram[8 * unit..end]);
            frames.push(ipv4_fragment(17, more | unit as u16, &piece));
        }
        prop_assert_eq!(one_packet(RAW, &frames).payload, payload);
    }

    #[test]
    fn a_damaged_frame_still_counts_once(at: prop::sample::Index, byte: u8) {
        for (link_type, frame) in wrapped() {
            let mut frame = bytes(&frame);
            *at.get_mut(&mut frame) = byte;
            for link_type in [link_type, WPAN, WPAN_TAP, HCI_H4, BTSNOOP_HCI] {
                let output = decode_views(link_type, &[View::whole(&frame); 2], 1);
                prop_assert_eq!(output.frames, 2);
            }
        }
    }
}

#[test]
fn an_overlay_s_own_headers_are_not_ip_bytes() {
    let vxlan = format!("08000000 00002a00 {MACS} 86dd {}", ipv6(17, DATAGRAM));
    let over_ipv6 = ipv6(17, &format!("c000 12b5 {:04x} 0000 {vxlan}", 8 + bytes(&vxlan).len()));
    // A gateway load balancer wraps the mirror's packet once more.
    let nested = in_udp(6081, &format!("0000 0800 00000000 {}", in_udp(4789, &vxlan)));
    for frame in [over_ipv6, nested] {
        let packet = one_packet(RAW, &[&frame]);
        assert_eq!((&packet.route[..], packet.envelope.ip_bytes), (V6_ROUTE, 40), "{frame}");
    }
}

#[test]
fn noise_on_an_overlay_s_port_is_a_datagram_of_its_own() {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let ports = prop::sample::select(vec![4789, 4790, 6081, 8472, 9000]);
    let starts = prop::sample::select(vec!["", "08000000 00002a00", "0000 6558 00002a00"]);
    let noise = prop::collection::vec(any::<u8>(), 0..80);
    proptest!(config, |(port in ports, start in starts, noise in noise)| {
        let payload = format!("{start} {}", hex::encode(noise));
        prop_assert_eq!(one_packet(RAW, &[in_udp(port, &payload)]).payload, bytes(&payload));
    });
}
