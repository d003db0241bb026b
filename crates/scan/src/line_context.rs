//! Extracts the text around an offset.

use std::ops::Range;

/// How much of a line a rule reads on each side of a match. The limit keeps a line with millions of matches linear.
pub(crate) const MAX_CONTEXT_BYTES: usize = 240;

/// Returns the range of the line that contains `offset`, without its `\n`. Unbounded: call it once per line.
pub(crate) fn find_line_range(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(offset);
    let start = memchr::memrchr(b'\n', before).map_or(0, |index| index + 1);
    start..offset + memchr::memchr(b'\n', after).unwrap_or(after.len())
}

/// Returns up to `MAX_CONTEXT_BYTES` of the line before `offset`.
pub(crate) fn slice_before(text: &str, offset: usize) -> &str {
    let window = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_CONTEXT_BYTES))..offset];
    memchr::memrchr(b'\n', window.as_bytes()).map_or(window, |index| &window[index + 1..])
}

/// Returns up to `MAX_CONTEXT_BYTES` of the line from `offset`, without the line ending.
pub(crate) fn slice_after(text: &str, offset: usize) -> &str {
    let window = &text[offset..text.floor_char_boundary(offset + MAX_CONTEXT_BYTES)];
    memchr::memchr2(b'\n', b'\r', window.as_bytes()).map_or(window, |index| &window[..index])
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The word that `text` starts with; empty if it starts with something else.
pub(crate) fn first_word(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_word_char).len()]
}

/// The word that `text` ends with; empty if it ends with something else.
pub(crate) fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word_char).len()..]
}

/// Whether `word` is in a list of words separated by spaces, ignoring ASCII case.
///
/// `list` is one string because a slice of strings would cost one relocation per word at process startup.
pub(crate) fn is_listed(word: &str, list: &str) -> bool {
    !word.is_empty() && list.as_bytes().split(|&b| b == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}
