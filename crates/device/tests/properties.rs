//! The built-in profiles name their sources, and no damage to a profile causes a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_device::{BUILT_IN, Profile};

fn damage(bytes: &mut Vec<u8>, changes: &[(Index, u8)], cut: Index) {
    changes.iter().for_each(|(at, byte)| *at.get_mut(bytes) = *byte);
    bytes.truncate(bytes.len() - cut.index(bytes.len() / 2));
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_profile_is_refused_by_name_or_stays_usable(profile: Index, changes in prop::collection::vec((any::<Index>(), 32..127u8), 1..4), cut: Index) {
        let mut bytes = profile.get(BUILT_IN).1.as_bytes().to_vec();
        damage(&mut bytes, &changes, cut);
        match Profile::parse(&String::from_utf8_lossy(&bytes), "mine.toml") {
            Ok(profile) => prop_assert!(profile.watts(profile.radio.active).is_finite()),
            Err(error) => prop_assert!(error.to_string().starts_with("mine.toml")),
        }
    }
}

#[test]
fn every_built_in_figure_has_a_source_or_is_an_assumption() {
    fn leaves(path: String, value: &toml::Value, out: &mut Vec<String>) {
        match value.as_table() {
            Some(table) => {
                table.iter().for_each(|(key, value)| leaves(format!("{path}{key}."), value, out))
            }
            None => out.push(path),
        }
    }
    for (name, text) in BUILT_IN {
        let (profile, mut paths) = (Profile::parse(text, name).unwrap(), Vec::new());
        leaves(String::new(), &toml::from_str(text).unwrap(), &mut paths);
        let is_figure = |path: &&String| {
            ["battery.", "radio.", "phases.", "cpu."].iter().any(|table| path.starts_with(table))
        };
        for path in paths.iter().filter(is_figure).filter(|path| {
            !["radio.kind.", "radio.early_release.", "cpu.library."].contains(&path.as_str())
        }) {
            assert!(
                profile
                    .sources
                    .keys()
                    .chain(profile.assumptions.keys())
                    .any(|key| path.starts_with(&format!("{key}."))),
                "{name}: {path}"
            );
        }
    }
}
