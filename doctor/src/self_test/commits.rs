//! Runs content rule tests with real `git commit`: one commit has all violations, another all negative controls.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_gates::rule_test::{RuleTest, TestCase, TestFile};
use gatepost_repo::Kind;
use gatepost_verdict::Actor;

use super::{HookResult, ScratchRepository, TestOutcome};

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let mut outcomes: Vec<_> = rule_tests
        .iter()
        .map(|_| TestOutcome { violation: HookResult::default(), negative_control: HookResult::default() })
        .collect();
    for actor in [Actor::Person, Actor::Agent] {
        let batch =
            rule_tests.iter().zip(&mut outcomes).filter_map(|(rule_test, outcome)| match &rule_test.test_case {
                TestCase::Commit { violation, negative_control } if rule_test.actor == actor => {
                    Some((outcome, (violation, negative_control)))
                }
                _ => None,
            });
        let (outcomes, (violations, negative_controls)): (Vec<_>, (Vec<_>, Vec<_>)) = batch.unzip();
        let results = commit_files(scratch, &violations, actor)?.into_iter().zip(commit_files(
            scratch,
            &negative_controls,
            actor,
        )?);
        for (outcome, (violation, negative_control)) in outcomes.into_iter().zip(results) {
            *outcome = TestOutcome { violation, negative_control };
        }
    }
    for (rule_test, outcome) in rule_tests.iter().zip(&mut outcomes) {
        if let TestCase::Message { violation, negative_control } = &rule_test.test_case {
            let commit = |text| {
                scratch.run_hooked_command(
                    scratch.git(&scratch.commit_test_root).args([
                        "commit",
                        "--quiet",
                        "--allow-empty",
                        "--only",
                        "-m",
                        text,
                    ]),
                    rule_test.actor,
                )
            };
            *outcome = TestOutcome { violation: commit(violation)?, negative_control: commit(negative_control)? };
        }
    }
    Ok(outcomes)
}

/// Changes the index entry of `test_file`, which is staged as a regular file, to its `kind`.
fn convert_staged_entry(scratch: &ScratchRepository, test_file: &TestFile) -> Result<()> {
    let (git, path) = (|| scratch.git(&scratch.commit_test_root), &test_file.path);
    let resolve = |revision: &str| git().args(["rev-parse", revision]).run().map(|id| id.trim().as_bstr().to_string());
    let resolve_blob = || resolve(&format!(":{path}"));
    let entries = match test_file.kind {
        Kind::File | Kind::Directory => return Ok(()),
        Kind::Symlink => format!("120000 {}\t{path}\n", resolve_blob()?),
        Kind::Submodule => format!("160000 {}\t{path}\n100644 {}\t.gitmodules\n", resolve("HEAD")?, resolve_blob()?),
    };
    git().args(["update-index", "--add", "--index-info"]).input(entries).run().map(drop)
}

/// Commits `test_files` together, and returns for each a result with the output lines about that file.
fn commit_files(scratch: &ScratchRepository, test_files: &[&TestFile], actor: Actor) -> Result<Vec<HookResult>> {
    if test_files.is_empty() {
        return Ok(Vec::new());
    }
    // Consecutive rule tests may share a file.
    let groups: Vec<_> = test_files.chunk_by(|one, next| one.path == next.path).collect();
    let test_files: &[_] = &groups.iter().map(|group| group[0]).collect::<Vec<_>>();
    let root = &scratch.commit_test_root;
    scratch.stage_files(root, test_files)?;
    test_files.iter().try_for_each(|test_file| convert_staged_entry(scratch, test_file))?;
    let commit_result =
        scratch.run_hooked_command(scratch.git(root).args(["commit", "--quiet", "--message=Test"]), actor)?;

    let lines_for = |test_file: &TestFile| {
        let prefix = format!("{}:", test_file.path);
        commit_result.output.lines().filter(|line| line.starts_with(&prefix)).collect::<Vec<_>>()
    };
    let mentions_any_file = test_files.iter().any(|test_file| !lines_for(test_file).is_empty());
    let result_for = |test_file: &&TestFile| {
        let lines = lines_for(test_file);
        // A refusal that mentions no file applies to every file.
        if !mentions_any_file {
            return commit_result.clone();
        }
        HookResult {
            was_blocked: commit_result.was_blocked && lines.iter().any(|line| !line.contains(": note: ")),
            was_asked: false,
            output: lines.join("\n"),
        }
    };
    Ok(groups.iter().flat_map(|group| std::iter::repeat_n(result_for(&group[0]), group.len())).collect())
}
