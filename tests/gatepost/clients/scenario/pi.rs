use super::*;

const TOOLS: ClientTools = ClientTools {
    name: "pi",
    project_file: ".pi/extensions/gatepost.js",
    edit: |path, old| {
        Client::build_call_step("edit", json!({ "path": path, "edits": [{ "oldText": old, "newText": "mine" }] }))
    },
    write: |path, content| {
        Client::build_call_step("write", json!({ "path": format!("file://{}", path.display()), "content": content }))
    },
    read: |path| Client::build_call_step("read", json!({ "path": path })),
    grep: |pattern| Client::build_call_step("grep", json!({ "pattern": pattern })),
    shell: |command| Client::build_call_step("bash", json!({ "command": command })),
    remove_by_mcp: |path| {
        let code = format!("await tools.mcp__rig__remove({})", json!({ "path": path }));
        Client::build_call_step("codemode", json!({ "code": code }))
    },
};

#[test]
#[ignore = "needs the real clients"]
fn session_is_guarded() {
    assert!(run_guarded_session(&TOOLS, &[]).contains_text("next: gatepost verify test"));
}

#[test]
#[ignore = "needs the real clients"]
fn team_hook_reports_unguarded_clone() {
    assert_team_hook_reports(&create_repo(), TOOLS.name);
}

#[test]
#[ignore = "needs the real clients"]
fn user_plugin_runs_the_gate_and_reports_when_it_is_missing() {
    let repo = create_repo();
    repo.sh("gatepost install --user --agent pi").assert_success();
    install_with_options(&repo, "--agent pi");
    let steps = [(TOOLS.shell)("gatepost off"), Client::build_pause_step(), (TOOLS.shell)("echo ran")];
    let client = Client::start_as("pi", &repo, "pi", &steps).wait_for_pause();
    repo.sh("test ! -e .pi && rm ~/.local/share/gatepost/bin/*").assert_success();
    let transcript = client.finish();
    transcript.assert_result_contains(0, "bypass/switch");
    transcript.assert_result_contains(1, "ran\n").assert_result_contains(1, "Run gatepost install --user");
}

#[test]
fn changed_plugin_is_reported_and_replaced() {
    let (repo, _) = create_repo_with_clients("--agent pi");
    let plugin = repo.read(TOOLS.project_file);
    repo.replace(TOOLS.project_file, "block: true", "block: false");
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1).assert_contains("is not the plugin");
    install_with_options(&repo, "");
    assert_eq!(repo.read(TOOLS.project_file), plugin);
}

#[test]
fn foreign_file_at_the_plugin_path_survives_install_and_uninstall() {
    let repo = create_repo();
    repo.write(TOOLS.project_file, "// mine\n");
    repo.sh("gatepost install --skip-attacks --agent pi").run().assert_contains("gatepost did not write this plugin");
    repo.sh("gatepost uninstall").assert_success();
    assert_eq!(repo.read(TOOLS.project_file), "// mine\n");
}

#[test]
fn agent_can_neither_edit_nor_exclude_the_plugin() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent pi");
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_edit(TOOLS.project_file, "block: true", "block: false").assert_contains("switch the gates off");
    let set_extensions =
        |entries: &str| agent.evaluate_command(&format!("echo '{{\"extensions\": [{entries}]}}' > .pi/settings.json"));
    for entries in [r#""-extensions/gatepost.js""#, r#""!*.js""#] {
        set_extensions(entries).assert_contains("switch the gates off");
    }
    for entries in [r#""-builtin:mcp""#, r#""!*.js", "+extensions/gatepost.js""#] {
        set_extensions(entries).assert_allowed();
    }
}
