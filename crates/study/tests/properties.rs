//! No slip in a study causes a panic, and a saved study is the study that ran.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_study::{BUILT_IN, Study};

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mistyped_study_is_refused_by_name_or_saved_faithfully(
        study: Index,
        slips in prop::collection::vec((any::<Index>(), 32..127u8), 0..3),
        flags in prop::sample::subsequence(vec!["size=1kB,2kB", "seed=7", "rate=none", "http.mtu=576", "profile.radio.hold=5ms,1s"], 0..3),
    ) {
        let mut bytes = study.get(BUILT_IN).1.as_bytes().to_vec();
        slips.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let flags: Vec<String> = flags.into_iter().map(Into::into).collect();
        match Study::parse(&String::from_utf8_lossy(&bytes), "mine.toml", Path::new(""), &flags) {
            Ok(study) => {
                let saved = Study::parse(&study.text, "study.toml", Path::new(""), &[]).unwrap();
                prop_assert!(saved.continues(&study) && study.continues(&saved));
                prop_assert_eq!(saved.order(), study.order());
            }
            Err(error) => prop_assert!(error.to_string().starts_with("mine.toml") || error.to_string().starts_with("--set")),
        }
    }
}
