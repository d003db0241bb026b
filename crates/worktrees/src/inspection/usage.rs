//! Detects whether a worktree is in use, from three independent sources: sessions, git's lock and processes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_clients::actor;
use gatepost_coord::dismissal;
use gatepost_coord::holds::{Holder, Holds};
use gatepost_coord::process::{self, Liveness, Process};
use gatepost_coord::session::Session;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, text};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;

use crate::blocker::{Blocker, BlockerReason, format_path_list};

const MAX_LISTED_PROCESSES: usize = 3;

pub struct WorktreeUsage<'a> {
    holds: Holds<'a>,
    state: StateDirectory,
    /// The session that this command runs under.
    caller: Option<Session>,
    paths_in_use: Result<Vec<(u32, PathBuf)>>,
}

impl<'a> WorktreeUsage<'a> {
    pub fn collect(repo: &'a Repo) -> Self {
        let holds = Holds::new(repo);
        let caller =
            actor::find_current_session(holds.session_list(), repo.location()).map(|entry| entry.session.clone());
        Self { holds, state: repo.state(), caller, paths_in_use: process::list_paths_in_use() }
    }

    /// Includes the caller, whose working directory would otherwise be deleted.
    pub fn find_linked_blockers(&self, worktree: &Worktree) -> Vec<Blocker> {
        let lock = check_git_lock(&self.state, worktree).unwrap_or_else(|error| Some(error.into()));
        let processes = self.find_process_blocker(|_, path| path.starts_with(&worktree.root));
        self.find_session_blockers(worktree, |_| true)
            .chain(lock)
            .chain(processes)
            .chain(self.read_error_blockers())
            .collect()
    }

    /// Excludes the caller. `excluded` lists directories under the primary that are not part of its checkout.
    pub fn find_primary_blockers(&self, primary: &Worktree, excluded: &[PathBuf]) -> Vec<Blocker> {
        let caller_chain: Vec<_> =
            Process::self_and_ancestors(std::process::id()).map(|(process, _)| process).collect();
        let is_inside = |path: &Path| {
            path.starts_with(&primary.root) && !excluded.iter().any(|excluded| path.starts_with(excluded))
        };
        let processes =
            self.find_process_blocker(|pid, path| is_inside(path) && !self.belongs_to_caller(pid, &caller_chain));
        let sessions = self.find_session_blockers(primary, |entry| self.is_peer(&entry.session));
        sessions.chain(processes).chain(self.read_error_blockers()).collect()
    }

    /// Whether `pid` is this process, an ancestor, another process of its pipeline, or part of its session.
    fn belongs_to_caller(&self, pid: u32, caller_chain: &[Process]) -> bool {
        let process_chain: Vec<_> = Process::self_and_ancestors(pid).map(|(process, _)| process).collect();
        let Some(process) = process_chain.first() else { return false };
        let is_in_pipeline = process_chain.get(1) == caller_chain.get(1)
            && caller_chain.first().is_some_and(|current| process.start >= current.start);
        caller_chain.contains(process)
            || is_in_pipeline
            || self.caller.as_ref().is_some_and(|caller| process_chain.contains(&caller.process))
    }

    pub fn is_peer(&self, session: &Session) -> bool {
        self.caller.as_ref().is_none_or(|caller| session.is_peer_of(caller))
    }

    /// One blocker per unreadable session record, because that session may be using the worktree.
    pub fn read_error_blockers(&self) -> impl Iterator<Item = Blocker> {
        self.holds.session_list().read_errors.iter().cloned().map(Blocker::from)
    }

    pub fn find_holders(&self, worktree: &Worktree, path: &RepoPath) -> Result<Vec<Holder>> {
        self.holds.find_holders_of_changed_file(worktree, path)
    }

    /// The other sessions that hold any of `changed`.
    pub fn find_holder_blockers(&self, worktree: &Worktree, changed: &BTreeSet<RepoPath>) -> Vec<Blocker> {
        let mut held = BTreeMap::new();
        for path in changed {
            let holders = match self.find_holders(worktree, path) {
                Ok(holders) => holders,
                Err(error) => return vec![error.into()],
            };
            for Holder { session_entry: entry, .. } in holders {
                if self.is_peer(&entry.session) {
                    held.entry(entry.key.clone()).or_insert((entry, Vec::new())).1.push(path);
                }
            }
        }
        let describe = |(entry, paths): (SessionEntry, Vec<_>)| {
            create_session_blocker(&entry, format!("{} holds {}", entry.session, format_path_list(paths)))
        };
        held.into_values().map(describe).collect()
    }

    fn find_session_blockers(
        &self,
        worktree: &Worktree,
        should_include: impl Fn(&SessionEntry) -> bool,
    ) -> impl Iterator<Item = Blocker> {
        let entries = self.holds.session_list().entries.iter();
        let home_sessions = entries.filter(|entry| entry.session.home_worktree.as_ref() == Some(&worktree.id));
        home_sessions
            .filter(move |entry| entry.is_active() && should_include(entry))
            .map(|entry| create_session_blocker(entry, format!("it is the home of {}", entry.session)))
    }

    fn find_process_blocker(&self, should_include: impl Fn(u32, &Path) -> bool) -> Option<Blocker> {
        let in_use = match &self.paths_in_use {
            Ok(in_use) => in_use,
            Err(error) => return Some(error.clone().into()),
        };
        let pids: BTreeSet<_> =
            in_use.iter().filter(|(pid, path)| should_include(*pid, path)).map(|(pid, _)| *pid).collect();
        let describe = |&pid: &u32| {
            let name = Process::self_and_ancestors(pid).next().map(|(_, name)| name).unwrap_or_default();
            format!("{} (pid {pid})", text::quote_name(name))
        };
        let descriptions: Vec<_> = pids.iter().take(MAX_LISTED_PROCESSES).map(describe).collect();
        (!descriptions.is_empty())
            .then(|| Blocker::new(BlockerReason::Process, format!("it is in use by {}", descriptions.join(", "))))
    }
}

/// If the liveness of `entry` is unknown, the blocker names the command that ends the session.
fn create_session_blocker(entry: &SessionEntry, detail: String) -> Blocker {
    if entry.liveness() != Liveness::Unknown {
        return Blocker::new(BlockerReason::Session, detail);
    }
    let command = format!("gatepost sessions --end {}", text::quote_shell_word(entry.session.full_id()));
    let detail = format!(
        "{detail}; that session may still be running in another container or on another machine; \
         if it is not, a person can run `{command}`"
    );
    Blocker::new(BlockerReason::Session, detail).with_suggested_command(command)
}

/// In a sandbox, the processes that use a worktree which was created outside the sandbox are not visible.
pub(super) fn check_process_visibility(worktree: &Worktree) -> Option<Blocker> {
    let sandbox_start = process::get_sandbox_start_time()?;
    (files::get_mtime(&worktree.git_dir.join("commondir")) < Some(sandbox_start)).then(|| {
        let detail = "this command runs in its own pid namespace and cannot see the processes that may use it; \
                      run the command outside the sandbox, or remove the worktree by name";
        Blocker::new(BlockerReason::Unknown, detail)
    })
}

/// `git worktree lock` blocks removal, unless the lock is Claude Code's and its process is known to have ended.
fn check_git_lock(state: &StateDirectory, worktree: &Worktree) -> Result<Option<Blocker>> {
    let Some(reason) = files::read_file(&worktree.git_dir.join("locked"))? else { return Ok(None) };
    let reason = reason.trim();
    let blocker = Blocker::new(BlockerReason::Locked, format!("git has it locked: {}", text::quote_name(reason)));
    let Some((pid, start)) = parse_client_lock(reason) else { return Ok(Some(blocker)) };
    Ok(match process::get_liveness_in_any_namespace(pid, start) {
        Liveness::Live => Some(blocker),
        Liveness::Unknown if !dismissal::is_dismissed(state, pid, start) => {
            let detail = format!("{}; processes outside this pid namespace cannot be checked", blocker.detail);
            let command = format!("git worktree unlock {}", text::quote_shell_path(&worktree.root));
            Some(Blocker { detail, ..blocker }.with_suggested_command(command))
        }
        Liveness::Unknown | Liveness::Gone => None,
    })
}

/// Parses the pid and start time from `claude session NAME (pid P start S)`, or the equivalent for an agent.
fn parse_client_lock(reason: &[u8]) -> Option<(u32, u64)> {
    let (_, process) = reason.to_str().ok()?.strip_prefix("claude ")?.strip_suffix(')')?.rsplit_once("(pid ")?;
    let (pid, start) = process.split_once(" start ")?;
    Some((pid.parse().ok()?, start.parse().ok()?))
}
