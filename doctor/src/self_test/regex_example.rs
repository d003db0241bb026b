//! Derives examples from a regular expression.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Returns lines that `regex` is likely to match. Assertions are ignored, so the caller must test them.
pub(super) fn generate_matching_lines(regex: &str) -> Vec<String> {
    // The classes of a policy's expressions are ASCII.
    let parse = |is_unicode| ParserBuilder::new().unicode(is_unicode).utf8(false).build().parse(regex).ok();
    let Some(hir) = parse(false).or_else(|| parse(true)) else { return Vec::new() };
    let text = String::from_utf8_lossy(&generate_match(&hir)).into_owned();
    vec![format!("x{text}x"), format!("{text}x"), format!("x{text}"), text]
}

fn generate_match(hir: &Hir) -> Vec<u8> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Vec::new(),
        HirKind::Literal(literal) => literal.0.to_vec(),
        HirKind::Class(Class::Bytes(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            Vec::from_iter(members.min_by_key(|member| (!member.is_ascii_alphanumeric(), member.is_ascii_control())))
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut members = class.iter().flat_map(|range| range.start()..=range.end());
            String::from_iter(members.find(|member| !member.is_control())).into_bytes()
        }
        HirKind::Repetition(repetition) => generate_match(&repetition.sub).repeat(repetition.min as usize),
        HirKind::Capture(capture) => generate_match(&capture.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(generate_match).collect(),
        HirKind::Alternation(alternatives) => alternatives.first().map(generate_match).unwrap_or_default(),
    }
}
