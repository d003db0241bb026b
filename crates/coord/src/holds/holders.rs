//! Determines the current holders of a path from its hold record and the state of each worktree.

use std::collections::HashSet;
use std::collections::hash_map::Entry;

use gatepost_core::lines::LineSet;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, debug, files};
use gatepost_repo::WorkingFile;
use gatepost_repo::location::{Worktree, WorktreeId};

use super::hold_record::{HELD_DIRECTORY, RESERVED_DIRECTORY, WrittenState, is_hidden};
use super::{Holds, LockedHoldRecord};
use crate::session::{Session, SessionKey};
use crate::session_list::SessionEntry;

type HeldPath = (WorktreeId, RepoPath);

#[derive(Debug, Clone)]
pub struct Holder {
    pub session_entry: SessionEntry,
    pub since: Timestamp,
    /// The file had uncommitted changes before the session touched it.
    pub inherited: bool,
    pub subagent: Option<String>,
    /// The lines of HEAD's version that the holder's reserved write will change. In a hidden worktree and without a
    /// reservation, those that it has changed.
    pub reserved_lines: LineSet,
}

impl Holder {
    /// Whether `session` has priority over this holder. `since` is when `session` acquired its own hold, if it has one.
    pub fn yields_to(&self, session: &Session, since: Option<Timestamp>) -> bool {
        let transferred_to_session = session
            .transfers_received
            .get(&self.session_entry.key)
            .filter(|&&transfer_time| self.since <= transfer_time);
        let transferred_to_holder = self
            .session_entry
            .session
            .transfers_received
            .get(&session.key())
            .filter(|&&transfer_time| since.is_some_and(|since| since <= transfer_time));
        if transferred_to_session.or(transferred_to_holder).is_some() {
            return transferred_to_session > transferred_to_holder;
        }
        since.is_some_and(|since| (since, session.key()) < (self.since, self.session_entry.key.clone()))
    }
}

/// The holders of one path in one worktree.
#[derive(Debug, Clone)]
pub struct FileHolders {
    pub file: WorkingFile,
    /// The active sessions that hold the path, oldest hold first.
    pub holders: Vec<Holder>,
    /// Set if the session record of a further holder cannot be read.
    holder_error: Option<Error>,
}

impl FileHolders {
    pub fn held_since(&self, session: &Session) -> Option<Timestamp> {
        let key = session.key();
        self.holders.iter().find(|holder| holder.session_entry.key == key).map(|holder| holder.since)
    }
}

impl Holds<'_> {
    /// Ignored files are never held.
    pub fn is_ignored(&self, file: &WorkingFile, path: &RepoPath) -> Result<bool> {
        if file.head_blob.is_some() {
            return Ok(false);
        }
        match self.ignore_rules.borrow_mut().entry(file.worktree.id.clone()) {
            Entry::Occupied(entry) => entry.into_mut().is_ignored(path, false),
            Entry::Vacant(entry) => entry.insert(self.repo.load_ignore_rules(&file.worktree)?).is_ignored(path, false),
        }
    }

    pub fn find_holders(&self, hold_record: &mut LockedHoldRecord, worktree: &Worktree) -> Result<FileHolders> {
        let file = self.repo.load_working_file(worktree, &hold_record.path)?;
        hold_record.detect_external_edits(&file);
        Ok(self.resolve_holders(hold_record, file))
    }

    /// Returns the holders of `path`, which git has just listed as changed. Fails if every holder has an unreadable
    /// record, so an empty list means that the path is not held.
    pub fn find_holders_of_changed_file(&self, worktree: &Worktree, path: &RepoPath) -> Result<Vec<Holder>> {
        let mut hold_record = self.read_record(path)?;
        // The file's content is needed only to expire a recorded hold.
        if hold_record.holds.iter().all(|hold| hold.worktree != worktree.id) {
            return Ok(Vec::from_iter(self.find_home_holder(worktree, path)));
        }
        let file = self.repo.load_changed_file(worktree, path)?;
        hold_record.detect_external_edits(&file);
        match self.resolve_holders(&mut hold_record, file) {
            FileHolders { holders, holder_error: Some(error), .. } if holders.is_empty() => Err(error),
            FileHolders { holders, .. } => Ok(holders),
        }
    }

    /// Returns the paths whose hold records list `session` in `worktree`, including holds that have expired. Returns
    /// `None` if one of the session's hold records cannot be read, since that could be for any path.
    pub fn list_recorded_paths(&self, session: &SessionKey, worktree: &WorktreeId) -> Result<Option<Vec<RepoPath>>> {
        let mut paths = Vec::new();
        for kind in [HELD_DIRECTORY, RESERVED_DIRECTORY] {
            for marker in files::list_directory(&session.directory(&self.state).join(kind))? {
                let Ok(hold_record) = self.read_marked_record(&marker) else { return Ok(None) };
                let is_in_worktree =
                    hold_record.holds.iter().any(|hold| hold.session == *session && hold.worktree == *worktree);
                paths.extend(is_in_worktree.then(|| hold_record.path.clone()));
            }
        }
        Ok(Some(paths))
    }

    /// Returns the session unless its process has exited. The session list may predate the record lock, so a miss is
    /// rechecked on disk.
    pub(super) fn load_if_present(&self, session: &SessionKey) -> Result<Option<SessionEntry>> {
        if let Some(listed) = self.session_list().get(session).filter(|session_entry| session_entry.is_active()) {
            return Ok(Some(listed.clone()));
        }
        let loaded = Session::load(&self.state, session).inspect_err(|error| self.record_skipped(error.clone()))?;
        Ok(loaded.map(SessionEntry::new).filter(SessionEntry::is_active))
    }

    /// Whether the process of `session` has exited. Returns `false` if its record cannot be read.
    pub(super) fn is_gone(&self, session: &SessionKey) -> bool {
        matches!(self.load_if_present(session), Ok(None))
    }

    /// Like [`Self::find_holders`], for a `file` that was loaded while `hold_record` was locked. It does not hash the
    /// file, so [`Holder::inherited`] may miss an external edit.
    pub fn resolve_holders(&self, hold_record: &mut LockedHoldRecord, file: WorkingFile) -> FileHolders {
        let (worktree, mut holder_error) = (&file.worktree, None);
        hold_record.drop_expired_holds(&file);
        let worktree_holds = || hold_record.holds.iter().filter(|hold| hold.worktree == worktree.id);
        let mut holders: Vec<_> = worktree_holds()
            .filter(|hold| !hold.released)
            .filter_map(|hold| {
                let session_entry =
                    self.load_if_present(&hold.session).map_err(|error| holder_error = Some(error)).ok()??;
                let mut reserved_lines = hold.reserved.as_ref().map(|reserved| reserved.lines.clone());
                if is_hidden(&file) {
                    // The hold has not been checked for expiry, so a commit of the file suspends it.
                    let written = hold.written.as_ref().filter(|written| !written.has_new_head_blob(&file));
                    reserved_lines = Some(reserved_lines.or_else(|| Some(written?.lines.clone()))?);
                }
                Some(Holder {
                    session_entry,
                    since: hold.since,
                    inherited: hold.inherited,
                    subagent: hold.subagent.clone(),
                    reserved_lines: reserved_lines.unwrap_or_default(),
                })
            })
            .collect();
        holders.sort_by_key(|holder| holder.since);

        if holders.is_empty()
            && holder_error.is_none()
            && file.is_changed
            && !worktree_holds().any(|hold| hold.released)
            && let Some(holder) = self.find_home_holder(worktree, &hold_record.path)
        {
            // Recorded when first seen, so that a later change to the file does not reset the holder's priority.
            let hold = hold_record.get_or_insert_hold(&holder.session_entry.key, &file, holder.since);
            (hold.written, hold.inherited) = (Some(WrittenState::from_file(&file)), holder.inherited);
            holders.push(holder);
        }
        for Holder { session_entry, inherited, .. } in &holders {
            debug!("{} holds {} in {} (inherited: {inherited})", session_entry.session, hold_record.path, worktree.id);
        }
        FileHolders { file, holders, holder_error }
    }

    /// Returns the implicit holder of a changed `path`: the first active session whose home is the linked `worktree`.
    fn find_home_holder(&self, worktree: &Worktree, path: &RepoPath) -> Option<Holder> {
        if worktree.id.is_primary() {
            return None;
        }
        let is_active_in_worktree = |session_entry: &&SessionEntry| {
            session_entry.session.home_worktree.as_ref() == Some(&worktree.id) && session_entry.is_active()
        };
        let session_entry = self.session_list().entries.iter().find(is_active_in_worktree)?;
        let mtime = files::get_mtime(&path.to_absolute(&worktree.root)).unwrap_or(session_entry.session.entered_at);
        Some(Holder {
            session_entry: session_entry.clone(),
            since: mtime.to_latest_write_time(),
            inherited: !session_entry.session.had_entered_by(mtime),
            subagent: None,
            reserved_lines: LineSet::default(),
        })
    }

    /// Lists the paths that `session_entry` currently holds, sorted.
    pub fn list_held_paths(&self, session_entry: &SessionEntry) -> Result<Vec<HeldPath>> {
        self.list_held_paths_up_to(session_entry, usize::MAX)
    }

    /// Like [`Self::list_held_paths`], but reads no more files once it has found `max_count` paths.
    pub fn list_held_paths_up_to(&self, session_entry: &SessionEntry, max_count: usize) -> Result<Vec<HeldPath>> {
        let home_id = session_entry.session.home_worktree.as_ref().filter(|id| !id.is_primary());
        let home_worktree = home_id.map(|id| self.repo.find_worktree(id)).transpose()?.flatten();
        let home_worktree = home_worktree.filter(|worktree| worktree.root.exists());
        let changed = home_worktree.map(|worktree| self.repo.list_uncommitted(worktree)).transpose()?;
        let home_changes = Vec::from_iter(changed.into_iter().flatten().map(|entry| entry.path));
        self.find_held_paths(session_entry, home_changes, max_count)
    }

    /// Like [`Self::list_held_paths_up_to`], given the uncommitted paths of the home worktree. A hold record that
    /// cannot be read is skipped, and appears in [`Self::list_errors`].
    pub fn find_held_paths(
        &self,
        session_entry: &SessionEntry,
        home_changes: Vec<RepoPath>,
        max_count: usize,
    ) -> Result<Vec<HeldPath>> {
        let Session { home_worktree, .. } = &session_entry.session;
        let markers = files::list_directory(&session_entry.key.directory(&self.state).join(HELD_DIRECTORY))?;
        let (mut held, mut visited) = (Vec::new(), HashSet::new());
        for marker in &markers {
            let Ok(mut hold_record) = self.read_marked_record(marker).map_err(|error| self.record_skipped(error))
            else {
                continue;
            };
            let session_holds = hold_record.holds.iter().filter(|hold| hold.session == session_entry.key);
            for id in Vec::from_iter(session_holds.map(|hold| hold.worktree.clone())) {
                visited.insert((id.clone(), hold_record.path.clone()));
                held.extend(self.confirm_hold(&mut hold_record, id, &session_entry.session)?);
            }
            if held.len() >= max_count {
                break;
            }
        }
        if let Some(id) = home_worktree.as_ref().filter(|id| !id.is_primary()) {
            for path in home_changes {
                if held.len() < max_count && !visited.contains(&(id.clone(), path.clone())) {
                    held.extend(self.confirm_hold(
                        &mut self.read_record(&path)?,
                        id.clone(),
                        &session_entry.session,
                    )?);
                }
            }
        }
        held.sort();
        Ok(held)
    }

    /// Returns `id` and the path of `hold_record` if `session` holds that path in the worktree `id`.
    fn confirm_hold(
        &self,
        hold_record: &mut LockedHoldRecord,
        id: WorktreeId,
        session: &Session,
    ) -> Result<Option<HeldPath>> {
        let Some(worktree) = self.repo.find_worktree(&id)? else { return Ok(None) };
        let file = self.repo.load_working_file(worktree, &hold_record.path)?;
        Ok(self.resolve_holders(hold_record, file).held_since(session).map(|_| (id, hold_record.path.clone())))
    }
}
