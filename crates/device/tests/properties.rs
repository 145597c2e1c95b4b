//! The built-in profiles name their sources, and no damage to a profile causes a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_device::{BUILT_IN, Profile};

fn damage(bytes: &mut Vec<u8>, changes: &[(Index, u8)], cut: Index) {
    for (at, byte) in changes {
        *at.get_mut(bytes) = *byte;
    }
    bytes.truncate(bytes.len() - cut.index(bytes.len() / 2));
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_profile_is_refused_by_name_or_stays_usable(
        profile: Index,
        changes in prop::collection::vec((any::<Index>(), 32..127u8), 1..4),
        cut: Index,
    ) {
        let (_, text) = profile.get(BUILT_IN);
        let mut bytes = text.as_bytes().to_vec();
        damage(&mut bytes, &changes, cut);
        match Profile::parse(&String::from_utf8_lossy(&bytes), "mine.toml") {
            Ok(profile) => prop_assert!(profile.watts(profile.radio.active).is_finite()),
            Err(error) => prop_assert!(error.to_string().starts_with("mine.toml")),
        }
    }
}

/// The dotted key of every value, each with a dot at its end.
fn leaves(path: String, value: &toml::Value) -> Vec<String> {
    let Some(table) = value.as_table() else { return vec![path] };
    table.iter().flat_map(|(key, value)| leaves(format!("{path}{key}."), value)).collect()
}

fn is_figure(path: &str) -> bool {
    let tables = ["battery.", "radio.", "radios.", "phases.", "cpu."];
    let words = ["radio.kind.", "radio.early_release.", "cpu.library."];
    tables.iter().any(|table| path.starts_with(table)) && !words.contains(&path)
}

#[test]
fn every_built_in_figure_has_a_source_or_is_an_assumption() {
    for (name, text) in BUILT_IN {
        let profile = Profile::parse(text, name).unwrap();
        let table: toml::Value = toml::from_str(text).unwrap();
        // A profile repeats only the notes on the radio and the library that it uses.
        let notes = ["sources", "assumptions"].map(|notes| table.get(notes)?.as_table());
        let own: Vec<_> = notes.into_iter().flatten().flat_map(|notes| notes.keys()).collect();
        for path in leaves(String::new(), &table).iter().filter(|path| is_figure(path)) {
            let mut explained =
                own.iter().copied().chain(profile.sources.keys()).chain(profile.assumptions.keys());
            assert!(explained.any(|key| path.starts_with(&format!("{key}."))), "{name}: {path}");
        }
    }
}
