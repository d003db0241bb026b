//! The contents of a temporary checkout, including borrowed directories.

use gatepost_fixtures::Checkout;
use serde_json::json;

use super::{commit_checks, create_repo_with_check, get_recorded_status, set_check_option};

/// The check passes if `modules` is ignored and its links lead to a `pkg/f` of "good". It then empties `modules`.
fn create_repo_with_borrowed_directory() -> Checkout {
    let run = "test -z \"$(git status -s | grep modules)\" && grep good modules/pkg/f modules/@scope/pkg/f | grep -c . | grep 2 && rm -r modules/*";
    let repo = create_repo_with_check(json!({ "run": run, "borrow": ["modules"] }));
    repo.write(".gitignore", "modules/\n").write("modules/tool/f", "").write("pkg/f", "bad\n");
    repo.sh("mkdir modules/@scope && ln -s ../pkg modules/pkg && ln -s ../../pkg modules/@scope/pkg && git add .")
        .assert_success();
    repo
}

#[test]
fn borrowed_directory_links_to_staged_sources() {
    let repo = create_repo_with_borrowed_directory();
    repo.write("pkg/f", "good\n").sh("gatepost verify --staged").assert_exit_code(1).assert_contains("failed");
}

#[test]
fn emptying_borrowed_directory_preserves_original() {
    let repo = create_repo_with_borrowed_directory();
    repo.write("pkg/f", "good\n");
    repo.sh("git add . && gatepost verify --staged && test -f modules/tool/f").assert_success();
}

#[test]
fn borrowed_directory_must_be_ignored() {
    let repo = create_repo_with_borrowed_directory();
    repo.write(".gitignore", "")
        .sh("gatepost verify --staged --again")
        .assert_exit_code(2)
        .assert_contains("which git does not ignore");
}

#[test]
fn failure_from_missing_ignored_file_is_not_flaky() {
    let repo = create_repo_with_check(json!({ "run": "test -f .env", "before": "commit", "auto": true }));
    let repo = repo.write(".gitignore", ".env\n").write(".env", "").clone().with_gatepost_installed();
    let suggested_command = repo
        .commit()
        .assert_refused("evidence/failed")
        .assert_contains("a temporary checkout without .env (")
        .suggested_command();
    repo.sh(&suggested_command).assert_success();
    repo.commit().assert_success();
    set_check_option(&repo, "run", json!("test -f ~/second || ! touch ~/second"));
    repo.sh("rm .env && gatepost verify --staged; gatepost verify").assert_exit_code(1).assert_contains("flaky");
}

#[test]
fn sparse_worktree_missing_covered_files_exits_2() {
    for option in ["--sparse-index", "--no-sparse-index"] {
        let repo = create_repo_with_check(json!({ "run": "true", "paths": ["*.c"] }));
        repo.write("far/a.c", "")
            .commit_without_hooks()
            .sh(&format!("git sparse-checkout set {option} near"))
            .assert_success();
        repo.sh("gatepost verify").assert_exit_code(2).assert_contains("far/a.c, which this sparse worktree lacks");
        set_check_option(&repo, "paths", json!(["*.txt"]));
        repo.sh("gatepost verify").assert_success();
    }
}

#[test]
fn failure_that_creates_a_file_is_recorded() {
    let repo = create_repo_with_check(json!({ "run": "touch crash.log; false" }));
    repo.sh("gatepost verify; rm crash.log").assert_success();
    assert_eq!(get_recorded_status(&repo, "")["standing"], "failed");
}

#[test]
fn later_check_can_invalidate_earlier_pass() {
    let repo = crate::create_repo();
    commit_checks(
        &repo,
        &json!({ "a": { "run": "true", "paths": ["a.txt"] }, "b": { "run": "echo x > a.txt", "paths": ["b.txt"] } }),
    );
    repo.sh("gatepost verify").assert_exit_code(1).assert_contains("a: no result").assert_contains("b: passed");
}

#[test]
fn error_in_junit_report_fails_check() {
    let repo = crate::create_repo();
    let report = "<testsuites><testsuite><error/></testsuite><testsuite><testcase/></testsuite></testsuites>";
    commit_checks(&repo, &json!({ "test": { "run": format!("echo '{report}' > r.xml"), "junit": "r.xml" } }));
    repo.sh("gatepost verify").assert_exit_code(1).assert_contains("shows 1 failure");
}

#[test]
fn agent_commit_during_rebase_is_checked_but_picks_are_not() {
    let repo = create_repo_with_check(json!({ "run": "false", "before": "commit" })).with_gatepost_installed();
    repo.write("c.txt", "c\n").commit_without_hooks().write("d.txt", "d\n").commit_without_hooks();
    repo.sh("GIT_SEQUENCE_EDITOR='sed -i -e 1s/pick/edit/ -e 2s/pick/reword/' git rebase -qif HEAD~2")
        .as_agent()
        .assert_success();
    repo.write("c.txt", "more\n")
        .sh("git commit -qa --amend --no-edit --no-verify")
        .as_agent()
        .assert_refused("evidence/missing");
    repo.sh("git checkout -q c.txt && gatepost waive test --rev main --reason why").assert_success();
    repo.sh("git rebase --continue").as_agent().assert_success();
}

#[test]
fn borrowed_editable_install_imports_the_checked_content() {
    let repo = create_repo_with_check(json!({"run": ".venv/bin/python -B -c 'import app'", "borrow": [".venv"]}));
    repo.write(".gitignore", ".venv\n").write("src/app.py", "raise SystemExit('staged version')\n");
    repo.sh("git add -A && python3 -m venv --without-pip .venv").assert_success();
    repo.sh("for site in .venv/lib/*/site-packages; do echo \"$PWD/src\" > $site/app.pth; done").assert_success();
    repo.write("src/app.py", "").sh("gatepost verify --staged").assert_exit_code(1).assert_contains("staged version");
}
