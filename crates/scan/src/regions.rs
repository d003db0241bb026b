//! Finds the strings, comments and code samples of a file, without parsing it.

use std::ops::Range;

use crate::language::Language;
use crate::line_context::{self, find_line_range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RegionKind {
    /// None of the others: code, a plain value or prose, according to the language.
    Plain,
    Comment,
    /// A string, with the quote that delimits it.
    Quoted(u8),
    /// A fenced block in prose.
    CodeBlock,
    FrontMatter,
}

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub kind: RegionKind,
    /// Includes the delimiters.
    pub range: Range<usize>,
}

/// A lazy, forward-only cursor over the regions of a text.
pub(crate) struct RegionCursor<'a> {
    text: &'a str,
    language: Language,
    current: Region,
}

impl<'a> RegionCursor<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        Self { text, language, current: Region { kind: RegionKind::Plain, range: 0..0 } }
    }

    /// Returns the region at `offset`, which must not decrease between calls. Plain text may span several regions.
    pub fn advance_to(&mut self, offset: usize) -> &Region {
        while self.current.range.end <= offset && self.current.range.end < self.text.len() {
            let start = self.current.range.end;
            let (kind, end) = match self.language {
                Language::Prose => self.read_prose_region(start),
                _ => self.read_code_region(start),
            };
            self.current = Region { kind, range: start..end };
        }
        &self.current
    }

    fn read_prose_region(&self, start: usize) -> (RegionKind, usize) {
        let mut lines = self.text[start..].split_inclusive('\n');
        let first = lines.next().unwrap_or_default();
        let opener = first.trim_start_matches([' ', '\t', '>']);
        let (kind, fence_char) = match opener.chars().next() {
            Some(fence_char @ ('`' | '~')) => (RegionKind::CodeBlock, fence_char),
            Some('-') if start == 0 && first.trim_end() == "---" => (RegionKind::FrontMatter, '-'),
            _ => return (RegionKind::Plain, start + first.len()),
        };
        let info = opener.trim_start_matches(fence_char);
        let fence = &opener[..opener.len() - info.len()];
        // A long run of tildes underlines a heading in reStructuredText.
        if fence.len() < 3 || info.contains(fence_char) || (fence_char == '~' && fence.len() > 4) {
            return (RegionKind::Plain, start + first.len());
        }
        let mut end = start + first.len();
        for line in lines {
            end += line.len();
            let closer = line.trim_start_matches([' ', '\t', '>']);
            if closer.starts_with(fence) && closer.trim_start_matches(fence_char).trim().is_empty() {
                break;
            }
        }
        (kind, end)
    }

    fn read_code_region(&self, start: usize) -> (RegionKind, usize) {
        if let Some(end) = self.find_comment_end(start) {
            return (RegionKind::Comment, end);
        }
        let bytes = self.text.as_bytes();
        if let Some(end) = self.find_string_end(start) {
            return (RegionKind::Quoted(bytes[start]), end);
        }
        let escapes = bytes[start] == b'\\' && !self.language.is_windows_script();
        let from = bytes.len().min(start + 1 + usize::from(escapes));
        let may_open = |byte: &u8| match byte {
            b'"' | b'\'' | b'`' | b'#' | b'/' | b'-' | b'<' | b'\\' => true,
            b'r' | b'R' | b':' => self.language == Language::Batch,
            _ => false,
        };
        (RegionKind::Plain, bytes[from..].iter().position(may_open).map_or(bytes.len(), |index| from + index))
    }

    fn find_comment_end(&self, start: usize) -> Option<usize> {
        use Language::{Batch, CLike, Config, JavaScriptLike, Markup, PowerShell, PythonLike, Shell, SqlLike};
        let (before, rest) = self.text.as_bytes().split_at(start);
        let starts_word = before.last().is_none_or(u8::is_ascii_whitespace);
        let closer = match (self.language, rest) {
            (CLike | JavaScriptLike, [b'/', b'/', ..]) if !before.ends_with(b":") => "\n",
            (CLike | JavaScriptLike | SqlLike, [b'/', b'*', ..]) => "*/",
            (SqlLike, [b'-', b'-', ..]) => "\n",
            (PowerShell, [b'<', b'#', ..]) => "#>",
            (PythonLike | Shell | PowerShell | Config, [b'#', ..]) if starts_word => "\n",
            (Markup, [b'<', b'!', b'-', b'-', ..]) => "-->",
            (Batch, [b':', b':', ..] | [b'r' | b'R', b'e' | b'E', b'm' | b'M', b' ', ..])
                if line_context::slice_before(self.text, start).trim_matches([' ', '\t', '@']).is_empty() =>
            {
                "\n"
            }
            _ => return None,
        };
        Some(self.find_delimiter_end(closer.as_bytes(), start + 1))
    }

    fn find_string_end(&self, start: usize) -> Option<usize> {
        use Language::{CLike, Config, JavaScriptLike, Markup, PowerShell, PythonLike, Shell, SqlLike, Unknown};
        let (before, rest) = self.text.as_bytes().split_at(start);
        let quote = *rest.first()?;
        let follows_word = before.last().is_some_and(u8::is_ascii_alphanumeric);
        let spans_lines = match (self.language, rest) {
            (CLike | PythonLike | Config, [b'"', b'"', b'"', ..])
            | (PythonLike | Config, [b'\'', b'\'', b'\'', ..]) => {
                return Some(self.find_delimiter_end(&rest[..3], start + 3));
            }
            (CLike, [b'"', ..]) if before.ends_with(b"r#") => return Some(self.find_delimiter_end(b"\"#", start + 1)),
            (CLike, [b'`', ..]) => return Some(self.find_delimiter_end(b"`", start + 1)),
            (CLike, [b'\'', ..]) if !self.is_character_literal(start) => return None,
            (Config | Markup | Unknown, [b'\'', ..]) if follows_word => return None,
            (CLike, [b'"', ..]) | (JavaScriptLike, [b'`', ..]) => true,
            (Shell | PowerShell | SqlLike | Config, [b'"' | b'\'', ..]) => true,
            (_, [b'"' | b'\'', ..]) => false,
            _ => return None,
        };
        let escape = match (self.language, quote) {
            (PowerShell, b'"') => Some(b'`'),
            (Shell | SqlLike | Config, b'\'') | (PowerShell | Language::Batch | Markup, _) => None,
            _ => Some(b'\\'),
        };
        let mut index = 1;
        while let Some(&byte) = rest.get(index) {
            if byte == quote || (byte == b'\n' && !spans_lines) {
                return Some(start + index + 1);
            }
            index += if Some(byte) == escape { 2 } else { 1 };
        }
        Some(self.text.len())
    }

    /// Distinguishes `'x'` and `'\n'` from a lifetime or a digit separator.
    fn is_character_literal(&self, start: usize) -> bool {
        let mut inside = self.text[start + 1..].chars();
        inside.next() == Some('\\') || inside.next() == Some('\'')
    }

    /// Returns the offset after the next `closer`, or the length of the text.
    fn find_delimiter_end(&self, closer: &[u8], from: usize) -> usize {
        if closer == b"\n" {
            return from + find_line_range(&self.text[from..], 0).end;
        }
        memchr::memmem::find(&self.text.as_bytes()[from..], closer)
            .map_or(self.text.len(), |index| from + index + closer.len())
    }
}
