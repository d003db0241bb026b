//! Finds Latin words that contain a letter of another script.

use std::ops::Range;

use super::characters::find_latin_homoglyph;
use super::script::ScriptGroup;
use crate::line_context;

/// Caches the result for the current word, so that each word is checked once.
#[derive(Default)]
pub(super) struct MixedWordCache {
    current: Range<usize>,
    is_mixed: bool,
}

impl MixedWordCache {
    /// Whether the Cyrillic, Greek or Armenian letter at `offset` is in a Latin word.
    pub fn is_in_latin_word(&mut self, text: &str, offset: usize) -> bool {
        if !self.current.contains(&offset) {
            let is_letter = |c| is_latin(c) || is_confusable_script(c);
            let start = text[..offset].trim_end_matches(is_letter).len();
            let end = text.len() - text[offset..].trim_start_matches(is_letter).len();
            self.current = start..end;
            self.is_mixed = is_mixed_script_word(&text[..start], &text[start..end], &text[end..]);
        }
        self.is_mixed
    }
}

fn is_latin(c: char) -> bool {
    ScriptGroup::from_char(c) == Some(ScriptGroup::Latin)
}

fn is_confusable_script(c: char) -> bool {
    ScriptGroup::from_char(c) == Some(ScriptGroup::Confusable)
}

fn is_greek(c: char) -> bool {
    matches!(c, '\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}')
}

fn is_mixed_script_word(before: &str, word: &str, after: &str) -> bool {
    let word = strip_escape_prefix(before, word);
    let latin_count = word.chars().filter(|&c| is_latin(c)).count();
    if latin_count == 0 {
        return false;
    }
    let non_latin_letters = || word.chars().filter(|&c| is_confusable_script(c));
    let non_latin_count = non_latin_letters().count();
    let is_enclosed = word.starts_with(is_latin) && word.ends_with(is_latin);
    if !non_latin_letters().all(|c| find_latin_homoglyph(c).is_some()) {
        // Units and formulas use Greek letters, so only those that resemble a vowel or "p" count.
        let resembles_latin = |c| !is_greek(c) || matches!(c, '\u{3B1}' | '\u{3B9}' | '\u{3C1}' | '\u{3C5}');
        return is_enclosed
            && non_latin_count == 1
            && latin_count >= 4
            && non_latin_letters().all(resembles_latin)
            && !is_formula(word);
    }
    // Adjacent ranges in a character class that covers two scripts.
    if latin_count == 1 && (before.ends_with('-') || after.starts_with('-')) {
        return false;
    }
    // The accepted answers to a prompt, in both cases: "yY" followed by its translation.
    if matches!(word.as_bytes(), [lower @ b'a'..=b'z', upper, ..] if lower.to_ascii_uppercase() == *upper) {
        return false;
    }
    // In non-Latin prose, this is a native word with a Latin typo, or a Latin name with a native suffix.
    let has_non_latin_suffix = !word.trim_end_matches(is_confusable_script).contains(is_confusable_script);
    if latin_count <= non_latin_count {
        !has_non_latin_word(before.chars().rev()) && !has_non_latin_word(after.chars())
    } else {
        !(has_non_latin_suffix && is_beside_non_latin_word(before, after))
    }
}

/// Strips the leading letters of `word` that belong to an escape, a `printf` conversion or an ANSI colour code.
fn strip_escape_prefix<'a>(before: &str, word: &'a str) -> &'a str {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let prefix = &word.as_bytes()[..word.len() - rest.len()];
    match (before.chars().next_back(), prefix) {
        (Some('\\'), [b'f', b'A'..=b'Z', ..]) => &word[2..],
        (Some('\\' | '%' | '0'..='9'), _) if prefix.len() <= 3 && !rest.contains(is_latin) => rest,
        (Some('\\'), [_, ..]) => &word[1..],
        _ => word,
    }
}

fn is_formula(word: &str) -> bool {
    word.split(is_greek).any(|part| line_context::is_listed(part, "sin cos tan exp log"))
        || word.chars().skip(1).any(char::is_uppercase) && word.contains(is_greek)
}

/// Whether the next 60 characters of `line` include a Cyrillic, Greek or Armenian letter with no Latin homoglyph.
fn has_non_latin_word(line: impl Iterator<Item = char>) -> bool {
    line.take(60).take_while(|&c| c != '\n').any(|c| is_confusable_script(c) && find_latin_homoglyph(c).is_none())
}

fn is_beside_non_latin_word(before: &str, after: &str) -> bool {
    before.strip_suffix(' ').is_some_and(|before| before.ends_with(is_confusable_script))
        || after.strip_prefix(' ').is_some_and(|after| after.starts_with(is_confusable_script))
}
