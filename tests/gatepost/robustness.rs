use gatepost_fixtures::{Agent, Checkout, Reply};
use serde_json::json;

use crate::collision::{SAME_LINES, start_in_separate_worktrees};
use crate::holds::rewrite_session_record;
use crate::{create_environment, create_installed_repo, create_repo_with_policy};

#[test]
fn invalid_payload_fails_open_or_closed_per_policy_with_cause() {
    let edit = |input| {
        json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Edit", "tool_input": input })
            .to_string()
    };
    let payloads = [
        (Vec::new(), "EOF"),
        (b"{\"hook_event_name\": \"PreTool".to_vec(), "EOF"),
        (b"[]".to_vec(), "payload is not valid"),
        (b"\xff\x00".to_vec(), "not UTF-8"),
        (b"{\"hook_event_name\": \"PreToolUse\"}".to_vec(), "session_id"),
        (edit(json!({})).into_bytes(), "file_path"),
        (edit(json!("file content")).into_bytes(), "tool_input"),
        ("[".repeat(100_000).into_bytes(), "payload is not valid"),
    ];
    let (fail_open_agent, fail_closed_agent) = (
        Agent::start(&create_installed_repo(), "s"),
        Agent::start(&create_repo_with_policy(r#"{"onFailure": "block"}"#), "s"),
    );
    for (payload, cause) in payloads {
        let reply = |agent: &Agent| {
            Reply::parse(
                &agent
                    .build_hook_command("PreToolUse")
                    .input(payload.clone())
                    .assert_success()
                    .assert_not_contains("file content")
                    .stdout,
            )
        };
        reply(&fail_open_agent).assert_failed_open(cause);
        reply(&fail_closed_agent).assert_denied(cause);
    }
}

#[test]
fn unknown_hook_argument_fails_open() {
    Reply::parse(&create_installed_repo().sh("gatepost-collision-gate --nonsense").assert_success().stdout)
        .assert_failed_open("unknown argument");
}

#[test]
fn unusual_payloads_are_allowed() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "../../escape");
    agent.send_event("PreToolUse", agent.build_call("Future", json!(null))).assert_allowed();
    agent.send_event("PreToolUse", json!({ "hook_event_name": "Future" })).assert_allowed();
    let lone_surrogate_payload = agent
        .build_payload("PreToolUse", agent.build_edit_call("a.txt", "line 5.", "HALF"))
        .to_string()
        .replace("HALF", "\\ud83d");
    agent.build_hook_command("PreToolUse").input(lone_surrogate_payload).assert_success().assert_no_output();
    repo.sh("mkfifo pipe").assert_success();
    agent.evaluate_edit("pipe", "", "x").assert_allowed();
}

#[test]
fn edit_in_uninstalled_clone_creates_no_state() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    let other = repo.environment.create_clone("other", "");
    agent.evaluate_edit(other.path("a.txt"), "line 5.", "five").assert_allowed();
    assert!(!other.path(".git/gatepost").exists());
}

#[test]
fn hook_command_reports_missing_agent_binary() {
    for (policy, blocks) in [("{}", false), (r#"{"onFailure": "block"}"#, true)] {
        let repo = create_repo_with_policy(policy);
        let agent = Agent::start(&repo, "s");
        repo.sh("rm .git/hooks/gatepost/bin/gatepost-collision-gate").assert_success();
        let reply = agent.evaluate_edit("a.txt", "line 5.", "five");
        if blocks {
            reply.assert_denied("gate is missing")
        } else {
            reply.assert_failed_open("gate is missing")
        };
        agent.build_hook_command("PreToolUse").env("GATEPOST_OVERRIDE", "why").assert_success().assert_no_output();
        repo.sh("gatepost off").assert_success();
        agent.evaluate_edit("a.txt", "line 5.", "five").assert_allowed();
    }
}

#[test]
fn command_in_deleted_working_directory_exits_2() {
    let checkout = create_installed_repo().add_worktree("linked");
    for command in ["gatepost status", "gatepost doctor", "gatepost-ascii", "gatepost-pre-commit"] {
        checkout
            .sh(&format!("mkdir -p gone && cd gone && rmdir ../gone && {command}"))
            .assert_exit_code(2)
            .assert_contains("working directory was deleted");
    }
}

#[test]
fn agent_hook_tolerates_deleted_working_directory() {
    let repo = create_installed_repo();
    let (first, mut second) = start_in_separate_worktrees(&repo);
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    let checkout = second.checkout.clone();
    second.checkout = checkout.create_subdirectory("gone");
    checkout.sh("rmdir gone").assert_success();
    second.evaluate_edit(checkout.path("a.txt"), "line 5.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn commands_exit_2_outside_repository() {
    let non_repository = create_environment().create_directory("nowhere");
    for command in [
        " install",
        " uninstall",
        " status",
        " log",
        " off",
        " on",
        " config trunk",
        " hold release x",
        "-push-guard",
        "-ascii --staged",
    ] {
        non_repository.sh(&format!("gatepost{command}")).assert_exit_code(2).assert_contains("not in a git repository");
    }
}

/// The first session has changed `a.txt`. A third, whose record is corrupt, has changed `b.txt`.
fn start_with_corrupt_session() -> (Checkout, [Agent; 3]) {
    let repo = create_installed_repo();
    let (first, second) = start_in_separate_worktrees(&repo);
    let third = Agent::start(&repo.add_worktree("three"), "third");
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    third.edit_file("b.txt", "line 5.", "five").assert_allowed();
    rewrite_session_record(&repo, "third", |record| record.to_string()[..40].to_owned());
    (repo, [first, second, third])
}

#[test]
fn corrupt_session_record_hides_no_other_collision() {
    let (_, [_first, second, _third]) = start_with_corrupt_session();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES).assert_contains("could not check");
}

#[test]
fn corrupt_session_record_is_reported_until_repaired() {
    let (repo, [_first, second, _third]) = start_with_corrupt_session();
    let reply = second.evaluate_edit("b.txt", "line 5.", "mine");
    reply.assert_failed_open("the record is corrupt");
    repo.sh("gatepost status --verbose")
        .assert_exit_code(2)
        .assert_contains("session first")
        .assert_contains("the record is corrupt")
        .assert_not_contains("No agent session");
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(2).assert_contains("the record is corrupt");
    repo.sh(reply.text.split('`').nth(1).unwrap()).assert_success();
    repo.sh("gatepost status").assert_success();
}

#[test]
fn session_repairs_own_record_unless_version_is_newer() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "s");
    rewrite_session_record(&repo, "s", |_| String::new());
    agent.evaluate_edit("a.txt", "line 5.", "five").assert_allowed();
    rewrite_session_record(&repo, "s", |record| record.to_string().replace("\"version\":1", "\"version\":7"));
    agent.evaluate_edit("a.txt", "line 5.", "five").assert_failed_open("format version 7");
}

#[test]
fn corrupt_hold_record_is_reported_with_repair_command() {
    let repo = create_installed_repo();
    let (first, second) = start_in_separate_worktrees(&repo);
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    repo.sh("for file in .git/gatepost/holds/*; do echo corrupt > $file; done").assert_success();
    repo.sh("gatepost status").assert_exit_code(2).assert_contains("the record is corrupt");
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(2).assert_contains("the record is corrupt");
    let reply = second.evaluate_edit("a.txt", "line 5.", "mine");
    repo.sh(reply.assert_failed_open("the record is corrupt").text.split('`').nth(1).unwrap()).assert_success();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_contains("a.txt");
}

#[test]
fn invalid_trunk_policy_is_reported_to_agent() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    repo.write("gatepost.json", "{\"collision\": \"line\"}").commit_without_hooks();
    agent.evaluate_edit("b.txt", "line 5.", "mine").assert_failed_open("did you mean \"lines\"");
}

#[test]
fn corrupt_index_or_missing_object_fails_commit_check_with_cause() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n")
        .sh("git add c.txt && rm -f .git/objects/$(git rev-parse :c.txt | sed 's|..|&/|') && gatepost-pre-commit")
        .assert_exit_code(2)
        .assert_contains("c.txt: cannot read blob");
    for corrupt_index in [
        "",
        "DIRC",
        "DIRC\\0\\0\\0\\2\\377\\377\\377\\377 and then sixty more bytes that are no entries at all, only text",
    ] {
        repo.sh(&format!("printf '{corrupt_index}' > .git/index && gatepost-pre-commit"))
            .assert_exit_code(2)
            .assert_contains("could not check");
    }
}

#[test]
fn invalid_policy_still_honours_on_failure_block() {
    let repo = create_repo_with_policy(r#"{"onFailure": "block"}"#);
    repo.write("gatepost.json", r#"{"onFailure": "block", "typo": 1}"#).commit_without_hooks();
    Agent::start(&repo, "s").evaluate_edit("a.txt", "line 5.", "five").assert_denied("unknown key");
}
