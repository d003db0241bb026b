//! Recognises legitimate uses of invisible characters and bidirectional controls.

use super::characters::is_invisible;
use super::script::{ScriptDetector, ScriptGroup};

const BLACK_FLAG: char = '\u{1F3F4}';
const CANCEL_TAG: char = '\u{E007F}';
/// A region and a subdivision, such as `gbsct`.
const MAX_FLAG_CODE_LENGTH: usize = 7;

/// Right-to-left text needs marks, embeddings and isolates. Overrides reverse letters, and no text needs that.
pub(super) fn is_required_bidi_control(c: char, offset: usize, scripts: &mut ScriptDetector) -> bool {
    !matches!(c, '\u{202D}' | '\u{202E}') && scripts.is_script_in_use(offset, ScriptGroup::RightToLeft)
}

/// Whether the invisible `c` at `offset` is part of an emoji, or of text in a script that uses it.
pub(super) fn is_required_invisible(text: &str, offset: usize, c: char, scripts: &mut ScriptDetector) -> bool {
    let (before, after) = (&text[..offset], &text[offset + c.len_utf8()..]);
    let (previous, next) = (before.chars().next_back(), after.chars().next());
    let is_adjacent_to = |script_group| {
        [previous, next]
            .into_iter()
            .flatten()
            .any(|c| ScriptGroup::from_char(c) == Some(script_group) && !is_invisible(c))
    };
    match c {
        '\u{200D}' if joins_emoji(before, next) => true,
        '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{34F}' => {
            let splits_ascii_word = [previous, next].iter().all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()));
            let line = scripts.detect_line_scripts(offset);
            let is_break_hint = matches!(c, '\u{200B}' | '\u{2060}');
            !splits_ascii_word
                && (scripts.is_script_in_use(offset, ScriptGroup::Complex)
                    || (line.contains(ScriptGroup::RightToLeft) && !is_break_hint))
        }
        '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}' => selects_variant(before, c),
        '\u{E0020}'..=CANCEL_TAG => is_in_flag(before, &text[offset..]),
        '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}' => is_adjacent_to(ScriptGroup::Complex),
        '\u{115F}' | '\u{1160}' => is_adjacent_to(ScriptGroup::EastAsian),
        _ => false,
    }
}

/// Matches whole Unicode blocks, to include emoji that are not assigned yet.
fn is_pictograph(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{1F000}'..='\u{1FAFF}')
}

fn joins_emoji(before: &str, next: Option<char>) -> bool {
    before.strip_suffix('\u{FE0F}').unwrap_or(before).ends_with(is_pictograph) && next.is_some_and(is_pictograph)
}

/// One variation selector is valid after a base character. A sequence of them can encode hidden data.
fn selects_variant(before: &str, selector: char) -> bool {
    let is_presentation = matches!(selector, '\u{FE0E}' | '\u{FE0F}');
    // Emoji pickers often double the selector.
    let before = if is_presentation { before.strip_suffix(selector).unwrap_or(before) } else { before };
    before.ends_with(|base: char| match base {
        '0'..='9' | '#' | '*' => is_presentation,
        _ if selector >= '\u{E0100}' => ScriptGroup::from_char(base) == Some(ScriptGroup::EastAsian),
        _ => !base.is_ascii() && !is_invisible(base),
    })
}

/// `rest` starts at a tag character.
fn is_in_flag(before: &str, rest: &str) -> bool {
    let is_code = |c: &char| matches!(c, '\u{E0030}'..='\u{E0039}' | '\u{E0061}'..='\u{E007A}');
    let count_before = before.chars().rev().take(MAX_FLAG_CODE_LENGTH).take_while(is_code).count();
    let count_after = rest.chars().take(MAX_FLAG_CODE_LENGTH).take_while(is_code).count();
    (3..=MAX_FLAG_CODE_LENGTH).contains(&(count_before + count_after))
        && before.chars().nth_back(count_before) == Some(BLACK_FLAG)
        && rest.chars().nth(count_after) == Some(CANCEL_TAG)
}
