//! The `ascii` gate checks added lines for characters that are invisible, misleading or break a tool.
//!
//! It fails closed. It does not check binary files, file names or commit messages.

use std::cell::OnceCell;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::lines::LineSet;
use gatepost_core::paths::RepoPath;
use gatepost_policy::{AsciiLevel, EffectivePolicy};
use gatepost_scan::ascii::{self, Level, Rule};
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::content::{Document, MatchSink, RuleMatch};
use crate::gate::{ContentCheck, GateChecks};
use crate::rule_test::{Policies, RuleTest, TestCase};

pub(crate) struct AsciiGate;

impl GateChecks for AsciiGate {
    fn content_check(&self) -> Option<ContentCheck> {
        Some(check_document)
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

fn get_level(effective_policy: &EffectivePolicy, path: &RepoPath) -> AsciiLevel {
    effective_policy.policy.ascii.paths.get(path).copied().unwrap_or(effective_policy.ascii_level())
}

fn to_scan_level(level: AsciiLevel) -> Level {
    match level {
        AsciiLevel::Hazards => Level::Hazards,
        AsciiLevel::Lookalikes => Level::Lookalikes,
        AsciiLevel::Strict => Level::Strict,
    }
}

fn check_document(document: &Document, sink: &mut MatchSink) -> Result<()> {
    let level = get_level(document.settings.effective_policy, document.path());
    let (path, fix_command) = (document.path().as_bytes(), OnceCell::new());
    let build_fix_command = || build_fix_command(document, level);
    report_replaced_bytes(document, sink);
    ascii::scan(path, document.text, to_scan_level(level), &mut |character_finding| {
        // Tests of text handling mix scripts on purpose.
        if character_finding.rule == Rule::MixedScript
            && level != AsciiLevel::Strict
            && gatepost_scan::leak::is_fixture_path(path)
        {
            return;
        }
        let rule_match = RuleMatch::new(
            RuleId::new(Gate::Ascii, character_finding.rule),
            Severity::Deny,
            character_finding.line,
            character_finding.column,
        );
        sink.report_match(rule_match, || {
            (character_finding.format_message(), fix_command.get_or_init(build_fix_command).clone())
        });
    });
    Ok(())
}

/// Reports a file in a legacy encoding that an editor has saved as UTF-8, replacing its non-ASCII bytes with U+FFFD.
fn report_replaced_bytes(document: &Document, sink: &mut MatchSink) {
    let text = document.text.as_str();
    let Some(offset) = text.as_bytes().find("\u{FFFD}") else { return };
    if document.text.is_lossless() && document.had_undecodable_bytes() {
        let line = 1 + text[..offset].matches('\n').count();
        let column = 1 + text[..offset].chars().rev().take_while(|&character| character != '\n').count();
        let rule = RuleId::new(Gate::Ascii, Rule::Mojibake);
        let rule_match =
            RuleMatch { is_changed: true, ..RuleMatch::new(rule, Severity::Deny, line as u32, column as u32) };
        let message = "U+FFFD REPLACEMENT CHARACTER replaces bytes of a legacy encoding; restore the original";
        sink.report_match(rule_match, || (message.to_owned(), None));
    }
}

/// Returns the command that fixes the new lines of `document`, or `None` if they have nothing to replace.
fn build_fix_command(document: &Document, level: AsciiLevel) -> Option<String> {
    let is_new = |line: u32| document.new_lines().is_none_or(|new| new.contains(line.saturating_sub(1)));
    if !ascii::has_replacement(document.path().as_bytes(), document.text, to_scan_level(level), &is_new) {
        return None;
    }
    let selection = document.blob().map(|blob| {
        let lines: Vec<_> = document.text.as_str().lines().collect();
        let all_lines = LineSet::from_iter(std::iter::once(0..lines.len() as u32));
        let has_non_ascii = |&[first, last]: &[u32; 2]| {
            lines.get(first as usize - 1..last as usize).is_some_and(|run| run.iter().any(|line| !line.is_ascii()))
        };
        let format_range =
            |[first, last]: [u32; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
        let ranges: Vec<_> =
            document.new_lines().unwrap_or(&all_lines).ranges().filter(has_non_ascii).map(format_range).collect();
        format!(" --lines {}:{}", blob.to_hex_with_len(12), ranges.join(","))
    });
    let path = document.path_from_cwd().to_shell_word();
    Some(format!("gatepost-ascii --level {level} --fix{} -- {path}", selection.unwrap_or_default()))
}

/// Rewrites the prose and comments on the lines (counted from 1) that `should_fix_line` accepts. Returns `None` if
/// nothing changes.
pub fn fix_content(
    effective_policy: &EffectivePolicy,
    path: &RepoPath,
    bytes: &[u8],
    should_fix_line: &dyn Fn(u32) -> bool,
) -> Option<ascii::FixedContent> {
    ascii::fix_content(path.as_bytes(), bytes, to_scan_level(get_level(effective_policy, path)), should_fix_line)
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let (id, level) = (RuleId::new(Gate::Ascii, rule), policies.person.ascii_level());
    // Each negative control uses the same character legitimately. `strict` allows none, so there it is escaped.
    let (extension, violation, negative_control) = match rule {
        Rule::Invisible => ("txt", "let admin\u{200d}user = 1;", "\u{1f469}\u{200d}\u{1f4bb} at work"),
        Rule::Bidi => ("txt", "if admin { /* \u{202e} } */", "\u{5e9}\u{5dc}\u{5d5}\u{5dd}\u{200f}"),
        Rule::MixedScript => ("txt", "check the p\u{430}ssword", "\u{43f}\u{430}\u{440}\u{43e}\u{43b}\u{44c}"),
        Rule::Mojibake => ("txt", "a caf\u{c3}\u{a9} nearby", "a caf\u{e9} nearby"),
        Rule::ScriptPunctuation => ("ps1", "Get-Item \u{2013}Path x", "Get-Item -Path x"),
        Rule::Lookalike => ("txt", "wait \u{2014} then go", "\u{4f60}\u{597d}\u{2014}\u{2014}\u{4e16}\u{754c}"),
        Rule::NonAscii => ("txt", "na\u{ef}ve", "naive"),
    };
    let negative_control = if level == AsciiLevel::Strict {
        negative_control.escape_default().to_string()
    } else {
        negative_control.to_owned()
    };
    let test_case = if rule.level() <= to_scan_level(level) {
        TestCase::from_file_contents("doctor", id, extension, violation, &negative_control)
    } else {
        TestCase::NotApplicable(format!("the level is {level}"))
    };
    RuleTest { rule: id, actor: Actor::Person, severity: Severity::Deny, test_case }
}
