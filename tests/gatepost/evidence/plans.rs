//! `gatepost plan check`.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::{Value, json};

use super::{COUNTING_COMMAND, count_runs, create_repo_with_check};
use crate::{create_installed_repo, create_repo};

/// Runs `gatepost plan check` on `steps`, and returns each finding as "step kind subject status".
#[track_caller]
fn check_plan(repo: &Checkout, steps: Value, expected_code: i32) -> Vec<String> {
    repo.write("../plan.json", json!({"steps": steps}).to_string());
    let report = repo.sh("gatepost plan check ../plan.json --json").assert_exit_code(expected_code).parse_json();
    let format_finding =
        |finding: &Value| ["step", "kind", "subject", "status"].map(|key| finding[key].as_str().unwrap()).join(" ");
    report["findings"].as_array().unwrap().iter().map(format_finding).collect()
}

#[test]
fn check_is_validated_against_head_without_running() {
    let repo = create_repo_with_check(json!({"run": COUNTING_COMMAND}));
    repo.write("package.json", format!("\u{feff}{}\r\n", json!({"scripts": {"build": COUNTING_COMMAND}})))
        .commit_without_hooks();
    repo.write("package.json", json!({"scripts": {"lint": "true"}}).to_string());
    let steps = json!([
        {"id": "a", "checks": ["npm run build", "test", "npm run lint", "npm run lint -- -x", "cargo test"]},
        {"id": "b", "allowedWrites": ["/*.json"], "checks": ["npm run lint"]},
        {"id": "c", "dependsOn": ["b"]},
        {"id": "d", "dependsOn": ["c"], "checks": ["npm run lint"], "title": "The planner's own key"},
    ]);
    let expected = [
        "a check npm run build pass",
        "a check test pass",
        "a check npm run lint blocked",
        "a check npm run lint -- -x unverified",
        "a check cargo test unverified",
        "b check npm run lint unverified",
        "d check npm run lint unverified",
    ];
    assert_eq!(check_plan(&repo, steps, 1), expected);
    repo.sh("gatepost plan check ../plan.json")
        .assert_exit_code(1)
        .assert_contains("4 steps: 2 pass, 4 unverified, 1 blocked");
    assert_eq!(count_runs(&repo), 0);
}

#[test]
fn write_to_file_held_by_live_peer_is_reported() {
    let repo = create_installed_repo();
    let mut peer = Agent::start(&repo.add_worktree("peer"), "peer");
    peer.edit_file("a.txt", "line 5.", "five").assert_allowed();
    let steps = json!([{"id": "a", "allowedWrites": ["a.*"]}, {"id": "b", "allowedWrites": ["b.txt"]}]);
    assert_eq!(check_plan(&repo, steps.clone(), 0), ["a held a.txt unverified"]);
    peer.sh("gatepost plan check ../plan.json").assert_success().assert_not_contains("held");
    peer.kill();
    assert_eq!(check_plan(&repo, steps, 0), [""; 0]);
}

#[test]
fn scope_is_set_from_plan_step() {
    let repo = create_installed_repo();
    let steps =
        json!([{"id": "a", "allowedWrites": ["a.txt"]}, {"id": "b", "allowedWrites": ["b.txt"]}, {"id": "look"}]);
    repo.write("../plan.json", json!({"steps": steps}).to_string());
    repo.sh("gatepost scope set --plan ../plan.json absent").assert_exit_code(2).assert_contains("no step \"absent\"");
    repo.sh("gatepost scope set --plan ../plan.json a").assert_success();
    repo.write("a.txt", "inside\n").commit().as_agent().assert_success();
    repo.write("b.txt", "outside\n").commit().as_agent().assert_exit_code(1).assert_contains("b.txt: scope/");
    repo.sh("gatepost scope set --plan ../plan.json b").as_agent().assert_exit_code(1).assert_contains("only narrow");
    repo.sh("gatepost scope set --plan ../plan.json look").assert_success().assert_contains("read-only");
}

#[test]
fn unreadable_plan_exits_2() {
    let repo = create_repo();
    repo.sh("gatepost plan check absent.json").assert_exit_code(2).assert_contains("absent.json");
    repo.write("plan.json", "{\"steps\": [\n{\"id\": 1}]}");
    repo.sh("gatepost plan check plan.json").assert_exit_code(2).assert_contains("plan.json line 2");
}

#[test]
fn overlap_is_reported_without_blocking() {
    let steps = json!([{"id": "a", "allowedWrites": ["a.txt"]}, {"id": "b", "allowedWrites": ["*.txt"]}]);
    create_repo()
        .write("plan.json", json!({"steps": steps}).to_string())
        .sh("gatepost plan check plan.json")
        .assert_success()
        .assert_contains("both steps may write");
}

#[test]
fn control_characters_in_step_id_are_escaped() {
    create_repo()
        .write("plan.json", "\u{feff}{\"steps\": [{\"id\": \"\\u001b[2J\\n\",\r\n\"checks\": [\"make\"]}]}")
        .sh("gatepost plan check plan.json")
        .assert_success()
        .assert_contains("1 unverified")
        .assert_not_contains("\u{1b}");
}
