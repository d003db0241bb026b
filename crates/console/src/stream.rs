//! Prints styled lines. A stream that is not a terminal gets plain text, unless colour is forced.

use std::io::{IsTerminal, Write};
use std::sync::atomic::Ordering;

use anstream::AutoStream;
pub use anstream::ColorChoice;

use crate::Line;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Stdout => std::io::stdout().is_terminal(),
            Self::Stderr => std::io::stderr().is_terminal(),
        }
    }

    /// Whether a person reads the stream: it is a terminal, or colour is forced, as for a pager.
    pub fn is_for_person(self) -> bool {
        self.is_terminal() || ColorChoice::global() == ColorChoice::Always
    }

    /// The number of columns and rows, if the stream is a terminal that reports them.
    pub fn get_size(self) -> Option<(usize, usize)> {
        let (columns, rows) = match self {
            Self::Stdout => terminal_size::terminal_size_of(std::io::stdout()),
            Self::Stderr => terminal_size::terminal_size_of(std::io::stderr()),
        }?;
        Some((columns.0.into(), rows.0.into()))
    }

    /// The width to lay out a table for.
    pub fn get_layout_width(self) -> usize {
        self.get_size().map_or(80, |(columns, _)| columns)
    }

    /// The width to wrap messages at. A pipe has none, so that each message is one line for `grep`.
    pub fn get_wrap_width(self) -> usize {
        self.get_size().map_or(usize::MAX, |(columns, _)| columns)
    }

    /// On a terminal, `anstream` applies `NO_COLOR`, `CLICOLOR` and `TERM`.
    pub(crate) fn get_color_choice(self) -> ColorChoice {
        match self {
            _ if !self.is_for_person() => ColorChoice::Never,
            Self::Stdout => AutoStream::choice(&std::io::stdout()),
            Self::Stderr => AutoStream::choice(&std::io::stderr()),
        }
    }

    pub fn print_lines(self, lines: impl IntoIterator<Item = Line>) {
        // `anstream` would strip the styles with one write for each line, so it gets none to strip.
        let (format_line, choice): (fn(&Line) -> String, _) = match self.get_color_choice() {
            ColorChoice::Never => (Line::to_plain, ColorChoice::AlwaysAnsi),
            choice => (Line::to_ansi, choice),
        };
        let output: String = lines.into_iter().map(|line| format_line(&line) + "\n").collect();
        match self {
            Self::Stdout => {
                let result = AutoStream::new(std::io::stdout().lock(), choice).write_all(output.as_bytes());
                crate::IS_STDOUT_OPEN.fetch_and(result.is_ok(), Ordering::Relaxed);
            }
            Self::Stderr => _ = AutoStream::new(std::io::stderr().lock(), choice).write_all(output.as_bytes()),
        }
    }
}
