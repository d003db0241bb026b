use gatepost_fixtures::{Checkout, CommandOutput};

use crate::leaks::{PUSH, create_repo_on_feature_branch};
use crate::{LEAK, MARKER, TEMPORARY, create_installed_repo, create_repo, create_repo_with_policy, generate_token};

const INLINE_MARKER: &str = concat!("gatepost", ":allow");

pub fn find_allow_command(output: &CommandOutput) -> String {
    output
        .combined_output()
        .lines()
        .find_map(|line| line.strip_prefix("if one is a false positive: "))
        .unwrap()
        .to_owned()
}

/// Commits a key in `c.txt` with its exception. Returns the clone, the key's line and the first commit's output.
fn commit_allowed_key() -> (Checkout, String, CommandOutput) {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(1));
    let output = repo.write("c.txt", &line).commit().assert_refused(LEAK);
    repo.sh(&find_allow_command(&output)).assert_success();
    let output = repo.sh("git commit -qm Key").assert_success();
    repo.commit().assert_success();
    (repo, line, output)
}

#[test]
fn exception_follows_content_to_another_file() {
    let (repo, line, output) = commit_allowed_key();
    output
        .assert_contains("c.txt:1:7: allowed leak/github-token by .gatepost-allow: why")
        .assert_contains("is not staged");
    repo.sh("git reset -q --soft main && git rm -qf c.txt").assert_success();
    repo.write("moved.txt", format!("shifted\n{line}")).commit().assert_success();
    repo.sh(PUSH).assert_success().assert_contains("allowed");
    repo.sh("git clone -q -b feat ../repo.git ../ci && cd ../ci && gatepost check --range origin/main..HEAD")
        .assert_success()
        .assert_contains("1 allowed");
}

#[test]
fn exception_suppresses_no_other_key_or_repository() {
    let (repo, line, _) = commit_allowed_key();
    repo.write("moved.txt", format!("shifted\n{}", generate_token(2).0)).commit().assert_refused(LEAK);
    repo.environment
        .create_clone("other", "")
        .with_gatepost_installed()
        .write("c.txt", &line)
        .commit()
        .assert_refused(LEAK);
}

#[test]
fn fingerprint_is_stable() {
    let repo = create_repo();
    repo.write("a.rs", MARKER)
        .sh("gatepost check a.rs")
        .assert_exit_code(1)
        .assert_contains("[placeholder-ea70f6b7d6d2641a]");
}

#[test]
fn inline_exception_requires_reason() {
    let repo = create_installed_repo();
    let add_marker = |reason: &str| format!("{} {INLINE_MARKER}{reason}\n", MARKER.trim());
    repo.write("a.rs", add_marker("")).commit().assert_refused(TEMPORARY);
    repo.write("a.rs", add_marker(" a sample"))
        .commit()
        .as_agent()
        .assert_success()
        .assert_contains("allowed placeholder/temporary by a marker")
        .assert_not_contains("a sample");
}

#[test]
fn check_all_reports_unused_exceptions() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER)
        .write("b.rs", format!("fine // {INLINE_MARKER} was needed once\nsee `{INLINE_MARKER} REASON`\n"));
    repo.sh(&find_allow_command(&repo.commit().assert_refused(TEMPORARY))).assert_success();
    repo.commit().assert_success();
    repo.sh("gatepost check --all")
        .assert_success()
        .assert_contains("b.rs:1: this exception is unused")
        .assert_not_contains("b.rs:2")
        .assert_not_contains(".gatepost-allow: placeholder");
    repo.write("a.rs", "").sh("gatepost check --all").assert_success().assert_contains(".gatepost-allow: placeholder-");
    repo.sh("gatepost-leaks --all").assert_success().assert_not_contains("unused");
}

#[test]
fn agent_cannot_suppress_own_leak() {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(3));
    let output = repo.write("c.txt", &line).commit().as_agent().assert_refused(LEAK);
    output.assert_not_contains("gatepost allow ");
    let fingerprint = output.stderr.split(['[', ']']).nth(1).unwrap();
    repo.sh(&format!("gatepost allow {fingerprint} --reason mine"))
        .as_agent()
        .assert_exit_code(1)
        .assert_contains("only a person");
    repo.write(".gatepost-allow", format!("{fingerprint} mine\n"))
        .sh("git add .gatepost-allow && git commit -qm First .gatepost-allow")
        .as_agent()
        .assert_success();
    repo.commit().as_agent().assert_refused(LEAK);
    for marker in [format!("{INLINE_MARKER} mine"), "gitleaks:allow".to_owned()] {
        repo.write("c.txt", format!("{} # {marker}\n", line.trim()))
            .commit()
            .as_agent()
            .assert_refused(LEAK)
            .assert_contains("only if a person adds it");
    }
    repo.commit_without_hooks().sh(PUSH).as_agent().assert_refused(LEAK);
}

#[test]
fn leak_exception_by_person_applies_to_agent() {
    let repo = create_repo_on_feature_branch();
    repo.write("c.txt", format!("{} # {INLINE_MARKER} revoked\n", generate_token(4).0.trim()))
        .commit()
        .assert_success();
    repo.write("d.txt", generate_token(5).0);
    repo.sh(&find_allow_command(&repo.commit().assert_refused(LEAK))).assert_success();
    repo.commit().as_agent().assert_success();
    repo.sh(PUSH).as_agent().assert_success();

    // In another clone, only the line's existing marker and the allowlist on trunk apply.
    repo.sh("git push -q --no-verify origin feat:main && git clone -q ../repo.git ../other").assert_success();
    let other = repo.environment.create_directory("other").with_gatepost_installed();
    other.replace("c.txt", "key", "renamed").write("e.txt", generate_token(5).0).commit().as_agent().assert_success();
}

#[test]
fn never_defer_findings_cannot_be_suppressed() {
    let repo = create_repo_with_policy(r#"{"placeholder": {"neverDefer": ["{{SECURITY_CONTACT}}"]}}"#);
    let output = repo
        .write("t.tmpl", format!("mail {{{{SECURITY_CONTACT}}}} {INLINE_MARKER} later\n"))
        .commit()
        .assert_refused("placeholder/never-deferred");
    output.assert_not_contains("gatepost allow");
    repo.sh(&format!("gatepost allow {} --reason later", output.stderr.split(['[', ']']).nth(1).unwrap()))
        .assert_success();
    repo.commit().assert_refused("placeholder/never-deferred");
}

#[test]
fn allow_rejects_invalid_arguments() {
    let repo = create_repo();
    repo.sh("gatepost allow nonsense --reason r").assert_exit_code(2);
    repo.sh("gatepost allow ascii-0123456789abcdef --reason ' '").assert_exit_code(2);
}

#[test]
fn allow_appends_one_line_in_existing_format() {
    let repo = create_repo();
    repo.write(".gatepost-allow", "# ours\r\nascii-0000000000000000\tfirst");
    repo.sh("for twice in 1 2; do gatepost allow ascii-0123456789abcdef --reason 'two\nlines'; done").assert_success();
    assert_eq!(
        repo.read(".gatepost-allow"),
        "# ours\r\nascii-0000000000000000\tfirst\r\nascii-0123456789abcdef two lines\r\n"
    );
}
