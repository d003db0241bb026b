//! Run outcomes and concurrent runs.

use std::io::{BufRead, BufReader};
use std::process::Child;

use gatepost_fixtures::Checkout;
use serde_json::json;

use super::{
    COUNTING_COMMAND, commit_checks, count_runs, create_repo_with_check, get_recorded_status, read_home_file,
    set_check_option, wait_until,
};
use crate::create_repo;

/// Appends a line to `~/runs`, then blocks until `~/go` exists.
const BLOCKING_COMMAND: &str = "echo ran >> ~/runs; while ! test -e ~/go && test -d ~; do sleep 0.05; done";
/// Starts a child that ignores SIGTERM and writes its pid to `~/pid`.
const SIGTERM_IGNORING_COMMAND: &str = "sh -c 'trap \"\" TERM; echo $$ > ~/pid; exec sleep 90' & wait";

/// Spawns `gatepost verify`, and returns once its stderr contains `expected_text`.
fn spawn_verify(repo: &Checkout, expected_text: &str) -> Child {
    let mut child = repo.sh("exec gatepost verify").spawn();
    let mut stderr_lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(stderr_lines.any(|line| line.contains(expected_text)), "stderr does not contain {expected_text:?}");
    child
}

fn release_and_wait<const N: usize>(repo: &Checkout, children: [Child; N]) -> [Option<i32>; N] {
    repo.sh("touch ~/go").assert_success();
    children.map(|mut child| child.wait().unwrap().code())
}

fn has_check_child_exited(repo: &Checkout) -> bool {
    let pid = read_home_file(repo, "pid").trim().parse().unwrap();
    gatepost_coord::process::Process::from_pid(pid).is_none()
}

#[test]
fn run_record_has_exit_code_duration_and_output_hash() {
    let repo = create_repo_with_check(json!({"run": "echo out; echo err >&2; sleep 0.1; exit 3"}));
    let output = repo.sh("gatepost verify --json").assert_exit_code(1);
    assert!(output.stderr.ends_with("out\nerr\n"), "{output}");
    let check = &output.parse_json()["checks"][0];
    assert_eq!((&check["standing"], &check["runs"][0]["exit"]), (&json!("failed"), &json!(3)));
    assert_eq!(check["runs"][0]["outputHash"], gatepost_core::text::compute_sha256("out\nerr\n"));
    assert!(check["runs"][0]["durationMs"].as_u64() >= Some(100));
    assert_eq!(get_recorded_status(&repo, "")["runs"], check["runs"]);
}

#[test]
fn mixed_results_on_same_content_are_flaky() {
    let repo = create_repo_with_check(json!({"run": "test -e ~/pass"}));
    repo.sh("gatepost verify").assert_exit_code(1).assert_contains("test: failed (exit 1");
    repo.sh("touch ~/pass && gatepost verify")
        .assert_exit_code(1)
        .assert_contains("flaky")
        .assert_contains("run 1: failed")
        .assert_contains("run 2: passed");
    repo.sh("gatepost verify --again").assert_exit_code(1).assert_contains("flaky").assert_contains("run 3: passed");
    repo.write("a.txt", "fixed\n").sh("gatepost verify").assert_success();
    repo.sh("rm ~/pass && gatepost verify --again").assert_exit_code(1).assert_contains("flaky");
}

#[test]
fn could_not_run_outcome_is_recorded_without_verdict() {
    for (run, could_not_run_codes) in [("exit 75", Some([75])), ("no-such-program", None), ("kill $$", None)] {
        let repo = create_repo_with_check(json!({"run": format!("test -e ~/ready || {run}")}));
        could_not_run_codes.into_iter().for_each(|codes| set_check_option(&repo, "couldNotRun", json!(codes)));
        repo.sh("gatepost verify").assert_exit_code(2).assert_contains("could not run");
        repo.sh("touch ~/ready && gatepost verify").assert_success();
        repo.sh("gatepost verify --status")
            .assert_success()
            .assert_contains("run 1: could not run")
            .assert_contains("run 2: passed");
    }
}

#[test]
fn timeout_kills_process_group_without_a_verdict() {
    let repo = create_repo_with_check(json!({"run": SIGTERM_IGNORING_COMMAND, "timeout": 2}));
    repo.sh("gatepost verify").assert_exit_code(2).assert_contains("timed out (the limit is 2 s");
    wait_until(|| has_check_child_exited(&repo));
    assert_eq!(get_recorded_status(&repo, "")["standing"], "missing");
}

#[test]
fn check_is_killed_with_verify() {
    let repo = create_repo_with_check(json!({"run": SIGTERM_IGNORING_COMMAND}));
    let mut verify = spawn_verify(&repo, "running test");
    wait_until(|| read_home_file(&repo, "pid").ends_with('\n'));
    assert!(!has_check_child_exited(&repo));
    verify.kill().and_then(|()| verify.wait()).unwrap();
    wait_until(|| has_check_child_exited(&repo));
}

#[test]
fn concurrent_identical_runs_are_deduplicated() {
    for code in [0, 1] {
        let repo = create_repo_with_check(json!({"run": format!("{BLOCKING_COMMAND}; exit {code}")}));
        let children =
            [spawn_verify(&repo, "running test"), spawn_verify(&repo.add_worktree("other"), "waiting for it")];
        assert_eq!((release_and_wait(&repo, children), count_runs(&repo)), ([Some(code); 2], 1));
    }
}

/// Starts three checks on two slots, and returns the worktree of the one that waits.
fn spawn_three_checks() -> (Checkout, Checkout, [Child; 3]) {
    let repo = create_repo_with_check(json!({"run": BLOCKING_COMMAND, "slots": 2}));
    let [second, third] = ["second", "third"].map(|name| repo.add_worktree(name).write("a.txt", name).clone());
    let children = [
        spawn_verify(&repo, "running test"),
        spawn_verify(&second, "running test"),
        spawn_verify(&third, "waits for a slot"),
    ];
    wait_until(|| count_runs(&repo) == 2);
    (repo, third, children)
}

#[test]
fn slots_limit_concurrent_checks() {
    let (repo, _, children) = spawn_three_checks();
    assert_eq!((release_and_wait(&repo, children), count_runs(&repo)), ([Some(0); 3], 3));
}

#[test]
fn content_is_hashed_after_waiting_for_slot() {
    let (repo, third, children) = spawn_three_checks();
    third.write("a.txt", "edited while waiting");
    assert_eq!((release_and_wait(&repo, children), count_runs(&repo)), ([Some(0); 3], 3));
    assert_eq!(get_recorded_status(&third, "")["standing"], "passed");
}

#[test]
fn min_count_determines_exit_code() {
    let repo = create_repo_with_check(json!({"run": "cp a.txt report.xml", "junit": "report.xml", "minCount": 2}));
    repo.write("a.txt", "<testcase/>").sh("gatepost verify").assert_exit_code(1).assert_contains("minCount is 2");
    repo.write("a.txt", "<s><testcase/><testcase/></s>");
    repo.sh("gatepost verify").assert_success().assert_contains("passed (2 tests");
}

#[test]
fn verify_without_checks_exits_2() {
    let repo = create_repo();
    repo.sh("gatepost verify").assert_exit_code(2).assert_contains("there are no checks");
}

#[test]
fn verify_runs_named_checks_or_all() {
    let repo = create_repo();
    commit_checks(&repo, &json!({"a": {"run": "exit 127"}, "b": {"run": "false"}, "c": {"run": COUNTING_COMMAND}}));
    repo.create_subdirectory("below").sh("gatepost verify c c --again").assert_success().assert_not_contains("b:");
    assert_eq!(count_runs(&repo), 1);
    repo.sh("gatepost verify")
        .assert_exit_code(1)
        .assert_contains("a: could not run")
        .assert_contains("b: failed")
        .assert_contains("c: reused");
    repo.sh("gatepost verify d").assert_exit_code(2).assert_contains("it has: a, b, c");
}

#[test]
fn invalid_check_definition_exits_2() {
    create_repo_with_check(json!({"before": "push"}))
        .sh("gatepost verify")
        .assert_exit_code(2)
        .assert_contains("has no command");
}
