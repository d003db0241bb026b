use std::io::{BufRead, BufReader};

use gatepost_fixtures::{Agent, Checkout, generate_numbered_lines, generate_values};
use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::strategy::Strategy;
use serde_json::{Value, json};

use crate::{MARKER, create_installed_repo, create_repo};

fn get_status(repo: &Checkout) -> Value {
    repo.sh("gatepost status --json").assert_success().parse_json()
}

/// Three worktrees have changed `a.txt`. The session is in the first.
fn start_with_overlapping_worktrees() -> (Checkout, Agent) {
    let repo = create_installed_repo();
    let [one, two, three] = ["one", "two", &"long-".repeat(20)].map(|name| repo.add_worktree(name));
    let agent = Agent::start(&one, "agent");
    agent.edit_file("a.txt", "line 5.", "one");
    two.replace("a.txt", "line 5.", "two").commit().assert_success();
    three.replace("a.txt", "line 20.", "three").write("x".repeat(200), MARKER).commit().assert_exit_code(1);
    two.sh("gatepost claim take x").assert_success();
    (repo, agent)
}

#[test]
fn status_shows_every_section_in_80_columns() {
    let (repo, _agent) = start_with_overlapping_worktrees();
    let page = repo.sh("gatepost status --verbose").assert_success();
    for expected_text in [
        "uncommitted: a.txt",
        "unlanded: a.txt",
        "live, working, seen",
        "X one and two: a.txt",
        "o long-",
        "\"x\" is claimed",
        "placeholder/temporary",
    ] {
        page.assert_contains(expected_text);
    }
    assert!(page.stdout.lines().all(|line| line.len() <= 80 && line.is_ascii() && !line.contains('\x1b')), "{page}");
}

#[test]
fn overlap_lists_lines_changed_in_each_worktree() {
    let (repo, agent) = start_with_overlapping_worktrees();
    let overlap_output = repo.sh("gatepost overlap a.txt").assert_exit_code(1);
    overlap_output
        .assert_contains("\"one\": line 5; uncommitted; live: session agent")
        .assert_contains("\"two\": line 5; committed, not landed; dormant");
    assert_eq!(
        agent.sh("gatepost overlap --json").assert_exit_code(1).parse_json()["overlaps"][1]["lines"],
        json!([[5, 5]])
    );
    repo.sh("gatepost overlap b.txt").assert_success().assert_contains("No overlap: examined 4 worktrees");
}

#[test]
fn corrupt_worktree_index_exits_2() {
    let repo = create_repo();
    repo.add_worktree("two");
    repo.write(".git/worktrees/two/index", "truncated")
        .sh("gatepost overlap b.txt")
        .assert_exit_code(2)
        .assert_not_contains("No overlap");
    repo.sh("gatepost status").assert_exit_code(2).assert_contains("worktree \"two\"");
}

#[test]
fn merged_rebased_or_squashed_changes_stay_landed_after_trunk_edits() {
    for merge_command in [
        "git merge -qm Merge side",
        "git cherry-pick main..side",
        "git merge -q --squash side && git commit -qm Squash",
    ] {
        let repo = create_repo();
        let side = repo.add_worktree("side");
        side.replace("a.txt", "line 5.", "five")
            .write("new.txt", "new\n")
            .commit_without_hooks()
            .sh("git rm -q b.txt && git commit -qm Drop")
            .assert_success();
        repo.replace("a.txt", "line 20.", "twenty").commit_without_hooks();
        let list_unlanded = || get_status(&repo)["worktrees"][1]["unlanded"].take();
        assert_eq!(list_unlanded(), json!(["a.txt", "b.txt", "new.txt"]));
        repo.sh(merge_command).assert_success();
        assert_eq!(list_unlanded(), json!([]));
        repo.replace("a.txt", "five", "again").sh("git rm -q new.txt && git commit -qam Again").assert_success();
        assert_eq!(list_unlanded(), json!([]), "{merge_command}");
        side.replace("a.txt", "line 9.", "nine").commit_without_hooks();
        assert_eq!(list_unlanded(), json!(["a.txt"]));
    }
}

/// Returns the primary and the worktree `new`. The worktree `old` has changed `a.txt`, which trunk has since renamed.
fn create_repo_with_trunk_rename() -> (Checkout, Checkout) {
    let repo = create_repo();
    repo.add_worktree("old").replace("a.txt", "line 5.", "old");
    repo.sh("git mv a.txt c.txt && git commit -qm Rename").assert_success();
    let new = repo.add_worktree("new");
    (repo, new)
}

#[test]
fn overlap_follows_trunk_renames() {
    let (repo, new) = create_repo_with_trunk_rename();
    for (line, conflicts) in [("line 20.", json!([])), ("line 5.", json!(["c.txt"]))] {
        new.replace("c.txt", line, "new");
        assert_eq!(
            get_status(&repo)["overlaps"],
            json!([{ "worktrees": ["new", "old"], "files": ["c.txt"], "conflicts": conflicts }])
        );
    }
    new.sh("gatepost overlap").assert_exit_code(1).assert_contains("a.txt: worktree \"old\"");
}

#[test]
fn overlap_with_missing_worktree_exits_2() {
    let (_, new) = create_repo_with_trunk_rename();
    new.sh("mv ../old ../moved && gatepost overlap c.txt")
        .assert_exit_code(2)
        .assert_contains("Could not tell: examined 2 worktrees");
}

#[test]
fn stacked_branch_does_not_overlap_base_on_inherited_commits() {
    let repo = create_repo();
    repo.add_worktree("lower")
        .replace("a.txt", "line 5.", "five")
        .commit_without_hooks()
        .replace("a.txt", "five", "again");
    repo.add_worktree("upper").sh("git merge -q lower && git commit -qm More --allow-empty").assert_success();
    assert_eq!(get_status(&repo)["overlaps"], json!([]));
}

#[test]
fn conflict_matrix_matches_git_merge_tree() {
    const STRUCTURAL_CHANGES: [&str; 8] = [
        "rm a.txt",
        "mv a.txt c.txt",
        "mv a.txt d.txt",
        "rm a.txt; echo more >> b.txt",
        "echo 1 > new",
        "echo 2 > new",
        "echo 2 > new",
        "mkdir new; echo 1 > new/file",
    ];
    let repo = create_repo();
    let names: Vec<_> = (0..14).map(|number| format!("w{number:02}")).collect();
    let checkouts: Vec<_> = names.iter().map(|name| repo.add_worktree(name)).collect();
    let edit = (0..14_usize, 0..3_usize, proptest::option::of((0..2).prop_map(|number| format!("new {number}\n"))));
    let changes = generate_values(14, (vec(edit, 1..3), any::<bool>()));
    for (index, (checkout, (edits, is_committed))) in checkouts.iter().zip(changes).enumerate() {
        let mut lines: Vec<_> = generate_numbered_lines(30).lines().map(|line| format!("{line}\n")).collect();
        for (start, removed_count, new_line) in edits {
            drop(lines.splice(start..start + removed_count, new_line));
        }
        checkout.write("a.txt", lines.concat());
        checkout.sh(STRUCTURAL_CHANGES.get(index).unwrap_or(&"")).assert_success();
        if is_committed {
            checkout.sh("git add -A && git commit -q --allow-empty -m Change").assert_success();
        }
    }
    let overlaps = get_status(&repo)["overlaps"].take();
    let conflicting = overlaps.as_array().unwrap().iter().filter(|pair| pair["conflicts"] != json!([]));
    let actual: String = conflicting
        .map(|pair| format!("{} {}\n", pair["worktrees"][0], pair["worktrees"][1]).replace('"', ""))
        .collect();
    checkouts
        .iter()
        .for_each(|checkout| drop(checkout.sh("git add -A && git commit -q --allow-empty -m Rest").assert_success()));
    let script = format!(
        "set -- {}; for a; do shift; for b; do git merge-tree $a $b >/dev/null || echo $a $b; done; done",
        names.join(" ")
    );
    assert_eq!(actual, repo.sh(&script).assert_success().stdout);
    assert!((15..80).contains(&actual.lines().count()), "{actual}");
}

#[test]
fn rename_and_directory_file_conflicts_match_git_merge_tree() {
    const EDIT: &str = "sed -i 's/line 5/five/' a.txt";
    let (repo, mut conflicts) = (create_repo(), 0);
    let checkouts = ["one", "two"].map(|name| repo.add_worktree(name));
    let pairs = [
        ["mv a.txt c.txt", EDIT],
        ["mv a.txt c.txt; sed -i 's/line 5/5/' c.txt", EDIT],
        ["mv a.txt c.txt", "mv a.txt c.txt"],
        ["mv a.txt c.txt", "mv a.txt d.txt"],
        ["head -n 20 a.txt > c.txt; rm a.txt", EDIT],
        ["head -n 10 a.txt > c.txt; rm a.txt", EDIT],
        ["rm a.txt; : > c.txt", EDIT],
        ["rm a.txt; mkdir a.txt; echo 1 > a.txt/new", "rm a.txt"],
        ["mkdir new; echo 1 > new/file", "echo 2 > new"],
    ];
    for changes in pairs {
        for (checkout, change) in checkouts.iter().zip(changes) {
            checkout.sh(&format!("git reset -q --hard main && {change}")).assert_success();
        }
        let actual = get_status(&repo)["overlaps"][0]["conflicts"].as_array().is_some_and(|files| !files.is_empty());
        for checkout in &checkouts {
            checkout.commit_without_hooks();
        }
        assert_eq!(actual, repo.sh("git merge-tree one two").run().exit_code == Some(1), "{changes:?}");
        conflicts += usize::from(actual);
    }
    assert_eq!(conflicts, 5);
}

#[test]
fn watch_prints_on_change() {
    let repo = create_repo();
    let mut watcher = repo.sh("exec gatepost status --watch --json").spawn();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines();
    assert!(!lines.next().unwrap().unwrap().contains("new.txt"));
    repo.write("new.txt", "");
    assert!(lines.next().unwrap().unwrap().contains("new.txt"));
    drop(lines);
    repo.write("other.txt", "");
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn log_summary_counts_events_by_rule_and_day() {
    let repo = create_installed_repo();
    repo.sh("gatepost log --summary").assert_success().assert_contains("no refusal");
    repo.write("a.rs", MARKER).commit().assert_exit_code(1);
    repo.commit().assert_exit_code(1);
    repo.commit().env("GATEPOST_OVERRIDE", "why").assert_success();
    let (summary, expected_counts) = (
        repo.sh("gatepost log --summary --json").assert_success().parse_json(),
        json!({ "refused": 2, "asked": 0, "overridden": 1 }),
    );
    assert_eq!(summary["byRule"], json!({ "placeholder/temporary": expected_counts }));
    assert_eq!(summary["byDay"][repo.sh("date -u +%F").assert_success().stdout.trim()], expected_counts);
    repo.sh("gatepost log --summary | tr -s ' '").assert_success().assert_contains("placeholder/temporary 2 0 1");
}
