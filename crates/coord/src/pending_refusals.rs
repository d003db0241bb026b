//! The refused actions of agents that a person can still allow.

use std::collections::HashSet;
use std::time::Duration;

use gatepost_core::{Error, Result};
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;
use gatepost_verdict::Actor;
use gatepost_verdict::log::{self, Entry, Event};

use crate::consent::RefusalId;

/// An older refusal is not listed, but [`allow_refusal`] still accepts its id.
const MAX_PENDING_AGE: Duration = Duration::from_hours(24);

#[derive(Debug, serde::Serialize)]
pub struct PendingRefusal {
    /// Serialized as part of `entry`.
    #[serde(skip)]
    pub id: RefusalId,
    /// The log entry of the latest attempt.
    #[serde(flatten)]
    pub entry: Entry,
}

/// Lists the actions whose latest attempt was refused in the last 24 hours and that no person has allowed since, newest
/// first. Also returns an error for each log line that cannot be decoded.
pub fn list_pending_refusals(state: &StateDirectory) -> Result<(Vec<PendingRefusal>, Vec<Error>)> {
    let ((entries, read_errors), mut seen_ids) = (log::read_entries(state)?, HashSet::new());
    let pending = entries.into_iter().rev().filter_map(|entry| {
        let id = entry.id.as_ref().filter(|&id| seen_ids.insert(id.clone()))?.parse().ok()?;
        let is_pending = entry.actor == Actor::Agent
            && matches!(entry.event, Event::Refused | Event::Unknown)
            && entry.time.elapsed() < MAX_PENDING_AGE;
        is_pending.then_some(PendingRefusal { id, entry })
    });
    Ok((pending.collect(), read_errors))
}

/// Lets the next attempt at the action `id` pass, logs that, and returns the log entry of the refusal. The caller must
/// have checked that a person requests it.
pub fn allow_refusal(location: &Location, id: &RefusalId) -> Result<Entry> {
    let (state, logged_id) = (location.state(), Some(id.to_string()));
    let refusal =
        log::read_entries(&state)?.0.into_iter().rfind(|entry| entry.id == logged_id && entry.actor == Actor::Agent);
    let refusal = refusal.ok_or_else(|| {
        Error::usage(format!("no refusal in this clone has the id {id}")).hint("`gatepost allow-once` lists the ids")
    })?;
    id.allow_once(&state)?;
    let allowance = Entry::new(Event::Allowed, Actor::Person, "allow-once", location).with_id(id);
    Entry { rules: refusal.rules.clone(), ..allowance }.append(&state).map(|()| refusal)
}
