//! Occupancy across pid namespaces.

use gatepost_fixtures::{Agent, Checkout};

use super::{BackgroundProcess, PRUNE, assert_removed, assert_skipped};
use crate::{create_installed_repo, create_repo};

const UNSHARE: &str = "unshare --user --map-root-user --pid --fork --mount-proc";
/// A shell command that locks the worktree `work` as Claude Code does, for the current shell.
const LOCK: &str =
    r#"git worktree lock --reason "claude session x (pid $$ start $(cut -d" " -f22 /proc/$$/stat))" work"#;

/// Records a session whose home worktree is `worktree` and whose process is in another pid namespace.
fn create_container_session(worktree: &Checkout) {
    Agent::start(worktree, "boxed").kill();
    let records = "$(git rev-parse --git-common-dir)/gatepost/sessions/*/record.json";
    worktree.sh(&format!(r"sed -i 's/pid:\[[0-9]*\]/pid:[1]/' {records}")).assert_success();
}

#[test]
#[ignore = "needs user namespaces"]
fn lock_of_process_outside_namespace_blocks_removal() {
    let repo = create_repo();
    let _client = BackgroundProcess::start(&repo.add_worktree("work"), LOCK);
    let refusal = repo.sh(&format!("{UNSHARE} gatepost worktree remove work")).assert_exit_code(1);
    repo.sh(&refusal.assert_contains("locked: ").suggested_command()).assert_success();
}

#[test]
#[ignore = "needs user namespaces"]
fn prune_in_sandbox_removes_only_worktrees_created_in_it() {
    let repo = create_repo();
    let _editor = BackgroundProcess::start(&repo.add_worktree("outer"), "");
    let script = format!("{UNSHARE} sh -c 'sleep 0.1 && git worktree add -q ../inner && {PRUNE}'");
    let reports = repo.sh(&script).assert_exit_code(2).parse_json();
    assert_skipped(&reports, "outer", &["unknown"]);
    assert_removed(&reports, "inner");
}

#[test]
#[ignore = "needs user namespaces"]
fn lock_of_process_in_child_namespace_blocks_prune() {
    let repo = create_repo();
    repo.add_worktree("work");
    let _client =
        BackgroundProcess::start(&repo, &format!("exec {UNSHARE} --kill-child sh -c '{LOCK}; echo; read line'"));
    assert_skipped(&repo.sh(PRUNE).assert_success().parse_json(), "work", &["locked"]);
}

#[test]
fn blocked_removal_names_command_that_ends_container_session() {
    let repo = create_installed_repo();
    create_container_session(&repo.add_worktree("work"));
    repo.sh(PRUNE).assert_success().assert_contains("gatepost sessions --end boxed");
    repo.sh(&repo.sh("gatepost worktree remove work").assert_exit_code(1).suggested_command())
        .assert_success()
        .assert_contains("ended session boxed");
    repo.sh("gatepost worktree remove work").assert_success();
}

#[test]
fn ending_session_overrides_client_registry() {
    let repo = create_repo();
    let work = repo.add_worktree("work");
    let entry = serde_json::json!({ "pid": 7, "sessionId": "boxed", "cwd": work.root, "procStart": "1", "pidDomain": "pid:[1]" });
    repo.environment.create_directory("home/tester/.claude/sessions").write("7.json", entry.to_string());
    repo.sh(&repo.sh("gatepost worktree remove work").assert_exit_code(1).suggested_command()).assert_success();
    repo.sh("gatepost worktree remove work").assert_success();
}

#[test]
fn status_omits_ended_session_that_client_registry_still_lists() {
    let repo = create_installed_repo();
    let entry = serde_json::json!({ "pid": 7, "sessionId": "boxed", "cwd": repo.root, "procStart": "1", "pidDomain": "pid:[1]" });
    repo.environment.create_directory("home/tester/.claude/sessions").write("7.json", entry.to_string());
    repo.sh("gatepost status").run().assert_contains("boxed");
    repo.sh("gatepost sessions --end boxed").assert_success();
    repo.sh("gatepost status").assert_success().assert_not_contains("boxed");
}

#[test]
fn agent_cannot_end_session() {
    let repo = create_installed_repo();
    create_container_session(&repo.add_worktree("work"));
    repo.sh("gatepost sessions --end boxed").as_agent().assert_exit_code(1).assert_contains("only a person");
    repo.sh("gatepost worktree remove work").assert_exit_code(1).assert_contains("session: ");
}

#[test]
fn running_session_cannot_be_ended() {
    let repo = create_installed_repo();
    let _agent = Agent::start(&repo, "running");
    repo.sh("gatepost sessions --end running").assert_exit_code(1).assert_contains("is running");
}
