//! Adds notifications to the responses that the model reads.

use gatepost_clients::Event;
use gatepost_coord::session::Session;
use gatepost_verdict::Verdict;

use super::EventHandler;
use crate::agent::HookResponse;
use crate::notifications;

impl EventHandler<'_> {
    /// Defers the notes in `response` if the client cannot pass them to the model at this event.
    pub(super) fn deliver_notifications(&self, session: &Session, response: &mut HookResponse) {
        let (payload, state) = (&self.request.payload, self.location.state());
        let verdict = response.evaluation.verdict();
        // The output of an `Ask` verdict is shown to the user, not to the model.
        let model_reads_output = self.request.client.accepts_context_at(self.request.event)
            && self.request.event != Event::SubagentStart
            && verdict != Verdict::Ask;
        if !self.request.client.accepts_context_at(Event::PreToolUse) && !self.is_disabled {
            if model_reads_output {
                response.notifications.extend(
                    response.evaluation.record_if_error(notifications::take_deferred(&state, session)).flatten(),
                );
            } else if self.request.event == Event::PreToolUse && matches!(verdict, Verdict::Note | Verdict::Unknown) {
                response.evaluation.record_if_error(notifications::defer_note(
                    &state,
                    session,
                    &response.evaluation.to_string(),
                ));
            }
        }
        // A subagent that shares the session must not consume the notifications meant for the session.
        if model_reads_output && (payload.agent_id.is_none() || session.subagent.is_some()) {
            response.notifications.extend(
                response.evaluation.record_if_error(notifications::build_new_peer_notice(&state, session)).flatten(),
            );
            response.notifications.extend(
                response.evaluation.record_if_error(notifications::take_notes(&state, session)).into_iter().flatten(),
            );
        }
    }
}
