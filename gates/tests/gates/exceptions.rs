//! The exceptions file.

use gatepost_fixtures::Checkout;
use gatepost_gates::content::exceptions::{FILE_NAME, parse_exceptions, record_accepted};
use gatepost_repo::state::StateDirectory;
use gatepost_verdict::Actor::{Agent, Person};
use gatepost_verdict::Fingerprint;

use crate::support::{NO_FINDINGS, TEMPORARY_LINE, generate_token, list_refusals, run_in_clone, scan_changes};

const FIRST: &str = "ascii-0123456789abcdef";
const SECOND: &str = "leak-00000000000000ff";

fn parse_entries(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let exceptions = parse_exceptions(bytes.as_ref()).unwrap();
    let mut entries: Vec<_> =
        exceptions.iter().map(|(fingerprint, reason)| format!("{fingerprint}={reason}")).collect();
    entries.sort();
    entries
}

/// Writes `content` to `c.txt`, and an uncommitted exception for its finding.
fn write_with_exception(repo: &Checkout, content: &str) -> Fingerprint {
    let fingerprint = scan_changes(repo.write("c.txt", content), Person).evaluation.findings[0].fingerprint.unwrap();
    repo.write(FILE_NAME, format!("{fingerprint} a fixture\n"));
    fingerprint
}

#[test]
fn entries_are_split_at_every_line_terminator() {
    for terminator in ["\n", "\r\n", "\r"] {
        let entries = parse_entries(format!("{FIRST} two words {terminator}  {SECOND}\tother"));
        assert_eq!(entries, [format!("{FIRST}=two words"), format!("{SECOND}=other")], "{terminator:?}");
    }
}

#[test]
fn comments_blank_lines_and_conflict_markers_are_skipped() {
    let markers = ["<", "|", "=", ">"].map(|character| character.repeat(7)).join("\n");
    assert_eq!(parse_entries(format!("# comment\n\n{markers}\n{FIRST} why\n")), [format!("{FIRST}=why")]);
}

#[test]
fn utf16_file_is_decoded() {
    let bytes: Vec<_> = format!("\u{feff}{FIRST} why\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse_entries(bytes), [format!("{FIRST}=why")]);
}

#[test]
fn invalid_entry_is_reported_with_its_line_number() {
    for entry in [FIRST, "ascii-0123456789abcdef  ", "nonsense why", "unknown-0123456789abcdef why"] {
        let error = parse_exceptions(format!("# comment\n\n{entry}\n").as_bytes()).unwrap_err();
        assert!(error.to_string().contains("line 3 is not a fingerprint"), "{entry}: {error}");
    }
}

#[test]
fn uncommitted_leak_exception_applies_only_to_a_person() {
    run_in_clone(|repo| {
        write_with_exception(repo, &generate_token(1));
        assert_eq!(list_refusals(repo, Person), NO_FINDINGS);
        assert_eq!(list_refusals(repo, Agent), ["c.txt:1:1 leak/github-token"]);
    });
}

#[test]
fn accepted_leak_exception_applies_to_agent() {
    run_in_clone(|repo| {
        let fingerprint = write_with_exception(repo, &generate_token(1));
        record_accepted(&StateDirectory::from_common_dir(&repo.path(".git")), [fingerprint]).unwrap();
        assert_eq!(list_refusals(repo, Agent), NO_FINDINGS);
    });
}

#[test]
fn leak_exception_on_trunk_applies_to_agent() {
    run_in_clone(|repo| {
        write_with_exception(repo, &generate_token(1));
        repo.sh(&format!("git add {FILE_NAME} && git commit -qm Allow {FILE_NAME}")).assert_success();
        assert_eq!(list_refusals(repo, Agent), NO_FINDINGS);
    });
}

#[test]
fn uncommitted_placeholder_exception_applies_to_agent() {
    run_in_clone(|repo| {
        write_with_exception(repo, TEMPORARY_LINE);
        assert_eq!(list_refusals(repo, Agent), NO_FINDINGS);
    });
}
