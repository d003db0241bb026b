//! The source line of a finding, as it is shown on a terminal: credentials masked, and a caret under the column.

use std::ops::Range;

use gatepost_console::{Line, Style};

const MASK: &str = "************";
const TAB: &str = "    ";
/// The number of bytes that are kept on each side of the column.
const MAX_CONTEXT_BYTES: usize = 300;
const MAX_MARKED_BYTES: usize = 30;
/// The room for the source line on a terminal that is narrower than this.
const MIN_SOURCE_WIDTH: usize = 30;

#[derive(Debug)]
pub struct Excerpt {
    line_number: u32,
    before: String,
    marked: String,
    after: String,
}

impl Excerpt {
    /// `line` is a range of `text`, and `column` counts its characters from 1. `secrets` are ranges of `text`, sorted
    /// by their start. Returns `None` for a line that is binary.
    pub fn new(
        text: &str,
        line: Range<usize>,
        line_number: u32,
        column: u32,
        secrets: &[Range<usize>],
    ) -> Option<Self> {
        let source = text.get(line.clone())?.trim_end_matches(['\r', '\n']);
        if source.contains('\0') {
            return None;
        }
        let end = line.start + source.len();
        let offset = source.char_indices().nth(column.saturating_sub(1) as usize).map_or(end, |it| line.start + it.0);
        let marked = match secrets.iter().find(|secret| secret.contains(&offset)) {
            Some(secret) => secret.start.max(line.start)..secret.end.min(end),
            None => offset..offset + measure_token(&text[offset..end]),
        };
        let before = text.floor_char_boundary(marked.start.saturating_sub(MAX_CONTEXT_BYTES)).max(line.start);
        let after = text.ceil_char_boundary(marked.end + MAX_CONTEXT_BYTES).min(end);
        let ellipsis_if = |is_cut: bool| if is_cut { "..." } else { "" };
        let mask = |range| mask_secrets(text, range, secrets).replace('\t', TAB);
        Some(Self {
            line_number,
            before: ellipsis_if(before > line.start).to_owned() + &mask(before..marked.start),
            after: mask(marked.end..after) + ellipsis_if(after < end),
            marked: mask(marked),
        })
    }

    /// Returns the source line and the line of carets, cut to `width` around the column.
    pub fn render(&self, style: Style, width: usize) -> [Line; 2] {
        let number = format!("{:>4}", self.line_number);
        let (marked, after) = (Line::new(style, &self.marked), Line::from_plain(&self.after));
        let source_width = width.saturating_sub(number.len() + " | ".len()).max(MIN_SOURCE_WIDTH);
        let context_width = source_width.saturating_sub(marked.width());
        let before =
            Line::from_plain(&self.before).truncate_start(context_width - after.width().min(context_width / 2));
        let carets = Line::default().pad(before.width()).with(style, "^".repeat(marked.width().max(1)));
        let after = after.truncate(context_width - before.width());
        let create_gutter = |label: &str| Line::new(Style::Label, format_args!("{label:>0$} | ", number.len()));
        [
            create_gutter(&number).with_line(before).with_line(marked).with_line(after),
            create_gutter("").with_line(carets),
        ]
    }
}

/// The length in bytes of the ASCII word at the start of `text`, or else of its first character.
fn measure_token(text: &str) -> usize {
    let word = text.bytes().take(MAX_MARKED_BYTES).take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    word.count().max(text.chars().next().map_or(0, char::len_utf8))
}

/// Returns `range` of `text`, with one mask for each run of it that `secrets` cover.
fn mask_secrets(text: &str, range: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut masked, mut position) = (String::new(), range.start);
    for secret in secrets.iter().take_while(|secret| secret.start < range.end) {
        if secret.end > position && position < range.end {
            if secret.start > position || masked.is_empty() {
                masked.extend([text.get(position..secret.start).unwrap_or_default(), MASK]);
            }
            position = secret.end;
        }
    }
    masked + text.get(position..range.end).unwrap_or_default()
}
