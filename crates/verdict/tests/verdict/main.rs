//! Tests of the `gatepost-verdict` library.

#![cfg(test)]

mod evaluation;
mod fingerprint;
mod log;

use gatepost_core::paths::RepoPath;
use gatepost_verdict::{Finding, FindingLocation, Gate, RuleId, Severity};

fn build_finding(path: &str, severity: Severity) -> Finding {
    Finding {
        rule: RuleId::new(Gate::Leak, "token"),
        severity,
        location: FindingLocation::from_path(RepoPath::new(path)),
        message: "a token".to_owned(),
        suggested_command: None,
        fingerprint: None,
    }
}
