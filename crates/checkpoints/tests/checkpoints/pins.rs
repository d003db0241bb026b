//! Commits that a record references remain reachable after their refs are deleted.

use crate::test_repo::with_repo;

#[test]
fn deleted_branch_is_restored_after_git_pruned_unreachable_commits() {
    with_repo("git branch topic $(git commit-tree -m Work HEAD^{tree})", |repo| {
        let record = repo.record("git branch -qD topic");
        repo.run("git reflog expire --expire=now --all; git prune");
        assert!(!repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run("git show -s --format=%s topic"), "Work\n");
    });
}
