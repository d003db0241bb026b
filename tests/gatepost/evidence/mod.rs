//! Checks, their results, the evidence gate, and plans.

mod content;
mod gate;
mod plans;
mod provenance;
mod runs;
mod stop;
mod temporary_checkout;

use gatepost_fixtures::{Checkout, wait_until};
use serde_json::{Value, json};

/// Appends one line to `~/runs` per run.
const COUNTING_COMMAND: &str = "echo ran >> ~/runs";

fn commit_checks(repo: &Checkout, checks: &Value) {
    repo.write("gatepost.json", json!({ "checks": checks }).to_string()).commit_without_hooks();
}

/// Creates a clone, without gatepost installed, whose only check is named `test`.
fn create_repo_with_check(check: Value) -> Checkout {
    let repo = crate::create_repo();
    commit_checks(&repo, &json!({ "test": check }));
    repo
}

/// Sets `key` of the check `test` in the local policy, without changing the worktree.
fn set_check_option(repo: &Checkout, key: &str, value: Value) {
    repo.write(".git/gatepost/policy.json", json!({"checks": {"test": {key: value}}}).to_string());
}

fn read_home_file(repo: &Checkout, name: &str) -> String {
    std::fs::read_to_string(repo.environment.home().join(name)).unwrap_or_default()
}

pub fn count_runs(repo: &Checkout) -> usize {
    read_home_file(repo, "runs").lines().count()
}

/// Returns the first check's entry from `gatepost verify --status --json`.
#[track_caller]
fn get_recorded_status(repo: &Checkout, options: &str) -> Value {
    repo.sh(&format!("gatepost verify --status --json {options}")).run().parse_json()["checks"][0].take()
}
