//! A session's record and its directory: `sessions/KEY` while it may be live, `ended/KEY` afterwards.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

use gatepost_core::files::{self, Lock};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, record, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::process::Process;
use crate::registry::RegistryEntry;

const LIVE_DIRECTORY: &str = "sessions";
const ENDED_DIRECTORY: &str = "ended";
const RECORD_FILE: &str = "record.json";

/// A session's name in the state directory. It is derived from the client's id, so it is stable across `--resume`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionKey(String);

impl SessionKey {
    /// `subagent` is set only for a subagent that has its own worktree.
    pub fn new(id: &str, subagent: Option<&str>) -> Self {
        Self(text::compute_short_hash(subagent.map_or_else(|| id.to_owned(), |subagent| format!("{id}\0{subagent}"))))
    }

    pub(crate) fn from_name(name: &OsStr) -> Option<Self> {
        name.to_str()?.to_owned().try_into().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The directory for all per-session state.
    pub fn directory(&self, state: &StateDirectory) -> PathBuf {
        state.join(LIVE_DIRECTORY).join(&self.0)
    }

    pub(crate) fn ended_directory(&self, state: &StateDirectory) -> PathBuf {
        state.join(ENDED_DIRECTORY).join(&self.0)
    }

    pub(crate) fn acquire_lock(&self, state: &StateDirectory) -> Result<Lock> {
        state.acquire_lock(&format!("session-{:.1}", self.0))
    }

    pub(crate) fn list_live(state: &StateDirectory) -> Result<Vec<Self>> {
        Self::list_in_directory(state, LIVE_DIRECTORY)
    }

    pub(crate) fn list_ended(state: &StateDirectory) -> Result<Vec<Self>> {
        Self::list_in_directory(state, ENDED_DIRECTORY)
    }

    fn list_in_directory(state: &StateDirectory, directory: &str) -> Result<Vec<Self>> {
        Ok(files::list_directory(&state.join(directory))?.iter().filter_map(|name| Self::from_name(name)).collect())
    }
}

/// Validates the key, because it is used as a file name and may come from a corrupt record.
impl TryFrom<String> for SessionKey {
    type Error = &'static str;

    fn try_from(key: String) -> std::result::Result<Self, Self::Error> {
        let is_digest = key.len() == 24 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_digest { Ok(Self(key)) } else { Err("not a session key") }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Activity {
    /// In a turn.
    Working,
    /// Between turns, with a background task running.
    Background,
    Idle,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub client: String,
    pub id: String,
    /// Set for a subagent with a worktree of its own, which is a session until it stops.
    pub subagent: Option<String>,
    pub process: Process,
    /// The worktree that the session started in or entered. `None` for a session based in another repository.
    #[serde(rename = "home")]
    pub home_worktree: Option<WorktreeId>,
    /// When the session entered its home worktree, by the clock that sets file mtimes.
    #[serde(rename = "arrived")]
    pub entered_at: Timestamp,
    pub activity: Activity,
    /// The sessions whose holds the user transferred to this one, with the time of each transfer.
    #[serde(default, rename = "succeeds", skip_serializing_if = "BTreeMap::is_empty")]
    pub transfers_received: BTreeMap<SessionKey, Timestamp>,
    /// The user-level hooks handle this session's events, and the clone's hooks, if any, ignore them.
    #[serde(default, rename = "byUserWiring", skip_serializing_if = "std::ops::Not::not")]
    pub uses_user_hooks: bool,
}

impl Session {
    pub fn key(&self) -> SessionKey {
        SessionKey::new(&self.id, self.subagent.as_deref())
    }

    /// The id prefix that users type to identify the session.
    pub fn short_id(&self) -> String {
        shorten_id(self.full_id())
    }

    pub fn full_id(&self) -> &str {
        self.subagent.as_ref().unwrap_or(&self.id)
    }

    /// The client's own record of this session. A subagent has none.
    pub(crate) fn load_registry_entry(&self) -> Option<RegistryEntry> {
        RegistryEntry::load_for_pid(self.process.pid)
            .filter(|entry| entry.session_id == self.id && self.subagent.is_none())
    }

    /// The name that the client shows for this session. It is read each time, because a rename fires no hook.
    pub fn load_name(&self) -> Option<String> {
        self.load_registry_entry()?.name.filter(|name| !name.is_empty())
    }

    /// Whether the session had entered its home worktree by `mtime`.
    pub fn had_entered_by(&self, mtime: Timestamp) -> bool {
        mtime >= self.entered_at
    }

    pub fn is_idle(&self) -> bool {
        self.activity == Activity::Idle
    }

    /// A session is not a peer of itself, and a subagent is not a peer of its parent.
    pub fn is_peer_of(&self, other: &Self) -> bool {
        self.id != other.id || matches!((&self.subagent, &other.subagent), (Some(left), Some(right)) if left != right)
    }

    pub fn load(state: &StateDirectory, key: &SessionKey) -> Result<Option<Self>> {
        record::load_record(&key.directory(state).join(RECORD_FILE)).map_err(|error| {
            error.hint(format!("a person can drop it with `gatepost hold release --session {}`", key.as_str()))
        })
    }

    pub fn get_last_event_time(&self, state: &StateDirectory) -> Option<Timestamp> {
        files::get_mtime(&self.key().directory(state).join(RECORD_FILE))
    }

    /// Records an event of the session `key`. `modify` receives the existing record, if any, and returns the new one.
    /// An ended session's directory is restored, including its holds.
    pub fn update(
        state: &StateDirectory,
        key: &SessionKey,
        modify: impl Fn(Option<Self>) -> Result<Self>,
    ) -> Result<Self> {
        let (directory, ended) = (key.directory(state), key.ended_directory(state));
        let file = directory.join(RECORD_FILE);
        let _lock = key.acquire_lock(state)?;
        let mut existing = record::load_ignoring_corruption::<Self>(&file)?;
        if existing.is_none() && ended.exists() {
            files::remove_tree(&directory)?;
            files::rename_path(&ended, &directory)?;
            existing = record::load_ignoring_corruption(&file)?;
        }
        let updated = modify(existing.clone())?;
        if existing.as_ref() == Some(&updated) {
            files::touch_file(&file)
        } else {
            record::store_record(&file, &updated)
        }?;
        Ok(updated)
    }
}

/// The prefix of a session's or a subagent's id that users type.
pub fn shorten_id(id: &str) -> String {
    // A version 7 UUID starts with a timestamp, whose first eight digits stay the same for a minute.
    let is_uuid_v7 = id.get(13..15) == Some("-7");
    id.chars().take(if is_uuid_v7 { 13 } else { 8 }).collect()
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.subagent.is_some() { "subagent" } else { "session" };
        let (id, pid) = (text::escape_to_ascii(self.short_id()), self.process.pid);
        match self.load_name() {
            Some(name) => write!(f, "{kind} {} ({id}, pid {pid})", text::quote_name(name)),
            None => write!(f, "{kind} {id} (pid {pid})"),
        }
    }
}
