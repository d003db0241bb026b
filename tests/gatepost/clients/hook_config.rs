use gatepost_fixtures::{Agent, Checkout};

use super::*;

const RETAINED_PATHS: [&str; 1] = [".git/gatepost"];

#[test]
fn install_reports_setup_of_detected_clients_once() {
    let repo = create_repo();
    repo.write_executable("../bin/gemini", "")
        .sh("mkdir ~/.codex && PATH=\"$PWD/../bin:$PATH\" gatepost install --verbose")
        .assert_success()
        .assert_contains("still to do for Codex CLI: ")
        .assert_contains("gemini attacks")
        .assert_contains("tested with the real client")
        .assert_contains("codex, gemini");
    assert!([CLAUDE, CODEX, GEMINI].iter().all(|file| repo.path(file).exists()));
    repo.sh("gatepost install --skip-attacks")
        .assert_exit_code(2)
        .assert_contains("nothing changed")
        .assert_not_contains("still to do");
}

#[test]
fn explicit_client_selection_persists() {
    let repo = create_repo();
    repo.sh("mkdir ~/.codex && gatepost install --agent cursor --verbose --skip-attacks")
        .assert_hook_config_intact()
        .assert_contains("never run with the real client");
    repo.sh("gatepost install --skip-attacks")
        .assert_exit_code(2)
        .assert_contains("run `gatepost install --agent codex`");
    assert!(repo.path(CURSOR).exists() && !repo.path(CODEX).exists() && !repo.path(CLAUDE).exists());
    repo.sh("gatepost install --agent other").assert_exit_code(2).assert_contains("copilot");
}

/// Runs `test` on a clone and its linked worktree, once for each set of existing settings and ignore rules.
fn run_with_each_layout(test: impl Fn(&Checkout, &Checkout)) {
    for layout in [
        "true",
        r#"mkdir -p .codex .gemini .cursor .github/workflows
           printf '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"true"}]}]}}' > .codex/hooks.json
           printf '{\t"ui": {} }' > .gemini/settings.json
           printf '{"hooks":{"stop":[{"command":"true"}]}}' > .cursor/hooks.json"#,
        "printf '!*.json\\n' > .gitignore",
    ] {
        let repo = create_repo();
        let linked = repo.add_worktree("linked");
        repo.sh(layout).assert_success();
        test(&repo, &linked);
    }
}

#[test]
fn client_settings_are_git_ignored() {
    run_with_each_layout(|repo, linked| {
        install_with_options(repo, EVERY_CLIENT);
        assert!(linked.path(COPILOT).exists());
        for worktree in [repo, linked] {
            worktree.sh("git status --porcelain -uall").assert_success().assert_not_contains("json");
        }
    });
}

#[test]
fn uninstall_restores_every_byte_of_client_settings() {
    run_with_each_layout(|repo, linked| {
        let (before, linked_before) = (repo.snapshot_files(&RETAINED_PATHS), linked.snapshot_files(&[]));
        install_with_options(repo, EVERY_CLIENT);
        repo.sh("gatepost uninstall").assert_success();
        repo.assert_unchanged(&before, &RETAINED_PATHS);
        linked.assert_unchanged(&linked_before, &[]);
    });
}

#[test]
fn tracked_settings_need_the_suggested_user_install() {
    let repo = create_repo();
    repo.write(GEMINI, "{}").commit_without_hooks();
    let suggested_command = "gatepost install --user --agent gemini";
    repo.sh("mkdir ~/.gemini && gatepost install --skip-attacks")
        .assert_hook_config_intact()
        .assert_contains("Gemini CLI is not configured")
        .assert_contains(suggested_command);
    repo.sh("gatepost install --skip-attacks --agent gemini").assert_exit_code(1).assert_contains(suggested_command);
    repo.sh(&format!("{suggested_command} && gatepost install --verbose"))
        .assert_success()
        .assert_contains("gemini user attacks");
    assert_eq!(repo.read(GEMINI), "{}");
}

#[test]
fn new_worktree_gets_hook_config_or_is_reported_by_doctor() {
    let (repo, _) = create_repo_with_clients("--agent codex");
    repo.sh("gatepost worktree new --offline made").assert_success();
    assert!(repo.path("../repo-made").join(CODEX).exists());
    repo.add_worktree("by-git");
    repo.sh("gatepost doctor --skip-attacks")
        .assert_exit_code(1)
        .assert_contains("by-git/.codex/hooks.json is missing")
        .assert_not_contains("repo-made/");
    install_with_options(&repo, "");
    repo.sh("gatepost worktree remove made").assert_success();
}

#[test]
fn doctor_reports_hook_config_errors_for_each_client() {
    let (repo, _) = create_repo_with_clients(EVERY_CLIENT);
    let report = repo.sh("gatepost doctor --json").assert_success().parse_json();
    let is_self_test = |row: &&Value| row["check"].as_str().unwrap().ends_with(" attacks");
    assert_eq!(report["checks"].as_array().unwrap().iter().filter(is_self_test).count(), 4);

    repo.replace(CODEX, r#""matcher": ".*""#, r#""matcher": "Bash""#)
        .replace(GEMINI, "30000", "30")
        .replace(CURSOR, "version", "v");
    repo.write(".codex/config.toml", "[features]\nhooks = false # for now\n");
    repo.write(".github/copilot/settings.json", r#"{"disableAllHooks": true}"#);
    repo.write("../home/tester/.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["gatepost"]}}"#);
    let output = repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1);
    output
        .assert_contains("does not cover apply_patch")
        .assert_contains("the \"timeout\" of gatepost's entry")
        .assert_contains("\"version\" is malformed");
    output
        .assert_contains("features.hooks is false")
        .assert_contains("disableAllHooks is true")
        .assert_contains("hooksConfig.disabled names gatepost");
}

#[test]
fn wrong_reply_format_fails_client_self_test() {
    let repo = create_repo();
    let build = repo.environment.create_directory("build");
    build
        .sh("cp \"$FROM\"/gatepost \"$FROM\"/gatepost-pre-commit \"$FROM\"/gatepost-push-guard .")
        .env("FROM", &repo.environment.binary_directory)
        .assert_success();
    let gate = repo.environment.binary_directory.join("gatepost-collision-gate");
    let script = format!("#!/bin/sh\n'{}' \"$@\" | sed 's/\"decision\"/\"permission\"/'\n", gate.display());
    build.write_executable("gatepost-collision-gate", &script);
    let output = repo.sh("../build/gatepost install --agent gemini").assert_exit_code(1);
    output.assert_contains("collision/same-lines: the planted violation passed");
}

#[test]
fn agent_cannot_unregister_hooks_of_any_client() {
    let (repo, _) = create_repo_with_clients(EVERY_CLIENT);
    repo.sh("gatepost install --user --agent codex").assert_success();
    let agent = Agent::start(&repo, "agent");
    for command in [
        "rm -r .codex",
        "mv .github old",
        "echo '{}' > .cursor/hooks.json",
        "printf '[features]\\nhooks = false\\n' > .codex/config.toml",
        "echo features.hooks=false >> ~/.codex/config.toml",
        "rm -r ~/.codex",
        "echo '{}' > ~/.codex/hooks.json",
        "rm ~/.local/share/gatepost/bin/gatepost-collision-gate",
        "git clean -fdx -e /.claude",
    ] {
        agent.evaluate_command(command).assert_denied("bypass/wiring");
    }
    agent.evaluate_edit(GEMINI, "{", r#"{"hooksConfig": {"enabled": false},"#).assert_denied("bypass/wiring");
    agent.evaluate_edit(GEMINI, "{", r#"{"ui": {},"#).assert_allowed();
    agent
        .evaluate_command(
            "printf '[other]\\nhooks = false\\n' > .codex/config.toml; echo '{}' > .github/hooks/other.json",
        )
        .assert_allowed();
    agent
        .evaluate_command("git clean -fdx -e /.claude -e /.codex -e /.gemini -e /.github -e /.cursor")
        .assert_allowed();
}

#[test]
fn receipt_without_clients_defaults_to_claude_code() {
    let repo = create_repo();
    repo.write(".claude/notes", "").write(CLAUDE, "{ }");
    let before = repo.snapshot_files(&RETAINED_PATHS);
    let repo = repo.with_gatepost_installed();
    let mut receipt: Value = serde_json::from_str(&repo.read(".git/gatepost/receipt.json")).unwrap();
    receipt.as_object_mut().unwrap().retain(|key, _| !key.starts_with("clients"));
    repo.write(".git/gatepost/receipt.json", receipt.to_string());
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(2).assert_contains("reach gatepost's command for Edit");
    repo.sh("gatepost uninstall").assert_success();
    repo.assert_unchanged(&before, &RETAINED_PATHS);
}

#[test]
fn rescued_and_restored_worktrees_get_discardable_hook_config() {
    let repo = create_repo();
    repo.sh("gatepost worktree new --offline early && gatepost worktree remove early").assert_success();
    install_with_options(&repo, "--agent claude --agent codex");
    repo.write("a.txt", "work\n").sh("gatepost undo && gatepost worktree rescue saved").assert_success();
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(2).assert_not_contains("is missing");
    let agent = gatepost_fixtures::Agent::start(&repo, "agent");
    agent.evaluate_command("git worktree remove ../repo-early").assert_allowed();
    repo.sh("sed -i.bak '1s/{/{\"mine\": 1,/' ../repo-early/.codex/hooks.json && rm ../repo-early/.codex/*.bak")
        .assert_success();
    agent.evaluate_command("git worktree remove ../repo-early").assert_asked("discard/others-work");
}

/// Returns the clone, and the content of its Gemini CLI settings, which start with a comment.
fn install_with_commented_settings() -> (Checkout, String) {
    let (repo, _) = create_repo_with_clients("--agent claude --agent gemini");
    let commented = format!("// mine\n{}", repo.read(GEMINI));
    repo.write(GEMINI, &commented);
    install_with_options(&repo, "");
    (repo, commented)
}

#[test]
fn removal_of_commented_settings_is_denied() {
    let (repo, _) = install_with_commented_settings();
    let agent = gatepost_fixtures::Agent::start(&repo, "agent");
    agent.evaluate_command("rm .gemini/settings.json").assert_denied("bypass/");
}

#[test]
fn doctor_detects_disabled_hooks_in_commented_settings() {
    let (repo, commented) = install_with_commented_settings();
    repo.write(GEMINI, commented.replacen('{', r#"{ "hooksConfig": { "enabled": false /* for now */ },"#, 1));
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1).assert_contains("hooksConfig.enabled is false");
}

#[test]
fn uninstall_preserves_comment_added_after_install() {
    let (repo, _) = install_with_commented_settings();
    repo.sh("gatepost uninstall").assert_success();
    assert!(repo.read(GEMINI).starts_with("// mine\n") && !repo.read(GEMINI).contains("hooks"));
}

#[test]
fn repository_at_home_directory_preserves_user_settings() {
    let repo = create_repo();
    let script = "export HOME=$PWD; gatepost install --user --agent codex && cp .codex/hooks.json ../before && \
                   gatepost install --skip-attacks --agent codex; cmp .codex/hooks.json ../before && \
                   gatepost uninstall && cmp .codex/hooks.json ../before";
    repo.sh(script).assert_success();
}
