//! Determines which session started a running process.
//!
//! A process loses its ancestors when it is reparented, but keeps the variables that its client set.

use gatepost_coord::process::{Process, table};
use gatepost_coord::session_list::{SessionEntry, SessionList};
use gatepost_repo::location::{Location, WorktreeId};

use crate::actor;
use crate::client::Client;

#[derive(Debug, Clone, Copy)]
pub enum ProcessOwner<'a> {
    /// The process is the client that runs this session.
    Client(&'a SessionEntry),
    /// This session started the process.
    Session(&'a SessionEntry),
    /// An agent started it, whose session has ended, is in another clone, or cannot be told from another.
    UnknownAgent,
    /// The person or the system started it.
    NoAgent,
}

pub struct OwnerLookup<'a> {
    location: &'a Location,
    sessions: Vec<&'a SessionEntry>,
}

/// The environment that a process started with.
struct Environment(Vec<String>);

impl Environment {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }
}

impl<'a> OwnerLookup<'a> {
    pub fn new(location: &'a Location, session_list: &'a SessionList) -> Self {
        Self { location, sessions: session_list.entries.iter().filter(|entry| entry.is_active()).collect() }
    }

    /// Returns `None` if no process has `pid`.
    pub fn find_owner(&self, pid: u32) -> Option<ProcessOwner<'a>> {
        let chain: Vec<_> = Process::self_and_ancestors(pid).map(|(process, _)| process).collect();
        let clients = self.select_sessions(|entry| Some(&entry.session.process) == chain.first());
        if let Some(session) = clients.into_iter().min_by_key(|entry| entry.session.subagent.is_some()) {
            return Some(ProcessOwner::Client(session));
        }
        let environment = table::read_environment(chain.first()?.pid).map(Environment);
        let worktree = self.find_worktree(pid);
        let mut candidates =
            chain.iter().map(|ancestor| self.select_sessions(|entry| entry.session.process == *ancestor));
        let owner = match (candidates.find(|sessions| !sessions.is_empty()), &environment) {
            // One client process may run several sessions.
            (Some(sessions), _) => {
                let named = environment
                    .iter()
                    .flat_map(|environment| select_by_session_id(&sessions, environment))
                    .collect::<Vec<_>>();
                select_by_worktree(if named.is_empty() { &sessions } else { &named }, worktree.as_ref())
            }
            (None, Some(environment)) => self.find_by_environment(environment, chain.first()?, worktree.as_ref()),
            (None, None) => None,
        };
        let has_client_variable = |environment: &Environment| {
            actor::list_client_variables().iter().any(|name| environment.get(name).is_some())
        };
        Some(match owner {
            Some(session) => ProcessOwner::Session(session),
            None if environment.as_ref().is_some_and(has_client_variable) => ProcessOwner::UnknownAgent,
            None => ProcessOwner::NoAgent,
        })
    }

    fn select_sessions(&self, is_match: impl Fn(&SessionEntry) -> bool) -> Vec<&'a SessionEntry> {
        self.sessions.iter().copied().filter(|entry| is_match(entry)).collect()
    }

    /// The worktree of this clone that contains the working directory of `pid`.
    fn find_worktree(&self, pid: u32) -> Option<WorktreeId> {
        let location = Location::find_containing(&table::read_working_directory(pid)?).ok()??;
        (location.common_dir == self.location.common_dir).then(|| location.worktree_id())
    }

    /// Finds the session of a `process` that does not descend from any.
    fn find_by_environment(
        &self,
        environment: &Environment,
        process: &Process,
        worktree: Option<&WorktreeId>,
    ) -> Option<&'a SessionEntry> {
        let named = select_by_session_id(&self.sessions, environment);
        if !named.is_empty() {
            return select_by_worktree(&named, worktree);
        }
        let candidates = self.select_sessions(|SessionEntry { session, .. }| {
            let Ok(client) = session.client.parse::<Client>() else { return false };
            let is_in_home = worktree.is_some() && session.home_worktree.as_ref() == worktree;
            let is_started_by_client = match client.adapter().pid_variable().and_then(|name| environment.get(name)) {
                // `/clear` gives the client's process a new session id.
                Some(pid) => pid.parse() == Ok(session.process.pid),
                // A daemon that sets its title, such as `redis-server`, overwrites its environment.
                None if environment.get("PATH").is_none() => is_in_home && worktree.is_some_and(|id| !id.is_primary()),
                None => {
                    let profile = client.profile();
                    let has_marker = profile.command_variables.iter().any(|name| environment.get(name).is_some());
                    is_in_home && has_marker && profile.session_id_variable.is_none()
                }
            };
            is_started_by_client && session.process.domain == process.domain && session.process.start <= process.start
        });
        select_by_worktree(&candidates, worktree)
    }
}

fn select_by_session_id<'a>(sessions: &[&'a SessionEntry], environment: &Environment) -> Vec<&'a SessionEntry> {
    let ids: Vec<_> =
        Client::list_all().filter_map(|client| environment.get(client.profile().session_id_variable?)).collect();
    sessions.iter().copied().filter(|entry| ids.contains(&entry.session.id.as_str())).collect()
}

/// The only one of `sessions`, or else the only one whose home is `worktree`, or else the only one that is no subagent.
fn select_by_worktree<'a>(sessions: &[&'a SessionEntry], worktree: Option<&WorktreeId>) -> Option<&'a SessionEntry> {
    let find_only = |is_match: &dyn Fn(&SessionEntry) -> bool| {
        let mut matches = sessions.iter().copied().filter(|entry| is_match(entry));
        matches.next().filter(|_| matches.next().is_none())
    };
    find_only(&|_| true)
        .or_else(|| find_only(&|entry| worktree.is_some() && entry.session.home_worktree.as_ref() == worktree))
        .or_else(|| find_only(&|entry| entry.session.subagent.is_none()))
}
