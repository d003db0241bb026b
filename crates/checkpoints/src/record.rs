//! The timeline: one record for each call that changed something.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::PathBuf;

use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Error, Result, files, record, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::change::ChangeSet;
use crate::store::get_checkpoint_directory;
use crate::version::Version;

/// The agent session that made a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub client: String,
    pub session: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
}

impl Caller {
    /// Whether the id of the session or of the subagent starts with `prefix`.
    pub fn matches_prefix(&self, prefix: &str) -> bool {
        !prefix.is_empty()
            && [Some(&self.session), self.subagent.as_ref()].into_iter().flatten().any(|id| id.starts_with(prefix))
    }
}

impl std::fmt::Display for Caller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let format_id = |id: &str| text::escape_to_ascii(gatepost_coord::session::shorten_id(id));
        write!(f, "session {}", format_id(&self.session))?;
        self.subagent.iter().try_for_each(|subagent| write!(f, ", subagent {}", format_id(subagent)))
    }
}

/// How much is known about who made the changes of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The caller's call made them.
    Call,
    /// One of several calls that ran at the same time made them.
    Overlap,
    /// The client never reported that the call ran, so the person may have made them.
    Unconfirmed,
    /// No call was running.
    Outside,
    /// `gatepost undo` made them.
    Undo,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    pub id: u64,
    /// When the call started, and when its changes were recorded.
    pub started: Timestamp,
    pub time: Timestamp,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// The client's id for the call, which has one record in each worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// The start of the caller's turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<Timestamp>,
    /// The command line or the tool's name, with credentials masked.
    pub command: String,
    pub worktree: WorktreeId,
    pub root: Bytes,
    /// The worktree of the command's working directory, if that is not `worktree`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calling_worktree: Option<WorktreeId>,
    /// What was checked out when the call started.
    pub branch: Option<Bytes>,
    pub head: Option<String>,
    /// What the gates saw of the call before it ran. These three are not stored.
    #[serde(skip)]
    pub predicted_paths: BTreeSet<RepoPath>,
    #[serde(skip)]
    pub runs_git: bool,
    /// It was an edit tool, which writes only its predicted paths.
    #[serde(skip)]
    pub is_exact: bool,
    /// The call removed the worktree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub removes_worktree: bool,
    /// See [`crate::recorder::CallStart::moves_unsaved_content`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moves_unsaved_content: bool,
    /// For an undo, the records that it reverted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<u64>,
    pub changes: ChangeSet,
}

fn get_record_directory(state: &StateDirectory) -> PathBuf {
    get_checkpoint_directory(state).join("calls")
}

pub(crate) fn get_record_path(state: &StateDirectory, id: u64) -> PathBuf {
    get_record_directory(state).join(format!("{id}.json"))
}

/// Allocates an id that no call and no snapshot has. The counter is the length of a file: an append is atomic, so it
/// needs no lock, and a kill cannot corrupt it.
pub(crate) fn allocate_id(state: &StateDirectory) -> Result<u64> {
    let directory = get_checkpoint_directory(state);
    files::create_restricted_directory(&directory)?;
    let path = directory.join("counter");
    let describe_failure = || format!("cannot write {}", text::format_path(&path));
    let mut counter = files::open_for_append(&path).context(describe_failure)?;
    loop {
        let id = counter.write_all(b".").and_then(|()| counter.stream_position()).context(describe_failure)?;
        if !get_record_path(state, id).exists() && !crate::snapshot::get_snapshot_directory(state, id).exists() {
            return Ok(id);
        }
    }
}

impl CallRecord {
    /// Newest first.
    pub fn list_ids(state: &StateDirectory) -> Result<Vec<u64>> {
        let names = files::list_directory(&get_record_directory(state))?;
        let mut ids: Vec<u64> =
            names.iter().filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse().ok()).collect();
        ids.sort_unstable();
        ids.reverse();
        Ok(ids)
    }

    pub fn load(state: &StateDirectory, id: u64) -> Result<Option<Self>> {
        let add_hint = |error: Error| error.hint(format!("a person can remove it with `gatepost undo --drop {id}`"));
        record::load_record(&get_record_path(state, id)).map_err(add_hint)
    }

    /// Newest first. Each record is read when the iterator reaches it.
    pub fn load_all(state: &StateDirectory) -> Result<impl Iterator<Item = Result<Self>> + use<>> {
        let state = state.clone();
        Ok(Self::list_ids(&state)?.into_iter().filter_map(move |id| Self::load(&state, id).transpose()))
    }

    /// Returns whether the record existed. Its content goes at the next [`crate::retention::collect_garbage`].
    pub fn delete(state: &StateDirectory, id: u64) -> bool {
        files::try_remove_file(&get_record_path(state, id))
    }

    /// Whether the files that the call created may be all that is left of something, as after `mv` or `gzip`.
    pub(crate) fn has_removed_unsaved_content(&self) -> bool {
        let is_unsaved = |version: &_| matches!(version, Some(Version::Excluded(reason)) if reason.may_hold_work());
        self.moves_unsaved_content || self.changes.files.iter().any(|change| is_unsaved(&change.before))
    }

    /// The session that is known to have made the changes.
    pub fn owner(&self) -> Option<&Caller> {
        self.caller.as_ref().filter(|_| matches!(self.origin, Origin::Call | Origin::Undo))
    }
}
