//! What the restore of a snapshot writes, and which later work it leaves alone.

use std::time::{Duration, Instant};

use gatepost_checkpoints::restore::RestoreReport;
use gatepost_checkpoints::snapshot::{Permissions, Snapshot, SnapshotRequest, Tip, TipName};
use gatepost_core::paths::{Bytes, RepoPath};

use crate::test_repo::{TestRepo, with_repo};

const LINKED_WORKTREE: &str = "mkdir directory; echo inner > directory/inner; git add .; git commit -qm Directory; \
                               git worktree add -q ../linked; echo work > ../linked/a";

fn build_request(repo: &TestRepo, cause: &'static str, paths: &[&str]) -> SnapshotRequest {
    let paths = paths.iter().map(|&path| RepoPath::new(path)).collect();
    SnapshotRequest { paths, ..SnapshotRequest::new(cause, &repo.open().location().worktree().unwrap()) }
}

fn save_request(repo: &TestRepo, request: SnapshotRequest) -> Snapshot {
    request.save(&repo.open(), Instant::now() + Duration::from_secs(60)).unwrap()
}

fn save_paths(repo: &TestRepo, paths: &[&str]) -> Snapshot {
    save_request(repo, build_request(repo, "git reset", paths))
}

fn save_tips(repo: &TestRepo, tips: Vec<Tip>) -> Snapshot {
    save_request(repo, SnapshotRequest { tips, ..build_request(repo, "git reset", &[]) })
}

/// Saves the file `a` of the worktree `linked`, as its removal does, and marks the removal as started.
fn start_removal(repo: &TestRepo, permissions: Permissions) -> Snapshot {
    let (opened, request) = (repo.open(), build_request(&repo.select_worktree("linked"), "remove", &["a"]));
    let (worktree, removed_from) = (request.worktree.clone(), Some(opened.location().worktree_id()));
    let snapshot = save_request(repo, SnapshotRequest { removed_from, ..request });
    snapshot.save_metadata(&opened.state(), &worktree, permissions).unwrap();
    snapshot.mark_removal_started(&opened.state()).unwrap();
    snapshot
}

fn restore_snapshot(repo: &TestRepo, snapshot: &Snapshot) -> RestoreReport {
    snapshot.restore(&repo.open()).unwrap()
}

fn resolve_revision(repo: &TestRepo, revision: &str) -> String {
    repo.run(&format!("git rev-parse {revision}")).trim().to_owned()
}

#[test]
fn directory_and_staged_content_are_restored_after_git_pruned_them() {
    with_repo("mkdir -p new/inner; echo staged > a; git add a; echo work | tee a new/inner/file", |repo| {
        let snapshot = save_paths(repo, &["a", "new"]);
        repo.run("git reset -q --hard; git clean -qfd; git prune");
        assert!(!restore_snapshot(repo, &snapshot).has_conflicts());
        assert_eq!(repo.run("cat a new/inner/file; git show :a"), "work\nwork\nstaged\n");
    });
}

#[test]
fn later_file_and_index_entry_are_kept_and_the_saved_versions_exported() {
    with_repo("echo staged > a; git add a; echo work > a", |repo| {
        let snapshot = save_paths(repo, &["a"]);
        repo.run("echo later > a; git add a");
        let skipped_files = restore_snapshot(repo, &snapshot).skipped_files;
        assert_eq!(Vec::from_iter(skipped_files.iter().map(|(_, path)| repo.0.read(path))), ["work\n", "staged\n"]);
        assert_eq!(repo.run("cat a; git show :a"), "later\nlater\n");
    });
}

#[test]
fn later_conflict_keeps_its_index_stages() {
    with_repo("echo stashed > a; git stash -q; echo committed > a; git commit -qam Other; echo work > a", |repo| {
        let snapshot = save_paths(repo, &["a"]);
        let expected = repo.run("git checkout -q a; git stash pop -q >&2 || git ls-files --unmerged");
        assert_eq!(expected.lines().count(), 3);
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git ls-files --unmerged"), expected);
    });
}

#[test]
fn later_staged_directory_at_a_saved_path_is_kept() {
    with_repo("echo work > new; git add new", |repo| {
        let snapshot = save_paths(repo, &["new"]);
        repo.run("rm new; mkdir new; echo later > new/inner; git add .; rm -r new");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git show :new/inner"), "later\n");
    });
}

#[test]
fn every_deleted_branch_is_restored_after_git_pruned_unreachable_commits() {
    with_repo("for name in one two; do git branch $name $(git commit-tree -m $name HEAD^{tree}); done", |repo| {
        let build_tip =
            |name: &str| Tip { commit: resolve_revision(repo, name), name: TipName::Branch(Bytes(name.into()), None) };
        let snapshot = save_tips(repo, vec![build_tip("one"), build_tip("two")]);
        repo.run("git branch -qD one two; git reflog expire --expire=now --all; git prune");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git show -s --format=%s one; git show -s --format=%s two"), "one\ntwo\n");
    });
}

#[test]
fn branch_and_detached_head_with_later_commits_are_not_moved() {
    with_repo("git checkout -q --detach; git commit -q --allow-empty -m Work; git branch topic", |repo| {
        let (commit, moved_to) = (resolve_revision(repo, "HEAD"), Some(resolve_revision(repo, "HEAD~")));
        let names = [TipName::Branch(Bytes("topic".into()), moved_to.clone()), TipName::Head(moved_to)];
        let snapshot = save_tips(repo, names.map(|name| Tip { commit: commit.clone(), name }).into());
        repo.run("git reset -q HEAD~; git commit -q --allow-empty -m Later; git branch -f topic");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git show -s --format=%s HEAD; git show -s --format=%s topic"), "Later\nLater\n");
    });
}

#[test]
fn unfinished_removal_is_restored_in_place() {
    with_repo(LINKED_WORKTREE, |repo| {
        let (snapshot, state) = (start_removal(repo, Permissions::default()), repo.open().state());
        repo.run("cd ../linked; rm -r .git a directory; echo later > b");
        assert_eq!(Snapshot::load_unfinished_removals(&state).unwrap().len(), 1);
        restore_snapshot(repo, &snapshot);
        repo.run("git worktree prune");
        assert_eq!(repo.run("cd ../linked; git status -s; cat a b"), " M a\n M b\nwork\nlater\n");
        assert!(Snapshot::load_unfinished_removals(&state).unwrap().is_empty());
    });
}

#[test]
fn restore_of_a_removal_changes_nothing_through_a_later_symbolic_link() {
    with_repo(LINKED_WORKTREE, |repo| {
        let build_modes = |path, mode| [(RepoPath::new(path), mode)].into();
        let permissions =
            Permissions { directories: build_modes("directory", 0o755), files: build_modes("directory/other", 0o644) };
        let snapshot = start_removal(repo, permissions);
        repo.run("mkdir -m 700 ../outside; cd ../linked; rm -r directory; ln -s ../outside directory");
        repo.run("touch ../outside/other; chmod 600 ../outside/other");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("cd ../outside; ls -ld . * | cut -c-10"), "drwx------\n-rw-------\n");
    });
}

#[test]
fn worktree_is_recreated_beside_a_later_directory_at_its_path() {
    with_repo(LINKED_WORKTREE, |repo| {
        let snapshot = start_removal(repo, Permissions::default());
        repo.run("git worktree remove --force ../linked; mkdir ../linked; echo later > ../linked/a");
        snapshot.mark_removal_finished(&repo.open().state()).unwrap();
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("ls -A ../linked; cat ../linked/a ../linked-restored-1/a"), "a\nlater\nwork\n");
    });
}

#[test]
fn later_repository_is_not_taken_for_the_rest_of_an_unfinished_removal() {
    with_repo(LINKED_WORKTREE, |repo| {
        let snapshot = start_removal(repo, Permissions::default());
        repo.run("git worktree remove --force ../linked; git init -q ../linked");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("ls -A ../linked; cat ../linked-restored-1/a"), ".git\nwork\n");
    });
}

#[test]
fn git_directory_of_a_later_worktree_at_the_same_path_is_kept() {
    with_repo(LINKED_WORKTREE, |repo| {
        let snapshot = start_removal(repo, Permissions::default());
        repo.run("git worktree remove --force ../linked; sleep 0.03; git worktree add -q --detach ../linked");
        repo.run("mv ../linked ../moved");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git -C ../moved status -s; cat ../linked-restored-1/a"), "work\n");
    });
}

#[test]
fn moved_worktree_is_not_unregistered_by_the_restore_of_a_file() {
    with_repo(LINKED_WORKTREE, |repo| {
        let snapshot = save_paths(&repo.select_worktree("linked"), &["a"]);
        repo.run("mv ../linked ../moved");
        assert!(snapshot.restore(&repo.open()).is_err());
        assert_eq!(repo.run("test ! -e ../linked; git -C ../moved status -s"), " M a\n");
    });
}

#[test]
fn deleted_worktree_is_not_attached_to_a_later_repository_at_its_path() {
    with_repo(LINKED_WORKTREE, |repo| {
        let snapshot = save_request(repo, build_request(&repo.select_worktree("linked"), "rm -r", &["a"]));
        repo.run("rm -r ../linked; git init -q ../linked");
        assert!(snapshot.restore(&repo.open()).is_err());
        assert_eq!(repo.run("ls -A ../linked"), ".git\n");
    });
}

#[test]
fn staged_file_that_a_directory_replaced_is_saved() {
    with_repo("echo staged > new; git add new; rm new; mkdir new", |repo| {
        let snapshot = save_paths(repo, &["new"]);
        repo.run("rmdir new; git reset -q; git prune");
        restore_snapshot(repo, &snapshot);
        assert_eq!(repo.run("git show :new"), "staged\n");
    });
}
