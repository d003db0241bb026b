use gatepost_core::Error;
use gatepost_verdict::Severity::{Ask, Deny, Note};
use gatepost_verdict::{Evaluation, Exit, Finding, Fingerprint, Verdict};

use crate::build_finding;

#[test]
fn refusal_outranks_error_which_outranks_note() {
    for (severities, has_error, expected) in [
        (vec![], false, Verdict::Pass),
        (vec![Note], false, Verdict::Note),
        (vec![], true, Verdict::Unknown),
        (vec![Note], true, Verdict::Unknown),
        (vec![Ask, Note], true, Verdict::Ask),
        (vec![Ask, Deny, Note], true, Verdict::Deny),
    ] {
        let mut evaluation = if has_error { Error::new("unreadable").into() } else { Evaluation::default() };
        evaluation.findings.extend(severities.iter().map(|&severity| build_finding("a", severity)));
        assert_eq!(evaluation.verdict(), expected, "{severities:?}, has_error: {has_error}");
    }
}

#[test]
fn each_verdict_has_its_exit_status() {
    let verdicts = [Verdict::Pass, Verdict::Note, Verdict::Unknown, Verdict::Ask, Verdict::Deny];
    assert_eq!(verdicts.map(Exit::from), [Exit::Clean, Exit::Clean, Exit::Unknown, Exit::Refused, Exit::Refused]);
}

#[test]
fn repeated_suggested_command_is_printed_once() {
    let findings = [("a", "fix"), ("b", "other"), ("c", "fix")]
        .map(|(path, command)| Finding { suggested_command: Some(command.to_owned()), ..build_finding(path, Deny) });
    let text = Evaluation { findings: findings.into(), ..Evaluation::default() }.to_string();
    assert!(text.ends_with("c: leak/token: a token\nnext: fix\nnext: other\n"), "{text}");
}

#[test]
fn fingerprint_is_printed_only_for_refusal() {
    let fingerprint: Fingerprint = "leak-0123456789abcdef".parse().unwrap();
    let lines = [Note, Deny]
        .map(|severity| Finding { fingerprint: Some(fingerprint), ..build_finding("a", severity) }.to_string());
    assert_eq!(lines, ["a: note: leak/token: a token", "a: leak/token: a token [leak-0123456789abcdef]"]);
}

#[test]
fn path_cannot_start_a_ci_workflow_command() {
    assert_eq!(build_finding("::error::x", Deny).location.to_string(), "./::error::x");
}
