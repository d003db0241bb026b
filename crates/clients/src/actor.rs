//! Detects whether an agent or a person is running the current command.

use std::collections::BTreeSet;

use gatepost_coord::process::Process;
use gatepost_coord::session_list::{SessionEntry, SessionList};
use gatepost_core::{Error, Result, env};
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;

use crate::client::Client;

/// The variable by which any client can mark an agent's commands.
pub const AGENT_VARIABLE: &str = "AI_AGENT";

/// The variables that agent clients set for the commands they run, sorted.
pub fn list_client_variables() -> BTreeSet<&'static str> {
    let variables = Client::list_all().flat_map(|client| client.profile().command_variables);
    variables.copied().chain([AGENT_VARIABLE]).collect()
}

fn find_client_variable() -> Option<&'static str> {
    list_client_variables().into_iter().find(|name| env::get_var(name).is_some())
}

/// Returns `Agent` if a client variable is set or this process descends from a session recorded in this clone.
pub fn detect_actor(location: &Location) -> Actor {
    let is_agent = find_client_variable().is_some()
        || find_current_session(&SessionList::load_recorded(&location.state()), location).is_some();
    if is_agent { Actor::Agent } else { Actor::Person }
}

/// Finds the session that this command runs under.
pub fn find_current_session<'a>(session_list: &'a SessionList, location: &Location) -> Option<&'a SessionEntry> {
    if session_list.entries.is_empty() {
        return None;
    }
    let id_from_environment =
        Client::list_all().find_map(|client| env::get_string(client.profile().session_id_variable?));
    let id = id_from_environment
        .filter(|id| session_list.entries.iter().any(|entry| entry.session.id == *id))
        .or_else(|| {
            let find_by_process = |process| session_list.entries.iter().find(|entry| entry.session.process == process);
            Process::ancestors().find_map(|(process, _)| find_by_process(process)).map(|entry| entry.session.id.clone())
        })?;
    // A subagent's commands have its parent's id and pid, so only the worktree distinguishes them.
    let current_worktree = Some(location.worktree_id());
    let candidates = session_list.entries.iter().filter(|entry| entry.session.id == id);
    candidates.max_by_key(|entry| (entry.session.home_worktree == current_worktree, entry.session.subagent.is_none()))
}

/// Fails unless a person is running this command. `action` names the operation in the error.
pub fn require_person(location: &Location, action: &str) -> Result<()> {
    if detect_actor(location) == Actor::Person {
        return Ok(());
    }
    let reason =
        find_client_variable().map_or("it runs under an agent's session".to_owned(), |name| format!("{name} is set"));
    Err(Error::usage(format!("only a person may {action}, and this command is an agent's ({reason})"))
        .hint("a person must run it in another terminal, because even what they type in an agent client counts as the agent's"))
}
