use std::collections::BTreeSet;

/// Each item once, in order of first appearance.
pub fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let mut firsts = Vec::new();
    for item in items {
        if seen.insert(item.clone()) {
            firsts.push(item);
        }
    }
    firsts
}
