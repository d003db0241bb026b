//! Runs the gates for an event.

use std::time::Instant;

use gatepost_clients::call::{Edit, FileOperations};
use gatepost_clients::{Call, Event};
use gatepost_coord::session::Session;
use gatepost_core::{Error, Result};
use gatepost_gates::context::GateContext;
use gatepost_gates::dispatch::agent::{AgentEvent, Rewrite, ToolOperation, evaluate_event, needs_read_evaluation};
use gatepost_gates::{secret, system};
use gatepost_policy::EffectivePolicy;
use gatepost_shell::Effects;
use gatepost_verdict::{Actor, Evaluation};

use super::EventHandler;
use crate::agent::{EVALUATION_TIMEOUT, HookResponse};
use crate::checkpoints::CallCheckpoints;
use crate::client::request::{CommandAnalysis, Request};
use crate::client::stop;
use crate::rule_index::RuleIndex;

impl EventHandler<'_> {
    pub(super) fn handle_pre_tool_use(&self, session: &Session, checkpoints: &CallCheckpoints) -> Result<HookResponse> {
        let refusal_id = || self.request.payload.build_refusal_id();
        let evaluate =
            |operation| Ok(self.build_tool_call(session)?.handle_pre_tool_use(operation, checkpoints, refusal_id));
        let needs_check = |commands: &[_], reads| {
            needs_read_evaluation(&self.location.state(), reads)
                || RuleIndex::load(&self.location, || self.get_or_open_repo()).may_match(
                    &self.location,
                    commands,
                    reads,
                )
        };
        match &self.request.call {
            Call::Files(FileOperations { edits, effects }) => {
                let rewrites: Vec<_> =
                    edits.values().map(|edits| move |before: &[u8]| Edit::apply_all(edits, before)).collect();
                let edits: Vec<_> =
                    edits.keys().zip(&rewrites).map(|(path, rewrite)| (path.as_path(), rewrite as Rewrite)).collect();
                let operation = ToolOperation::Files { edits: &edits, effects };
                Ok(self.build_tool_call(session)?.handle_pre_tool_use(operation, checkpoints, refusal_id))
            }
            Call::Shell(_) => {
                let Some(CommandAnalysis { predicted: analysis, has_skipped_discard }) = &self.request.analysis else {
                    return Ok(HookResponse::default());
                };
                let is_unaffected = analysis.effects.is_empty()
                    && !system::may_match_commands(analysis)?
                    && !needs_check(&analysis.commands, &analysis.reads);
                let mut response =
                    if is_unaffected { HookResponse::default() } else { evaluate(ToolOperation::Shell(analysis))? };
                let mut unchecked =
                    Evaluation { findings: Vec::new(), unknown: analysis.unchecked.iter().map(Error::new).collect() };
                if !analysis.is_read_only && analysis.named_paths.len() == Effects::MAX_NAMED_PATHS {
                    let cause = format!(
                        "the worktrees of the paths after the first {}, which get no checkpoint",
                        Effects::MAX_NAMED_PATHS
                    );
                    unchecked.unknown.push(Error::limit_exceeded(cause));
                }
                response
                    .extend(HookResponse { is_incomplete: *has_skipped_discard, ..self.log_and_respond(unchecked) });
                Ok(response)
            }
            Call::DiscardWorktree => {
                let home_worktree = session
                    .home_worktree
                    .as_ref()
                    .map(|home_worktree| self.get_or_open_repo()?.find_worktree(home_worktree))
                    .transpose()?
                    .flatten();
                home_worktree.map_or(Ok(HookResponse::default()), |home_worktree| {
                    evaluate(ToolOperation::DiscardWorktree(&home_worktree.root))
                })
            }
            Call::Dispatch => evaluate(ToolOperation::Dispatch),
            Call::Read(reads) if needs_check(&[], reads) => evaluate(ToolOperation::Read(reads)),
            Call::Opaque | Call::Read(_) | Call::ReadOnly | Call::Ignored => Ok(HookResponse::default()),
        }
    }

    /// Returns an empty response unless the event is the session's own decision to end its turn.
    pub(super) fn check_turn_end(&self, session: &Session) -> Result<HookResponse> {
        let Request { event, client, payload, .. } = self.request;
        let is_stop = *event == Event::Stop || (*event == Event::SubagentStop && session.subagent.is_some());
        if is_stop && !self.is_disabled && !client.adapter().is_turn_interrupted(payload) {
            stop::check_stop(self.get_or_open_repo()?, session, *client)
        } else {
            Ok(HookResponse::default())
        }
    }

    /// Reports the credentials in the output of a finished call. An edit tool shows the model only its own input.
    pub(super) fn check_output(&self, session: &Session) -> Result<HookResponse> {
        let Request { event, payload, call, first_read, .. } = self.request;
        if !event.is_after_tool_use() || self.is_disabled || matches!(call, Call::Files(_)) {
            return Ok(HookResponse::default());
        }
        let leaks = secret::find_in_output(&payload.extract_output_text()?, payload.raw_input(), first_read.as_ref());
        if leaks.is_empty() {
            return Ok(HookResponse::default());
        }
        self.run_checks(session, Some(AgentEvent::CredentialsInOutput(&leaks)))
    }

    /// Runs the gates for an `event` that is not part of a tool call.
    pub(super) fn run_checks(&self, session: &Session, event: Option<AgentEvent>) -> Result<HookResponse> {
        let effective_policy = EffectivePolicy::load_valid_parts(self.get_or_open_repo()?, Actor::Agent);
        let context =
            GateContext::new(self.get_or_open_repo()?, &effective_policy, session, Instant::now() + EVALUATION_TIMEOUT);
        let mut evaluation = event.map(|event| evaluate_event(&context, event)).unwrap_or_default();
        evaluation.unknown.extend(effective_policy.list_errors());
        Ok(self.log_and_respond(evaluation))
    }
}
