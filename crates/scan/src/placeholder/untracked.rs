//! Finds `TODO`, `FIXME`, `XXX` and `TBD` markers without a tracking reference.

use super::mention::Marker;
use super::{OffsetFinding, Rule, Source, tracking};
use crate::language::Language;
use crate::line_context::{self, is_listed};
use crate::regions::{RegionCursor, RegionKind};

pub(super) fn find_untracked_markers(source: &Source, is_spec: bool, findings: &mut Vec<OffsetFinding>) {
    // In a specification, `Rule::SpecTbd` checks the last of these.
    for word in ["TODO", "FIXME", "XXX", "TBD"].into_iter().filter(|&word| !(is_spec && word == "TBD")) {
        let mut regions = RegionCursor::new(source.text, source.language);
        for offset in source.find_occurrences(word) {
            let Some(marker) = Marker::from_range(source.text, offset..offset + word.len()) else { continue };
            if is_part_of_name(&marker)
                || marker.is_quoted()
                || !is_note(&marker, source.language)
                || is_tracked(source.text, offset)
            {
                continue;
            }
            // Region detection is expensive, so run it only for a line that could be code.
            let may_be_code = source.language.is_tokenised() && !ends_with_comment_prefix(marker.before);
            if may_be_code && regions.advance_to(offset).kind == RegionKind::Plain && !is_stub(&marker) {
                continue;
            }
            let message = format!("{word} with nothing that tracks it; finish it, or name an issue: {word}(#12)");
            findings.push(OffsetFinding::new(offset, Rule::Untracked, message));
        }
    }
}

/// Part of a path, a dotted or hyphenated name, a variable or a mask.
fn is_part_of_name(marker: &Marker) -> bool {
    let continues = |rest: &str| rest.starts_with(char::is_alphanumeric);
    let preceding = marker.before.strip_suffix(['.', '-', '/', ':']);
    let is_series = preceding.is_some_and(|preceding| is_listed(line_context::last_word(preceding), "TODO FIXME XXX"));
    marker.before.ends_with(['$', '=', '&', '?', '\\'])
        || marker.before.ends_with("::")
        || is_series
        || preceding.is_some_and(|preceding| preceding.ends_with(|c: char| c.is_alphanumeric() || c == '.'))
        || marker
            .after
            .strip_prefix(['.', '-', '/'])
            .is_some_and(|rest| continues(rest) && !tracking::has_reference(rest))
        || marker.after.trim_start().starts_with('=')
}

/// Whether `marker` is used as an annotation, and not mentioned in a sentence.
fn is_note(marker: &Marker, language: Language) -> bool {
    let is_labelled = marker.after.starts_with([':', '(', '\u{FF1A}']);
    let preceding = marker.before.trim_end();
    if !marker.previous_word().is_empty() && !ends_with_comment_prefix(preceding) {
        let is_value = marker.word == "TBD" && !marker.is_mentioned();
        return is_value || (is_labelled && !marker.is_mentioned());
    }
    if is_labelled {
        return marker.word != "XXX" || !preceding.ends_with(['"', '\'', '<']);
    }
    let is_heading =
        language == Language::Prose && preceding.starts_with('#') && preceding.trim_matches('#').is_empty();
    let is_link = preceding.ends_with('[') && marker.after.starts_with("](");
    // Except at the start of a comment, `XXX` is a mask for an arbitrary value.
    let is_mask = marker.word == "XXX"
        && !ends_with_comment_prefix(preceding)
        && !(preceding.is_empty() && marker.after.starts_with(' '));
    let is_operand = preceding.ends_with(|c: char| c.is_ascii_alphanumeric() || ",/".contains(c))
        && !ends_with_comment_prefix(preceding)
        && marker.word != "TBD";
    !(is_mask || is_link || is_operand || (is_heading && marker.after.trim().is_empty()) || is_sentence_subject(marker))
}

/// Whether `marker` starts a sentence about markers, and is not followed by an imperative like "list the cases".
fn is_sentence_subject(marker: &Marker) -> bool {
    let next = marker.next_word();
    let rest = marker.after.get(1 + next.len()..).unwrap_or_default();
    let takes_object = is_listed(line_context::first_word(rest.trim_start()), "the this that these a all out");
    marker.is_mentioned() && !takes_object
}

fn ends_with_comment_prefix(before: &str) -> bool {
    let preceding = before.trim_end().trim_end_matches(['@', '!', ' ']);
    preceding.ends_with("//")
        || preceding.ends_with("--")
        || preceding.ends_with(['#', '*', ';', '%'])
        || is_listed(preceding.trim_start(), "rem dnl ::")
}

/// Kotlin's `TODO()`, which throws.
fn is_stub(marker: &Marker) -> bool {
    marker.word == "TODO" && (marker.after.starts_with("()") || marker.after.starts_with("(\""))
}

/// The reference may be anywhere on the line, or on the next two if they carry on the same comment.
fn is_tracked(text: &str, offset: usize) -> bool {
    let (before, after) = (line_context::slice_before(text, offset), line_context::slice_after(text, offset));
    let comment_prefix = before.trim();
    // Before the marker, search only its comment: the code may contain an unrelated URL.
    let comment = before.rsplit_once("// ").or_else(|| before.rsplit_once("# ")).map_or(before, |(_, comment)| comment);
    if tracking::has_reference(after) || (!ends_with_comment_prefix(before) && tracking::has_reference(comment)) {
        return true;
    }
    if !matches!(comment_prefix, "//" | "///" | "//!" | "#" | "*" | "/*" | "--" | ";" | ";;" | "%") {
        return false;
    }
    let comment_prefix = if comment_prefix == "/*" { "*" } else { comment_prefix };
    let end = offset + after.len();
    text[end..text.floor_char_boundary(end + 2 * line_context::MAX_CONTEXT_BYTES)]
        .lines()
        .skip(1)
        .take(2)
        .map_while(|line| line.trim().strip_prefix(comment_prefix))
        .take_while(|line| !line.is_empty() && !["TODO", "FIXME", "XXX", "TBD"].iter().any(|word| line.contains(word)))
        .any(tracking::has_reference)
}
