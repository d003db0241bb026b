use gatepost_fixtures::{Agent, Checkout, FakeClientSession};
use serde_json::json;

use super::*;

fn create_cursor_session(checkout: &Checkout) -> FakeClientSession {
    let common_fields =
        json!({ "conversation_id": "cursor", "cursor_version": "3.0", "cwd": "", "workspace_roots": [checkout.root] });
    FakeClientSession::new(&checkout.environment.create_directory("elsewhere"), common_fields, |command| command)
}

fn create_copilot_session(checkout: &Checkout) -> FakeClientSession {
    let common_fields = json!({ "session_id": "copilot", "cwd": checkout.root, "timestamp": "2027-01-01T00:00:00Z" });
    FakeClientSession::new(checkout, common_fields, |command| command.env("COPILOT_PROJECT_DIR", &checkout.root))
}

#[test]
fn ask_becomes_deny_with_allow_once_for_client_without_prompts() {
    let (repo, _) = create_repo_with_clients("--agent codex");
    repo.write("a.txt", "the person's work\n");
    let mut codex = create_session(&repo, "codex").with_settings_file(CODEX);
    let reset = build_call("Bash", json!({ "command": "git reset --hard" }));
    let replies = codex.send_event("PreToolUse", reset.clone());
    assert_eq!(get_reply_field(&replies, DECISION), "deny");
    assert_reply_contains(&replies, REASON, "discard/others-work");
    assert_eq!(repo.sh("gatepost timeline --json").assert_success().parse_json(), json!([]));

    repo.sh(find_allow_once_command(get_reply_field(&replies, REASON))).assert_success();
    assert_no_replies(&codex.send_event("PreToolUse", reset.clone()));
    assert_reply_contains(&codex.send_event("PreToolUse", reset), DECISION, "deny");
    repo.sh("git reset -q --hard && gatepost undo 1 && cat a.txt")
        .assert_success()
        .assert_contains("the person's work");
}

#[test]
fn allow_once_approves_edit_without_tool_call_id() {
    let (repo, _) = create_repo_with_clients("--agent gemini");
    repo.write("gatepost.json", "{}").commit_without_hooks();
    let mut gemini = create_session(&repo, "gemini").with_settings_file(GEMINI);
    let edit = |instruction: &str| {
        build_call(
            "replace",
            json!({ "file_path": "gatepost.json", "old_string": "{}", "new_string": "{ }", "instruction": instruction }),
        )
    };
    let replies = gemini.send_event("BeforeTool", edit("tidy"));
    assert_eq!(get_reply_field(&replies, "/decision"), "deny");
    repo.sh(find_allow_once_command(get_reply_field(&replies, "/reason"))).assert_success();
    assert_no_replies(&gemini.send_event("BeforeTool", edit("in other words")));
    repo.write("gatepost.json", "{ }");
    gemini.send_event("AfterTool", edit("in other words"));
    assert_no_replies(
        &gemini
            .send_event("BeforeTool", build_call("run_shell_command", json!({ "command": "git commit -am Policy" }))),
    );
}

fn start_gemini_with_peer() -> (FakeClientSession, Agent) {
    let (repo, linked) = create_repo_with_clients("--agent claude --agent gemini");
    let peer = Agent::start(&linked, "peer");
    peer.edit_file("a.txt", "line 5.", "theirs");
    (create_session(&repo, "gemini").with_settings_file(GEMINI), peer)
}

#[test]
fn gemini_command_is_evaluated_in_dir_path() {
    let (mut gemini, _peer) = start_gemini_with_peer();
    let touch = build_call("run_shell_command", json!({ "command": "touch x", "dir_path": "../linked" }));
    assert_reply_contains(&gemini.send_event("BeforeTool", touch), "/reason", "checkout/peer-worktree");
}

#[test]
fn gemini_receives_note_once_after_call() {
    let (mut gemini, _peer) = start_gemini_with_peer();
    let edit = build_call("replace", json!({ "file_path": "a.txt", "old_string": "line 20.", "new_string": "mine" }));
    assert_no_replies(&gemini.send_event("BeforeTool", edit.clone()));
    assert_reply_contains(&gemini.send_event("AfterTool", edit.clone()), CONTEXT, "note: collision/overlap");
    assert_no_replies(&gemini.send_event("AfterTool", edit));
}

#[test]
fn copilot_and_cursor_tools_are_checked_against_holds() {
    let (repo, _) = create_repo_with_clients(EVERY_CLIENT);
    let peer = Agent::start(&repo, "peer");
    peer.edit_file("a.txt", "line 5.", "theirs");
    let (file, removal) = (repo.path("a.txt"), build_patch("*** Delete File: a.txt"));
    let mut copilot = create_copilot_session(&repo).with_settings_file(COPILOT);
    for (tool, input) in [
        ("Write", json!({ "path": file, "file_text": "mine" })),
        ("Edit", json!({ "path": file, "old_str": "line 9.", "new_str": "mine" })),
        ("Edit", json!({ "command": "insert", "path": file, "insert_line": 1, "new_str": "mine" })),
        ("Edit", json!(removal)),
        ("Edit", json!({ "input": removal })),
        ("Bash", json!(r#"{"command": "echo mine >> a.txt"}"#)),
    ] {
        assert_reply_contains(
            &copilot.send_event("PreToolUse", build_call(tool, input)),
            "/permissionDecisionReason",
            "session peer",
        );
    }
    assert_no_replies(
        &copilot.send_event("PreToolUse", build_call("Edit", json!({ "command": "view", "path": file }))),
    );
    assert_reply_contains(
        &copilot.send_event("PreToolUse", build_call("Bash", json!({ "command": "touch gatepost.json" }))),
        "/permissionDecision",
        "ask",
    );

    let mut cursor = create_cursor_session(&repo).with_settings_file(repo.path(CURSOR));
    for (tool, input) in [
        ("Write", json!({ "file_path": "a.txt", "content": "mine" })),
        ("Delete", json!({ "file_path": file })),
        ("Shell", json!({ "command": "rm ../a.txt", "working_directory": repo.create_subdirectory("sub").root })),
        ("Shell", json!({ "command": "rm a.txt", "cwd": "" })),
    ] {
        let replies = cursor.send_event("preToolUse", build_call(tool, input));
        assert_eq!(get_reply_field(&replies, "/permission"), "deny");
        assert_reply_contains(&replies, "/agent_message", "session peer");
    }
}

#[test]
fn every_pass_for_cursor_is_an_empty_object() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent cursor");
    let write = build_call("Write", json!({ "file_path": "b.txt", "content": "mine" }));
    let mut cursor = create_cursor_session(&repo).with_settings_file(repo.path(CURSOR));
    let mut through_claude_settings = create_cursor_session(&repo).with_settings_file(repo.path(CLAUDE));
    assert_eq!(cursor.send_event("preToolUse", write.clone()), [json!({})]);
    for event in ["preToolUse", "subagentStart"] {
        assert_eq!(through_claude_settings.send_event(event, write.clone()), [json!({})], "{event}");
    }
    repo.sh("rm .git/hooks/gatepost/bin/gatepost-collision-gate").assert_success();
    assert_eq!(cursor.send_event("preToolUse", write), [json!({})]);
}

#[test]
fn copilot_and_cursor_get_one_native_reply_through_claude_settings() {
    for (options, own_files) in [("--agent claude", None), (EVERY_CLIENT, Some([COPILOT, CURSOR]))] {
        let (repo, _) = create_repo_with_clients(options);
        let (mut copilot, mut cursor) = (
            create_copilot_session(&repo).with_settings_file(CLAUDE),
            create_cursor_session(&repo).with_settings_file(repo.path(CLAUDE)),
        );
        if let Some([copilot_file, cursor_file]) = own_files {
            (copilot, cursor) =
                (copilot.with_settings_file(copilot_file), cursor.with_settings_file(repo.path(cursor_file)));
        }
        let off = json!({ "command": "gatepost off" });
        assert_reply_contains(
            &copilot.send_event("PreToolUse", build_call("Bash", off.clone())),
            "/permissionDecision",
            "deny",
        );
        let mut replies = cursor.send_event("preToolUse", build_call("Shell", off));
        replies.retain(|reply| *reply != json!({}));
        assert_reply_contains(&replies, "/permission", "deny");
        let sessions = repo.sh("gatepost status --json").run().parse_json()["sessions"].take();
        let clients: Vec<_> = sessions.as_array().unwrap().iter().map(|session| &session["client"]).collect();
        assert_eq!(clients, ["copilot", "cursor"]);
    }
}

#[test]
fn nested_client_is_a_separate_session() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent codex");
    let claude = Agent::start(&repo, "claude");
    let common_fields = json!({ "session_id": "01a2e72d-d63f-7452-be37-7fb4b9d44e5c", "cwd": repo.root });
    let mut codex =
        FakeClientSession::new(&repo, common_fields, |command| command.env("CLAUDE_PID", claude.pid().to_string()))
            .with_settings_file(CODEX);
    assert_reply_contains(&codex.send_event("SessionStart", json!({ "source": "startup" })), CONTEXT, "session claude");
    assert!(
        claude
            .evaluate_command("true")
            .new_peer_notice
            .contains(&format!("session 01a2e72d-d63f (pid {})", codex.pid()))
    );
}

#[test]
fn missing_gate_binary_warns_or_denies_in_each_client_format() {
    let (fail_open_repo, _) = create_repo_with_clients(EVERY_CLIENT);
    let fail_closed_repo = create_repo();
    fail_closed_repo.write("gatepost.json", r#"{"onFailure": "block"}"#).commit_without_hooks();
    install_with_options(&fail_closed_repo, EVERY_CLIENT);
    for repo in [&fail_open_repo, &fail_closed_repo] {
        repo.sh("rm .git/hooks/gatepost/bin/gatepost-collision-gate").assert_success();
    }
    for (file, notice_event, context, pre_tool_event, decision) in [
        (CODEX, "PreToolUse", CONTEXT, "PreToolUse", DECISION),
        (GEMINI, "AfterTool", CONTEXT, "BeforeTool", "/decision"),
        (COPILOT, "PreToolUse", "/additionalContext", "PreToolUse", "/permissionDecision"),
        (CURSOR, "postToolUse", "/additional_context", "preToolUse", "/permission"),
    ] {
        assert_reply_contains(
            &create_session(&fail_open_repo, "s").with_settings_file(file).send_event(notice_event, json!({})),
            context,
            "the agent gate is missing",
        );
        assert_reply_contains(
            &create_session(&fail_closed_repo, "s").with_settings_file(file).send_event(pre_tool_event, json!({})),
            decision,
            "deny",
        );
    }
}

#[test]
fn gemini_replace_resolves_mentions_and_path_suffixes() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent gemini");
    let peer = Agent::start(&repo, "peer");
    peer.edit_file("a.txt", "line 5.", "theirs");
    let mut gemini = create_session(&repo, "gemini").with_settings_file(GEMINI);
    let edit =
        |path: &str| build_call("replace", json!({ "file_path": path, "old_string": "line 9.", "new_string": "x" }));
    assert_reply_contains(&gemini.send_event("BeforeTool", edit("@a.txt")), "/reason", "session peer");
    peer.write_file("src/deep/c.txt", "line 9.\n");
    assert_reply_contains(&gemini.send_event("BeforeTool", edit("deep/c.txt")), "/reason", "session peer");
    assert_no_replies(&gemini.send_event("BeforeTool", edit("other/c.txt")));
}
