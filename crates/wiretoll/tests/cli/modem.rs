//! Modem traces: real ones against tshark's reading, and built ones for what those lack.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::*;
use crate::modem_traces::*;

pub const NRF9160: [&str; 2] = ["--device", "nrf9160"];

/// Each real trace, with what tshark reads in it.
fn real_traces() -> Vec<(PathBuf, Value)> {
    let Some(folder) = shared("captures/modem") else { return Vec::new() };
    let expected = json_lines(folder.join("expected.jsonl"));
    assert_eq!(expected.len(), 12);
    expected.into_iter().map(|it| (folder.join(it["file"].as_str().unwrap()), it)).collect()
}

pub fn analysed(trace: &Trace, flags: &[&str]) -> Value {
    analyze(trace.save(&Scratch::new()), flags)
}

/// Numbers may differ by the rounding of a microsecond.
#[track_caller]
pub fn assert_has(got: &Value, wanted: &Value) {
    for (field, value) in wanted.as_object().unwrap() {
        let own = got.get(field).unwrap_or_else(|| panic!("no {field} in {got}"));
        match (own.as_f64(), value.as_f64()) {
            (Some(own), Some(value)) => assert!((own - value).abs() < 2e-6, "{field} in {got}"),
            _ => assert_eq!(own, value, "{field} in {got}"),
        }
    }
}

#[track_caller]
fn assert_connections(result: &Value, wanted: &Value) {
    let got = result["radio"]["connections"].as_array().unwrap();
    assert_eq!(got.len(), wanted.as_array().unwrap().len(), "{got:?}");
    for (index, connection) in got.iter().enumerate() {
        assert_has(connection, &wanted[index]);
    }
}

#[test]
fn real_traces_agree_with_tshark() {
    for (path, expected) in real_traces() {
        let result = analyze(&path, &[]);
        for field in ["ip_packets", "ip_bytes", "t3324_s", "t3412_s"] {
            assert_eq!(result["radio"][field], expected[field], "{field} of {path:?}");
        }
        assert_connections(&result, &expected["radio_connections"]);

        let mut secured = Vec::new();
        for connection in connections(&result) {
            assert_eq!(connection["layers"]["link"], 0);
            let (_, port) = connection["client"].as_str().unwrap().rsplit_once(':').unwrap();
            if connection["security"] == "tls" || connection["security"] == "dtls" {
                secured.push(json!({
                    "security": connection["security"],
                    "client_port": port.parse::<u16>().unwrap(),
                    "ip_bytes_up": connection["bytes_up"],
                    "ip_bytes_down": connection["bytes_down"],
                }));
            }
        }
        let wanted = expected["connections"].as_array().unwrap();
        assert_eq!(secured.len(), wanted.len(), "{path:?}");
        assert!(wanted.iter().all(|it| secured.contains(it)), "{path:?}: {secured:?}");

        let other = result["capture"]["other"].as_array().unwrap();
        let icmp = other.iter().filter(|it| it["what"] == "ICMP and IGMP");
        let ip_bytes =
            connections(&result).iter().map(bytes).chain(icmp.map(|it| int(&it["bytes"])));
        assert_eq!(ip_bytes.sum::<u64>(), int(&expected["ip_bytes"]), "{path:?}");
    }
}

#[test]
fn what_a_real_trace_shows_narrows_the_range() {
    let width = |energy: &Value| float(&energy["net_j_high"]) / float(&energy["net_j_low"]);
    for (path, _) in real_traces() {
        let result = analyze(&path, &NRF9160);
        let energy = &result["energy"];
        assert_eq!(energy["radio_observed"], true);
        assert!(!result["warnings"].to_string().contains("--client"), "{}", result["warnings"]);
        let mut parts_j = ["startup_j", "tail_j", "other_j"].map(|it| float(&energy[it])).to_vec();
        for connection in connections(&result) {
            parts_j.extend(PHASES.map(|phase| float(&connection["phases"][phase]["energy_j"])));
        }
        assert_near(parts_j.iter().sum(), float(&energy["net_j"]), 1e-9, "the parts");

        // The same packets without the signalling.
        let scratch = Scratch::new();
        let bare = scratch.path("ip.pcapng");
        if !has("tshark") {
            return;
        }
        let filter = "exported_pdu.prot_name == \"ip\"";
        scratch.shell(&format!("tshark -r {path:?} -Y '{filter}' -w {bare}")).ok();
        let assumed = &analyze(&bare, &NRF9160)["energy"];
        assert!(width(energy) < 0.7 * width(assumed), "{path:?}: {energy} against {assumed}");
    }
}

/// Every kind of message, on both radios.
fn eventful() -> Trace {
    Trace::new()
        .rrc(1.0, "lte_rrc.ul_ccch", REQUEST)
        .rrc(1.1, "lte_rrc.dl_ccch", REJECT)
        .connect(3.0)
        .dedicated(3.2, DRX_320)
        // T3324 is 5 × 2 s, the extended T3412 is 3 × 10 h, and eDRX has its sixth cycle.
        .accept(3.3, &[0x5e, 1, 0x43, 0x6a, 1, 0x05, 0x6e, 1, 0x35])
        .report(4.0)
        .rrc(5.0, "lte_rrc.ul_ccch", REESTABLISHMENT_REQUEST)
        .rrc(5.1, "lte_rrc.dl_ccch", REESTABLISHMENT)
        .dedicated(5.2, DRX_320)
        .report(6.0)
        .dedicated(16.0, RELEASE)
        .at(17.25, "+CSCON: 0\r\n")
        .rrc(30.0, "lte_rrc.ul_ccch", RESUME_REQUEST)
        .dedicated(30.1, RESUME)
        .report(30.2)
        .rrc(50.0, "lte_rrc.ul_ccch.nb", NB_REQUEST)
        .rrc(50.4, "lte_rrc.dl_ccch.nb", NB_SETUP)
        .report(51.0)
        .at(52.0, "AT+CFUN=4")
        .rrc(52.5, "lte_rrc.dl_dcch.nb", NB_RELEASE)
}

#[test]
fn tshark_reads_the_built_messages_as_they_are_meant() {
    if !has("tshark") {
        return;
    }
    let scratch = Scratch::new();
    let path = eventful().save(&scratch);
    let frames = |filter| tshark(Path::new(&path), filter, &["frame.number"]).concat().join(" ");
    assert_eq!(frames("_ws.malformed && !nas-eps"), "");
    assert_eq!(frames("lte-rrc.rrcConnectionReject_element"), "3");
    assert_eq!(frames("lte-rrc.sf320 && lte-rrc.onDurationTimer == 10"), "6 11");
    assert_eq!(frames("lte-rrc.rrcConnectionReestablishment_element"), "10");
    assert_eq!(frames("lte-rrc.rrcConnectionResumeRequest_r13_element"), "15");
    assert_eq!(frames("lte-rrc.rrcConnectionResume_r13_element"), "16");
    assert_eq!(
        frames("lte-rrc.drx_Cycle_r13 == 4 && lte-rrc.npdcch_NumRepetitions_r13 == 3"),
        "19"
    );
    let timers = scratch.shell(&format!("tshark -r {path} -Y nas-eps -V")).ok().prose();
    for part in ["GPRS Timer: 10 sec", "GPRS Timer: 30 hr", "81.92 s"] {
        assert!(timers.contains(part), "no {part} in {timers}");
    }
}

#[test]
fn each_kind_of_radio_connection_is_followed_in_either_byte_order() {
    let scratch = Scratch::new();
    for is_big_endian in [false, true] {
        let result = analyze(scratch.file("a.pcapng", eventful().pcapng(is_big_endian)), &[]);
        let timers = json!({"psm": true, "t3324_s": 10, "t3412_s": 108_000, "edrx_s": 81.92});
        assert_has(&result["radio"], &timers);
        let wanted = json!([
            {"start_s": 1, "setup_s": null, "end_s": null, "ending": "reject", "drx": "unknown"},
            {"technology": "lte-m", "start_s": 3, "setup_s": 3.1, "end_s": 16, "idle_s": 17.25,
             "reestablishments": 1, "inactivity_s": 10, "ip_bytes": 96, "drx_cycle_s": 0.32,
             "drx_on_s": 0.04, "drx_inactivity": 0.1},
            {"start_s": 30, "resumed": true, "end_s": null, "ending": "unknown",
         "drx_cycle_s": 0.32},
            {"technology": "nb-iot", "end_s": 52.5, "ending": "detach", "inactivity_s": null,
             "drx_cycle_s": 2.048, "drx_on_pp": 3, "pdcch_period_s": 0.016, "psm": null},
        ]);
        assert_connections(&result, &wanted);
    }
}

#[test]
fn a_drx_that_cannot_be_read_is_unknown_and_not_none() {
    let connected = Trace::new().connect(1.0).dedicated(1.2, DRX_320);
    let cut_off = connected.clone().dedicated(1.3, &DRX_320[..48]);
    let unknown = json!([{"drx": "unknown", "drx_cycle_s": null}]);
    assert_connections(&analysed(&cut_off, &[]), &unknown);
    let off = json!([{"drx": "off", "drx_cycle_s": null}]);
    assert_connections(&analysed(&connected.dedicated(1.3, DRX_OFF), &[]), &off);
}

#[test]
fn at_lines_stand_in_for_rrc_and_nas() {
    let monitor = "%XMONITOR: 1,\"A, Ltd\",\"A\",\"00101\",\"0B0B\",9,20,\"0ABCDEF1\",7,6300,50,30,\
                   \"\",\"11100000\",\"11100000\",\"01001001\"\r\nOK\r\n";
    let first = Trace::new()
        .at(0.1, "AT+CFUN=1")
        .at(2.0, "+CEREG: 2,\"0B0B\",\"0ABCDEF1\",9\r\n")
        .at(2.5, "+CSCON: 1\r\n")
        .at(4.0, monitor)
        .report(4.1)
        .at(5.0, "AT+CSCON?")
        .at(5.0, "+CSCON: 0,1\r\nOK\r\n")
        .at(6.0, "%CONEVAL: 0,1,5,8,2,14,\"0ABCDEF1\",\"00101\",7,6300,20,0,1,21,2,8,130\r\nOK\r\n")
        .at(12.1, "+CSCON: 0\r\n");
    let result = analysed(&first, &[]);
    assert_has(&result["radio"], &json!({"psm": false, "t3324_s": null, "t3412_s": 3240}));

    let both = first
        .at(20.0, "+CSCON: 1,7,4\r\n")
        .at(20.5, "+CEREG: 5,1,\"0B0B\",\"0ABCDEF1\",9,,,\"00100010\",\"00100110\"\r\nOK\r\n")
        .at(20.6, "+CEDRXP: 5,\"1001\",\"0011\",\"0001\"\r\n");
    let result = analysed(&both, &NRF9160);
    assert_has(&result["radio"], &json!({"t3324_s": 120, "t3412_s": 21_600, "edrx_s": 40.96}));
    let wanted = json!([
        {"technology": "nb-iot", "source": "at", "start_s": 2.5, "end_s": 12.1, "attach": true,
         "drx": "unknown", "coverage_level": 1, "tx_power_dbm": 21},
        {"technology": "nb-iot", "start_s": 20, "end_s": null, "attach": false},
    ]);
    assert_connections(&result, &wanted);
    let keys = json!({
        "link": "nb-iot", "network.inactivity": "8 s", "network.rai": "false",
        "network.active_time": "2 min", "network.tau": "6 h", "network.edrx": "40.96 s",
        "network.coverage": "fair", "network.tx_power": "21 dBm",
    });
    assert_eq!(result["radio"]["networks"][0]["keys"], keys);
    // No AT line gives the DRX.
    assert_eq!(result["energy"]["most_uncertain"], "network.drx_cycle");
}

#[test]
fn the_device_is_the_client_whoever_speaks_first() {
    let trace = Trace::new()
        .frame(1.0, "ip", IN, &udp((SERVER, 50_000), (DEVICE, 700), &[0xaa; 100]))
        .frame(1.1, "ip", OUT, &udp((DEVICE, 700), (SERVER, 50_000), &[0xaa; 10]))
        .frame(2.0, "ip", IN, &udp6((1, 50_000), (2, 700), &[0xaa; 100]))
        // A NAS message under the wrong name, whose first byte is like IPv4's.
        .frame(3.0, "ip", OUT, &[0x47, 0, 0, 0, 0, 0, 0x07, 0x5e]);
    let result = analysed(&trace, &[]);
    let [four, six] = connections(&result) else { panic!("{result}") };
    assert_has(four, &json!({"client": "10.0.0.2:700", "bytes_up": 38, "bytes_down": 128}));
    assert_has(six, &json!({"client": "[2001:db8::2]:700", "bytes_up": 0, "bytes_down": 148}));
    assert_has(&result["radio"], &json!({"ip_packets": 3, "ip_bytes": 314}));
    assert!(!result["warnings"].to_string().contains("other_bytes"), "{}", result["warnings"]);
}

/// One report, and a release 30 s later.
pub fn one_report(drx: &str) -> Trace {
    Trace::new().connect(10.0).dedicated(10.1, drx).report(10.1).dedicated(40.1, RELEASE)
}

#[test]
fn a_plan_takes_the_printed_keys() {
    let scratch = Scratch::new();
    let mut paths = vec![eventful().save(&scratch)];
    paths.extend(real_traces().iter().take(1).map(|(path, _)| path.display().to_string()));
    for path in paths {
        let text = wiretoll(&["analyze", &path]).ok().out;
        for network in analyze(&path, &[])["radio"]["networks"].as_array().unwrap() {
            let toml = network["toml"].as_str().unwrap();
            assert!(toml.lines().all(|line| text.contains(line)), "{text}");
            let plan = format!(
                "device = \"nrf9160\"\n{toml}\n[[traffic]]\nname = \"report\"\nup = \"50 B\"\n\
                 every = \"2 d\"\n\n[[case]]\nname = \"plain\"\nprotocol = \"coap\"\n\
                 security = \"none\"\n"
            );
            let own = Scratch::new();
            let plan = own.file("typed.toml", plan);
            let answer = wiretoll(&["plan", &plan, "-o", &own.path("out"), "--json"]).json();
            let option = &answer["options"][0];
            assert!(float(&option["battery_days"]) > 0.0);
            assert_eq!(option["params"]["link"], network["keys"]["link"]);
            if let Some(typed) = network["keys"]["network.inactivity"].as_str() {
                assert_eq!(format!("{} s", float(&option["params"]["network.inactivity"])), typed);
            }
        }
    }
    let keys = json!({
        "link": "lte-m", "network.inactivity": "10 s", "network.rai": "false",
        "network.drx_cycle": "320 ms", "network.drx_on": "40 ms",
        "network.drx_inactivity": "100 ms", "network.active_time": "10 s", "network.tau": "30 h",
        "network.edrx": "81.92 s",
    });
    assert_eq!(analysed(&eventful(), &[])["radio"]["networks"][0]["keys"], keys);
}

#[test]
fn the_round_trip_and_an_early_release_are_inferred() {
    let (device, server) = ((DEVICE, 50_000), (SERVER, 5683));
    let trace = Trace::new()
        .connect(1.0)
        .frame(2.0, "ip", OUT, &udp(device, server, &[0x40, 0x01, 0, 1]))
        // Data in NAS, after which only an answer is expected (TS 24.301, 9.9.4.25).
        .frame(2.0, "nas-eps", OUT, &[0x52, 0, 0xeb, 0, 1, 0, 0xf2])
        .frame(2.15, "ip", IN, &udp(server, device, &[0x60, 0x45, 0, 1]))
        .dedicated(2.5, RELEASE);
    let wanted = json!({
        "keys": {"link": "lte-m", "rtt": "150 ms", "network.rai": "true",
                 "network.drx_cycle": "none"},
        "basis": {"rtt": "inferred", "network.rai": "inferred"},
    });
    assert_has(&analysed(&trace, &[])["radio"]["networks"][0], &wanted);

    let by_at_lines = Trace::new()
        .at(1.0, "+CEREG: 1,\"0B0B\",\"0ABCDEF1\",7")
        .at(1.1, "+CSCON: 1")
        .report(2.0)
        .at(13.25, "+CSCON: 0");
    let keys = &analysed(&by_at_lines, &[])["radio"]["networks"][0]["keys"];
    assert_eq!(keys["network.inactivity"], "10 s");
}

/// A DTLS 1.2 ClientHello for this server (RFC 6347, 4.2).
fn client_hello(name: &str) -> Vec<u8> {
    let counted = |bytes: &[u8]| [&(bytes.len() as u16).to_be_bytes(), bytes].concat();
    let names = counted(&[&[0], &counted(name.as_bytes())[..]].concat());
    let extensions = counted(&[&[0, 0], &counted(&names)[..]].concat());
    let body = [&[0xfe, 0xfd][..], &[7; 32], &[0, 0, 0, 2, 0xc0, 0xa8, 1, 0], &extensions].concat();
    let len = body.len() as u8;
    let message = [&[1, 0, 0, len, 0, 0, 0, 0, 0, 0, 0, len], &body[..]].concat();
    [&[22, 0xfe, 0xfd, 0, 0, 0, 0, 0, 0, 0, 0], &counted(&message)[..]].concat()
}

#[test]
fn no_identity_reaches_any_output() {
    const IMEI: &str = "352656100367872";
    const IMSI: &str = "001019876543210";
    const ICCID: &str = "8988280666012345678";
    const CELL: &str = "0ABCDEF1";
    const AREA: &str = "\"0B0B\"";
    let hello = client_hello(&format!("{IMEI}.example.net"));
    let attach_request = [7, 0x41, 0x71, 8, 0x09, 0x10, 0x10, 0x89, 0x67, 0x45, 0x23, 0x01];
    let trace = Trace::new()
        .at(0.1, &format!("{IMEI}\r\nOK\r\n"))
        .at(0.2, &format!("{IMSI}\r\nOK\r\n"))
        .at(0.3, &format!("%XICCID: {ICCID}\r\nOK\r\n"))
        .at(0.4, &format!("+CEREG: 1,{AREA},\"{CELL}\",7,,,\"{IMSI}\",\"{CELL}\"\r\n"))
        .at(0.5, &format!("%XMONITOR: 1,\"\",\"\",\"00101\",{AREA},7,20,\"{CELL}\"\r\nOK\r\n"))
        .frame(0.6, "nas-eps", OUT, &attach_request)
        .frame(0.7, IMEI, IN, ICCID.as_bytes())
        .frame(0.8, "ip", IN, IMSI.as_bytes())
        .connect(1.0)
        .frame(1.2, "ip", OUT, &udp((DEVICE, 50_000), (SERVER, 5684), &hello))
        .at(1.3, &format!("%CONEVAL: 0,1,5,8,2,14,\"{CELL}\",\"00101\",7,1,20,0,{IMEI},{IMSI}\r\n"))
        .dedicated(9.0, RELEASE)
        .at(9.1, ICCID);
    let scratch = Scratch::new();
    let whole = trace.pcapng(false);
    scratch.file("a.pcapng", &whole);
    scratch.file("cut.pcapng", &whole[..whole.len() - 9]);
    scratch.file("damaged.pcapng", [&whole[..whole.len() - 4], &[9; 4]].concat());
    let script = "for file in a cut damaged; do
          for form in --json --jsonl --csv --ladder; do
            wiretoll analyze $file.pcapng $form --device nrf9160 --report r.html; cat r.html
          done
          wiretoll advise $file.pcapng --device nrf9160 --studies studies
          wiretoll advise $file.pcapng --json
          wiretoll compare a.pcapng $file.pcapng
        done 2>&1
        wiretoll analyze . --json 2>&1; cat studies/*";
    let all = scratch.shell(script).out.to_uppercase();
    for part in ["XXXXXXXXXXXXXXX.EXAMPLE.NET", "DAMAGED AT BYTE", "CONNECTED WITHOUT DRX"] {
        assert!(all.contains(part), "no {part} in {all}");
    }
    let cell_in_decimal = u32::from_str_radix(CELL, 16).unwrap().to_string();
    for identity in [IMEI, IMSI, ICCID, CELL, &cell_in_decimal, AREA, "0910108967452301"] {
        assert!(!all.contains(identity), "{identity} is in the output");
    }
}

#[test]
fn only_a_modems_trace_has_a_radio() {
    let scratch = Scratch::new();
    let files = [eventful().save(&scratch), fixture("handshakes/tls13-full.pcap")];
    let result = wiretoll(&["analyze", &files[0], &files[1], "--json"]).json();
    let radio = &result["files"][0]["radio"];
    assert_eq!(radio, &analyze(&files[0], &[])["radio"]);
    assert_eq!(result["files"][1].get("radio"), None);

    let schema = wiretoll(&["schema", "radio"]).json();
    let names = |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let sorted = |value: &Value| std::collections::BTreeSet::from_iter(names(value));
    assert_eq!(sorted(&schema["properties"]), sorted(radio));
    let connection = &schema["$defs"]["RadioConnection"]["properties"];
    assert_eq!(sorted(connection), sorted(&radio["connections"][0]));
}
