//! How a hold is acquired, transferred and released.

use std::path::Path;

use gatepost_core::lines::LineSet;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, debug, files};
use gatepost_repo::WorkingFile;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_repo::state::StateDirectory;

use super::hold_record::{HELD_DIRECTORY, RESERVED_DIRECTORY, Reservation, WrittenState};
use super::{FileHolders, Holds, LockedHoldRecord};
use crate::dismissal;
use crate::process::{Liveness, Process};
use crate::session::{Session, SessionKey};
use crate::session_list::SessionEntry;

/// The maximum number of ended sessions that one event prunes, which bounds its cost.
const MAX_PRUNED_SESSIONS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EndMode {
    /// The session may be resumed, and then regains the holds that no other session has taken.
    Resumable,
    /// Its holds end with it.
    Final,
}

/// Whether [`Holds::finalize_reservations`] has any work. Does not need an open repository.
pub fn has_reservations(state: &StateDirectory, session: &SessionKey) -> Result<bool> {
    Ok(!files::list_directory(&session.directory(state).join(RESERVED_DIRECTORY))?.is_empty())
}

/// Whether [`Holds::expire_holds`] has any work.
pub fn has_holds(state: &StateDirectory, session: &SessionKey) -> Result<bool> {
    Ok(!files::list_directory(&session.directory(state).join(HELD_DIRECTORY))?.is_empty())
}

impl Holds<'_> {
    /// Reserves the path for an upcoming write by `session`. `lines` are the lines of HEAD that will then differ.
    pub fn reserve_write(
        &self,
        hold_record: &mut LockedHoldRecord,
        file_holders: &FileHolders,
        session: &Session,
        subagent: Option<&str>,
        lines: LineSet,
    ) {
        debug!("{session} reserves {} in {}", hold_record.path, file_holders.file.worktree.id);
        let key = session.key();
        let since = file_holders.held_since(session).unwrap_or_else(|| hold_record.next_timestamp());
        let reserved = Reservation {
            subagent: subagent.map(str::to_owned),
            previous_hash: file_holders.file.on_disk.compute_hash(),
            lines,
        };
        // An inactive session may be resumed before the write happens, and must not then have priority.
        let is_inactive = |other: &SessionKey| {
            *other != key
                && file_holders.holders.iter().all(|entry| entry.session_entry.key != *other)
                && self.load_if_present(other).is_ok()
        };
        for hold in hold_record
            .holds
            .iter_mut()
            .filter(|entry| entry.worktree == file_holders.file.worktree.id && is_inactive(&entry.session))
        {
            hold.since = hold.since.max(since.next_microsecond());
        }
        let is_generated = file_holders.file.is_changed
            && file_holders.held_since(session).is_none()
            && self.is_generated(&file_holders.file, &hold_record.path);
        let hold = hold_record.get_or_insert_hold(&key, &file_holders.file, since);
        hold.inherited &= !is_generated;
        (hold.reserved, hold.subagent) = (Some(reserved), subagent.map(str::to_owned));
    }

    /// Turns the session's reservations into holds where the content changed, and drops the rest. `should_finalize`
    /// selects reservations by subagent, since another subagent's write may still be pending.
    pub fn finalize_reservations(
        &self,
        session: &SessionKey,
        should_finalize: impl Fn(Option<&str>) -> bool,
    ) -> Result<()> {
        self.update_marked_records(
            session,
            &session.directory(&self.state).join(RESERVED_DIRECTORY),
            |hold_record, file| {
                let hold = hold_record.get_or_insert_hold(session, file, Timestamp::now());
                let finalized = hold.reserved.take_if(|reserved| should_finalize(reserved.subagent.as_deref()));
                if finalized.is_some_and(|reserved| reserved.previous_hash != file.on_disk.compute_hash()) {
                    self.acquire_hold(hold_record, session, file);
                }
            },
        )
    }

    /// Acquires the hold for a completed write. If the write was reserved, does so only if the content changed.
    pub fn record_write(&self, session: &SessionKey, worktree: &Worktree, path: &RepoPath) -> Result<()> {
        let mut hold_record = self.lock_record(path)?;
        let file = self.repo.load_working_file(worktree, path)?;
        if self.is_ignored(&file, path)? {
            return Ok(());
        }
        let reserved = hold_record.get_or_insert_hold(session, &file, Timestamp::now()).reserved.take();
        if reserved.is_none_or(|reserved| reserved.previous_hash != file.on_disk.compute_hash()) {
            self.acquire_hold(&mut hold_record, session, &file);
        }
        hold_record.drop_expired_holds(&file);
        hold_record.save()
    }

    pub(super) fn acquire_hold(&self, hold_record: &mut LockedHoldRecord, session: &SessionKey, file: &WorkingFile) {
        debug!("acquired the hold on {} in {}", hold_record.path, file.worktree.id);
        hold_record.get_or_insert_hold(session, file, Timestamp::now()).written = Some(WrittenState::from_file(file));
        // Another session has now changed the file, so a resumed session must not regain priority over it.
        let is_inactive = |key: &SessionKey| key != session && self.is_gone(key);
        hold_record
            .holds
            .retain(|hold| hold.worktree != file.worktree.id || !(hold.released || is_inactive(&hold.session)));
        for hold in hold_record.holds.iter_mut().filter(|hold| is_inactive(&hold.session)) {
            hold.since = Timestamp::now();
        }
    }

    /// Permanently drops the session's holds on files that equal HEAD again.
    pub fn expire_holds(&self, session: &SessionKey) -> Result<()> {
        self.update_marked_records(session, &session.directory(&self.state).join(HELD_DIRECTORY), |_, _| {})
    }

    /// Applies the user's approval: `recipient` gets the holds of `holder` in `worktree`, and priority elsewhere.
    pub fn transfer_holds(&self, holder: &SessionKey, recipient: &SessionKey, worktree: &WorktreeId) -> Result<()> {
        Session::update(&self.state, recipient, |existing| {
            let mut session = existing
                .ok_or_else(|| Error::corrupt_record("cannot transfer holds: the receiving session has no record"))?;
            session.transfers_received.insert(holder.clone(), Timestamp::now());
            Ok(session)
        })?;
        self.finalize_reservations(holder, |_| true)?;
        self.update_marked_records(holder, &holder.directory(&self.state).join(HELD_DIRECTORY), |hold_record, file| {
            let source_hold = hold_record
                .holds
                .iter()
                .position(|hold| hold.session == *holder && hold.worktree == *worktree && !hold.released);
            if let Some(index) = source_hold.filter(|_| file.worktree.id == *worktree) {
                let source_hold = hold_record.holds.remove(index);
                let recipient_hold = hold_record.get_or_insert_hold(recipient, file, source_hold.since);
                // The changes are still another session's, which matters to the discard gate.
                (recipient_hold.written, recipient_hold.inherited) = (source_hold.written, true);
            }
        })
    }

    /// Releases the holds of `session_entry` on `path`. Returns the worktrees in which it had one.
    pub fn release_holds(&self, session_entry: &SessionEntry, path: &RepoPath) -> Result<Vec<WorktreeId>> {
        let mut hold_record = self.lock_record(path)?;
        let mut released = Vec::new();
        for worktree in self.repo.worktrees()? {
            let file_holders = self.find_holders(&mut hold_record, worktree)?;
            if let Some(since) = file_holders.held_since(&session_entry.session) {
                let hold = hold_record.get_or_insert_hold(&session_entry.key, &file_holders.file, since);
                (hold.written, hold.reserved, hold.released) =
                    (Some(WrittenState::from_file(&file_holders.file)), None, true);
                released.push(worktree.id.clone());
            }
        }
        hold_record.save().map(|()| released)
    }

    /// Ends a session. If it has no holds, its directory is deleted.
    pub fn end_session(&self, session: &SessionKey, end_mode: EndMode) -> Result<()> {
        let lock = session.acquire_lock(&self.state)?;
        self.end_locked_session(session, end_mode)?;
        drop(lock);
        self.prune_ended_sessions()
    }

    /// Ends every session of `process`, subagents included. One that is in fact running resumes at its next event.
    pub fn dismiss_process(&self, process: &Process) -> Result<()> {
        let mut entries = self.session_list().entries.iter().filter(|entry| entry.session.process == *process);
        dismissal::create_marker(&self.state, process)?;
        entries.try_for_each(|entry| self.end_session(&entry.key, EndMode::Resumable))
    }

    fn end_locked_session(&self, session: &SessionKey, end_mode: EndMode) -> Result<()> {
        let (directory, ended) = (session.directory(&self.state), session.ended_directory(&self.state));
        self.finalize_reservations(session, |_| true)?;
        self.update_marked_records(session, &directory.join(HELD_DIRECTORY), |hold_record, _| {
            hold_record.holds.retain(|hold| end_mode == EndMode::Resumable || hold.session != *session);
        })?;
        if end_mode == EndMode::Final || !has_holds(&self.state, session)? {
            return files::remove_tree(&directory);
        }
        files::remove_tree(&ended)?;
        files::rename_path(&directory, &ended)
    }

    /// Ends the sessions whose processes exited without a session-end event.
    pub fn end_dead_sessions(&self) -> Result<()> {
        let dead_sessions: Vec<_> =
            self.session_list().entries.iter().filter(|session_entry| !session_entry.is_active()).collect();
        for session_entry in &dead_sessions {
            let _lock = session_entry.key.acquire_lock(&self.state)?;
            // It may have been resumed since the session list was read.
            if Session::load(&self.state, &session_entry.key)?
                .is_some_and(|reloaded| reloaded.process.liveness() == Liveness::Gone)
            {
                self.end_locked_session(&session_entry.key, EndMode::Resumable)?;
            }
        }
        if dead_sessions.is_empty() { Ok(()) } else { self.prune_ended_sessions() }
    }

    /// Deletes ended sessions that have no holds left. Each session end checks a few others, so no backlog builds up.
    fn prune_ended_sessions(&self) -> Result<()> {
        let ended = SessionKey::list_ended(&self.state)?;
        // Keys are hashes, so the process id spreads the work evenly over them.
        let start_index = std::process::id() as usize % ended.len().max(1);
        for session in ended.iter().cycle().skip(start_index).take(ended.len().min(MAX_PRUNED_SESSIONS)) {
            let _lock = session.acquire_lock(&self.state)?;
            let directory = session.ended_directory(&self.state);
            self.update_marked_records(session, &directory.join(HELD_DIRECTORY), |_, _| {})?;
            if files::list_directory(&directory.join(HELD_DIRECTORY))?.is_empty() {
                files::remove_tree(&directory)?;
            }
        }
        Ok(())
    }

    /// Runs `update` on each file for which `marker_directory` has a marker of `session`, then drops expired holds.
    fn update_marked_records(
        &self,
        session: &SessionKey,
        marker_directory: &Path,
        update: impl Fn(&mut LockedHoldRecord, &WorkingFile),
    ) -> Result<()> {
        for marker in files::list_directory(marker_directory)? {
            // The marker of an unreadable record is kept: it is the only evidence that the session may hold a file.
            let Some(mut hold_record) = self.lock_marked_record(&marker)? else { continue };
            let session_holds = hold_record.holds.iter().filter(|hold| hold.session == *session);
            for (id, released) in session_holds.map(|hold| (hold.worktree.clone(), hold.released)).collect::<Vec<_>>() {
                match self.repo.find_worktree(&id)? {
                    None => hold_record.holds.retain(|hold| hold.worktree != id),
                    Some(worktree) => {
                        let file = self.repo.load_working_file(worktree, &hold_record.path)?;
                        if !released {
                            update(&mut hold_record, &file);
                        }
                        hold_record.drop_expired_holds(&file);
                    }
                }
            }
            if !hold_record.holds.iter().any(|hold| hold.session == *session) {
                files::remove_file(&marker_directory.join(marker))?;
            }
            hold_record.save()?;
        }
        Ok(())
    }
}
