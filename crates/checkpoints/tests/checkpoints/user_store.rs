//! Ignored files after the loss of the user store, which has their copies.

use std::time::Duration;

use gatepost_checkpoints::retention::collect_garbage;
use gatepost_checkpoints::undo::{UndoOptions, undo_calls};
use gatepost_policy::CheckpointPolicy;

use crate::test_repo::{TestRepo, with_repo};

/// After the delay no file is racy, so only the store's id causes another copy.
const IGNORED_FILE: &str = "echo work > x.local; sleep 0.03";
const USER_STORES: &str = "~/.local/state/gatepost/checkpoints";

/// Runs `script` for the home directory of the test process, in which the library keeps the user store.
fn run_with_process_home(repo: &TestRepo, script: &str) {
    repo.0.sh(script).env("HOME", std::env::var_os("HOME").unwrap()).assert_success();
}

/// Returns the number of errors.
fn take_checkpoint(repo: &TestRepo) -> usize {
    repo.use_recorder(|recorder| recorder.flush_calls()).errors.len()
}

#[test]
fn ignored_file_is_copied_again_after_each_loss() {
    with_repo(IGNORED_FILE, |repo| {
        for _ in 0..2 {
            assert_eq!(take_checkpoint(repo), 0);
            run_with_process_home(repo, &format!("rm -r {USER_STORES}"));
        }
        repo.assert_reverted("cat x.local", &["rm x.local"]);
    });
}

#[test]
fn loss_is_detected_after_an_unrelated_error() {
    with_repo(IGNORED_FILE, |repo| {
        assert_eq!(take_checkpoint(repo), 0);
        repo.run("touch .git/gatepost/checkpoints/objects; echo other > new");
        assert_eq!(take_checkpoint(repo), 1);
        repo.run("rm .git/gatepost/checkpoints/objects");
        run_with_process_home(repo, &format!("rm -r {USER_STORES}"));
        repo.assert_reverted("cat x.local", &["rm x.local"]);
    });
}

#[test]
fn undo_does_not_remove_an_ignored_file_whose_copy_is_lost() {
    with_repo("", |repo| {
        let record = repo.record(IGNORED_FILE);
        run_with_process_home(repo, &format!("rm -r {USER_STORES} && touch {USER_STORES}"));
        let options = UndoOptions { paths: &[], caller: None, is_dry_run: false };
        assert!(undo_calls(&repo.open(), &[record], &options).is_err());
        assert_eq!(repo.0.read("x.local"), "work\n");
    });
}

#[test]
fn collection_in_a_copy_of_the_clone_keeps_the_ignored_files_of_the_original() {
    with_repo(IGNORED_FILE, |repo| {
        let record = repo.record("rm x.local");
        repo.run("cp -R . ../copy");
        let policy = CheckpointPolicy { max_days: 0, max_bytes: 0 };
        collect_garbage(&repo.select_worktree("copy").open(), &policy, Duration::ZERO).unwrap();
        assert!(!repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.0.read("x.local"), "work\n");
    });
}
