//! Which session created a commit or a stash entry.
//!
//! The markers are empty files in `authors/KEY/`. They outlive the session's directory, so a resumed session still
//! owns what it created.

use std::path::PathBuf;
use std::time::Duration;

use gatepost_core::{Result, files, text};
use gatepost_repo::ObjectId;
use gatepost_repo::state::StateDirectory;

use crate::session::{Session, SessionKey};
use crate::session_marker::MarkerKind;

const AUTHORS_DIRECTORY: &str = "authors";
/// Git's default expiry of reflog entries.
const RETENTION: Duration = Duration::from_hours(90 * 24);

/// Identifies something that a session created.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Artifact {
    /// A commit, by its author time and subject line, which exist before its id does and survive a rebase.
    Commit(Vec<u8>),
    /// A stash entry, or a commit that a merge, cherry-pick, revert or conflict resolution produced.
    Object(ObjectId),
}

impl Artifact {
    /// `author_time` is in seconds since the Unix epoch, as git writes it.
    pub fn from_commit(author_time: &[u8], message: &[u8]) -> Self {
        let subject = message.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).find(|line| !line.is_empty());
        Self::Commit([author_time, b" ", subject.unwrap_or_default()].concat())
    }

    /// Records `session` as the author. A subagent's parent is recorded too, because it takes over the subagent's work.
    pub fn record_author(&self, state: &StateDirectory, session: &Session) -> Result<()> {
        let is_first_marker = !get_author_directory(state, &session.key()).exists();
        for key in [session.key(), SessionKey::new(&session.id, None)] {
            files::create_exclusive(&self.get_marker_path(state, &key))?;
        }
        if is_first_marker { remove_expired_authors(state) } else { Ok(()) }
    }

    pub fn has_author(&self, state: &StateDirectory, key: &SessionKey) -> bool {
        self.get_marker_path(state, key).exists()
            || matches!(self, Self::Commit(identity) if key.has_marker(state, MarkerKind::Committed, identity))
    }

    fn get_marker_path(&self, state: &StateDirectory, key: &SessionKey) -> PathBuf {
        get_author_directory(state, key).join(match self {
            Self::Commit(identity) => text::compute_short_hash(identity),
            Self::Object(id) => id.to_string(),
        })
    }
}

fn get_author_directory(state: &StateDirectory, key: &SessionKey) -> PathBuf {
    state.join(AUTHORS_DIRECTORY).join(key.as_str())
}

/// Deletes the markers of ended sessions that have created nothing within [`RETENTION`].
fn remove_expired_authors(state: &StateDirectory) -> Result<()> {
    for key in
        files::list_directory(&state.join(AUTHORS_DIRECTORY))?.iter().filter_map(|name| SessionKey::from_name(name))
    {
        let directory = get_author_directory(state, &key);
        if files::get_mtime(&directory).is_some_and(|mtime| mtime.elapsed() > RETENTION)
            && !key.directory(state).exists()
        {
            files::remove_tree(&directory)?;
        }
    }
    Ok(())
}
