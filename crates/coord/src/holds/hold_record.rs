//! The record of who holds one path, and the lock that guards it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::files::{self, Lock};
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, debug, record, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{Content, WorkingFile};
use serde::{Deserialize, Serialize};

use super::Holds;
use crate::session::SessionKey;
use crate::visibility;

/// Subdirectories of a session's directory. Their files name the records in which it has a hold or a reservation.
pub(super) const HELD_DIRECTORY: &str = "held";
pub(super) const RESERVED_DIRECTORY: &str = "reserved";

const MAX_SAMPLED_LINES: usize = 16;

/// One session's hold on the path in one worktree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Hold {
    pub session: SessionKey,
    pub worktree: WorktreeId,
    pub since: Timestamp,
    /// The file had uncommitted changes before the session touched it, or someone else has changed it since.
    pub inherited: bool,
    /// The subagent that last wrote, if it was not the session itself.
    #[serde(default)]
    pub subagent: Option<String>,
    pub written: Option<WrittenState>,
    pub reserved: Option<Reservation>,
    /// The hold was released. The entry remains, or the session would implicitly hold the file in its home worktree.
    pub released: bool,
}

/// The state of the file after the session's last write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WrittenState {
    head_blob: Option<String>,
    #[serde(rename = "stamp")]
    pub content_hash: String,
    /// Digests of some of the lines that then differed from HEAD.
    sample: BTreeSet<String>,
    /// The lines of HEAD's version that then differed, for sessions that cannot see the worktree.
    #[serde(default)]
    pub lines: LineSet,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_mode_change: bool,
}

/// A write that was allowed and may not have happened yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reservation {
    pub subagent: Option<String>,
    #[serde(rename = "stamp_before")]
    pub previous_hash: String,
    /// The lines of HEAD's version that will differ after it.
    pub lines: LineSet,
}

impl WrittenState {
    pub fn from_file(file: &WorkingFile) -> Self {
        let (hunks, mut lines) = diff_with_head(file);
        // Long lines are the least likely to also appear in another session's change.
        lines.sort_by_key(|line| Reverse(line.len()));
        let sample = lines.into_iter().take(MAX_SAMPLED_LINES).map(text::compute_short_hash).collect();
        let (head_blob, content_hash) = (file.head_blob.map(|id| id.to_string()), file.on_disk.compute_hash());
        Self {
            head_blob,
            content_hash,
            sample,
            lines: LineSet::from_removed(&hunks),
            has_mode_change: file.has_mode_change,
        }
    }

    /// Whether HEAD has another version of `file` than it had then.
    pub fn has_new_head_blob(&self, file: &WorkingFile) -> bool {
        self.head_blob != file.head_blob.map(|id| id.to_string())
    }

    /// Whether the file equals HEAD again, or was committed and now differs only by other changes.
    pub fn is_expired(&self, file: &WorkingFile) -> bool {
        let has_new_base = || self.has_new_head_blob(file) && self.content_hash != file.on_disk.compute_hash();
        let is_sampled = |line| self.sample.contains(&text::compute_short_hash(line));
        !file.is_changed || (has_new_base() && !diff_with_head(file).1.into_iter().any(is_sampled))
    }
}

/// Whether `file` cannot be read because its worktree is on the other side of a container's mount.
pub(super) fn is_hidden(file: &WorkingFile) -> bool {
    file.on_disk == Content::Absent && visibility::is_hidden(&file.worktree)
}

/// Returns the hunks from HEAD to the file on disk, and the non-blank lines that they add or remove.
fn diff_with_head(file: &WorkingFile) -> (Vec<lines::Hunk>, Vec<&[u8]>) {
    let (Some(old), Some(new)) = (file.in_head.as_text(), file.on_disk.as_text()) else { return Default::default() };
    let hunks = lines::compute_hunks(old, new);
    let sides = [(old, LineSet::from_removed(&hunks)), (new, LineSet::from_added(&hunks))];
    let changed = sides
        .into_iter()
        .flat_map(|(text, changed)| (0..).zip(text.lines()).filter(move |(number, _)| changed.contains(*number)));
    (hunks, changed.map(|(_, line)| line.trim_ascii()).filter(|line| !line.is_empty()).collect())
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct HoldRecord {
    path: RepoPath,
    holds: Vec<Hold>,
}

/// The holds on one path. Unless opened read-only, the record stays locked until this value is dropped.
pub struct LockedHoldRecord {
    state: StateDirectory,
    name: String,
    pub(super) path: RepoPath,
    pub(super) holds: Vec<Hold>,
    stored_holds: Vec<Hold>,
    /// `None` if the record was opened read-only.
    lock: Option<Lock>,
}

impl Holds<'_> {
    fn compute_record_name(&self, path: &RepoPath) -> String {
        if self.repo.is_case_insensitive() {
            text::compute_short_hash(gatepost_core::platform::precompose_unicode(path.as_bytes()).to_lowercase())
        } else {
            text::compute_short_hash(path.as_bytes())
        }
    }

    pub fn lock_record(&self, path: &RepoPath) -> Result<LockedHoldRecord> {
        let name = self.compute_record_name(path);
        self.load_for_path(path, Some(self.acquire_record_lock(&name)?), name)
    }

    /// Reads the record of `path` without its lock, so a read-only state directory or a stopped peer hides no holder.
    /// Records are replaced by rename, so the content is consistent.
    pub(super) fn read_record(&self, path: &RepoPath) -> Result<LockedHoldRecord> {
        self.load_for_path(path, None, self.compute_record_name(path))
    }

    fn load_for_path(&self, path: &RepoPath, lock: Option<Lock>, name: String) -> Result<LockedHoldRecord> {
        let repair_hint = || format!("a person can reset it with `gatepost hold release -- {}`", path.to_shell_word());
        let opened = LockedHoldRecord::open(&self.state, name, lock, record::load_record)
            .map_err(|error| error.hint(repair_hint()))?;
        Ok(LockedHoldRecord { path: path.clone(), ..opened })
    }

    fn acquire_record_lock(&self, name: &str) -> Result<Lock> {
        self.state.acquire_lock(&format!("holds-{name:.1}"))
    }

    /// Removes the hold record of `path` if it is corrupt.
    pub fn remove_record_if_corrupt(&self, path: &RepoPath) -> Result<()> {
        let name = self.compute_record_name(path);
        let lock = self.acquire_record_lock(&name)?;
        let hold_record = LockedHoldRecord::open(&self.state, name, Some(lock), record::load_ignoring_corruption)?;
        if hold_record.holds.is_empty() { files::remove_file(&hold_record.record_path()) } else { Ok(()) }
    }

    /// Returns an error for each hold record that cannot be read.
    pub fn list_corrupt_records(&self) -> Result<Vec<Error>> {
        let directory = self.state.join("holds");
        let names =
            files::list_directory(&directory)?.into_iter().filter(|name| name.as_encoded_bytes().ends_with(b".json"));
        Ok(names
            .filter_map(|name| {
                Some(record::load_record::<HoldRecord>(&directory.join(name)).err()?.hint("remove that file"))
            })
            .collect())
    }

    /// Locks and loads the record that a session's `marker` names. Returns `None` if it cannot be read; the next call
    /// that concerns its path reports that.
    pub(super) fn lock_marked_record(&self, marker: &OsStr) -> Result<Option<LockedHoldRecord>> {
        let name = marker.to_string_lossy().into_owned();
        let lock = self.acquire_record_lock(&name)?;
        Ok(LockedHoldRecord::open(&self.state, name, Some(lock), record::load_record).ok())
    }

    /// Reads the record that a session's `marker` names, without its lock.
    pub(super) fn read_marked_record(&self, marker: &OsStr) -> Result<LockedHoldRecord> {
        LockedHoldRecord::open(&self.state, marker.to_string_lossy().into_owned(), None, record::load_record)
            .map_err(|error| error.hint("remove that file"))
    }
}

impl LockedHoldRecord {
    fn open(
        state: &StateDirectory,
        name: String,
        lock: Option<Lock>,
        load: impl Fn(&std::path::Path) -> Result<Option<HoldRecord>>,
    ) -> Result<Self> {
        let empty = Self {
            state: state.clone(),
            name,
            path: RepoPath::default(),
            holds: Vec::new(),
            stored_holds: Vec::new(),
            lock,
        };
        let HoldRecord { path, holds } = load(&empty.record_path())?.unwrap_or_default();
        Ok(Self { path, stored_holds: holds.clone(), holds, ..empty })
    }

    fn record_path(&self) -> PathBuf {
        self.state.join("holds").join(format!("{}.json", self.name))
    }

    /// Returns the current time, or a time after every other hold if the clock has gone backwards.
    pub(super) fn next_timestamp(&self) -> Timestamp {
        self.holds.iter().map(|hold| hold.since.next_microsecond()).fold(Timestamp::now(), Timestamp::max)
    }

    /// Returns the hold of `session` in the worktree of `file`, creating it if necessary.
    pub(super) fn get_or_insert_hold(
        &mut self,
        session: &SessionKey,
        file: &WorkingFile,
        since: Timestamp,
    ) -> &mut Hold {
        let worktree = file.worktree.id.clone();
        self.holds.retain(|hold| !(hold.released && hold.session == *session && hold.worktree == worktree));
        let existing_index = self.holds.iter().position(|hold| hold.session == *session && hold.worktree == worktree);
        let index = existing_index.unwrap_or_else(|| {
            let (session, inherited) = (session.clone(), file.is_changed);
            self.holds.push(Hold {
                session,
                worktree,
                since,
                inherited,
                subagent: None,
                written: None,
                reserved: None,
                released: false,
            });
            self.holds.len() - 1
        });
        &mut self.holds[index]
    }

    pub(super) fn detect_external_edits(&mut self, file: &WorkingFile) {
        for hold in self.holds.iter_mut().filter(|hold| hold.worktree == file.worktree.id && !is_hidden(file)) {
            hold.detect_external_edit(file);
        }
    }

    /// Drops the holds in the worktree of `file` whose changes are committed or reverted.
    pub(super) fn drop_expired_holds(&mut self, file: &WorkingFile) {
        for hold in self.holds.iter_mut().filter(|hold| hold.worktree == file.worktree.id && !is_hidden(file)) {
            if hold.written.take_if(|written| written.is_expired(file)).is_some() {
                debug!("a hold on {} in {} expired: its changes are committed or reverted", self.path, hold.worktree);
            }
        }
        self.holds.retain(|hold| hold.written.is_some() || hold.reserved.is_some());
    }

    /// Writes the record if it changed. New markers are written first, so a crash can leave a stale marker but cannot
    /// lose a hold.
    pub fn save(mut self) -> Result<()> {
        self.holds.retain(|hold| hold.written.is_some() || hold.reserved.is_some());
        debug_assert!(self.lock.is_some());
        if self.holds == self.stored_holds {
            return Ok(());
        }
        let (old_markers, new_markers) = (list_markers(&self.stored_holds), list_markers(&self.holds));
        new_markers
            .difference(&old_markers)
            .try_for_each(|marker| files::create_exclusive(&self.marker_path(marker)).map(drop))?;
        if self.holds.is_empty() {
            files::remove_file(&self.record_path())?;
        } else {
            record::store_record(
                &self.record_path(),
                &HoldRecord { path: self.path.clone(), holds: self.holds.clone() },
            )?;
        }
        old_markers.difference(&new_markers).try_for_each(|marker| files::remove_file(&self.marker_path(marker)))
    }

    fn marker_path(&self, &(session, kind): &(&SessionKey, &str)) -> PathBuf {
        session.directory(&self.state).join(kind).join(&self.name)
    }
}

/// Returns the `(session, marker directory)` pairs that `holds` require.
fn list_markers(holds: &[Hold]) -> HashSet<(&SessionKey, &'static str)> {
    let markers = holds.iter().flat_map(|hold| {
        let kinds = [hold.written.as_ref().map(|_| HELD_DIRECTORY), hold.reserved.as_ref().map(|_| RESERVED_DIRECTORY)];
        kinds.into_iter().flatten().map(|kind| (&hold.session, kind))
    });
    markers.collect()
}
