//! Markers on something that was never meant to be committed.

use std::ops::Range;

use super::mention::Marker;
use super::{OffsetFinding, Rule, Source, format_excerpt, tracking};
use crate::language::Language;
use crate::line_context::{self, is_listed};
use crate::regions::{RegionCursor, RegionKind};

pub(super) fn find_temporary_markers(source: &Source, custom_markers: &[String], findings: &mut Vec<OffsetFinding>) {
    let text = source.text;
    let mut candidates: Vec<Range<usize>> = Vec::new();
    for offset in source.find_occurrences("COMMIT") {
        let prefix = ["DO NOT ", "NO"].into_iter().find(|prefix| text[..offset].ends_with(prefix));
        candidates.extend(prefix.map(|prefix| offset - prefix.len()..offset + "COMMIT".len()));
    }
    for offset in source.find_occurrences("-TEMPORARY:") {
        let before = line_context::slice_before(text, offset);
        let name = &before[before.trim_end_matches(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_' | '-')).len()..];
        let name = name.trim_start_matches('-');
        candidates.extend((!name.is_empty()).then(|| offset - name.len()..offset + "-TEMPORARY:".len()));
    }
    for marker in custom_markers.iter().filter(|marker| !marker.trim().is_empty()) {
        candidates.extend(source.find_occurrences(marker).map(|offset| offset..offset + marker.len()));
    }
    candidates.sort_by_key(|range| range.start);

    let mut regions = RegionCursor::new(text, source.language);
    for range in candidates {
        let Some(marker) = Marker::from_range(text, range.clone()) else { continue };
        let is_custom = custom_markers.iter().any(|custom| custom == marker.word);
        let is_code = source.language.is_tokenised() && regions.advance_to(range.start).kind == RegionKind::Plain;
        let is_identifier = !is_custom && is_code && is_used_as_identifier(&marker);
        if !is_identifier && !is_tracked(&marker) && !is_prose(&marker, source.language) {
            let message = format!("temporary marker \"{}\"; remove it and what it marks", format_excerpt(marker.word));
            findings.push(OffsetFinding::new(range.start, Rule::Temporary, message));
        }
    }
}

fn is_used_as_identifier(marker: &Marker) -> bool {
    let is_alone_on_line = marker.before.trim().is_empty() && marker.after.trim().is_empty();
    !is_alone_on_line && !marker.word.contains([' ', ':'])
}

/// The reference must be attached to `marker`, because a later URL on the line may be the marked code itself.
fn is_tracked(marker: &Marker) -> bool {
    match marker.after.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((inside, _)) => tracking::has_reference(inside),
        None => marker.word.ends_with(':') && tracking::has_reference(marker.after),
    }
}

fn is_prose(marker: &Marker, language: Language) -> bool {
    let is_mid_sentence =
        language == Language::Prose && !marker.previous_word().is_empty() && !marker.next_word().is_empty();
    let opens_note = marker.previous_word().is_empty() && (marker.word.ends_with(':') || marker.after.starts_with(':'));
    marker.is_quoted() || is_mid_sentence || is_advice(marker) || (!opens_note && marker.is_mentioned())
}

/// "Do not commit secrets" is about other files. "Do not commit this" is about this one.
fn is_advice(marker: &Marker) -> bool {
    const OBJECT_WORDS: &str = "secret secrets credential credentials key keys password passwords token tokens real your any \
                          anything actual sensitive private generated directly files env to";
    let object = marker.after.strip_prefix(' ').map(|rest| rest.trim_start_matches(['.', '`', '*']));
    marker.word.contains(' ')
        && (object.is_some_and(|object| is_listed(line_context::first_word(object), OBJECT_WORDS))
            || marker.after.starts_with(" `"))
}
