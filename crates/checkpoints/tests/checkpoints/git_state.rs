//! Undo of tags, index flags, the order of the stash, and the refs and index of submodules.

use std::time::Duration;

use gatepost_checkpoints::retention::collect_garbage;

use crate::test_repo::with_repo;

#[test]
fn undo_reverts_changes_of_tags() {
    with_repo("git tag -am Old packed; git pack-refs --all; git tag loose/inner", |repo| {
        let scripts = ["git tag -d packed", "git tag -d loose/inner", "git tag -fam New packed", "git tag new HEAD:a"];
        repo.assert_reverted("git show-ref --tags", &scripts);
    });
}

#[test]
fn deleted_tag_survives_both_garbage_collections() {
    with_repo("git tag -am Message v1", |repo| {
        let collect = || assert!(collect_garbage(&repo.open(), &Default::default(), Duration::ZERO).unwrap());
        repo.record("touch new");
        collect();
        let record = repo.record("git tag -d v1");
        collect();
        repo.run("git prune");
        repo.undo(&[&record]);
        assert_eq!(repo.run("git tag --format='%(subject)'"), "Message\n");
    });
}

#[test]
fn tag_that_was_created_again_is_unchanged() {
    with_repo("git tag v1", |repo| {
        let (record, old_id) = (repo.record("git tag -d v1"), repo.run("git rev-parse HEAD"));
        let expected = repo.run("git tag v1 HEAD:a; git show-ref --tags");
        assert!(repo.undo(&[&record]).conflicts[0].ends_with(old_id.trim()));
        assert_eq!(repo.run("git show-ref --tags"), expected);
    });
}

const FLAG_SETUP: &str = "git update-index --assume-unchanged a; git update-index --skip-worktree b; \
                          echo private >> b; echo new > new; git add -N new";
const FLAG_QUERY: &str = "git ls-files -v --stage; git status -s; cat a b new";

#[test]
fn undo_reverts_changes_of_index_flags() {
    with_repo(FLAG_SETUP, |repo| {
        let scripts = [
            "git update-index --no-assume-unchanged a",
            "git update-index --no-skip-worktree b; git checkout b",
            "git update-index --skip-worktree .gitignore",
            "git add new",
            "git rm -q --cached .gitignore; git add -N .gitignore",
            "rm .git/index",
        ];
        repo.assert_reverted(FLAG_QUERY, &scripts);
    });
}

#[test]
fn restored_index_entry_keeps_a_later_flag() {
    with_repo("", |repo| {
        let record = repo.record("echo changed > a; git add a");
        repo.run("git update-index --skip-worktree a");
        repo.undo(&[&record]);
        assert_eq!(repo.run("git diff --cached; git ls-files -v a"), "S a\n");
    });
}

#[test]
fn flags_of_a_sparse_checkout_are_not_recorded() {
    with_repo("", |repo| assert_eq!(repo.record("git sparse-checkout set --no-cone /a").changes.refs, []));
}

/// The entries have one timestamp, and are not in the order of their subjects.
const STASH_SETUP: &str = "export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z; \
                           for name in z x y; do echo $name > a; git stash -qm $name; done";
const STASH_QUERY: &str = "git stash list --format='%H %gs'";

#[test]
fn undo_restores_the_order_of_the_stash() {
    with_repo(&format!("{STASH_SETUP}; echo w > a; git stash store -m Renamed $(git stash create)"), |repo| {
        repo.assert_reverted(STASH_QUERY, &["git stash drop stash@{1}", "git stash drop stash@{3}"]);
        repo.run("git stash drop");
        repo.assert_reverted(STASH_QUERY, &["git stash clear"]);
    });
}

#[test]
fn restored_stash_entry_goes_below_later_entries() {
    with_repo(STASH_SETUP, |repo| {
        let record = repo.record("git stash drop");
        repo.run("echo later > a; git stash -qm later");
        repo.undo(&[&record]);
        assert_eq!(repo.run("git stash list --format=%s | cut -c10-"), "later\ny\nx\nz\n");
    });
}

const SUBMODULE_SETUP: &str = "git clone -q . ../inner; git clone -q . ../lib; cd ../lib; \
    git submodule -q add \"$PWD/../inner\"; git commit -qm Inner; cd ../repo; git submodule -q add \"$PWD/../lib\"; \
    git submodule -q update --init --recursive; git commit -qm Library; cd lib; echo topic > a; git commit -qam Topic; \
    git branch topic; echo stashed > a; git stash -q; echo staged > b; git add b";

#[test]
fn undo_reverts_the_refs_and_the_index_of_submodules() {
    with_repo(SUBMODULE_SETUP, |repo| {
        let query = "for path in lib lib/inner; do git -C $path status -sb; git -C $path show-ref --head; done";
        let scripts = [
            "git -C lib reset --hard HEAD~",
            "git submodule update --force",
            "git -C lib branch -D topic",
            "git -C lib stash clear",
            "git -C lib reset",
            "git -C lib/inner commit --allow-empty -m Inner",
        ];
        repo.assert_reverted(query, &scripts);
    });
}

#[test]
fn submodule_keeps_its_checkout_if_its_head_has_moved_again() {
    with_repo(SUBMODULE_SETUP, |repo| {
        let record = repo.record("git -C lib reset --keep HEAD~");
        let expected = repo.run("cd lib; git commit -q --allow-empty -m Later; git status -s");
        assert!(repo.undo(&[&record]).conflicts[0].starts_with("submodule lib: "));
        assert_eq!(repo.run("git -C lib status -s"), expected);
    });
}
