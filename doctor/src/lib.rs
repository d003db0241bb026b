//! Checks a clone's hook configuration, runs every rule's test through it, and reports the results.
//!
//! The doctor does not modify the repository, and runs none of the user's own hooks.

mod hook_config;
mod render;
mod report;
mod sandbox;
mod self_test;

use gatepost_clients::sandbox::Sandbox;
use gatepost_core::Result;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
pub use report::{CheckStatus, Report, Row};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiagnosticLevel {
    /// Like `ConfigOnly`, but only for the current worktree and worktrees with their own git config.
    Quick,
    /// Checks the hook configuration and runs no self-tests, so the result is never "proven".
    ConfigOnly,
    SelfTests,
}

pub fn run_diagnostics(location: Location, level: DiagnosticLevel) -> Result<Report> {
    let repo = Repo::open(location)?;
    let mut report = Report::new(repo.location());
    if let Some(installation) = hook_config::check_installation(&repo, level, &mut report) {
        let test_rows = match level {
            DiagnosticLevel::Quick | DiagnosticLevel::ConfigOnly => {
                Ok(vec![Row::new("attacks", CheckStatus::Unknown, "skipped")])
            }
            DiagnosticLevel::SelfTests => self_test::run_self_tests(&repo, &installation),
        };
        let mut test_rows = test_rows.unwrap_or_else(|error| vec![Row::unknown("attacks", &error)]);
        sandbox::mark_failures_unknown(&mut test_rows, Sandbox::detect(repo.location()));
        report.checks.extend(test_rows);
    }
    Ok(report)
}
