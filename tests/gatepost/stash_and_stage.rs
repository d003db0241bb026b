use gatepost_fixtures::Agent;

use crate::collision::start_in_separate_worktrees;
use crate::holds::start_in_shared_worktree;
use crate::{create_installed_repo, create_repo_with_policy};

const FOREIGN_ENTRY: &str = "stash/foreign-entry";
const STAGE_HELD_FILE: &str = "stage/held-file";

#[test]
fn stash_entry_of_another_worktree_is_denied() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.run_command("echo one > a.txt && git stash -q").assert_allowed();
    second.run_command("echo two > b.txt && git stash -qm mine").assert_allowed();
    for command in [
        "git stash pop",
        "git stash apply stash@{0}",
        "git stash drop 0",
        "git stash clear",
        "git stash && git stash pop",
        "echo x > new.txt && git stash && git stash pop",
        "git stash pop 1; git stash pop",
    ] {
        first.evaluate_command(command).assert_denied(FOREIGN_ENTRY).assert_contains("worktree \"two\"");
    }
    first.evaluate_command("git stash list; git stash show -p; git stash pop stash@{1}").assert_allowed();
    first.run_command(&first.evaluate_command("git stash pop").suggested_command()).assert_allowed();
    assert_eq!(first.checkout.read("a.txt"), "one\n");
    first.evaluate_command("git stash && git pull; git stash pop").assert_allowed();
    first.evaluate_command("git stash && git stash pop && git stash pop").assert_denied(FOREIGN_ENTRY);
    first.sh("git checkout -q .").assert_success();
    first.evaluate_command("echo x > b.txt && git stash && git stash pop").assert_allowed();
    first.evaluate_command("echo x > new.txt && git stash -u && git stash pop").assert_allowed();
    second.run_command("git switch -qc moved-on").assert_allowed();
    first.evaluate_command("git stash pop").assert_denied(FOREIGN_ENTRY);
    second.run_command("git stash drop -q").assert_allowed();
}

#[test]
fn stashing_peer_file_is_denied() {
    let (_, _first, second) = start_in_shared_worktree();
    second.edit_file("b.txt", "line 5.", "five").assert_allowed();
    for command in ["git stash", "git stash push .", "git pull --rebase --autostash"] {
        second.evaluate_command(command).assert_denied("stash/held-file");
    }
    second.evaluate_command("git stash push b.txt").assert_allowed();
}

#[test]
fn staging_peer_file_is_denied() {
    let (_, _first, second) = start_in_shared_worktree();
    second.edit_file("b.txt", "line 5.", "five").assert_allowed();
    for command in ["git add -A", "git add .", "git add '*.txt'", "git commit -am x", "git commit -m x a.txt"] {
        second.evaluate_command(command).assert_denied(STAGE_HELD_FILE).assert_contains("session first");
    }
    second.evaluate_command("git add -n .").assert_allowed();
    second.run_command("git add b.txt && git commit -qm Mine").assert_allowed();
}

#[test]
fn commit_of_already_staged_peer_file_is_refused() {
    let (repo, first, second) = start_in_shared_worktree();
    repo.sh("git add a.txt").assert_success();
    second.evaluate_command("git commit -m x").assert_denied(STAGE_HELD_FILE);
    second.evaluate_command("git commit --include -m x b.txt").assert_denied(STAGE_HELD_FILE);
    second.evaluate_command("git commit -m x b.txt; git add $(./x); git reset && git commit -m x").assert_allowed();
    second.sh("git commit -m x").assert_refused(STAGE_HELD_FILE);
    second.sh("git commit --no-verify -m x").assert_refused(STAGE_HELD_FILE);
    first.sh("git commit -qm Mine").assert_success();
}

#[test]
fn committing_idle_peer_changes_needs_one_approval() {
    let (_, first, second) = start_in_shared_worktree();
    first.send_stop();
    second.evaluate_command("git add -A && git commit -qm Everything").assert_asked(STAGE_HELD_FILE);
    second.evaluate_command("true").assert_allowed();
    second.sh("git commit -qam 'The person said no'").assert_refused(STAGE_HELD_FILE);
    second.run_command("git add -A && git commit -qm Everything").assert_asked(STAGE_HELD_FILE);
    second.sh("git status --porcelain").assert_success().assert_no_output();
}

#[test]
fn blanket_stage_never_denies_every_blanket_add() {
    let agent = Agent::start(&create_repo_with_policy(r#"{"blanketStage": "never"}"#), "agent");
    for command in ["git add -A", "git add .", "git add -u", "git commit -am x"] {
        agent.evaluate_command(command).assert_denied("stage/blanket");
    }
    agent.evaluate_command("git add a.txt && git commit -m x").assert_allowed();
}
