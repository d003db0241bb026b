//! Finds a smallest subset that fails, with few evaluations.

use gatepost_core::Result;

/// The exhaustive search for a smaller set stops at this number of subsets.
const MAX_ENUMERATED_SUBSETS: usize = 128;

/// Returns a smallest subset of `items` for which `fails` is true. It must be true for `items`, which are sorted.
///
/// Bisection finds a failing set, and smaller ones are then tried in order of size. For a pair, only its own items are
/// tried, because a search of the other items will find any that fails alone.
pub fn find_smallest_failing_set(
    items: &[usize],
    mut fails: impl FnMut(&[usize]) -> Result<bool>,
) -> Result<Vec<usize>> {
    let (mut required, mut remaining) = (Vec::new(), items);
    // Invariant: `remaining` and `required` fail together.
    while !remaining.is_empty() && (required.is_empty() || !fails(&required)?) {
        let (mut passing_count, mut failing_count) = (0, remaining.len());
        while failing_count - passing_count > 1 {
            let count = passing_count.midpoint(failing_count);
            if fails(&[&remaining[..count], &required].concat())? {
                failing_count = count;
            } else {
                passing_count = count;
            }
        }
        required.insert(0, remaining[passing_count]);
        remaining = &remaining[..passing_count];
    }
    if required.len() == 1 && fails(&[])? {
        return Ok(Vec::new());
    }
    let (mut subsets, pool) = (vec![Vec::new()], if required.len() == 2 { &required } else { items });
    for _ in 1..required.len() {
        subsets = subsets.iter().flat_map(|subset| extend_subset(subset, pool)).collect();
        if subsets.len() > MAX_ENUMERATED_SUBSETS {
            break;
        }
        for subset in &subsets {
            if fails(subset)? {
                return Ok(subset.clone());
            }
        }
    }
    Ok(required)
}

/// Yields `subset` with each of the `items` that follow its last one.
fn extend_subset(subset: &[usize], items: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    items.iter().filter(move |item| subset.last() < Some(item)).map(move |&item| [subset, &[item]].concat())
}
