//! A report as SARIF 2.1.0. Allowed findings are left out: GitHub ignores `suppressions` and would open an alert.

use std::collections::BTreeSet;

use gatepost_core::VERSION;
use gatepost_gates::content::Report;
use gatepost_verdict::{FindingLocation, Fingerprint, RuleId, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

const PATH_ESCAPE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn build_sarif(report: &Report, summary: &str) -> Value {
    let (findings, unknown) = (&report.evaluation.findings, &report.evaluation.unknown);
    let finding_results = findings.iter().map(|finding| {
        let level = if finding.severity == Severity::Note { "note" } else { "error" };
        build_result(finding.rule, level, &finding.location, &finding.format_message(), finding.fingerprint)
    });
    let rules: BTreeSet<_> = findings.iter().map(|finding| finding.rule).collect();
    let build_notification = |level, text: String| json!({ "level": level, "message": build_message(&text) });
    let unused = report
        .unused_exceptions
        .iter()
        .map(|exception| build_notification("warning", format!("{exception}: this exception is unused")));
    let notifications: Vec<_> = unknown
        .iter()
        .map(|error| build_notification("error", error.to_string()))
        .chain(unused)
        .chain([build_notification("note", summary.to_owned())])
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "gatepost", "version": VERSION, "rules": Value::from_iter(rules.iter().map(|id| json!({ "id": id }))) } },
            "invocations": [{ "executionSuccessful": unknown.is_empty(), "toolExecutionNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(finding_results),
        }],
    })
}

/// In a SARIF message a brace opens a placeholder, and a bracket a link.
fn build_message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]") })
}

fn build_result(
    rule: RuleId,
    level: &str,
    finding_location: &FindingLocation,
    text: &str,
    fingerprint: Option<Fingerprint>,
) -> Value {
    let mut location = json!({ "artifactLocation": { "uri": percent_encode(finding_location.path.as_bytes(), PATH_ESCAPE_SET).to_string() } });
    if let Some(line) = finding_location.line {
        location["region"] = json!({ "startLine": line, "startColumn": finding_location.column.unwrap_or(1) });
    }
    let fingerprints = Value::from_iter(fingerprint.map(|fingerprint| ("gatepost/v1", fingerprint.to_string())));
    json!({ "ruleId": rule, "level": level, "message": build_message(text), "locations": [{ "physicalLocation": location }], "partialFingerprints": fingerprints })
}
