//! Finds the comments of a source file that are certain to be comments.
//!
//! [`RegionCursor`] does not parse. The search therefore ends at the first construct that it cannot delimit, such as a
//! here-document or a JSX element, because text after it may look like a comment and be part of a string.

use std::ops::Range;

use crate::language::{self, Language};
use crate::line_context::{self, is_listed};
use crate::regions::{RegionCursor, RegionKind};

/// File types in which `#` after a value is part of the value.
const FULL_LINE_COMMENT_TYPES: &str =
    "ini cfg conf env properties gitignore txt mk makefile gnumakefile dockerfile containerfile justfile";

/// Returns the ranges of the comments in `text`, in order, with their delimiters.
pub(super) fn iterate_comments<'a>(
    file_name: &'a str,
    text: &'a str,
    language: Language,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let file_type = if file_name.contains('.') { language::get_extension(file_name) } else { file_name };
    let allows_trailing = !is_listed(file_type, FULL_LINE_COMMENT_TYPES);
    let mut regions = RegionCursor::new(text, language);
    let mut offset = if is_supported(file_type, text, language) { 0 } else { text.len() };
    std::iter::from_fn(move || {
        while offset < text.len() {
            let region = regions.advance_to(offset).clone();
            offset = region.range.end;
            // A bare region that starts with a backslash can end inside a character.
            let range = text.floor_char_boundary(region.range.start)..text.floor_char_boundary(offset);
            let (prefix, content) = (line_context::slice_before(text, range.start), &text[range.clone()]);
            let is_ambiguous = match region.kind {
                RegionKind::Plain => has_unsupported_syntax(file_type, text, &range, language),
                // The opening delimiter may be inside a regular expression.
                _ if content.contains('\n') && prefix.contains('/') => true,
                RegionKind::Quoted(quote) => is_ambiguous_string(prefix, content, quote, language),
                _ => false,
            };
            if is_ambiguous {
                offset = text.len();
                break;
            }
            let is_continuation = || {
                let previous = &text[..range.start - prefix.len()];
                previous.ends_with("\\\n") || previous.ends_with("\\\r\n")
            };
            if region.kind == RegionKind::Comment
                && (prefix.trim().is_empty() || (allows_trailing && is_simple_code(prefix)))
                && !is_directive(content)
                && !is_continuation()
            {
                return Some(range);
            }
        }
        None
    })
}

fn is_supported(file_type: &str, text: &str, language: Language) -> bool {
    match language {
        Language::Prose | Language::Patch | Language::Unknown => false,
        // An unknown interpreter has unknown quoting.
        Language::Shell if text.starts_with("#!") => {
            let mut words = line_context::slice_after(text, 0).split(['/', ' ']);
            words.any(|word| is_listed(word, "sh bash zsh ksh dash fish make"))
        }
        _ if file_type == "php" => text.starts_with("<?php"),
        _ => !is_listed(file_type, "json pl pm r"),
    }
}

/// Whether the code before a trailing comment has no regular expression, markup or interpolation that could hold it.
fn is_simple_code(prefix: &str) -> bool {
    prefix.ends_with([' ', '\t'])
        && prefix.len() + 4 < line_context::MAX_CONTEXT_BYTES
        && !prefix.contains(['/', '`', '<', '\\'])
        && !(prefix.contains(['"', '\'']) && prefix.contains(['{', '$']))
}

/// Whether a tool reads the comment, as with `#!/bin/sh`, `//go:generate` and `/*!50100`.
fn is_directive(comment: &str) -> bool {
    let marker = comment.split(char::is_whitespace).next().unwrap_or_default();
    !is_listed(marker, "//! <!-- <# :: rem") && !marker.bytes().all(|byte| b"/*#-".contains(&byte))
}

/// Whether the string may end elsewhere than [`RegionCursor`] reports.
fn is_ambiguous_string(prefix: &str, string: &str, quote: u8, language: Language) -> bool {
    let is_triple_quoted = string.as_bytes().starts_with(&[quote; 3]);
    let is_terminated = string.len() > 1 && string.as_bytes().ends_with(&[quote]);
    let has_open_interpolation = string.rfind("${") > string.rfind('}') || string.rfind("$(") > string.rfind(')');
    let is_special = match language {
        Language::CLike => {
            (prefix.ends_with(['R', '#', '@']) && !prefix.ends_with("r#"))
                || prefix.ends_with("@$")
                || (prefix.ends_with('r') && string.contains('\\'))
        }
        Language::JavaScriptLike => {
            prefix.as_bytes().ends_with(&[quote])
                || (quote == b'`' && string.matches("${").count() > string.matches('}').count())
        }
        Language::Shell => prefix.ends_with('$') && string.contains('\\'),
        Language::PowerShell => prefix.ends_with('@'),
        Language::Config | Language::SqlLike => string.contains('\n') && !is_triple_quoted,
        _ => false,
    };
    !is_terminated || is_special || (has_open_interpolation && (quote == b'`' || string.contains('\n')))
}

/// Whether the code in `range` opens a multi-line literal that [`RegionCursor`] does not recognise.
fn has_unsupported_syntax(file_type: &str, text: &str, range: &Range<usize>, language: Language) -> bool {
    let (code, rest) = (&text[range.clone()], &text[range.start..]);
    // A new region starts at each `<`.
    let starts_with_any = |openers: &[&str]| openers.iter().any(|opener| rest.starts_with(opener));
    let contains_any = |openers: &[&str]| openers.iter().any(|opener| code.contains(opener));
    match language {
        Language::JavaScriptLike => {
            starts_with_any(&["<<<"]) || contains_any(&["?>"]) || is_jsx_start(&text[..range.start], rest)
        }
        Language::PythonLike if is_listed(file_type, "py pyi pyw bzl build workspace") => false,
        Language::PythonLike => {
            (rest.starts_with("<<") && !rest.starts_with("<< "))
                || contains_any(&["%q", "%Q", "%w", "%W", "%r", "%x", "%(", "%{", "%[", "~", "__END__"])
        }
        Language::Shell => starts_with_any(&["<<"]) || contains_any(&["define "]),
        Language::PowerShell => code.contains(|character| matches!(character, '\u{2018}'..='\u{201E}')),
        Language::SqlLike => contains_any(&["$", "[[", "[=", "|\n", "|\r"]),
        Language::Markup => starts_with_any(&["<script", "<style", "<textarea", "<![CDATA["]),
        Language::Config if is_listed(file_type, "yml yaml") => {
            code.match_indices(['|', '>']).any(|(index, _)| is_block_scalar_header(text, range.start + index))
        }
        Language::Config => starts_with_any(&["<<"]) || (file_type == "cmake" && contains_any(&["[[", "[="])),
        _ => false,
    }
}

/// Distinguishes `<div` from a comparison or a type argument, which follow an operand.
fn is_jsx_start(before: &str, rest: &str) -> bool {
    let Some(name) = rest.strip_prefix('<') else { return false };
    let before = before.trim_end_matches([' ', '\t']);
    name.starts_with(|character: char| character.is_alphabetic() || character == '>')
        && (!before.ends_with(line_context::is_word_char)
            || is_listed(line_context::last_word(before), "return default yield"))
}

fn is_block_scalar_header(text: &str, offset: usize) -> bool {
    let rest = line_context::slice_after(text, offset + 1)
        .trim_start_matches(|c: char| c.is_ascii_digit() || "+- \t".contains(c));
    rest.is_empty() || rest.starts_with('#')
}
