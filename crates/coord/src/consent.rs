//! The approvals that the user has given.
//!
//! No client reports the user's response to a permission prompt. The tool runs only after approval, so an approval
//! that is still pending when its tool has finished was granted. A git hook cannot tell which subagent started it, so
//! it treats a pending approval as granted only if no other agent of the session has started a command since.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, record, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::session::SessionKey;

/// What an approval would grant. The session and each of its subagents have at most one pending.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PendingApproval {
    /// The client's id for the tool call.
    pub call: String,
    /// The sessions whose holds are transferred, each with the requesting session's worktree.
    pub holders: BTreeSet<(SessionKey, WorktreeId)>,
    /// The files that the call writes, which could not be reserved.
    pub writes: BTreeSet<(WorktreeId, RepoPath)>,
    /// The files whose new content needs the person's approval.
    pub protected: BTreeSet<(WorktreeId, RepoPath)>,
}

fn get_pending_directory(state: &StateDirectory, session: &SessionKey) -> PathBuf {
    session.directory(state).join("asked")
}

fn get_pending_path(state: &StateDirectory, session: &SessionKey, subagent: Option<&str>) -> PathBuf {
    get_pending_directory(state, session).join(text::compute_short_hash(subagent.unwrap_or_default()))
}

/// The extension of the marker file next to a pending approval that git hooks must not treat as granted.
const SUPERSEDED: &str = "superseded";

impl PendingApproval {
    /// `runs_command` is false for an edit tool, which starts no git hook.
    pub fn save(
        &self,
        state: &StateDirectory,
        session: &SessionKey,
        subagent: Option<&str>,
        runs_command: bool,
    ) -> Result<()> {
        let file = get_pending_path(state, session, subagent);
        let marker = file.with_extension(SUPERSEDED);
        if runs_command { files::remove_file(&marker) } else { files::touch_file(&marker) }?;
        record::store_record(&file, self)
    }

    /// Removes and returns the pending approval of `subagent`. If `starts_command`, marks the session's other pending
    /// approvals as superseded.
    pub fn take(
        state: &StateDirectory,
        session: &SessionKey,
        subagent: Option<&str>,
        starts_command: bool,
    ) -> Result<Option<Self>> {
        let (own_file, mut approval) = (get_pending_path(state, session, subagent), None);
        for file in list_pending_paths(state, session)? {
            if file == own_file {
                // A corrupt record grants nothing.
                approval = files::read_file(&file)?.and_then(|bytes| record::decode_record(&bytes).ok());
                files::remove_file(&file)?;
                files::remove_file(&file.with_extension(SUPERSEDED))?;
            } else if starts_command {
                files::touch_file(&file.with_extension(SUPERSEDED))?;
            }
        }
        Ok(approval)
    }

    pub(crate) fn exists(state: &StateDirectory, session: &SessionKey) -> Result<bool> {
        Ok(!list_pending_paths(state, session)?.is_empty())
    }

    /// Returns the pending approvals that a git hook under `session` may treat as granted.
    pub fn list_approved(state: &StateDirectory, session: &SessionKey) -> Result<Vec<Self>> {
        let mut files = list_pending_paths(state, session)?;
        files.retain(|file| !file.with_extension(SUPERSEDED).exists());
        Ok(files.iter().filter_map(|file| record::load_record(file).ok()?).collect())
    }
}

fn list_pending_paths(state: &StateDirectory, session: &SessionKey) -> Result<Vec<PathBuf>> {
    let directory = get_pending_directory(state, session);
    let names = files::list_directory(&directory)?.into_iter().filter(|name| !name.as_encoded_bytes().contains(&b'.'));
    Ok(names.map(|name| directory.join(name)).collect())
}

/// `content` is `None` for a removal.
fn get_approval_path(state: &StateDirectory, path: &RepoPath, content: Option<&[u8]>) -> PathBuf {
    let content = content.map(|content| text::compute_sha256(content.replace("\r\n", "\n"))).unwrap_or_default();
    state.join("approved").join(text::compute_short_hash([path.as_bytes(), b"\0", content.as_bytes()].concat()))
}

pub fn approve_content(state: &StateDirectory, path: &RepoPath, content: Option<&[u8]>) -> Result<()> {
    files::create_exclusive(&get_approval_path(state, path, content)).map(drop)
}

pub fn is_approved(state: &StateDirectory, path: &RepoPath, content: Option<&[u8]>) -> bool {
    get_approval_path(state, path, content).exists()
}

/// Identifies one refused action, so that the user can allow exactly that action once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RefusalId(String);

impl RefusalId {
    pub fn from_action(action: &[u8]) -> Self {
        Self(format!("{:.10}", text::compute_short_hash(action)))
    }

    /// The id for the same action when `gatepost undo` could not revert it. That needs an override of its own.
    #[must_use]
    pub fn to_unsaved(&self) -> Self {
        Self::from_action(format!("{self}\0unsaved").as_bytes())
    }

    fn override_path(&self, state: &StateDirectory) -> PathBuf {
        state.join("once").join(&self.0)
    }

    pub fn allow_once(&self, state: &StateDirectory) -> Result<()> {
        files::create_exclusive(&self.override_path(state)).map(drop)
    }

    /// Deletes the file `once/ID` that `gatepost allow-once` created. Returns `true` if this call deleted it; at most
    /// one concurrent caller gets `true`.
    pub fn consume_override(&self, state: &StateDirectory) -> bool {
        files::try_remove_file(&self.override_path(state))
    }
}

impl std::str::FromStr for RefusalId {
    type Err = &'static str;

    fn from_str(id: &str) -> std::result::Result<Self, Self::Err> {
        let is_valid = id.len() == 10 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_valid { Ok(Self(id.to_owned())) } else { Err("an id is ten hex digits, as a refusal shows it") }
    }
}

impl std::fmt::Display for RefusalId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
