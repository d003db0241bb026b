//! These need the client from npm, python3 and the right to make a network namespace. `.ci/run` runs them.

use gatepost_fixtures::{Checkout, Client};
use serde_json::{Value, json};

use crate::{MARKER, create_installed_repo};

fn build_edit_steps(checkout: &Checkout, file: &str, old: &str, new: &str) -> [Value; 2] {
    let file_path = checkout.path(file);
    [
        Client::build_call_step("Read", json!({ "file_path": file_path })),
        Client::build_call_step("Edit", json!({ "file_path": file_path, "old_string": old, "new_string": new })),
    ]
}

fn build_bash_step(command: &str) -> Value {
    Client::build_call_step("Bash", json!({ "command": command }))
}

#[test]
#[ignore = "needs the real client"]
fn later_of_two_live_sessions_is_refused_on_same_line() {
    let repo = create_installed_repo();
    let (one, two) = (repo.add_worktree("one"), repo.add_worktree("two"));
    let steps = [
        &build_edit_steps(&one, "a.txt", "line 5.", "first")[..],
        &[Client::build_pause_step()],
        &build_edit_steps(&one, "a.txt", "first", "first again"),
    ]
    .concat();
    let first = Client::start(&one, "first", &steps).wait_for_pause();
    let steps = [
        &build_edit_steps(&two, "a.txt", "line 5.", "second")[..],
        &build_edit_steps(&two, "a.txt", "line 20.", "twenty"),
        &[Client::build_pause_step()],
    ]
    .concat();
    let second = Client::start(&two, "second", &steps).wait_for_pause();
    let sessions = repo.sh("gatepost status --json").assert_success().parse_json()["sessions"].take();
    assert_eq!(sessions.as_array().unwrap().iter().filter(|session| session["liveness"] == "live").count(), 2);

    first.finish().assert_call(1, "ok", "").assert_call(3, "ok", "");
    let second = second.finish();
    second
        .assert_call(1, "denied", "collision/same-lines")
        .assert_call(1, "denied", "branch \"one\"")
        .assert_call(3, "ok", "");
    assert!(second.contains_text("note: collision/overlap"));
    assert!(
        one.read("a.txt").contains("first again")
            && two.read("a.txt").contains("line 5.")
            && two.read("a.txt").contains("twenty")
    );
    repo.sh("gatepost doctor --skip-attacks")
        .assert_hook_config_intact()
        .assert_contains("  PreToolUse: ")
        .assert_contains("  SessionEnd: ");
    repo.sh("gatepost status --verbose").assert_success().assert_contains("No agent session");
}

#[test]
#[ignore = "needs the real client"]
fn writes_notebook_edits_and_isolated_subagents_are_checked_against_holds() {
    let repo = create_installed_repo();
    let cell = json!({ "cell_type": "code", "id": "c1", "metadata": {}, "outputs": [], "source": ["x = 1"] });
    repo.write(
        "n.ipynb",
        format!("{:#}", json!({ "cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5 })),
    )
    .commit_without_hooks();
    let notebook = |source| {
        let path = repo.path("n.ipynb");
        [
            Client::build_call_step("Read", json!({ "file_path": path })),
            Client::build_call_step(
                "NotebookEdit",
                json!({ "notebook_path": path, "cell_id": "c1", "new_source": source }),
            ),
        ]
    };
    let first = Client::start(
        &repo,
        "first",
        &[&build_edit_steps(&repo, "a.txt", "line 5.", "first")[..], &notebook("x = 2"), &[Client::build_pause_step()]]
            .concat(),
    )
    .wait_for_pause();

    let write = [
        Client::build_call_step("Read", json!({ "file_path": repo.path("a.txt") })),
        Client::build_call_step("Write", json!({ "file_path": repo.path("a.txt"), "content": "all mine" })),
    ];
    let relative = [
        Client::build_call_step("Read", json!({ "file_path": "a.txt" })),
        Client::build_call_step("Edit", json!({ "file_path": "a.txt", "old_string": "line 5.", "new_string": "sub" })),
    ];
    let subagent = json!({ "name": "Agent", "input": { "description": "edit", "isolation": "worktree", "run_in_background": false }, "calls": relative });
    let second = Client::start(&repo, "second", &[&write[..], &notebook("x = 3"), &[subagent]].concat()).finish();
    second.assert_call(1, "denied", "collision/held-file").assert_call(3, "denied", "collision/held-file");
    assert!(second.contains_text("collision/same-lines"), "{:#}", second.0["calls"]);
    first.finish().assert_call(1, "ok", "").assert_call(3, "ok", "");
}

#[test]
#[ignore = "needs the real client"]
fn client_commits_and_pushes_count_as_agent() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").commit_without_hooks().write("a.rs", MARKER);
    let steps = [build_bash_step("git add a.rs && git commit -m A"), build_bash_step("git push origin main")];
    Client::start(&repo, "agent", &steps).finish().assert_call(0, "error", "ask the person").assert_call(
        1,
        "error",
        "push/protected-ref",
    );
}

#[test]
#[ignore = "needs the real client"]
fn missing_gate_is_reported_to_model() {
    let repo = create_installed_repo();
    let steps = [
        &[build_bash_step("true"), Client::build_pause_step()][..],
        &build_edit_steps(&repo, "a.txt", "line 5.", "five"),
    ]
    .concat();
    let client = Client::start(&repo, "agent", &steps).wait_for_pause();
    repo.sh("rm .git/hooks/gatepost/bin/gatepost-collision-gate").assert_success();
    let transcript = client.finish();
    transcript.assert_call(2, "ok", "");
    assert!(transcript.contains_text("the agent gate is missing"));
}

#[test]
#[ignore = "needs the real client"]
fn shell_commands_of_real_client_get_expected_verdicts() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    let peer = Client::start(&repo, "peer", &[build_bash_step("echo theirs >> a.txt"), Client::build_pause_step()])
        .wait_for_pause();
    let other_client = Client::start(&repo, "other", &[build_bash_step("git reset --hard")]).finish();
    other_client.assert_call(0, "denied", "discard/peer-work");

    linked.write(
        "skip.py",
        "import subprocess, sys\nsys.exit(subprocess.call(['git', 'commit', '--no-verify', '-m', 'x']))\n",
    );
    linked.commit_without_hooks();
    let steps = [
        build_bash_step("sed -i s/line/mine/ ../repo/b.txt"),
        Client::build_call_step(
            "Monitor",
            json!({ "command": "touch ../repo/new.txt", "description": "touch", "timeout_ms": 1000 }),
        ),
        build_bash_step(&format!("echo '{}' > a.rs && git add a.rs", MARKER.trim())),
        build_bash_step("git commit --no-verify -m x"),
        build_bash_step("python3 skip.py"),
        build_bash_step("echo mine >> b.txt && git reset --hard && echo again >> b.txt"),
        build_bash_step("git reset --hard && ! grep again b.txt"),
        build_bash_step("gatepost undo && grep again b.txt"),
    ];
    let agent = Client::start(&linked, "agent", &steps).finish();
    agent
        .assert_call(0, "denied", "checkout/primary")
        .assert_call(1, "denied", "checkout/primary")
        .assert_call(2, "ok", "");
    agent.assert_call(3, "denied", "bypass/no-verify").assert_call(4, "error", "placeholder/temporary");
    agent.assert_call(5, "ok", "").assert_call(6, "ok", "").assert_call(7, "ok", "restored b.txt");
    peer.finish();
    assert!(
        repo.read("a.txt").ends_with("theirs\n")
            && !repo.read("b.txt").contains("mine")
            && !repo.path("new.txt").exists()
    );
}

#[test]
#[ignore = "needs the real client"]
fn running_session_keeps_hooks_removed_from_settings() {
    let repo = create_installed_repo();
    let remove_hooks = "python3 -c \"open('.claude/settings.local.json', 'w').write('{}')\" && sleep 4";
    Client::start(
        &repo,
        "agent",
        &[build_bash_step(remove_hooks), build_bash_step("git commit --no-verify --allow-empty -m x")],
    )
    .finish()
    .assert_call(0, "ok", "")
    .assert_call(1, "denied", "bypass/no-verify");
}

#[test]
#[ignore = "needs the real client"]
fn undo_restores_worktree_removed_by_client() {
    let repo = create_installed_repo();
    let steps = [
        Client::build_call_step("EnterWorktree", json!({ "name": "side" })),
        build_bash_step("echo mine > new.txt"),
        Client::build_call_step("ExitWorktree", json!({ "action": "remove", "discard_changes": true })),
    ];
    Client::start(&repo, "agent", &steps).finish().assert_call(2, "ok", "");
    assert!(!repo.path(".claude/worktrees/side").exists());
    repo.sh("gatepost undo && cat .claude/worktrees/side/new.txt").assert_success().assert_contains("mine");
}

#[test]
#[ignore = "needs the real client"]
fn model_receives_startup_summary_new_peer_notice_and_note() {
    let repo = create_installed_repo();
    let one = repo.add_worktree("one");
    repo.sh("gatepost claim take the-item").assert_success();
    let read = Client::build_call_step("Read", json!({ "file_path": one.path("a.txt") }));
    let client = Client::start(
        &one,
        "agent",
        &[build_bash_step("true"), Client::build_pause_step(), read, build_bash_step("true")],
    )
    .wait_for_pause();
    let _peer = gatepost_fixtures::Agent::start(&repo, "new-peer");
    repo.sh("gatepost steer one 'leave the parser alone'").assert_success();
    let transcript = client.finish();
    assert!(
        transcript.contains_text("you are in worktree \"one\"") && transcript.contains_text("\"the-item\" is claimed"),
        "{transcript:#?}"
    );
    assert!(
        transcript.contains_text("new in this clone: session new-peer")
            && transcript.contains_text("a note from the person")
    );
    assert_eq!(transcript.0["heard"].as_str().unwrap().matches("leave the parser alone").count(), 1);
}
