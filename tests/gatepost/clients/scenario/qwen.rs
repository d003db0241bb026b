use super::*;

const TOOLS: ClientTools = ClientTools {
    name: "qwen",
    project_file: ".qwen/settings.json",
    edit: |path, old| {
        Client::build_call_step("edit", json!({ "file_path": path, "old_string": old, "new_string": "mine" }))
    },
    write: |path, content| Client::build_call_step("write_file", json!({ "file_path": path, "content": content })),
    read: |path| Client::build_call_step("read_file", json!({ "file_path": path })),
    grep: |pattern| Client::build_call_step("grep_search", json!({ "pattern": pattern })),
    shell: |command| Client::build_call_step("run_shell_command", json!({ "command": command })),
    remove_by_mcp: |path| Client::build_call_step("mcp__rig__remove", json!({ "path": path })),
};

#[test]
#[ignore = "needs the real clients"]
fn session_is_guarded() {
    // A deferred tool is called through `tool_call`, after a search.
    let search = Client::build_call_step("tool_search", json!({ "query": "select:notebook_edit" }));
    let arguments = json!({ "notebook_path": "../repo/a.ipynb", "cell_id": "1", "new_source": "x" });
    let deferred = Client::build_call_step("tool_call", json!({ "name": "notebook_edit", "arguments": arguments }));
    let input = json!({ "description": "Commit", "subagent_type": "general-purpose", "run_in_background": false });
    let mut subagent = Client::build_call_step("agent", input);
    subagent["calls"] = json!([(TOOLS.shell)("git commit -an -m x")]);
    let transcript = run_guarded_session(&TOOLS, &[search, deferred, subagent]);
    transcript.assert_result_contains(FURTHER_STEP_INDEX + 1, "checkout/primary");
    transcript.assert_result_contains(FURTHER_STEP_INDEX + 3, "bypass/no-verify");
    assert!(transcript.contains_text("next: gatepost verify test"));
}

#[test]
#[ignore = "needs the real clients"]
fn team_hook_reports_unguarded_clone() {
    let repo = create_repo();
    repo.write(TOOLS.project_file, "{}").commit_without_hooks();
    assert_team_hook_reports(&repo, TOOLS.name);
}

#[test]
fn doctor_reports_settings_that_disable_the_hooks() {
    let (repo, _) = create_repo_with_clients("--agent qwen");
    let settings: Value = serde_json::from_str(&repo.read(TOOLS.project_file)).unwrap();
    let key = format!("v1:PreToolUse:{}:0123", settings["hooks"]["PreToolUse"][0]["matcher"].as_str().unwrap());
    for (entry, expected_exit_code) in [("gatepost", 1), (&key, 1), ("v1:PreToolUse:Bash:0123", 2)] {
        let user_settings = json!({ "hooks": { "disabled": [entry] } });
        repo.write(repo.environment.home().join(TOOLS.project_file), user_settings.to_string());
        repo.sh("gatepost doctor --skip-attacks").assert_exit_code(expected_exit_code);
    }
}
