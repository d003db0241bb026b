//! Worktrees from creation to removal.
//!
//! An inspection lists the blockers of an action. Any read error is a blocker. Nothing is deleted before it is in a
//! snapshot, so a command may be killed at any point. One OS lock serializes the commands that add or remove worktrees.
//!
//! A process of another user, or on another machine that shares the disk, is detected only if it is a recorded session.

pub mod blocker;
pub mod create;
mod find;
pub mod inspection;
pub mod primary;
pub mod remove;
pub mod rescue;
pub mod transcripts;

use std::time::Duration;

use gatepost_checkpoints::snapshot::{self, Snapshot, SnapshotRequest};
use gatepost_core::Result;
use gatepost_core::files::Lock;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_verdict::Actor;
use gatepost_verdict::log::{Entry, Event};

const OPERATION_TIMEOUT: Duration = snapshot::WORKTREES_LOCK_TIMEOUT;

/// Operations on the worktrees of one clone, on behalf of `actor`.
#[derive(Clone, Copy)]
pub struct Worktrees<'a> {
    repo: &'a Repo,
    effective_policy: &'a EffectivePolicy,
    actor: Actor,
}

impl<'a> Worktrees<'a> {
    pub fn new(repo: &'a Repo, effective_policy: &'a EffectivePolicy, actor: Actor) -> Self {
        Self { repo, effective_policy, actor }
    }

    /// Reads the list from disk on each call, and resolves symlinks in each root's parent.
    fn list_linked(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = self.repo.location().list_linked_worktrees()?;
        for worktree in &mut worktrees {
            if let (Some(parent), Some(name)) = (worktree.root.parent(), worktree.root.file_name()) {
                worktree.root = gatepost_core::paths::resolve_path(parent).join(name);
            }
        }
        Ok(worktrees)
    }

    fn acquire_lock(&self, timeout: Duration) -> Result<Lock> {
        snapshot::lock_worktrees(&self.repo.state(), timeout)
    }

    /// Takes a snapshot and flushes it to disk, so the caller may delete or overwrite the originals.
    fn create_snapshot(&self, request: &SnapshotRequest) -> Result<Snapshot> {
        let snapshot = self.save_unsynced(request)?;
        snapshot.sync_to_disk(self.repo).map(|()| snapshot)
    }

    fn save_unsynced(&self, request: &SnapshotRequest) -> Result<Snapshot> {
        let saved = request.save(self.repo, std::time::Instant::now() + OPERATION_TIMEOUT);
        let snapshot = saved.map_err(|error| {
            error
                .with_context("cannot save what git does not have")
                .hint("move large files, or list them under `caches`")
        })?;
        let entry = Entry::new(Event::Saved, self.actor, request.cause, self.repo.location());
        entry.with_id(snapshot.id).append(&self.repo.state())?;
        Ok(snapshot)
    }
}
