//! Whose frames wake a radio, when it goes back to sleep, and what encryption does not hide.

use serde_json::Value;

use crate::common::*;

type Frames = Vec<(f64, Vec<u8>)>;

#[derive(Clone, Copy)]
struct Host {
    mac: [u8; 6],
    ip: [u8; 4],
}

const DEVICE: Host = Host { mac: [2, 0, 0, 0, 0, 2], ip: [10, 0, 0, 2] };
const NEIGHBOUR: Host = Host { mac: [2, 0, 0, 0, 0, 3], ip: [10, 0, 0, 3] };
const SERVER: Host = Host { mac: [2, 0, 0, 0, 0, 1], ip: [10, 0, 0, 1] };
const MDNS: Host = Host { mac: [1, 0, 0x5e, 0, 0, 251], ip: [224, 0, 0, 251] };
const ETHERNET_LEN: usize = 14;
const TTL_AT: usize = ETHERNET_LEN + 8;
const COAP: u16 = 5683;
const LLDP: u16 = 0x88cc;

/// Each wake-up costs 1 J, and nothing else costs anything.
const COUNTS_WAKE_UPS: &str = "[radio]
    active = '0 W'
    hold = '10 ms'
    promotion = { time = '1 s', power = '1 W' }
    tail = { time = '3 s', power = '0 W' }
    early_release = true";

fn ethernet(from: Host, to: Host, kind: u16, body: &[u8]) -> Vec<u8> {
    [&to.mac[..], &from.mac, &kind.to_be_bytes(), body].concat()
}

fn ip(from: Host, to: Host, protocol: u8, body: &[u8]) -> Vec<u8> {
    let [high, low] = (20 + body.len() as u16).to_be_bytes();
    let header = [0x45, 0, high, low, 0, 0, 0, 0, 64, protocol, 0, 0];
    ethernet(from, to, 0x0800, &[&header[..], &from.ip, &to.ip, body].concat())
}

fn udp(from: Host, to: Host, [source, destination]: [u16; 2]) -> Vec<u8> {
    let header = [source, destination, 28, 0].map(u16::to_be_bytes).concat();
    ip(from, to, 17, &[&header[..], &[0; 20]].concat())
}

fn ping(from: Host, to: Host) -> Vec<u8> {
    ip(from, to, 1, &[8, 0, 0, 0, 0, 0, 0, 0])
}

fn arp(from: Host, asked: Host) -> Vec<u8> {
    let body = [&[0, 1, 8, 0, 6, 4, 0, 1][..], &from.mac, &from.ip, &[0; 6], &asked.ip].concat();
    ethernet(from, Host { mac: [0xff; 6], ..asked }, 0x0806, &body)
}

/// A request, and its answer at `until_s`.
fn exchange(client: Host, ports: [u16; 2], from_s: f64, until_s: f64) -> Frames {
    let [own, service] = ports;
    vec![(from_s, udp(client, SERVER, ports)), (until_s, udp(SERVER, client, [service, own]))]
}

fn report() -> Frames {
    exchange(DEVICE, [40_000, COAP], 100.0, 100.5)
}

fn priced(mut frames: Frames, profile: &str, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    frames.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let capture = scratch.file("run.pcap", write_pcap(&frames));
    analyze(capture, &[&["--device", &scratch.file("board.toml", profile)], flags].concat())
}

fn net_j(frames: Frames, profile: &str, flags: &[&str]) -> f64 {
    float(&priced(frames, profile, flags)["energy"]["net_j"])
}

#[track_caller]
fn check_wake_ups(besides: Frames, flags: &[&str], wanted: f64) {
    let frames = [report(), besides].concat();
    assert_near(net_j(frames, COUNTS_WAKE_UPS, flags), wanted, 1e-6, "wake-ups");
}

#[test]
fn other_hosts_frames_and_broadcasts_wake_nothing() {
    let mut frames = vec![
        (10.0, arp(NEIGHBOUR, SERVER)),
        (20.0, arp(NEIGHBOUR, DEVICE)),
        (30.0, ping(NEIGHBOUR, SERVER)),
        (40.0, udp(NEIGHBOUR, MDNS, [5353, 5353])),
        (50.0, ethernet(NEIGHBOUR, SERVER, LLDP, &[0; 20])),
    ];
    frames.extend(exchange(NEIGHBOUR, [40_000, 53], 60.0, 60.1));
    check_wake_ups(frames.clone(), &[], 1.0);
    check_wake_ups(frames, &["--client", "10.0.0.2"], 1.0);
}

#[test]
fn the_devices_own_frames_outside_connections_wake_it() {
    let frames = vec![
        (10.0, arp(DEVICE, SERVER)),
        (20.0, ping(SERVER, DEVICE)),
        (30.0, udp(DEVICE, MDNS, [5353, 5353])),
        (40.0, ethernet(DEVICE, SERVER, 0x88b5, &[0; 20])),
        (50.0, ethernet(SERVER, DEVICE, 0x88b5, &[0; 20])),
    ];
    check_wake_ups(frames.clone(), &[], 6.0);
    check_wake_ups(frames, &["--client", "10.0.0.2"], 6.0);
}

#[test]
fn at_a_server_the_routers_own_frames_are_not_the_devices() {
    let mut frames = report();
    frames[0].1[TTL_AT] = 52;
    // The device's packets come from the router's link address.
    frames.push((10.0, ethernet(DEVICE, SERVER, LLDP, &[0; 20])));
    assert_near(net_j(frames, COUNTS_WAKE_UPS, &[]), 1.0, 1e-6, "wake-ups");
}

#[test]
fn several_clients_are_a_doubt_that_the_flag_settles() {
    let frames = [report(), exchange(NEIGHBOUR, [40_000, COAP], 10.0, 10.5)].concat();
    let warnings = priced(frames.clone(), COUNTS_WAKE_UPS, &[])["warnings"].to_string();
    assert!(warnings.contains("--client"), "{warnings}");
    let wake_ups = |device| net_j(frames.clone(), COUNTS_WAKE_UPS, &["--client", device]);
    assert_near(wake_ups("10.0.0.2"), 1.0, 1e-6, "one of the clients");
    assert_near(wake_ups("10.0.0.1"), 2.0, 1e-6, "a device that serves both");
}

#[test]
fn a_files_energy_adds_up_across_other_hosts_connections() {
    let scratch = Scratch::new();
    let frames = [
        report(),
        exchange(NEIGHBOUR, [40_000, COAP], 200.0, 200.5),
        exchange(DEVICE, [40_001, COAP], 300.0, 300.5),
        exchange(NEIGHBOUR, [40_001, COAP], 400.0, 400.5),
    ];
    let shared = scratch.file("shared.pcap", write_pcap(&frames.concat()));
    let alone = scratch.file("alone.pcap", write_pcap(&report()));
    // A request holds the radio for 10 ms, which is 1 J. The answer ends the connection.
    let board = scratch.file("board.toml", "[radio]\nactive = '100 W'\nhold = '10 ms'");
    let ran = wiretoll(&["analyze", &shared, &alone, "--device", &board, "--client", "10.0.0.2"]);
    let table = ran.ok().out;
    let joules = |file: &str| -> f64 {
        let row = table.lines().find(|line| line.contains(file)).unwrap();
        let (before, _) = row.split_once(" J").expect(row);
        before.split_whitespace().last().unwrap().parse().unwrap()
    };
    assert_near(joules("shared.pcap"), 2.0, 1e-6, "two exchanges");
    assert_near(joules("alone.pcap"), 1.0, 1e-6, "one exchange");
}

#[test]
fn a_modem_carries_neither_arp_nor_ethernets_headers() {
    let modem = "base = 'nrf9160'";
    let mut frames = report();
    for (_, frame) in &mut frames {
        frame.extend([0; 500]);
    }
    frames.push((10.0, arp(DEVICE, SERVER)));
    assert_near(net_j(frames, modem, &[]), net_j(report(), modem, &[]), 1e-9, "joules");
}

#[test]
fn a_modems_whole_wake_up_counts_whichever_end_speaks_first() {
    // The profile's 1 s at 12 mA and 257 ms at 45 mA, at 3.7 V.
    let waking_j = 3.7 * (0.012 + 0.257 * 0.045);
    for device in ["10.0.0.2", "10.0.0.1"] {
        let result = priced(report(), "base = 'nrf9160'", &["--client", device]);
        assert_near(float(&result["energy"]["startup_j"]), waking_j, 0.01, device);
    }
}

#[test]
fn a_device_leaves_only_when_all_of_its_connections_are_done() {
    let overlapping = exchange(DEVICE, [40_001, COAP], 100.2, 103.0);
    check_wake_ups(overlapping, &[], 1.0);
    let look_up = exchange(DEVICE, [40_001, 53], 98.0, 98.1);
    check_wake_ups(look_up, &[], 1.0);
    let earlier_report = exchange(DEVICE, [40_001, COAP], 98.0, 98.1);
    check_wake_ups(earlier_report, &[], 2.0);
}

#[test]
fn a_look_up_costs_the_simulated_device_no_second_wake_up() {
    let scratch = Scratch::new();
    let board = scratch.file("board.toml", COUNTS_WAKE_UPS.replace("10 ms", "0 ms"));
    let study = format!(
        "lab = 'sim'\nrepeats = 1\ndevice = '{board}'\nrtt = '100 ms'\nsecurity = 'none'\n\
         protocol = 'coap'\nsize = '10 B'\ndns = true"
    );
    scratch.run(&study, &[]).ok();
    let trial = &scratch.trials()[0];
    assert_near(float(&trial["energy"]["net_j"]), 1.0, 1e-6, "wake-ups");
    let [look_up, request] = connections(trial) else { panic!("{trial}") };
    let gap_s = float(&request["start_s"]) - float(&look_up["start_s"]);
    assert_near(gap_s, 0.1, 0.05, "the look-up's round trip");
}

/// With its keys, tshark shows that the server signs with P-256.
#[test]
fn a_hidden_signature_is_priced_once() {
    let scratch = Scratch::new();
    let profile = "[radio]\nactive = '0 W'\n[cpu]\nlibrary = 'none'\npower = '1 W'
        operations.ecdsa_verify = { secp256r1 = '1 s' }
        operations.scalar_mult = { secp256r1 = '0 s' }";
    let flags = ["--device", &scratch.file("board.toml", profile)];
    let result = analyze(fixture("handshakes/tls13-full.pcap"), &flags);
    assert_near(float(&result["energy"]["net_j"]), 2.0, 1e-9, "a signature and a certificate");
}
