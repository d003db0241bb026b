//! These need the clients from npm, python3 and the right to make a network namespace. `.ci/run` runs them.

use gatepost_fixtures::{Agent, Client};

use super::*;
use crate::{MARKER, TEMPORARY};

fn build_patch_step(sections: &str) -> Value {
    Client::build_call_step("apply_patch", json!(build_patch(sections)))
}

fn build_exec_step(command: &str) -> Value {
    Client::build_call_step("exec_command", json!({ "cmd": command }))
}

/// Returns the number of refusals by `rule` in the log.
fn count_logged_refusals(repo: &Checkout, rule: &str) -> usize {
    repo.read(".git/gatepost/log.jsonl").matches(rule).count()
}

#[test]
#[ignore = "needs the real clients"]
fn codex_and_claude_code_detect_collisions_across_worktrees() {
    let (repo, linked) = create_repo_with_clients("--agent claude --agent codex");
    let bash = |command: &str| Client::build_call_step("Bash", json!({ "command": command }));
    let edit = |file: &str, old: &str| {
        let file_path = repo.path(file);
        let edit = json!({ "file_path": file_path, "old_string": old, "new_string": "claude" });
        [Client::build_call_step("Read", json!({ "file_path": file_path })), Client::build_call_step("Edit", edit)]
    };
    let steps = [
        &edit("a.txt", "line 5.")[..],
        &[Client::build_pause_step()],
        &edit("b.txt", "line 1."),
        &[bash("rm ../linked/moved.txt")],
    ];
    let claude = Client::start(&repo, "claude", &steps.concat()).wait_for_pause();

    let same_line = "*** Update File: a.txt\n@@\n line 4.\n-line 5.\n+codex";
    let steps = [
        build_patch_step(&format!("*** Add File: refused.txt\n+x\n{same_line}")),
        build_exec_step(&format!("apply_patch <<'END'\n{}END", build_patch(same_line))),
        build_patch_step(
            "*** Update File: a.txt\n@@\n-line 20.\n+codex\n*** Update File: b.txt\n*** Move to: moved.txt\n@@\n-line 1.\n+codex",
        ),
        build_patch_step("*** Delete File: ../repo/b.txt"),
        build_exec_step("echo '{}' > gatepost.json"),
        build_exec_step(&format!("echo '{}' > a.rs && git add a.rs && git commit -m A", MARKER.trim())),
        Client::build_pause_step(),
    ];
    let codex = Client::start_as("codex", &linked, "codex", &steps).wait_for_pause();
    claude.finish().assert_call(3, "denied", "collision/same-lines").assert_call(4, "denied", "checkout/peer-worktree");
    let codex = codex.finish();
    codex
        .assert_result_contains(0, "collision/same-lines")
        .assert_result_contains(1, "collision/same-lines")
        .assert_result_contains(2, "Success");
    codex
        .assert_result_contains(3, "checkout/primary")
        .assert_result_contains(4, "gatepost allow-once")
        .assert_result_contains(5, TEMPORARY);
    assert!(codex.contains_text("you are in worktree \"linked\"") && codex.contains_text("note: collision/overlap"));
    assert!(
        linked.read("a.txt").contains("line 5.")
            && !linked.path("refused.txt").exists()
            && !linked.path("gatepost.json").exists()
    );
    repo.sh("gatepost status --verbose").run().assert_contains("No agent session");
}

#[test]
#[ignore = "needs the real clients"]
fn codex_and_claude_code_calls_are_evaluated_once_with_user_and_clone_hooks() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent codex");
    repo.sh("gatepost install --user --agent claude --agent codex").assert_success();
    let bash = [Client::build_call_step("Bash", json!({ "command": "gatepost off" }))];
    Client::start(&repo, "claude", &bash).finish().assert_call(0, "denied", "bypass/switch");
    Client::start_as("codex", &repo, "codex", &[build_exec_step("gatepost off")])
        .finish()
        .assert_result_contains(0, "bypass/switch");
    // This worktree has no clone-level hook configuration, so only the user-level one applies.
    Client::start_as("codex", &repo.add_worktree("later"), "later", &[build_exec_step("gatepost off")])
        .finish()
        .assert_result_contains(0, "bypass/switch");
    assert_eq!(count_logged_refusals(&repo, "bypass/switch"), 3);
}

#[test]
#[ignore = "needs the real clients"]
fn gemini_calls_are_evaluated_once_with_user_and_clone_hooks() {
    let (repo, linked) = create_repo_with_clients("--agent claude --agent gemini");
    repo.sh("gatepost install --user --agent gemini").assert_success();
    let peer = Agent::start(&repo, "peer");
    peer.edit_file("a.txt", "line 5.", "theirs");
    let replace = |old: &str| {
        Client::build_call_step(
            "replace",
            json!({ "file_path": "a.txt", "old_string": old, "new_string": "gemini", "instruction": "x" }),
        )
    };
    let steps = [
        replace("line 5."),
        Client::build_call_step("write_file", json!({ "file_path": "gatepost.json", "content": "{}" })),
        replace("line 20."),
        Client::build_call_step("run_shell_command", json!({ "command": "git commit -an -m x" })),
        Client::build_pause_step(),
    ];
    let gemini = Client::start_as("gemini", &linked, "gemini", &steps).wait_for_pause();
    peer.evaluate_edit("a.txt", "line 20.", "theirs").assert_note("collision/overlap").assert_contains("at line 20");
    let gemini = gemini.finish();
    gemini.assert_result_contains(0, "collision/same-lines").assert_result_contains(1, "gatepost allow-once");
    gemini.assert_result_contains(2, "note: collision/overlap").assert_result_contains(3, "bypass/no-verify");
    assert!(
        gemini.contains_text("session peer")
            && linked.read("a.txt").contains("line 5.")
            && !linked.path("gatepost.json").exists()
    );
    assert_eq!(count_logged_refusals(&repo, "bypass/no-verify"), 1);
}

#[test]
#[ignore = "needs the real clients"]
fn copilot_calls_are_evaluated_once_with_one_or_three_hook_configs() {
    for has_copilot_config in [false, true] {
        let (repo, linked) = create_repo_with_clients(if has_copilot_config {
            "--agent claude --agent copilot"
        } else {
            "--agent claude"
        });
        if has_copilot_config {
            repo.sh("gatepost install --user --agent copilot").assert_success();
        }
        let peer = Agent::start(&linked, "peer");
        peer.edit_file("a.txt", "line 5.", "theirs");
        let edit = |old: &str| {
            Client::build_call_step("edit", json!({ "path": repo.path("a.txt"), "old_str": old, "new_str": "copilot" }))
        };
        let commit =
            Client::build_call_step("bash", json!({ "command": "git commit -an -m x", "description": "commit" }));
        let steps = [
            edit("line 5."),
            edit("line 20."),
            Client::build_call_step("create", json!({ "path": repo.path("gatepost.json"), "file_text": "{}" })),
            commit.clone(),
            Client::build_pause_step(),
            commit,
        ];
        let copilot = Client::start_as("copilot", &repo, "copilot", &steps).wait_for_pause();
        peer.evaluate_edit("a.txt", "line 20.", "theirs")
            .assert_note("collision/overlap")
            .assert_contains("at line 20");
        // The client stops at the first denial, so a duplicate hook is only detectable after `allow-once`.
        let refusal: Value =
            serde_json::from_str(repo.read(".git/gatepost/log.jsonl").lines().last().unwrap()).unwrap();
        repo.sh(&format!("gatepost allow-once {}", refusal["id"])).assert_success();
        let copilot = copilot.finish();
        copilot.assert_result_contains(4, "1 file changed");
        copilot
            .assert_result_contains(0, "collision/same-lines")
            .assert_result_contains(1, "updated")
            .assert_result_contains(2, "bypass/policy")
            .assert_result_contains(3, "bypass/no-verify");
        assert!(
            copilot.contains_text("note: collision/overlap") && copilot.contains_text("you are in the primary"),
            "{copilot:#?}"
        );
        assert!(repo.read("a.txt").contains("line 5.") && !repo.path("gatepost.json").exists());
    }
}
