//! The XDG variables that relocate gatepost's files outside the clone.

use gatepost_fixtures::Agent;
use serde_json::json;

use crate::{create_installed_repo, create_repo};

#[test]
fn ignored_file_is_saved_under_xdg_state_home() {
    let repo = create_installed_repo();
    repo.write(".gitignore", ".env\n").write(".env", "PORT=1\n");
    let (agent, state_home) = (Agent::without_session_start(&repo, "agent"), repo.environment.root.join("state"));
    let payload = agent.build_payload("PreToolUse", agent.build_call("Bash", json!({ "command": "make" })));
    agent
        .build_hook_command("PreToolUse")
        .env("XDG_STATE_HOME", &state_home)
        .input(payload.to_string())
        .assert_success();
    repo.sh("rm .env && gatepost undo 1 && test ! -e ~/.local/state/gatepost/checkpoints")
        .env("XDG_STATE_HOME", &state_home)
        .assert_success();
    assert_eq!(repo.read(".env"), "PORT=1\n");
}

#[test]
fn landing_checks_out_under_xdg_cache_home() {
    let repo = create_repo();
    let check = json!({ "run": "pwd > ~/directory", "before": "push" });
    repo.write("gatepost.json", json!({ "checks": { "test": check } }).to_string()).commit_without_hooks();
    repo.add_worktree("topic").write("c.txt", "new\n").commit_without_hooks();
    let cache_home = repo.environment.root.join("cache");
    repo.sh("gatepost land topic").env("XDG_CACHE_HOME", &cache_home).assert_success();
    let directory = repo.read(repo.environment.home().join("directory"));
    assert!(directory.starts_with(cache_home.join("gatepost/checkouts").to_str().unwrap()), "{directory}");
}

#[test]
fn user_level_binary_is_installed_under_xdg_data_home() {
    let repo = create_repo();
    let data_home = repo.environment.root.join("data");
    repo.sh("gatepost install --user --agent claude").env("XDG_DATA_HOME", &data_home).assert_success();
    assert!(data_home.join("gatepost/bin/gatepost-collision-gate").exists());
    assert!(!repo.environment.home().join(".local/share/gatepost").exists());
}
