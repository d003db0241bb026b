//! The log of refusals and exceptions: JSON Lines in two files of bounded size.
//!
//! An entry names rules and paths. It never holds command text, file content or the environment.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, debug, files, record};
use gatepost_repo::location::{Location, WorktreeId};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::{Actor, Evaluation, Verdict};

const CURRENT_FILE: &str = "log.jsonl";
const ROTATED_FILE: &str = "log.1.jsonl";
const ROTATION_THRESHOLD_BYTES: u64 = 1 << 20;
const MAX_PATHS: usize = 10;
const MAX_REASON_CHARS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Refused,
    Asked,
    Unknown,
    Overridden,
    Allowed,
    Waived,
    /// A snapshot was taken.
    Saved,
    Restored,
    Released,
    /// A claim was taken from its holder.
    Forced,
    Off,
    On,
    Installed,
    Uninstalled,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub time: Timestamp,
    pub event: Event,
    pub actor: Actor,
    /// The hook or command that wrote the entry.
    pub source: String,
    pub worktree: WorktreeId,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rules: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub paths: BTreeSet<RepoPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The id of the refusal (for `allow-once`) or of the snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Entry {
    pub fn new(event: Event, actor: Actor, source: &str, location: &Location) -> Self {
        Self {
            time: Timestamp::now(),
            event,
            actor,
            source: source.to_owned(),
            worktree: location.worktree_id(),
            rules: BTreeSet::new(),
            paths: BTreeSet::new(),
            reason: None,
            id: None,
        }
    }

    /// Builds the entry for `evaluation`. Returns `None` if it allowed the action.
    pub fn from_evaluation(evaluation: &Evaluation, actor: Actor, source: &str, location: &Location) -> Option<Self> {
        for finding in evaluation.refusals() {
            debug!("{source}: rule {} matches {}", finding.rule, finding.location.path);
        }
        debug!("{source}: the verdict is {:?}", evaluation.verdict());
        let event = match evaluation.verdict() {
            Verdict::Pass | Verdict::Note => return None,
            Verdict::Unknown => Event::Unknown,
            Verdict::Ask => Event::Asked,
            Verdict::Deny => Event::Refused,
        };
        let rules = evaluation.refusals().map(|finding| finding.rule.to_string()).collect();
        let paths = evaluation.refusals().map(|finding| finding.location.path.clone());
        Some(Self { rules, ..Self::new(event, actor, source, location) }.with_paths(paths))
    }

    #[must_use]
    pub fn with_paths(self, paths: impl IntoIterator<Item = RepoPath>) -> Self {
        let distinct: BTreeSet<_> = paths.into_iter().collect();
        Self { paths: distinct.into_iter().take(MAX_PATHS).collect(), ..self }
    }

    #[must_use]
    pub fn with_reason(self, reason: &str) -> Self {
        Self { reason: Some(reason.chars().take(MAX_REASON_CHARS).collect()), ..self }
    }

    #[must_use]
    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }

    pub fn append(&self, state: &StateDirectory) -> Result<()> {
        let path = state.join(CURRENT_FILE);
        let is_full = || path.metadata().is_ok_and(|log| log.len() >= ROTATION_THRESHOLD_BYTES);
        if is_full() {
            let _lock = state.acquire_lock("log")?;
            if is_full() {
                files::rename_path(&path, &state.join(ROTATED_FILE))?;
            }
        }
        files::append_to_file(&path, &record::encode_record(self)?)
    }
}

/// Returns all entries, oldest first, and an error for each line that cannot be decoded.
pub fn read_entries(state: &StateDirectory) -> Result<(Vec<Entry>, Vec<Error>)> {
    let (mut entries, mut errors) = (Vec::new(), Vec::new());
    for name in [ROTATED_FILE, CURRENT_FILE] {
        for (index, line) in files::read_file(&state.join(name))?.unwrap_or_default().lines().enumerate() {
            match record::decode_record(line) {
                Ok(entry) => entries.push(entry),
                Err(error) => errors.push(error.with_context(format_args!("{name} line {}", index + 1))),
            }
        }
    }
    Ok((entries, errors))
}

/// Returns the last `count` entries that `should_include` accepts, oldest first. Scans only the end of the log.
pub fn read_latest_entries(
    state: &StateDirectory,
    count: usize,
    should_include: impl Fn(&Entry) -> bool,
) -> Result<Vec<Entry>> {
    const MAX_SCANNED_LINES: usize = 200;
    let log = files::read_file(&state.join(CURRENT_FILE))?.unwrap_or_default();
    let entries = log.lines().rev().take(MAX_SCANNED_LINES).filter_map(|line| record::decode_record(line).ok());
    let mut latest: Vec<_> = entries.filter(should_include).take(count).collect();
    latest.reverse();
    Ok(latest)
}
