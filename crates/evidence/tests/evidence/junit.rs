use gatepost_evidence::Outcome::{self, Failed, Passed};
use gatepost_evidence::run::{ReusePolicy, RunObserver, Runner};
use gatepost_evidence::{CheckDefinition, Content, Store};
use gatepost_fixtures::{Checkout, TestEnvironment, run_isolated};
use gatepost_verdict::Actor;
use serde_json::{Value, json};

use crate::open_repo;

const TWO_CASES: &str = "<testcase name='a'/><testcase><system-out><![CDATA[<skipped/>]]></system-out></testcase>";

fn create_repo_with_check(environment: &TestEnvironment, check: Value) -> Checkout {
    let checkout = environment.create_directory("repo");
    checkout.write("gatepost.json", json!({"checks": {"test": check}}).to_string()).sh("git init -q").assert_success();
    checkout
}

#[track_caller]
fn assert_run(checkout: &Checkout, expected_outcome: Outcome, expected_text: &str) {
    let (repo, effective_policy) = open_repo(checkout);
    let (store, policy) = (Store::open(&repo).unwrap(), &effective_policy.policy);
    let runner =
        Runner { store: &store, actor: Actor::Person, reuse: ReusePolicy::Nothing, observer: RunObserver::CONSOLE };
    let definition = CheckDefinition::find_by_name(policy, "test").unwrap();
    let verification = runner.verify(definition, &mut Content::from_worktree(&repo, policy).unwrap()).unwrap();
    let run = verification.history.runs.last().unwrap();
    assert!(
        run.outcome == expected_outcome && run.to_string().contains(expected_text),
        "expected {expected_outcome} with {expected_text:?}, got {run}"
    );
}

/// Runs a check that writes each row's report, and asserts the row's outcome and text.
#[track_caller]
fn assert_reports(min_count: Option<u32>, rows: &[(impl AsRef<[u8]>, Outcome, &str)]) {
    run_isolated(|environment| {
        let mut check = json!({"run": "cp input report.xml", "junit": "report.xml"});
        min_count.inspect(|count| check["minCount"] = json!(count));
        let checkout = create_repo_with_check(&environment, check);
        for (report, expected_outcome, expected_text) in rows {
            assert_run(checkout.write("input", report), *expected_outcome, expected_text);
        }
    });
}

fn build_suite(cases: &str) -> String {
    format!("<?xml version=\"1.0\"?>\r\n<testsuite tests=\"9\">{cases}</testsuite>")
}

#[test]
fn only_testcase_elements_are_counted() {
    assert_reports(
        Some(2),
        &[
            (build_suite(TWO_CASES), Passed, "passed (2 tests"),
            (build_suite("<!-- <testcase/><testcase/> -->"), Failed, "minCount is 2, 0 tests"),
        ],
    );
}

#[test]
fn utf16_report_is_decoded() {
    let report = format!("\u{feff}{}", build_suite(TWO_CASES));
    let bytes: Vec<_> = report.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_reports(Some(2), &[(bytes, Passed, "passed (2 tests")]);
}

#[test]
fn skipped_cases_do_not_meet_min_count() {
    let report = build_suite("<testcase/><testcase><skipped/></testcase><testcase status='notrun'/>");
    assert_reports(Some(2), &[(report, Failed, "2, 1 test")]);
}

#[test]
fn attribute_determines_whether_case_was_executed() {
    assert_reports(
        None,
        &[
            ("<testcase status='disabled'/>", Failed, "0 tests"),
            ("<testcase status='SKIPPED'/>", Failed, "0 tests"),
            ("<testcase result='suppressed'/>", Failed, "0 tests"),
            ("<testcase ignored='true'/>", Failed, "0 tests"),
            ("<testcase status='run' result='completed'/>", Passed, "1 test"),
        ],
    );
}

#[test]
fn reported_failure_fails_check_that_exits_0() {
    let cases = [
        "<testcase><failure/></testcase>",
        "<testcase status='fail'/>",
        "<testcase status='notrun'><failure/></testcase>",
    ];
    assert_reports(None, &cases.map(|case| (build_suite(&format!("<testcase/>{case}")), Failed, "shows 1 failure")));
}

#[test]
fn malformed_report_fails_check() {
    let truncated = build_suite(TWO_CASES).replace("</testsuite>", "");
    assert_reports(Some(2), &[(truncated.as_str(), Failed, "truncated"), ("<a></b>", Failed, "not XML")]);
}

#[test]
fn report_from_before_run_is_rejected() {
    run_isolated(|environment| {
        let checkout =
            create_repo_with_check(&environment, json!({"run": "true", "junit": "report.xml", "minCount": 2}));
        checkout.write("report.xml", build_suite(TWO_CASES));
        assert_run(&checkout, Failed, "this run wrote no report at report.xml");
    });
}

#[test]
fn report_directory_is_summed_without_stale_files() {
    run_isolated(|environment| {
        let run = "for name in one two; do echo '<testcase/>' > reports/$name.xml; done";
        let checkout = create_repo_with_check(&environment, json!({"run": run, "junit": "reports/", "minCount": 2}));
        assert_run(checkout.write("reports/stale.xml", "<testcase/>"), Passed, "2 tests");
    });
}
