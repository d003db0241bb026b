//! Compares a dry-run prune of many worktrees with running `git status` in each sequentially.

use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing;

const WORKTREE_COUNT: usize = 50;
const PRUNE_COMMAND: &str = "gatepost worktree prune --idle-hours 0";

pub fn measure_prune(inputs: &Inputs) -> Vec<Row> {
    let repo = inputs.create_clone(Size::Mid, "prune");
    // Of every five: one equal to trunk, one squash-merged, one unmerged, and two with an untracked file.
    for number in 0..WORKTREE_COUNT {
        let (name, file) = (format!("pruned-{number}"), format!("package0/module0/new{number}.rs"));
        let worktree = repo.add_worktree(&name);
        if number % 5 > 0 {
            worktree.write(&file, "fn work() {}\n");
        }
        if matches!(number % 5, 1 | 2) {
            worktree.commit().assert_success();
        }
        if number % 5 == 1 {
            repo.sh(&format!("git merge -q --squash {name} && git commit -qm Squash")).assert_success();
        }
    }
    let status = "for worktree in ../pruned-*; do git -C $worktree status --porcelain; done";
    repo.sh(&format!("sleep 1; {status}; sync")).assert_success();
    repo.sh(PRUNE_COMMAND)
        .assert_success()
        .assert_contains("unlanded: ")
        .assert_contains("dirty: ")
        .assert_contains("would remove 20 of 50");
    let [baseline, gatepost_ms, git] = timing::measure_medians(
        9,
        [
            &inputs.baseline(),
            &timing::measure_command(|| repo.sh(PRUNE_COMMAND)),
            &timing::measure_command(|| repo.sh(status)),
        ],
    );
    let (label, competitor) =
        (format!("Dry prune of {WORKTREE_COUNT} worktrees, mid"), Some(("`git status` in each", git)));
    vec![Row { label, baseline, gatepost_ms, competitor, target: Target::MinSpeedup(1.0) }]
}
