//! Matches rules in the policy's format against commands and reads. The `rule` and `system` gates and the doctor share it.

mod reads;
mod target;

use gatepost_core::{Error, text};
use gatepost_policy::{CommandPattern, PolicyRule, RuleTarget};
use gatepost_shell::Command;
use gatepost_verdict::RuleId;
pub use reads::{MatchingReads, list_matching_reads};
pub use target::VariableLookup;
use target::{TargetKind, classify_target};

use crate::output::PendingFinding;

const MAX_MESSAGE_CHARS: usize = 500;
const MAX_PATTERN_CHARS: usize = 120;

/// Returns the pattern by which `rule` matches `command`. `get_variable` reads the inherited environment.
pub fn match_command<'r>(
    rule: &'r PolicyRule,
    command: &Command,
    get_variable: VariableLookup,
) -> Option<&'r CommandPattern> {
    let pattern = find_pattern(rule, command)?;
    let mut texts = command.arguments.iter().chain([&command.input]);
    let has_text = rule.text.as_ref().is_none_or(|regex| texts.any(|text| regex.find(text).is_some()));
    let classify = || classify_target(command, rule, get_variable);
    let is_match = has_text
        && match rule.target.unwrap_or_default() {
            RuleTarget::Any => true,
            RuleTarget::Persistent => classify() != TargetKind::Disposable,
            RuleTarget::Remote => classify() == TargetKind::Remote,
        };
    is_match.then_some(pattern)
}

/// Like [`match_command`], without the rule's `text` and `target`.
fn find_pattern<'r>(rule: &'r PolicyRule, command: &Command) -> Option<&'r CommandPattern> {
    let Command { program, arguments, script, .. } = command;
    let pattern = rule.command.as_ref()?.0.iter().find(|pattern| pattern.matches(program, arguments))?;
    let is_exempt = (script.is_some() && rule.in_scripts == Some(false))
        || rule.unless.iter().any(|exception| pattern.is_exempted_by(exception, arguments));
    (!is_exempt).then_some(pattern)
}

/// Returns an error if the `text` of `rule` applies to `command`, but only a part of the command's input is known.
pub(crate) fn find_input_error(rule: &PolicyRule, command: &Command) -> Option<Error> {
    (command.is_input_truncated && rule.text.is_some() && find_pattern(rule, command).is_some()).then(|| {
        let (program, byte_count) = (text::quote_name(&command.program), command.input.len());
        Error::limit_exceeded(format!("the input of {program} after its first {byte_count} bytes"))
    })
}

/// Returns the finding for `command` if `rule` matches it. `build_id` is called only then.
pub(crate) fn check_command(
    rule: &PolicyRule,
    command: &Command,
    build_id: impl FnOnce() -> RuleId,
) -> Option<PendingFinding> {
    let pattern = match_command(rule, command, &gatepost_core::env::get_string)?;
    let mut reason = format!("matches {}", quote_pattern(pattern.source()));
    reason.extend(command.script.iter().map(|script| format!(" in the script {}", text::quote_name(script))));
    reason += match rule.target.unwrap_or_default() {
        RuleTarget::Any => "",
        RuleTarget::Persistent => ", and the target is not named as local, temporary or for tests",
        RuleTarget::Remote => ", and the target is production or on another host",
    };
    Some(PendingFinding::for_command(build_id(), &command.program, format_message(rule, &reason)))
}

/// The rule's message as one line of printable text, followed by the `reason` for the match.
pub(crate) fn format_message(rule: &PolicyRule, reason: &str) -> String {
    let message = rule.message.as_deref().unwrap_or("a rule in the policy applies");
    let mut characters = message.chars();
    let line: String = characters.by_ref().take(MAX_MESSAGE_CHARS).map(escape_unprintable).collect();
    format!("{line}{} ({reason})", if characters.next().is_some() { "..." } else { "" })
}

/// Keeps the letters and punctuation of every script, and escapes control and invisible characters.
fn escape_unprintable(character: char) -> String {
    let text = character.to_string();
    if gatepost_scan::ascii::is_printable(character) { text } else { text::escape_to_ascii(text) }
}

pub(crate) fn quote_pattern(source: &str) -> String {
    format!("\"{}\"", text::escape_and_truncate(source, MAX_PATTERN_CHARS))
}
