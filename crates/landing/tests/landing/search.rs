//! The search for a smallest failing set.

use std::collections::BTreeSet;

use gatepost_landing::merged::find_smallest_failing_set;

/// Searches `0..item_count`, where a subset fails if it includes one of `failing_sets`. Also returns the number of
/// distinct subsets that were evaluated.
fn find_failing_set(item_count: usize, failing_sets: &[&[usize]]) -> (Vec<usize>, usize) {
    let mut evaluated = BTreeSet::new();
    let result = find_smallest_failing_set(&Vec::from_iter(0..item_count), |subset| {
        evaluated.insert(subset.to_vec());
        Ok(failing_sets.iter().any(|set| set.iter().all(|item| subset.contains(item))))
    });
    (result.unwrap(), evaluated.len())
}

#[test]
fn every_single_failing_set_is_found() {
    for mask in 0..64 {
        let expected: Vec<_> = (0..6).filter(|item| mask >> item & 1 == 1).collect();
        assert_eq!(find_failing_set(6, &[&expected]).0, expected);
    }
}

#[test]
fn pair_is_preferred_to_an_earlier_triple() {
    assert_eq!(find_failing_set(8, &[&[0, 1, 2], &[5, 7]]).0, [5, 7]);
}

#[test]
fn pair_is_found_in_logarithmic_evaluations() {
    let (set, evaluation_count) = find_failing_set(64, &[&[11, 50]]);
    assert!(set == [11, 50] && evaluation_count <= 15, "{set:?} after {evaluation_count}");
}
