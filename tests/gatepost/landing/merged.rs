//! `gatepost verify --merged`.

use super::*;

#[test]
fn uncommitted_changes_that_fail_together_are_named() {
    let repo = create_landing_repo();
    add_branch(&repo, "first", "unrelated");
    repo.add_worktree("one").write("left-1", "uncommitted\n");
    repo.add_worktree("other").write("b.txt", "uncommitted\n");
    add_branch(&repo, "two", "committed").write("right-1", "staged\n").sh("git add .").assert_success();
    repo.add_worktree("unused");
    let describe_git_state = || run_git(&repo, "count-objects && git for-each-ref && git -C ../one status -s");
    let git_state = describe_git_state();
    let report = repo.sh("gatepost verify --merged --json").assert_exit_code(1).parse_json();
    assert_eq!(report["worktrees"], json!(["first", "one", "other", "two"]));
    let [failure] = &report["failures"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(json!([failure["worktrees"], failure["check"]]), json!([["one", "two"], "test"]));
    assert_eq!(describe_git_state(), git_state);
}

#[test]
fn only_the_named_worktrees_are_merged() {
    let repo = create_repo_with_check(json!({ "run": "grep -q first a.txt && grep -q second a.txt && [ ! -e bad ]" }));
    repo.add_worktree("one").replace("a.txt", "line 1.", "first");
    repo.add_worktree("two").replace("a.txt", "line 30.", "second");
    add_branch(&repo, "three", "bad");
    let output = repo.sh("gatepost verify --merged one two").assert_success();
    output.assert_contains("passes on trunk + worktree \"one\" + worktree \"two\"");
}

#[test]
fn conflict_and_single_failure_are_reported_separately() {
    let repo = create_landing_repo();
    for (name, file) in [("one", "a.txt"), ("two", "a.txt"), ("three", "bad")] {
        repo.add_worktree(name).write(file, name);
    }
    repo.sh("gatepost verify --merged")
        .assert_exit_code(1)
        .assert_contains(
            "worktree \"one\" and worktree \"two\" pass alone and fail together: the merge conflicts in \"a.txt\"",
        )
        .assert_contains("worktree \"three\" fails alone");
}

#[test]
fn failure_of_trunk_blames_no_worktree() {
    let repo = create_landing_repo();
    commit_file(&repo, "bad");
    add_branch(&repo, "topic", "new");
    repo.sh("gatepost verify --merged").assert_exit_code(1).assert_contains("trunk fails by itself");
}

#[test]
fn check_that_cannot_run_exits_2() {
    let repo = create_repo_with_check(json!({ "run": "./missing-program" }));
    add_branch(&repo, "topic", "new")
        .sh("gatepost verify --merged")
        .assert_exit_code(2)
        .assert_contains("could not run");
}
