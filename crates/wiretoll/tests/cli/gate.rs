//! Each way in which firmware can get worse, as `docs/compare.md` lists them, fails `compare`. Two
//! recordings of unchanged firmware pass.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::*;

type Frames = Vec<(f64, Vec<u8>)>;

const IP: usize = 14;
const TCP: usize = 34;
const BYTES: &str = "--budget bytes=+2%";

fn connection(name: &str) -> Frames {
    read_pcap(&fixture(&format!("handshakes/{name}.pcap")))
}

fn report() -> Frames {
    connection("tls12-full")
}

/// The connections one after another, each from a port of its own.
fn recording(connections: &[Frames], every_s: f64) -> Frames {
    let mut all = Vec::new();
    for (index, frames) in (0u16..).zip(connections) {
        let client_port = frames[0].1[TCP..TCP + 2].to_vec();
        for (time, mut frame) in frames.clone() {
            for port in [TCP, TCP + 2] {
                if frame[port..port + 2] == client_port {
                    frame[port..port + 2].copy_from_slice(&(40_000 + index).to_be_bytes());
                }
            }
            all.push((time + f64::from(index) * every_s, frame));
        }
    }
    all
}

fn reports(count: usize) -> Vec<Frames> {
    vec![report(); count]
}

fn to_another_server(mut frames: Frames) -> Frames {
    let server = frames[0].1[IP + 16..IP + 20].to_vec();
    for (_, frame) in &mut frames {
        for address in [IP + 12, IP + 16] {
            if frame[address..address + 4] == server {
                frame[address + 3] = 99;
            }
        }
    }
    frames
}

fn slowed(frames: Frames, factor: f64) -> Frames {
    frames.into_iter().map(|(time, frame)| (time * factor, frame)).collect()
}

/// The first frames of a report, and then the server's RST.
fn reset_after(count: usize) -> Frames {
    let mut frames = report();
    let (_, mut reset) = frames[1].clone();
    reset[TCP + 13] = 0x14;
    frames.truncate(count);
    frames.push((frames[count - 1].0 + 0.001, reset));
    frames
}

/// One packet from the device, with 40 bytes after its IP header.
fn packet(protocol: u8, start: &[u8]) -> Frames {
    let mut frame = report()[0].1[..TCP].to_vec();
    frame[IP + 2..IP + 4].copy_from_slice(&60u16.to_be_bytes());
    frame[IP + 9] = protocol;
    frame.extend(start);
    frame.resize(TCP + 40, 0);
    vec![(0.0, frame)]
}

fn dns_query() -> Frames {
    packet(17, &[200, 0, 0, 53, 0, 40])
}

fn compare_captures(old: &[Frames], new: &[Frames], flags: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.file("old.pcap", write_pcap(&recording(old, 60.0)));
    scratch.file("new.pcap", write_pcap(&recording(new, 60.0)));
    scratch.shell(&format!("wiretoll compare old.pcap new.pcap {flags}"))
}

#[test]
fn a_capture_that_costs_more_in_all_is_over_budget() {
    let and = |more: Vec<Frames>| [reports(3), more].concat();
    let worse = [
        ("more connections", reports(4), "--budget bytes_down=+2%"),
        ("more connections, by their time", reports(6), "--budget elapsed_s=+5%"),
        ("more connections, by their number", reports(4), "--budget connections=3"),
        ("more connections, by a model", reports(4), "--budget energy_j=+2% --device nrf9160"),
        ("more connections, by a phase", reports(4), "--budget handshake.bytes_up=+100B"),
        ("a new server", and(vec![to_another_server(report())]), BYTES),
        ("more lookups", and(vec![dns_query(); 20]), BYTES),
        ("pings", and(vec![packet(1, &[8]); 20]), BYTES),
    ];
    for (way, new, flags) in worse {
        let ran = compare_captures(&reports(3), &new, flags);
        assert!(ran.code == 1 && ran.err.contains("1 check over budget"), "{way}: {}", ran.err);
    }
}

#[test]
fn a_connection_that_costs_more_is_over_budget_though_there_are_fewer() {
    compare_captures(&reports(6), &vec![connection("tls12-mutual"); 2], BYTES)
        .fails(1, &["over budget"]);
    let slow = vec![slowed(report(), 2.0); 2];
    compare_captures(&reports(6), &slow, "--budget elapsed_s=+5%").fails(1, &["over budget"]);
    let large = [reports(3), vec![to_another_server(connection("tls13-mldsa44"))]].concat();
    compare_captures(&reports(3), &large, "--budget bytes=5kB").fails(1, &["1 check over budget"]);
}

#[test]
fn the_same_bytes_in_more_wake_ups_are_over_a_budget_on_energy() {
    let scratch = Scratch::new();
    scratch.file("together.pcap", write_pcap(&recording(&reports(4), 0.1)));
    scratch.file("apart.pcap", write_pcap(&recording(&reports(4), 600.0)));
    let compare = "wiretoll compare together.pcap apart.pcap --device nrf9160";
    scratch.shell(&format!("{compare} {BYTES}")).ok();
    scratch.shell(&format!("{compare} --budget energy_j=+10%")).fails(1, &["over budget"]);
}

#[test]
fn firmware_that_is_cheaper_because_it_is_broken_never_passes() {
    let unanswered: Frames =
        (0..3).map(|retry| (f64::from(retry), report()[0].1.clone())).collect();
    let broken = [
        ("refused", vec![reset_after(1); 3], "3 of 3 handshakes failed"),
        ("never answered", vec![unanswered], "1 of 1 handshake failed"),
        ("reset after the hello", vec![reset_after(4); 3], "3 of 3 handshakes failed"),
        ("one in three", vec![report(), reset_after(4), report()], "1 of 3 handshakes failed"),
        ("only lookups", vec![dns_query(); 3], "no connection gets an answer"),
        ("no answer to the request", vec![until_request(); 3], "no connection gets an answer"),
    ];
    for (way, new, reason) in broken {
        for flags in [BYTES, "--budget bytes=+2% --per connection", "--budget bytes=1MB"] {
            let ran = compare_captures(&reports(3), &new, flags);
            assert!(ran.code == 1 && ran.err.contains(reason), "{way}, {flags}: {}", ran.err);
        }
        let described = compare_captures(&reports(3), &new, "--json").json();
        assert!(described["faults"][0]["message"].as_str().unwrap().contains(reason));
    }
}

/// A report up to the device's first record of application data.
fn until_request() -> Frames {
    const APPLICATION_DATA: u8 = 23;
    const PAYLOAD: usize = 66;
    let mut frames = report();
    let request =
        frames.iter().position(|(_, frame)| frame.get(PAYLOAD) == Some(&APPLICATION_DATA));
    frames.truncate(request.unwrap() + 1);
    frames
}

#[test]
fn captures_of_unchanged_or_better_firmware_pass() {
    let all = "--budget bytes=+2% --budget energy_j=+2% --device nrf9160";
    let jittered: Vec<_> = [0.9, 1.1, 1.0].map(|factor| slowed(report(), factor)).into();
    let flaky = vec![report(), reset_after(4), report()];
    let cut_off = [reports(3), vec![report()[..4].to_vec()]].concat();
    let two_servers = vec![report(), to_another_server(report())];
    compare_captures(&reports(3), &jittered, &format!("{all} --budget elapsed_s=+5%")).ok();
    compare_captures(&reports(3), &vec![to_another_server(report()); 3], all).ok();
    compare_captures(
        &reports(3),
        &reports(3),
        &format!("{all} --budget elapsed_s=+0% --fail-inconclusive"),
    )
    .ok();
    compare_captures(&flaky, &flaky, all).ok();
    compare_captures(&reports(3), &cut_off, "--budget bytes=+20%").ok();
    compare_captures(&reports(3), &reports(2), all).ok();
    compare_captures(&two_servers, &reports(1), all).ok();
    // A longer recording.
    compare_captures(&reports(3), &reports(30), &format!("{all} --per connection")).ok();
    compare_captures(
        &flaky,
        &[flaky.clone(), flaky.clone()].concat(),
        "--budget bytes=+2% --per connection",
    )
    .ok();
    compare_captures(&reports(3), &reports(30), "--budget bytes=5kB").ok();
}

#[test]
fn totals_are_the_sums_of_the_frames_and_pairs_their_means() {
    let bytes = report().iter().map(|(_, frame)| frame.len()).sum::<usize>() as f64;
    let compared = compare_captures(&reports(3), &reports(30), "--json").json();
    assert_eq!(compared["totals"]["bytes"]["old"], 3.0 * bytes);
    assert_eq!(compared["totals"]["bytes"]["new"], 30.0 * bytes);
    assert_eq!(compared["totals"]["connections"]["ratio"], 10.0);
    assert_eq!(compared["pairs"][0]["metrics"]["bytes"]["new"]["mean"], bytes);
}

#[test]
fn a_round_trip_is_the_same_under_any_headers() {
    const VLAN_TAG: [u8; 4] = [0x81, 0, 0, 7];
    let tagged =
        |(time, frame): (f64, Vec<u8>)| (time, [&frame[..12], &VLAN_TAG, &frame[12..]].concat());
    let over_ipv6 = |(time, frame): (f64, Vec<u8>)| {
        let mut header = vec![0x86, 0xdd, 0x60, 0, 0, 0];
        header.extend(((frame.len() - TCP) as u16).to_be_bytes());
        header.extend([6, 64]);
        for address in [IP + 12, IP + 16] {
            header.extend([0xfd; 12].iter().chain(&frame[address..address + 4]));
        }
        (time, [&frame[..12], &header, &frame[TCP..]].concat())
    };
    // Here the server acknowledges the request before it answers.
    let plain = read_pcap(&fixture("phases/http-500kB.pcap"));
    let is_answer = |frame: &[u8]| frame.windows(12).any(|bytes| bytes == b"HTTP/1.1 200");
    let answer_s = plain.iter().find(|(_, frame)| is_answer(frame)).unwrap().0 - plain[0].0;
    for new in [
        plain.iter().cloned().map(tagged).collect(),
        plain.iter().cloned().map(over_ipv6).collect::<Frames>(),
    ] {
        let scratch = Scratch::new();
        scratch.file("a.pcap", write_pcap(&new));
        let compared = scratch.shell("wiretoll compare a.pcap a.pcap --json").json();
        let round_trip_s = float(&compared["pairs"][0]["metrics"]["round_trip_s"]["new"]["mean"]);
        assert_near(round_trip_s, answer_s, 1e-3, "round trip");
    }
}

/// A device that wakes regularly, and is then paged four times.
#[derive(Clone, Copy)]
struct Firmware {
    floor_w: f64,
    awake_w: f64,
    awake_s: f64,
    period_s: f64,
    /// The rate of 4 ms blips at 20 mW.
    timer_hz: f64,
}

const FIRMWARE: Firmware =
    Firmware { floor_w: 20e-6, awake_w: 0.1, awake_s: 0.5, period_s: 10.0, timer_hz: 0.0 };

impl Firmware {
    /// A noisy trace at 500 Hz, whose first wake-up is at `first_s`.
    fn record(self, first_s: f64, duration_s: f64) -> String {
        let mut random = ChaCha8Rng::seed_from_u64((first_s * duration_s) as u64);
        let strengths: Vec<f64> = (0..100).map(|_| random.random_range(0.98..1.02)).collect();
        let mut trace = String::from("time (s),power (W)\n");
        for sample in 0..(duration_s * 500.0) as u32 {
            let time = f64::from(sample) / 500.0;
            let mut watts = self.floor_w + random.random_range(-4e-6..4e-6);
            let since = (time + 0.001 - first_s).rem_euclid(self.period_s) - self.awake_s;
            if time >= first_s && since < 0.0 {
                watts += self.awake_w * strengths[(time / self.period_s) as usize];
            } else if time >= first_s && since < 2.0 && since % 0.5 > 0.47 {
                watts += 0.03;
            } else if self.timer_hz > 0.0 && (time + 0.001) % (1.0 / self.timer_hz) < 0.004 {
                watts += 0.02;
            }
            trace += &format!("{time:.3},{watts:.7}\n");
        }
        trace
    }
}

fn compare_traces(old: &str, new: &str, flags: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.file("old.csv", old);
    scratch.file("new.csv", new);
    scratch.shell(&format!("wiretoll compare old.csv new.csv {flags}"))
}

#[test]
fn a_trace_that_drains_more_is_over_budget() {
    let worse = [
        ("a higher floor", Firmware { floor_w: 30e-6, ..FIRMWARE }),
        ("a longer wake-up", Firmware { awake_s: 0.7, ..FIRMWARE }),
        ("a higher draw", Firmware { awake_w: 0.13, ..FIRMWARE }),
        ("more wake-ups", Firmware { period_s: 7.0, ..FIRMWARE }),
        ("a timer", Firmware { timer_hz: 20.0, ..FIRMWARE }),
        ("no sleep", Firmware { floor_w: 0.1, awake_w: 0.0, awake_s: 1e3, ..FIRMWARE }),
    ];
    let old = FIRMWARE.record(3.0, 60.0);
    for (way, firmware) in worse {
        for duration_s in [42.0, 60.0, 100.0] {
            let ran =
                compare_traces(&old, &firmware.record(2.0, duration_s), "--budget energy_j=+10%");
            assert_eq!(ran.code, 1, "{way}, {duration_s} s: {}{}", ran.out, ran.err);
        }
    }
}

#[test]
fn one_wake_up_is_enough_to_fail_on_the_floor_a_second_wake_up_or_twice_the_energy() {
    let once = Firmware { period_s: 100.0, ..FIRMWARE };
    let old = once.record(5.0, 30.0);
    let worse = [
        Firmware { floor_w: 30e-6, ..once },
        Firmware { period_s: 15.0, ..once },
        Firmware { awake_s: 1.5, ..once },
    ];
    for firmware in worse {
        compare_traces(&old, &firmware.record(5.0, 30.0), "--budget energy_j=+10%")
            .fails(1, &["over budget"]);
    }
    let strayed = Firmware { awake_s: 0.7, ..once }.record(5.0, 30.0);
    assert!(
        compare_traces(&old, &strayed, "--budget energy_j=+10%").ok().out.contains("inconclusive")
    );
}

#[test]
fn traces_of_unchanged_firmware_pass_wherever_they_were_cut() {
    for firmware in [FIRMWARE, Firmware { timer_hz: 20.0, ..FIRMWARE }] {
        let cuts = [(3.0, 60.0), (1.0, 35.0), (9.0, 35.0), (6.0, 15.0), (2.0, 15.0), (4.0, 24.2)];
        let traces = cuts.map(|(first_s, duration_s)| firmware.record(first_s, duration_s));
        for (old, old_cut) in traces.iter().zip(cuts) {
            for (new, new_cut) in traces.iter().zip(cuts) {
                let ran = compare_traces(old, new, "--budget energy_j=+10%");
                assert_eq!(ran.code, 0, "{old_cut:?}, {new_cut:?}: {}", ran.out);
            }
        }
    }
}

#[test]
fn the_floor_has_a_budget_of_its_own_and_counts_in_imported_folders() {
    let old = FIRMWARE.record(3.0, 30.0);
    let leaky = Firmware { floor_w: 60e-6, ..FIRMWARE }.record(3.0, 30.0);
    let totals = &compare_traces(&old, &leaky, "--json").json()["totals"];
    assert_near(float(&totals["floor_w"]["old"]), 20e-6, 0.01, "floor");
    assert_near(float(&totals["floor_w"]["ratio"]), 3.0, 0.01, "ratio");
    compare_traces(&old, &leaky, "--budget floor_w=50uW").fails(1, &["over budget"]);
    compare_traces(&old, &leaky, "--budget floor_w=70uW").ok();
    compare_traces(&old, &leaky, "--budget energy_j=+10% --per wake-up").ok();

    let scratch = Scratch::new();
    for (name, trace) in [("old", old), ("new", leaky)] {
        scratch.file("trace.csv", trace);
        scratch.file("list.csv", "case,trace\nreport,trace.csv");
        scratch.shell(&format!("wiretoll import list.csv -o {name}")).ok();
    }
    scratch
        .shell("wiretoll compare old new --budget energy_j=+10%")
        .fails(1, &["1 check over budget"]);
    scratch.shell("wiretoll compare old old --budget energy_j=+10%").ok();
}

#[test]
fn a_folder_that_runs_less_or_fails_more_never_passes() {
    let scratch = Scratch::new();
    let study =
        "repeats = 3\nsize = ['1 kB', '2 kB']\n[[case]]\nname = 'a'\n[[case]]\nname = 'b'\n";
    scratch.run(study, &[]).ok();
    let edits = [
        (r#"/"case":"b"/d"#, "b, 1 kB: it is no longer run"),
        (r#"/"size":2000/d"#, "a, 2 kB: it is no longer run"),
        (r#"1s/"status":"ok"/"status":"failed"/"#, "1 of 3 trials failed, and 0 of 3 before"),
    ];
    for (edit, reason) in edits {
        scratch.shell(&format!("rm -rf new; cp -r out new; sed -i '{edit}' new/trials.jsonl")).ok();
        scratch.shell("wiretoll compare out new --budget bytes=+50%").fails(1, &[reason]);
        scratch.shell("wiretoll compare new out --budget bytes=+50%").ok();
        scratch.shell("wiretoll compare new new --budget bytes=+50%").ok();
    }
}

#[test]
fn an_imported_folder_fails_on_a_failed_handshake_and_on_one_modelled_total() {
    let scratch = Scratch::new();
    for (name, connections) in
        [("old", reports(2)), ("more", reports(3)), ("broken", vec![report(), reset_after(4)])]
    {
        scratch.file("a.pcap", write_pcap(&recording(&connections, 60.0)));
        scratch.file("list.csv", "case,capture\nreport,a.pcap");
        scratch.shell(&format!("wiretoll import list.csv -o {name} --device nrf9160")).ok();
    }
    scratch.shell("wiretoll compare old more --budget energy_j=+10%").fails(1, &["over budget"]);
    scratch
        .shell("wiretoll compare old broken --budget bytes=+2%")
        .fails(1, &["1 of 2 handshakes"]);
}
