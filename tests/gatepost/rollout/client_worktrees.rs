//! The setup of worktrees that Claude Code creates by itself.

use gatepost_fixtures::{Agent, Checkout, Client};
use serde_json::json;

use crate::create_repo;

const SETUP_HOOK: &str = "echo $GATEPOST_WORKTREE_NAME $GATEPOST_WORKTREE_SLOT $(cat .env) >> setup.out; echo progress; [ $GATEPOST_WORKTREE_NAME != bad ]";

fn create_repo_with_setup() -> Checkout {
    let repo = create_repo();
    repo.write("gatepost.json", json!({ "setupHook": SETUP_HOOK }).to_string());
    repo.write(".gitignore", ".env\nsetup.out\n").write(".worktreeinclude", ".env\n").write(".env", "included\n");
    repo.commit_without_hooks().sh("git push -q").assert_success();
    repo.with_gatepost_installed()
}

fn add_locked_worktree(repo: &Checkout, name: &str, reason: &str) -> Checkout {
    repo.sh(&format!("git worktree add -q --lock --reason '{reason}' .claude/worktrees/{name}")).assert_success();
    repo.create_subdirectory(&format!(".claude/worktrees/{name}"))
}

#[test]
fn only_new_client_worktree_is_set_up_and_only_once() {
    let repo = create_repo_with_setup();
    let [new, old] = ["new", "old"].map(|name| add_locked_worktree(&repo, name, "claude session x (pid 1 start 1)"));
    let manual = add_locked_worktree(&repo, "manual", "on a removable disk");
    repo.sh("touch -d 2001-01-01 .git/worktrees/old/commondir").assert_success();
    for (index, worktree) in [&new, &new, &old, &manual].into_iter().enumerate() {
        Agent::start(worktree, &format!("agent-{index}"));
    }
    assert_eq!(new.read("setup.out"), "new 1 included\n");
    assert!(
        [old, manual].iter().all(|worktree| !worktree.path("setup.out").exists() && !worktree.path(".env").exists())
    );
}

#[test]
fn failed_setup_is_reported_to_agent_and_person() {
    let repo = create_repo_with_setup();
    let worktree = add_locked_worktree(&repo, "bad", "claude session bad (pid 1 start 1)");
    let reply =
        Agent::without_session_start(&worktree, "agent").send_event("SessionStart", json!({ "source": "startup" }));
    reply.assert_failed_open("`setupHook` failed").assert_contains("worktrees/bad/gatepost/setup.log");
    assert_eq!(repo.read(".git/worktrees/bad/gatepost/setup.log"), "progress\n");
}

#[test]
#[ignore = "needs the real client"]
fn real_client_worktrees_are_set_up_before_first_command() {
    let repo = create_repo_with_setup();
    let print_setup = Client::build_call_step("Bash", json!({ "command": "cat setup.out" }));
    let by_option = Client::start_with_arguments(
        "claude",
        &repo,
        "option",
        &["--worktree", "one"],
        std::slice::from_ref(&print_setup),
    );
    by_option.finish().assert_call(0, "ok", "one 1 included");

    let input = json!({ "description": "print", "isolation": "worktree", "run_in_background": false });
    let subagent = json!({ "name": "Agent", "input": input, "calls": [print_setup] });
    let enter = Client::build_call_step("EnterWorktree", json!({ "name": "two" }));
    let transcript = Client::start(&repo, "tools", &[subagent, enter, print_setup]).finish();
    transcript.assert_call(1, "ok", " 2 included").assert_call(3, "ok", "two ");
}
