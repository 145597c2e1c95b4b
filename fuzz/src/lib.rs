//! What each fuzz target does with its input. `fuzz/run` seeds and runs them.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use wiretoll_capture::{Frame, Item, View, link_type};
use wiretoll_decide::advice::{Advice, Evidence};
use wiretoll_device::Profile;
use wiretoll_meter::{Trace, TraceOptions};
use wiretoll_phases::{Analyser, Connection, EspKeys, KeyLog, Keys, Options};
use wiretoll_report::capture::Overview;
use wiretoll_study::{Params, Plan, Study, Timetable, WebPage};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/captures");
const LINK_TYPES: [u32; 27] = [
    0, 1, 9, 50, 51, 101, 104, 105, 108, 113, 127, 149, 187, 192, 195, 201, 204, 228, 230, 239,
    252, 254, 276, 283, 1001, 1002, 2001,
];
const MODEM_NAMES: [&str; 11] = [
    "ip",
    "at",
    "nas-eps",
    "lte_rrc.ul_ccch",
    "lte_rrc.dl_ccch",
    "lte_rrc.ul_dcch",
    "lte_rrc.dl_dcch",
    "lte_rrc.ul_ccch.nb",
    "lte_rrc.dl_ccch.nb",
    "lte_rrc.ul_dcch.nb",
    "lte_rrc.dl_dcch.nb",
];

/// The seeds' own keys, so that what lies behind the encryption is reached too.
static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let mut tls = KeyLog::default();
    let mut esp = EspKeys::default();
    for entry in std::fs::read_dir(format!("{FIXTURES}/handshakes")).unwrap().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "keylog") {
            tls.add(&std::fs::read(entry.path()).unwrap());
        }
    }
    esp.add(&std::fs::read(format!("{FIXTURES}/tunnels/esp_sa")).unwrap());
    Keys { tls: Arc::new(tls), esp: Arc::new(esp) }
});
static DEVICE: LazyLock<Profile> = LazyLock::new(|| Profile::load("nrf9160").unwrap());
/// A stated key makes the model end a trace's radio connections.
static DEVICE_WITH_RAI: LazyLock<Profile> = LazyLock::new(|| {
    let mut conditions = DEVICE.conditions().clone();
    conditions.stated.rai = Some(true);
    DEVICE.under(conditions)
});

/// Holds the result to the rule that every byte lands once, and then prices and shows it.
fn analyse(keys: Keys, profile: &Profile, feed: impl FnOnce(&mut Analyser)) {
    let mut analyser = Analyser::new(Options { timeline: true, ..Options::default() }, keys);
    let mut connections = Vec::new();
    feed(&mut analyser);
    let summary = analyser.finish(|connection| connections.push(connection));
    assert_eq!(
        connections.iter().map(Connection::bytes).sum::<u64>() + summary.other_bytes(),
        summary.all.bytes
    );
    assert!(connections.iter().all(|connection| connection.layers.total() == connection.bytes()));
    let traced = summary.radio.as_ref().map(|radio| profile.as_traced(radio));
    let as_recorded = traced.as_ref().map_or(profile, |traced| &traced.as_recorded);
    let profile = traced.as_ref().map_or(profile, |traced| &traced.on_network);
    let price = wiretoll_energy::price_capture(as_recorded, &connections, &summary.timeline);
    assert!(traced.is_none() || price.energy.net_j.is_finite());
    let (connections, energy) = price.beside(connections);
    if summary.all.frames.is_multiple_of(8) {
        let evidence = Evidence::new(&connections, &summary, Some(&energy), Some(profile));
        let advice = Advice::on(evidence, Some(900.0), None, Vec::new());
        wiretoll_report::advice::page(&advice, "").to_text();
        let mut overview = Overview::new(true);
        for connection in &connections {
            overview.add(connection);
        }
        overview.page("", &summary, Some(&energy), &[], &[]).to_text();
    }
}

fn feed_file(file: &[u8], analyser: &mut Analyser) {
    let _ = wiretoll_capture::read(file, |item| {
        match item {
            Item::Frame(frame) => analyser.frame(&frame),
            Item::KeyLog(text) => analyser.key_log(text),
        }
        ControlFlow::Continue(())
    });
}

/// Containers, and every protocol in them.
pub fn capture(input: &[u8]) {
    analyse(
        if input.len().is_multiple_of(3) { Keys::default() } else { KEYS.clone() },
        &DEVICE,
        |analyser| feed_file(input, analyser),
    );
}

/// Every link layer: a byte that picks one, then frames that each follow their flags and length.
pub fn frames(input: &[u8]) {
    let Some((kind, mut rest)) = input.split_first() else { return };
    analyse(Keys::default(), &DEVICE, |analyser| {
        while let [flags, len, after @ ..] = rest {
            let (bytes, later) = after.split_at(usize::from(*len).min(after.len()));
            let link_type = LINK_TYPES[usize::from(*kind) % LINK_TYPES.len()];
            let view = View::new(bytes, bytes.len() + usize::from(flags >> 6));
            analyser.frame(&Frame {
                time: Some(1_000_000 * (input.len() - rest.len()) as i64),
                link_type,
                flags: u32::from(flags & 0x3f),
                view,
            });
            rest = later;
        }
    });
}

/// A modem's trace: frames that each follow their kind, a pause in tenths of a second, and their
/// length.
pub fn modem(mut input: &[u8]) {
    let profile = if input.len().is_multiple_of(4) { &*DEVICE_WITH_RAI } else { &*DEVICE };
    analyse(Keys::default(), profile, |analyser| {
        let mut time = 0;
        while let [kind, pause, len, after @ ..] = input {
            let (payload, later) = after.split_at(usize::from(*len).min(after.len()));
            let name = MODEM_NAMES[usize::from(kind & 0x0f) % MODEM_NAMES.len()].as_bytes();
            let bytes = [&[0, 12, 0, name.len() as u8], name, &[0; 4], payload].concat();
            time += 100_000_000 * i64::from(*pause);
            analyser.frame(&Frame {
                time: Some(time),
                link_type: link_type::EXPORTED_PDU,
                flags: u32::from(kind >> 4),
                view: View::whole(&bytes),
            });
            input = later;
        }
    });
}

pub fn keys(input: &[u8]) {
    let mut tls = KeyLog::default();
    let mut esp = EspKeys::default();
    let _ = tls.add(input);
    let _ = esp.add(input);
    let capture: &[u8] = if esp.is_empty() {
        include_bytes!("../../tests/captures/handshakes/tls13-full.pcap")
    } else {
        include_bytes!("../../tests/captures/tunnels/esp-tunnel-aescbc-sha1-http.pcap")
    };
    analyse(Keys { tls: Arc::new(tls), esp: Arc::new(esp) }, &DEVICE, |analyser| {
        feed_file(capture, analyser)
    });
}

pub fn trace(input: &[u8]) {
    let options = TraceOptions {
        voltage: Some(3.3),
        sample_rate: input.len().is_multiple_of(2).then_some(1000.0),
        means: input.len().is_multiple_of(5),
        decimal_comma: input.len().is_multiple_of(7).then_some(true),
        shunt: input.len().is_multiple_of(11).then_some(0.1),
        ..TraceOptions::default()
    };
    read_trace(input, &options);
}

/// A `.pt4` or a `.pt5`, whose name in the header is put right.
pub fn monsoon(input: &[u8]) {
    const NAME: &[u8] = b"\x90\0\0\0\x13Power Tool";
    let file = [NAME, input.get(NAME.len()..).unwrap_or_default()].concat();
    let marker = input.len().is_multiple_of(3).then(|| "0".into());
    read_trace(&file, &TraceOptions { marker, ..TraceOptions::default() });
}

/// A JLS file whose checksums are put right, since no change would otherwise get past them.
pub fn jls(input: &[u8]) {
    const HEADER_BYTES: usize = 32;
    const LENGTH_AT: usize = 20;
    let seal = |bytes: &mut [u8], len: usize| {
        let (checksum, end) = (crc32c::crc32c(&bytes[..len]), bytes.len());
        bytes[end - size_of::<u32>()..].copy_from_slice(&checksum.to_le_bytes());
    };
    let mut file = input.to_vec();
    let mut at = HEADER_BYTES;
    while let Some(header) = file.get_mut(at..at + HEADER_BYTES) {
        seal(header, HEADER_BYTES - size_of::<u32>());
        let len = u32::from_le_bytes(std::array::from_fn(|byte| header[LENGTH_AT + byte])) as usize;
        let stored = if len == 0 { 0 } else { (len + size_of::<u32>()).next_multiple_of(8) };
        at += HEADER_BYTES;
        if len > 0
            && let Some(payload) = file.get_mut(at..at + stored)
        {
            seal(payload, len);
        }
        at += stored;
    }
    let marker = input.len().is_multiple_of(2).then(|| "gpi0".into());
    read_trace(&file, &TraceOptions { marker, voltage: Some(3.3), ..TraceOptions::default() });
}

fn read_trace(bytes: &[u8], options: &TraceOptions) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(trace) = Trace::read(file.path(), options, 64) {
        assert!(trace.summary().energy_j.is_finite());
        trace.floors_w();
    }
}

pub fn study(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (text, flag) = text
        .split_once("\n--set ")
        .map_or((&text[..], None), |(text, flag)| (text, Some(flag.into())));
    if let Ok(study) = Study::parse(text, "fuzz", Path::new(FIXTURES), flag.as_slice()) {
        for variant in study.variants.iter().take(4) {
            Params::from(&variant.spec).shown();
        }
    }
    if let Ok(plan) = Plan::parse(text, &format!("{FIXTURES}/fuzz"), flag.as_slice()) {
        Timetable::of(&plan.product, &plan.options[0].variant.spec);
    }
}

pub fn profile(input: &[u8]) {
    if let Ok(profile) = Profile::parse(&String::from_utf8_lossy(input), "fuzz") {
        analyse(Keys::default(), &profile, |analyser| {
            feed_file(include_bytes!("../../tests/captures/handshakes/tls12-full.pcap"), analyser)
        });
    }
}

/// HAR files and import lists.
pub fn lists(input: &[u8]) {
    if let Ok(page) = WebPage::from_har(input, input.len() as u32 % 8) {
        assert!(page.lanes.iter().all(|lane| !lane.objects.is_empty()) && page.bytes() < u64::MAX);
    }
    let _ = wiretoll_study::read_list(&String::from_utf8_lossy(input), Path::new(""));
}
