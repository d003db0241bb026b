//! Separates the changes that a session's commands make to its held files from external changes.

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Content, WorkingFile};

use super::Holds;
use super::hold_record::{Hold, WrittenState};
use crate::operation;
use crate::session::SessionKey;

impl Hold {
    /// Marks the hold as `inherited` if `file` has changed since the session's last write.
    pub(super) fn detect_external_edit(&mut self, file: &WorkingFile) {
        self.inherited |= self.reserved.is_none() && self.is_outdated(file);
    }

    fn is_outdated(&self, file: &WorkingFile) -> bool {
        let differs = |written: &WrittenState| {
            written.content_hash != file.on_disk.compute_hash() || (file.has_mode_change && !written.has_mode_change)
        };
        file.is_changed && self.written.as_ref().is_some_and(|written| differs(written) && !written.is_expired(file))
    }
}

impl Holds<'_> {
    /// Takes the hold for a write that a checkpoint observed, unless it was reserved. `previous` is what the file had
    /// before, or `None` if that was committed or is nobody else's work. Returns the other sessions that hold the file.
    pub fn record_observed_write(
        &self,
        session: &SessionKey,
        subagent: Option<&str>,
        worktree: &Worktree,
        path: &RepoPath,
        previous: Option<Content>,
    ) -> Result<Vec<SessionKey>> {
        let (mut record, mut file) = (self.lock_record(path)?, self.repo.load_changed_file(worktree, path)?);
        // Git is not asked whether a filter explains the difference: such a hold expires when it is next read.
        file.is_changed = file.on_disk != file.in_head || file.has_mode_change;
        let is_here = |hold: &&Hold| hold.worktree == worktree.id && !hold.released;
        let is_overwritten = |hold: &&Hold| previous.is_some() && hold.session != *session && hold.written.is_some();
        let other_holders = record.holds.iter().filter(is_here).filter(is_overwritten).map(|it| it.session.clone());
        let other_holders = other_holders.collect();
        let hold = record.get_or_insert_hold(session, &file, Timestamp::now());
        if hold.reserved.is_none() {
            let is_own_version = |previous: &Content| {
                let is_last_write = |written: &WrittenState| written.content_hash == previous.compute_hash();
                !hold.inherited
                    && hold
                        .written
                        .as_ref()
                        .is_some_and(|it| matches!(previous, Content::Opaque(_)) || is_last_write(it))
            };
            hold.inherited = previous.as_ref().is_some_and(|previous| !is_own_version(previous));
            hold.subagent = subagent.map(str::to_owned);
            self.acquire_hold(&mut record, session, &file);
        }
        record.drop_expired_holds(&file);
        record.save().map(|()| other_holders)
    }

    /// Takes the hold on `path`, which a command of `session` left in conflict.
    pub fn hold_conflict(&self, session: &SessionKey, worktree: &Worktree, path: &RepoPath) -> Result<()> {
        let (mut hold_record, file) = (self.lock_record(path)?, self.repo.load_changed_file(worktree, path)?);
        let hold = hold_record.get_or_insert_hold(session, &file, Timestamp::now());
        (hold.written, hold.inherited) = (Some(WrittenState::from_file(&file)), false);
        hold_record.save()
    }

    /// Whether git generated the content of `file` for an unfinished operation. `false` if that cannot be read.
    pub(super) fn is_generated(&self, file: &WorkingFile, path: &RepoPath) -> bool {
        operation::select_generated_files(self.repo, &file.worktree, [path.clone()])
            .is_ok_and(|paths| !paths.is_empty())
    }
}
