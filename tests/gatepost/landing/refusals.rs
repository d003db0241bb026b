//! The policy, names and permissions that refuse a landing, and the log of refusals.

use super::*;

#[test]
fn branch_that_makes_the_policy_invalid_does_not_land() {
    let repo = create_landing_repo();
    let topic = repo.add_worktree("topic");
    for policy in ["{", r#"{ "unknownKey": 1 }"#, r#"{ "checks": { "test": { "before": "push" } } }"#] {
        topic.write("gatepost.json", policy).commit_without_hooks();
        repo.sh("gatepost land topic").assert_exit_code(1).assert_contains("makes the policy invalid");
    }
    topic.write("gatepost.json", "{}").commit_without_hooks();
    repo.sh("gatepost land topic").assert_success();
}

#[test]
fn uncommitted_check_is_not_skipped() {
    let repo = crate::create_repo();
    let topic = add_branch(&repo, "topic", "new");
    repo.sh("gatepost config checks.test.run true && gatepost config checks.test.before push").assert_success();
    topic.sh("gatepost land").assert_exit_code(2).assert_contains("commit gatepost.json");
    repo.commit_without_hooks();
    repo.sh("gatepost config directPush people && gatepost land topic").assert_success().assert_contains("checked by");
}

#[test]
fn name_of_both_a_worktree_and_another_branch_is_ambiguous() {
    let repo = create_landing_repo();
    add_branch(&repo, "topic", "unfinished").sh("git branch -m draft").assert_success();
    add_branch(&repo, "other", "finished").sh("git branch -m topic").assert_success();
    repo.sh("gatepost land topic").assert_exit_code(2).assert_contains("refs/heads/topic");
    repo.sh("gatepost land refs/heads/topic && test -e finished -a ! -e unfinished").assert_success();
    repo.sh("gatepost land ../topic && test -e unfinished").assert_success();
}

#[test]
fn read_only_directory_leaves_the_trunk_checkout_unchanged() {
    let repo = create_landing_repo();
    repo.write("directory/file", "old\n").commit_without_hooks();
    commit_file(&add_branch(&repo, "topic", "a.txt"), "directory/file");
    // In a new user namespace, permissions apply to root too.
    let output = repo.sh("chmod a-w directory; unshare --user gatepost land topic; chmod u+w directory").run();
    output.assert_contains("is not writable");
    assert_eq!(run_git(&repo, "status -s"), "");
}

#[test]
fn refusals_are_logged_except_in_a_dry_run() {
    let repo = create_landing_repo();
    for (name, file) in [("one", "a.txt"), ("two", "a.txt"), ("three", "bad")] {
        add_branch(&repo, name, file);
    }
    for options in ["--dry-run", "--dry-run --push", "", "--push"] {
        repo.sh(&format!("gatepost land one two three {options}")).assert_exit_code(1);
    }
    let log = repo.sh("gatepost log --json").assert_success().parse_json();
    let summarize = |entry: &Value| json!([entry["event"], entry["source"], entry["reason"], entry["rules"]]);
    let expected = [
        json!(["refused", "land", "branch \"two\": conflict", null]),
        json!(["refused", "land", "branch \"three\": check-failed (test)", null]),
        json!(["refused", "land", null, ["push/protected-ref"]]),
    ];
    assert_eq!(Vec::from_iter(log.as_array().unwrap().iter().map(summarize)), expected);
}

#[test]
fn checks_of_the_local_trunk_apply_after_it_has_diverged() {
    let repo = create_landing_repo();
    let script = "git remote get-url origin || git remote add origin ../missing
                  git update-ref refs/remotes/origin/main $(git commit-tree -p HEAD~ -m Remote HEAD~^{tree})";
    repo.sh(script).assert_success();
    let report = add_branch(&repo, "topic", "bad").sh("gatepost land --json").run().parse_json();
    assert_eq!(list_statuses(&report), ["check-failed"]);
}
