//! Determines which rule each non-ASCII character of a text violates.

use super::characters::{self, Typography};
use super::script::{ScriptDetector, ScriptGroup};
use super::{Level, Rule, invisible, mixed, mojibake};
use crate::Text;
use crate::language::Language;
use crate::line_context::{find_line_range, is_listed};

/// Calls `on_finding` with the offset, the character and the most specific rule of each finding, in order.
pub(super) fn for_each_finding(
    text: &Text,
    language: Language,
    level: Level,
    on_finding: &mut dyn FnMut(usize, char, Rule),
) {
    let is_lossless = text.is_lossless();
    let (mut line_end, mut is_line_decoded) = (0, true);
    let text = text.as_str();
    let mut classifier = Classifier {
        text,
        language,
        level,
        scripts: ScriptDetector::new(text),
        words: mixed::MixedWordCache::default(),
    };
    let mut offset = 0;
    while let Some(c) = text[offset..].chars().next() {
        if c.is_ascii() {
            offset += encoding_rs::Encoding::ascii_valid_up_to(&text.as_bytes()[offset..]);
            continue;
        }
        if !is_lossless && offset >= line_end {
            // Text in a legacy code page can form valid UTF-8 sequences by chance.
            let line = find_line_range(text, offset);
            (line_end, is_line_decoded) = (line.end, !text[line].contains(char::REPLACEMENT_CHARACTER));
        }
        let (rule, length) = if !is_line_decoded {
            (Rule::NonAscii, c.len_utf8())
        } else if let Some(length) = mojibake::match_run(text, offset) {
            (Rule::Mojibake, length)
        } else {
            (classifier.find_violated_rule(offset, c).unwrap_or(Rule::NonAscii), c.len_utf8())
        };
        if rule.level() <= level {
            on_finding(offset, c, rule);
        }
        offset += length;
    }
}

struct Classifier<'a> {
    text: &'a str,
    language: Language,
    level: Level,
    scripts: ScriptDetector<'a>,
    words: mixed::MixedWordCache,
}

impl Classifier<'_> {
    /// Whether `c` is a blank letter, such as a Hangul filler, alone between single quotes. That use is intentional.
    fn is_character_literal(&self, offset: usize, c: char) -> bool {
        self.text[..offset].ends_with('\'') && self.text[offset + c.len_utf8()..].starts_with('\'') && c.is_alphabetic()
    }

    fn find_violated_rule(&mut self, offset: usize, c: char) -> Option<Rule> {
        if characters::is_bidi_control(c) {
            (!invisible::is_required_bidi_control(c, offset, &mut self.scripts)).then_some(Rule::Bidi)
        } else if characters::is_invisible(c) {
            let is_intentional = self.is_character_literal(offset, c)
                || invisible::is_required_invisible(self.text, offset, c, &mut self.scripts);
            (!is_intentional).then_some(Rule::Invisible)
        } else if let Some((kind, _)) = characters::classify_typography(c) {
            let rule = if self.language.is_windows_script() { Rule::ScriptPunctuation } else { Rule::Lookalike };
            (rule.level() <= self.level && !self.is_native_punctuation(offset, c, kind)).then_some(rule)
        } else {
            let is_mixed = ScriptGroup::from_char(c) == Some(ScriptGroup::Confusable)
                && self.words.is_in_latin_word(self.text, offset);
            is_mixed.then_some(Rule::MixedScript)
        }
    }

    /// Whether `c` is standard punctuation in the surrounding natural language, or part of an emoji.
    fn is_native_punctuation(&mut self, offset: usize, c: char, kind: Typography) -> bool {
        let (before, after) = (&self.text[..offset], &self.text[offset + c.len_utf8()..]);
        let line = self.scripts.detect_line_scripts(offset);
        if line.has_non_latin_script() || after.starts_with('\u{FE0F}') {
            return true;
        }
        if kind == Typography::Wide || c == '\u{3000}' {
            return self.scripts.is_script_in_use(offset, ScriptGroup::EastAsian);
        }
        // PowerShell ends a string at a typographic quote, in French and German too.
        !self.language.is_windows_script()
            && match c {
                '\u{2018}' | '\u{201A}' | '\u{201C}'..='\u{201E}' => line.has_low_quote,
                '\u{2019}' => is_french_elision(before, after),
                '\u{A0}' | '\u{202F}' => is_french_spacing(before, after),
                _ => false,
            }
    }
}

fn is_french_elision(before: &str, after: &str) -> bool {
    let start = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
    let starts_with_vowel = |c: char| "aeiouyhAEIOUYH".contains(c) || (!c.is_ascii() && c.is_alphabetic());
    is_listed(&before[start..], "c d j l m n s t qu jusqu lorsqu puisqu quelqu aujourd")
        && after.starts_with(starts_with_vowel)
}

/// French puts a space inside guillemets and before `:`, `;`, `!` and `?`. In code, more characters follow those.
fn is_french_spacing(before: &str, after: &str) -> bool {
    let ends_clause = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || ":=.?".contains(c));
    before.ends_with('\u{AB}')
        || after.starts_with('\u{BB}')
        || (!before.ends_with(char::is_whitespace) && after.strip_prefix([':', ';', '!', '?']).is_some_and(ends_clause))
}
