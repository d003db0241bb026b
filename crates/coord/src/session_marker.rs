//! Markers for what a session has done or been notified of. Each is an empty file in the session's directory.

use std::path::PathBuf;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;

use crate::session::SessionKey;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum MarkerKind {
    /// A notification that the session has received.
    #[strum(serialize = "told")]
    Notified,
    /// A subagent that is running, by its id.
    Running,
    /// A worktree where it has written in its current turn.
    WroteIn,
    /// An ignored or uncovered path that one of its calls created. See [`build_path_subject`].
    Created,
    /// A commit that it made. Only version 0.2.0 creates this marker; see [`crate::authorship`].
    Committed,
    /// A second in which it ran `git stash`. Only version 0.2.0 creates this marker.
    Stashed,
}

pub fn build_path_subject(worktree: &WorktreeId, path: &RepoPath) -> Vec<u8> {
    [worktree.as_bytes(), b"\0", path.as_bytes()].concat()
}

impl SessionKey {
    /// Whether one of the session's calls created `path`, or a directory above it.
    pub fn has_created(&self, state: &StateDirectory, worktree: &WorktreeId, path: &RepoPath) -> bool {
        path.prefixes()
            .any(|prefix| self.has_marker(state, MarkerKind::Created, &build_path_subject(worktree, &prefix)))
    }

    fn marker_path(&self, state: &StateDirectory, kind: MarkerKind, subject: &[u8]) -> PathBuf {
        self.directory(state).join(<&str>::from(kind)).join(text::compute_short_hash(subject))
    }

    pub fn has_marker(&self, state: &StateDirectory, kind: MarkerKind, subject: &[u8]) -> bool {
        self.marker_path(state, kind, subject).exists()
    }

    /// Creates the marker file for `kind` and `subject`. Returns `true` if this call created it, `false` if it already
    /// existed.
    pub fn create_marker(&self, state: &StateDirectory, kind: MarkerKind, subject: &[u8]) -> Result<bool> {
        files::create_exclusive(&self.marker_path(state, kind, subject))
    }

    pub fn remove_marker(&self, state: &StateDirectory, kind: MarkerKind, subject: &[u8]) -> Result<()> {
        files::remove_file(&self.marker_path(state, kind, subject))
    }

    pub fn remove_all_markers(&self, state: &StateDirectory, kind: MarkerKind) -> Result<()> {
        files::remove_tree(&self.directory(state).join(<&str>::from(kind)))
    }
}
