//! Takes the checkpoints that no hook event triggers: before an undo, a listing or a garbage collection.

use std::time::{Duration, Instant};

use gatepost_coord::visibility;
use gatepost_core::{Error, Result, files};
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;

use super::{Recorder, WorktreeCalls, WorktreeDirectory};
use crate::git_state::exists_on_disk;

/// Records the changes since the latest checkpoint in each worktree that `is_selected` accepts or that was deleted.
/// `timeout` applies to each. Returns the failures that left part of one unsaved.
pub(crate) fn flush_worktrees(
    repo: &Repo,
    timeout: Duration,
    is_selected: &dyn Fn(&WorktreeCalls) -> bool,
) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    for directory in WorktreeDirectory::list_all(&repo.state())? {
        let calls = directory.load_calls()?;
        let worktree = calls.to_worktree(repo.location());
        if !visibility::is_hidden(&worktree) && (is_selected(&calls) || !exists_on_disk(&worktree)) {
            let mut recorder = Recorder::open(repo, worktree, Instant::now() + timeout)?;
            recorder.flush_calls()?;
            // `open` has found the new root of a moved worktree. One that lacks only its `.git` file can be repaired.
            let is_deleted = !recorder.worktree.root.exists() || !recorder.worktree.git_dir.exists();
            errors.extend(recorder.commit()?.errors);
            if is_deleted {
                discard_checkpoint(&repo.state(), &calls.worktree)?;
            }
        }
    }
    Ok(errors)
}

/// Deletes the checkpoint of a removed `worktree` whose content is in a record or a snapshot, unless a call is open there.
pub fn discard_checkpoint(state: &StateDirectory, worktree: &WorktreeId) -> Result<()> {
    let directory = WorktreeDirectory::for_worktree(state, worktree);
    if directory.load_calls()?.open.is_empty() { files::remove_tree(&directory.0) } else { Ok(()) }
}
