//! `gatepost init --team`.

use gatepost_fixtures::{Checkout, Client, Reply};
use serde_json::{Value, json};

use crate::create_repo;

const SETTINGS: &str = ".claude/settings.json";
const GEMINI_SETTINGS: &str = ".gemini/settings.json";
const DOWNLOAD_HINT: &str = r#"see the wiki's "C:\new" page, $(touch ran)"#;

/// Returns a fresh clone of a repository in which `gatepost init --team` was run.
fn create_teammate_clone() -> Checkout {
    let repo = create_repo();
    repo.write(GEMINI_SETTINGS, "{}").commit_without_hooks();
    repo.sh("gatepost init --team --agent codex --agent gemini --download-hint \"$HINT\"")
        .env("HINT", DOWNLOAD_HINT)
        .assert_success();
    repo.commit_without_hooks().sh("git clone -q . ../teammate").assert_success();
    repo.environment.create_directory("teammate")
}

fn run_team_hook(checkout: &Checkout, file: &str) -> Reply {
    let settings: Value = serde_json::from_str(&checkout.read(file)).unwrap();
    let command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    Reply::parse(&checkout.sh(command).assert_success().combined_output())
}

#[test]
fn team_hook_reports_every_worktree_until_clone_is_guarded() {
    let clone = create_teammate_clone();
    let worktree = clone.add_worktree("linked");
    for checkout in [&clone, &worktree] {
        let reply = run_team_hook(checkout, SETTINGS);
        reply.assert_contains("unguarded").assert_contains("`gatepost install`");
        assert!(reply.user_notice.contains(DOWNLOAD_HINT) && !checkout.path("ran").exists(), "{reply:?}");
    }
    let clone = clone.with_gatepost_installed();
    [&clone, &worktree].map(|checkout| run_team_hook(checkout, SETTINGS)).iter().for_each(Reply::assert_allowed);
    clone.sh("git status --short").assert_success().assert_no_output();
    clone.sh("gatepost uninstall").assert_success();
    run_team_hook(&clone, SETTINGS).assert_contains("unguarded");
}

#[test]
fn repeated_init_keeps_other_settings_and_one_team_hook() {
    let (repo, own_hook) = (create_repo(), json!({ "hooks": [{ "type": "command", "command": "true" }] }));
    repo.write(SETTINGS, format!("{{\"model\":   \"x\", \"hooks\": {{\"SessionStart\": [{own_hook}]}}}}\n"));
    repo.write("gatepost.json", "{}").sh("gatepost init --team --download-hint first").assert_success();
    repo.sh("gatepost init --team --download-hint second").assert_success();
    repo.sh("gatepost init --team --download-hint second").assert_success().assert_contains("already has the hook");
    let text = repo.read(SETTINGS);
    let items = serde_json::from_str::<Value>(&text).unwrap()["hooks"]["SessionStart"].take();
    assert!(text.contains("\"model\":   \"x\"") && text.contains("(second)") && items[0] == own_hook, "{text}");
    assert_eq!((items.as_array().unwrap().len(), repo.read("gatepost.json").as_str()), (2, "{}"));
}

#[test]
fn init_reports_settings_that_cannot_reach_teammates() {
    let repo = create_repo();
    repo.write(SETTINGS, "{ // comment\n}")
        .sh("gatepost init --team")
        .assert_exit_code(2)
        .assert_contains("do not parse");
    repo.sh("rm -r .claude && mkdir ../shared && ln -s ../shared .claude && gatepost init --team").assert_exit_code(2);
    assert!(!repo.path("../shared/settings.json").exists());
    let output = repo.write(".gitignore", ".claude/\n").sh("rm .claude && gatepost init --team").assert_success();
    repo.sh(&format!("{} && git ls-files", output.suggested_command())).assert_success().assert_contains(SETTINGS);
}

#[test]
fn codex_team_hook_is_added_once_to_existing_toml() {
    const CONFIG: &str = ".codex/config.toml";
    let repo = create_repo();
    repo.write(CONFIG, "# ours\n[features]\nx = true")
        .sh("gatepost init --team --download-hint first")
        .assert_success();
    repo.sh("gatepost init --team --download-hint second").assert_success();
    let text = repo.read(CONFIG);
    assert!(text.starts_with("# ours\n[features]\nx = true\n") && text.contains("(second)"), "{text}");
    assert!(!text.contains("(first)") && text.matches("command = ").count() == 1, "{text}");
    repo.write(CONFIG, "hooks = 1\n").sh("gatepost init --team").assert_exit_code(2).assert_contains("do not parse");
    assert_eq!(repo.read(CONFIG), "hooks = 1\n");
}

#[test]
fn untracked_settings_file_of_install_gets_no_team_hook() {
    let repo = create_repo();
    repo.sh("gatepost init --team --agent gemini").assert_success().assert_contains("Gemini CLI gets no hook");
    assert!(!repo.path(".gemini").exists());
}

#[test]
fn team_hook_in_tracked_gemini_settings_reports_until_user_hooks_exist() {
    let clone = create_teammate_clone().with_gatepost_installed();
    run_team_hook(&clone, GEMINI_SETTINGS).assert_contains("`gatepost install --user --agent gemini`");
    clone.sh("gatepost install --user --agent gemini").assert_success();
    run_team_hook(&clone, GEMINI_SETTINGS).assert_allowed();
}

#[test]
#[ignore = "needs the real clients"]
fn real_clients_report_unguarded_clone_until_it_is_guarded() {
    let clone = create_teammate_clone();
    let is_reported =
        |client, name| Client::start_as(client, &clone, name, &[]).finish().contains_text("this clone is unguarded");
    assert!(is_reported("claude", "claude"));
    for client in ["codex", "copilot", "gemini"] {
        assert!(is_reported(client, client), "{client}");
    }
    let _ = clone.clone().with_gatepost_installed();
    assert!(!is_reported("claude", "guarded"));
}
