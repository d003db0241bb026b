//! Runs the dispatchers on a test repository.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use gatepost_coord::process::Process;
use gatepost_coord::session::{Activity, Session};
use gatepost_core::time::Timestamp;
use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_gates::content::{Report, ScanTarget, ScanTrigger};
use gatepost_gates::context::GateContext;
use gatepost_gates::dispatch::agent::{ToolOperation, evaluate_operation};
use gatepost_gates::dispatch::content::{ContentScan, list_content_gates};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_shell::{AnalysisContext, Effect, Effects, analyze_bash_command};
use gatepost_verdict::{Actor, Finding, Severity};

/// A line that is refused for every actor. The literal is split so that this file does not match.
pub const TEMPORARY_LINE: &str = concat!("// DO NOT ", "COMMIT");
pub const NO_FINDINGS: [&str; 0] = [];

/// Calls `test` with a clone that has `a.txt` and `b.txt`. Must be the only statement of the test.
#[track_caller]
pub fn run_in_clone(test: impl FnOnce(&Checkout)) {
    run_isolated(|environment| test(&environment.create_clone("repo", "")));
}

/// Returns a valid GitHub token.
pub fn generate_token(seed: u64) -> String {
    let kind = gatepost_scan::leak::kinds().iter().find(|kind| kind.id() == "github-token").unwrap();
    let line = kind.generate_violation(seed);
    let mut words = line.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.find(|word| word.len() == 40).unwrap().to_owned()
}

fn open_repo(checkout: &Checkout) -> Repo {
    Repo::open(Location::discover_or_fail(Some(&checkout.root)).unwrap()).unwrap()
}

/// Stages all changes, and scans them as a commit by `actor`.
#[track_caller]
pub fn scan_changes(checkout: &Checkout, actor: Actor) -> Report {
    let head = checkout.sh("git add -A && git rev-parse HEAD").assert_success().stdout.trim().parse().unwrap();
    let repo = open_repo(checkout);
    let policy = EffectivePolicy::load(&repo, actor).unwrap();
    let scan = ContentScan::new(Some(&repo), &policy, actor, ScanTrigger::Commit, &list_content_gates()).unwrap();
    let report = scan.run(Some(&repo), ScanTarget::Staged { parents: &[head] }).unwrap();
    assert!(report.evaluation.unknown.is_empty(), "{report:#?}");
    report
}

/// Returns the location and the rule of each finding that would refuse a commit of all changes by `actor`.
#[track_caller]
pub fn list_refusals(checkout: &Checkout, actor: Actor) -> Vec<String> {
    let findings = scan_changes(checkout, actor).evaluation.findings;
    let refusals = findings.iter().filter(|finding| finding.severity != Severity::Note);
    refusals.map(|finding| format!("{} {}", finding.location, finding.rule)).collect()
}

fn compute_deadline() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

/// Of the environment, only `HOME` and `TMPDIR` are known.
fn analyze_in(cwd: &Path, analyze: Analyzer, command: &str) -> Effects {
    let get_variable = |name: &str| gatepost_core::env::get_var(name).filter(|_| ["HOME", "TMPDIR"].contains(&name));
    let (processes, deadline) = (gatepost_shell::ProcessSource::EMPTY, compute_deadline());
    analyze(
        command,
        &AnalysisContext { cwd, get_variable: &get_variable, get_alias: &|_, _| None, processes, deadline },
    )
}

pub fn list_effects(cwd: &Path, command: &str) -> Vec<Effect> {
    analyze_in(cwd, analyze_bash_command, command).effects
}

/// Evaluates `command` for a new session in the primary, which owns none of the existing work.
#[track_caller]
pub fn evaluate_command(checkout: &Checkout, command: &str) -> Vec<Finding> {
    evaluate_with(checkout, analyze_bash_command, command)
}

pub type Analyzer = fn(&str, &AnalysisContext) -> Effects;

/// [`evaluate_command`] for the shell that `analyze` interprets.
#[track_caller]
pub fn evaluate_with(checkout: &Checkout, analyze: Analyzer, command: &str) -> Vec<Finding> {
    let repo = open_repo(checkout);
    let session = Session {
        client: "claude-code".to_owned(),
        id: "agent".to_owned(),
        subagent: None,
        process: Process::from_pid(std::process::id()).unwrap(),
        home_worktree: Some(repo.location().worktree_id()),
        entered_at: Timestamp::now(),
        activity: Activity::Working,
        transfers_received: BTreeMap::new(),
        uses_user_hooks: false,
    };
    let policy = EffectivePolicy::load(&repo, Actor::Agent).unwrap();
    let mut context = GateContext::new(&repo, &policy, &session, compute_deadline());
    context.is_dry_run = true;
    let effects = analyze_in(&checkout.root, analyze, command);
    let evaluation = evaluate_operation(&context, ToolOperation::Shell(&effects)).evaluation;
    assert!(evaluation.unknown.is_empty(), "{command}: {evaluation:#?}");
    evaluation.findings
}
