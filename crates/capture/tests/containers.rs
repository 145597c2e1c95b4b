//! Files built byte by byte from the pcap and pcapng drafts and the btsnoop format, and read back.

use std::io::{Read, Write};
use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wiretoll_capture::link_type::{BTSNOOP_H4, ETHERNET, HCI_H4_WITH_DIRECTION, RAW};
use wiretoll_capture::{
    Ending, Item, PcapngWriter, ReadError, read, read_ahead, starts_like_capture,
};

const MICROSECONDS: u32 = 0xa1b2_c3d4;
const MODIFIED: u32 = 0xa1b2_cd34;
const NANOSECONDS: u32 = 0xa1b2_3c4d;

#[derive(Debug, PartialEq)]
struct Seen {
    time: Option<i64>,
    link_type: u32,
    flags: u32,
    captured: Vec<u8>,
    len: usize,
}

fn seen(time: i64, link_type: u32, captured: &[u8], len: usize) -> Seen {
    Seen { time: Some(time), link_type, flags: 0, captured: captured.to_vec(), len }
}

#[derive(Debug)]
struct Contents {
    frames: Vec<Seen>,
    key_log: Vec<u8>,
    ending: Ending,
}

fn contents(file: impl Read) -> Result<Contents, ReadError> {
    let mut frames = Vec::new();
    let mut key_log = Vec::new();
    let ending = read(file, |item| {
        match item {
            Item::KeyLog(text) => key_log.extend(text),
            Item::Frame(frame) => frames.push(Seen {
                time: frame.time,
                link_type: frame.link_type,
                flags: frame.flags,
                captured: frame.view.captured.to_vec(),
                len: frame.view.len,
            }),
        }
        ControlFlow::Continue(())
    })?;
    Ok(Contents { frames, key_log, ending })
}

fn frames(file: &[u8]) -> Vec<Seen> {
    let contents = contents(file).unwrap();
    assert_eq!(contents.ending, Ending::Complete);
    contents.frames
}

#[derive(Clone, Copy, Debug)]
enum Order {
    Little,
    Big,
}

impl Order {
    fn number(self, value: u64, len: usize) -> Vec<u8> {
        match self {
            Self::Little => value.to_le_bytes()[..len].to_vec(),
            Self::Big => value.to_be_bytes()[8 - len..].to_vec(),
        }
    }

    fn words(self, values: &[u32]) -> Vec<u8> {
        values.iter().flat_map(|value| self.number((*value).into(), 4)).collect()
    }

    fn halves(self, first: u64, second: u64) -> Vec<u8> {
        [self.number(first, 2), self.number(second, 2)].concat()
    }

    fn pcap_header(self, magic: u32, link_type: u32) -> Vec<u8> {
        [self.words(&[magic]), self.halves(2, 4), self.words(&[0, 0, 65535, link_type])].concat()
    }

    /// Stamped 7 seconds and 9 ticks, of a frame that had 60 bytes.
    fn pcap_record(self, data: &[u8]) -> Vec<u8> {
        [&self.words(&[7, 9, data.len() as u32, 60]), data].concat()
    }

    fn block(self, kind: u32, parts: &[&[u8]]) -> Vec<u8> {
        let mut body = parts.concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let len = body.len() as u32 + 12;
        [self.words(&[kind, len]), body, self.words(&[len])].concat()
    }

    fn section(self) -> Vec<u8> {
        self.block(0x0a0d_0d0a, &[&self.words(&[0x1a2b_3c4d]), &self.halves(1, 0), &[0xff; 8]])
    }

    fn interface(self, link_type: u32, options: &[u8]) -> Vec<u8> {
        self.block(1, &[&self.halves(link_type.into(), 0), &[0; 4], options])
    }

    fn packet(self, interface: u32, ticks: u64, data: &[u8]) -> Vec<u8> {
        let fields = [interface, (ticks >> 32) as u32, ticks as u32, data.len() as u32, 60];
        self.block(6, &[&self.words(&fields), data])
    }
}

fn btsnoop_header() -> Vec<u8> {
    [b"btsnoop\0".to_vec(), Order::Big.words(&[1, BTSNOOP_H4])].concat()
}

fn btsnoop_record(micros: u64) -> Vec<u8> {
    [Order::Big.words(&[60, 3, 1, 0]), Order::Big.number(micros, 8), b"abc".to_vec()].concat()
}

/// A file of each container, as its records. The last two are frames.
fn samples() -> [Vec<Vec<u8>>; 3] {
    let order = Order::Little;
    let packet = order.packet(0, 1, b"abc");
    let record = order.pcap_record(b"abc");
    [
        vec![order.pcap_header(MICROSECONDS, RAW), record.clone(), record],
        vec![order.section(), order.interface(RAW, &[]), packet.clone(), packet],
        vec![btsnoop_header(), btsnoop_record(1), btsnoop_record(2)],
    ]
}

#[test]
fn pcap_is_read_in_each_byte_order_and_resolution() {
    for order in [Order::Little, Order::Big] {
        for (magic, time) in [(MICROSECONDS, 7_000_009_000), (NANOSECONDS, 7_000_000_009)] {
            let file = [order.pcap_header(magic, ETHERNET), order.pcap_record(b"abc")].concat();
            assert_eq!(frames(&file), [seen(time, ETHERNET, b"abc", 60)]);
            assert!(starts_like_capture(*file.first_chunk().unwrap()));
        }
    }
}

#[test]
fn a_pseudo_header_is_no_part_of_its_frame() {
    let header = Order::Little.pcap_header(NANOSECONDS, HCI_H4_WITH_DIRECTION);
    let file = [header, Order::Little.pcap_record(b"\0\0\0\x01abc")].concat();
    let frame = seen(7_000_000_009, HCI_H4_WITH_DIRECTION, b"abc", 56);
    assert_eq!(frames(&file), [Seen { flags: 1, ..frame }]);
}

#[test]
fn pcapng_is_read_in_each_byte_order_and_resolution() {
    const TICKS: u64 = 5 << 32;
    // Milliseconds, nanoseconds, and ticks of 2^-10 seconds.
    let clocks = [(3, TICKS * 1_000_000), (9, TICKS), (0x8a, TICKS / 1024 * 1_000_000_000)];
    for order in [Order::Little, Order::Big] {
        let time = |options: &[u8]| {
            let file =
                [order.section(), order.interface(RAW, options), order.packet(0, TICKS, b"a")];
            frames(&file.concat())[0].time.unwrap() as u64
        };
        assert_eq!(time(&[]), TICKS * 1000);
        for (resolution, nanos) in clocks {
            assert_eq!(time(&[order.halves(9, 1), vec![resolution, 0, 0, 0]].concat()), nanos);
        }
        let offset_of_100_s = [order.halves(14, 8), order.number(100, 8)].concat();
        assert_eq!(time(&offset_of_100_s), TICKS * 1000 + 100_000_000_000);
    }
}

#[test]
fn each_section_has_its_own_byte_order_and_interfaces() {
    use Order::{Big, Little};
    let obsolete = Big.block(2, &[&Big.halves(0, 5), &Big.words(&[0, 3, 1, 60]), b"c"]);
    let simple = Big.block(3, &[&Big.words(&[1]), b"d"]);
    let file = [
        Little.section(),
        Little.interface(ETHERNET, &[]),
        Little.interface(RAW, &[]),
        Little.packet(1, 1, b"a"),
        Little.block(0x0bad, &[b"unknown"]),
        Big.section(),
        Big.interface(RAW, &[]),
        Big.packet(0, 2, b"b"),
        obsolete,
        simple,
    ];
    let expected = [
        seen(1000, RAW, b"a", 60),
        seen(2000, RAW, b"b", 60),
        seen(3000, RAW, b"c", 60),
        Seen { time: None, ..seen(0, RAW, b"d", 1) },
    ];
    assert_eq!(frames(&file.concat()), expected);
}

#[test]
fn btsnoop_stamps_count_from_the_year_0_or_from_1970() {
    // The format gives this value for midnight on 1 January 2000.
    const YEAR_2000: u64 = 0x00e0_3ab4_4a67_6000;
    let file = [btsnoop_header(), btsnoop_record(YEAR_2000), btsnoop_record(5)].concat();
    let at = |time| Seen { flags: 1, ..seen(time, BTSNOOP_H4, b"abc", 60) };
    assert_eq!(frames(&file), [at(946_684_800_000_000_000), at(5000)]);
}

#[test]
fn a_file_cut_at_any_length_yields_its_whole_records() {
    for records in samples() {
        let file = records.concat();
        assert!(starts_like_capture(*file.first_chunk().unwrap()));
        for len in 0..records[0].len() {
            assert!(contents(&file[..len]).is_err(), "a header of {len} bytes");
        }
        let first_frame = records.len() - 2;
        let mut start = records[0].len();
        for (index, record) in records.iter().enumerate().skip(1) {
            assert_eq!(frames(&file[..start]).len(), index.saturating_sub(first_frame));
            for len in start + 1..start + record.len() {
                let cut = contents(&file[..len]).unwrap();
                assert_eq!(cut.ending, Ending::CutShort { offset: start as u64 });
                assert_eq!(cut.frames.len(), index.saturating_sub(first_frame));
            }
            start += record.len();
        }
    }
}

#[test]
fn damage_is_placed_and_spares_what_came_before() {
    let [pcap, pcapng, _] = samples().map(|records| records.concat());
    let order = Order::Little;
    let cases = [
        (&pcap, vec![0; 16], "only zeros"),
        (&pcap, order.words(&[1, 1, 1 << 30, 60]), "a record claims"),
        (&pcapng, order.words(&[6, 12, 16]), "two lengths disagree"),
        (&pcapng, order.packet(1, 1, b"a"), "never described"),
        (&pcapng, order.block(6, &[&order.words(&[0, 0, 0, 9, 9])]), "longer than its block"),
    ];
    for (sound, damage, words) in cases {
        let contents = contents(sound.chain(&damage[..])).unwrap();
        assert_eq!(contents.frames.len(), 2);
        let Ending::Damaged { offset, reason } = contents.ending else { panic!("{words}") };
        assert_eq!(offset, sound.len() as u64);
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn other_files_are_refused() {
    assert!(matches!(contents(&b""[..]), Err(ReadError::Empty)));
    let refusal = contents(&b"time,current"[..]);
    assert!(matches!(refusal, Err(ReadError::UnknownFormat(start)) if start == b"time"));
    assert!(!starts_like_capture(*b"time"));
}

#[test]
fn compression_changes_nothing() {
    for file in samples().map(|records| records.concat()) {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&file).unwrap();
        assert_eq!(frames(&gzip.finish().unwrap()), frames(&file));
        assert_eq!(frames(&zstd::encode_all(&file[..], 1).unwrap()), frames(&file));
    }
}

#[test]
fn the_visitor_can_stop_the_reading() {
    for file in samples().map(|records| records.concat()) {
        assert_eq!(read(&file[..], |_| ControlFlow::Break(())).unwrap(), Ending::Stopped);
    }
}

#[test]
fn the_writer_lays_a_packet_out_as_the_draft_does() {
    let mut writer = PcapngWriter::headless(Vec::new());
    writer.frame(5 << 32 | 7, b"abcde", 60).unwrap();
    assert_eq!(writer.into_inner(), Order::Little.packet(0, 5 << 32 | 7, b"abcde"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_is_read_back_in_reads_of_any_size(
        written in prop::collection::vec((0..1_i64 << 61, 1..200_usize, 0..9_usize), 0..20),
        key_log in "[A-Z_ 0-9]{0,50}",
        split: prop::sample::Index,
    ) {
        let mut writer = PcapngWriter::new(Vec::new(), &key_log).unwrap();
        let mut expected = Vec::new();
        for (time, kept, lost) in written {
            let data = vec![time as u8; kept];
            writer.frame(time, &data, kept + lost).unwrap();
            expected.push(seen(time, ETHERNET, &data, kept + lost));
        }
        let file = writer.into_inner();
        let (head, tail) = file.split_at(split.index(file.len()));
        let contents = contents(head.chain(tail)).unwrap();
        prop_assert_eq!(contents.ending, Ending::Complete);
        prop_assert_eq!(contents.frames, expected);
        prop_assert_eq!(contents.key_log, key_log.as_bytes());
    }

    #[test]
    fn old_variants_of_pcap_are_told_by_their_records(
        // Standard, Nokia, Red Hat 6.1, modified, and SuSE 6.3.
        (magic, extra) in prop::sample::select(vec![
            (MICROSECONDS, 0), (MICROSECONDS, 4), (MICROSECONDS, 8), (MODIFIED, 8), (MODIFIED, 12),
        ]),
        order in prop::sample::select(vec![Order::Little, Order::Big]),
        written in prop::collection::vec(prop::collection::vec(any::<u8>(), 14..90), 1..30),
        start_s in prop_oneof![0..100_u32, 900_000_000..1_900_000_000_u32],
        is_cut: bool,
    ) {
        let mut file = order.pcap_header(magic, ETHERNET);
        let mut expected = Vec::new();
        for (time_s, data) in (start_s..).zip(&written) {
            let len = data.len() as u32;
            file.extend([order.words(&[time_s, 500, len, len]), vec![0; extra]].concat());
            file.extend(data);
            let time = i64::from(time_s) * 1_000_000_000 + 500_000;
            expected.push(seen(time, ETHERNET, data, data.len()));
        }
        if is_cut && written.len() > 1 {
            file.pop();
            expected.pop();
        }
        let contents = contents(&file[..]).unwrap();
        let is_damaged = matches!(contents.ending, Ending::Damaged { .. });
        prop_assert_eq!((contents.frames, is_damaged), (expected, false));
    }

    #[test]
    fn a_wrong_byte_in_the_last_record_spares_the_first(at: prop::sample::Index, byte: u8) {
        for mut records in samples() {
            let sound = frames(&records.concat());
            *at.get_mut(records.last_mut().unwrap()) = byte;
            let damaged = contents(&records.concat()[..]).unwrap();
            prop_assert_eq!(&damaged.frames[0], &sound[0]);
        }
    }
}

#[test]
fn reading_ahead_gives_the_same_records_and_the_same_ending() {
    // Some records are longer than the room before a block, and one is longer than a block.
    let mut file: Vec<u8> =
        [0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 21, ETHERNET].map(u32::to_le_bytes).concat();
    for (number, len) in (1..200)
        .zip([60, 1500, 70_000, 9, 40_000].into_iter().cycle())
        .chain([(200, 1_300_000), (201, 60)])
    {
        file.extend([number, 0, len, len].map(u32::to_le_bytes).concat());
        file.extend((0..len).map(|at| (at + number) as u8));
    }
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(&file).unwrap();
    let packed = packed.finish().unwrap();
    for (bytes, count) in
        [(&file[..], 201), (&file[..file.len() - 100], 199), (&packed[..packed.len() - 5000], 199)]
    {
        let mut ahead = Vec::new();
        let ending = read_ahead(bytes, |item| {
            ahead.push(checksummed(item));
            ControlFlow::Continue(())
        });
        let mut plain = Vec::new();
        let plain_ending = read(bytes, |item| {
            plain.push(checksummed(item));
            ControlFlow::Continue(())
        });
        assert_eq!(ahead.len(), count);
        assert_eq!((ahead, ending.unwrap()), (plain, plain_ending.unwrap()));
    }
    assert_eq!(read_ahead(&file[..], |_| ControlFlow::Break(())).unwrap(), Ending::Stopped);
}

fn checksummed(item: Item) -> (Option<i64>, u32) {
    let Item::Frame(frame) = item else { panic!("a pcap file has no keys") };
    let mut sum = flate2::Crc::new();
    sum.update(frame.view.captured);
    (frame.time, sum.sum())
}
