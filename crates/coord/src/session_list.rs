//! All sessions of a clone: those with a gatepost record, plus those that only the client's registry lists.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use gatepost_core::{Error, Result, paths};
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;

use crate::consent::PendingApproval;
use crate::dismissal;
use crate::process::{Liveness, PidDomain};
use crate::registry::{self, RegistryEntry};
use crate::session::{Activity, Session, SessionKey};

/// A session, with its liveness looked up when first needed.
#[derive(Debug, Clone)]
pub struct SessionEntry {
    pub key: SessionKey,
    pub session: Session,
    liveness: OnceCell<Liveness>,
}

impl SessionEntry {
    pub fn new(session: Session) -> Self {
        Self { key: session.key(), session, liveness: OnceCell::new() }
    }

    pub fn liveness(&self) -> Liveness {
        *self.liveness.get_or_init(|| self.session.process.liveness())
    }

    /// Whether the process is live or its liveness is unknown.
    pub fn is_active(&self) -> bool {
        self.liveness() != Liveness::Gone
    }

    pub fn get_activity(&self) -> Activity {
        match self.session.activity {
            // No hook fires for an interrupted turn.
            Activity::Working if self.session.load_registry_entry().is_some_and(|entry| entry.is_idle()) => {
                Activity::Idle
            }
            recorded => recorded,
        }
    }

    /// Whether the session waits for the user to answer a question. For a client without a registry, that is from a
    /// question of a gate until the session's next event.
    pub fn is_waiting(&self, state: &StateDirectory) -> Result<bool> {
        match self.session.load_registry_entry().and_then(|entry| entry.is_waiting()) {
            _ if !self.is_active() => Ok(false),
            Some(is_waiting) => Ok(is_waiting),
            None => Ok(self.session.activity == Activity::Working && PendingApproval::exists(state, &self.key)?),
        }
    }
}

#[derive(Debug, Default)]
pub struct SessionList {
    /// Ordered by the time each session entered its home worktree.
    pub entries: Vec<SessionEntry>,
    /// Errors from unreadable records. Each may hide a session, but does not affect the other records.
    pub read_errors: Vec<Error>,
}

impl SessionList {
    /// Loads only the sessions that have called a hook in this clone.
    pub fn load_recorded(state: &StateDirectory) -> Self {
        let mut session_list = Self::default();
        let keys =
            SessionKey::list_live(state).map_err(|error| session_list.read_errors.push(error)).unwrap_or_default();
        for key in keys {
            match Session::load(state, &key) {
                Ok(session) => session_list.entries.extend(session.map(SessionEntry::new)),
                Err(error) => session_list.read_errors.push(error),
            }
        }
        session_list
    }

    pub fn load(location: &Location) -> Self {
        let mut session_list = Self::load_recorded(&location.state());
        let processes = session_list.entries.iter().map(|session_entry| &session_entry.session.process);
        let recorded_pids: Vec<_> =
            processes.filter(|process| process.domain == *PidDomain::current()).map(|process| process.pid).collect();
        for entry in RegistryEntry::load_all_except(&recorded_pids) {
            match entry.map(|entry| convert_registry_entry(&entry, location)) {
                Ok(session_entry) => session_list
                    .entries
                    .extend(session_entry.filter(|session_entry| session_list.get(&session_entry.key).is_none())),
                Err(error) => session_list.read_errors.push(error),
            }
        }
        session_list.entries.sort_by_key(|session_entry| session_entry.session.entered_at);
        session_list
    }

    pub fn get(&self, key: &SessionKey) -> Option<&SessionEntry> {
        self.entries.iter().find(|session_entry| session_entry.key == *key)
    }
}

/// Converts a registry `entry` to a session, if its working directory is in `clone` and its process has neither exited
/// nor been dismissed.
fn convert_registry_entry(entry: &RegistryEntry, clone: &Location) -> Option<SessionEntry> {
    let process = entry.resolve_process().filter(|process| match process.liveness() {
        Liveness::Live => true,
        Liveness::Unknown => !dismissal::is_dismissed(&clone.state(), process.pid, process.start),
        Liveness::Gone => false,
    })?;
    let home_location = Location::find_containing(&paths::resolve_path(&entry.cwd)).ok()??;
    (home_location.common_dir == clone.common_dir).then(|| {
        SessionEntry::new(Session {
            client: registry::CLIENT_NAME.to_owned(),
            id: entry.session_id.clone(),
            subagent: None,
            process,
            home_worktree: Some(home_location.worktree_id()),
            entered_at: entry.start_time(),
            activity: if entry.is_idle() { Activity::Idle } else { Activity::Working },
            transfers_received: BTreeMap::new(),
            uses_user_hooks: false,
        })
    })
}
