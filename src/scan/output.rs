//! Prints a scan's report.

use gatepost_console::{self as console, Line, Stream, Style};
use gatepost_core::Result;
use gatepost_gates::content::Report;
use gatepost_verdict::{Actor, Exit, Verdict};
use serde::Serialize;

use super::inputs::Selection;
use super::{annotations, sarif};

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Serialize)]
struct ReportWithVerdict<'a> {
    verdict: Verdict,
    #[serde(flatten)]
    report: &'a Report,
}

pub fn print_report(mut report: Report, format: Format, selection: &Selection, actor: Actor) -> Result<Exit> {
    if let Selection::Files { problems, .. } = selection {
        report.evaluation.unknown.extend_from_slice(problems);
    }
    let verdict = report.evaluation.verdict();
    let summary = match selection {
        Selection::Staged { .. } if report.is_empty() => "nothing to scan: no content is staged".to_owned(),
        Selection::Range { .. } | Selection::Received { .. } if report.is_empty() => {
            "nothing to scan: there is no new commit".to_owned()
        }
        _ => report.format_summary(),
    };
    match format {
        Format::Text => {
            let summary =
                Line::new(if Exit::from(verdict) == Exit::Clean { Style::Success } else { Style::Bold }, summary);
            Stream::Stdout.print_lines(report.render_details(actor, Stream::Stdout).into_iter().chain([summary]));
        }
        Format::Github => console::print_unescaped(&format!("{}{summary}\n", annotations::format_annotations(&report))),
        Format::Json => console::print_json(&ReportWithVerdict { verdict, report: &report })?,
        Format::Sarif => console::print_json(&sarif::build_sarif(&report, &summary))?,
    }
    Ok(verdict.into())
}
