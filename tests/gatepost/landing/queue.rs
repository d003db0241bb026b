//! Batches, bisection, and what happens while a branch waits.

use gatepost_fixtures::wait_until;
use serde_json::json;

use super::*;

#[test]
fn branches_that_wait_together_share_one_check_run() {
    let repo = create_landing_repo();
    let worktrees = ["one", "two", "three", "four"].map(|name| add_branch(&repo, name, name));
    let mut children = vec![spawn_paused_land(&worktrees[0])];
    let list_queue = || repo.sh("gatepost status --json").run().parse_json()["landingQueue"].take();
    for worktree in &worktrees[1..] {
        children.push(spawn_land(worktree));
        wait_until(|| list_queue().as_array().unwrap().len() == children.len());
    }
    let queue = list_queue();
    assert_eq!(json!([queue[0]["checking"], queue[1]["checking"], queue[3]["branch"]]), json!([true, false, "four"]));
    repo.sh("gatepost status").run().assert_contains("branch \"two\": waiting");
    resume_checks(&repo);
    children.into_iter().for_each(|child| assert_eq!(wait_for_land(child)["status"], "landed"));
    assert_eq!(count_runs(&repo), 2);
    assert_eq!(run_git(&repo, "log -4 --reverse --format= --name-only"), "one\ntwo\nthree\nfour");
    assert_eq!(list_queue(), json!([]));
}

#[test]
fn waiting_caller_prints_its_position() {
    let repo = create_landing_repo();
    let (one, two) = (add_branch(&repo, "one", "one"), add_branch(&repo, "two", "two"));
    let (first, mut second) = (spawn_paused_land(&one), spawn_land(&two));
    let mut line = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(second.stderr.as_mut().unwrap()), &mut line).unwrap();
    resume_checks(&repo);
    assert_eq!([wait_for_land(first), wait_for_land(second)].map(|report| report["status"] == "landed"), [true; 2]);
    assert!(line.contains("position 2 of the landing queue, while checks run on \"one\""), "{line}");
}

#[test]
fn bisection_refuses_only_the_branch_that_breaks_the_batch() {
    let repo = create_landing_repo();
    for (name, file) in [("one", "left-1"), ("two", "two"), ("three", "right-1"), ("four", "four")] {
        add_branch(&repo, name, file);
    }
    let report = repo.sh("gatepost land one two three four --json").assert_exit_code(1).parse_json();
    assert_eq!(list_statuses(&report), ["landed", "landed", "check-failed", "landed"]);
    let failed = &report["branches"][2];
    assert_eq!(json!([failed["check"], failed["output"]]), json!(["test", "left-1 breaks its counterpart\n"]));
    assert!(repo.path("four").exists() && !repo.path("right-1").exists());
    repo.sh(failed["remedy"].as_str().unwrap()).assert_exit_code(1).assert_contains("breaks its counterpart");
}

#[test]
fn conflict_with_a_branch_that_fails_is_not_final() {
    let repo = create_landing_repo();
    commit_file(&add_branch(&repo, "one", "shared"), "bad");
    add_branch(&repo, "two", "shared");
    let report = repo.sh("gatepost land one two --json").assert_exit_code(1).parse_json();
    assert_eq!(list_statuses(&report), ["check-failed", "landed"]);
}

#[test]
fn conflict_changes_nothing_and_names_the_file() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "shared");
    commit_file(&repo, "shared");
    let refs = run_git(&repo, "for-each-ref");
    let output = topic.sh("gatepost land").assert_exit_code(1);
    output.assert_contains("cannot land \"topic\": it conflicts with \"main\" in \"shared\"");
    assert_eq!((run_git(&repo, "for-each-ref"), run_git(&topic, "status -s"), count_runs(&repo)), (refs, "".into(), 0));
    repo.sh(&output.suggested_command()).assert_exit_code(1).assert_contains("Merge conflict in shared");
}

#[test]
fn content_gates_refuse_a_key_that_a_later_commit_removes() {
    let repo = create_landing_repo();
    let (topic, (line, token)) = (repo.add_worktree("topic"), crate::generate_token(1));
    topic.write("config", line).commit_without_hooks().write("config", "none\n").commit_without_hooks();
    topic.sh("gatepost land").assert_refused(crate::LEAK).assert_not_contains(&token);
    assert!(!repo.path("config").exists());
    topic.sh("gatepost land --squash").assert_success();
}

#[test]
fn check_that_cannot_run_lands_nothing_and_exits_2() {
    let repo = create_repo_with_check(json!({ "run": "./missing-program" }));
    add_branch(&repo, "topic", "new").sh("gatepost land").assert_exit_code(2).assert_contains("test could not run");
    assert!(!repo.path("new").exists());
}

#[test]
fn recorded_pass_or_waiver_replaces_a_run() {
    let repo = create_landing_repo();
    add_branch(&repo, "one", "one").sh("gatepost verify && gatepost land").assert_success();
    add_branch(&repo, "two", "bad")
        .sh("gatepost waive test --reason urgent && gatepost land")
        .assert_success()
        .assert_contains("the check test was waived");
    assert_eq!(count_runs(&repo), 1);
}

#[test]
fn branch_cannot_remove_the_check_that_it_fails() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "bad");
    topic.write("gatepost.json", "{}").commit_without_hooks();
    topic.sh("gatepost land").assert_exit_code(1).assert_contains("bad exists");
}

#[test]
fn check_that_a_branch_adds_applies_to_the_next_branch() {
    let repo = crate::create_repo();
    let policy = json!({ "checks": { "test": { "run": CHECK_SCRIPT, "before": "push" } } });
    repo.add_worktree("one").write("gatepost.json", policy.to_string()).commit_without_hooks();
    add_branch(&repo, "two", "bad");
    assert_eq!(list_statuses(&repo.sh("gatepost land one two --json").run().parse_json()), ["landed", "check-failed"]);
}

#[test]
fn commit_on_trunk_during_the_check_is_kept_and_checked() {
    let repo = create_landing_repo();
    let child = spawn_paused_land(&add_branch(&repo, "topic", "left-1"));
    commit_file(&repo, "right-1");
    let trunk = run_git(&repo, "rev-parse main");
    resume_checks(&repo);
    assert_eq!(wait_for_land(child)["status"], "check-failed");
    assert_eq!(run_git(&repo, "rev-parse main"), trunk);
}

#[test]
fn commit_on_the_branch_during_the_check_stays_and_lands_later() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "first");
    commit_file(&repo, "other");
    let child = spawn_paused_land(&topic);
    let tip = run_git(topic.write("first", "changed\n").commit_without_hooks(), "rev-parse HEAD");
    resume_checks(&repo);
    let report = wait_for_land(child);
    assert!(report["status"] == "landed" && report["notes"].to_string().contains("lands the rest"), "{report}");
    assert_eq!((run_git(&topic, "rev-parse HEAD"), repo.read("first")), (tip, "from topic\n".into()));
    topic.sh("gatepost land").assert_success();
    assert_eq!(
        (run_git(&repo, "rev-list --count main -- first"), repo.read("first")),
        ("2".into(), "changed\n".into())
    );
}

#[test]
fn commit_that_is_amended_during_the_check_does_not_land() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "mistake");
    let child = spawn_paused_land(&topic);
    topic.sh("git mv mistake corrected && git commit -q --amend --no-edit").assert_success();
    resume_checks(&repo);
    assert_eq!(wait_for_land(child)["status"], "rewritten");
    assert!(!repo.path("mistake").exists());
}

#[test]
fn file_of_a_concurrent_commit_on_trunk_is_not_in_the_way() {
    let repo = create_landing_repo();
    add_branch(&repo, "topic", "topic.txt");
    commit_file(&repo, "earlier.txt");
    // Commits on trunk during the rebase, and leaves another change in the same file.
    let wrapper = r#"#!/bin/sh
PATH=${PATH#*:}
case "$*" in *merge-tree*) mkdir ~/once && (cd "$PRIMARY" && unset GIT_OBJECT_DIRECTORY \
    && echo one > b.txt && git commit -qm Concurrent b.txt && echo two > b.txt) ;; esac 2>/dev/null
exec git "$@"
"#;
    repo.write_executable("../wrapper/git", wrapper);
    repo.sh("PRIMARY=$PWD PATH=$PWD/../wrapper:$PATH gatepost land topic").assert_success();
    assert_eq!(run_git(&repo, "show main:b.txt main:topic.txt && cat b.txt"), "one\nfrom topic\ntwo");
}
