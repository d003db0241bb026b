//! What undo writes, removes and leaves alone in the worktree and the index.

use gatepost_core::files::PARTIAL_PREFIX;

use crate::test_repo::with_repo;

const TREE_QUERY: &str = "find . -name .git -prune -o -exec ls -ld {} + | awk '{ print $1, $NF }' | sort; \
                          find . -name .git -prune -o -type f -print | sort | xargs cat";

#[test]
fn undo_reverts_changes_of_type_and_mode() {
    with_repo("mkdir -m 700 empty full; echo inner > full/inner; ln -s a link", |repo| {
        let scripts = [
            "rm -r empty full",
            "mkdir -p new/empty",
            "rm -r full; echo file > full",
            "rm a link; mkdir a link; touch a/inner",
            "chmod 750 full b; ln -sf b link",
        ];
        repo.assert_reverted(TREE_QUERY, &scripts);
    });
}

#[test]
fn mode_and_content_are_reverted_independently() {
    with_repo("chmod 644 a b", |repo| {
        let record = repo.record("chmod 755 a; echo call > b");
        repo.run("echo later > a; chmod 600 b");
        assert!(!repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run("ls -l a b | cut -c-10; cat a b"), "-rw-r--r--\n-rw-------\nlater\nb\n");
    });
}

#[test]
fn later_checkout_is_replaced_only_by_uncommitted_work() {
    with_repo("echo work > a", |repo| {
        let record = repo.record("rm a b");
        repo.run("git checkout -q a; echo later > b; git commit -qm Later b");
        assert_eq!(repo.undo(&[&record]).skipped_files.len(), 1);
        assert_eq!(repo.run("cat a b"), "work\nlater\n");
    });
}

#[test]
fn file_that_was_created_again_is_unchanged() {
    with_repo("echo work > a; echo same > b", |repo| {
        let record = repo.record("rm a b");
        repo.run("echo later > a; echo same > b; chmod 700 b");
        let report = repo.undo(&[&record]);
        let [(_, saved_path)] = &report.skipped_files[..] else { panic!("{report:?}") };
        assert_eq!(repo.0.read(saved_path), "work\n");
        assert_eq!(repo.run("cat a; ls -l b | cut -c-10"), "later\n-rwx------\n");
    });
}

#[test]
fn directory_with_later_work_is_not_removed() {
    with_repo("", |repo| {
        let record = repo.record("rm a; mkdir a new");
        repo.run("echo later | tee a/later new/later; chmod 700 new");
        assert_eq!(repo.undo(&[&record]).skipped_files.len(), 1);
        assert_eq!(repo.run("cat a/later new/later"), "later\nlater\n");
    });
}

#[test]
fn undo_writes_nothing_through_a_later_symbolic_link() {
    with_repo("mkdir -p linked/deleted; echo work > linked/file; mkdir -m 700 linked/private", |repo| {
        let record = repo.record("rm -r linked/*; mkdir linked/created");
        repo.run(&format!(
            "mv linked ../outside; ln -s ../outside linked; cd linked; mkdir private; touch {PARTIAL_PREFIX}1"
        ));
        let query = format!("cd ../outside; {TREE_QUERY}");
        let expected = repo.run(&query);
        assert!(repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run(&query), expected);
    });
}

#[test]
fn created_file_without_a_copy_is_not_removed() {
    with_repo("", |repo| {
        let record = repo.record("dd if=/dev/null of=large bs=1048576 seek=33");
        assert!(repo.undo(&[&record]).conflicts[0].starts_with("large is not removed"));
        assert!(repo.0.path("large").exists());
    });
}

#[test]
fn second_undo_restores_a_missing_file_and_keeps_a_later_edit() {
    with_repo("", |repo| {
        let record = repo.record("echo call | tee a b");
        repo.undo(&[&record]);
        repo.run(&format!("echo later > a; mv b {PARTIAL_PREFIX}1"));
        assert!(!repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run("cat a b; git status -s"), "later\nb\n M a\n");
    });
}

#[test]
fn merged_ignored_file_has_no_copy_in_the_git_directory() {
    with_repo("cp a x.local", |repo| {
        let record = repo.record("printf 'call\\n2\\n3\\n' > x.local");
        repo.run("echo later >> x.local");
        repo.undo(&[&record]);
        assert_eq!(repo.run("cat x.local; find .git/gatepost -path '*/objects/*'"), "1\n2\n3\nlater\n");
    });
}

#[test]
fn staged_content_is_restored_after_git_pruned_it() {
    with_repo("echo staged > a; git add a; echo unstaged > a", |repo| {
        repo.assert_reverted("git show :a", &["git reset -q; git prune"]);
        repo.record("echo again > a; git add a; rm a");
        repo.assert_reverted("git show :a", &["git reset -q; git prune"]);
    });
}

#[test]
fn later_index_entries_are_unchanged() {
    with_repo("mkdir directory; touch directory/inner; git add directory", |repo| {
        let record = repo.record("git rm -rq --cached a b directory");
        repo.run("rm -r a directory; mkdir a; echo later | tee a/inner b directory; git add .");
        let expected = repo.run("git ls-files --stage");
        assert_eq!(repo.undo(&[&record]).conflicts.len(), 3);
        assert_eq!(repo.run("git ls-files --stage"), expected);
    });
}

#[test]
fn undo_of_a_path_leaves_other_paths_and_commits() {
    with_repo("", |repo| {
        let record = repo.record("echo call | tee a b; git add .; git branch new");
        repo.undo_paths(&[&record], &["a"]);
        assert_eq!(repo.run("git status -s; git branch --list new"), "M  b\n  new\n");
        let record = repo.record("echo committed > a; git commit -qam Call");
        repo.undo_paths(&[&record], &["a"]);
        assert_eq!(repo.run("git status -s; git show -s --format=%s"), " M a\nCall\n");
    });
}
