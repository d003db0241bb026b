//! An agent's landing, and what sessions are told.

use gatepost_fixtures::{Agent, Client};

use super::*;

#[test]
fn agent_landing_asks_unless_the_policy_permits_it() {
    let repo = create_landing_repo().with_gatepost_installed();
    let agent = Agent::start(&add_branch(&repo, "topic", "new"), "agent");
    agent.evaluate_command("git status && timeout 60 gatepost land --squash").assert_asked("push/landing");
    agent.evaluate_command("gatepost land --dry-run").assert_allowed();
    repo.sh("gatepost config --local landing anyone").assert_success();
    agent.run_command("gatepost land").assert_allowed();
    assert!(repo.path("new").exists());
}

#[test]
fn files_that_a_landing_brings_from_trunk_are_not_writes_of_the_agent() {
    let repo = create_landing_repo().with_gatepost_installed();
    let topic = add_branch(&repo, "topic", "new");
    commit_file(&repo, "other");
    topic.sh("gatepost scope set new").assert_success();
    let agent = Agent::start(&topic, "agent");
    let call = agent.build_call("Bash", json!({ "command": "gatepost land" }));
    agent.send_event("PreToolUse", call.clone()).assert_asked("push/landing");
    agent.bash("gatepost land").assert_success();
    agent.send_event("PostToolUse", call).assert_allowed();
}

#[test]
fn failed_landing_notifies_only_the_session_of_the_branch() {
    let repo = create_landing_repo().with_gatepost_installed();
    let agent = Agent::start(&add_branch(&repo, "topic", "bad"), "agent");
    let peer = Agent::start(&repo.add_worktree("other"), "peer");
    repo.sh("gatepost land topic").assert_exit_code(1);
    agent.evaluate_command("ls").assert_contains("gatepost land: cannot land").assert_contains("the check test failed");
    peer.evaluate_command("ls").assert_allowed();
}

#[test]
fn failing_merge_notifies_the_sessions_of_the_smallest_set() {
    let repo = create_landing_repo().with_gatepost_installed();
    let agents =
        ["left-1", "unrelated", "right-1"].map(|name| Agent::start(repo.add_worktree(name).write(name, ""), name));
    repo.sh("gatepost verify --merged").assert_exit_code(1);
    let is_notified = agents.map(|agent| agent.evaluate_command("ls").text.contains("pass alone and fail together"));
    assert_eq!(is_notified, [true, false, true]);
}

#[test]
#[ignore = "needs the real client"]
fn failed_landing_reaches_the_model_in_claude_code() {
    let repo = create_landing_repo().with_gatepost_installed();
    repo.sh("gatepost config --local landing anyone").assert_success();
    let topic = add_branch(&repo, "topic", "bad");
    let build_step = |command| Client::build_call_step("Bash", json!({ "command": command }));
    let steps = [build_step("gatepost land"), Client::build_pause_step(), build_step("ls")];
    let client = Client::start(&topic, "agent", &steps).wait_for_pause();
    repo.sh("gatepost land topic").assert_exit_code(1);
    let transcript = client.finish();
    transcript.assert_call(0, "error", "the check test failed").assert_call(0, "error", "bad exists");
    assert!(transcript.contains_text("(automatic) gatepost land: cannot land"), "{transcript:#?}");
}
