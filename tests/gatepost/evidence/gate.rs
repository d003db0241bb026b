//! The gate at commit and push, and waivers.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::{Value, json};

use super::{COUNTING_COMMAND, count_runs, read_home_file, set_check_option};
use crate::create_repo_with_policy;

const MISSING: &str = "evidence/missing";

fn create_repo_requiring_check(check: Value) -> Checkout {
    create_repo_with_policy(&json!({"checks": {"test": check}}).to_string())
}

/// Three checks are required before a commit, and each has passed once.
fn create_repo_with_passed_checks() -> Checkout {
    let check = |paths: &str| json!({"run": COUNTING_COMMAND, "before": "commit", "paths": [paths]});
    let checks = json!({"a": check("a.txt"), "b": check("b.txt"), "both": check("*.txt"), "idle": {"run": "false"}});
    let repo = create_repo_with_policy(&json!({"checks": checks}).to_string());
    repo.sh("gatepost verify a b both").assert_success();
    repo
}

#[test]
fn refusal_names_only_invalidated_checks() {
    let repo = create_repo_with_passed_checks();
    let refusal = repo.write("a.txt", "changed\n").commit().assert_refused(MISSING);
    refusal.assert_contains("changed since its last pass: a.txt").assert_not_contains("check b ");
    assert_eq!((refusal.suggested_command().as_str(), count_runs(&repo)), ("gatepost verify a both", 3));
    repo.sh(&refusal.suggested_command()).assert_success();
    repo.commit().assert_success().assert_no_output();
}

#[test]
fn commit_outside_covered_files_reuses_passes() {
    let repo = create_repo_with_passed_checks();
    repo.write("a.txt", "changed\n").sh("gatepost verify a both").assert_success();
    repo.commit().assert_success().assert_no_output();
    repo.write("notes.md", "outside\n").commit().assert_success().assert_no_output();
    repo.sh("git commit -q --amend -m Reworded").assert_success().assert_no_output();
    assert_eq!(count_runs(&repo), 5);
}

#[test]
fn suggested_command_verifies_exact_content_of_each_commit_form() {
    let repo = create_repo_requiring_check(json!({"run": "cat a.txt b.txt > ~/seen", "before": "commit"}));
    for (round, commit) in ["git commit -qm x", "git commit -qam x", "git commit -qm x --only b.txt"].iter().enumerate()
    {
        repo.sh(&format!("echo staged{round} > a.txt && git add a.txt && echo disk{round} > b.txt")).assert_success();
        repo.write("untracked", "").sh("gatepost verify").assert_success();
        repo.sh(&repo.sh(commit).assert_refused(MISSING).suggested_command()).assert_success();
        repo.sh(commit).assert_success();
        assert_eq!(read_home_file(&repo, "seen"), repo.sh("git show HEAD:a.txt HEAD:b.txt").assert_success().stdout);
    }
}

#[test]
fn worktree_pass_applies_to_commit_with_autocrlf() {
    let repo = create_repo_requiring_check(json!({"run": "true", "before": "commit"}));
    repo.write("a.txt", "one\r\ntwo\r\n").sh("git config core.autocrlf true").assert_success();
    assert_eq!(repo.commit().assert_refused(MISSING).suggested_command(), "gatepost verify test");
    repo.sh("gatepost verify test").assert_success();
    repo.commit().assert_success();
    assert_eq!(repo.sh("git show HEAD:a.txt").assert_success().stdout, "one\ntwo\n");
}

#[test]
fn clean_merge_requires_its_own_pass() {
    let repo = create_repo_requiring_check(json!({"run": "true", "before": "commit"}));
    repo.add_worktree("side").write("b.txt", "side\n").sh("gatepost verify && git commit -qam Side").assert_success();
    repo.write("a.txt", "main\n").sh("gatepost verify && git commit -qam Main").assert_success();
    repo.sh(&repo.sh("git merge --no-edit side").assert_refused(MISSING).suggested_command()).assert_success();
    repo.sh("git commit -q --no-edit && git rev-parse HEAD^2").assert_success();
}

#[test]
fn agent_cannot_skip_gate_or_weaken_check() {
    let repo = create_repo_requiring_check(json!({"run": "false", "before": "commit"}));
    repo.write("gatepost.json", json!({"checks": {"test": {"run": "true", "before": "commit"}}}).to_string());
    repo.write("a.txt", "changed\n").sh("git add a.txt && gatepost verify --staged").assert_success();
    repo.sh("git commit --no-verify -qm x").as_agent().assert_refused(MISSING);
    repo.sh("gatepost verify --staged").as_agent().assert_exit_code(1);
    repo.sh("gatepost waive test --staged --reason why")
        .as_agent()
        .assert_exit_code(1)
        .assert_contains("only a person");
    Agent::start(&repo, "one").evaluate_command("gatepost waive test --reason why").assert_denied("bypass/switch");

    let refusal = repo.sh("git commit -qm x").as_agent().assert_refused("evidence/failed");
    let allow = refusal.stderr.split("another terminal: ").nth(1).unwrap();
    repo.sh(allow).assert_success();
    repo.sh("git commit -qm x").as_agent().assert_success();
}

#[test]
fn auto_runs_check_once_on_commit_content_without_hook_environment() {
    let run =
        format!("{COUNTING_COMMAND}; test -z \"$GIT_INDEX_FILE$GIT_DIR\" && grep -q good a.txt && test ! -e untracked");
    let primary = create_repo_requiring_check(json!({"run": run, "before": "commit", "auto": true}));
    let repo = primary.add_worktree("linked");
    repo.write("untracked", "")
        .write("a.txt", "good\n")
        .sh("git commit -qam Good")
        .assert_success()
        .assert_contains("running test");
    repo.sh("git commit -q --amend -m Reworded").assert_success().assert_no_output();
    repo.sh("echo bad > a.txt && git add a.txt && echo good > a.txt").assert_success();
    for _ in 0..2 {
        repo.sh("git commit -qm Bad").assert_refused("evidence/failed");
    }
    assert_eq!((count_runs(&repo), repo.read("a.txt").as_str()), (2, "good\n"));
    set_check_option(&primary, "run", json!("exit 127"));
    repo.sh("git commit --no-verify -qm Bad")
        .as_agent()
        .assert_refused(MISSING)
        .assert_contains("its last run could not run");
}

#[test]
fn push_needs_pass_for_each_new_tip() {
    let repo = create_repo_requiring_check(json!({"run": COUNTING_COMMAND, "before": "push"}));
    repo.sh("git switch -qc one && echo 1 > a.txt && git commit -qam One && gatepost verify").assert_success();
    repo.sh("git switch -qc two && echo 2 > a.txt && git commit -qam Two && git tag -am New new").assert_success();
    repo.sh("git switch -q one && git push -q origin new").assert_refused(MISSING);
    let refusal = repo.sh("git push -q origin one two").assert_refused(MISSING);
    refusal.assert_contains("refs/heads/two: ").assert_not_contains("refs/heads/one: ");
    repo.sh(&refusal.suggested_command()).assert_success();
    repo.sh(
        "git tag old origin/main && git notes add -m Note && git push -q origin one two new old refs/notes/commits",
    )
    .assert_success();
    repo.sh("git push -q origin :two").assert_success();
    assert_eq!(count_runs(&repo), 2);
}

/// The check has failed and then passed on the uncommitted content.
fn create_repo_with_flaky_check() -> Checkout {
    let repo = create_repo_requiring_check(json!({"run": "test -e ~/pass", "before": "commit"}));
    repo.write("a.txt", "changed\n").sh("gatepost verify; touch ~/pass; gatepost verify").assert_exit_code(1);
    repo
}

fn create_repo_with_waiver() -> Checkout {
    let repo = create_repo_with_flaky_check();
    repo.sh("gatepost waive test --reason 'the mirror was down'").assert_success();
    repo
}

#[test]
fn flaky_check_refuses_commit_despite_later_pass() {
    let repo = create_repo_with_flaky_check();
    let refusal = repo.commit().assert_refused("evidence/flaky");
    refusal.assert_contains("it failed, then passed").assert_contains("gatepost waive test");
    repo.sh(&refusal.suggested_command()).assert_exit_code(1).assert_contains("run 2: passed");
}

#[test]
fn waiver_requires_reason() {
    let repo = super::create_repo_with_check(json!({"run": "false"}));
    repo.sh("gatepost waive test --reason ' '").assert_exit_code(2);
}

#[test]
fn waiver_is_reported_with_its_reason() {
    let repo = create_repo_with_waiver();
    repo.commit()
        .as_agent()
        .assert_success()
        .assert_contains("note: evidence/waived")
        .assert_contains("the mirror was down");
    repo.sh("gatepost log").assert_success().assert_contains("waived").assert_contains("the mirror was down");
}

#[test]
fn waiver_is_void_for_unwaivable_check() {
    let repo = create_repo_with_waiver();
    repo.commit().assert_success();
    set_check_option(&repo, "waivable", json!(false));
    repo.sh("git commit -q --amend -m Reworded").assert_refused("evidence/flaky").assert_not_contains("gatepost waive");
    repo.sh("gatepost waive test --reason again").assert_exit_code(1).assert_contains("not waivable");
}

#[test]
fn waiver_applies_to_one_content_hash() {
    let repo = create_repo_with_waiver();
    repo.commit().assert_success();
    repo.write("a.txt", "changed again\n").commit().assert_refused(MISSING);
}

#[test]
fn gate_fails_closed_unless_mode_is_lowered() {
    let repo = create_repo_requiring_check(json!({"run": "true", "before": "commit"}));
    repo.write("a.txt", "changed\n")
        .sh("gatepost verify && echo x > ~/.local/state/gatepost/seal.key")
        .assert_success();
    repo.commit().assert_exit_code(1).assert_contains("could not check").assert_contains("seal.key is corrupt");
    repo.sh("rm ~/.local/state/gatepost/seal.key && gatepost config --local gates.evidence warn").assert_success();
    repo.commit().assert_success().assert_contains("note: evidence/missing");
    repo.sh("gatepost config --local gates.evidence off").assert_success();
    repo.write("a.txt", "again\n").commit().assert_success().assert_no_output();
}

#[test]
fn doctor_self_tests_gate_with_its_own_checks_and_key() {
    let repo = crate::create_repo();
    let run = format!("echo ran >> {}/runs", repo.environment.home().display());
    let check = |before| json!({"run": run, "before": before, "auto": true});
    super::commit_checks(&repo, &json!({"commit": check("commit"), "push": check("push")}));
    repo.sh("gatepost install --skip-attacks; rm ~/.local/state/gatepost/seal.key").assert_success();
    let report = repo.sh("gatepost doctor --json").assert_success().parse_json();
    let rows = report["checks"].as_array().unwrap().iter();
    let proven_rows =
        rows.filter(|row| row["check"].as_str().unwrap().starts_with("evidence") && row["state"] == "proven");
    assert_eq!((proven_rows.count(), count_runs(&repo)), (6, 0), "{report}");
    assert!(!repo.environment.home().join(".local/state/gatepost/seal.key").exists());
}
