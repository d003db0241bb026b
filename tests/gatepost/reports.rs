use gatepost_fixtures::Checkout;
use serde_json::json;

use crate::{LEAK, MARKER, TEMPORARY, UNTRACKED_MARKER, create_repo, generate_token};

/// Creates a repository with an error in a file whose name needs escaping, a note, an exception and a finding
/// without a line.
pub fn create_repo_with_mixed_findings() -> Checkout {
    let repo = create_repo();
    repo.write("a, b%0A.rs", MARKER).write("note.rs", UNTRACKED_MARKER).write("nul", "x\n");
    repo.write("z.rs", format!("{} gatepost{}allow a sample\n", MARKER.trim(), ':'));
    repo
}

#[test]
fn sarif_includes_findings_locations_and_unchecked_status() {
    let sarif = create_repo_with_mixed_findings()
        .sh("gatepost check --format sarif . missing")
        .assert_exit_code(1)
        .parse_json();
    let (run, results) = (&sarif["runs"][0], &sarif["runs"][0]["results"]);
    let levels: Vec<_> = results.as_array().unwrap().iter().map(|result| result["level"].as_str().unwrap()).collect();
    assert_eq!(levels, ["error", "error", "note"]);
    let location =
        json!({ "artifactLocation": { "uri": "a%2C%20b%250A.rs" }, "region": { "startLine": 1, "startColumn": 4 } });
    assert_eq!(
        (&results[1]["ruleId"], &results[1]["locations"][0]["physicalLocation"]),
        (&json!(TEMPORARY), &location)
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn github_annotations_escape_file_names() {
    let output = create_repo_with_mixed_findings().sh("gatepost check --format github").assert_exit_code(1);
    output
        .assert_contains("::error file=a%2C b%250A.rs,line=1,col=4,title=placeholder/temporary::")
        .assert_contains("::notice file=note.rs,")
        .assert_contains("::error file=nul,title=");
}

#[test]
fn file_name_cannot_inject_workflow_command_in_text_output() {
    let repo = create_repo();
    let output =
        repo.write("x\n::warning::y", MARKER).write("::error::z", MARKER).sh("gatepost check").assert_exit_code(1);
    assert!(output.stdout.lines().all(|line| !line.starts_with("::")), "{output}");
}

#[test]
fn check_exits_2_when_every_gate_is_off() {
    let repo = create_repo();
    repo.write(
        "gatepost.json",
        r#"{"gates": {"ascii": "off", "placeholder": "off", "leak": "off", "hygiene": "off"}}"#,
    );
    repo.sh("gatepost check").assert_exit_code(2).assert_contains("nothing to check");
}

#[test]
fn pre_receive_scans_quarantined_objects_with_trunk_policy() {
    for unpack_limit in ["1", "1000"] {
        let repo = create_repo();
        repo.write("gatepost.json", r#"{"exclude": {"placeholder": ["old/**"]}}"#)
            .write("before.rs", MARKER)
            .commit_without_hooks();
        repo.sh(&format!("git push -q && git -C ../repo.git config receive.unpackLimit {unpack_limit}"))
            .assert_success();
        repo.write_executable("../repo.git/hooks/pre-receive", "#!/bin/sh\nexec gatepost check --pre-receive\n");

        repo.write("old/x.rs", MARKER)
            .commit_without_hooks()
            .sh("git push origin main main:refs/heads/x")
            .assert_success()
            .assert_contains("0 findings");
        repo.write("gatepost.json", r#"{"gates": {"leak": "off"}}"#)
            .write("c.txt", generate_token(1).0)
            .commit_without_hooks();
        repo.sh("git rm -q c.txt && git commit -qm Remove && git push origin main:x").assert_refused(LEAK);
        repo.sh("git push origin :x").assert_success();
    }
}

#[test]
fn sarif_omits_allowed_findings() {
    let sarif =
        create_repo_with_mixed_findings().sh("gatepost check --format sarif z.rs").assert_success().parse_json();
    assert_eq!(sarif["runs"][0]["results"], json!([]));
}

#[test]
fn github_annotation_has_the_exact_path() {
    let repo = create_repo();
    repo.write("caf\u{e9}/\u{4e2d}.rs", MARKER).write("x\n::warning::y", MARKER).write("e\x1b[0m", MARKER);
    let output = repo.sh("gatepost check --format github").assert_exit_code(1);
    output
        .assert_contains("::error file=caf\u{e9}/\u{4e2d}.rs,line=1,")
        .assert_contains("file=x%0A%3A%3Awarning%3A%3Ay,")
        .assert_not_contains("\x1b");
}
