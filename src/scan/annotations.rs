//! Formats a report as GitHub Actions workflow commands.

use gatepost_core::paths::RepoPath;
use gatepost_core::text;
use gatepost_gates::content::Report;
use gatepost_verdict::{FindingLocation, Severity};

pub fn format_annotations(report: &Report) -> String {
    let findings = report.evaluation.findings.iter().map(|finding| {
        let level = if finding.severity == Severity::Note { "notice" } else { "error" };
        format_command(level, Some(&finding.location), &finding.rule.to_string(), &finding.format_message())
    });
    let allowed = report.suppressed.iter().map(|suppressed| {
        format_command(
            "notice",
            Some(&suppressed.location),
            &suppressed.rule.to_string(),
            &format!("allowed by {}", suppressed.source),
        )
    });
    let unused =
        report.unused_exceptions.iter().map(|location| format_command("warning", None, "unused exception", location));
    let unknown = report
        .evaluation
        .unknown
        .iter()
        .map(|error| format_command("error", None, "could not check", &error.to_string()));
    findings.chain(allowed).chain(unused).chain(unknown).collect()
}

/// The runner would read an unescaped `%`, `,` or `:` in a file's name as part of the command.
fn format_command(level: &str, location: Option<&FindingLocation>, title: &str, message: &str) -> String {
    let mut properties = Vec::new();
    if let Some(location) = location {
        properties.push(format!("file={}", encode_path(&location.path)));
        properties.extend(location.line.map(|line| format!("line={line}")));
        properties.extend(location.column.map(|column| format!("col={column}")));
    }
    properties.push(format!("title={}", escape_property(title)));
    format!("::{level} {}::{}\n", properties.join(","), escape_data(&escape_unprintable(message)))
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// GitHub matches the path against the repository's, so it stays UTF-8.
fn encode_path(path: &RepoPath) -> String {
    escape_unprintable(&escape_property(&String::from_utf8_lossy(path.as_bytes())))
}

/// Escapes `text` only if it has a control character or a direction override.
fn escape_unprintable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(is_unsafe) { text::escape_to_ascii(text) } else { text.to_owned() }
}
