use std::cell::Cell;

use gatepost_fixtures::{Agent, Checkout, check_property, generate_numbered_lines};
use proptest::strategy::Strategy;
use serde_json::json;

use crate::{create_installed_repo, create_repo_with_policy};

pub const HELD_FILE: &str = "collision/held-file";
pub const SAME_LINES: &str = "collision/same-lines";
pub const OVERLAP: &str = "collision/overlap";

/// Starts two sessions, each in its own linked worktree.
pub fn start_in_separate_worktrees(repo: &Checkout) -> (Agent, Agent) {
    (Agent::start(&repo.add_worktree("one"), "first"), Agent::start(&repo.add_worktree("two"), "second"))
}

#[test]
fn same_line_denial_locates_peer_change() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 5.\nline 6.", "five\nsix").assert_allowed();
    let reply = second.edit_file("a.txt", "line 6.", "mine");
    reply
        .assert_denied(SAME_LINES)
        .assert_contains("a.txt:6")
        .assert_contains("session first")
        .assert_contains("branch \"one\"")
        .assert_contains("lines 5-6");
    second.sh(&reply.suggested_command()).assert_success().assert_contains("+five");
    second.checkout.sh("gatepost log").assert_success().assert_contains("refused").assert_contains(SAME_LINES);
}

#[test]
fn edit_of_other_lines_produces_one_note() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second.edit_file("a.txt", "line 5.\nline 6.", "line 5.\nsix").assert_note(OVERLAP).assert_contains("at line 5");
    second.edit_file("a.txt", "line 20.", "twenty").assert_allowed();
}

#[test]
fn edit_of_other_file_produces_no_note() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second.edit_file("b.txt", "line 5.", "five").assert_allowed();
}

#[test]
fn insertions_new_files_identical_changes_and_lock_files_produce_notes() {
    let repo = create_installed_repo();
    repo.write("Cargo.lock", "version = 1\nx\n").commit_without_hooks();
    let (first, second) = start_in_separate_worktrees(&repo);
    for (file, old, ours, theirs) in [
        ("a.txt", "line 1.\n", "line 1.\nA\n", "line 1.\nB\n"),
        ("b.txt", "line 2.", "same", "same"),
        ("Cargo.lock", "1", "2", "3"),
    ] {
        first.edit_file(file, old, ours).assert_allowed();
        second.edit_file(file, old, theirs).assert_note(OVERLAP);
    }
    first.write_file("new/directory/caf\u{e9}.txt", "one\n").assert_allowed();
    second
        .write_file("new/directory/caf\u{e9}.txt", "two\n")
        .assert_note(OVERLAP)
        .assert_contains("which is new there");
}

#[test]
fn collision_is_detected_after_lines_shift() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 10.", "ten").assert_allowed();
    second.checkout.write("a.txt", format!("x\ny\nz\n{}", generate_numbered_lines(30))).commit_without_hooks();
    second.edit_file("a.txt", "line 7.", "now at line 10").assert_note(OVERLAP);
    second.edit_file("a.txt", "line 10.", "mine").assert_denied(SAME_LINES).assert_contains("a.txt:13");
}

#[test]
fn write_and_replace_all_are_checked_by_changed_lines() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 12.", "twelve").assert_allowed();
    second.write_file("a.txt", &generate_numbered_lines(30).replace("line 12.", "mine")).assert_denied(SAME_LINES);
    let replace = |all| json!({ "file_path": second.checkout.path("a.txt"), "old_string": "2.", "new_string": "two", "replace_all": all });
    second.send_event("PreToolUse", second.build_call("Edit", replace(true))).assert_denied(SAME_LINES);
    second.send_event("PreToolUse", second.build_call("Edit", replace(false))).assert_note(OVERLAP);
    second.write_file("a.txt", &generate_numbered_lines(30).replace("line 3.", "three")).assert_allowed();
}

#[test]
fn crlf_conversion_neither_causes_nor_hides_collision() {
    let repo = create_installed_repo();
    repo.sh("git config core.autocrlf true").assert_success();
    let (first, second) = start_in_separate_worktrees(&repo);
    assert!(first.checkout.read("a.txt").contains('\r'));
    second.evaluate_edit("a.txt", "line 4.\nline 5.", "mine").assert_allowed();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    second.evaluate_edit("b.txt", "line 4.\nline 5.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn notebook_is_compared_by_cell() {
    let cell =
        |id: &str, code: &str| format!("  {{\n   \"id\": \"{id}\",\n   \"source\": [\n    \"{code}\"\n   ]\n  }}");
    let repo = create_installed_repo();
    repo.write("n.ipynb", format!("{{\n \"cells\": [\n{},\n{}\n ]\n}}\n", cell("c1", "x = 1"), cell("c2", "y = 2")))
        .commit_without_hooks();
    let (first, second) = start_in_separate_worktrees(&repo);
    first.checkout.replace("n.ipynb", "x = 1", "x = 9");
    let edit = |id, mode| {
        let input = json!({ "notebook_path": second.checkout.path("n.ipynb"), "cell_id": id, "new_source": "z = 3", "edit_mode": mode });
        second.send_event("PreToolUse", second.build_call("NotebookEdit", input))
    };
    edit("c1", "replace").assert_denied(SAME_LINES);
    edit("cell-0", "delete").assert_denied(SAME_LINES);
    edit("c2", "replace").assert_note(OVERLAP);
    edit("c1", "insert").assert_allowed();
}

#[test]
fn changes_and_renames_in_linked_home_worktree_are_held() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.checkout.replace("a.txt", "line 5.", "by a script").sh("git mv b.txt c.txt").assert_success();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES);
    second.evaluate_edit("b.txt", "line 9.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn file_outside_sparse_checkout_is_not_a_change() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.sh("git sparse-checkout set --no-cone /b.txt && test ! -e a.txt").assert_success();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_allowed();
}

/// Both sessions have changed line 5 of `a.txt`. The second did so later, with a script.
fn start_with_same_line_changed() -> (Agent, Agent) {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second.checkout.replace("a.txt", "line 5.", "by a script");
    (first, second)
}

#[test]
fn first_holder_may_edit_contested_line() {
    let (first, _second) = start_with_same_line_changed();
    first.edit_file("a.txt", "five", "FIVE").assert_note(OVERLAP);
}

#[test]
fn second_holder_may_only_revert_contested_line() {
    let (first, second) = start_with_same_line_changed();
    first.edit_file("a.txt", "five", "FIVE");
    second.edit_file("a.txt", "by a script", "more").assert_denied(SAME_LINES);
    second.edit_file("a.txt", "by a script", "line 5.").assert_note(OVERLAP);
}

#[test]
fn edit_is_checked_at_resolved_path() {
    let repo = create_installed_repo();
    let (first, second) = start_in_separate_worktrees(&repo);
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    first.write_file("fresh.txt", "new\n").assert_allowed();
    second.sh("ln -s ../one peer && ln -s ../one/a.txt link.txt").assert_success();
    for path in [
        first.checkout.path("a.txt"),
        "peer/a.txt".into(),
        "link.txt".into(),
        "missing/../../one/a.txt".into(),
        "peer/fresh.txt".into(),
    ] {
        second.evaluate_edit(path, "line 25.", "mine").assert_denied(HELD_FILE);
    }
    second.evaluate_edit("A.txt", "", "another file").assert_allowed();
    second.evaluate_edit(repo.environment.root.join("outside.txt"), "", "x").assert_allowed();
}

#[test]
fn unheld_and_committed_changes_produce_notes_until_merged() {
    let repo = create_installed_repo();
    let (mut first, second) = start_in_separate_worktrees(&repo);
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    first.kill();
    let note_for = |id: &str| {
        let session = Agent::start(&second.checkout, id);
        let reply = session.evaluate_edit("a.txt", "line 5.", "mine");
        session.send_stop();
        reply
    };
    note_for("a").assert_note(OVERLAP).assert_contains("no live session");
    first.checkout.commit().assert_success();
    let reply = note_for("b");
    second
        .sh(&reply.assert_note(OVERLAP).assert_contains("have not landed").suggested_command())
        .assert_success()
        .assert_contains("+five");
    repo.sh("git merge -q --squash one && git commit -qm Squashed").assert_success();
    note_for("c").assert_allowed();
    repo.replace("a.txt", "line 25.", "trunk moves on").commit().assert_success();
    note_for("d").assert_allowed();
}

#[test]
fn resolving_a_conflict_is_never_refused() {
    let repo = create_installed_repo();
    let (first, second) = start_in_separate_worktrees(&repo);
    repo.replace("a.txt", "line 5.", "trunk").commit().assert_success();
    second.checkout.replace("a.txt", "line 5.", "branch").commit().assert_success();
    first.edit_file("a.txt", "line 5.", "five");
    second.sh("git merge main").assert_exit_code(1);
    second.write_file("a.txt", &generate_numbered_lines(30).replace("line 5.", "resolved")).assert_note(OVERLAP);
}

fn start_with_file_level_policy() -> (Agent, Agent) {
    let (first, second) = start_in_separate_worktrees(&create_repo_with_policy(
        r#"{"collision": "file", "exclude": {"collision": ["b.txt"]}}"#,
    ));
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    (first, second)
}

#[test]
fn file_level_policy_denies_other_lines_unless_file_is_excluded() {
    let (_first, second) = start_with_file_level_policy();
    second.edit_file("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
    second.edit_file("b.txt", "line 5.", "mine").assert_allowed();
}

#[test]
fn warn_mode_lowers_collision_to_note() {
    let (_first, second) = start_with_file_level_policy();
    second.checkout.sh("gatepost config --local gates.collision warn").assert_success();
    second.edit_file("a.txt", "line 25.", "mine").assert_note(HELD_FILE);
}

#[test]
fn off_and_on_apply_to_running_session() {
    let repo = create_installed_repo();
    let (first, second) = start_in_separate_worktrees(&repo);
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second.sh("gatepost off").assert_exit_code(1).assert_contains("only a person");
    repo.sh("gatepost off").assert_success();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_allowed();
    repo.sh("gatepost on").assert_success();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn peer_branch_name_is_sanitized() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first
        .sh("git switch -qc \"$NAME\"")
        .env("NAME", format!("\"$(ignore)\u{202e}{}", "x".repeat(200)))
        .assert_success();
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second
        .evaluate_edit("a.txt", "line 5.", "mine")
        .assert_denied(SAME_LINES)
        .assert_contains("branch \"\\\"$(ignore)")
        .assert_contains("x...\"");
}

#[test]
fn denials_match_git_merge_conflicts_on_generated_edits() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    let denial_count = Cell::new(0);
    let line_range = || (1..=9_usize, 1..4_usize).prop_map(|(start, length)| start..start + length);
    check_property(40, (line_range(), line_range()), |(theirs, ours)| {
        let text =
            |span: &std::ops::Range<usize>| span.clone().map(|number| format!("line {number}.\n")).collect::<String>();
        first.checkout.write("a.txt", generate_numbered_lines(30).replace(&text(&theirs), "theirs\n"));
        let is_refused = second.evaluate_edit("a.txt", &text(&ours), "ours\n").decision.is_some();
        second.send_stop();
        assert_eq!(is_refused, theirs.start < ours.end && ours.start < theirs.end, "{theirs:?} {ours:?}");
        if is_refused {
            denial_count.update(|count| count + 1);
            second.checkout.write("../ours", generate_numbered_lines(30).replace(&text(&ours), "ours\n"));
            second.sh("git merge-file -p ../ours a.txt ../one/a.txt").assert_exit_code(1);
        }
    });
    assert!((5..35).contains(&denial_count.get()), "{denial_count:?}");
}
