//! A three-way merge of lines. Unlike git's, it accepts changes to adjacent lines.

use std::ops::Range;

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput};

/// A merge needs about 100 bytes of memory for each line.
const MAX_LINE_COUNT: usize = 1_000_000;

/// The lines of the base that are replaced, and their replacement.
type Edit = (Range<usize>, Vec<u8>);

fn compute_edits(base: &[u8], changed: &[u8]) -> Vec<Edit> {
    let mut input = InternedInput::default();
    input.update_before(base.lines_with_terminator());
    input.update_after(changed.lines_with_terminator());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let to_range = |range: Range<u32>| range.start as usize..range.end as usize;
    let join_lines =
        |range| input.after[to_range(range)].iter().flat_map(|&line| input.interner[line]).copied().collect();
    diff.hunks().map(|hunk| (to_range(hunk.before), join_lines(hunk.after))).collect()
}

/// Applies the changes from `base` to `left` and from `base` to `right`. `None` if they conflict, are binary or have
/// more than [`MAX_LINE_COUNT`] lines.
pub fn merge_lines(base: &[u8], left: &[u8], right: &[u8]) -> Option<Vec<u8>> {
    if [base, left, right].iter().any(|content| content.contains(&0) || content.lines().nth(MAX_LINE_COUNT).is_some()) {
        return None;
    }
    let mut edits = [compute_edits(base, left), compute_edits(base, right)].concat();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    // Two insertions at one position have no defined order.
    if edits.array_windows().any(|[(first, _), (second, _)]| first.end > second.start || first == second) {
        return None;
    }
    let base_lines: Vec<_> = base.lines_with_terminator().collect();
    let (mut parts, mut position) = (Vec::new(), 0);
    for (range, replacement) in &edits {
        parts.extend_from_slice(base_lines.get(position..range.start)?);
        parts.extend(Some(replacement.as_slice()).filter(|replacement| !replacement.is_empty()));
        position = range.end;
    }
    parts.extend_from_slice(base_lines.get(position..)?);
    // A last line without a line ending must not be joined to a following one.
    parts.iter().rev().skip(1).all(|part| part.ends_with(b"\n")).then(|| parts.concat())
}
