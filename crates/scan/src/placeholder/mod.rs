//! Finds work that was left unfinished: temporary markers, omission notes, untracked markers and unfilled fields.

mod elision;
mod fields;
mod mention;
mod spec;
mod table;
mod temporary;
mod tracking;
mod untracked;

use std::borrow::Cow;

use crate::language::Language;
use crate::position::Locator;
use crate::{ScanFinding, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    /// A marker on something that was never meant to be committed.
    Temporary,
    /// A comment that replaces omitted code.
    Elision,
    /// A `TODO`, `FIXME`, `XXX` or `TBD` that names no issue, URL or open question.
    Untracked,
    /// A `{{FIELD}}` outside a template.
    UnfilledField,
    /// In a specification, an open question without an id.
    SpecOpenQuestion,
    /// In a specification, a row of decisions or questions that lacks a required cell.
    SpecMissingCell,
    /// In a specification, a `TBD` without a note and an open question that exists.
    SpecTbd,
}

/// What the policy and the repository say about one file.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The policy's own temporary markers, matched literally.
    pub markers: &'a [String],
    pub is_spec: bool,
    /// Whether the policy lists this file as a template. Templates are also recognised by file and directory name.
    pub is_template: bool,
    /// Whether the previous version of the file [`uses_fields`]. Called lazily, at most once.
    pub had_fields: &'a dyn Fn() -> bool,
    /// Whether another specification defines this id, such as `OQ-3`. Called at most once per id.
    pub question_exists: &'a dyn Fn(&str) -> bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { markers: &[], is_spec: false, is_template: false, had_fields: &|| false, question_exists: &|_| false }
    }
}

/// The file that the rules read.
struct Source<'a> {
    path: &'a [u8],
    text: &'a str,
    language: Language,
}

impl Source<'_> {
    fn find_occurrences<'s>(&'s self, needle: &'s str) -> impl Iterator<Item = usize> + 's {
        memchr::memmem::find_iter(self.text.as_bytes(), needle.as_bytes())
    }
}

/// A finding whose byte offset is not yet converted to a line and column.
struct OffsetFinding {
    offset: usize,
    rule: Rule,
    message: Cow<'static, str>,
}

impl OffsetFinding {
    fn new(offset: usize, rule: Rule, message: impl Into<Cow<'static, str>>) -> Self {
        Self { offset, rule, message: message.into() }
    }
}

/// Reports the placeholders in `text`, in order of position.
pub fn scan(path: &[u8], text: &Text, options: &Options, on_finding: &mut dyn FnMut(ScanFinding<Rule>)) {
    let text = text.as_str();
    let source = Source { path, text, language: Language::detect(path, text) };
    let mut findings = Vec::new();
    temporary::find_temporary_markers(&source, options.markers, &mut findings);
    elision::find_elisions(&source, &mut findings);
    untracked::find_untracked_markers(&source, options.is_spec, &mut findings);
    fields::find_unfilled_fields(&source, options, &mut findings);
    if options.is_spec {
        spec::check_specification(text, options.question_exists, &mut findings);
    }
    // The sort is stable, so of two findings at one offset, the more severe (added first) is retained.
    findings.sort_by_key(|finding| finding.offset);
    findings.dedup_by_key(|finding| finding.offset);
    let mut locator = Locator::new(text);
    for OffsetFinding { offset, rule, message } in findings {
        let (line, column) = locator.locate(offset);
        on_finding(ScanFinding { rule, line, column, message: message.into_owned() });
    }
}

/// Whether `text` has any `{{FIELD}}`.
pub fn uses_fields(text: &Text) -> bool {
    fields::find_field_ranges(text.as_str()).next().is_some()
}

/// The ids of the open questions that a specification defines, sorted, each once.
pub fn list_question_ids(text: &Text) -> Vec<String> {
    spec::find_defined_questions(text.as_str()).into_iter().map(str::to_owned).collect()
}

/// Truncates `text` to 40 characters and replaces all but printable ASCII with `?`, for use in a message.
fn format_excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    let mut excerpt: String =
        text.chars().take(MAX_CHARS).map(|c| if matches!(c, ' '..='~') { c } else { '?' }).collect();
    if text.chars().nth(MAX_CHARS).is_some() {
        excerpt.push_str("...");
    }
    excerpt
}
