//! Keeps one candidate per value, which may have matched by prefix, by name and by URL.

use super::kind::Form;
use super::report::{Candidate, Source, sort_by_position};

/// A candidate with precedence determines the range and the fingerprint of its finding, whatever else overlaps it. A
/// more specific candidate for the same value only changes the reported kind.
pub(super) fn resolve_overlaps<'a>(text: &str, candidates: Vec<Candidate<'a>>) -> Vec<Candidate<'a>> {
    let (mut retained, mut others): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|candidate| candidate.has_precedence);
    keep_most_specific(&mut retained);
    keep_most_specific(&mut others);
    others.retain(|other| {
        let index = retained.partition_point(|candidate| candidate.range.end <= other.range.start + 1);
        let Some(overlapping) = retained.get_mut(index).filter(|next| next.range.start + 1 < other.range.end) else {
            return true;
        };
        if let Source::Kind(kind) = overlapping.source
            && !matches!(kind.form, Form::Named(_))
            && get_specificity(other) > kind.specificity()
            && other.secret(text) == overlapping.secret(text)
        {
            overlapping.fingerprint_rule.get_or_insert(kind.id());
            (overlapping.source, overlapping.public_prefix) = (other.source, other.public_prefix);
        }
        false
    });
    retained.append(&mut others);
    retained
}

fn get_specificity(candidate: &Candidate) -> u8 {
    match candidate.source {
        Source::Kind(kind) => kind.specificity(),
        _ => 0,
    }
}

fn keep_most_specific(candidates: &mut Vec<Candidate>) {
    sort_by_position(candidates);
    candidates.dedup_by(|later, retained| {
        // Adjacent base64-encoded values can share one digit.
        let overlaps = later.range.start + 1 < retained.range.end;
        if overlaps && get_specificity(later) > get_specificity(retained) {
            std::mem::swap(later, retained);
        }
        overlaps
    });
}
