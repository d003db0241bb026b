//! Operations on collections.

/// Returns `items` in ascending order, without duplicates.
pub fn sort_unique<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
