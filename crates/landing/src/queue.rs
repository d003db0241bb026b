//! The landing queue: one directory per request, under `landing/queue/` in the state directory.
//!
//! A request counts only while its caller holds the OS lock in that directory, so killing a caller withdraws it.

use std::fmt;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gatepost_core::files::{self, Lock};
use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Error, ErrorKind, Result, record};
use gatepost_repo::state::StateDirectory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Outcome, Request};

/// The timeout of the lock around adding requests. It is held briefly, but may be heavily contended.
const INSERT_LOCK_TIMEOUT: Duration = Duration::from_secs(60);
const CALLER_LOCK_FILE: &str = "lock";
const REQUEST_FILE: &str = "request.json";
const OUTCOME_FILE: &str = "outcome.json";
const ACTIVITY_FILE: &str = "activity.json";

/// A request that has no outcome yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QueueEntry {
    /// Increases in the order of arrival.
    pub id: u64,
    #[serde(flatten)]
    pub request: Request,
    pub pid: u32,
    pub since: Timestamp,
    /// The request is in the batch that is being checked.
    #[serde(rename = "checking")]
    pub is_being_checked: bool,
}

impl QueueEntry {
    pub(crate) fn new(id: u64, request: Request) -> Self {
        Self { id, request, pid: std::process::id(), since: Timestamp::now(), is_being_checked: false }
    }
}

impl fmt::Display for QueueEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let activity = if self.is_being_checked { "being checked" } else { "waiting" };
        write!(f, "branch {}: {activity}, queued {} (pid {})", self.request, self.since.format_age(), self.pid)
    }
}

/// The ids of the requests that are being checked.
#[derive(Default, Serialize, Deserialize)]
struct Activity {
    checking: Vec<u64>,
}

fn load_queue_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    record::load_record(path).map_err(|error| error.hint("remove that file, and run `gatepost land` again"))
}

/// Keeps a request in the queue until it is dropped.
pub(crate) struct Ticket {
    pub id: u64,
    directory: PathBuf,
    _lock: Lock,
}

impl Ticket {
    pub fn load_outcome(&self) -> Result<Option<Outcome>> {
        load_queue_record(&self.directory.join(OUTCOME_FILE))
    }

    /// Fails if the request, which is no longer listed, has no outcome.
    pub fn require_outcome(&self) -> Result<()> {
        self.load_outcome()?.map(drop).ok_or_else(|| Error::io("its entry was deleted from the landing queue"))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // The next caller removes what is left.
        let _ = files::remove_tree(&self.directory);
    }
}

#[derive(Debug, Clone)]
pub struct Queue {
    directory: PathBuf,
}

impl Queue {
    pub fn new(state: &StateDirectory) -> Self {
        Self { directory: state.join("landing") }
    }

    fn get_entry_directory(&self, id: u64) -> PathBuf {
        self.directory.join("queue").join(id.to_string())
    }

    fn list_ids(&self) -> Result<Vec<u64>> {
        let names = files::list_directory(&self.directory.join("queue"))?;
        let mut ids: Vec<_> = names.iter().filter_map(|name| name.to_str()?.parse().ok()).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    /// Probes with a shared lock, so that concurrent probes do not mistake each other for the caller.
    pub(crate) fn has_live_caller(&self, id: u64) -> Result<bool> {
        let path = self.get_entry_directory(id).join(CALLER_LOCK_FILE);
        if files::get_metadata(&path)?.is_none() {
            return Ok(false);
        }
        match Lock::acquire_shared(&path, Duration::ZERO) {
            Err(error) if error.kind() == ErrorKind::Timeout => Ok(true),
            result => result.map(|_| false),
        }
    }

    /// Appends `requests`, and removes the entries of killed callers.
    pub(crate) fn enqueue(&self, requests: &[Request]) -> Result<Vec<Ticket>> {
        let _lock = Lock::acquire(&self.directory.join("insert.lock"), INSERT_LOCK_TIMEOUT)?;
        let existing_ids = self.list_ids()?;
        for &id in &existing_ids {
            if !self.has_live_caller(id)? {
                // This fails if a late outcome arrives meanwhile. The entry is ignored either way.
                let _ = files::remove_tree(&self.get_entry_directory(id));
            }
        }
        // Ids are timestamps, so none is reused. They still increase if the clock goes backwards.
        let first_id = existing_ids.last().map_or(0, |last| last.saturating_add(1)).max(Timestamp::now().as_micros());
        let add_entry = |(index, request): (usize, &Request)| {
            let id = first_id.wrapping_add(index as u64);
            let directory = self.get_entry_directory(id);
            let _lock = Lock::acquire(&directory.join(CALLER_LOCK_FILE), INSERT_LOCK_TIMEOUT)?;
            record::store_record(&directory.join(REQUEST_FILE), &QueueEntry::new(id, request.clone()))?;
            Ok(Ticket { id, directory, _lock })
        };
        requests.iter().enumerate().map(add_entry).collect()
    }

    /// Lists the requests that have a live caller and no outcome, oldest first.
    pub fn list_entries(&self) -> Result<Vec<QueueEntry>> {
        let activity: Activity =
            record::load_ignoring_corruption(&self.directory.join(ACTIVITY_FILE))?.unwrap_or_default();
        let mut entries = Vec::new();
        for id in self.list_ids()? {
            let directory = self.get_entry_directory(id);
            if files::get_metadata(&directory.join(OUTCOME_FILE))?.is_none() && self.has_live_caller(id)? {
                let entry = load_queue_record(&directory.join(REQUEST_FILE))?;
                let is_being_checked = activity.checking.contains(&id);
                entries.extend(entry.map(|entry| QueueEntry { is_being_checked, ..entry }));
            }
        }
        Ok(entries)
    }

    /// Takes the lock that permits processing the queue. Returns `None` if another process has it.
    ///
    /// The result is a file, so that a child process can inherit the lock.
    pub(crate) fn try_lock(&self) -> Result<Option<File>> {
        let describe_failure = || "cannot lock the landing queue";
        let file = files::open_for_append(&self.directory.join("batch.lock")).context(describe_failure)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(describe_failure),
        }
    }

    pub(crate) fn store_activity(&self, checking: Vec<u64>) -> Result<()> {
        record::store_record(&self.directory.join(ACTIVITY_FILE), &Activity { checking })
    }

    pub(crate) fn store_outcome(&self, id: u64, outcome: &Outcome) -> Result<()> {
        let result = record::store_record(&self.get_entry_directory(id).join(OUTCOME_FILE), outcome);
        if result.is_err() && !self.has_live_caller(id)? { Ok(()) } else { result }
    }
}
