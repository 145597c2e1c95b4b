//! A plan's answer for people, two plans compared, and the days of battery that a study reports.

use serde_json::{Value, json};

use crate::common::*;

const PLAN: &str = "
device = 'nrf9160'
link = 'lte-m'
protocol = 'coap'
[[traffic]]
name = 'position'
up = '120 B'
every = '6 h'
[[load]]
name = 'gnss'
current = '44 mA'
time = '5 s'
every = '15 min'
[[case]]
name = 'plain'
security = 'none'
[[case]]
name = 'dtls'
security = 'dtls'
certificate = 'psk'
connection_id = true
";

/// It sleeps at 1 mW, and a wake-up takes 1 s at 0.3 W. Half of its 2 Wh can be drawn.
const BOARD: &str = "
[battery]
capacity = '2 Wh'
usable = '50%'
self_discharge = '10%'
[radio]
idle = '1 mW'
promotion = { time = '1 s', power = '300 mW' }
active = '0 W'
";
const STUDY: &str = "lab = 'sim'\nrepeats = 1\nprotocol = 'coap'\nsecurity = 'none'\n\
    workload = 'post'\nsize = '120 B'\nrequests = 4\ninterval = '15 min'\n";

fn option(name: &str, days: f64, bytes: u64) -> Value {
    json!({
        "name": name,
        "params": { "protocol": "coap", "security": "dtls", "version": "1.2" },
        "battery_days": days,
        "battery_days_low": days / 2.0,
        "battery_days_high": days * 2.0,
        "bytes_per_month": bytes,
        "energy_j_per_day": { "sleep": 1.0, "tail": 3.0 },
        "delivered": 1.0,
        "protects": { "encrypted": true },
    })
}

fn ruled_out(mut option: Value, why: &str) -> Value {
    option["ruled_out"] = json!(why);
    option
}

/// The first option is the pick, unless it is ruled out.
fn answer(options: &[Value]) -> Value {
    let role = if options[0]["ruled_out"].is_null() { "pick" } else { "nearest" };
    json!({ "format": 1, "name": "tag", role: options[0]["name"], "options": options })
}

fn folder(scratch: &Scratch, name: &str, answer: &Value) -> String {
    std::fs::create_dir_all(scratch.path(name)).unwrap();
    scratch.file(&format!("{name}/plan.json"), answer.to_string());
    scratch.path(name)
}

/// What the terminal shows, and the page.
fn report(answer: &Value) -> (Ran, String) {
    let scratch = Scratch::new();
    let ran = wiretoll(&["report", &folder(&scratch, "plan", answer)]).ok();
    (ran, std::fs::read_to_string(scratch.path("plan/report.html")).unwrap())
}

fn compare(old: &[Value], new: &[Value], flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let (old, new) = (folder(&scratch, "old", &answer(old)), folder(&scratch, "new", &answer(new)));
    wiretoll(&[&["compare", &old, &new], flags].concat())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

#[test]
fn a_plan_s_page_is_written_rebuilt_and_compared() {
    let scratch = Scratch::new();
    let (file, out) = (scratch.file("tag.toml", PLAN), scratch.path("out"));
    let ran = wiretoll(&["plan", &file, "-o", &out]).ok();
    assert_has(&ran.prose(), &["Ship dtls (CoAP over DTLS 1.2): it lasts", "not encrypted"]);
    let page = std::fs::read_to_string(scratch.path("out/report.html")).unwrap();
    // 44 mA at 3.7 V for 5 s, 96 times a day.
    assert_has(&page, &["78.1 J", "44 mA for 5 s every 15 min", "120 B up every 6 h"]);
    assert_has(&page, &["pre-shared key", "MBEDTLS_SSL_DTLS_CONNECTION_ID", "(PSM)"]);
    for plot in ["battery-days", "energy-by-cause", "life-by-interval", "what-if"] {
        assert!(std::fs::exists(scratch.path(&format!("out/plots/{plot}.svg"))).unwrap(), "{plot}");
    }

    std::fs::remove_file(scratch.path("out/report.html")).unwrap();
    assert_eq!(wiretoll(&["report", &out]).ok().out, ran.out);
    assert_eq!(std::fs::read_to_string(scratch.path("out/report.html")).unwrap(), page);
    assert_eq!(wiretoll(&["report", &out, "--json"]).json()["pick"], "dtls");

    // The profile's cell has 2,000 mAh, so that this one lasts a tenth less.
    let smaller = scratch.path("smaller");
    wiretoll(&["plan", &file, "-o", &smaller, "--set", "profile.battery.capacity=1800mAh"]).ok();
    wiretoll(&["compare", &out, &smaller, "--budget", "battery_days=-11%"]).ok();
    let ran = wiretoll(&["compare", &out, &smaller, "--budget", "battery_days=-9%"]);
    assert_has(&ran.out, &["-10.0%", "1800mAh"]);
    ran.fails(1, &["1 check over budget"]);
}

#[test]
fn the_terminal_has_the_pick_and_what_qualifies_it() {
    let mut lossy = option("lossy", 3990.0, 700_000);
    lossy["delivered"] = json!(0.9996);
    let mut pick = option("cid", 4000.0, 860_000);
    pick["most_uncertain"] = json!("network.inactivity");
    let mut plan = answer(&[pick, lossy, ruled_out(option("big", 100.0, 9), "over the cap")]);
    plan["too_close"] = json!(["lossy"]);
    plan["outweighed_by"] = json!({ "cause": "gnss", "share": 0.9, "security_share": 0.012 });
    let (ran, _) = report(&plan);
    let sentences = [
        "Ship cid (CoAP over DTLS 1.2): it lasts 4000 days* (2000–8000), or 11.0 years, and uses \
         860 kB of data a month.",
        "too close to call: the model cannot tell the pick's life from that of lossy.",
        "the load gnss takes 90%* of the battery",
        "the pick's security shortens its life by 1.2%*",
        "700 kB 99.9%",
        "big over the cap",
        "--set network.inactivity=VALUE",
        "shelf life",
    ];
    assert_has(&ran.prose(), &sentences);

    let (ran, page) = report(&answer(&[ruled_out(option("near", 100.0, 9), "over the cap")]));
    let sentences = ["No option meets the needs. The nearest is near", "ruled out: over the cap."];
    assert_has(&ran.prose(), &sentences);
    assert!(!page.contains("Settings to ship") && !page.contains("shelf life"));
    assert!(!ran.out.contains("delivered"));
}

#[test]
fn names_stay_text_and_long_ones_fit() {
    let name = "<b>x</b> | \u{1b}[31m";
    let mut odd = option(name, 300.0, 1000);
    for load in 1..=20 {
        odd["energy_j_per_day"][format!("{name}{load}")] = json!(load);
    }
    let long = ruled_out(option(&"long-".repeat(40), 200.0, 1000), &"why ".repeat(60));
    let stopped = json!({ "name": "stopped", "ruled_out": "it cannot run" });
    let options = [odd, long, stopped];
    let mut plan = answer(&options);
    plan["name"] = json!(name);
    plan["product"] = json!({ "traffic": [{ "name": name }], "loads": [{ "name": name }] });
    plan["what_if"] = json!([{ "condition": name, "settings": [name], "battery_days": 9 }]);
    let points = json!([{ "every_s": 60, "battery_days": 9 }]);
    plan["by_interval"] = json!([{ "option": name, "traffic": name, "points": points }]);

    let (ran, page) = report(&plan);
    assert!(!page.contains("<b>") && !page.contains('\u{1b}') && !ran.out.contains('\u{1b}'));
    assert_has(&page, &["&lt;b&gt;x", "17 other loads", "it cannot run"]);
    assert!(ran.out.lines().all(|line| line.chars().count() <= 100), "{}", ran.out);
    let markdown = compare(&options, &options, &["--markdown"]).ok().out;
    assert_has(&markdown, &[r"\<b\>x\</b\> \|"]);
}

#[test]
fn an_edited_answer_is_shown_or_refused() {
    for figure in [0.0, -1.0, 1e-300, 1e308, -1e308] {
        let mut edited = option("a", 1.0, u64::MAX);
        for field in ["battery_days", "battery_days_high", "battery_j", "delivered", "latency_s"] {
            edited[field] = json!(figure);
        }
        edited["energy_j_per_day"] = json!({ "sleep": figure, "tail": figure, "": figure });
        let mut plan = answer(&[edited.clone()]);
        let point = json!({ "every_s": figure, "battery_days": figure });
        plan["by_interval"] = json!([{ "points": [point, point] }, {}]);
        plan["what_if"] = json!([point, {}]);
        assert_has(&report(&plan).0.out, &["Ship a"]);
        assert_has(&compare(&[edited], &[option("a", 1.0, 1)], &[]).ok().out, &["1 of 1 option"]);
    }
    assert_has(&report(&json!({ "format": 1, "pick": "gone" })).0.out, &["No option"]);
    let scratch = Scratch::new();
    let damaged = folder(&scratch, "plan", &json!({ "format": 1, "options": 3 }));
    wiretoll(&["report", &damaged]).fails(2, &["plan.json", "run the plan again"]);
}

#[test]
fn what_a_plan_s_folder_cannot_do_is_refused_with_the_remedy() {
    let scratch = Scratch::new();
    let plan = folder(&scratch, "plan", &answer(&[option("a", 400.0, 1000)]));
    wiretoll(&["report", &plan, "--csv"]).fails(2, &["--json"]);
    wiretoll(&["report", &plan, "--device", "esp32"]).fails(2, &["wiretoll plan", "plan.toml"]);
    wiretoll(&["advise", &plan]).fails(2, &["wiretoll report"]);
    wiretoll(&["compare", &plan, &plan, "--set", "link=nb-iot"]).fails(2, &["wiretoll plan"]);
    wiretoll(&["compare", &plan, &plan, "--budget", "bytes=+5%"]).fails(2, &["bytes_per_month"]);
    let results = root().join("tests/formats/1/results");
    for other in [results.to_str().unwrap(), &fixture("phases/tls12-20kB.pcap")] {
        wiretoll(&["compare", &plan, other]).fails(2, &["not a plan's folder"]);
        wiretoll(&["compare", other, &plan]).fails(2, &["not a plan's folder"]);
    }
    let file = scratch.path("plan/plan.json");
    wiretoll(&["compare", &file, &file]).fails(2, &["give the plan's folder"]);
}

#[test]
fn budgets_hold_the_pick_and_each_sound_option() {
    let old = [option("a", 400.0, 1000), option("b", 200.0, 2000)];
    let code = |new: &[Value], budget: &str| compare(&old, new, &["--budget", budget]).code;

    // The pick loses 20 days, which is 5%.
    let shorter = [option("a", 380.0, 1100), option("b", 200.0, 2000)];
    for limit in ["-5%", "5%", "-20d", "380", "380d"] {
        assert_eq!(code(&shorter, &format!("battery_days={limit}")), 0, "{limit}");
    }
    for limit in ["-4%", "4%", "-19d", "381", "381d"] {
        assert_eq!(code(&shorter, &format!("battery_days={limit}")), 1, "{limit}");
    }
    assert_eq!(code(&shorter, "bytes_per_month=+10%"), 0);
    assert_eq!(code(&shorter, "bytes_per_month=+9%"), 1);

    let other_is_worse = [option("a", 400.0, 1000), option("b", 100.0, 2000)];
    assert_eq!(code(&other_is_worse, "battery_days=-5%"), 1);
    assert_eq!(code(&other_is_worse, "battery_days=150"), 1);

    // No option's data grew, but the pick is now one that has twice as much.
    let other_pick = [option("b", 500.0, 2000), option("a", 400.0, 1000)];
    assert_eq!(code(&other_pick, "bytes_per_month=1.5kB"), 1);
    let ran = compare(&old, &other_pick, &["--budget", "bytes_per_month=+5%", "--json"]);
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((&result["pick"]["old"], &result["pick"]["new"]), (&json!("a"), &json!("b")));
    let check = &result["budgets"][0];
    assert_eq!((&check["scope"], &check["verdict"]), (&json!("pick"), &json!("fail")));
    assert_eq!(float(&result["pairs"][0]["metrics"]["battery_days"]["change"]), 300.0);
    assert_eq!(ran.code, 1);
}

#[test]
fn what_no_longer_meets_the_needs_passes_no_budget() {
    let (a, b) = (option("a", 400.0, 1000), option("b", 200.0, 2000));
    let none = [ruled_out(a.clone(), "over the cap"), ruled_out(b.clone(), "over the cap")];
    let stopped = json!({ "name": "b", "ruled_out": "it cannot run" });
    let news = [
        (none.to_vec(), "no option meets the needs"),
        (vec![a.clone(), none[1].clone()], "b: it is ruled out: over the cap"),
        (vec![a.clone(), stopped], "b: it no longer runs"),
        (vec![a.clone()], "b: it is no longer an option"),
    ];
    let old = [a, b];
    for (new, why) in news {
        compare(&old, &new, &["--budget", "battery_days=1"]).fails(1, &[why]);
        compare(&old, &new, &[]).ok();
    }
    compare(&none, &none, &["--budget", "battery_days=1"]).fails(1, &["none did before"]);
    compare(&none, &old, &["--budget", "battery_days=5%"]).fails(2, &["absolute limit"]);
    compare(&none, &old, &["--budget", "battery_days=400"]).ok();
}

/// The days that `BOARD` lasts if it sleeps at `idle_w` and wakes once in `period_s`.
fn days_of_board(idle_w: f64, period_s: f64) -> f64 {
    let self_discharge_w = 0.1 * 7200.0 / (365.25 * 86_400.0);
    3600.0 / (idle_w + 0.3 / period_s + self_discharge_w) / 86_400.0
}

#[test]
fn a_study_with_an_interval_has_days_of_battery_and_data_a_month() {
    let scratch = Scratch::new();
    let device = format!("device={}", scratch.file("board.toml", BOARD));
    let ran = scratch.run(STUDY, &[&device]).ok();
    let trial = scratch.trials().remove(0);
    let means = &trial["per_interval"];
    // The pause, and the second that waking takes.
    let period_s = 901.0;
    let days = days_of_board(0.001, period_s);
    assert_near(float(&means["battery_days"]), days, 1e-3, "days");
    assert!(float(&means["battery_days_low"]) < days && days < float(&means["battery_days_high"]));
    let bytes = float(&means["ip_bytes_up"]) + float(&means["ip_bytes_down"]);
    assert_near(float(&means["bytes_per_month"]), bytes * 30.0 * 86_400.0 / period_s, 1e-3, "data");

    let shown = format!("{days:.1} days (");
    assert_has(&ran.out, &[&shown, "data a month"]);
    assert_has(&std::fs::read_to_string(scratch.path("out/report.html")).unwrap(), &[&shown]);
    let summary = table(scratch.path("out/summary.csv"), b',');
    let line = summary.iter().find(|line| line["metric"] == "battery_days").unwrap();
    assert_eq!(line["low"], means["battery_days_low"].to_string());

    let out = scratch.path("out");
    let repriced = wiretoll(&["report", &out, "--set", "profile.radio.idle=2mW", "--json"]).json();
    let mean = float(&repriced["summary"][0]["metrics"]["battery_days"]["mean"]);
    assert_near(mean, days_of_board(0.002, period_s), 1e-3, "repriced");

    // Twice as often is twice the data, and 20% less life.
    let often = Scratch::new();
    often.run(STUDY, &[&device, "interval=450s"]).ok();
    let often = often.path("out");
    let code =
        |old: &str, new: &str, budget| wiretoll(&["compare", old, new, "--budget", budget]).code;
    assert_eq!(code(&out, &often, "battery_days=15%"), 1);
    assert_eq!(code(&out, &often, "battery_days=25%"), 0);
    assert_eq!(code(&often, &out, "battery_days=0%"), 0);
    assert_eq!(code(&out, &often, "bytes_per_month=+90%"), 1);
}

#[test]
fn there_are_no_days_without_a_device_or_an_idle_draw() {
    let boards = Scratch::new();
    let board = boards.file("board.toml", BOARD.replace("idle = '1 mW'", ""));
    for settings in [&[][..], &[format!("device={board}").as_str()]] {
        let scratch = Scratch::new();
        scratch.run(STUDY, settings).ok();
        let means = &scratch.trials()[0]["per_interval"];
        // At least the payload, 96 times a day.
        assert!(float(&means["bytes_per_month"]) > 120.0 * 96.0 * 30.0);
        assert!(means["battery_days"].is_null());
        let out = scratch.path("out");
        wiretoll(&["compare", &out, &out, "--budget", "battery_days=1"]).fails(2, &["a battery"]);
    }
}
