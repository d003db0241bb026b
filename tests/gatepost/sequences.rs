use gatepost_fixtures::{Checkout, Cmd};

use crate::claims::SEQUENCES;
use crate::{create_repo, create_repo_with_policy};

fn create_repo_with_sequences() -> Checkout {
    create_repo_with_policy(&format!("{{{SEQUENCES}}}"))
}

fn write_record<'a>(checkout: &'a Checkout, name: &str) -> &'a Checkout {
    checkout
        .write(format!("docs/adr/{name}.md"), name)
        .sh(&format!("echo '| [{name:.4}] |' >> docs/adr/README.md"))
        .assert_success();
    checkout
}

fn build_record_commit(checkout: &Checkout, name: &str) -> Cmd {
    write_record(checkout, name).commit()
}

#[test]
fn alloc_prints_consecutive_padded_numbers() {
    let repo = create_repo();
    repo.write("gatepost.json", format!("{{{SEQUENCES}}}"));
    for expected in ["0001\n", "0002\n"] {
        assert_eq!(repo.sh("gatepost alloc adr --title 'A title'").assert_success().stdout, expected);
    }
}

#[test]
fn alloc_of_unknown_sequence_lists_defined_ones() {
    let repo = create_repo();
    repo.write("gatepost.json", format!("{{{SEQUENCES}}}"));
    repo.sh("gatepost alloc rfc").assert_exit_code(2).assert_contains("it has adr");
}

/// Returns the primary, which has committed record 0001, and the worktree `other`, which lacks that commit.
fn commit_first_record() -> (Checkout, Checkout) {
    let repo = create_repo_with_sequences();
    let other = repo.add_worktree("other");
    repo.sh(&build_record_commit(&repo, "0001-a").assert_refused("sequence/unallocated").suggested_command())
        .assert_success();
    repo.commit().assert_success();
    (repo, other)
}

#[test]
fn number_of_another_file_or_worktree_is_refused() {
    let (repo, other) = commit_first_record();
    build_record_commit(&other, "0001-b").assert_refused("sequence/taken").assert_contains("0001-a.md");
    other.sh("gatepost alloc adr --number 1").assert_exit_code(1).assert_contains("0001 is taken");
    other.sh("git reset -q --hard main && gatepost alloc adr").assert_success().assert_contains("0002");
    build_record_commit(&repo, "0002-c")
        .assert_refused("sequence/taken")
        .assert_contains("allocated to worktree \"other\"");
}

/// As [`commit_first_record`], but `other` is up to date and has allocated 0002.
fn allocate_second_number() -> (Checkout, Checkout) {
    let (repo, other) = commit_first_record();
    other.sh("git reset -q --hard main && gatepost alloc adr").assert_success().assert_contains("0002");
    (repo, other)
}

#[test]
fn numbered_file_requires_index_row() {
    let (_, other) = allocate_second_number();
    other.write("docs/adr/0002-d.md", "d").commit().assert_refused("sequence/unindexed");
}

#[test]
fn number_is_valid_for_one_file() {
    let (_, other) = allocate_second_number();
    write_record(&other, "0002-d");
    build_record_commit(&other, "0002-e").assert_refused("sequence/taken").assert_contains("0002-d.md");
}

#[test]
fn rename_needs_allocation_only_if_number_changes() {
    let (repo, other) = allocate_second_number();
    build_record_commit(&other, "0002-d").assert_success();
    other.sh("git mv docs/adr/0001-a.md docs/adr/0001-z.md && git commit -qm Retitle").assert_success();
    other
        .sh("git mv docs/adr/0002-d.md docs/adr/0005-d.md && git commit -qm Renumber")
        .assert_refused("sequence/unallocated");
    other.sh("gatepost check --staged").assert_refused("sequence/unindexed");
    repo.sh("git reset -q --hard && git merge -q --squash other && git commit -qm Squash").assert_success();
}

#[test]
fn range_and_merge_are_checked_for_duplicates_only() {
    let repo = create_repo_with_sequences();
    let other = repo.add_worktree("other");
    other.write("docs/adr/0001-b.md", "b").commit_without_hooks();
    repo.sh("gatepost check --range main..other").assert_success();
    repo.write("docs/adr/0001-a.md", "a").commit_without_hooks();
    repo.sh("gatepost check --range main..other").assert_refused("sequence/taken").assert_contains("0001-a.md");
    repo.sh("git merge -qm Merge other").assert_refused("sequence/taken");
}

#[test]
fn invalid_sequence_exits_2() {
    create_repo()
        .write("gatepost.json", r#"{"sequences": {"a": {"dir": "../d"}}}"#)
        .sh("gatepost alloc a")
        .assert_exit_code(2)
        .assert_contains("inside the repository");
}

#[test]
fn doctor_self_tests_claim_sequence_and_scope_without_side_effects() {
    let repo = create_repo_with_policy(&format!(r#"{{{SEQUENCES}, "coordination": {{"remote": "origin"}}}}"#));
    let report = repo.sh("gatepost doctor --json").assert_success().parse_json();
    let is_coordination_rule = |name: &str| ["claim/", "sequence/", "scope/"].iter().any(|gate| name.starts_with(gate));
    let rows =
        report["checks"].as_array().unwrap().iter().filter(|row| is_coordination_rule(row["check"].as_str().unwrap()));
    assert_eq!(rows.filter(|row| row["state"] == "proven").count(), 8, "{report:#}");
    repo.sh("gatepost claim list && gatepost scope && gatepost alloc adr")
        .assert_success()
        .assert_contains("No claims")
        .assert_contains("no scope")
        .assert_contains("0001");
}

#[test]
fn numbered_file_can_be_recommitted_from_another_worktree() {
    let repo = create_repo_with_sequences();
    let other = repo.add_worktree("other");
    other.sh("gatepost alloc adr").assert_success();
    build_record_commit(&other, "0001-a").assert_success();
    other.sh("git switch -q --detach main").assert_success();
    repo.sh("git switch -q other && git reset -q --soft main && git commit -qm Anew").assert_success();
}
