//! `plan`, held to arithmetic and to tshark.

use serde_json::Value;

use crate::common::*;

const DAY_S: f64 = 86_400.0;
const TRACKER: &str = r#"device = "nrf9160"
link = "lte-m"
profile.battery.capacity = "2600 mAh"
nat_timeout_udp = "30 s"
nat_timeout_tcp = "5 min"

[[traffic]]
name = "position"
up = "120 B"
every = "15 min"
"#;
const GNSS: &str = r#"
[[load]]
name = "gnss"
current = "44 mA"
time = "5 s"
every = "15 min"
"#;
const CID: &str = "security = 'dtls'\ncertificate = 'psk'\nconnection_id = true";
const NO_CID: &str = "security = 'dtls'\ncertificate = 'psk'";
const MQTT: &str = "protocol = 'mqtt'\nsecurity = 'tls'\nstack = 'openssl'";

fn with_cases(head: &str, cases: &[(&str, &str)]) -> String {
    let cases = cases.iter().map(|(name, keys)| format!("\n[[case]]\nname = '{name}'\n{keys}\n"));
    head.to_string() + &cases.collect::<String>()
}

fn run_in(scratch: &Scratch, plan: &str, settings: &[&str]) -> Ran {
    let plan = if plan.contains('=') { scratch.file("mine.toml", plan) } else { plan.into() };
    let mut command = command(&["plan", &plan, "--json", "-o", &scratch.path("plan")]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command.output().unwrap().into()
}

fn plan(text: &str, settings: &[&str]) -> Value {
    run_in(&Scratch::new(), text, settings).json()
}

fn options(answer: &Value) -> &[Value] {
    answer["options"].as_array().unwrap()
}

#[track_caller]
fn option<'a>(answer: &'a Value, name: &str) -> &'a Value {
    options(answer).iter().find(|option| option["name"] == name).unwrap()
}

fn days(option: &Value) -> f64 {
    float(&option["battery_days"])
}

fn cause(option: &Value, name: &str) -> f64 {
    float(&option["energy_j_per_day"][name])
}

fn drain(option: &Value) -> f64 {
    option["energy_j_per_day"].as_object().unwrap().values().map(float).sum()
}

#[track_caller]
fn assert_ruled_out(answer: &Value, name: &str, reason: &str) {
    let given = &option(answer, name)["ruled_out"];
    assert!(given.as_str().is_some_and(|given| given.contains(reason)), "{name}: {given}");
}

#[test]
fn the_tracker_gets_a_pick_whose_figures_add_up_and_repeat() {
    let scratch = Scratch::new();
    let first = run_in(&scratch, "tracker", &[]).ok().out;
    let answer: Value = serde_json::from_str(&first).unwrap();
    let battery_j = 2.6 * 3600.0 * 3.7;
    for option in options(&answer) {
        assert_near(cause(option, "gnss"), 0.044 * 3.7 * 5.0 * 96.0, 1e-9, "the load");
        assert_near(cause(option, "sleep"), 2.7e-6 * 3.7 * DAY_S, 1e-6, "the sleep");
        assert_near(days(option), battery_j / drain(option), 1e-9, "the days");
        assert!(float(&option["battery_days_low"]) < days(option));
        assert!(float(&option["battery_days_high"]) > days(option));
        assert_eq!(option["delivered"], 1.0);
        // The positions' bodies and IP headers, and a third of the update.
        assert!(int(&option["bytes_per_month"]) > 2880 * (120 + 28) + 400_000 / 3);
    }
    let allowed = options(&answer).iter().filter(|option| option["ruled_out"].is_null());
    let longest = allowed.max_by(|a, b| days(a).total_cmp(&days(b))).unwrap();
    assert_eq!(answer["pick"], longest["name"]);
    assert!(int(&longest["bytes_per_month"]) <= 1_000_000);
    assert!(option(&answer, "coap-dtls-cid")["ruled_out"].is_null());
    assert_ruled_out(&answer, "coap-plain", "not protected");
    assert_ruled_out(&answer, "coap-esp", "no forward secrecy");
    assert_ruled_out(&answer, "https-tls13-afresh", "data cap");
    assert_eq!(answer["outweighed_by"]["cause"], "gnss");

    // The folder's own plan holds the options, and gives the same again.
    assert_eq!(run_in(&scratch, &scratch.path("plan/plan.toml"), &[]).ok().out, first);
}

#[test]
fn the_other_built_in_plans_run_every_option_and_pick_one() {
    for name in ["wifi-sensor", "nb-iot-meter"] {
        let answer = plan(name, &[]);
        assert!(answer["pick"].is_string(), "{name}");
        assert_eq!(answer["warnings"], serde_json::json!([]));
        for option in options(&answer) {
            assert!(option["battery_days"].is_f64(), "{name}: {}", option["ruled_out"]);
        }
        if name == "wifi-sensor" {
            assert_ruled_out(&answer, "mqtt-tls13-kept", "deep sleep");
        }
    }
}

/// The IP bytes and the joules of the same 30 days as a study.
fn as_study(keys: &str, every_s: u32) -> (f64, f64) {
    let head = TRACKER.split("[[traffic]]").next().unwrap();
    let requests = 30 * 86_400 / every_s;
    let scratch = Scratch::new();
    let study = format!(
        "{head}lab = 'sim'\nrepeats = 1\nworkload = 'post'\nsize = '120 B'\n\
         requests = {requests}\ninterval = '{every_s} s'\n{keys}"
    );
    scratch.run(&study, &[]).ok();
    let trial = &scratch.trials()[0];
    let lengths = tshark(&scratch.capture(trial), "ip", &["ip.len"]);
    let bytes = lengths.iter().map(|row| row[0].split(',').next().unwrap().parse::<f64>().unwrap());
    (bytes.sum(), float(&trial["energy_j"]))
}

#[test]
fn a_month_agrees_with_tshark_and_with_the_same_days_as_a_study() {
    if !has("tshark") {
        return;
    }
    let resumed = "security = 'tls'\nversion = '1.2'\nreconnect = true\nresume = 'ticket'";
    let cases = [
        (CID.to_string() + "\nkeep_alive = 'none'", 900),
        (CID.to_string() + "\nkeep_alive = 'none'\nloss = '5%'", 900),
        (NO_CID.to_string() + "\nkeep_alive = 'none'", 900),
        (MQTT.to_string() + "\nkeep_alive = '4 min'", 900),
        (resumed.to_string(), 900),
        ("security = 'wireguard'\nprotocol = 'coap'\nkeep_alive = 'none'".to_string(), 3600),
        // Here the one handshake is a fifth of the month.
        ("security = 'dtls'\nconnection_id = true\nkeep_alive = 'none'".to_string(), 86_400),
    ];
    for (keys, every_s) in cases {
        let every = format!("traffic.every={every_s}s");
        let answer = plan(&with_cases(TRACKER, &[("only", &keys)]), &[&every]);
        let only = option(&answer, "only");
        let (bytes, joules) = as_study(&keys, every_s);
        assert_near(float(&only["bytes_per_month"]), bytes, 0.02, &keys);
        assert_near(30.0 * (drain(only) - cause(only, "sleep")), joules, 0.03, &keys);
    }
}

#[test]
fn a_short_nat_timeout_costs_only_the_sessions_that_need_their_port() {
    let text = with_cases(TRACKER, &[("cid", CID), ("no-cid", NO_CID), ("mqtt", MQTT)]);
    let (short, long) = (plan(&text, &[]), plan(&text, &["nat_timeout_udp=1h"]));
    assert_eq!(option(&short, "mqtt"), option(&long, "mqtt"));
    assert_eq!(days(option(&short, "cid")), days(option(&long, "cid")));
    assert_near(days(option(&long, "no-cid")), days(option(&long, "cid")), 0.01, "no NAT");
    assert!(days(option(&short, "no-cid")) < days(option(&long, "no-cid")) / 3.0);
    assert_eq!(short["pick"], "cid");
    assert_eq!(long["too_close"].as_array().unwrap().len(), 1);

    // One keep-alive in an interval costs less than a lost report and a new handshake.
    let between = plan(&text, &["nat_timeout=10min"]);
    assert_eq!(option(&between, "no-cid")["params"]["keep_alive"], 480.0);
    assert!(option(&between, "cid")["params"]["keep_alive"].is_null());
    assert!(option(&short, "no-cid")["params"]["keep_alive"].is_null());
}

#[test]
fn each_need_moves_the_pick() {
    let afresh = "security = 'dtls'\nstack = 'openssl'\nreconnect = true";
    let hybrid = "security = 'tls'\ngroup = 'X25519MLKEM768'\nreconnect = true";
    let cases = [
        ("plain", "protocol = 'coap'"),
        ("psk", CID),
        ("afresh", afresh),
        ("hybrid", hybrid),
        ("mqtt", MQTT),
    ];
    let text = with_cases(TRACKER, &cases);
    let free = plan(&text, &[]);
    assert_eq!(free["pick"], "psk");

    let secret = plan(&text, &["require=forward-secrecy"]);
    assert_eq!(secret["pick"], "afresh");
    assert_ruled_out(&secret, "psk", "no forward secrecy");

    let quantum = plan(&text, &["require=post-quantum,forward-secrecy"]);
    assert_eq!(quantum["pick"], "hybrid");
    assert_ruled_out(&quantum, "afresh", "no post-quantum");

    let capped = plan(&text, &["require=forward-secrecy", "data_cap=1MB"]);
    assert!(capped["pick"].is_null());
    assert_ruled_out(&capped, "afresh", "over the data cap of 1.00 MB");
    let fewest = ["afresh", "hybrid", "mqtt"]
        .into_iter()
        .min_by_key(|name| int(&option(&capped, name)["bytes_per_month"]));
    assert_eq!(capped["nearest"], fewest.unwrap());

    // TCP's mapping lasts ten times as long, and so takes a tenth of the keep-alives.
    let reachable = plan(&text, &["require=reachable"]);
    assert_eq!(reachable["pick"], "mqtt");
    assert_ruled_out(&reachable, "afresh", "no connection between");
    assert_eq!(option(&reachable, "psk")["params"]["keep_alive"], 24.0);
    assert_eq!(option(&reachable, "mqtt")["params"]["sleep"], "edrx");
    assert!(days(option(&reachable, "psk")) < days(option(&free, "psk")) / 10.0);

    let deaf = plan(&with_cases(TRACKER, &[("psk", CID)]), &["require=reachable", "sleep=psm"]);
    assert_ruled_out(&deaf, "psk", "does not listen");
}

#[test]
fn traffic_shares_a_wake_up_only_where_it_falls_together() {
    let with = |every: &str, size: &str| {
        let other = format!("[[traffic]]\ndown = '{size}'\nevery = '{every}'\n");
        plan(&with_cases(&(TRACKER.to_string() + &other), &[("cid", CID)]), &[])["options"][0]
            .take()
    };
    let alone = plan(&with_cases(TRACKER, &[("cid", CID)]), &[])["options"][0].take();
    let wake_ups = |option: &Value| 96.0 * cause(option, "wake") / cause(&alone, "wake");
    assert_near(wake_ups(&with("1 h", "50 B")), 96.0, 0.005, "each fourth");
    assert_near(wake_ups(&with("7 d", "50 B")), 96.0, 0.005, "a multiple");
    // Of its 72 a day, each third falls on a position.
    assert_near(wake_ups(&with("20 min", "50 B")), 96.0 + 48.0, 0.005, "partly together");
    assert_near(wake_ups(&with("3601 s", "50 B")), 96.0 + 24.0, 0.005, "never together");

    let added =
        |option: &Value| float(&option["bytes_per_month"]) - float(&alone["bytes_per_month"]);
    let quarterly = added(&with("90 d", "400 kB"));
    assert_near(added(&with("30 d", "400 kB")), 3.0 * quarterly, 0.001, "its weight");
    assert!((400e3 / 3.0..1.25 * 400e3 / 3.0).contains(&quarterly), "{quarterly}");
}

#[test]
fn periodic_updates_and_keep_alives_fill_a_long_silence() {
    let text = with_cases(TRACKER, &[("cid", CID)]);
    let weekly = |settings: &[&str]| {
        plan(&text, &[&["traffic.every=7d"], settings].concat())["options"][0].take()
    };
    let (never, daily) = (weekly(&["network.tau=10d"]), weekly(&["network.tau=23h"]));
    // Seven updates in a week each cost about what the one report's wake-up does.
    let ratio = cause(&daily, "wake") / cause(&never, "wake");
    assert!((7.0..9.5).contains(&ratio), "{ratio}");

    // A ping and its answer are each IP, UDP, a record's header, nonce and tag, and four bytes.
    let kept = plan(
        &with_cases(TRACKER, &[("kept", NO_CID)]),
        &["traffic.every=7d", "keep_alive=10min", "nat_timeout=1h"],
    );
    let pings = 30.0 * DAY_S / 600.0;
    let bytes = float(&kept["options"][0]["bytes_per_month"]);
    assert_near(bytes, pings * 2.0 * f64::from(28 + 13 + 8 + 8 + 4), 0.02, "the pings");
}

#[test]
fn the_battery_loses_what_is_not_usable_and_what_it_leaks() {
    let loads = "[[load]]\nname = 'clock'\npower = '10 uW'\n";
    let text = with_cases(&format!("{TRACKER}{GNSS}{loads}"), &[("cid", CID)]);
    let settings =
        ["profile.battery.usable=80%", "profile.battery.self_discharge=3%", "load.gnss.time=1s"];
    let answer = plan(&text, &settings);
    let only = option(&answer, "cid");
    let capacity_j = 2.6 * 3600.0 * 3.7;
    assert_near(cause(only, "self_discharge"), 0.03 * capacity_j / 365.25, 1e-9, "the leak");
    assert_near(cause(only, "clock"), 10e-6 * DAY_S, 1e-9, "a steady load");
    assert_near(cause(only, "gnss"), 0.044 * 3.7 * 96.0, 1e-9, "a changed load");
    assert_near(days(only), 0.8 * capacity_j / drain(only), 1e-9, "the days");
}

#[test]
fn an_option_that_loses_its_messages_or_cannot_run_is_never_picked() {
    let unconfirmed = "\nconfirmable = false\nkeep_alive = 'none'";
    let cases = [
        ("cut", NO_CID.to_string() + unconfirmed),
        ("lossy", CID.to_string() + unconfirmed + "\nloss = '30%'"),
        ("slow", CID.to_string() + "\nrate = '100 bit/s'\nrtt = '1 s'"),
        ("lacking", "security = 'tls'\nstack = 'mbedtls'\ngroup = 'MLKEM768'".to_string()),
        ("sound", CID.to_string()),
    ];
    let cases: Vec<_> = cases.iter().map(|(name, keys)| (*name, keys.as_str())).collect();
    let answer = plan(&with_cases(TRACKER, &cases), &["traffic.every=40s"]);
    assert!(float(&option(&answer, "cut")["delivered"]) < 0.02);
    assert_near(float(&option(&answer, "lossy")["delivered"]), 0.7, 0.07, "what arrives");
    assert_ruled_out(&answer, "cut", "of its messages arrive");
    assert_ruled_out(&answer, "lacking", "it cannot run");
    assert!(option(&answer, "slow")["ruled_out"].is_string());
    assert_eq!(answer["pick"], "sound");
}

#[test]
fn the_answer_names_a_setting_that_gains_much_and_the_keys_that_edhoc_needs() {
    let scratch = Scratch::new();
    let file = scratch.file("mine.toml", with_cases(TRACKER, &[("edhoc", "security = 'oscore'")]));
    let shown = |rai: &str| {
        let mut command = command(&["plan", &file, "-o", &scratch.path("plan"), "--set", rai]);
        Ran::from(command.output().unwrap()).ok().out.replace('\n', " ")
    };
    assert!(shown("network.rai=false").contains("With release assistance (RAI) the pick lasts"));
    assert!(!shown("network.rai=true").contains("To plan for that"));
    let page = std::fs::read_to_string(scratch.path("plan/report.html")).unwrap();
    assert!(page.contains("A static P-256 key at each end") && !page.contains("Certificates"));
}

#[test]
fn waiting_within_a_handshake_is_no_tail() {
    let afresh = "security = 'dtls'\nreconnect = true";
    let text = with_cases(TRACKER, &[("afresh", afresh), ("cid", CID)]);
    // In deep sleep the radio goes off with the last frame.
    let answer = plan(&text, &["device=esp32-c3", "link=wifi", "sleep=deep"]);
    let afresh = option(&answer, "afresh");
    assert!(cause(afresh, "tail") < 0.05 * cause(afresh, "handshake"), "{afresh}");
}

#[test]
fn a_list_makes_an_option_of_each_value() {
    let text = with_cases(TRACKER, &[("cid", CID)]);
    let answer = plan(&text, &["network.rai=true,false", "qos=0,1"]);
    assert_eq!(options(&answer).len(), 2);
    assert_eq!(answer["pick"], "cid (network.rai=true, qos=0)");
    let what_if = answer["what_if"].as_array().unwrap();
    let without = what_if.iter().find(|it| it["settings"][0] == "network.rai=false").unwrap();
    assert_eq!(days(without), days(&options(&answer)[1]));
}

#[test]
fn a_mistake_gets_its_key_its_line_and_its_remedy() {
    let changed = |old: &str, new: &str| format!("{TRACKER}{GNSS}").replacen(old, new, 1);
    let mistakes = [
        (changed("up = ", "upp = "), vec!["line 9", "upp", "did you mean \"up\""]),
        (changed("\"120 B\"", "120"), vec!["line 9", "up", "no unit"]),
        (changed("every = \"15 min\"", ""), vec!["line 8", "position", "add every"]),
        (changed("15 min", "15 m"), vec!["line 10", "every", "ms or min"]),
        (changed("15 min", "0 s"), vec!["line 10", "every", "out of range"]),
        (changed("[[traffic]]", "[traffic]"), vec!["line 7", "double brackets"]),
        (changed("\"5 s\"", "\"20 min\""), vec!["line 15", "gnss", "longer than every"]),
        (changed("44 mA", "44 mAh"), vec!["line 14", "current", "mA"]),
        (changed("gnss", "tail"), vec!["line 13", "tail", "another"]),
        (changed("time = \"5 s\"", "data_cap = \"1 MB\""), vec!["line 15", "data_cap", "above"]),
        (changed("link", "require = [\"reachible\"]\nlink"), vec!["line 2", "\"reachable\""]),
        (changed("link", "data_cap = \"1 Mb\"\nlink"), vec!["line 2", "data_cap", "MB"]),
        (changed("link", "interval = \"1 h\"\nlink"), vec!["line 2", "interval", "[[traffic]]"]),
        (changed("link", "lab = \"kernel\"\nlink"), vec!["line 2", "lab", "simulated"]),
        (changed("link", "format = 2\nlink"), vec!["line 2", "newer wiretoll"]),
        (changed("\"lte-m\"", "[\"lte-m\", \"nbiot\"]"), vec!["line 2", "\"nb-iot\""]),
        (changed("_udp", "_upd"), vec!["line 4", "\"nat_timeout_udp\""]),
        (changed("device = \"nrf9160\"", ""), vec!["needs a device"]),
        ("device = \"nrf9160\"".into(), vec!["no traffic", "[[traffic]]"]),
    ];
    for (text, parts) in mistakes {
        let scratch = Scratch::new();
        run_in(&scratch, &text, &[]).fails(2, &[&["mine.toml"], &parts[..]].concat());
        assert!(!std::path::Path::new(&scratch.path("plan")).exists());
    }
    let scratch = Scratch::new();
    run_in(&scratch, "tracker", &["traffic.postion.up=1kB"]).fails(2, &["\"position\""]);
    run_in(&scratch, "traker", &[]).fails(2, &["\"tracker\""]);
    scratch.run("tracker", &[]).fails(2, &["wiretoll plan tracker"]);
    scratch.run(TRACKER, &[]).fails(2, &["line 7", "wiretoll plan"]);
}

#[test]
fn a_plan_leaves_other_files_and_newer_folders_alone() {
    let text = with_cases(TRACKER, &[("cid", CID)]);
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("plan")).unwrap();
    scratch.file("plan/report.html", "<html>a study's page");
    run_in(&scratch, &text, &[]).fails(2, &["holds other files"]);
    scratch.file("plan/plan.json", r#"{"format": 2}"#);
    run_in(&scratch, &text, &[]).fails(2, &["newer wiretoll"]);
    let page = std::fs::read_to_string(scratch.path("plan/report.html")).unwrap();
    assert_eq!(page, "<html>a study's page");
}
