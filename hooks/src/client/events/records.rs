//! Updates the records that an event affects: approvals, holds, authorship, created paths and sessions.

use gatepost_clients::{Call, Event};
use gatepost_coord::consent::PendingApproval;
use gatepost_coord::holds::{self, EndMode};
use gatepost_coord::session::Session;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_gates::system::CreatedPaths;
use gatepost_repo::location::Location;
use gatepost_verdict::Verdict;

use super::EventHandler;
use crate::attribution::{self, CommandObserver};
use crate::client::request::Request;

impl EventHandler<'_> {
    /// Attributes what a shell command changes to `session`. `verdict` is that of the current event.
    pub(super) fn observe_command(&self, session: &Session, verdict: Verdict) -> Result<()> {
        let Request { event, payload, call, analysis, .. } = self.request;
        let observer = || CommandObserver { location: &self.location, session, call_id: payload.call_id() };
        match (event, analysis) {
            (_, Some(analysis)) if verdict != Verdict::Deny => {
                observer().record_baseline(&analysis.predicted, || self.get_or_open_repo())
            }
            _ if event.is_after_tool_use() && !matches!(call, Call::Files(_)) => {
                observer().attribute_changes(|| self.get_or_open_repo())
            }
            (Event::Stop, _) if session.is_idle() => attribution::remove_baselines(&self.location.state(), session),
            _ => Ok(()),
        }
    }

    /// Records what a call creates outside the clone. `verdict` is that of the current event.
    pub(super) fn record_outside_paths(&self, session: &Session, verdict: Verdict) -> Result<()> {
        let Request { event, payload, call, analysis, .. } = self.request;
        let created_paths = || CreatedPaths { location: &self.location, session: session.key() };
        let commands = match (call, analysis) {
            (Call::Shell(_) | Call::Files(_), _) if event.is_after_tool_use() => {
                return created_paths().record_created(&payload.call_id());
            }
            _ if *event != Event::PreToolUse || verdict == Verdict::Deny => return Ok(()),
            (_, Some(analysis)) if !analysis.predicted.is_read_only => analysis.predicted.commands.as_slice(),
            (Call::Files(_), _) => &[],
            _ => return Ok(()),
        };
        created_paths().record_missing(&payload.call_id(), &self.request.list_affected_paths(), commands)
    }

    /// Closes the pending approval of the caller's last tool call, which has ended by the time it sends anything else.
    pub(super) fn close_pending_approval(&self, session: &Session) -> Result<()> {
        let (state, key, subagent) = (self.location.state(), session.key(), self.request.payload.agent_id.as_deref());
        let has_run = self.request.event.is_after_tool_use();
        PendingApproval::take(&state, &key, subagent, self.request.analysis.is_some())?
            .filter(|pending_approval| has_run && pending_approval.call == self.request.payload.call_id())
            .map_or(Ok(()), |pending_approval| self.build_tool_call(session)?.apply_approval(&pending_approval))
    }

    /// Turns the writes of the caller's last tool call into holds.
    pub(super) fn finalize_writes(&self, session: &Session) -> Result<()> {
        let (state, key, subagent) = (self.location.state(), session.key(), self.request.payload.agent_id.as_deref());
        if let (Event::PostToolUse, Call::Files(_), Some(worktree)) =
            (self.request.event, &self.request.call, self.location.worktree())
        {
            for file in self.request.list_affected_paths() {
                if let Some(path) = RepoPath::from_absolute(&worktree.root, file)
                    && Location::find_containing(file)?.as_ref() == Some(&self.location)
                {
                    self.open_holds()?.record_write(&key, &worktree, &path)?;
                }
            }
        }
        if holds::has_reservations(&state, &key)? {
            self.open_holds()?.finalize_reservations(&key, |reserving_subagent| {
                reserving_subagent == subagent || session.is_idle()
            })?;
        }
        Ok(())
    }

    pub(super) fn end_sessions(&self, should_end: impl Fn(&Session) -> bool, end_mode: EndMode) -> Result<()> {
        let holds = self.open_holds()?;
        let to_end = holds.session_list().entries.iter().filter(|session_entry| should_end(&session_entry.session));
        to_end.into_iter().try_for_each(|session_entry| holds.end_session(&session_entry.key, end_mode))
    }
}
