//! JLS, `.pt4` and `.pt5`: any recording gives its sum, and no damage gives a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_meter::{PowerSummary, Trace, TraceOptions};

const RATE: u32 = 5000;
const F32: u32 = 0x2004;
const F64: u32 = 0x4004;
const BIT: u32 = 0x0103;

fn read(bytes: &[u8], options: &TraceOptions) -> Result<PowerSummary, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let trace = Trace::read(file.path(), options, Trace::COARSE);
    trace.map(|trace| trace.summary()).map_err(|error| error.to_string())
}

fn plainly(bytes: &[u8]) -> Result<PowerSummary, String> {
    read(bytes, &TraceOptions::default())
}

fn with_column(name: &str, unit: &str) -> TraceOptions {
    TraceOptions { columns: vec![(name.into(), unit.into())], ..TraceOptions::default() }
}

fn trapezoid_j(watts: &[f64]) -> f64 {
    watts.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0 / f64::from(RATE)).sum()
}

struct Jls(Vec<u8>);

impl Jls {
    fn new() -> Self {
        let mut file = b"jlsfmt\r\n \n \x1a  \xb2\x1c".to_vec();
        file.resize(32, 0);
        file[27] = 1;
        Self(file)
    }

    fn chunk(&mut self, tag: u8, meta: u16, payload: &[u8]) {
        let mut header = vec![0; 16];
        header.extend([tag, 0]);
        header.extend(meta.to_le_bytes());
        header.extend((payload.len() as u32).to_le_bytes());
        header.extend([0; 4]);
        self.0.extend(&header);
        self.0.extend(crc32c::crc32c(&header).to_le_bytes());
        if !payload.is_empty() {
            self.0.extend(payload);
            self.0.resize((self.0.len() + 4).next_multiple_of(8) - 4, 0);
            self.0.extend(crc32c::crc32c(payload).to_le_bytes());
        }
    }

    fn source(&mut self, id: u16, name: &str) {
        self.chunk(0x01, id, &[&[0; 64], format!("{name}\0\x1f-\0\x1f").as_bytes()].concat());
    }

    /// Each summary stands for 8 samples.
    fn signal(&mut self, id: u16, source: u16, name: &str, unit: &str, data_type: u32) {
        let numbers = [source.into(), data_type, RATE, 0, 8];
        let mut payload: Vec<u8> = numbers.iter().flat_map(|it| it.to_le_bytes()).collect();
        payload.resize(128, 0);
        payload.extend(format!("{name}\0\x1f{unit}\0\x1f").bytes());
        self.chunk(0x02, id, &payload);
    }

    fn entries(&mut self, tag: u8, meta: u16, first: i64, count: usize, bytes: &[u8]) {
        let header = [&first.to_le_bytes()[..], &(count as u64).to_le_bytes()].concat();
        self.chunk(tag, meta, &[&header, bytes].concat());
    }

    fn floats(&mut self, id: u16, first: i64, values: &[f32]) {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.entries(0x22, id, first, values.len(), &bytes);
    }

    fn closed(mut self) -> Vec<u8> {
        self.chunk(0xff, 0, &[]);
        self.0
    }
}

/// All of the current stands before any of the voltage, in chunks of other sizes.
fn jls(samples: &[(f32, f32)], first: i64, [amps_chunk, volts_chunk]: [usize; 2]) -> Vec<u8> {
    let mut file = Jls::new();
    file.source(1, "JS220");
    file.signal(1, 1, "current", "A", F32);
    let amps: Vec<f32> = samples.iter().map(|(amps, _)| *amps).collect();
    for (index, chunk) in amps.chunks(amps_chunk).enumerate() {
        file.floats(1, first + (index * amps_chunk) as i64, chunk);
    }
    file.signal(2, 1, "voltage", "V", F64);
    for (index, chunk) in samples.chunks(volts_chunk).enumerate() {
        let bytes: Vec<u8> = chunk.iter().flat_map(|it| f64::from(it.1).to_le_bytes()).collect();
        file.entries(0x22, 2, first + (index * volts_chunk) as i64, chunk.len(), &bytes);
    }
    file.closed()
}

/// The USB input is at 5 V. Each frame has its channels' microamps, and a voltage in millivolts.
fn monsoon(is_pt5: bool, channels: u16, frames: &[(Vec<u16>, u16)]) -> Vec<u8> {
    let currents = channels.count_ones() as u16;
    let mut file = vec![0; 1024];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(4, b"\x13Power Tool");
    put(68, &RATE.to_le_bytes());
    put(144, &272_u16.to_le_bytes());
    put(148, &1024_u16.to_le_bytes());
    put(150, &(currents * if is_pt5 { 4 } else { 2 } + 2).to_le_bytes());
    put(158, &channels.to_le_bytes());
    put(160, &frames.len().to_le_bytes());
    put(272 + 40, &40_000_u16.to_le_bytes());
    put(272 + 44, &[4]);
    for (microamps, millivolts) in frames {
        for current in microamps {
            file.extend(&u32::from(*current).to_le_bytes()[..if is_pt5 { 4 } else { 2 }]);
        }
        file.extend((millivolts * if is_pt5 { 2 } else { 8 }).to_le_bytes());
    }
    file
}

fn config() -> Config {
    let rng_seed = RngSeed::Fixed(1);
    Config { cases: 500, rng_seed, failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_jls_file_gives_its_sum_however_its_chunks_fall(
        samples in prop::collection::vec((0.0..2.0_f32, 1.0..5.0_f32), 2..400),
        first in -1000..1_i64 << 40,
        chunks in [1..100_usize, 1..100_usize],
    ) {
        let summary = plainly(&jls(&samples, first, chunks)).unwrap();
        let watts: Vec<f64> = samples.iter().map(|it| f64::from(it.0) * f64::from(it.1)).collect();
        prop_assert_eq!(summary.samples, samples.len() as u64);
        prop_assert!((summary.energy_j / trapezoid_j(&watts) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_changed_jls_file_is_refused_or_gives_the_same_energy(at: Index, flipped in 1..=255_u8) {
        let samples: Vec<_> = (0..60).map(|index| (index as f32 / 100.0, 3.0)).collect();
        let mut bytes = jls(&samples, 0, [16, 25]);
        let whole_j = plainly(&bytes).unwrap().energy_j;
        *at.get_mut(&mut bytes) ^= flipped;
        if let Ok(summary) = plainly(&bytes) {
            prop_assert_eq!(summary.energy_j, whole_j);
        }
    }

    #[test]
    fn a_jls_file_that_is_cut_short_says_so(at: Index) {
        let bytes = jls(&[(0.5, 3.0); 60], 0, [16, 25]);
        if let Ok(summary) = plainly(&bytes[..at.index(bytes.len())]) {
            prop_assert!(summary.warnings.concat().contains("not closed"));
        }
    }

    #[test]
    fn a_monsoon_file_gives_each_channel_its_own_voltage(
        is_pt5: bool,
        readings in prop::collection::vec((4000..14_000_u16, 0..4000_u16, 1000..2200_u16), 2..300),
    ) {
        // Even numbers leave the bits for the range and the markers clear.
        let frames: Vec<_> =
            readings.iter().map(|it| (vec![2 * it.0, 2 * it.1], 2 * it.2)).collect();
        let bytes = monsoon(is_pt5, 0x3000, &frames);
        let main_w: Vec<f64> =
            frames.iter().map(|it| f64::from(it.0[0]) * f64::from(it.1) * 1e-9).collect();
        let usb_w: Vec<f64> = frames.iter().map(|it| f64::from(it.0[1]) * 5e-6).collect();

        let main = plainly(&bytes).unwrap();
        prop_assert_eq!(main.format, if is_pt5 { "monsoon-pt5" } else { "monsoon-pt4" });
        prop_assert!((main.energy_j - trapezoid_j(&main_w)).abs() < 1e-12);
        prop_assert!(main.warnings.concat().contains("--column 'USB Current=uA'"));
        // The file's own unit stands, whichever the user names.
        let usb = read(&bytes, &with_column("USB Current", "mA")).unwrap();
        prop_assert!((usb.energy_j - trapezoid_j(&usb_w)).abs() < 1e-12);
    }

    #[test]
    fn a_damaged_monsoon_file_is_refused_or_gives_finite_figures(
        is_pt5: bool,
        changes in prop::collection::vec((0..330_usize, any::<u8>()), 1..30),
        cut: Index,
    ) {
        let mut bytes = monsoon(is_pt5, 0x1000, &vec![(vec![500], 4000); 200]);
        for (at, byte) in changes {
            bytes[at] = byte;
        }
        bytes.truncate(bytes.len() - cut.index(bytes.len()) / 2);
        if let Ok(summary) = plainly(&bytes) {
            prop_assert!(summary.energy_j.is_finite() && summary.duration_s > 0.0);
        }
    }
}

#[test]
fn a_file_from_the_makers_library_gives_its_clock_and_its_marked_wake_up() {
    let options = TraceOptions { marker: Some("gpi0".into()), ..TraceOptions::default() };
    let summary = read(include_bytes!("../../../tests/traces/marked.jls"), &options).unwrap();
    assert_eq!((summary.samples, summary.start_epoch_s), (2048, Some(1.7e9)));
    assert!((summary.energy_j / (3.0 * (0.768 * 0.02 + 1.279 * 1e-5)) - 1.0).abs() < 1e-6);
    let [wake_up] = summary.events[..] else { panic!("{:?}", summary.events) };
    assert!((wake_up.start_s - 0.512).abs() < 1e-9 && (wake_up.duration_s - 0.768).abs() < 1e-9);
}

#[test]
fn a_marker_whose_steady_chunks_were_left_out_is_read_from_its_summaries() {
    let mut file = Jls::new();
    file.signal(1, 1, "power", "W", F32);
    file.signal(2, 1, "gpi[0]", "", BIT);
    file.floats(1, 0, &[1.0; 32]);
    file.entries(0x22, 2, 0, 8, &[0]);
    file.entries(0x22, 2, 24, 8, &[0]);
    let means = [0.0_f32, 1.0, 1.0, 0.0].map(|mean| [mean; 4].map(f32::to_le_bytes));
    file.entries(0x24, 0x1002, 0, 4, means.as_flattened().as_flattened());
    let options = TraceOptions { marker: Some("gpi[0]".into()), ..TraceOptions::default() };
    let summary = read(&file.closed(), &options).unwrap();
    assert!((summary.events[0].duration_s * f64::from(RATE) - 16.0).abs() < 1e-9);
}

#[test]
fn of_two_instruments_one_must_be_named_and_keeps_its_own_voltage() {
    let mut file = Jls::new();
    for (source, amps, volts) in [(1, 1.0, 2.0), (2, 0.5, 5.0)] {
        file.source(source, &format!("JS220-00{source}"));
        file.signal(2 * source, source, "current", "A", F32);
        file.signal(2 * source + 1, source, "voltage", "V", F32);
        file.floats(2 * source, 0, &[amps; 50]);
        file.floats(2 * source + 1, 0, &[volts; 50]);
    }
    let bytes = file.closed();
    assert!(plainly(&bytes).unwrap_err().contains("--column 'JS220-002.current=A'"));
    let second = read(&bytes, &with_column("JS220-002.current", "A")).unwrap();
    assert!((second.mean_power_w - 2.5).abs() < 1e-9);
}

#[test]
fn a_current_that_was_saved_only_as_summaries_is_refused() {
    let mut file = Jls::new();
    file.signal(1, 1, "power", "W", F32);
    file.floats(1, 0, &[1.0; 8]);
    file.floats(1, 800, &[1.0; 8]);
    assert!(plainly(&file.closed()).unwrap_err().contains("summaries only"));
}
