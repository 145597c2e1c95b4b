//! UDP streams, and the kernel's ESP and WireGuard in the guest.

use std::process::Command;

use serde_json::Value;

use crate::common::*;

#[test]
fn a_stream_at_twice_the_link_s_rate_gets_what_the_link_and_its_queue_hold() {
    if !has_kernel_lab() {
        return;
    }
    let scratch = Scratch::new();
    scratch.run("repeats = 1\nworkload = 'stream'\ndatagram = 958\nrate = '1 Mbit/s'\nsend_rate = '1.916 Mbit/s'\nduration = '4 s'\nqueue = 20", &[]).ok();
    let stream = &scratch.trials()[0]["stream"];
    // Each frame has 1,000 bytes, so that the link carries 125 a second.
    assert_eq!(stream["sent"], 1000);
    assert_near(float(&stream["received"]), 4.0 * 125.0 + 20.0, 0.05, "received");
}

#[test]
fn a_fragmented_datagram_is_lost_twice_as_often() {
    if !has_kernel_lab() {
        return;
    }
    let scratch = Scratch::new();
    scratch.run("repeats = 1\nworkload = 'stream'\nloss = '1%'\nduration = '4 s'\n[[case]]\ndatagram = 256\nsend_rate = '10.24 Mbit/s'\n[[case]]\ndatagram = 512\nsend_rate = '20.48 Mbit/s'\nmtu = 400", &[]).ok();
    for trial in scratch.trials() {
        let lost = 1.0 - float(&trial["stream"]["received"]) / float(&trial["stream"]["sent"]);
        assert_near(
            lost,
            if trial["params"]["datagram"] == 256 { 0.01 } else { 0.0199 },
            0.25,
            "loss",
        );
    }
}

const TUNNELS: &str = r#"
repeats = 1
size = "100 kB"
rate = "10 Mbit/s"
aes_ni = false
[[case]]
name = "plain"
[[case]]
name = "esp"
security = "ipsec"
esp = ["null-sha1", "aes128-sha1", "3des-sha1", "aes128ccm16", "chacha20poly1305"]
[[case]]
name = "sizes"
security = "ipsec"
workload = "stream"
duration = "20 ms"
datagram = 1000
esp = ["aes128gcm16", "aes128ctr-sha256", "des-md5"]
mode = ["transport", "tunnel"]
udp_encap = [false, true]
[[case]]
name = "wireguard"
security = "wireguard"
"#;

#[test]
fn the_guest_runs_real_tunnels_with_the_sizes_of_the_rfcs() {
    if !can("lab = guest") || !has("tshark") {
        return;
    }
    let scratch = Scratch::new();
    assert!(scratch.run(TUNNELS, &[]).ok().out.contains("^ Emulated"));
    let trials = scratch.trials();
    assert!(trials.iter().all(|trial| trial["params"]["lab"] == "guest" && trial["basis"]["cpu_s"] == "emulated"));
    let cpu = |esp: Value| {
        float(
            &trials
                .iter()
                .find(|trial| trial["params"]["esp"] == esp && trial["case"] != "wireguard")
                .unwrap()["cpu_s"]["client"],
        )
    };
    // These are counts of instructions, and do not depend on this machine's speed.
    assert!(
        [Value::Null, "null-sha1".into(), "aes128-sha1".into(), "3des-sha1".into()]
            .map(cpu)
            .is_sorted()
    );

    for trial in trials.iter().filter(|trial| trial["case"] == "sizes") {
        let params = &trial["params"];
        let (block, icv) = match params["esp"].as_str().unwrap() {
            "des-md5" => (8, 12),
            _ => (4, 16),
        };
        let protected: u64 = 1008 + if params["mode"] == "tunnel" { 20 } else { 0 };
        // Ethernet, IP, perhaps UDP, ESP's header, an 8-byte IV, the padded payload and trailer, and the ICV.
        let frame = 14
            + 20
            + if params["udp_encap"] == true { 8 } else { 0 }
            + 8
            + 8
            + (protected + 2).next_multiple_of(block)
            + icv;
        let capture = scratch.capture(trial);
        let mut tshark = Command::new("tshark");
        tshark.arg("-nr").arg(&capture).args([
            "-o",
            "esp.enable_encryption_decode:TRUE",
            "-Y",
            "udp.srcport == 5001",
            "-T",
            "fields",
            "-e",
            "frame.len",
        ]);
        tshark.args(
            std::fs::read_to_string(capture.with_extension("esp_sa"))
                .unwrap()
                .lines()
                .flat_map(|line| ["-o".into(), format!("uat:esp_sa:{line}")]),
        );
        let sizes: Vec<u64> = Ran::from(tshark.output().unwrap())
            .ok()
            .out
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        assert_eq!(sizes, vec![frame; int(&trial["stream"]["sent"]) as usize], "{params}");
    }
}
