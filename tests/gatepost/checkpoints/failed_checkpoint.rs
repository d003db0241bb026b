//! The checkpoint after a call fails, as on a full disk.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use super::{create_repo_with_work, read_timeline, run_python};

const COUNTER: &str = ".git/gatepost/checkpoints/counter";

/// Runs a call that creates `new.txt`, then one that deletes `notes.txt` and after which no record can be written.
fn run_unrecorded_call(repo: &Checkout, agent: &Agent) {
    run_python(agent, r#"open("new.txt", "w")"#);
    agent.perform_call(agent.build_call("Bash", json!({ "command": "python3 tool.py" })), || {
        repo.sh(&format!("rm notes.txt {COUNTER} && mkdir {COUNTER}")).assert_success();
    });
}

#[test]
fn call_keeps_its_changes_after_its_checkpoint_failed() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "agent");
    run_unrecorded_call(&repo, &agent);
    repo.sh(&format!("rmdir {COUNTER}")).assert_success();
    run_python(&agent, "pass");
    assert_eq!(read_timeline(&repo, "notes.txt")[0]["origin"], "unconfirmed");
    repo.sh("gatepost undo && test -e new.txt").assert_success();
    assert_eq!(repo.read("notes.txt"), "notes\n");
    repo.sh("ls .git/gatepost/checkpoints/worktrees/*").assert_success().assert_not_contains("ended-");
}

#[test]
fn undo_selects_no_older_call_while_the_newest_has_no_record() {
    let repo = create_repo_with_work();
    run_unrecorded_call(&repo, &Agent::start(&repo, "agent"));
    repo.sh("gatepost undo").assert_exit_code(2).assert_contains("only by its id");
    assert!(repo.path("new.txt").exists());
}
