//! Routes each client event to the checkpoints, the session's records, the gates and the notifications.

mod checks;
mod delivery;
mod records;

use std::cell::OnceCell;

use gatepost_checkpoints::record::Caller;
use gatepost_clients::{Call, Event};
use gatepost_coord::holds::{self, EndMode, Holds};
use gatepost_coord::session::Session;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::{Error, Result, paths};
use gatepost_gates::dispatch::agent::AgentEvent;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Evaluation, Verdict};
use gatepost_worktrees::Worktrees;

use super::identity;
use super::request::Request;
use crate::agent::{HookResponse, ToolCall};
use crate::checkpoints::{CallCheckpoints, Checkpointer};
use crate::log::AgentLog;
use crate::notifications;

pub(super) fn handle_event(request: &Request, clones: &[Location]) -> HookResponse {
    let mut response = HookResponse::default();
    for location in clones.iter().cloned() {
        let state = location.state();
        let is_disabled = state.get_disabled_time().is_some();
        state.record_hook_call(&request.client.call_marker_name(request.event));
        let handler = EventHandler { request, location, is_disabled, repo: OnceCell::new() };
        let mut clone_response = handler.run().unwrap_or_else(|error| handler.log_failure(error));
        // Each clone reports what the call does outside all of them.
        clone_response.evaluation.findings.retain(|finding| !response.evaluation.findings.contains(finding));
        // Records are still updated while the gates are disabled, so they are correct when the gates are re-enabled.
        response.extend(if is_disabled {
            let HookResponse { notifications, user_notices, .. } = clone_response;
            HookResponse { notifications, user_notices, ..HookResponse::default() }
        } else {
            clone_response
        });
    }
    response
}

/// Handles one event in one clone.
struct EventHandler<'a> {
    request: &'a Request,
    location: Location,
    is_disabled: bool,
    /// Opened lazily, since most events do not need it.
    repo: OnceCell<Repo>,
}

impl EventHandler<'_> {
    fn get_or_open_repo(&self) -> Result<&Repo> {
        if let Some(repo) = self.repo.get() {
            return Ok(repo);
        }
        let opened = Repo::open(self.location.clone())?.with_merge_base_cache();
        Ok(self.repo.get_or_init(|| opened))
    }

    fn open_holds(&self) -> Result<Holds<'_>> {
        self.get_or_open_repo().map(Holds::new)
    }

    fn log_and_respond(&self, evaluation: Evaluation) -> HookResponse {
        if !self.is_disabled {
            AgentLog { location: &self.location, client: self.request.client }.append_evaluation(
                &evaluation,
                None,
                false,
            );
        }
        evaluation.into()
    }

    fn log_failure(&self, error: Error) -> HookResponse {
        HookResponse { is_incomplete: true, ..self.log_and_respond(error.into()) }
    }

    fn run(&self) -> Result<HookResponse> {
        let Request { payload, client, event, .. } = self.request;
        let mut record_errors = Evaluation::default();
        // An error in the session's records does not keep the checkpoints from being taken.
        let session = (*event != Event::SessionEnd)
            .then(|| identity::update_session_record(self.request, &self.location, &mut record_errors));
        let valid_session = session.as_ref().and_then(|session| session.as_ref().ok());
        if valid_session.is_some_and(|session| session.uses_user_hooks != self.request.hook_source.is_user_level) {
            return Ok(HookResponse::default());
        }
        let checkpointer = Checkpointer {
            location: &self.location,
            open_repo: &|| self.get_or_open_repo(),
            caller: Caller {
                client: client.to_string(),
                session: payload.session_id.clone(),
                subagent: payload.agent_id.clone(),
            },
            call_id: payload.call_id(),
            process: valid_session.map(|session| session.process.clone()),
            is_exclusive: client.profile().serializes_writing_calls,
        };
        // An approval transfers holds, which must precede the attribution of what the call has changed.
        if let Some(session) = valid_session.filter(|_| self.is_seen_by_gates() && *event != Event::ConfigChange) {
            record_errors.record_if_error(self.close_pending_approval(session));
        }
        let mut checkpoint_response = HookResponse::default();
        if let Some(call_event) = self.request.to_call_event(&checkpointer.call_id) {
            let is_edit = matches!(self.request.call, Call::Files(_));
            checkpointer.handle_event(call_event, is_edit, &mut checkpoint_response);
        }
        let checkpoints = CallCheckpoints::start(&checkpointer, self.request.plan_call());
        let result = match session {
            Some(session) => session.map(|session| self.handle_session_event(&session, &checkpoints, record_errors)),
            None => {
                let end_mode = if payload.is_clear() { EndMode::Final } else { EndMode::Resumable };
                self.end_sessions(|session| session.id == payload.session_id, end_mode)
                    .map(|()| HookResponse::default())
            }
        };
        let mut response = result.unwrap_or_else(|error| self.log_failure(error));
        checkpoint_response.extend(checkpoints.finish(response.evaluation.verdict() == Verdict::Deny));
        let evaluation = self.log_and_respond(checkpoint_response.evaluation).evaluation;
        response.extend(HookResponse { evaluation, ..checkpoint_response });
        Ok(response)
    }

    /// Other tools may run concurrently with a checked tool, so their events do not end its call.
    fn is_seen_by_gates(&self) -> bool {
        let Request { event, client, payload, .. } = self.request;
        !event.is_tool_event() || client.profile().checked_tools.contains(&payload.tool_name.as_str())
    }

    /// An error in `record_errors` is reported, and does not keep the gates from running.
    fn handle_session_event(
        &self,
        session: &Session,
        checkpoints: &CallCheckpoints,
        mut record_errors: Evaluation,
    ) -> HookResponse {
        let mut response = self
            .dispatch_event(session, checkpoints, &mut record_errors)
            .unwrap_or_else(|error| self.log_failure(error));
        record_errors.record_if_error(self.observe_command(session, response.evaluation.verdict()));
        record_errors.record_if_error(self.record_outside_paths(session, response.evaluation.verdict()));
        response.extend(self.log_and_respond(record_errors));
        response.extend(self.check_output(session).unwrap_or_else(|error| self.log_and_respond(error.into())));
        self.deliver_notifications(session, &mut response);
        response
    }

    fn dispatch_event(
        &self,
        session: &Session,
        checkpoints: &CallCheckpoints,
        record_errors: &mut Evaluation,
    ) -> Result<HookResponse> {
        let (payload, state) = (&self.request.payload, self.location.state());
        if !self.is_seen_by_gates() {
            let should_check = self.request.event == Event::PreToolUse && !self.is_disabled;
            return if should_check {
                self.handle_pre_tool_use(session, checkpoints)
            } else {
                Ok(HookResponse::default())
            };
        }
        // The client may send this event at any time, including while a tool call is pending.
        if self.request.event == Event::ConfigChange {
            let file = payload.file_path.as_deref().map(paths::resolve_path);
            return self.run_checks(session, file.as_deref().map(AgentEvent::SettingsChange));
        }
        record_errors.record_if_error(self.finalize_writes(session));
        let response = self.check_turn_end(session).unwrap_or_else(|error| self.log_failure(error));
        if response.evaluation.verdict() == Verdict::Deny {
            return Ok(response);
        }
        let (key, subagent) = (session.key(), payload.agent_id.as_deref().unwrap_or_default().as_bytes());
        match self.request.event {
            Event::PreToolUse if !self.is_disabled => return self.handle_pre_tool_use(session, checkpoints),
            Event::SessionStart => return self.handle_session_start(session, record_errors),
            Event::SubagentStop if session.subagent.is_some() => {
                self.open_holds()?.end_session(&key, EndMode::Resumable)?
            }
            Event::SubagentStop => key.remove_marker(&state, MarkerKind::Running, subagent)?,
            Event::SubagentStart => _ = key.create_marker(&state, MarkerKind::Running, subagent)?,
            Event::Stop | Event::UserPromptSubmit => {
                key.remove_all_markers(&state, MarkerKind::WroteIn)?;
                if holds::has_holds(&state, &key)? {
                    self.open_holds()?.expire_holds(&key)?;
                }
            }
            _ => {}
        }
        Ok(response)
    }

    fn build_tool_call<'a>(&'a self, session: &'a Session) -> Result<ToolCall<'a>> {
        Ok(ToolCall {
            repo: self.get_or_open_repo()?,
            session,
            subagent: self.request.payload.agent_id.as_deref(),
            client: self.request.client,
            id: self.request.payload.call_id(),
        })
    }

    fn handle_session_start(&self, session: &Session, record_errors: &mut Evaluation) -> Result<HookResponse> {
        if self.request.payload.is_clear() {
            let is_cleared = |other: &Session| other.process == session.process && other.id != session.id;
            record_errors.record_if_error(self.end_sessions(is_cleared, EndMode::Final));
        }
        record_errors.record_if_error(self.open_holds()?.end_dead_sessions());
        let directory = record_errors.record_if_error(self.request.payload.cwd());
        let event =
            directory.as_deref().map(|directory| AgentEvent::SessionStart { location: &self.location, directory });
        let mut response = self.run_checks(session, event)?;
        let effective_policy = EffectivePolicy::load_valid_parts(self.get_or_open_repo()?, Actor::Agent);
        if !self.is_disabled && !self.request.payload.is_compaction() {
            response.add_notices(effective_policy.unmet_min_version.iter().map(ToString::to_string).collect());
            response.notifications.extend(
                Worktrees::new(self.get_or_open_repo()?, &effective_policy, Actor::Agent).restore_primary_at_start(),
            );
        }
        let summary = notifications::build_startup_summary(self.get_or_open_repo()?, &effective_policy, session);
        response.notifications.extend(response.evaluation.record_if_error(summary).into_iter().flatten());
        Ok(response)
    }
}
