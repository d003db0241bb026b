//! Inline exception markers.

use gatepost_verdict::Actor::{Agent, Person};

use crate::support::{NO_FINDINGS, TEMPORARY_LINE, generate_token, list_refusals, run_in_clone};

const MARKER: &str = concat!("gatepost", ":allow");

/// Asserts for each of `suffixes` whether it suppresses the finding on its line. `@` stands for the marker.
#[track_caller]
fn check_suffixes(suffixes: &[&str], is_suppressed: bool) {
    run_in_clone(|repo| {
        for suffix in suffixes {
            repo.write("a.rs", format!("{TEMPORARY_LINE} {}\n", suffix.replace('@', MARKER)));
            let is_refused = list_refusals(repo, Person).contains(&"a.rs:1:4 placeholder/temporary".to_owned());
            assert_eq!(is_refused, !is_suppressed, "{suffix:?}");
        }
    });
}

fn format_marked_key(seed: u64) -> String {
    format!("key = {} # {MARKER} a fixture\n", generate_token(seed))
}

#[test]
fn marker_with_reason_suppresses_finding() {
    check_suffixes(&["@ a sample", "@: a sample", "@\t7", "@ a sample\r"], true);
}

#[test]
fn marker_without_reason_suppresses_nothing() {
    check_suffixes(&["@", "@ ", "@ -->", "@ed a sample"], false);
}

#[test]
fn quoted_marker_suppresses_nothing() {
    check_suffixes(&["- `@ REASON`", "\"@ REASON\"", "'@ REASON'"], false);
}

#[test]
fn marker_on_another_line_suppresses_nothing() {
    check_suffixes(&["\n@ a sample", "\r@ a sample"], false);
}

#[test]
fn agent_leak_marker_is_rejected_despite_existing_copy_or_other_marker() {
    run_in_clone(|repo| {
        repo.write("keys", format!("key = {}\n{}", generate_token(1), format_marked_key(2))).commit_without_hooks();
        repo.write("keys", format_marked_key(1) + &format_marked_key(2));
        assert_eq!(list_refusals(repo, Agent), ["keys:1:7 leak/github-token"]);
    });
}

#[test]
fn agent_may_edit_line_with_existing_leak_marker() {
    run_in_clone(|repo| {
        repo.write("keys", format_marked_key(1)).commit_without_hooks().replace("keys", "key", "renamed");
        assert_eq!(list_refusals(repo, Agent), NO_FINDINGS);
    });
}
