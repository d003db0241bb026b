//! Finds the prose of a file: the sentences of a document or of comments, without the code that they quote.

use std::ops::Range;

use super::comments::iterate_comments;
use crate::language::{self, Language};
use crate::line_context::is_listed;
use crate::regions::{RegionCursor, RegionKind};

const DOCUMENT_NAMES: &str = "readme license licence copying notice authors contributors contributing changelog \
    changes history news notes install";
/// Directories whose files a test compares byte for byte.
const DATA_DIRECTORIES: &str = "testdata fixture fixtures __fixtures__ snapshots __snapshots__ golden";
const VERBATIM_ELEMENTS: [(&str, &str); 4] =
    [("<pre", "</pre>"), ("<code", "</code>"), ("<script", "</script>"), ("<style", "</style>")];

/// Tells which offsets of a text are prose. It reads the text only as far as the highest offset that was requested.
pub(super) struct ProseFinder<'a> {
    text: &'a str,
    /// The comments or the lines of a document that `splitter` has not received.
    blocks: Box<dyn Iterator<Item = Range<usize>> + 'a>,
    /// The end of the last block that it has received.
    split_end: usize,
    splitter: ProseSplitter<'a>,
}

impl<'a> ProseFinder<'a> {
    pub fn new(path: &'a [u8], text: &'a str, language: Language) -> Self {
        let (name, is_comment) = (language::get_file_name(path), language != Language::Prose);
        let mut directories = path.rsplit(|byte| b"/\\".contains(byte)).skip(1);
        let is_data =
            directories.any(|directory| str::from_utf8(directory).is_ok_and(|name| is_listed(name, DATA_DIRECTORIES)));
        let blocks: Box<dyn Iterator<Item = _>> = match is_comment {
            true if !is_data => Box::new(iterate_comments(name, text, language)),
            false if !is_data && is_document(path) => Box::new(iterate_document_lines(text)),
            _ => Box::new(std::iter::empty()),
        };
        // reStructuredText indents a literal block by any amount.
        let code_indentation = if language::get_extension(name) == "rst" { 1 } else { 4 };
        let splitter = ProseSplitter { is_comment, code_indentation, closer: None, fence: None, ranges: Vec::new() };
        Self { text, blocks, split_end: 0, splitter }
    }

    pub fn is_prose(&mut self, offset: usize) -> bool {
        while self.split_end <= offset
            && let Some(block) = self.blocks.next()
        {
            self.split_end = block.start;
            for line in self.text[block].split_inclusive('\n') {
                self.splitter.add_line(line, self.split_end);
                self.split_end += line.len();
            }
        }
        let ranges = &self.splitter.ranges;
        ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
    }
}

/// Concatenates everything except comments and a document's lines. A correct rewrite leaves the result unchanged.
pub(super) fn extract_code(text: &str, language: Language) -> Vec<u8> {
    let prose_kind = if language == Language::Prose { RegionKind::Plain } else { RegionKind::Comment };
    let code = list_regions(text, language).filter(|(kind, _)| *kind != prose_kind);
    code.flat_map(|(_, range)| &text.as_bytes()[range]).copied().collect()
}

fn list_regions(text: &str, language: Language) -> impl Iterator<Item = (RegionKind, Range<usize>)> {
    let (mut regions, mut offset) = (RegionCursor::new(text, language), 0);
    std::iter::from_fn(move || {
        let region = (offset < text.len()).then(|| regions.advance_to(offset).clone())?;
        offset = region.range.end;
        Some((region.kind, region.range))
    })
}

/// Whether `path` names a document in a supported format.
fn is_document(path: &[u8]) -> bool {
    let name = language::get_file_name(path);
    match language::get_extension(name) {
        "" => is_listed(name, DOCUMENT_NAMES),
        extension if is_listed(extension, "txt text") => {
            !crate::leak::is_fixture_path(path)
                && !["robots", "requirements", "constraints"].iter().any(|start| name.starts_with(start))
        }
        extension => is_listed(extension, "md markdown mdc rst"),
    }
}

/// The lines outside fenced blocks and front matter.
fn iterate_document_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    list_regions(text, Language::Prose).filter(|(kind, _)| *kind == RegionKind::Plain).map(|(_, range)| range)
}

/// Removes code samples, code spans, tags, link destinations and URLs from lines of text.
struct ProseSplitter<'a> {
    is_comment: bool,
    /// A line that is indented by this many spaces is a code sample.
    code_indentation: usize,
    /// The delimiter that ends the open span.
    closer: Option<&'a str>,
    /// The delimiter that ends the open fenced block, which blank lines do not end.
    fence: Option<&'a str>,
    ranges: Vec<Range<usize>>,
}

impl<'a> ProseSplitter<'a> {
    fn add_line(&mut self, line: &'a str, start: usize) {
        let body = if self.is_comment { strip_comment_marker(line) } else { strip_quote_marker(line) };
        let words = body.trim_start_matches([' ', '\t']);
        if let Some(fence) = self.fence {
            self.fence.take_if(|_| words.contains(fence));
            return;
        }
        let fences = [("```", "```"), ("~~~", "~~~"), ("+++", "+++"), ("@code", "@endcode")];
        let opened =
            fences.into_iter().filter(|(opener, _)| words.starts_with(opener) && (self.is_comment || *opener == "+++"));
        let elements = VERBATIM_ELEMENTS.into_iter().filter(|(opener, _)| words.starts_with(opener));
        if let Some((opener, closer)) = opened.chain(elements).next() {
            self.fence = (!words[opener.len()..].contains(closer)).then_some(closer);
            return;
        }
        if words.trim().is_empty() {
            self.closer = None;
        }
        let indentation = &body[..body.len() - words.len()];
        let is_sample = indentation.len() >= self.code_indentation
            || indentation.contains('\t')
            || line.trim_start().starts_with(">>>")
            || [">>>", "$ ", ".. ", "@example"].iter().any(|prompt| words.starts_with(prompt))
            || (words.starts_with('[') && words.contains("]: "));
        if !is_sample {
            self.add_words(words, start + line.len() - words.len());
        }
    }

    fn add_words(&mut self, words: &'a str, start: usize) {
        let mut offset = 0;
        while let Some(character) = words[offset..].chars().next() {
            let rest = &words[offset..];
            if let Some(closer) = self.closer {
                let Some(index) = rest.find(closer) else { return };
                (offset, self.closer) = (offset + index + closer.len(), None);
            } else if let Some((opener_length, closer)) = self.match_opener(rest) {
                (offset, self.closer) = (offset + opener_length, Some(closer));
            } else if rest.starts_with("://") {
                offset += rest.find([' ', '\t']).unwrap_or(rest.len());
            } else {
                let following = rest.as_bytes()[character.len_utf8()..].iter();
                let length = character.len_utf8() + following.take_while(|&&byte| !may_open_span(byte)).count();
                let range = start + offset..start + offset + length;
                offset += length;
                match self.ranges.last_mut() {
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => self.ranges.push(range),
                }
            }
        }
        // An unmatched quote or bracket in one comment does not affect the next comment.
        self.closer.take_if(|closer| self.is_comment && !closer.starts_with('`'));
    }

    /// If `rest` opens a span of code, returns the length of the opening delimiter and the closing delimiter.
    fn match_opener(&self, rest: &'a str) -> Option<(usize, &'a str)> {
        match rest.as_bytes() {
            [b'`', ..] => {
                let length = rest.len() - rest.trim_start_matches('`').len();
                Some((length, &rest[..length]))
            }
            [b'<', next, ..] if next.is_ascii_alphabetic() => {
                let element = VERBATIM_ELEMENTS.into_iter().find(|(opener, _)| rest.starts_with(opener));
                Some((1, element.map_or(">", |(_, closer)| closer)))
            }
            [b']', b'(', ..] => Some((2, ")")),
            [b'[', b'[', ..] => Some((2, "]]")),
            [b'{', ..] => Some((1, "}")),
            [b'"', ..] if self.is_comment => Some((1, "\"")),
            _ => None,
        }
    }
}

/// Whether `byte` starts a delimiter of [`ProseSplitter::match_opener`], or the `://` of a URL.
fn may_open_span(byte: u8) -> bool {
    matches!(byte, b'`' | b'<' | b']' | b'[' | b'{' | b'"' | b':')
}

/// Removes the indentation, the comment marker and one space.
fn strip_comment_marker(line: &str) -> &str {
    let rest = line.trim_start_matches([' ', '\t']).trim_start_matches(['/', '*', '#', '!', '<', '-', ':']);
    rest.strip_prefix(' ').unwrap_or(rest)
}

fn strip_quote_marker(line: &str) -> &str {
    line.trim_start_matches("> ")
}
