//! The long-running processes and listening ports of each worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::time::Duration;

use gatepost_clients::process_owner::{OwnerLookup, ProcessOwner};
use gatepost_coord::process::{Process, table};
use gatepost_coord::session_list::SessionList;
use gatepost_core::process_table::ProcessDetails;
use gatepost_core::{Result, text};
use gatepost_gates::leak;
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use serde::Serialize;

/// A younger process is listed only if it listens on a port.
const MIN_AGE: Duration = Duration::from_secs(60);
const MAX_COMMAND_CHARS: usize = 200;
/// A shell is listed only if it listens on a port: the program that it runs has its own entry.
const SHELLS: [&str; 9] = ["sh", "bash", "dash", "zsh", "ash", "ksh", "fish", "pwsh", "powershell"];

#[derive(Serialize)]
pub struct ProcessView {
    pub pid: u32,
    /// With credentials masked.
    pub command: String,
    /// The TCP ports that it listens on.
    pub ports: BTreeSet<u16>,
    /// The id of the session that started it.
    pub session: Option<String>,
}

impl ProcessView {
    /// Groups the processes by the worktree that contains their working directory, with the listeners first.
    pub fn collect_by_worktree(repo: &Repo, session_list: &SessionList) -> Result<BTreeMap<WorktreeId, Vec<Self>>> {
        let worktrees = repo.worktrees()?;
        let find_worktree = |directory: &Path| {
            let containing = worktrees.iter().filter(|worktree| directory.starts_with(&worktree.root));
            containing.max_by_key(|worktree| worktree.root.as_os_str().len())
        };
        let directories = table::list_working_directories()?;
        let mut worktrees_by_pid: BTreeMap<_, _> =
            directories.iter().filter_map(|(pid, directory)| Some((*pid, find_worktree(directory)?))).collect();
        for (process, _) in Process::self_and_ancestors(std::process::id()) {
            worktrees_by_pid.remove(&process.pid);
        }
        let pids = Vec::from_iter(worktrees_by_pid.keys().copied());
        let (sockets, lookup) = (table::read_sockets(&pids)?, OwnerLookup::new(repo.location(), session_list));
        let mut views = BTreeMap::<_, Vec<_>>::new();
        for process in table::read_processes(&pids)? {
            let listening = sockets.iter().filter(|socket| socket.pid == process.pid && socket.is_listening);
            let ports: BTreeSet<_> = listening.map(|socket| socket.local_port).collect();
            let is_listed = !ports.is_empty() || (process.age >= MIN_AGE && !SHELLS.contains(&process.name_stem()));
            let Some(worktree) = worktrees_by_pid.get(&process.pid).filter(|_| is_listed) else { continue };
            let session = match lookup.find_owner(process.pid) {
                None | Some(ProcessOwner::Client(_)) => continue,
                Some(ProcessOwner::Session(entry)) => Some(entry.session.full_id().to_owned()),
                Some(ProcessOwner::UnknownAgent | ProcessOwner::NoAgent) => None,
            };
            let view = Self { pid: process.pid, command: format_command(&process), ports, session };
            views.entry(worktree.id.clone()).or_default().push(view);
        }
        views.values_mut().for_each(|processes| processes.sort_by_key(|process| process.ports.is_empty()));
        Ok(views)
    }
}

/// Masks before it truncates, because a truncated credential is not recognized.
fn format_command(process: &ProcessDetails) -> String {
    text::escape_and_truncate(leak::redact_text(&process.to_command_line()), MAX_COMMAND_CHARS)
}

impl fmt::Display for ProcessView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pid {}", self.pid)?;
        self.ports.iter().try_for_each(|port| write!(f, ", port {port}"))?;
        if let Some(id) = &self.session {
            write!(f, ", session {}", text::escape_to_ascii(gatepost_coord::session::shorten_id(id)))?;
        }
        write!(f, ": {}", self.command)
    }
}
