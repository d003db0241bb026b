//! The content rules of gatepost: bytes in, findings out.
//!
//! Decode a file once with [`Text::decode`], then pass it to the scans in [`ascii`], [`conflict`], [`leak`] and
//! [`placeholder`]. This crate does no I/O and does not use git: the caller selects the files and the lines to report.
//!
//! Every built-in scan takes time linear in the size of the file. Languages are recognised by file name and are not
//! parsed, so a rule that depends on strings or comments reports nothing where the syntax is ambiguous.

pub mod ascii;
pub mod conflict;
mod language;
pub mod leak;
mod line_context;
pub mod placeholder;
mod position;
mod regions;
mod text;

pub use text::Text;

/// One finding in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScanFinding<R> {
    pub rule: R,
    /// 1-based. Lines end at `\n`.
    pub line: u32,
    /// 1-based, in characters.
    pub column: u32,
    /// One short line of ASCII.
    pub message: String,
}
