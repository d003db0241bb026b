//! The words and names on a person's private list.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::leak::forms::is_boundary;
use crate::leak::report::{Candidate, Source};

/// Shorter words occur in compressed data by chance.
const MIN_LENGTH_IN_BINARY: usize = 6;
/// Replaces the matcher's own error, which could quote a private word.
const LIST_TOO_LONG_ERROR: &str = "the list of private words is too long";

/// Parses a list with one word or phrase per line. `#` starts a comment at the start of a line or after whitespace.
///
/// Fails with the number of the first line whose word could not be decoded, since that word would match nothing.
pub fn parse_word_list(text: &str) -> Result<Vec<String>, usize> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut words = Vec::new();
    for (line, number) in lines.zip(1..) {
        // Concatenated files have a byte order mark on a later line.
        let line = line.trim_start_matches('\u{FEFF}');
        let word = line.split_whitespace().take_while(|part| !part.starts_with('#')).collect::<Vec<_>>().join(" ");
        if word.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return Err(number);
        }
        words.extend((!word.is_empty()).then_some(word));
    }
    Ok(words)
}

/// Returns `word` with composed accents, with decomposed accents, and as it decodes from a Latin-1 file.
fn list_spellings(word: &str) -> Vec<String> {
    let composed: String = word.nfc().collect();
    let mut spellings = vec![word.nfd().collect(), word.to_owned()];
    let (latin1, _, is_unmappable) = encoding_rs::WINDOWS_1252.encode(&composed);
    // A word that is mostly replacement characters would match any undecodable text.
    if !is_unmappable && latin1.iter().filter(|byte| !byte.is_ascii()).count() * 3 <= latin1.len() {
        spellings.push(String::from_utf8_lossy(&latin1).into_owned());
    }
    spellings.push(composed);
    spellings.sort();
    spellings.dedup();
    spellings
}

pub(in crate::leak) struct PrivateWords {
    ascii: Option<AhoCorasick>,
    /// These need Unicode's case folding. Longest first, so that `Zo` cannot hide `Zoe`.
    non_ascii: Vec<String>,
    non_ascii_regex: OnceLock<Option<Regex>>,
}

impl PrivateWords {
    pub fn new(words: &[String]) -> Result<Self, String> {
        let words = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).flat_map(list_spellings);
        let (ascii, mut non_ascii): (Vec<String>, Vec<String>) = words.partition(|word| word.is_ascii());
        non_ascii.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
        let ascii = (!ascii.is_empty()).then(|| builder.build(&ascii)).transpose().map_err(|_| LIST_TOO_LONG_ERROR)?;
        Ok(Self { ascii, non_ascii, non_ascii_regex: OnceLock::new() })
    }

    pub fn find_candidates(
        &self,
        text: &str,
        is_binary: &dyn Fn() -> bool,
        candidates: &mut Vec<Candidate>,
    ) -> Result<(), String> {
        let is_binary = LazyCell::new(is_binary);
        let should_include =
            |range: &Range<usize>| is_whole_word(text, range) && (range.len() >= MIN_LENGTH_IN_BINARY || !*is_binary);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        if let Some(ascii) = &self.ascii {
            ranges
                .extend(ascii.find_overlapping_iter(text).map(|word_match| word_match.range()).filter(should_include));
        }
        if !self.non_ascii.is_empty() && !text.is_ascii() {
            let non_ascii =
                self.non_ascii_regex.get_or_init(|| self.compile_non_ascii()).as_ref().ok_or(LIST_TOO_LONG_ERROR)?;
            ranges.extend(non_ascii.find_iter(text).map(|word_match| word_match.range()).filter(should_include));
        }
        ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        ranges.dedup_by(|later, retained| later.end <= retained.end);
        candidates.extend(ranges.into_iter().map(|range| Candidate {
            normalized: Some(text[range.clone()].to_lowercase()),
            ..Candidate::new(Source::PrivateWord, range)
        }));
        Ok(())
    }

    fn compile_non_ascii(&self) -> Option<Regex> {
        let alternatives: Vec<String> = self.non_ascii.iter().map(|word| regex::escape(word)).collect();
        RegexBuilder::new(&alternatives.join("|")).case_insensitive(true).build().ok()
    }
}

/// Scripts without case mostly write no spaces, so only cased letters and digits join into a longer word.
fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let is_word_part = |c: char| c.is_lowercase() || c.is_uppercase() || c.is_numeric();
    let (before, word, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let is_after_escape = before.ends_with(|c: char| c.is_ascii()) && is_boundary(before.as_bytes());
    let is_joined_before = word.starts_with(is_word_part) && before.ends_with(is_word_part) && !is_after_escape;
    let ends_with_letter = word.trim_end_matches(is_accent).ends_with(is_word_part);
    !(is_joined_before || (ends_with_letter && after.starts_with(|c| is_word_part(c) || is_accent(c))))
}

fn is_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36F}')
}
