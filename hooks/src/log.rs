//! Writes the results of agents' calls to the log.

use gatepost_clients::Client;
use gatepost_coord::consent::RefusalId;
use gatepost_repo::location::Location;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Evaluation};

/// The log of the clone at `location`, for the calls of `client`.
#[derive(Clone, Copy)]
pub(crate) struct AgentLog<'a> {
    pub location: &'a Location,
    pub client: Client,
}

impl AgentLog<'_> {
    /// Logs `evaluation` unless it allows the action. Errors are ignored: a full disk must not change the response.
    pub fn append_evaluation(self, evaluation: &Evaluation, refusal_id: Option<&RefusalId>, is_overridden: bool) {
        if let Some(entry) = Entry::from_evaluation(evaluation, Actor::Agent, &self.client.to_string(), self.location) {
            let event = if is_overridden { Event::Overridden } else { entry.event };
            let _ = Entry { event, id: refusal_id.map(ToString::to_string), ..entry }.append(&self.location.state());
        }
    }
}
