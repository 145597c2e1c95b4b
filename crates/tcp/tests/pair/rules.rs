use std::io::ErrorKind;
use std::net::SocketAddrV4;
use std::time::Duration;

use smoltcp::wire::Ipv4Packet;
use wiretoll_tcp::{Host, Settings, Timeout};

use crate::wire::{CLIENT, MS, SECOND, SERVER, Seen, Wire};

const SMALL_SEGMENT: usize = 1460;

fn small() -> Settings {
    Settings::small(1500)
}

fn times_ms<'a>(seen: impl Iterator<Item = &'a Seen>) -> Vec<i64> {
    seen.map(|seen| seen.at / MS).collect()
}

/// Loses the first sending of the server's data segments with these indices.
fn lose_data(wire: &mut Wire, indices: &'static [usize]) {
    let mut numbers = Vec::new();
    wire.loses = Box::new(move |seen| {
        if seen.is_up || seen.data_len() == 0 || numbers.contains(&seen.tcp().seq_number()) {
            return false;
        }
        numbers.push(seen.tcp().seq_number());
        indices.contains(&(numbers.len() - 1))
    });
}

#[test]
fn headers_are_as_long_as_their_options_and_checksums_hold() {
    for (settings, syn, other) in [(Settings::linux(1500), 60, 52), (small(), 44, 40)] {
        let mut wire = Wire::new(settings, Settings::linux(1500), 20 * MS);
        let sockets = wire.connect(None);
        wire.download(sockets, 5000);
        for seen in &wire.seen {
            let header_len = seen.packet.len() - seen.data_len();
            assert_eq!(header_len, if seen.tcp().syn() { syn } else { other });
            let ip = Ipv4Packet::new_checked(&seen.packet[..]).unwrap();
            assert!(ip.verify_checksum());
            assert!(seen.tcp().verify_checksum(&ip.src_addr().into(), &ip.dst_addr().into()));
        }
        assert_eq!(wire.seen.iter().map(|seen| seen.packet.len()).max(), Some(1500));
    }
}

#[test]
fn slow_start_doubles_the_first_window_each_round_trip() {
    for first in [2, 4, 10] {
        let server = Settings { initial_window: first as u32, ..small() };
        let client = Settings { window: Some(60_000), ..small() };
        let mut wire = Wire::new(client, server, 100 * MS);
        let sockets = wire.connect(None);
        wire.download(sockets, 7 * first * SMALL_SEGMENT);
        assert_eq!(wire.flights(), [first, 2 * first, 4 * first]);
    }
}

#[test]
fn the_clients_segment_size_and_window_bind_the_server() {
    let client = Settings { mss: Some(708), window: Some(3 * 708), ..small() };
    let mut wire = Wire::new(client, Settings::linux(1500), 100 * MS);
    let sockets = wire.connect(None);
    wire.download(sockets, 20 * 708);
    assert_eq!(wire.sent(false).map(Seen::data_len).max(), Some(708));
    assert_eq!(wire.flights().into_iter().max(), Some(3));
}

#[test]
fn a_lone_segment_is_acknowledged_after_the_delay_and_a_second_at_once() {
    let mut wire = Wire::new(small(), small(), 100 * MS);
    let (_, server) = wire.connect(None);
    for (len, wait_ms) in [(SMALL_SEGMENT, 200), (2 * SMALL_SEGMENT, 0)] {
        wire.seen.clear();
        let arrival_ms = wire.now / MS + 50;
        wire.server.write(wire.now, server, &vec![0; len]).unwrap();
        wire.wait(SECOND);
        assert_eq!(times_ms(wire.sent(true)), [arrival_ms + wait_ms]);
    }
}

#[test]
fn in_a_dialogue_the_reply_carries_the_ack() {
    let mut wire = Wire::linux(20 * MS);
    let (client, server) = wire.connect(None);
    for _ in 0..5 {
        wire.client.write(wire.now, client, b"ping").unwrap();
        wire.wait(10 * MS);
        wire.server.read(wire.now, server, &mut [0; 4]).unwrap();
        wire.server.write(wire.now, server, b"pong").unwrap();
        wire.wait(10 * MS);
        wire.client.read(wire.now, client, &mut [0; 4]).unwrap();
    }
    // The handshake, and the first ACK for data of each end.
    assert_eq!(wire.seen.iter().filter(|seen| seen.data_len() == 0).count(), 3 + 2);
}

#[test]
fn an_unanswered_syn_is_repeated_until_the_connection_times_out() {
    let fixed = Settings {
        first_timeout: Duration::from_millis(200),
        timeout: Timeout::Fixed,
        syn_retries: 3,
        ..small()
    };
    let linux_s = [0, 1, 2, 3, 4, 5, 7, 11, 19, 35, 67];
    let cases = [
        (small(), [0, 1, 3, 7, 15, 31, 63].map(|s| s * 1000).to_vec()),
        (Settings::linux(1500), linux_s.map(|s| s * 1000).to_vec()),
        (fixed, vec![0, 200, 600, 1400]),
    ];
    for (settings, expected_ms) in cases {
        let mut wire = Wire::new(settings, settings, 0);
        wire.loses = Box::new(|_| true);
        let client = wire.client.connect(0, SERVER, None).unwrap();
        wire.wait(1000 * SECOND);
        assert_eq!(times_ms(wire.sent(true)), expected_ms);
        assert_eq!(wire.client.is_connected(client).unwrap_err().kind(), ErrorKind::TimedOut);
    }
}

#[test]
fn the_timeout_follows_the_round_trip_and_doubles() {
    let mut wire = Wire::new(small(), small(), 800 * MS);
    let (client, _) = wire.connect(None);
    wire.seen.clear();
    wire.loses = Box::new(|_| true);
    let start_ms = wire.now / MS;
    wire.client.write(wire.now, client, b"anyone?").unwrap();
    wire.wait(20 * SECOND);
    // After one sample R, it is R + 4 * R / 2.
    assert_eq!(times_ms(wire.sent(true)), [0, 1, 3, 7].map(|count| start_ms + count * 2400));
    wire.wait(3600 * SECOND);
    assert_eq!(wire.sent(true).count(), 1 + 12);
    let error = wire.client.read(wire.now, client, &mut [0]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}

#[test]
fn only_what_was_lost_is_sent_again_and_without_a_timeout() {
    let newreno = Settings { initial_window: 10, ..small() };
    for (settings, segment) in [(newreno, SMALL_SEGMENT), (Settings::linux(1500), 1448)] {
        let mut wire = Wire::new(settings, settings, 20 * MS);
        let sockets = wire.connect(None);
        lose_data(&mut wire, &[2, 4]);
        let start = wire.now;
        wire.download(sockets, 10 * segment);
        assert_eq!(wire.flights().iter().sum::<usize>(), 10 + 2);
        assert!(wire.now - start < 4 * 20 * MS);
    }
}

#[test]
fn a_lost_tail_is_probed_for_after_two_round_trips() {
    let mut wire = Wire::linux(20 * MS);
    let (_, server) = wire.connect(None);
    wire.seen.clear();
    lose_data(&mut wire, &[0, 1]);
    let start_ms = wire.now / MS;
    wire.server.write(wire.now, server, &[0; 2000]).unwrap();
    wire.wait(SECOND);
    // 42 ms are 11 ticks, and half of one passes first. The probe's selective ACK then shows that
    // the first segment is lost too.
    assert_eq!(times_ms(wire.sent(false)), [0, 0, 46, 66].map(|ms| start_ms + ms));
}

#[test]
fn a_pause_brings_the_first_window_back() {
    let mut wire = Wire::linux(20 * MS);
    let (client, server) = wire.connect(None);
    for _ in 0..2 {
        wire.seen.clear();
        wire.server.write(wire.now, server, &[0; 30 * 1448]).unwrap();
        wire.wait(10 * SECOND);
        assert_eq!(wire.client.read(wire.now, client, &mut [0; 50_000]).unwrap(), 30 * 1448);
        assert_eq!(wire.flights(), [10, 20]);
    }
}

#[test]
fn keep_alives_go_at_their_period_and_nine_unanswered_ones_end_it() {
    let mut wire = Wire::linux(0);
    let (client, _) = wire.connect(Some(Duration::from_secs(30)));
    wire.seen.clear();
    wire.wait(100 * SECOND);
    assert_eq!(times_ms(wire.sent(true)), [30_000, 60_000, 90_000]);
    assert_eq!(times_ms(wire.sent(false)), [30_000, 60_000, 90_000]);
    wire.loses = Box::new(|_| true);
    wire.wait(1000 * SECOND);
    assert_eq!(wire.sent(true).filter(|seen| !seen.tcp().rst()).count(), 3 + 9);
    assert_eq!(wire.client.is_connected(client).unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn a_shut_window_is_probed_until_it_opens() {
    let client = Settings { window: Some(2 * 1460), ..small() };
    let mut wire = Wire::new(client, Settings::linux(1500), 20 * MS);
    let (client, server) = wire.connect(None);
    wire.server.write(wire.now, server, &[0; 6 * 1460]).unwrap();
    wire.wait(3600 * SECOND);
    // The update that reading causes is lost.
    wire.loses = Box::new(|_| true);
    let first = wire.client.read(wire.now, client, &mut [0; 9000]).unwrap();
    assert!(first <= 3 * 1460);
    wire.wait(MS);
    wire.loses = Box::new(|_| false);
    wire.wait(121 * SECOND);
    assert_eq!(wire.client.read(wire.now, client, &mut [0; 9000]).unwrap(), first);
}

#[test]
fn a_closed_port_refuses_and_a_forgotten_connection_is_reset() {
    let mut wire = Wire::linux(20 * MS);
    let refused = wire.client.connect(0, SocketAddrV4::new(*SERVER.ip(), 80), None).unwrap();
    let (client, _) = wire.connect(None);
    assert_eq!(wire.client.is_connected(refused).unwrap_err().kind(), ErrorKind::ConnectionRefused);
    wire.server = Host::new(&[*SERVER.ip()], small(), 3).unwrap();
    wire.client.take_changed();
    wire.client.write(wire.now, client, b"still there?").unwrap();
    wire.wait(20 * MS);
    assert_eq!(wire.client.take_changed(), [client]);
    let error = wire.client.read(wire.now, client, &mut [0]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ConnectionReset);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let error = Host::new(&[CLIENT], Settings { mss: Some(1), ..small() }, 1).err().unwrap();
    assert_eq!(error.to_string(), "TCP's mss must be from 48 to 65535");
}
