//! One line of styled text. Text is escaped when it is added, so a line holds only printable ASCII,
//! apart from the message of a team's rule.

use std::fmt::{self, Display, Write as _};

use anstyle::AnsiColor;
use gatepost_core::text;
use gatepost_verdict::{Finding, Gate};

const ELLIPSIS: &str = "...";

/// The role of a piece of text. The colours are the terminal's own, so they suit light and dark themes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Success,
    Warning,
    Error,
    /// A command to type. [`Line::wrap`] does not split it.
    Command,
    /// The name of a worktree, a section or a call.
    Label,
    Added,
    Removed,
    Selected,
}

impl Style {
    fn to_ansi(self) -> anstyle::Style {
        let plain = anstyle::Style::new();
        match self {
            Self::Plain => plain,
            Self::Bold => plain.bold(),
            Self::Dim => plain.dimmed(),
            Self::Success | Self::Added => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Error => AnsiColor::Red.on_default().bold(),
            Self::Command => AnsiColor::Cyan.on_default(),
            Self::Label => AnsiColor::Blue.on_default().bold(),
            Self::Removed => AnsiColor::Red.on_default(),
            Self::Selected => plain.invert(),
        }
    }
}

/// `Display` gives the text without styles.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line {
    cells: Vec<(u8, Style)>,
}

impl Line {
    pub fn new(style: Style, text: impl Display) -> Self {
        Self::default().with(style, text)
    }

    pub fn from_plain(text: impl Display) -> Self {
        Self::new(Style::Plain, text)
    }

    /// Styles each part of `text` between two backticks as a command.
    pub fn from_message(text: impl Display) -> Self {
        Self::from_plain(text).highlight_commands()
    }

    /// The message of a team's rule keeps its script. The gate has escaped its invisible characters.
    pub fn from_finding(finding: &Finding) -> Self {
        let text = finding.to_string();
        if finding.rule.gate != Gate::Rule || text.contains(char::is_control) {
            return Self::from_plain(text);
        }
        Self { cells: text.bytes().map(|byte| (byte, Style::Plain)).collect() }
    }

    /// Styles each part between two backticks as a command.
    #[must_use]
    pub fn highlight_commands(mut self) -> Self {
        let backtick_indices: Vec<_> = (0..self.width()).filter(|&index| self.cells[index].0 == b'`').collect();
        for &[start, end] in backtick_indices.as_chunks().0 {
            self.cells[start..=end].iter_mut().for_each(|cell| cell.1 = Style::Command);
        }
        self
    }

    /// Styles one line of a unified diff.
    pub fn from_diff(text: &str) -> Self {
        let style = match text.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => Style::Bold,
            [b'+', ..] => Style::Added,
            [b'-', ..] => Style::Removed,
            [b'@', ..] => Style::Label,
            _ => Style::Plain,
        };
        Self::new(style, text)
    }

    #[must_use]
    pub fn with(mut self, style: Style, text: impl Display) -> Self {
        self.cells.extend(text::escape_to_ascii(text.to_string()).bytes().map(|byte| (byte, style)));
        self
    }

    #[must_use]
    pub fn with_plain(self, text: impl Display) -> Self {
        self.with(Style::Plain, text)
    }

    #[must_use]
    pub fn with_line(mut self, other: Self) -> Self {
        self.cells.extend(other.cells);
        self
    }

    /// Applies `style` to the first occurrence of `part`.
    #[must_use]
    pub fn highlight(mut self, style: Style, part: impl Display) -> Self {
        let part = text::escape_to_ascii(part.to_string());
        if let Some(start) = self.to_plain().find(&part) {
            self.cells[start..start + part.len()].iter_mut().for_each(|cell| cell.1 = style);
        }
        self
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    #[must_use]
    pub fn pad(mut self, width: usize) -> Self {
        self.cells.resize(self.width().max(width), (b' ', Style::Plain));
        self
    }

    #[must_use]
    pub fn trim_end(mut self) -> Self {
        while self.cells.pop_if(|cell| cell.0 == b' ').is_some() {}
        self
    }

    /// Replaces the end of a line that is longer than `width` with an ellipsis.
    #[must_use]
    pub fn truncate(mut self, width: usize) -> Self {
        if self.width() > width {
            self.cells.truncate(width.saturating_sub(ELLIPSIS.len()));
            let style = self.cells.last().map_or(Style::Plain, |cell| cell.1);
            self = self.with(style, ELLIPSIS);
            self.cells.truncate(width);
        }
        self
    }

    /// Like [`Self::truncate`], but removes the start of the line.
    #[must_use]
    pub fn truncate_start(mut self, width: usize) -> Self {
        self.cells.reverse();
        self = self.truncate(width);
        self.cells.reverse();
        self
    }

    /// Breaks the line at spaces, and indents each later line by `indent`. A word or a command that is longer than
    /// `width` stays whole, so that it can be copied.
    pub fn wrap(self, width: usize, indent: usize) -> Vec<Self> {
        let (mut lines, mut current) = (Vec::new(), Self::default());
        for word in self.cells.split_inclusive(|&(byte, style)| byte == b' ' && style != Style::Command) {
            let word_width = word.len() - usize::from(word.last().is_some_and(|cell| cell.0 == b' '));
            if current.width() > indent && current.width() + word_width > width {
                lines.push(std::mem::replace(&mut current, Self::default().pad(indent)).trim_end());
            }
            current.cells.extend(word);
        }
        lines.push(current);
        lines
    }

    pub(crate) fn to_plain(&self) -> String {
        decode_cells(&self.cells)
    }

    pub(crate) fn to_ansi(&self) -> String {
        let mut output = String::new();
        for run in self.cells.chunk_by(|left, right| left.1 == right.1) {
            let (style, text) = (run[0].1.to_ansi(), decode_cells(run));
            let _ = write!(output, "{style}{text}{style:#}");
        }
        output
    }
}

fn decode_cells(cells: &[(u8, Style)]) -> String {
    String::from_utf8_lossy_owned(cells.iter().map(|cell| cell.0).collect())
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_plain())
    }
}
