//! Checks with `"before": "stop"`.

use gatepost_fixtures::{Agent, Checkout, Client, FakeClientSession};
use serde_json::{Value, json};

use super::{COUNTING_COMMAND, count_runs, create_repo_with_check};

fn create_repo_with_stop_check(install_options: &str) -> Checkout {
    let check =
        json!({ "run": COUNTING_COMMAND, "paths": ["a.txt", "*.log"], "before": ["stop", "push"], "auto": true });
    let repo = create_repo_with_check(check);
    repo.write(".gitignore", "*.log\n").commit_without_hooks();
    repo.sh(&format!("gatepost install --skip-attacks {install_options}")).assert_exit_code(2);
    repo
}

/// Returns the whole reply, or null.
fn send_stop_event(agent: &Agent, event: &str) -> Value {
    let stdout = agent
        .build_hook_command(event)
        .input(agent.build_payload(event, json!({})).to_string())
        .assert_success()
        .stdout;
    serde_json::from_str(&stdout).unwrap_or_default()
}

/// Returns the suggested command.
#[track_caller]
fn assert_turn_continues(reply: &Value) -> &str {
    assert_eq!(reply["decision"], "block", "{reply}");
    reply["reason"].as_str().unwrap().lines().find_map(|line| line.strip_prefix("next: ")).unwrap()
}

#[track_caller]
fn assert_person_is_told(reply: &Value) {
    assert!(
        reply["decision"].is_null() && reply["systemMessage"].as_str().unwrap().contains("evidence/missing"),
        "{reply}"
    );
}

#[test]
fn turn_continues_once_per_content_and_then_the_person_is_told() {
    let repo = create_repo_with_stop_check("");
    let agent = Agent::start(&repo, "agent");
    agent.edit_file("a.txt", "line 5.", "five");
    assert_eq!(assert_turn_continues(&send_stop_event(&agent, "Stop")), "gatepost verify test");
    assert_eq!(repo.sh("gatepost status --json").run().parse_json()["sessions"][0]["activity"], "working");
    assert_person_is_told(&send_stop_event(&agent, "Stop"));
    assert_eq!(send_stop_event(&agent, "Stop"), Value::Null);

    agent.edit_file("a.txt", "five", "V");
    assert_turn_continues(&send_stop_event(&agent, "Stop"));
    agent.edit_file("a.txt", "V", "five");
    assert_person_is_told(&send_stop_event(&agent, "Stop"));
    assert_eq!(count_runs(&repo), 0);
}

#[test]
fn suggested_command_lets_the_turn_end() {
    let repo = create_repo_with_stop_check("");
    let agent = Agent::start(&repo, "agent");
    repo.add_worktree("other");
    agent.run_command("cd ../other && sed -i s/line/row/ a.txt && git commit -qam Change");
    agent.run_command(assert_turn_continues(&send_stop_event(&agent, "Stop")));
    assert_eq!(send_stop_event(&agent, "Stop"), Value::Null);
}

#[test]
fn turn_ends_unless_the_session_changed_a_covered_file() {
    let repo = create_repo_with_stop_check("");
    let agent = Agent::start(&repo, "agent");
    repo.replace("a.txt", "line 1.", "the person's");
    agent.run_command("echo more >> b.txt; echo ignored > run.log");
    assert_eq!(send_stop_event(&agent, "Stop"), Value::Null);
}

#[test]
fn tracked_file_that_matches_an_ignore_rule_is_covered() {
    let repo = create_repo_with_stop_check("");
    repo.sh("echo old > expected.log && git add -f expected.log && git commit -qm Add").assert_success();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("echo new > expected.log");
    assert_turn_continues(&send_stop_event(&agent, "Stop"));
}

#[test]
fn isolated_subagent_is_checked_instead_of_its_parent() {
    let repo = create_repo_with_stop_check("");
    let mut agent = Agent::start(&repo, "agent");
    (agent.checkout, agent.subagent) = (repo.add_worktree("agent-a1"), Some("a1".to_owned()));
    agent.edit_file("a.txt", "line 5.", "five");
    assert_turn_continues(&send_stop_event(&agent, "SubagentStop"));
    assert_person_is_told(&send_stop_event(&agent, "SubagentStop"));
    (agent.checkout, agent.subagent) = (repo, None);
    assert_eq!(send_stop_event(&agent, "Stop"), Value::Null);
}

#[test]
fn interrupted_turn_is_not_continued() {
    let repo = create_repo_with_stop_check("--agent codex --agent cursor");
    let cursor_fields = json!({ "conversation_id": "cursor", "workspace_roots": [repo.root] });
    for (fields, settings_file, shell_tool, (interruption, status), pointer) in [
        (json!({ "session_id": "codex", "cwd": repo.root }), ".codex/hooks.json", "Bash", ("Interrupt", ""), "/reason"),
        (cursor_fields, ".cursor/hooks.json", "Shell", ("stop", "aborted"), "/followup_message"),
    ] {
        let mut session = FakeClientSession::new(&repo, fields, |command| command).with_settings_file(settings_file);
        let [before, after, stop] = if shell_tool == "Bash" {
            ["PreToolUse", "PostToolUse", "Stop"]
        } else {
            ["preToolUse", "postToolUse", "stop"]
        };
        let call = json!({ "tool_name": shell_tool, "tool_input": { "command": "make" } });
        session.send_event(before, call.clone());
        repo.write("a.txt", shell_tool);
        session.send_event(after, call);
        let replies = session.send_event(interruption, json!({ "status": status }));
        assert!(replies.iter().all(|reply| *reply == json!({})), "{replies:?}");
        let replies = session.send_event(stop, json!({ "status": "completed" }));
        assert!(replies[0].pointer(pointer).unwrap().as_str().unwrap().contains("gatepost verify test"), "{replies:?}");
    }
}

/// The model changes a covered file, and then ends its turn at every request.
#[track_caller]
fn assert_real_client_continues_once(client: &str, tool: &str, input: Value) {
    let repo = create_repo_with_stop_check(&format!("--agent {client}"));
    let transcript = Client::start_as(client, &repo, client, &[Client::build_call_step(tool, input)]).finish();
    assert!(transcript.contains_text("next: gatepost verify test"), "{transcript:#?}");
    let log = repo.read(".git/gatepost/log.jsonl");
    let entries = log.lines().filter(|line| line.contains("evidence/missing"));
    let events: Vec<_> = entries.map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take()).collect();
    assert_eq!(events, ["refused", "overridden"], "{log}");
}

const CHANGE_COMMAND: &str = "echo more >> a.txt";

#[test]
#[ignore = "needs the real client"]
fn claude_code_continues_its_turn_exactly_once() {
    assert_real_client_continues_once("claude", "Bash", json!({ "command": CHANGE_COMMAND }));
}

#[test]
#[ignore = "needs the real clients"]
fn other_clients_continue_their_turn_exactly_once() {
    assert_real_client_continues_once("codex", "exec_command", json!({ "cmd": CHANGE_COMMAND }));
    assert_real_client_continues_once("gemini", "run_shell_command", json!({ "command": CHANGE_COMMAND }));
    assert_real_client_continues_once("copilot", "bash", json!({ "command": CHANGE_COMMAND, "description": "Change" }));
}
