use gatepost_fixtures::FakeClientSession;

use super::*;

fn build_off_call() -> Value {
    build_call("Bash", json!({ "command": "gatepost off" }))
}

fn create_codex_session(checkout: &Checkout) -> FakeClientSession {
    create_session(checkout, "codex").with_settings_file(checkout.environment.home().join(CODEX))
}

#[test]
fn user_hooks_act_only_in_installed_clones_even_if_binary_is_missing() {
    let repo = create_repo();
    let (other, outside) = (repo.environment.create_clone("other", ""), repo.environment.create_directory("outside"));
    outside.sh("gatepost install --user --agent codex").assert_success().assert_contains("still to do for Codex CLI");
    install_with_options(&repo, "--agent codex");
    assert!(!repo.path(".codex").exists());
    let (mut installed_session, before) =
        (create_codex_session(&repo.add_worktree("later")), other.snapshot_files(&[]));
    assert_reply_contains(&installed_session.send_event("PreToolUse", build_off_call()), REASON, "bypass/switch");
    repo.sh("gatepost doctor").assert_success().assert_contains("codex user attacks");

    let assert_others_get_no_reply = || {
        for checkout in [&other, &outside] {
            for fields in [build_off_call(), build_call("apply_patch", json!(5)), json!({ "session_id": 5 })] {
                assert_no_replies(&create_codex_session(checkout).send_event("PreToolUse", fields));
            }
        }
    };
    assert_others_get_no_reply();
    repo.sh("rm ~/.local/share/gatepost/bin/*").assert_success();
    assert_others_get_no_reply();
    other.assert_unchanged(&before, &[]);
    assert_reply_contains(
        &installed_session.send_event("PreToolUse", build_off_call()),
        CONTEXT,
        "Run gatepost install --user",
    );
    repo.sh("gatepost doctor --skip-attacks")
        .assert_exit_code(1)
        .assert_contains("is missing; run `gatepost install --user`");
}

#[test]
fn first_loaded_of_two_hook_configs_replies() {
    for user_is_first in [true, false] {
        let (repo, _) = create_repo_with_clients("--agent codex");
        repo.sh("gatepost install --user --agent codex").assert_success();
        let (user_settings, clone_settings) = (repo.environment.home().join(CODEX), repo.path(CODEX));
        let [first, second] =
            if user_is_first { [user_settings, clone_settings] } else { [clone_settings, user_settings] };
        let mut session = create_session(&repo, "codex").with_settings_file(&first).with_settings_file(&second);
        let replies = session.send_event("PreToolUse", build_off_call());
        repo.sh(find_allow_once_command(get_reply_field(&replies, REASON))).assert_success();
        assert_no_replies(&session.send_event("PreToolUse", build_off_call()));

        session.unload_first_settings();
        std::fs::remove_file(first).unwrap();
        assert_reply_contains(&session.send_event("PreToolUse", build_off_call()), REASON, "bypass/switch");
    }
}

#[test]
fn user_hooks_allow_local_settings_change_but_block_own_removal() {
    let repo = create_repo();
    repo.sh("gatepost install --user --agent claude").assert_success();
    let (repo, user_settings) =
        (repo.clone().with_gatepost_installed(), repo.environment.home().join(".claude/settings.json"));
    let mut claude = create_session(&repo, "claude").with_settings_file(&user_settings);
    repo.write(CLAUDE, "{}");
    assert_no_replies(&claude.send_event("ConfigChange", json!({ "file_path": repo.path(CLAUDE) })));
    repo.write(&user_settings, "{}");
    assert_reply_contains(
        &claude.send_event("ConfigChange", json!({ "file_path": user_settings })),
        "/decision",
        "block",
    );
}

fn create_home_with_clients() -> Checkout {
    let environment = crate::create_environment();
    let home_directory = environment.create_directory(environment.home());
    home_directory.write(GEMINI, "{\"ui\":  {}}").write(".cursor/other", "");
    home_directory
}

#[test]
fn user_install_writes_to_the_directory_that_the_clients_variable_names() {
    let home_directory = create_home_with_clients();
    let cases = [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/gatepost.json"),
        ("qwen", "QWEN_HOME", "settings.json"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/gatepost.js"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/gatepost.js"),
    ];
    let variables = cases.map(|(client, variable, _)| format!("{variable}=$PWD/{client}")).join(" ");
    let options = cases.map(|(client, ..)| format!("--agent {client}")).join(" ");
    home_directory.sh(&format!("{variables} gatepost install --user {options}")).assert_success();
    for (client, _, file) in cases {
        assert!(home_directory.read(format!("{client}/{file}")).contains("gatepost-collision-gate"), "{client}");
    }
}

#[test]
fn agent_cannot_install_user_hooks() {
    let home_directory = create_home_with_clients();
    let before = home_directory.snapshot_files(&[]);
    home_directory.sh("gatepost install --user").as_agent().assert_exit_code(1).assert_contains("only a person");
    home_directory.assert_unchanged(&before, &[]);
}

#[test]
fn user_install_dry_run_writes_nothing() {
    let home_directory = create_home_with_clients();
    let before = home_directory.snapshot_files(&[]);
    home_directory.sh("gatepost install --user --dry-run").assert_success().assert_contains("would write");
    home_directory.assert_unchanged(&before, &[]);
}

#[test]
fn second_user_install_changes_nothing() {
    let home_directory = create_home_with_clients();
    home_directory.sh(&format!("gatepost install --user {EVERY_CLIENT}")).assert_success();
    assert!(home_directory.read(".copilot/hooks/gatepost.json").contains("copilot --user"));
    home_directory.sh("gatepost install --user").assert_success().assert_contains("nothing changed");
}

#[test]
fn only_a_persons_user_uninstall_restores_home() {
    let home_directory = create_home_with_clients();
    let before = home_directory.snapshot_files(&[]);
    home_directory.sh(&format!("gatepost install --user {EVERY_CLIENT}")).assert_success();
    home_directory.sh("gatepost uninstall --user").as_agent().assert_exit_code(1);
    home_directory.sh("gatepost uninstall --user").assert_success();
    home_directory.assert_unchanged(&before, &[]);
}
