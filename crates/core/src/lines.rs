//! Which lines differ between two versions of a file. Line ends are not compared, so CRLF changes nothing.

use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};

/// A range of old lines and the new lines that replace it, zero-based.
pub use gix_imara_diff::Hunk;

/// This much of the common prefix and suffix is still diffed, so that a hunk can slide over repeated lines.
const CONTEXT_BYTES: usize = 512;
const COMPARED_CHUNK_BYTES: usize = 128;

pub fn are_equal(old: &[u8], new: &[u8]) -> bool {
    let (_, [old_lines, new_lines]) = trim_common_lines(old, new);
    old == new || (old_lines.lines().eq(new_lines.lines()) && old.ends_with(b"\n") == new.ends_with(b"\n"))
}

pub fn compute_hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    if old == new {
        return Vec::new();
    }
    let (prefix, [old, new]) = trim_common_lines(old, new);
    let mut input = InternedInput::default();
    // An estimate of the line count, which avoids most reallocations of the interner.
    input.interner.reserve((old.len().max(new.len()) / 32).min(1 << 14));
    input.update_before(old.lines());
    input.update_after(new.lines());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let line_count = prefix.find_iter("\n").count() as u32;
    let shift = |range: Range<u32>| range.start + line_count..range.end + line_count;
    diff.hunks().map(|hunk| Hunk { before: shift(hunk.before), after: shift(hunk.after) }).collect()
}

/// Removes most of the whole lines that both texts start and end with, because comparing bytes is much faster than
/// hashing lines. Returns the removed prefix, and the rest of each text.
fn trim_common_lines<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], [&'a [u8]; 2]) {
    fn count_removable_bytes<'a>(chunks: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
        (chunks.take_while(|(old, new)| old.len() == COMPARED_CHUNK_BYTES && old == new).count() * COMPARED_CHUNK_BYTES)
            .saturating_sub(CONTEXT_BYTES)
    }
    let prefix_bytes = count_removable_bytes(old.chunks(COMPARED_CHUNK_BYTES).zip(new.chunks(COMPARED_CHUNK_BYTES)));
    let start = old[..prefix_bytes].rfind_byte(b'\n').map_or(0, |index| index + 1);
    // The suffix must not reach into the context that follows `start`.
    let [old_rest, new_rest] = [old, new].map(|text| text.get(prefix_bytes + CONTEXT_BYTES..).unwrap_or_default());
    let suffix_bytes = count_removable_bytes(
        old_rest.rchunks_exact(COMPARED_CHUNK_BYTES).zip(new_rest.rchunks_exact(COMPARED_CHUNK_BYTES)),
    );
    let suffix_bytes = old[old.len() - suffix_bytes..].find_byte(b'\n').map_or(0, |index| suffix_bytes - index - 1);
    (&old[..start], [old, new].map(|text| &text[start..text.len() - suffix_bytes]))
}

/// A set of lines in one version of a file, stored zero-based and displayed one-based.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineSet(Vec<Range<u32>>);

impl LineSet {
    /// The existing lines that `hunks` rewrite or remove.
    pub fn from_removed(hunks: &[Hunk]) -> Self {
        hunks.iter().map(|hunk| hunk.before.clone()).collect()
    }

    /// The lines of the new version that `hunks` add.
    pub fn from_added(hunks: &[Hunk]) -> Self {
        hunks.iter().map(|hunk| hunk.after.clone()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, line: u32) -> bool {
        self.find_overlaps(&(line..line.saturating_add(1))).next().is_some()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|range| range.start)
    }

    pub fn lines(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    /// The first and last line of each range, one-based.
    pub fn ranges(&self) -> impl Iterator<Item = [u32; 2]> {
        self.0.iter().map(|range| [range.start + 1, range.end])
    }

    fn find_overlaps(&self, range: &Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let start_index = self.0.partition_point(|stored| stored.end <= range.start);
        let overlaps = self.0[start_index..].iter().take_while(|stored| stored.start < range.end);
        overlaps.map(|stored| stored.start.max(range.start)..stored.end.min(range.end))
    }

    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        other.0.iter().flat_map(|range| self.find_overlaps(range)).collect()
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// Maps these lines of the new version to the corresponding old lines. A purely inserted line maps to none.
    #[must_use]
    pub fn map_to_old_lines(&self, hunks: &[Hunk]) -> Self {
        let map_line = |line: u32| {
            let Some(hunk) = hunks[..hunks.partition_point(|hunk| hunk.after.start <= line)].last() else {
                return line..line + 1;
            };
            let old = if line >= hunk.after.end {
                hunk.before.end + (line - hunk.after.end)
            } else if hunk.before.len() == hunk.after.len() {
                hunk.before.start + (line - hunk.after.start)
            } else {
                return hunk.before.clone();
            };
            old..old + 1
        };
        self.lines().map(map_line).collect()
    }
}

impl FromIterator<Range<u32>> for LineSet {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let should_merge = next.start <= previous.end;
            if should_merge {
                previous.end = previous.end.max(next.end);
            }
            should_merge
        });
        Self(ranges)
    }
}

/// "line 3", "lines 3-5, 9".
impl fmt::Display for LineSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_LISTED_RANGES: usize = 6;
        let format_range = |range: &Range<u32>| match range.len() {
            0 | 1 => range.end.to_string(),
            _ => format!("{}-{}", range.start + 1, range.end),
        };
        let ranges: Vec<_> = self.0.iter().take(MAX_LISTED_RANGES).map(format_range).collect();
        let noun = if self.lines().nth(1).is_some() { "lines" } else { "line" };
        write!(f, "{noun} {}{}", ranges.join(", "), if self.0.len() > MAX_LISTED_RANGES { " and more" } else { "" })
    }
}
