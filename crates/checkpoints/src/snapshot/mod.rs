//! Snapshots: the uncommitted state of a whole worktree, saved before gatepost itself removes or moves it.
//!
//! A snapshot is a manifest, with its content in the clone's store. Its commits are kept reachable by refs under
//! [`TIP_REF_PREFIX`]. Unlike the record of a call, it never expires.

mod calls;
mod content;
mod create;
mod metadata;
mod removal;
mod restore;
mod tips;
mod worktree;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use create::{MAX_SNAPSHOT_BYTES, SnapshotRequest};
pub use metadata::{Permissions, mark_intent_to_add};
use serde::{Deserialize, Serialize};

use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record};
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;

use crate::version::ContentId;

pub const TIP_REF_PREFIX: &str = "refs/gatepost/tips/";
const USED_MARKER: &str = "used";
const MANIFEST_FILE: &str = "manifest.json";
/// Long enough for a queue of checkouts of a large repository.
pub const WORKTREES_LOCK_TIMEOUT: Duration = Duration::from_secs(1800);

/// Serializes the commands that add or remove worktrees. Git fails on a worktree that is partly added or removed.
pub fn lock_worktrees(state: &StateDirectory, timeout: Duration) -> Result<files::Lock> {
    files::Lock::acquire(&state.join("mutex/worktrees"), timeout)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Counts up from 1 in each clone.
    pub id: u64,
    pub time: Timestamp,
    /// The kind of command, such as "git clean". Never its text.
    pub cause: String,
    pub worktree: WorktreeId,
    pub root: Bytes,
    pub branch: Option<Bytes>,
    pub head: Option<String>,
    pub files: Vec<SavedFile>,
    pub tips: Vec<Tip>,
    /// If the whole worktree was removed, the worktree in which the removing command ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_from: Option<WorktreeId>,
    /// The git configuration of the deleted branches in `tips`, such as their upstream.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub branch_config: BTreeMap<String, Bytes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedFile {
    pub path: RepoPath,
    /// `None` if the file was not on disk.
    pub on_disk: Option<OnDisk>,
    /// The bytes on disk. A snapshot from version 0.2.0 has them in a plain file instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<ContentId>,
    /// Its index entry, if it had one.
    pub staged: Option<Staged>,
    /// The index stages of a conflicted file are not saved, so undo does not modify its index entry.
    pub is_conflicted: bool,
    /// The blobs that the command may leave at this path. Undo treats any other content as newer work.
    pub replaceable: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum OnDisk {
    File { mode: u32 },
    Link,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub mode: String,
    pub blob: String,
}

/// A commit that was about to lose its ref.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub commit: String,
    #[serde(flatten)]
    pub name: TipName,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TipName {
    /// The branch, and where the command was moving it, unless it was deleting it.
    Branch(Bytes, Option<String>),
    /// A detached HEAD, and where it was being moved.
    Head(Option<String>),
    /// A stash entry, by its subject.
    Stash(Bytes),
    /// A former target of this ref of a removed worktree. The commit stays reachable, but undo creates no ref for it.
    Former(Bytes),
}

pub(crate) fn get_snapshot_directory(state: &StateDirectory, id: u64) -> PathBuf {
    state.join("snapshots").join(id.to_string())
}

fn list_snapshot_ids(state: &StateDirectory) -> Result<Vec<u64>> {
    let mut ids: Vec<u64> = files::list_directory(&state.join("snapshots"))?
        .iter()
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect();
    ids.sort_unstable();
    Ok(ids)
}

impl Snapshot {
    /// Loads all snapshots, oldest first. Skips one without a manifest: it is incomplete and its command never ran.
    pub fn load_all(state: &StateDirectory) -> Result<Vec<Result<Self>>> {
        Ok(list_snapshot_ids(state)?.into_iter().filter_map(|id| Self::read_manifest(state, id).transpose()).collect())
    }

    fn read_manifest(state: &StateDirectory, id: u64) -> Result<Option<Self>> {
        let result = record::load_record(&get_snapshot_directory(state, id).join(MANIFEST_FILE));
        result.map_err(|error| error.hint("restore it from a backup, or remove the manifest to drop the snapshot"))
    }

    pub fn load(state: &StateDirectory, id: u64) -> Result<Self> {
        Self::read_manifest(state, id)?
            .ok_or_else(|| Error::new(format!("there is no snapshot {id}")).hint("`gatepost undo --list` shows them"))
    }

    /// Whether an undo has restored any part of this snapshot.
    pub fn was_used(&self, state: &StateDirectory) -> bool {
        get_snapshot_directory(state, self.id).join(USED_MARKER).exists()
    }

    fn mark_used(&self, state: &StateDirectory) -> Result<()> {
        files::touch_file(&get_snapshot_directory(state, self.id).join(USED_MARKER))
    }

    /// Deletes the snapshot. Its empty directory remains, so that its id is never reused.
    pub fn delete_permanently(&self, repo: &Repo) -> Result<()> {
        for index in 0..self.tips.len() {
            repo.git().args(["update-ref", "-d", &self.format_tip_ref(index)]).run()?;
        }
        let directory = get_snapshot_directory(&repo.state(), self.id);
        files::remove_file(&directory.join(MANIFEST_FILE))?;
        files::remove_tree(&directory.join(metadata::SAVED_SETTINGS_DIRECTORY))?;
        files::list_directory(&directory)?.iter().try_for_each(|name| files::remove_file(&directory.join(name)))
    }

    fn format_tip_ref(&self, index: usize) -> String {
        format!("{TIP_REF_PREFIX}{}-{index}", self.id)
    }
}
