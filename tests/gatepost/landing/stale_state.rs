//! What earlier landings leave behind must not change the result of a check.

use super::*;

/// Lands a branch whose check runs `first_script`, then expects the check to fail with `second_script` after `change`.
#[track_caller]
fn assert_second_landing_fails(first_script: &str, change: &str, second_script: &str) {
    let repo = create_repo_with_check(json!({ "run": "sh check.sh" }));
    repo.write("package/module", "content\n").write("check.sh", "").commit_without_hooks();
    repo.add_worktree("one").write("check.sh", first_script).commit_without_hooks();
    repo.sh("gatepost land one").assert_success();
    let second = repo.add_worktree("two");
    second
        .write("check.sh", second_script)
        .sh(&format!("{change} && git add -A && git commit -qm Two"))
        .assert_success();
    assert_eq!(list_statuses(&second.sh("gatepost land --json").run().parse_json()), ["check-failed"]);
}

#[test]
fn empty_directory_of_an_earlier_run_is_removed() {
    assert_second_landing_fails("mkdir -p output/inner", "true", "test -d output");
}

#[test]
fn cache_does_not_keep_a_deleted_directory() {
    let create_cache = "mkdir package/node_modules && touch package/node_modules/cache.js";
    assert_second_landing_fails(create_cache, "git rm -qr package", "test -d package");
}

#[test]
fn new_attributes_apply_to_unchanged_files() {
    let change = "echo 'module text eol=crlf' > .gitattributes";
    assert_second_landing_fails("true", change, "grep -qx content package/module");
}

#[test]
fn cache_of_another_check_does_not_replace_a_borrowed_directory() {
    let repo = create_landing_repo();
    let checks = json!({
        "a": { "run": "mkdir -p node_modules && echo cached > node_modules/origin", "before": "push" },
        "b": { "run": "grep -q borrowed node_modules/origin", "before": "push", "borrow": ["node_modules"] },
    });
    repo.write("gatepost.json", json!({ "checks": checks }).to_string()).commit_without_hooks();
    repo.write("node_modules/origin", "borrowed\n");
    add_branch(&repo, "topic", "new").sh("gatepost land").assert_success();
}

#[test]
fn borrowed_build_output_is_older_than_every_source() {
    let run = "test ! build.local/object -nt a.txt";
    let repo = create_repo_with_check(json!({ "run": run, "borrow": ["build.local"] }));
    for name in ["one", "two"] {
        repo.write("build.local/object", name);
        add_branch(&repo, name, name).sh("gatepost land").assert_success();
    }
}

#[test]
fn output_in_a_shared_target_directory_is_older_than_every_source() {
    let repo = create_repo_with_check(json!({ "run": "test ! ~/object -nt a.txt" }));
    // Without the variable, the unchanged `a.txt` keeps the mtime of the previous landing.
    for (name, prefix, expected_code) in [("one", "", 0), ("two", "CARGO_TARGET_DIR=~", 0), ("three", "", 1)] {
        add_branch(&repo, name, name)
            .sh(&format!("sleep 0.02; touch ~/object; {prefix} gatepost land"))
            .assert_exit_code(expected_code);
    }
}

#[test]
fn commits_that_landed_squashed_do_not_conflict_in_a_merged_check() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "a.txt");
    repo.sh("git merge -q --squash topic && git commit -qm Squashed").assert_success();
    topic.write("a.txt", "edited again\n");
    repo.sh("gatepost verify --merged").assert_success().assert_contains("topic");
}

#[test]
fn uninstall_removes_the_cached_checkout_of_its_clone_only() {
    let repo = create_landing_repo();
    add_branch(&repo, "topic", "new").sh("gatepost land && mkdir ~/.cache/gatepost/checkouts/other-0").assert_success();
    let count_slots = || repo.sh("ls ~/.cache/gatepost/checkouts").assert_success().stdout.lines().count();
    repo.sh("gatepost uninstall --dry-run").assert_success();
    assert_eq!(count_slots(), 2);
    repo.sh("gatepost uninstall").assert_success();
    assert_eq!(count_slots(), 1);
}

#[test]
fn file_that_a_check_hid_from_git_is_reset() {
    let hide_edit = "git update-index --skip-worktree a.txt && echo stale > a.txt";
    let repo = create_repo_with_check(
        json!({ "run": format!("if [ -e hide ]; then {hide_edit}; else ! grep stale a.txt; fi") }),
    );
    add_branch(&repo, "one", "hide").sh("gatepost land").assert_exit_code(1);
    add_branch(&repo, "two", "new").sh("gatepost land").assert_success();
}
