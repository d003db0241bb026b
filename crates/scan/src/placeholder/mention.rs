//! Distinguishes a marker from an identifier that contains one, and from prose that mentions one.

use std::ops::Range;

use crate::line_context::{self, first_word, is_listed, is_word_char, last_word};

/// A marker in its line.
pub(super) struct Marker<'a> {
    pub before: &'a str,
    pub word: &'a str,
    pub after: &'a str,
}

impl<'a> Marker<'a> {
    /// `None` if the match is only part of a word.
    pub fn from_range(text: &'a str, range: Range<usize>) -> Option<Self> {
        let word = &text[range.clone()];
        // East Asian text puts no space around a marker.
        let is_word_part = |c: char| is_word_char(c) && c < '\u{2E80}';
        let is_inside_word = (word.starts_with(is_word_part) && text[..range.start].ends_with(is_word_part))
            || (word.ends_with(is_word_part) && text[range.end..].starts_with(is_word_part));
        (!is_inside_word).then(|| Self {
            before: line_context::slice_before(text, range.start),
            word,
            after: line_context::slice_after(text, range.end),
        })
    }

    /// The word just before it, with only a space between.
    pub fn previous_word(&self) -> &'a str {
        self.before.strip_suffix(' ').map_or("", last_word)
    }

    pub fn next_word(&self) -> &'a str {
        self.after.strip_prefix(' ').map_or("", first_word)
    }

    /// Whether the marker is quoted alone, in a code span, or an alternative in a regular expression.
    pub fn is_quoted(&self) -> bool {
        let after = self.after.strip_prefix(':').unwrap_or(self.after);
        let is_enclosed = self.before.ends_with(['"', '\'', '\u{201C}', '\u{2018}'])
            && after.trim_start_matches([' ', '\\']).starts_with(['"', '\'', '\u{201D}', '\u{2019}']);
        let is_alternative = (self
            .before
            .strip_suffix('|')
            .is_some_and(|rest| rest.trim_end_matches('\\').ends_with(char::is_uppercase)))
            || after
                .trim_start_matches('\\')
                .strip_prefix('|')
                .is_some_and(|rest| rest.starts_with(char::is_uppercase));
        is_enclosed || is_alternative || is_in_code_span(self.before, self.after)
    }

    /// Whether the surrounding sentence uses the marker as a noun.
    pub fn is_mentioned(&self) -> bool {
        const LEADS: &str = "a an the any no every each some all such as like of for with without and or \
                             contain contains containing says saying marked add adds remove removes removed resolved";
        const NOUNS: &str = "marker markers comment comments tag tags note notes item items list lists entries \
                             keyword keywords string strings line lines app and or";
        is_listed(self.previous_word(), LEADS) || is_listed(self.next_word(), NOUNS) || self.is_in_marker_list()
    }

    /// Whether the marker is adjacent to another in a comma-separated list.
    fn is_in_marker_list(&self) -> bool {
        const MARKERS: &str = "TODO FIXME XXX TBD HACK NOCOMMIT DO COMMIT";
        let next = self.after.strip_prefix(", ").map(first_word);
        let previous = self.before.strip_suffix(", ").map(last_word);
        [previous, next].into_iter().flatten().any(|word| MARKERS.split(' ').any(|marker| marker == word))
    }
}

pub(super) fn is_in_code_span(before: &str, after: &str) -> bool {
    let is_open = || before.split(|c| c != '`').filter(|run| !run.is_empty()).count() % 2 == 1;
    after.contains('`') && is_open()
}
