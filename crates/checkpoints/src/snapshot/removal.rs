//! Records whether the removal of a worktree has finished.

use std::path::PathBuf;

use super::{Snapshot, get_snapshot_directory, list_snapshot_ids};
use gatepost_core::{Result, files, paths};
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;

/// Exists in the snapshot's directory from before the first deletion until the removal is verified or undone.
const REMOVAL_MARKER: &str = "removing";

impl Snapshot {
    /// The snapshots of worktrees whose removal began and did not finish.
    pub fn load_unfinished_removals(state: &StateDirectory) -> Result<Vec<Self>> {
        let unfinished = list_snapshot_ids(state)?
            .into_iter()
            .filter(|&id| get_snapshot_directory(state, id).join(REMOVAL_MARKER).exists());
        unfinished.map(|id| Self::load(state, id)).collect()
    }

    pub fn mark_removal_started(&self, state: &StateDirectory) -> Result<()> {
        let directory = get_snapshot_directory(state, self.id);
        files::touch_file(&directory.join(REMOVAL_MARKER))?;
        files::sync_to_disk(&directory)
    }

    pub fn mark_removal_finished(&self, state: &StateDirectory) -> Result<()> {
        files::remove_file(&get_snapshot_directory(state, self.id).join(REMOVAL_MARKER))
    }

    pub(super) fn is_removal_unfinished(&self, state: &StateDirectory) -> bool {
        get_snapshot_directory(state, self.id).join(REMOVAL_MARKER).exists()
    }

    pub fn root(&self) -> PathBuf {
        paths::from_bytes(&self.root.0)
    }

    /// The file that distinguishes this snapshot's worktree from a later one with the same name.
    pub(super) fn get_marker_path(&self, worktree: &Worktree) -> PathBuf {
        worktree.state_directory().join(format!("snapshot-{}", self.id))
    }
}
