//! Runs evidence rule tests with real `git commit` and `git push`, using test checks and the scratch signing key.

use gatepost_core::time::Timestamp;
use gatepost_core::{Result, files, record};
use gatepost_evidence::{CheckDefinition, Content, Run, Source, Store};
use gatepost_gates::rule_test::{EvidenceScenario, RuleTest, TestCase};
use gatepost_policy::{self as policy, Before, Policy};
use gatepost_repo::location::Location;
use gatepost_repo::{Repo, parse_id};
use gatepost_verdict::Actor;
use serde_json::json;

use super::{HookResult, ScratchRepository, TestOutcome};

const CHECK_NAME: &str = "self-test";

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let root = &scratch.evidence_test_root;
    scratch.git(root).args(["init", "--quiet", "--bare", "--template=", ".git/remote.git"]).run()?;
    let repo = Repo::open(Location::from_git_dir(root.join(".git"), Some(root.clone()))?)?;
    let mut outcomes = Vec::new();
    for (index, rule_test) in rule_tests.iter().enumerate() {
        if let TestCase::Evidence { violation, negative_control } = &rule_test.test_case {
            outcomes.push(TestOutcome {
                violation: execute_scenario(scratch, &repo, violation, &format!("violation {index}"))?,
                negative_control: execute_scenario(
                    scratch,
                    &repo,
                    negative_control,
                    &format!("negative control {index}"),
                )?,
            });
        }
    }
    Ok(outcomes)
}

/// `unique_text` goes into the content and the command, so that no other scenario's records match.
fn execute_scenario(
    scratch: &ScratchRepository,
    repo: &Repo,
    scenario: &EvidenceScenario,
    unique_text: &str,
) -> Result<HookResult> {
    let (root, run) = (&scratch.evidence_test_root, format!("{} # {unique_text}", scenario.auto.unwrap_or("exit 1")));
    let check =
        json!({"run": run, "before": scenario.before, "auto": scenario.auto.is_some(), "paths": [scenario.paths]});
    let keys = json!({"checks": {CHECK_NAME: check}, "protectedRefs": []}).to_string();
    files::replace_file(&root.join(policy::FILE_NAME), keys.as_bytes())?;
    let stage = |suffix: &str| {
        files::replace_file(&root.join(EvidenceScenario::FILE), format!("{unique_text}{suffix}\n").as_bytes())?;
        scratch.git(root).args(["add", EvidenceScenario::FILE]).run()
    };
    stage(".")?;
    write_records(scratch, repo, scenario, &record::parse_json(keys.as_bytes())?)?;
    if scenario.is_stale {
        stage("!")?;
    }
    let commit =
        || scratch.git(root).env("TMPDIR", scratch.directory.root()).args(["commit", "--quiet", "--message=Test"]);
    if scenario.before == Before::Commit {
        return scratch.run_hooked_command(commit(), Actor::Person);
    }
    commit().arg("--no-verify").run()?;
    scratch.run_hooked_command(
        scratch.git(root).args(["push", "--quiet", ".git/remote.git", "HEAD:refs/heads/self-test"]),
        Actor::Person,
    )
}

fn write_records(scratch: &ScratchRepository, repo: &Repo, scenario: &EvidenceScenario, policy: &Policy) -> Result<()> {
    let tree = parse_id(scratch.git(&scratch.evidence_test_root).arg("write-tree").run()?.trim_ascii())?;
    let store = Store::open_for_user(repo, scratch.directory.home())?;
    let subject = store
        .build_subject(CheckDefinition::find_by_name(policy, CHECK_NAME)?, &Content::from_tree(Source::Staged, tree))?;
    for &outcome in scenario.runs {
        let run = Run {
            outcome,
            started: Timestamp::now(),
            duration_ms: 0,
            exit: None,
            output_hash: String::new(),
            tests: None,
            detail: None,
            worktree: repo.location().worktree_id(),
            site: gatepost_evidence::RunLocation::Worktree,
            actor: Actor::Person,
        };
        store.add_run(&subject, run)?;
    }
    if scenario.is_waived { store.add_waiver(&subject, "self-test").map(drop) } else { Ok(()) }
}
