//! `gatepost land` and `gatepost verify --merged`.

mod agents;
mod checkouts;
mod commits;
mod kills;
mod merged;
mod options;
mod queue;
mod refusals;
mod stale_state;

use std::process::Child;

use gatepost_fixtures::{Checkout, wait_until};
use serde_json::{Value, json};

use crate::evidence::count_runs;

/// Counts its runs, waits while `~/pause` exists, and fails on the file `bad` or on both `left-N` and `right-N`.
const CHECK_SCRIPT: &str = r#"echo ran >> ~/runs
[ ! -e ~/pause ] || touch ~/paused; while [ -e ~/pause ]; do sleep 0.02; done
for file in left-*; do [ ! -e "right-${file#left-}" ] || { echo "$file breaks its counterpart"; exit 1; }; done
[ ! -e bad ] || { echo "bad exists"; exit 1; }"#;

/// Creates a clone, without gatepost installed, whose check `test` is required before a push.
fn create_repo_with_check(mut check: Value) -> Checkout {
    let repo = crate::create_repo();
    check["before"] = json!("push");
    // A paused check must end even if its test fails.
    check["timeout"] = json!(120);
    repo.write("gatepost.json", json!({ "checks": { "test": check } }).to_string());
    repo.write(".gitignore", "*.local\nnode_modules/\n").commit_without_hooks();
    repo
}

fn create_landing_repo() -> Checkout {
    create_repo_with_check(json!({ "run": CHECK_SCRIPT }))
}

/// Adds the worktree `name` with one commit that creates `file`.
fn add_branch(repo: &Checkout, name: &str, file: &str) -> Checkout {
    let worktree = repo.add_worktree(name);
    worktree.write(file, format!("from {name}\n")).commit_without_hooks();
    worktree
}

/// Commits a new file in `checkout`, and nothing else.
fn commit_file(checkout: &Checkout, file: &str) {
    checkout.write(file, "content\n").sh(&format!("git add {file} && git commit -qm {file} {file}")).assert_success();
}

#[track_caller]
fn run_git(checkout: &Checkout, arguments: &str) -> String {
    checkout.sh(&format!("git {arguments}")).assert_success().stdout.trim_end().to_owned()
}

fn list_statuses(report: &Value) -> Vec<&str> {
    report["branches"].as_array().unwrap().iter().map(|branch| branch["status"].as_str().unwrap()).collect()
}

fn spawn_land(checkout: &Checkout) -> Child {
    checkout.sh("exec gatepost land --json").spawn()
}

/// Starts `gatepost land`, and returns while its check waits for [`resume_checks`].
fn spawn_paused_land(checkout: &Checkout) -> Child {
    let home = checkout.environment.home();
    checkout.write(home.join("pause"), "");
    let child = spawn_land(checkout);
    wait_until(|| home.join("paused").exists());
    child
}

fn resume_checks(repo: &Checkout) {
    std::fs::remove_file(repo.environment.home().join("pause")).unwrap();
}

/// Returns the report of the only branch.
#[track_caller]
fn wait_for_land(child: Child) -> Value {
    let output = child.wait_with_output().unwrap();
    serde_json::from_slice::<Value>(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))["branches"][0].take()
}
