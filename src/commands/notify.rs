//! Sends the result of a command to the sessions that it concerns.

use gatepost_clients::actor;
use gatepost_coord::notes::Note;
use gatepost_coord::session_list::SessionList;
use gatepost_core::Error;
use gatepost_core::time::Timestamp;
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, WorktreeId};
use gatepost_verdict::Actor;

pub(super) struct Notifier<'a> {
    location: &'a Location,
    actor: Actor,
    session_list: SessionList,
}

impl<'a> Notifier<'a> {
    pub fn new(repo: &'a Repo, actor: Actor) -> Self {
        Self { location: repo.location(), actor, session_list: SessionList::load(repo.location()) }
    }

    /// Sends `text` to each active session whose home is `worktree`, except the caller, which reads the command's
    /// output. Returns the errors.
    pub fn notify_sessions(&self, worktree: &WorktreeId, text: &str) -> Vec<Error> {
        let caller = actor::find_current_session(&self.session_list, self.location);
        let note = Note {
            from: self.actor,
            session: caller.map(|caller| caller.session.short_id()),
            worktree: self.location.worktree_id(),
            sent: Timestamp::now(),
            text: format!("(automatic) {text}"),
        };
        let recipients = self.session_list.entries.iter().filter(|entry| {
            entry.session.home_worktree.as_ref() == Some(worktree)
                && entry.is_active()
                && caller.is_none_or(|caller| caller.key != entry.key)
        });
        let errors = recipients.filter_map(|entry| {
            let error = note.send(&self.location.state(), &entry.key).err()?;
            Some(error.with_context(format_args!("cannot notify {}", entry.session)))
        });
        errors.collect()
    }
}
