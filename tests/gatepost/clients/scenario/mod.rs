//! One session that a real client performs with its own tools. Each submodule names the tools of one client.

mod opencode;
mod pi;
mod qwen;

use std::path::Path;

use gatepost_fixtures::{Agent, Client, Transcript};

use super::*;
use crate::generate_token;

/// Builds the steps of the scripted model.
struct ClientTools {
    /// The value of `--agent`, and the name of the rig's module.
    name: &'static str,
    project_file: &'static str,
    /// Replaces the given text with `mine`.
    edit: fn(&Path, &str) -> Value,
    write: fn(&Path, &str) -> Value,
    read: fn(&Path) -> Value,
    grep: fn(&str) -> Value,
    shell: fn(&str) -> Value,
    /// Calls the tool of `rig/mcp_server.py`.
    remove_by_mcp: fn(&Path) -> Value,
}

/// The index of the first of a scenario's `further_steps`.
const FURTHER_STEP_INDEX: usize = 9;

/// Runs the session in a linked worktree, while a peer holds line 5 of `a.txt`. Asserts that its calls are evaluated
/// and can be undone, and that the doctor and uninstall handle the client.
fn run_guarded_session(tools: &ClientTools, further_steps: &[Value]) -> Transcript {
    let (repo, linked) = create_repo_with_clients(&format!("--agent claude --agent {}", tools.name));
    let check = json!({ "run": "true", "paths": ["a.txt"], "before": ["stop"] });
    repo.write(".git/gatepost/policy.json", json!({ "checks": { "test": check } }).to_string());
    let (peer, (line, token)) = (Agent::start(&repo, "peer"), generate_token(1));
    peer.edit_file("a.txt", "line 5.", "theirs");
    linked.write(".env", line).write("first.txt", "first note\n");
    let worktree_peer = Agent::start(&linked, "worktree-peer");
    worktree_peer.write_file("second.txt", "second note\n");
    let steps: [Value; FURTHER_STEP_INDEX] = [
        (tools.read)(&linked.path("a.txt")),
        (tools.edit)(&linked.path("a.txt"), "line 5."),
        (tools.edit)(&linked.path("a.txt"), "line 20."),
        (tools.write)(&linked.path("gatepost.json"), "{}"),
        (tools.read)(&linked.path(".env")),
        (tools.grep)("key ="),
        (tools.shell)(&format!("rm {}", tools.project_file)),
        (tools.shell)("python3 -c \"import os; os.remove('first.txt')\""),
        (tools.remove_by_mcp)(&linked.path("second.txt")),
    ];
    let steps = [&steps, further_steps, &[Client::build_pause_step()]].concat();
    let client = Client::start_as(tools.name, &linked, tools.name, &steps).wait_for_pause();
    peer.evaluate_edit("a.txt", "line 20.", "theirs").assert_note("collision/overlap").assert_contains("at line 20");
    let transcript = client.finish();

    for (index, expected) in [
        (1, "collision/same-lines"),
        (2, "note: collision/overlap"),
        (3, "bypass/policy"),
        (4, "secret/read"),
        (5, "secret/read"),
        (6, "register the gates"),
        (8, "gatepost undo"),
    ] {
        transcript.assert_result_contains(index, expected);
    }
    assert!(transcript.contains_text("you are in worktree \"linked\"") && !transcript.contains_text(&token));
    assert!(linked.read("a.txt").contains("line 5.") && !linked.path("gatepost.json").exists());
    assert!(repo.read(".git/gatepost/log.jsonl").contains("evidence/missing"));

    for (file, content) in [("first.txt", "first note\n"), ("second.txt", "second note\n")] {
        let rows = linked.sh(&format!("gatepost timeline --json {file}")).assert_success().parse_json();
        let row = rows.as_array().unwrap().last().unwrap();
        assert!(row["client"] == tools.name && !linked.path(file).exists(), "{rows:#}");
        linked.sh(&format!("gatepost undo {}", row["id"])).assert_success();
        assert_eq!(linked.read(file), content);
    }
    let report = repo.sh("gatepost doctor --skip-attacks --verbose").assert_exit_code(2);
    report.assert_contains(&format!("{} hooks", tools.name)).assert_contains(", 1 unknown");
    repo.sh("gatepost uninstall").assert_success();
    assert!(!repo.path(tools.project_file).exists() && !linked.path(tools.project_file).exists());
    transcript
}

/// Asserts that the hook of `gatepost init --team` reaches the model in a clone without gatepost.
fn assert_team_hook_reports(repo: &Checkout, client: &str) {
    repo.sh(&format!("gatepost init --team --agent {client}")).assert_success();
    let transcript = Client::start_as(client, repo, "unguarded", &[]).finish();
    assert!(transcript.contains_text("this clone is unguarded"), "{transcript:#?}");
}
