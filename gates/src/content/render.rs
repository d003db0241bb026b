//! Renders the findings of a report for `gatepost check` and for git's hooks.

use gatepost_console::{Line, Stream, Style};
use gatepost_core::parallel;
use gatepost_verdict::{Actor, Finding, Gate, Severity};

use super::exceptions::SuppressedFinding;
use super::report::Report;

impl Report {
    /// The exceptions used, the findings, and the commands that `actor` may run next. Source lines are included only
    /// if a person reads `stream`.
    pub fn render_details(&self, actor: Actor, stream: Stream) -> Vec<Line> {
        let allowed = self.suppressed.iter().map(|SuppressedFinding { rule, location, source, .. }| {
            Line::new(Style::Dim, format_args!("{location}: allowed {rule} by {source}"))
        });
        let unused = self
            .unused_exceptions
            .iter()
            .map(|location| Line::new(Style::Bold, location).with_plain(": this exception is unused"));
        // A scan can have thousands of findings, and a pipe needs neither styles nor wrapping.
        let is_for_person = stream.is_for_person();
        let findings = parallel::map_items(&self.evaluation.findings, &(), |(), finding| {
            if is_for_person { self.render_finding(finding, stream) } else { vec![Line::from_finding(finding)] }
        });
        let errors = self
            .evaluation
            .unknown
            .iter()
            .map(|error| Line::new(Style::Warning, "could not check: ").with_line(Line::from_message(error)));
        let commands = self.evaluation.list_suggested_commands();
        let commands = commands.map(|command| Line::new(Style::Bold, "next: ").with(Style::Command, command));
        allowed
            .chain(unused)
            .chain(findings.into_iter().flatten())
            .chain(errors)
            .chain(commands)
            .chain(self.render_allow_hint(actor))
            .collect()
    }

    fn render_finding(&self, finding: &Finding, stream: Stream) -> Vec<Line> {
        let style = if finding.severity == Severity::Note { Style::Warning } else { Style::Error };
        let mut header = Line::from_finding(finding)
            .highlight_commands()
            .highlight(style, finding.rule)
            .highlight(Style::Bold, &finding.location);
        if let Some(fingerprint) = finding.fingerprint {
            header = header.highlight(Style::Dim, format_args!("[{fingerprint}]"));
        }
        let mut lines = header.wrap(stream.get_wrap_width(), 2);
        let excerpt = self.excerpts.get(&(finding.location.clone(), finding.fingerprint));
        lines.extend(excerpt.into_iter().flat_map(|excerpt| excerpt.render(style, stream.get_layout_width())));
        lines.push(Line::default());
        lines
    }

    fn render_allow_hint(&self, actor: Actor) -> Option<Line> {
        let suppressible = self.evaluation.refusals().filter(|it| !self.unsuppressible_rules.contains(&it.rule));
        let fingerprint = suppressible
            .filter_map(|finding| finding.fingerprint)
            .find(|fingerprint| actor == Actor::Person || fingerprint.gate != Gate::Leak)?;
        let command = format!("gatepost allow {fingerprint} --reason \"why\"");
        Some(Line::from_plain("if one is a false positive: ").with(Style::Command, command))
    }
}
