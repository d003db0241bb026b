//! Finds comments that a model writes in place of omitted code.
//!
//! The entire comment must be the omission note. A comment with further explanation is not reported.

use super::{OffsetFinding, Rule, Source};
use crate::language::Language;
use crate::line_context::{self, is_listed};
use crate::regions::{RegionCursor, RegionKind};

/// Nouns for omitted code.
const CODE_NOUNS: &str = "code implementation methods functions imports tests logic";
/// Nouns that ordinary comments also call unchanged. These match only after "rest of" or with an ellipsis.
const SECTION_NOUNS: &str = "file function method class component module script config configuration document content \
                     contents styles routes handlers definitions sections readme";
const MAX_NOTE_BYTES: usize = 160;

pub(super) fn find_elisions(source: &Source, findings: &mut Vec<OffsetFinding>) {
    // Every note contains one of these. The first letter is dropped because it may be upper case.
    let keywords = ["...", "\u{2026}", "est of ", "nchanged", "brevity", " same"];
    let mut notes: Vec<usize> = keywords
        .into_iter()
        .flat_map(|keyword| source.find_occurrences(keyword))
        .filter_map(|position| find_note_start(source, position))
        .collect();
    notes.sort_unstable();
    notes.dedup();
    let mut regions = RegionCursor::new(source.text, source.language);
    for offset in notes {
        // Code blocks in documentation and string literals omit code intentionally.
        let is_example = match regions.advance_to(offset).kind {
            RegionKind::CodeBlock => true,
            RegionKind::Quoted(_) => source.language.is_tokenised(),
            _ => false,
        };
        if !is_example {
            findings.push(OffsetFinding::new(
                offset,
                Rule::Elision,
                "a note stands in for omitted code; restore the code",
            ));
        }
    }
}

/// Returns the start offset of the omission note on the line of `keyword_offset`, if there is one.
fn find_note_start(source: &Source, keyword_offset: usize) -> Option<usize> {
    let before = line_context::slice_before(source.text, keyword_offset);
    let start = keyword_offset - before.len();
    let line = &source.text[start..keyword_offset + line_context::slice_after(source.text, keyword_offset).len()];
    let trimmed = line.trim();
    if trimmed.len() > MAX_NOTE_BYTES || before.len() + 4 > line_context::MAX_CONTEXT_BYTES {
        return None;
    }
    let is_indented_sample = source.language == Language::Prose && line.starts_with("    ");
    let (position, body) = extract_comment(trimmed, source.language)?;
    // A note that opens with dots may list what it left out, in brackets.
    let summary = body.split_once('(').map(|(summary, _)| summary).filter(|summary| summary.contains("..."));
    (!is_indented_sample && (is_omission(body) || summary.is_some_and(is_omission)))
        .then_some(start + line.len() - line.trim_start().len() + position)
}

/// The offset and the text of the line's comment, or of a line that is an aside in brackets or after an ellipsis.
fn extract_comment(line: &str, language: Language) -> Option<(usize, &str)> {
    let comment_prefixes = ["{/*", "/*", "<!--", "<#", "//", "#", "--", ";", "%", "REM ", "::"];
    if let Some(body) = comment_prefixes.into_iter().find_map(|prefix| line.strip_prefix(prefix)) {
        // Documentation comments hold examples, and prose has headings.
        let is_documentation =
            body.starts_with(['/', '!', '#']) || (language == Language::Prose && line.starts_with('#'));
        return (!is_documentation).then_some((0, body));
    }
    if line.starts_with("...") || line.starts_with('\u{2026}') {
        // Python's own ellipsis may carry the note as its comment.
        let body = line.trim_start_matches(['.', ' ']).strip_prefix('#').unwrap_or(line);
        return line.contains(' ').then_some((0, body));
    }
    if line.starts_with(['[', '(']) && line.ends_with([']', ')']) {
        return Some((0, line));
    }
    let (position, prefix) = [" /*", " //", " #"].into_iter().find_map(|prefix| Some((line.find(prefix)?, prefix)))?;
    (language != Language::Prose && !line.starts_with(['*', '>']))
        .then(|| (position + 1, &line[position + prefix.len()..]))
}

fn is_omission(comment: &str) -> bool {
    let comment = comment.trim_matches(|c: char| c.is_whitespace() || "*/{}[]()<>-#".contains(c));
    if comment.contains(['"', '`', '/', '#', '=', '?']) {
        return false;
    }
    let opens_with_dots = comment.starts_with("..") || comment.starts_with('\u{2026}');
    let has_dots = opens_with_dots || comment.ends_with("...") || comment.ends_with('\u{2026}');
    let mut words = comment.split(|c: char| !line_context::is_word_char(c)).filter(|word| !is_stop_word(word));
    let Some(first) = words.next() else { return false };
    if !is_listed(first, "rest remainder existing previous original remaining other everything unchanged same omitted")
        && !is_listed(first, CODE_NOUNS)
    {
        return false;
    }
    let words: Vec<&str> = std::iter::once(first).chain(words).collect();
    let predicate_length = words.iter().rev().take_while(|word| is_predicate_word(word)).count();
    let (subject, predicate) = words.split_at(words.len() - predicate_length);
    let says_unchanged = predicate.iter().any(|word| is_listed(word, "unchanged same brevity before"));
    let says_omitted = says_unchanged || predicate.iter().any(|word| is_listed(word, "omitted here"));
    let Some(&noun) = subject.last() else { return opens_with_dots && says_unchanged };
    let (is_code, is_section) = (is_listed(noun, CODE_NOUNS), is_listed(noun, SECTION_NOUNS));
    if subject.len() > 4 {
        false
    } else if is_listed(first, "rest remainder everything") {
        let is_bare = subject.len() == 1 || noun.eq_ignore_ascii_case("else");
        ((is_code || is_section) && (says_omitted || opens_with_dots || (has_dots && is_code)))
            || (says_unchanged && (opens_with_dots || (has_dots && is_bare)))
    } else if is_listed(first, "existing previous original unchanged") {
        (is_code && (says_unchanged || has_dots)) || (opens_with_dots && (is_section || says_unchanged))
    } else if is_listed(first, "remaining other") {
        (is_code || opens_with_dots) && says_unchanged
    } else {
        // "Your code here" asks the reader for new code.
        let is_prompt = predicate.iter().any(|word| is_listed(word, "here"));
        let is_abridged = predicate.iter().any(|word| is_listed(word, "brevity"));
        is_code && subject.len() <= 2 && (is_abridged || (opens_with_dots && says_omitted && !is_prompt))
    }
}

fn is_stop_word(word: &str) -> bool {
    word.is_empty() || is_listed(word, "the of your all keep")
}

/// The words that follow the subject of a note.
fn is_predicate_word(word: &str) -> bool {
    is_listed(
        word,
        "unchanged same omitted truncated brevity before here goes is are as for remain remains stay stays left kept \
         exactly above below continues",
    )
}
