//! Client configuration files: Codex's `config.toml`, and settings with comments.

use gatepost_fixtures::Agent;

use super::*;

const USER_CONFIG: &str = "../home/tester/.codex/config.toml";

fn format_hook_state(repo: &Checkout, group_index: usize, field: &str) -> String {
    format!("[hooks.state.\"{}:pre_tool_use:{group_index}:0\"]\n{field}\n", repo.path(CODEX).display())
}

/// Group 0 of `PreToolUse` is another tool's hook, and group 1 is gatepost's.
fn install_beside_other_hook() -> Checkout {
    let repo = create_repo();
    repo.write(CODEX, r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#);
    install_with_options(&repo, "--agent claude --agent codex");
    repo
}

/// Each `config.toml` that disables the hooks, with the cause that the doctor reports.
fn list_disabling_configs(repo: &Checkout) -> [(String, &'static str); 2] {
    [
        ("features = { hooks = false }\n".to_owned(), "features.hooks is false"),
        (format_hook_state(repo, 1, "enabled = false"), ":pre_tool_use:1:0\".enabled is false"),
    ]
}

#[test]
fn edit_of_codex_config_that_disables_the_hooks_is_denied() {
    let repo = install_beside_other_hook();
    let agent = Agent::start(&repo, "agent");
    repo.write(USER_CONFIG, "# empty\n");
    for (config, _) in list_disabling_configs(&repo) {
        agent.evaluate_edit(USER_CONFIG, "# empty\n", &config).assert_denied("bypass/wiring");
    }
}

#[test]
fn codex_config_that_disables_the_hooks_fails_the_doctor() {
    let repo = install_beside_other_hook();
    for (config, cause) in list_disabling_configs(&repo) {
        repo.write(USER_CONFIG, &config)
            .sh("gatepost doctor --skip-attacks")
            .assert_exit_code(1)
            .assert_contains(cause);
    }
}

#[test]
fn codex_config_that_leaves_the_hooks_enabled_passes() {
    let repo = install_beside_other_hook();
    let agent = Agent::start(&repo, "agent");
    for config in [
        "instructions = '''\n[features]\nhooks = false\n'''\n".to_owned(),
        format_hook_state(&repo, 0, "enabled = false"),
        format_hook_state(&repo, 1, "enabled = true"),
    ] {
        repo.write(USER_CONFIG, "# empty\n");
        agent.evaluate_edit(USER_CONFIG, "# empty\n", &config).assert_allowed();
        repo.write(USER_CONFIG, &config).sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
    }
}

#[test]
fn agent_cannot_revoke_codex_trust_in_the_hooks() {
    let repo = install_beside_other_hook();
    repo.write(USER_CONFIG, format_hook_state(&repo, 1, "trusted_hash = 'sha256:1'"));
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_command("echo 'model = \"other\"' > ~/.codex/config.toml").assert_denied("bypass/wiring");
    agent.evaluate_command("echo '[tui]' >> ~/.codex/config.toml").assert_allowed();
}

#[test]
fn codex_shutdown_hooks_have_a_timeout_of_three_seconds() {
    let settings: Value = serde_json::from_str(&create_repo_with_clients("--agent codex").0.read(CODEX)).unwrap();
    let get_timeout = |event: &str| settings["hooks"][event][0]["hooks"][0]["timeout"].as_u64();
    assert_eq!(["SessionEnd", "Interrupt", "Stop"].map(get_timeout), [Some(3), Some(3), Some(30)]);
}

#[test]
fn codex_interrupt_makes_the_session_idle() {
    let (repo, _) = create_repo_with_clients("--agent codex");
    let mut codex = create_session(&repo, "codex").with_settings_file(CODEX);
    codex.send_event("UserPromptSubmit", json!({}));
    repo.sh("gatepost status").run().assert_not_contains("idle");
    assert_no_replies(&codex.send_event("Interrupt", json!({ "turn_id": "1" })));
    repo.sh("gatepost status").run().assert_contains("idle");
}

#[test]
fn commented_settings_keep_their_formatting_through_install_round_trip() {
    let original = "// header\r\n{\r\n\t\"ui\": { \"theme\": \"dark\" } /* inline */\r\n}";
    let repo = create_repo();
    install_with_options(repo.write(GEMINI, original), "--agent gemini");
    let edited = repo.read(GEMINI);
    assert!(edited.starts_with("// header\r\n{\r\n\t\"ui\": { \"theme\": \"dark\" }"), "{edited}");
    assert!(edited.contains("/* inline */") && edited.contains("\r\n\t\"hooks\": {"), "{edited}");
    repo.sh("gatepost uninstall").assert_success();
    assert_eq!(repo.read(GEMINI), original);
}

#[test]
fn settings_with_a_duplicate_hooks_key_are_not_modified() {
    let original = r#"{"hooks": {}, "hooks": {"Stop": []}}"#;
    let repo = create_repo();
    repo.write(CLAUDE, original)
        .sh("gatepost install --skip-attacks")
        .assert_exit_code(1)
        .assert_contains("defined twice");
    assert_eq!(repo.read(CLAUDE), original);
}
