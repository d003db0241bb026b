//! Runs the tests of liveness and occupancy against the process code of macOS and Windows, which uses sysinfo.

use std::process::Command;

use gatepost_fixtures::{Agent, PORTABLE_PROCESS_VARIABLE};

const TESTS: [&str; 12] = [
    "holds::holder_liveness_depends_on_start_time_and_pid_domain",
    "holds::resumed_session_reacquires_unclaimed_holds",
    "holds::client_registry_reveals_unhooked_sessions_and_interrupted_turns",
    "locks::nested_acquisition_is_refused",
    "locks::lock_is_held_until_command_exits_despite_killed_wrapper",
    "locks::killed_waiter_never_runs_its_command",
    "process::peer_process_is_denied_and_suggested_command_signals_only_own",
    "process::process_of_the_person_an_ended_session_or_the_own_client_asks",
    "process::status_lists_listening_process_with_masked_command",
    "worktrees::usage::each_usage_indicator_blocks_removal_even_with_discard",
    "worktrees::usage::client_worktree_is_pruned_after_lock_process_exits",
    "portable_process::hidden_session_is_unknown_and_exited_session_is_gone",
];

#[test]
#[ignore = "needs user namespaces"]
fn liveness_and_occupancy_tests_pass_with_portable_process_code() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(PORTABLE_PROCESS_VARIABLE, "1").args(["--include-ignored", "--exact"]).args(TESTS);
    let stdout = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(stdout.contains(&format!("ok. {} passed", TESTS.len())), "{stdout}");
}

#[test]
#[ignore = "needs user namespaces"]
fn hidden_session_is_unknown_and_exited_session_is_gone() {
    let repo = crate::create_installed_repo();
    let mut agent = Agent::start(&repo, "one");
    // Only the code for Linux records a boot id.
    let has_boot_id =
        repo.sh(r#"grep -Eq '"boot": ?"[^"]' .git/gatepost/sessions/*/record.json"#).run().exit_code == Some(0);
    assert_eq!(has_boot_id, std::env::var_os(PORTABLE_PROCESS_VARIABLE).is_none());
    // A sandbox hides every process outside it, including pid 1.
    let hide = format!("mount -t tmpfs tmpfs /proc/1 && mount -t tmpfs tmpfs /proc/{}", agent.pid());
    let assert_liveness = |script: &str, expected: &str| {
        let status = repo.sh(&format!("unshare --map-root-user --mount sh -c '{script} && gatepost status --json'"));
        status.run().assert_contains(&format!(r#""liveness": "{expected}""#));
    };
    assert_liveness("true", "live");
    assert_liveness(&hide, "unknown");
    agent.kill();
    assert_liveness("true", "gone");
}
