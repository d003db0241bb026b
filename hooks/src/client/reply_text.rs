//! The text of a reply, arranged for how Claude Code displays it. Of a denied command, the person sees only the start of
//! the reason. The client appends its own words to the last line, which therefore is never a command.

use gatepost_coord::consent::RefusalId;
use gatepost_core::text;
use gatepost_verdict::{Evaluation, Finding, Gate, Verdict};

/// `refusal_id` is the id by which a person can allow a denied call.
pub(super) fn format_evaluation(evaluation: &Evaluation, refusal_id: Option<&RefusalId>) -> String {
    let (verdict, mut findings) = (evaluation.verdict(), evaluation.findings.clone());
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule.gate != Gate::Discard));
    let question_count = if verdict == Verdict::Ask { evaluation.refusals().count() } else { 0 };
    let questions: Vec<_> = findings.iter().take(question_count).map(format_question).collect();
    let sorted = Evaluation { findings, unknown: evaluation.unknown.clone() }.to_string();
    let mut lines: Vec<_> =
        questions.into_iter().chain(sorted.lines().skip(question_count).map(str::to_owned)).collect();
    if let Some(id) = refusal_id {
        lines.insert(lines.len().min(1), format_override_hint(evaluation, id));
    }
    if refusal_id.is_some() || evaluation.findings.iter().any(|finding| finding.suggested_command.is_some()) {
        lines.push(get_closing_line(verdict).to_owned());
    }
    format!("gatepost: {}", lines.join("\n"))
}

/// Starts with the message, which says whose work is at stake.
fn format_question(finding: &Finding) -> String {
    format!("{} ({}: {})", finding.format_message(), finding.location, finding.rule)
}

fn format_override_hint(evaluation: &Evaluation, id: &RefusalId) -> String {
    let other_count = evaluation.refusals().skip(1).count();
    let others = (other_count > 0).then(|| format!("{} below. ", text::format_count(other_count, "more finding")));
    format!("{}A person can allow this from another terminal: gatepost allow-once {id}", others.unwrap_or_default())
}

/// The notice that shows the person the override for a denied command.
pub(super) fn format_override_notice(id: &RefusalId) -> String {
    format!("to allow this, run `gatepost allow-once {id}` in another terminal")
}

fn get_closing_line(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Deny => "The action was refused.",
        Verdict::Ask => "Nothing happens without approval.",
        Verdict::Pass | Verdict::Note | Verdict::Unknown => "A note alone stops nothing.",
    }
}
