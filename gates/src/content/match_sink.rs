//! Turns the matches in one document into findings: applies exceptions, the policy's mode and the limit per file.

use std::collections::HashSet;

use gatepost_verdict::{Finding, FindingLocation, Fingerprint, Gate, RuleId, Severity};

use super::document::Document;
use super::exceptions::{self, Exceptions, SuppressionSource};
use super::report::Report;

/// The maximum number of findings of one severity that are listed for one file.
const MAX_LISTED_FINDINGS: usize = 200;

/// A match of a rule in a document.
#[derive(Clone, Copy)]
pub(crate) struct RuleMatch<'a> {
    pub rule: RuleId,
    /// The rule that the fingerprint is computed from. Usually `rule`.
    pub fingerprint_rule: RuleId,
    pub severity: Severity,
    pub line: u32,
    pub last_line: u32,
    pub column: u32,
    /// What an exception is keyed by, if not the whole line.
    pub value: Option<&'a str>,
    /// The line has another tool's marker for an exception.
    pub is_waived: bool,
    pub is_suppressible: bool,
    /// The line has changed even if its decoded text has not.
    pub is_changed: bool,
}

impl RuleMatch<'_> {
    pub fn new(rule: RuleId, severity: Severity, line: u32, column: u32) -> Self {
        Self {
            rule,
            fingerprint_rule: rule,
            severity,
            line,
            last_line: line,
            column,
            value: None,
            is_waived: false,
            is_suppressible: true,
            is_changed: false,
        }
    }
}

/// Cached metadata of the most recent line, since a long line may have very many findings.
#[derive(Clone, Copy)]
struct LineMetadata {
    rule: RuleId,
    line: u32,
    fingerprint: Fingerprint,
    is_marked: bool,
}

/// Receives matches one at a time, because a file may have millions and most need no message.
pub(crate) struct MatchSink<'a, 'd> {
    document: &'a Document<'d>,
    exceptions: &'a Exceptions,
    report: Report,
    /// Refusals and notes are counted separately, so that notes cannot use up the limit for refusals.
    listed_counts: [usize; 2],
    last_line_metadata: Option<LineMetadata>,
    /// The marked lines that have a finding.
    used_markers: HashSet<u32>,
}

impl<'a, 'd> MatchSink<'a, 'd> {
    pub fn new(document: &'a Document<'d>, exceptions: &'a Exceptions) -> Self {
        let (report, listed_counts, last_line_metadata, used_markers) = Default::default();
        Self { document, exceptions, report, listed_counts, last_line_metadata, used_markers }
    }

    fn is_new(&self, rule_match: &RuleMatch) -> bool {
        self.document
            .new_lines()
            .is_none_or(|new| (rule_match.line..=rule_match.last_line).any(|line| new.contains(line.saturating_sub(1))))
    }

    fn compute_line_metadata(&self, rule_match: &RuleMatch, last: Option<LineMetadata>) -> LineMetadata {
        let same_line = last.filter(|last| last.line == rule_match.line);
        let fingerprint = match (rule_match.value, same_line.filter(|last| last.rule == rule_match.rule)) {
            (None, Some(last)) => last.fingerprint,
            (value, _) => Fingerprint::from_content(
                rule_match.fingerprint_rule,
                value.unwrap_or_else(|| self.document.get_line(rule_match.line)).as_bytes(),
            ),
        };
        let is_marked = same_line
            .map_or_else(|| exceptions::is_marked(self.document.get_line(rule_match.line)), |last| last.is_marked);
        LineMetadata { rule: rule_match.rule, line: rule_match.line, fingerprint, is_marked }
    }

    /// Whether an inline marker on the line of `rule_match` is honoured. An agent's marker for a leak is not, unless
    /// the exception already existed.
    fn is_marker_trusted(&self, rule_match: &RuleMatch, fingerprint: Fingerprint) -> bool {
        let exceptions = self.exceptions;
        let was_marked = |value: &str| {
            let mut lines = self.document.parent_versions().iter().flat_map(|text| text.lines());
            lines.any(|line| line.contains(value) && (exceptions::is_marked(line) || line.contains("gitleaks:allow")))
        };
        rule_match.rule.gate != Gate::Leak
            || exceptions.trusts_author
            || exceptions.was_accepted(fingerprint)
            || rule_match.value.is_some_and(was_marked)
    }

    /// Records a finding if it is on a new line and has no exception. `describe` returns the message and the suggested
    /// command.
    pub fn report_match(&mut self, rule_match: RuleMatch, describe: impl FnOnce() -> (String, Option<String>)) {
        if !rule_match.is_changed && !self.is_new(&rule_match) {
            return;
        }

        let LineMetadata { fingerprint, is_marked, .. } =
            *self.last_line_metadata.insert(self.compute_line_metadata(&rule_match, self.last_line_metadata));
        let location = || FindingLocation {
            path: self.document.item.display_path.clone(),
            line: Some(rule_match.line),
            column: Some(rule_match.column),
        };
        let is_marked = is_marked || rule_match.is_waived;
        if is_marked {
            self.used_markers.insert(rule_match.line);
        }
        if rule_match.is_suppressible {
            let inline =
                || (is_marked && self.is_marker_trusted(&rule_match, fingerprint)).then_some(SuppressionSource::Inline);
            if let Some(source) = self.exceptions.find_suppression(fingerprint).or_else(inline) {
                return self.report.add_suppressed(rule_match.rule, location(), fingerprint, source);
            }
        }
        let severity =
            self.document.settings.effective_policy.policy.adjust_severity(rule_match.rule.gate, rule_match.severity);
        let listed_count = &mut self.listed_counts[usize::from(severity == Severity::Note)];
        if *listed_count == MAX_LISTED_FINDINGS {
            self.report.unlisted.insert(fingerprint);
            self.report.unlisted_count += 1;
            return;
        }
        *listed_count += 1;
        let (mut message, suggested_command) = describe();
        if is_marked && rule_match.is_suppressible {
            message += "; an exception for a leak counts only if a person adds it";
        }
        let finding = Finding {
            rule: rule_match.rule,
            severity,
            location: location(),
            message,
            suggested_command,
            fingerprint: Some(fingerprint),
        };
        self.report.evaluation.findings.push(finding);
        self.report.unsuppressible_rules.extend((!rule_match.is_suppressible).then_some(rule_match.rule));
    }

    pub fn finish(self, has_all_gates: bool) -> Report {
        let (mut report, used_markers, text) = (self.report, self.used_markers, self.document.text.as_str());
        report.evaluation.findings.sort_by_key(|finding| (finding.location.line, finding.location.column));
        // Only a whole-file scan by every gate can show that a marker is unused.
        if has_all_gates && self.document.scan_cache.scans_whole_files() && exceptions::may_have_markers(text) {
            let unused = (1..)
                .zip(text.lines())
                .filter(|(number, line)| exceptions::is_marked(line) && !used_markers.contains(number));
            report
                .unused_exceptions
                .extend(unused.map(|(number, _): (u32, _)| format!("{}:{number}", self.document.item.display_path)));
        }
        report
    }
}
