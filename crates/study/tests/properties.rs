//! No slip in a study or a list causes a panic, and a saved study is the study that ran.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_study::{BUILT_IN, Study, read_list};

const FLAGS: [&str; 5] =
    ["size=1kB,2kB", "seed=7", "rate=none", "http.mtu=576", "profile.radio.hold=5ms,1s"];

fn seeded() -> Config {
    Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mistyped_study_is_refused_by_name_or_saved_faithfully(
        study: Index,
        slips in prop::collection::vec((any::<Index>(), 32..127u8), 0..3),
        flags in prop::sample::subsequence(FLAGS.to_vec(), 0..3),
    ) {
        let mut bytes = study.get(BUILT_IN).1.as_bytes().to_vec();
        for (at, byte) in slips {
            *at.get_mut(&mut bytes) = byte;
        }
        let flags: Vec<String> = flags.into_iter().map(Into::into).collect();
        match Study::parse(&String::from_utf8_lossy(&bytes), "mine.toml", Path::new(""), &flags) {
            Ok(study) => {
                let saved = Study::parse(&study.text, "study.toml", Path::new(""), &[]).unwrap();
                prop_assert!(saved.continues(&study) && study.continues(&saved));
                prop_assert_eq!(saved.order(), study.order());
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(message.starts_with("mine.toml") || message.starts_with("--set"));
            }
        }
    }

    #[test]
    fn a_list_gives_rows_with_their_lines_or_an_error(
        text in "(case|capture|trace|a|1|[,;\t\"#\n]){0,40}",
    ) {
        if let Ok(list) = read_list(&text, Path::new("")) {
            for row in list.measurements {
                prop_assert!(row.capture.is_some() || row.trace.is_some());
                prop_assert!((2..=text.lines().count() as u64).contains(&row.line));
            }
        }
    }
}
