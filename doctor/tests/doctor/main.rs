//! Tests of the `gatepost-doctor` library. The self-tests need the binaries, so they are tested end to end.

#![cfg(test)]

use gatepost_doctor::CheckStatus::{Broken, NotApplicable, Off, Proven, Unknown};
use gatepost_doctor::{DiagnosticLevel, Report, Row, run_diagnostics};
use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;

fn diagnose_checkout(checkout: &Checkout, level: DiagnosticLevel) -> Report {
    run_diagnostics(Location::find_containing(&checkout.root).unwrap().unwrap(), level).unwrap()
}

#[test]
fn failed_check_outranks_unknown_in_exit_status() {
    run_isolated(|environment| {
        let mut report = diagnose_checkout(&environment.create_clone("repo", ""), DiagnosticLevel::Quick);
        for (states, expected) in [
            ([Proven, NotApplicable], Exit::Clean),
            ([Proven, Unknown], Exit::Unknown),
            ([Unknown, Broken], Exit::Refused),
            ([Unknown, Off], Exit::Refused),
        ] {
            report.checks = states.map(|state| Row { check: String::new(), state, detail: String::new() }).into();
            assert_eq!(report.exit_status(), expected, "{states:?}");
        }
    });
}

#[test]
fn uninstalled_clone_fails_at_every_level_without_being_modified() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        let before = repo.snapshot_files(&[]);
        for level in [DiagnosticLevel::Quick, DiagnosticLevel::ConfigOnly, DiagnosticLevel::SelfTests] {
            assert_eq!(diagnose_checkout(&repo, level).exit_status(), Exit::Refused, "{level:?}");
        }
        repo.assert_unchanged(&before, &[]);
    });
}
