//! The immutable contexts that gates receive.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::BString;
use gatepost_coord::holds::Holds;
use gatepost_coord::session::Session;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result};
use gatepost_policy::{EffectivePolicy, Policy};
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_repo::{Commit, ExcludedHistory, ObjectId, Repo, Status};
use gatepost_verdict::Actor;

/// The context of an agent's action.
pub struct GateContext<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) holds: Holds<'a>,
    pub(crate) effective_policy: &'a EffectivePolicy,
    pub(crate) session: &'a Session,
    /// The subagent that makes the call, if it is not the session itself.
    pub subagent: Option<&'a str>,
    /// Evaluates without reserving or recording anything.
    pub is_dry_run: bool,
    pub(crate) deadline: Instant,
    /// The status of each worktree whose checkpoint is current, computed on first use.
    checkpoint_statuses: Vec<(WorktreeId, OnceCell<Option<Vec<Status>>>)>,
    /// By directory. A command may name thousands of files in a few directories.
    containing_worktrees: RefCell<HashMap<PathBuf, Option<Worktree>>>,
}

impl<'a> GateContext<'a> {
    pub fn new(repo: &'a Repo, effective_policy: &'a EffectivePolicy, session: &'a Session, deadline: Instant) -> Self {
        Self {
            repo,
            holds: Holds::new(repo),
            effective_policy,
            session,
            subagent: None,
            is_dry_run: false,
            deadline,
            checkpoint_statuses: Vec::new(),
            containing_worktrees: RefCell::default(),
        }
    }

    /// Declares that a checkpoint of each of `worktrees` has just been taken, in full and without errors.
    pub fn set_scanned_worktrees(&mut self, worktrees: Vec<WorktreeId>) {
        self.checkpoint_statuses = worktrees.into_iter().map(|id| (id, OnceCell::new())).collect();
    }

    /// The uncommitted changes of `worktree`, if its checkpoint can tell them without another scan.
    pub(crate) fn get_checkpoint_status(&self, worktree: &Worktree) -> Option<&[Status]> {
        let (_, status) = self.checkpoint_statuses.iter().find(|(id, _)| *id == worktree.id)?;
        status.get_or_init(|| gatepost_checkpoints::status::list_uncommitted(self.repo, worktree)).as_deref()
    }

    /// The worktree that contains the resolved `directory`, if its innermost repository is this clone.
    pub(crate) fn find_containing_worktree(&self, directory: &Path) -> Result<Option<Worktree>> {
        if let Some(cached) = self.containing_worktrees.borrow().get(directory) {
            return Ok(cached.clone());
        }
        let location = Location::find_containing(directory)?;
        let worktree =
            location.filter(|it| it.common_dir == self.repo.location().common_dir).and_then(|it| it.worktree());
        self.containing_worktrees.borrow_mut().insert(directory.to_owned(), worktree.clone());
        Ok(worktree)
    }

    /// Fails after the deadline. `describe_remaining` names what has not been evaluated, such as "3 files".
    pub(crate) fn check_deadline(&self, describe_remaining: impl FnOnce() -> String) -> Result<()> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(Error::timeout(format!("the evaluation timed out before the last {}", describe_remaining())))
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.effective_policy.policy
    }

    /// Whether the resolved `path` is in a worktree of this clone, at any depth of nested repositories, or in its git
    /// directory.
    pub(crate) fn contains_path(&self, path: &Path) -> Result<bool> {
        Ok(path.starts_with(&self.repo.location().common_dir)
            || self.repo.worktrees()?.iter().any(|worktree| path.starts_with(&worktree.root)))
    }

    /// The other sessions whose processes have not exited.
    pub(crate) fn active_peers(&self) -> impl Iterator<Item = &SessionEntry> {
        self.holds
            .session_list()
            .entries
            .iter()
            .filter(|session_entry| session_entry.session.is_peer_of(self.session) && session_entry.is_active())
    }

    pub(crate) fn peers_based_in(&self, worktree: &WorktreeId) -> impl Iterator<Item = &SessionEntry> {
        self.active_peers().filter(move |session_entry| session_entry.session.home_worktree.as_ref() == Some(worktree))
    }

    /// Whether another session could hold a file in `worktree`. If not, git need not be queried about affected paths.
    pub(crate) fn may_have_other_holders(&self, worktree: &WorktreeId) -> Result<bool> {
        Ok(self.list_paths_held_by_others(worktree)?.is_none_or(|paths| !paths.is_empty()))
    }

    /// Lists the files in `worktree` that another session may hold. `None` means every changed file.
    pub(crate) fn list_paths_held_by_others(&self, worktree: &WorktreeId) -> Result<Option<Vec<RepoPath>>> {
        if !worktree.is_primary() && self.peers_based_in(worktree).next().is_some() {
            return Ok(None);
        }
        let session_keys =
            self.active_peers().map(|peer| peer.key.clone()).chain(self.subagent.map(|_| self.session.key()));
        let paths = session_keys
            .map(|key| self.holds.list_recorded_paths(&key, worktree))
            .collect::<Result<Option<Vec<_>>>>()?;
        Ok(paths.map(|paths| paths.concat()))
    }
}

/// The context of an action by a person or an agent, in a git hook or on the command line.
#[derive(Clone, Copy)]
pub struct RepositoryContext<'a> {
    pub repo: &'a Repo,
    pub effective_policy: &'a EffectivePolicy,
    pub actor: Actor,
}

/// One ref of a push.
#[derive(Debug, Clone)]
pub struct RefUpdate {
    /// As the user wrote it: a full ref, `HEAD` or any revision.
    pub source: BString,
    /// None for a deletion.
    pub new: Option<ObjectId>,
    pub destination: BString,
    /// None if the remote lacks the ref.
    pub old: Option<ObjectId>,
}

/// The context of a push.
pub struct PushContext<'a> {
    pub repo: &'a Repo,
    pub effective_policy: &'a EffectivePolicy,
    pub actor: Actor,
    /// The remote's name, or its URL if it has none.
    pub remote: &'a [u8],
    pub url: &'a [u8],
    pub updates: &'a [RefUpdate],
    /// Starts empty. It caches [`Self::list_unpublished_commits`].
    pub unpublished_commits: OnceCell<Vec<Commit>>,
}

impl PushContext<'_> {
    /// The pushed commits that no old id and no remote-tracking ref reaches, newest first.
    pub(crate) fn list_unpublished_commits(&self) -> Result<&[Commit]> {
        if let Some(cached) = self.unpublished_commits.get() {
            return Ok(cached);
        }
        let commits =
            self.repo.list_commits(&self.list_new_ids(), ExcludedHistory::WithRemotes(&self.list_old_ids()))?;
        Ok(self.unpublished_commits.get_or_init(|| commits))
    }

    pub(crate) fn list_new_ids(&self) -> Vec<ObjectId> {
        self.updates.iter().filter_map(|update| update.new).collect()
    }

    pub(crate) fn list_old_ids(&self) -> Vec<ObjectId> {
        self.updates.iter().filter_map(|update| update.old).collect()
    }
}
