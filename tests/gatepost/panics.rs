//! The panic handler that every binary installs.

use gatepost_fixtures::{Agent, Cmd, CommandOutput, Reply, TestEnvironment};
use serde_json::json;

use crate::{create_installed_repo, create_repo_with_policy};

const CHILD_VARIABLE: &str = "GATEPOST_TEST_PANIC";
const PANIC_MESSAGE: &str = "could not check: internal error: failed to generate random data";

/// Makes the standard library panic in `program`, by failing the `getrandom` call that seeds a thread's hash maps. The
/// C library may make such calls first.
#[track_caller]
fn run_with_panic(program: &str, build_command: impl Fn(&str) -> Cmd) -> CommandOutput {
    let strace = "exec strace -f --detach-on=execve -o /dev/null -e inject=getrandom:error=EIO";
    (1..=4)
        .map(|call_number| build_command(&format!("{strace}:when={call_number} {program}")).run())
        .find(|output| output.combined_output().contains(PANIC_MESSAGE))
        .expect("no failed call was reported as an internal error")
}

#[test]
#[ignore = "needs strace"]
fn panic_in_commit_hook_stops_commit_unless_overridden() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").sh("git add c.txt").assert_success();
    let output = run_with_panic("gatepost-pre-commit pre-commit", |script| repo.sh(script));
    assert_eq!(output.assert_contains("commit stopped").exit_code, Some(2));
    let overridden =
        run_with_panic("gatepost-pre-commit pre-commit", |script| repo.sh(script).env("GATEPOST_OVERRIDE", "why"));
    assert_eq!(overridden.exit_code, Some(0), "{overridden}");
}

#[test]
#[ignore = "needs strace"]
fn panic_in_push_hook_stops_push() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").commit_without_hooks();
    let commit = repo.sh("git rev-parse HEAD").assert_success().stdout;
    let update = format!("refs/heads/main {} refs/heads/topic {}\n", commit.trim(), "0".repeat(40));
    let output =
        run_with_panic("gatepost-push-guard pre-push origin ../repo.git", |script| repo.sh(script).input(&*update));
    assert_eq!(output.assert_contains("push stopped").exit_code, Some(2));
}

#[test]
#[ignore = "needs strace"]
fn panic_in_agent_hook_applies_on_failure() {
    for (on_failure, expected_decision) in [("allow", None), ("block", Some("deny"))] {
        let agent = Agent::start(&create_repo_with_policy(&json!({ "onFailure": on_failure }).to_string()), "agent");
        let payload = agent.build_payload("PreToolUse", agent.build_edit_call("a.txt", "line 5.", "five")).to_string();
        let output = run_with_panic("gatepost-collision-gate claude-code", |script| agent.sh(script).input(&*payload));
        assert_eq!(output.exit_code, Some(0), "{output}");
        assert_eq!(Reply::parse(&output.stdout).decision.as_deref(), expected_decision, "{output}");
    }
}

#[test]
fn panic_in_worker_thread_exits_2_with_its_message() {
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        _ = gatepost_console::run_main(|| std::thread::spawn(|| panic!("corrupt pack")).join().unwrap());
    }
    let environment = TestEnvironment::new("");
    environment
        .build_command(&environment.root, std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(CHILD_VARIABLE, "1")
        .assert_exit_code(2)
        .assert_contains("gatepost: internal error: corrupt pack")
        .assert_not_contains("panicked");
}
