//! `GATEPOST_LOG=debug`.

use gatepost_fixtures::{Agent, Cmd};
use serde_json::json;

use crate::generate_token;
use crate::holds::start_in_shared_worktree;

fn build_bash_hook_call(agent: &Agent, command: &str) -> Cmd {
    let payload = agent.build_payload("PreToolUse", agent.build_call("Bash", json!({ "command": command })));
    agent.build_hook_command("PreToolUse").input(payload.to_string())
}

#[test]
fn log_explains_refusal() {
    let (_repo, _first, second) = start_in_shared_worktree();
    let log = build_bash_hook_call(&second, "git reset --hard").env("GATEPOST_LOG", "debug").assert_success().stderr;
    for expected in [
        "loaded the policy for Agent from the defaults",
        "effects: [git reset]",
        "git status in ",
        "holds a.txt",
        "rule discard/peer-work matches a.txt",
        "the verdict is Deny",
    ] {
        assert!(log.contains(expected), "{expected} is missing from:\n{log}");
    }
}

#[test]
fn log_is_empty_when_variable_is_unset() {
    let (_repo, _first, second) = start_in_shared_worktree();
    let output = build_bash_hook_call(&second, "git reset --hard").assert_success();
    assert_eq!(output.assert_contains("discard/peer-work").stderr, "");
}

#[test]
fn log_omits_command_arguments_and_written_content() {
    let (_repo, _first, second) = start_in_shared_worktree();
    let (_, token) = generate_token(1);
    let command = format!("echo {token} > c.txt; git push https://user:{token}@example.invalid/repo HEAD:topic");
    let log = build_bash_hook_call(&second, &command).env("GATEPOST_LOG", "debug").assert_success().stderr;
    assert!(log.contains("c.txt") && !log.contains(&token), "{log}");
}

#[test]
fn log_names_each_effect_gate_and_owner() {
    let (_repo, _first, second) = start_in_shared_worktree();
    let log = build_bash_hook_call(&second, "rm a.txt").env("GATEPOST_LOG", "debug").assert_success().stderr;
    for expected in
        ["effect: remove ", "gate bypass ran: 0 findings", "owner of a.txt in ", "gate discard ran: 1 findings"]
    {
        assert!(log.contains(expected), "{expected} is missing from:\n{log}");
    }
    assert!(!log.contains("gate claim"), "{log}");
}
