//! Which tools the pre-tool event reaches the hook for.

use gatepost_fixtures::Client;
use serde_json::{Value, json};

use crate::create_installed_repo;

#[test]
fn doctor_reports_a_matcher_that_lists_only_the_checked_tools() {
    let repo = create_installed_repo();
    let file = ".claude/settings.local.json";
    let mut settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
    settings["hooks"]["PreToolUse"][0]["matcher"] =
        json!("Edit|Write|NotebookEdit|MultiEdit|Bash|Monitor|PowerShell|ExitWorktree|Agent");
    repo.write(file, settings.to_string().as_str());
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1).assert_contains("Read, Grep, unknown tools");
}

#[test]
fn install_replaces_a_matcher_that_excludes_the_reading_tools() {
    let repo = create_installed_repo();
    let file = ".claude/settings.local.json";
    let current = repo.read(file);
    repo.write(file, current.replace("|Read|Grep|^", "|^(?!Read$)(?!Grep$)").as_str());
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1).assert_contains("does not cover Read, Grep; run");
    repo.sh("gatepost install --skip-attacks").assert_hook_config_intact();
    assert_eq!(repo.read(file), current);
}

#[test]
#[ignore = "needs the real client"]
fn claude_code_sends_the_event_for_an_unlisted_tool_but_not_for_a_read_only_one() {
    let repo = create_installed_repo();
    let steps = [
        Client::build_call_step("CronList", json!({})),
        Client::build_pause_step(),
        Client::build_call_step("CronCreate", json!({ "cron": "0 0 1 1 *", "prompt": "test", "durable": true })),
    ];
    let marker = repo.path(".git/gatepost/called/PreToolUse");
    let client = Client::start(&repo, "agent", &steps).wait_for_pause();
    assert!(!marker.exists());
    client.finish().assert_call(0, "ok", "");
    assert!(marker.exists());
}
