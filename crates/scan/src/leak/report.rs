//! Turns matches into redacted findings.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use memchr::memmem;

use super::kind::CredentialKind;
use super::{GITLEAKS_RULE, HOME_PATH, IP_ADDRESS, PRIVATE_WORD};
use crate::line_context;
use crate::position::Locator;

/// One finding in one file.
#[derive(Clone, PartialEq, Eq)]
pub struct Leak {
    /// The id of a [`CredentialKind`], or one of this module's constants.
    pub rule: &'static str,
    /// The rule id to compute the fingerprint from. It differs from `rule` for a value that version 0.2.0 reported
    /// under a less specific id, so that committed exceptions still apply.
    pub fingerprint_rule: &'static str,
    /// 1-based. Lines end at `\n`.
    pub line: u32,
    /// Later than `line` for a value that spans lines.
    pub last_line: u32,
    /// 1-based, in characters.
    pub column: u32,
    /// The bytes of the text that hold the value.
    pub range: Range<usize>,
    /// One line of ASCII. It reveals at most the value's length and its kind's public prefix.
    pub message: String,
    /// The value itself, for fingerprints. Never show it.
    pub secret: String,
    /// Whether the first or the last line has a `gitleaks:allow` comment.
    pub waived_inline: bool,
}

impl fmt::Debug for Leak {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Leak")
            .field("rule", &self.rule)
            .field("line", &self.line)
            .field("last_line", &self.last_line)
            .field("column", &self.column)
            .field("message", &self.message)
            .field("waived_inline", &self.waived_inline)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Kind(&'static CredentialKind),
    /// A rule of the `.gitleaks.toml`, by its id.
    Gitleaks(&'a str),
    HomePath,
    PrivateWord,
    Address,
}

/// A match that has no line number yet.
pub(super) struct Candidate<'a> {
    pub source: Source<'a>,
    pub range: Range<usize>,
    /// The value, where it differs from the text in `range`.
    pub normalized: Option<String>,
    /// The part of the value that every key of its kind has.
    pub public_prefix: &'static str,
    pub is_encoded: bool,
    /// Whether the match is suppressed in tests and examples, where such values are intentional.
    pub is_allowed_in_fixtures: bool,
    /// Whether the matcher is one of version 0.2.0. Users have committed the fingerprints of its findings.
    pub has_precedence: bool,
    /// The id of the kind that matched with precedence, if `source` is a more specific one.
    pub fingerprint_rule: Option<&'static str>,
}

impl<'a> Candidate<'a> {
    pub fn new(source: Source<'a>, range: Range<usize>) -> Self {
        Self {
            source,
            range,
            normalized: None,
            public_prefix: "",
            is_encoded: false,
            is_allowed_in_fixtures: false,
            has_precedence: true,
            fingerprint_rule: None,
        }
    }

    pub fn secret<'t>(&'t self, text: &'t str) -> &'t str {
        self.normalized.as_deref().unwrap_or(&text[self.range.clone()])
    }

    fn format_rule_and_message(&self, secret: &str) -> (&'static str, String) {
        let length = secret.chars().count();
        match self.source {
            Source::Kind(kind) => {
                let prefix = self.public_prefix;
                let ellipsis = if prefix.is_empty() { "" } else { "..., " };
                let encoding_note = if self.is_encoded { ", under base64" } else { "" };
                (kind.id(), format!("{} ({prefix}{ellipsis}{length} characters{encoding_note})", kind.title()))
            }
            Source::Gitleaks(id) => {
                let id: String = id.escape_default().take(80).collect();
                let match_description =
                    if self.range.is_empty() { "this path".into() } else { format!("{length} characters") };
                (GITLEAKS_RULE, format!("matches rule \"{id}\" of .gitleaks.toml ({match_description})"))
            }
            Source::HomePath => (HOME_PATH, "the path of your home directory".into()),
            Source::PrivateWord => (PRIVATE_WORD, "a word from your private list".into()),
            Source::Address => (IP_ADDRESS, "a routable IP address".into()),
        }
    }
}

/// Of the candidates that start at one offset, the longest comes first.
pub(super) fn sort_by_position(candidates: &mut [Candidate]) {
    candidates.sort_by_key(|candidate| (candidate.range.start, Reverse(candidate.range.end)));
}

pub(super) fn emit_findings(text: &str, mut candidates: Vec<Candidate>, on_finding: &mut dyn FnMut(Leak)) {
    sort_by_position(&mut candidates);
    let mut locator = Locator::ignoring_nul(text);
    let (mut first_lines, mut last_lines) = (InlineWaiverCache::default(), InlineWaiverCache::default());
    for candidate in candidates {
        let Range { start, end } = candidate.range;
        let (line, column) = locator.locate(start);
        let newline_count = text[start..end].trim_end().matches('\n').count();
        let secret = candidate.secret(text).to_owned();
        let (rule, message) = candidate.format_rule_and_message(&secret);
        let last_line = line.saturating_add(u32::try_from(newline_count).unwrap_or(u32::MAX));
        let waived_inline = first_lines.is_line_waived(text, start)
            || (newline_count > 0 && last_lines.is_line_waived(text, start + text[start..end].trim_end().len()));
        let fingerprint_rule = candidate.fingerprint_rule.unwrap_or(rule);
        let range = start..end;
        on_finding(Leak { rule, fingerprint_rule, line, last_line, column, range, message, secret, waived_inline });
    }
}

/// Caches the result for the last line, so that a line with many findings is searched once.
#[derive(Default)]
struct InlineWaiverCache {
    line: Range<usize>,
    is_waived: bool,
}

impl InlineWaiverCache {
    fn is_line_waived(&mut self, text: &str, offset: usize) -> bool {
        if !self.line.contains(&offset) {
            self.line = line_context::find_line_range(text, offset);
            self.is_waived = memmem::find(text[self.line.clone()].as_bytes(), b"gitleaks:allow").is_some();
        }
        self.is_waived
    }
}
