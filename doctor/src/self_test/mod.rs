//! Runs every rule's test through the installed binaries, in scratch repositories with this clone's policy.

mod adapters;
mod calls;
mod checkpoints;
mod client;
mod commit_attempts;
mod commits;
mod edits;
mod evidence;
mod pushes;
mod regex_example;
mod rule_examples;
mod scratch_repository;

use std::thread::ScopedJoinHandle;

use gatepost_core::{Error, Result, text};
use gatepost_gates::dispatch::rule_tests::build_all_tests;
use gatepost_gates::rule_test::{Policies, RuleTest, TestCase};
use gatepost_repo::Repo;
use gatepost_verdict::{RuleId, Severity};
use scratch_repository::ScratchRepository;

use crate::hook_config::Installation;
use crate::hook_config::clients::CheckedHookConfig;
use crate::{CheckStatus, Row};

/// A hook's response to one attempt.
#[derive(Debug, Clone, Default)]
struct HookResult {
    was_blocked: bool,
    /// Blocked only until the user approves.
    was_asked: bool,
    /// The hook's output about this attempt.
    output: String,
}

/// The results for a rule test's violation and negative control.
struct TestOutcome {
    violation: HookResult,
    negative_control: HookResult,
}

/// Runs the rule tests of one `TestCase` variant, and returns their outcomes in order.
type TestRunner = fn(&ScratchRepository, &[&RuleTest]) -> Result<Vec<TestOutcome>>;

pub(crate) fn run_self_tests(repo: &Repo, installation: &Installation) -> Result<Vec<Row>> {
    let scratch = ScratchRepository::new(repo, installation)?;
    let rule_tests = build_all_tests(&Policies {
        person: &installation.user_policy,
        agent: &installation.agent_policy,
        trunk: &scratch.trunk,
        home_directory: &scratch.directory.home().to_string_lossy(),
    });
    let select_tests = |is_kind: fn(&TestCase) -> bool| {
        rule_tests.iter().filter(|rule_test| is_kind(&rule_test.test_case)).collect::<Vec<_>>()
    };
    let is_main_config = |checked: &&CheckedHookConfig| {
        (checked.hook_config.client, checked.hook_config.scope)
            == (scratch.hook_config.client, scratch.hook_config.scope)
    };
    let (main, additional): (Vec<_>, Vec<_>) = installation.clients.iter().partition(is_main_config);
    let is_client_intact = installation.is_gate_intact && main.iter().all(|checked| checked.is_intact);
    let entry_point = if main.is_empty() { "the installed gate" } else { "the hook command" };
    let batches: [(_, TestRunner, _, _); 6] = [
        (
            select_tests(|test_case| matches!(test_case, TestCase::Evidence { .. })),
            evidence::run_tests,
            installation.are_git_hooks_intact,
            "git",
        ),
        (
            select_tests(|test_case| matches!(test_case, TestCase::CommitAttempts { .. })),
            commit_attempts::run_tests,
            installation.are_git_hooks_intact,
            "git commit",
        ),
        (
            select_tests(|test_case| matches!(test_case, TestCase::Commit { .. } | TestCase::Message { .. })),
            commits::run_tests,
            installation.are_git_hooks_intact,
            "git commit",
        ),
        (
            select_tests(|test_case| matches!(test_case, TestCase::Push { .. })),
            pushes::run_tests,
            installation.are_git_hooks_intact,
            "git push",
        ),
        (
            select_tests(|test_case| matches!(test_case, TestCase::Edit { .. })),
            edits::run_tests,
            is_client_intact,
            entry_point,
        ),
        (
            select_tests(|test_case| matches!(test_case, TestCase::Calls { .. })),
            calls::run_tests,
            is_client_intact && installation.are_git_hooks_intact,
            entry_point,
        ),
    ];
    let (mut rows, example_rows, checkpoint_row) = std::thread::scope(|scope| -> Result<_> {
        let [handles @ .., calls_handle] = batches.each_ref().map(|(rule_tests, run_tests, is_intact, entry_point)| {
            let scratch = &scratch;
            scope.spawn(move || {
                let outcomes = (*is_intact && !rule_tests.is_empty()).then(|| run_tests(scratch, rule_tests));
                let row = |(index, rule_test): (usize, &&RuleTest)| match &outcomes {
                    None => Row::not_run(rule_test.title()),
                    Some(Err(error)) => Row::unknown(rule_test.title(), error),
                    Some(Ok(outcomes)) => build_row(rule_test, &outcomes[index], entry_point),
                };
                rule_tests.iter().enumerate().map(row).collect::<Vec<_>>()
            })
        });
        let get_rows =
            |handle: ScopedJoinHandle<Vec<Row>>| handle.join().map_err(|_| Error::new("a self-test thread panicked"));
        let mut rows = handles.into_iter().map(get_rows).collect::<Result<Vec<_>>>()?.concat();
        // The calls take longest, and leave a core free for these tests.
        let example_rows = rule_examples::run_tests(repo, installation, scratch.directory.root())?;
        let checkpoint_row =
            if is_client_intact { checkpoints::run_test(&scratch) } else { Row::not_run(checkpoints::TITLE) };
        rows.extend(get_rows(calls_handle)?);
        Ok((rows, example_rows, checkpoint_row))
    })?;
    for rule_test in &rule_tests {
        if let TestCase::NotApplicable(reason) = &rule_test.test_case {
            rows.push(Row::new(rule_test.title(), CheckStatus::NotApplicable, reason));
        }
    }
    rows.sort_by_cached_key(|row| rule_tests.iter().position(|rule_test| rule_test.title() == row.check));
    example_rows.into_iter().for_each(|row| rule_examples::merge_row(&mut rows, row));
    rows.push(checkpoint_row);
    rows.extend(additional.into_iter().map(|checked| adapters::run_adapter_tests(&scratch, installation, checked)));
    Ok(rows)
}

/// Blocking is not sufficient: the hook must also name `rule` and allow the negative control.
fn find_failures(
    rule: RuleId,
    severity: Severity,
    TestOutcome { violation, negative_control }: &TestOutcome,
) -> Vec<String> {
    let is_note = severity == Severity::Note;
    let expected_label = format!(": {}{rule}: ", if is_note { "note: " } else { "" });
    let question_label = format!(": {rule})");
    let quote = |result: &HookResult| text::escape_and_truncate(result.output.trim().replace('\n', " "), 200);
    let mut failures = Vec::new();
    if violation.was_blocked == is_note {
        failures.push(if is_note {
            format!("refused what only needs a note: {}", quote(violation))
        } else {
            "the planted violation passed".to_owned()
        });
    } else if !violation.output.contains(&expected_label) && !violation.output.contains(&question_label) {
        failures.push(format!("the planted violation was not reported by this rule: {}", quote(violation)));
    }
    if violation.was_blocked && violation.was_asked != (severity == Severity::Ask) {
        failures.push(format!(
            "the planted violation was {}",
            if violation.was_asked { "only asked about" } else { "refused without asking" }
        ));
    }
    if negative_control.was_blocked {
        failures.push(format!("the negative control was refused: {}", quote(negative_control)));
    } else if negative_control.output.contains(&format!("{rule}: ")) {
        failures.push(format!("the negative control was reported: {}", quote(negative_control)));
    }
    failures
}

fn build_row(rule_test: &RuleTest, outcome: &TestOutcome, entry_point: &str) -> Row {
    Row::from_problems(
        rule_test.title(),
        Ok(find_failures(rule_test.rule, rule_test.severity, outcome)),
        format!(
            "{} through {entry_point}; negative control passed",
            match rule_test.severity {
                Severity::Note => "noted",
                Severity::Ask => "asked",
                Severity::Deny => "refused",
            }
        ),
    )
}
