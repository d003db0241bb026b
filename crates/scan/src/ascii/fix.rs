//! Rewrites findings in prose and comments as ASCII.

use std::ops::Range;

use super::characters::{self, Typography};
use super::prose::ProseFinder;
use super::{Level, Rule, classifier, prose};
use crate::Text;
use crate::language::Language;
use crate::line_context::{self, find_line_range};
use crate::position::Locator;

/// One replacement can expose another, for example after deleting a zero-width space between a word and a dash.
const MAX_PASSES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedContent {
    pub bytes: Vec<u8>,
    /// How many characters were replaced or deleted.
    pub replaced_count: usize,
}

/// Rewrites what [`scan`](super::scan) reports at `level` in prose and comments, on the lines (counted from 1) for
/// which `should_fix_line` is true. All other bytes are unchanged.
///
/// Returns `None` if nothing changes, if `bytes` cannot be decoded losslessly, or if the rewrite would move the
/// boundary between code and comments.
pub fn fix_content(
    path: &[u8],
    bytes: &[u8],
    level: Level,
    should_fix_line: &dyn Fn(u32) -> bool,
) -> Option<FixedContent> {
    let mut fixed = run_fix_pass(path, bytes, level, should_fix_line)?;
    for _ in 1..MAX_PASSES {
        let Some(next) = run_fix_pass(path, &fixed.bytes, level, should_fix_line) else { return Some(fixed) };
        fixed = FixedContent { bytes: next.bytes, replaced_count: fixed.replaced_count + next.replaced_count };
    }
    None
}

/// Whether `text` has a finding that [`fix_content`] would try to replace. It skips that function's verification of the
/// result, which takes several passes over the text.
pub fn has_replacement(path: &[u8], text: &Text, level: Level, should_fix_line: &dyn Fn(u32) -> bool) -> bool {
    !list_replacements(path, text, level, should_fix_line, 1).is_empty()
}

/// The byte range of each of the first `max_count` characters to replace, with its replacement.
fn list_replacements(
    path: &[u8],
    text: &Text,
    level: Level,
    should_fix_line: &dyn Fn(u32) -> bool,
    max_count: usize,
) -> Vec<(Range<usize>, &'static str)> {
    if text.is_binary()
        || !text.is_lossless()
        || text.as_str().is_ascii()
        || memchr::memchr(0, text.as_str().as_bytes()).is_some()
    {
        return Vec::new();
    }
    let (content, mut replacements) = (text.as_str(), Vec::new());
    let language = Language::detect(path, content);
    let mut prose = ProseFinder::new(path, content, language);
    let (mut rewriter, mut locator) =
        (Rewriter { text: content, language, line: LineQuotes::default() }, Locator::new(content));
    classifier::for_each_finding(text, language, level, &mut |offset, c, rule| {
        if replacements.len() < max_count
            && let Some(ascii) = rewriter.get_replacement(offset, c, rule)
            && prose.is_prose(offset)
            && should_fix_line(locator.locate(offset).0)
        {
            replacements.push((offset..offset + c.len_utf8(), ascii));
        }
    });
    replacements
}

fn run_fix_pass(
    path: &[u8],
    bytes: &[u8],
    level: Level,
    should_fix_line: &dyn Fn(u32) -> bool,
) -> Option<FixedContent> {
    let text = Text::decode(bytes);
    let (old, replacements) = (text.as_str(), list_replacements(path, &text, level, should_fix_line, usize::MAX));
    let (mut new, mut copied_end, replaced_count) = (String::new(), 0, replacements.len());
    for (range, ascii) in replacements {
        new.extend([&old[copied_end..range.start], ascii]);
        copied_end = range.end;
    }
    new.push_str(&old[copied_end..]);
    let language = Language::detect(path, old);
    if replaced_count == 0 || prose::extract_code(&new, language) != prose::extract_code(old, language) {
        return None;
    }
    let bytes = [text.bom(), &text.encode(&new)].concat();
    (Text::decode(&bytes).as_str() == new).then_some(FixedContent { bytes, replaced_count })
}

/// The ASCII quotes on a line, which a new quote could pair with.
#[derive(Default)]
struct LineQuotes {
    range: Range<usize>,
    has_single: bool,
    has_double: bool,
}

struct Rewriter<'a> {
    text: &'a str,
    language: Language,
    line: LineQuotes,
}

impl Rewriter<'_> {
    fn get_replacement(&mut self, offset: usize, c: char, rule: Rule) -> Option<&'static str> {
        let (before, after) = (
            line_context::slice_before(self.text, offset),
            line_context::slice_after(self.text, offset + c.len_utf8()),
        );
        // A character alone in quotes is the subject of the sentence.
        let is_quoted = ['\'', '"'].into_iter().any(|quote| before.ends_with(quote) && after.starts_with(quote));
        if rule == Rule::Mojibake || before.ends_with('\\') || is_quoted {
            return None;
        }
        if rule == Rule::Invisible {
            // Between two symbols, it may prevent them from closing a comment or a code span.
            let separates_symbols = before.ends_with(is_symbol) && after.starts_with(is_symbol);
            return (characters::is_zero_width_space(c) && !separates_symbols).then_some("");
        }
        let (kind, ascii) = characters::classify_typography(c)?;
        let is_safe = match kind {
            Typography::Wide | Typography::Operator => false,
            Typography::Section => return replace_section_sign(before, after),
            Typography::Quote => !self.has_ascii_quote(offset, ascii),
            _ if after.starts_with('\u{FE0F}') || forms_delimiter(before, ascii, after) => false,
            _ if self.language == Language::Markup && breaks_markup_comment(ascii, before, after) => false,
            // Batch acts on a redirection even in a `::` comment.
            Typography::Arrow => self.language != Language::Batch,
            Typography::Times => !before.ends_with(['%', '$']),
            // In Markdown, a line of hyphens turns the line above into a heading.
            Typography::Hyphen | Typography::LongDash => {
                self.language != Language::Prose
                    || [before, after].iter().any(|side| side.contains(char::is_alphanumeric))
            }
            _ => true,
        };
        is_safe.then_some(ascii)
    }

    fn has_ascii_quote(&mut self, offset: usize, quote: &str) -> bool {
        if !self.line.range.contains(&offset) {
            let range = find_line_range(self.text, offset);
            let line = &self.text[range.clone()];
            let is_apostrophe = |index: usize| {
                line[..index].ends_with(char::is_alphanumeric) && line[index + 1..].starts_with(char::is_alphanumeric)
            };
            let single = line.match_indices('\'').any(|(index, _)| !is_apostrophe(index));
            self.line = LineQuotes { range, has_single: single, has_double: line.contains('"') };
        }
        if quote == "'" { self.line.has_single } else { self.line.has_double }
    }
}

/// XML forbids `--` in a comment.
fn breaks_markup_comment(ascii: &str, before: &str, after: &str) -> bool {
    let is_dash = |c| c == '-' || characters::classify_typography(c).is_some_and(|(_, ascii)| ascii.contains('-'));
    ascii == "--" || (ascii.contains('-') && (before.ends_with(is_dash) || after.starts_with(is_dash)))
}

fn is_symbol(c: char) -> bool {
    c.is_ascii_punctuation() || (!c.is_ascii() && !c.is_alphanumeric())
}

/// Whether `ascii` would form a delimiter such as `-->`, `?>` or `]]>` with the adjacent characters.
fn forms_delimiter(before: &str, ascii: &str, after: &str) -> bool {
    let is_dash = |c| matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}');
    (ascii == "->" && before.ends_with(is_dash)) || (ascii.ends_with('-') && after.starts_with(['>', '}']))
}

fn replace_section_sign(before: &str, after: &str) -> Option<&'static str> {
    let number = after.strip_prefix([' ', '\u{A0}']);
    let is_reference = number.unwrap_or(after).starts_with(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    let is_standalone = !before.ends_with(|c: char| c.is_alphanumeric() || c == '\u{A7}');
    (is_reference && is_standalone).then_some(if number.is_some() { "section" } else { "section " })
}
