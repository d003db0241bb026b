use gatepost_fixtures::{Agent, Reply};
use serde_json::json;

use crate::collision::{HELD_FILE, start_in_separate_worktrees};
use crate::holds::start_in_shared_worktree;
use crate::{create_installed_repo, create_repo_with_policy};

const PRIMARY: &str = "checkout/primary";
const PEER_WORKTREE: &str = "checkout/peer-worktree";
const BRANCH_SWITCH: &str = "checkout/branch-switch";

#[test]
fn linked_session_cannot_write_to_primary_or_peer_worktree() {
    let (_first, second) = start_in_separate_worktrees(&create_installed_repo());
    for (directory, rule) in [("../repo", PRIMARY), ("../one", PEER_WORKTREE)] {
        let writes = [
            "touch D/x",
            "echo x > D/x",
            "echo x | tee D/a.txt",
            "sed -i s/a/b/ D/a.txt",
            "cp a.txt D",
            "(cd D && git switch -c x)",
            "T=D; git -C $T add .",
            "bash -euc 'rm D/b.txt'",
        ];
        writes
            .iter()
            .for_each(|command| _ = second.evaluate_command(&command.replace('D', directory)).assert_denied(rule));
        second.evaluate_edit(format!("{directory}/a.txt"), "line 5.", "mine").assert_denied(rule);
        second.evaluate_command(&format!("cat {directory}/a.txt > copy.txt; git -C {directory} log; git -C {directory} fetch; ln -s {directory} link; rm link")).assert_allowed();
    }
    second.evaluate_command("git worktree remove ../one").assert_denied(PEER_WORKTREE);
    second.evaluate_command("mv ../one ../elsewhere").assert_denied(PEER_WORKTREE);
}

#[test]
fn own_and_unused_worktrees_are_writable() {
    let repo = create_installed_repo();
    let (mut first, second) = start_in_separate_worktrees(&repo);
    let (same_worktree_peer, in_primary) =
        (Agent::start(&second.checkout, "same-worktree"), Agent::start(&repo, "in-primary"));
    same_worktree_peer.run_command("touch new.txt").assert_allowed();
    first.kill();
    in_primary.run_command("touch ../one/x.txt y.txt").assert_allowed();
}

#[test]
fn approval_allows_writes_to_idle_peer_worktree_until_peer_is_active() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.send_stop();
    second.run_command("touch ../one/x.txt").assert_asked(PEER_WORKTREE);
    second.run_command("touch ../one/y.txt").assert_allowed();
    first.send_event("UserPromptSubmit", json!({}));
    second.evaluate_command("touch ../one/z.txt").assert_denied(PEER_WORKTREE);
}

#[test]
fn merge_into_primary_is_denied_for_active_peer_or_held_file() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("one"), "agent");
    agent.checkout.replace("a.txt", "line 9.", "nine").commit().assert_success();
    let merge = "git -C ../repo merge one";
    agent.evaluate_command(merge).assert_allowed();
    let primary_peer = Agent::start(&repo, "primary-peer");
    primary_peer.edit_file("b.txt", "line 1.", "one");
    agent.evaluate_command(merge).assert_denied(PRIMARY);
    primary_peer.send_stop();
    agent.evaluate_command(merge).assert_allowed();
    primary_peer.edit_file("a.txt", "line 1.", "one");
    primary_peer.send_stop();
    agent.evaluate_command(merge).assert_denied(PRIMARY);
}

#[test]
fn branch_switch_is_denied_while_peer_holds_or_writes_files() {
    let (repo, first, second) = start_in_shared_worktree();
    repo.sh("git branch other").assert_success();
    for command in
        ["git switch other", "git checkout other", "git checkout -b new", "gh pr checkout 7", "git rebase main other"]
    {
        second
            .evaluate_command(command)
            .assert_denied(BRANCH_SWITCH)
            .assert_contains("session first")
            .assert_contains("holds a.txt");
    }
    second.evaluate_command("git checkout main && git checkout b.txt && git branch new").assert_allowed();
    second.sh(&second.evaluate_command("git switch other").suggested_command()).assert_success();
    first.run_command("git commit -qam Done").assert_allowed();
    second.evaluate_command("git switch other").assert_denied(BRANCH_SWITCH).assert_contains("current turn");
    first.send_stop();
    second.evaluate_command("git switch other").assert_allowed();
    first.send_event("UserPromptSubmit", json!({}));
    second.evaluate_command("git switch other").assert_allowed();
}

#[test]
fn shell_write_or_git_rm_of_held_file_is_denied() {
    let (_, _first, second) = start_in_shared_worktree();
    second.evaluate_command("sed -i s/25/x/ *.txt").assert_denied(HELD_FILE);
    second.evaluate_command("git rm -f a.txt").assert_denied(HELD_FILE);
}

#[test]
fn shell_write_acquires_hold() {
    let (_, first, second) = start_in_shared_worktree();
    first.run_command("echo more >> b.txt && git mv a.txt z.txt").assert_allowed();
    second.evaluate_edit("b.txt", "line 9.", "mine").assert_denied(HELD_FILE);
    second.evaluate_edit("z.txt", "line 9.", "mine").assert_denied(HELD_FILE);
}

#[test]
fn read_only_primary_denies_writes_with_suggested_worktree() {
    let repo = create_repo_with_policy(r#"{"primary": "read-only"}"#);
    let (_busy, free, agent) =
        (Agent::start(&repo.add_worktree("busy"), "busy"), repo.add_worktree("free"), Agent::start(&repo, "agent"));
    let reply = agent.evaluate_edit("a.txt", "line 5.", "five");
    reply.assert_denied("checkout/read-only").assert_contains(&format!("work in {}, or in a new", free.root.display()));
    agent.run_command(&reply.suggested_command()).assert_allowed();
    agent.evaluate_command("git merge free").assert_denied("checkout/read-only");
    agent.evaluate_command("touch ../free/x && git status").assert_allowed();
}

#[test]
fn dispatch_from_primary_is_denied_without_worktree_isolation() {
    let repo = create_repo_with_policy(r#"{"primary": "read-only", "dispatchFromPrimary": "deny"}"#);
    let (linked_agent, agent) = (Agent::start(&repo.add_worktree("linked"), "linked"), Agent::start(&repo, "agent"));
    agent
        .send_event("PreToolUse", agent.build_call("Agent", json!({ "prompt": "x" })))
        .assert_denied("checkout/dispatch");
    agent
        .send_event("PreToolUse", agent.build_call("Agent", json!({ "prompt": "x", "isolation": "worktree" })))
        .assert_allowed();
    linked_agent.send_event("PreToolUse", linked_agent.build_call("Agent", json!({ "prompt": "x" }))).assert_allowed();
}

#[test]
fn leftover_worktree_directory_is_reported_as_part_of_primary() {
    let repo = create_installed_repo();
    let leftover_agent = Agent::without_session_start(&repo.create_subdirectory(".claude/worktrees/old"), "leftover");
    leftover_agent.send_event("SessionStart", json!({ "source": "startup" })).assert_note("checkout/leftover");

    repo.sh("git worktree add -q .claude/worktrees/live").assert_success();
    let agent = Agent::start(&repo.create_subdirectory(".claude/worktrees/live"), "agent");
    agent.evaluate_command("git checkout -b x").assert_allowed();
    agent.sh("rm .git").assert_success();
    let reply: Reply = agent.evaluate_command("git checkout -b x");
    reply.assert_denied(PRIMARY).assert_contains("is a leftover directory");
}

#[test]
fn pull_request_merge_needs_approval() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.evaluate_command("gh pr merge 7 --squash").assert_asked("push/pull-request-merge");
    agent.evaluate_command("gh pr create --title 'gh pr merge'").assert_allowed();
}

#[test]
fn every_git_command_that_changes_a_checkout_counts_as_a_write() {
    let (_first, second) = start_in_separate_worktrees(&create_installed_repo());
    let commands = [
        "add .",
        "commit -m x",
        "reset",
        "restore .",
        "read-tree -m -u HEAD",
        "clean -f",
        "rm --cached a.txt",
        "mv a.txt z.txt",
        "stash",
        "merge two",
        "pull",
        "rebase two",
        "bisect start",
        "submodule update --force",
        "branch -m other",
    ];
    for command in commands {
        let name = command.split(' ').next().unwrap();
        second
            .evaluate_command(&format!("git -C ../one {command}"))
            .assert_denied(PEER_WORKTREE)
            .assert_contains(&format!("git {name}"));
    }
    second
        .evaluate_command("git -C ../one branch -c other; git -C ../one tag v1; git -C ../one stash list")
        .assert_allowed();
}

#[test]
fn directory_created_by_command_belongs_to_checkout_unless_it_is_a_repository() {
    let (_, _first, second) = start_in_shared_worktree();
    second.evaluate_command("mkdir new && cd new && git switch -c x").assert_denied(BRANCH_SWITCH);
    second.evaluate_command("git clone ../repo.git new && cd new && git switch -c x").assert_allowed();
}

#[test]
fn git_rm_acquires_hold() {
    let (_, first, second) = start_in_shared_worktree();
    first.run_command("git rm -q b.txt").assert_allowed();
    second.write_file("b.txt", "again\n").assert_denied(HELD_FILE);
}
