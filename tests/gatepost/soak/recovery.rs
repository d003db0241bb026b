//! The check that no line was lost.

use std::collections::BTreeSet;

use gatepost_fixtures::Checkout;
use serde_json::Value;

/// Asserts that each of `written_lines` is on disk or in git, or that an undo restores it.
pub(super) fn assert_lines_recoverable(repo: &Checkout, written_lines: &[String]) {
    let in_git = "git rev-list --objects --all $(git stash list --format=%H) | cut -d' ' -f1 | git cat-file --batch";
    for snapshot in repo.sh("gatepost undo --list --json").assert_success().parse_json().as_array().unwrap() {
        if !snapshot["removedFrom"].is_null() {
            repo.sh(&format!("gatepost undo {}", snapshot["id"])).assert_success();
        }
    }
    let on_disk = "find .. -name .git -prune -o -type f \\( -name '*.txt' -o -name .env \\) -exec cat {} +";
    let retained =
        repo.sh(&format!("{{ {in_git}; {on_disk}; }} | grep -a '^work ' | awk '!seen[$0]++'")).assert_success().stdout;
    let retained: BTreeSet<_> = retained.lines().collect();
    let lost: Vec<_> = written_lines.iter().filter(|line| !retained.contains(line.as_str())).collect();
    eprintln!("{} of {} lines are only in checkpoints", lost.len(), written_lines.len());
    let lost = list_unrecoverable_lines(repo, lost);
    assert!(lost.is_empty() && written_lines.len() > 2, "lost {lost:?} of {}", written_lines.len());
}

/// Those of `lost_lines` that no undo can bring back. An undo of a call is only previewed, since it would
/// change what the next one restores.
fn list_unrecoverable_lines<'a>(repo: &Checkout, mut lost_lines: Vec<&'a String>) -> Vec<&'a String> {
    let rows = repo.sh("gatepost timeline --all --json -n 1000000").assert_success().parse_json();
    let removes_lines = |row: &&Value| row["files"].as_array().unwrap().iter().any(|file| file["removed"] != 0);
    for row in rows.as_array().unwrap().iter().filter(removes_lines) {
        if lost_lines.is_empty() {
            break;
        }
        for line in repo.sh(&format!("gatepost undo {} --dry-run", row["id"])).run().stdout.lines() {
            let restored = match line.split_once("; the saved version is ") {
                Some((_, saved_path)) => repo.read(saved_path),
                None => line.strip_prefix('+').unwrap_or_default().to_owned(),
            };
            lost_lines.retain(|line| !restored.contains(*line));
        }
    }
    lost_lines
}
