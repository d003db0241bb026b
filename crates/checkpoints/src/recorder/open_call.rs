//! The calls that have started in a worktree and not yet ended, with the changes seen so far.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gatepost_coord::process::{Liveness, Process};
use gatepost_core::paths::{self, Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, files, record, text};
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::change::ChangeSet;
use crate::record::Caller;
use crate::scan::{CachePosition, FileCache};
use crate::store::get_checkpoint_directory;
use crate::version::Version;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallScope {
    /// Any file and any ref.
    #[default]
    Worktree,
    /// Only the predicted paths, as for an edit tool.
    PredictedPaths,
    /// Only deletions, of files or of the whole worktree, and resets to committed content. The call runs in a worktree
    /// whose directory contains this one.
    Deletions,
}

/// What is known about a call before it runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallStart {
    /// `None` for a command of a person.
    pub caller: Option<Caller>,
    /// The client's id for the call.
    pub call_id: String,
    pub command: String,
    /// The call has ended, at the latest, when this process has.
    pub process: Option<Process>,
    /// For a command, the worktree of its working directory.
    pub calling_worktree: Option<WorktreeId>,
    pub scope: CallScope,
    /// The files and directories that the call is predicted to change.
    pub predicted_paths: BTreeSet<RepoPath>,
    /// Those of `predicted_paths` that it moves.
    pub moved_paths: BTreeSet<RepoPath>,
    /// It moves something into this worktree that is outside it, or that the checkpoint has no copy of.
    pub moves_unsaved_content: bool,
    /// It runs a git command that may change refs or the index.
    pub runs_git: bool,
    /// It may keep running after the client reports its end.
    pub is_background: bool,
    /// The client runs one such call at a time, and reports the end of each that ran.
    pub is_exclusive: bool,
    /// For `gatepost undo`, the ids that it reverts.
    pub undoes: Vec<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Phase {
    Running,
    /// The caller has since started another call. This one was declined, or runs in parallel.
    Superseded,
    /// It ran, but the checkpoint after it failed. The next checkpoint closes it.
    Ended,
    /// The client reported its end, and the caller's turn goes on.
    Background,
    /// A background command after the caller's turn, when the person is as likely to be the writer.
    Detached,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OpenCall {
    pub start: CallStart,
    pub started: Timestamp,
    pub turn: Option<Timestamp>,
    pub phase: Phase,
    pub branch: Option<Bytes>,
    pub head: Option<String>,
    pub changes: ChangeSet,
}

impl OpenCall {
    pub fn predicts(&self, path: &RepoPath) -> bool {
        std::iter::successors(Some(path.clone()), RepoPath::parent).any(|it| self.start.predicted_paths.contains(&it))
    }

    pub fn session(&self) -> Option<&str> {
        self.start.caller.as_ref().map(|caller| caller.session.as_str())
    }

    pub fn has_exited(&self) -> bool {
        self.phase == Phase::Ended
            || self.start.process.as_ref().is_some_and(|process| process.liveness() == Liveness::Gone)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorktreeCalls {
    pub worktree: WorktreeId,
    pub root: Bytes,
    pub open: Vec<OpenCall>,
    /// With `appended_frames`, it selects the state of the cache file. Storing this record therefore commits the calls
    /// and the cache together.
    pub generation: u64,
    #[serde(default)]
    pub appended_frames: u64,
    /// The latest versions of the paths that were read individually, which are newer than the cache or not in it.
    #[serde(with = "as_pairs")]
    pub overlay: BTreeMap<RepoPath, Option<Version>>,
    /// The first version of each path in `overlay` that was not compared with the cache.
    #[serde(default, with = "as_pairs")]
    pub initial_overlay: BTreeMap<RepoPath, Option<Version>>,
}

impl WorktreeCalls {
    pub fn cache_position(&self) -> CachePosition {
        CachePosition { generation: self.generation, appended_frames: self.appended_frames }
    }

    /// The worktree as it was at the latest checkpoint. It may have been removed since.
    pub fn to_worktree(&self, location: &Location) -> Worktree {
        location.worktree().filter(|current| current.id == self.worktree).unwrap_or_else(|| Worktree {
            id: self.worktree.clone(),
            root: paths::from_bytes(&self.root.0),
            git_dir: self.worktree.get_git_dir(&location.common_dir),
        })
    }
}

/// A path that is not UTF-8 cannot be the key of a JSON object.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    type Overlay = super::BTreeMap<super::RepoPath, Option<super::Version>>;

    pub fn serialize<S: Serializer>(overlay: &Overlay, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(overlay)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Overlay, D::Error> {
        Vec::deserialize(deserializer).map(Overlay::from_iter)
    }
}

/// The directory with one worktree's checkpoint. It is outside the worktree's git directory, so that it survives a
/// call that removes the worktree.
#[derive(Debug, Clone)]
pub(crate) struct WorktreeDirectory(pub PathBuf);

impl WorktreeDirectory {
    pub fn for_worktree(state: &StateDirectory, worktree: &WorktreeId) -> Self {
        Self::from_name(state, text::compute_short_hash(worktree.as_bytes()))
    }

    pub fn from_name(state: &StateDirectory, name: impl AsRef<Path>) -> Self {
        Self(get_checkpoint_directory(state).join("worktrees").join(name))
    }

    pub fn list_all(state: &StateDirectory) -> Result<Vec<Self>> {
        let names = files::list_directory(&get_checkpoint_directory(state).join("worktrees"))?;
        Ok(names.iter().map(|name| Self::from_name(state, name)).collect())
    }

    pub fn calls_path(&self) -> PathBuf {
        self.0.join("calls.json")
    }

    /// The marker for [`Phase::Ended`]. It is an empty file, which a full disk still accepts.
    pub fn get_end_marker_path(&self, call: &OpenCall) -> PathBuf {
        let key = format!("{} {}", call.started.as_micros(), call.start.call_id);
        self.0.join(format!("ended-{}", text::compute_short_hash(key)))
    }

    pub fn lock_path(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// `None` if no checkpoint of the whole worktree was taken yet.
    pub fn load_cache(&self, calls: &WorktreeCalls) -> Result<Option<FileCache>> {
        FileCache::load(&self.0, calls.cache_position())
    }

    /// A corrupt file counts as empty, so it cannot stop later checkpoints.
    pub fn load_calls(&self) -> Result<WorktreeCalls> {
        Ok(record::load_last_appended(&self.calls_path())?.unwrap_or_default())
    }
}

/// A session's markers: one for each worktree where it has an open call, and one for the start of its turn.
pub struct SessionMarkers {
    state: StateDirectory,
    directory: PathBuf,
}

const TURN_MARKER: &str = "turn";

impl SessionMarkers {
    pub fn new(state: &StateDirectory, session_id: &str) -> Self {
        let directory = get_checkpoint_directory(state).join("sessions").join(text::compute_short_hash(session_id));
        Self { state: state.clone(), directory }
    }

    pub fn start_turn(&self) -> Result<()> {
        if self.directory.exists() { files::touch_file(&self.directory.join(TURN_MARKER)) } else { Ok(()) }
    }

    pub(crate) fn get_turn_start(&self) -> Result<Option<Timestamp>> {
        let path = self.directory.join(TURN_MARKER);
        if !path.exists() {
            files::create_exclusive(&path)?;
        }
        Ok(files::get_mtime(&path))
    }

    pub fn remove_all(&self) -> Result<()> {
        files::remove_tree(&self.directory)
    }

    pub(crate) fn set_open(&self, worktree: &WorktreeDirectory, is_open: bool) -> Result<()> {
        let path = self.directory.join(worktree.0.file_name().unwrap_or_default());
        if is_open { files::create_exclusive(&path).map(drop) } else { files::remove_file(&path) }
    }

    pub(crate) fn list_worktrees(&self) -> Result<Vec<WorktreeDirectory>> {
        let names = files::list_directory(&self.directory)?.into_iter().filter(|name| name != TURN_MARKER);
        Ok(names.map(|name| WorktreeDirectory::from_name(&self.state, name)).collect())
    }
}
