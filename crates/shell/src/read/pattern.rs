//! Compiles the regular expressions of `grep`, `sed`, `awk` and `pgrep`.

use regex_lite::{Regex, RegexBuilder};

/// The capture group with the part of a match that `grep -o` prints, if that is not the whole match.
pub(super) const PRINTED_GROUP: &str = "printed";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegexSyntax {
    Literal,
    /// POSIX basic.
    Basic,
    /// POSIX extended.
    Extended,
    #[default]
    Perl,
}

/// Returns `None` if `source` is invalid or uses an unsupported feature.
pub(crate) fn compile_regex(source: &str, ignores_case: bool) -> Option<Regex> {
    RegexBuilder::new(source).case_insensitive(ignores_case).build().ok()
}

/// Translates `pattern` to the syntax of `regex_lite`.
pub(crate) fn translate_pattern(pattern: &str, syntax: RegexSyntax) -> String {
    match syntax {
        RegexSyntax::Literal => regex_lite::escape(pattern),
        RegexSyntax::Basic | RegexSyntax::Extended => translate_posix(pattern, syntax == RegexSyntax::Basic),
        RegexSyntax::Perl => {
            let lookbehind = pattern.strip_prefix("(?<=").and_then(|rest| rest.split_once(')'));
            match pattern.split_once("\\K").or(lookbehind) {
                Some((context, printed)) => format!("{context}(?P<{PRINTED_GROUP}>{printed})"),
                None => pattern.to_owned(),
            }
        }
    }
}

fn translate_posix(pattern: &str, is_basic: bool) -> String {
    let (mut translated, mut characters) = (String::new(), pattern.chars());
    let is_operator_when_escaped = |character| is_basic && "(){}|+?".contains(character);
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some(escaped) if is_operator_when_escaped(escaped) => translated.push(escaped),
                Some('<' | '>') => translated.push_str("\\b"),
                escaped => translated.extend(['\\'].into_iter().chain(escaped)),
            },
            _ if is_operator_when_escaped(character) => translated.extend(['\\', character]),
            _ => translated.push(character),
        }
    }
    translated
}

/// Splits `text` at the first `delimiter` that is not escaped.
pub(super) fn split_at_delimiter(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    let (index, _) = text.char_indices().find(|&(_, character)| {
        let is_delimiter = character == delimiter && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_delimiter
    })?;
    Some((&text[..index], &text[index + delimiter.len_utf8()..]))
}
