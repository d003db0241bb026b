//! Tests of the `gatepost-evidence` library.

#![cfg(test)]

mod junit;
mod plan_file;
mod plan_overlaps;
mod plan_requirements;

use gatepost_evidence::plan::{Assessment, Plan};
use gatepost_fixtures::Checkout;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Exit};
use serde_json::{Value, json};

/// Opens the repository of `checkout`, and loads the policy in its worktree.
fn open_repo(checkout: &Checkout) -> (Repo, EffectivePolicy) {
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    let effective_policy = EffectivePolicy::load(&repo, Actor::Person).unwrap();
    (repo, effective_policy)
}

/// Assesses a plan of `steps`, and returns each finding as "step kind subject status".
#[track_caller]
fn check_plan(checkout: &Checkout, steps: Value, expected_exit: Exit) -> Vec<String> {
    let (repo, effective_policy) = open_repo(checkout);
    let plan = Plan::parse("plan.json", json!({"steps": steps}).to_string().as_bytes()).unwrap();
    let assessment = Assessment::from_plan(&plan, &repo, &effective_policy).unwrap();
    assert_eq!(assessment.exit_status(), expected_exit, "{assessment:#?}");
    let findings = assessment.findings.iter();
    findings
        .map(|finding| format!("{} {} {} {}", finding.step.0, finding.kind, finding.subject, finding.status))
        .collect()
}
