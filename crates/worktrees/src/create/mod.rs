//! Creates a worktree, or reuses an idle one.

pub mod client_worktree;
mod layout;
mod name;
mod setup;
mod slot_assignment;
mod start;

use std::time::Duration;

use gatepost_checkpoints::snapshot::{SnapshotRequest, lock_worktrees};
use gatepost_clients::{actor, sandbox};
use gatepost_console::progress::Progress;
use gatepost_coord::claims::Claims;
use gatepost_coord::scope::Scope;
use gatepost_coord::session_list::SessionList;
use gatepost_coord::task::Task;
use gatepost_coord::visibility;
use gatepost_core::{Error, Result, files, text};
use gatepost_policy::Globs;
use gatepost_repo::ObjectId;
use gatepost_repo::Repo;
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree};
pub use name::Name;
pub(crate) use slot_assignment::SlotAssignment;

use crate::blocker::{Blocker, BlockerReason, Refusal};
use crate::inspection::{Intent, contents};
use crate::{OPERATION_TIMEOUT, Worktrees};

#[derive(Debug)]
pub struct CreateRequest {
    pub name: Name,
    /// The start commit. `None` means the remote trunk's tip.
    pub base: Option<String>,
    /// `None` means a new branch with the worktree's name.
    pub branch: Option<Name>,
    pub scope: Globs,
    /// What the worktree is for.
    pub task: Option<String>,
    pub is_offline: bool,
    /// If set, reuses an eligible worktree, with this minimum idle time. See [`Intent::Reuse`].
    pub reuse_after: Option<Duration>,
}

/// A worktree that is checked out and has a slot. [`Worktrees::run_setup`] completes it.
#[derive(Debug)]
pub struct CreatedWorktree {
    pub worktree: Worktree,
    /// Messages for the user about the creation.
    pub notes: Vec<String>,
    assignment: SlotAssignment,
}

/// The branch to check out, and its current or initial commit.
pub(crate) struct BranchCheckout<'a> {
    pub branch: &'a Name,
    pub commit: ObjectId,
    pub is_new: bool,
}

impl Worktrees<'_> {
    pub fn create(&self, request: &CreateRequest) -> std::result::Result<CreatedWorktree, Refusal> {
        self.require_write_access(&request.name)?;
        let _progress = Progress::with_message("gatepost: fetching and checking out");
        let _lock = self.acquire_lock(OPERATION_TIMEOUT)?;
        let (branch, mut notes) = (request.branch.as_ref().unwrap_or(&request.name), Vec::new());
        let checkout = match self.repo.find_branch_tip(branch.as_bytes())? {
            Some(commit) if request.branch.is_some() && request.base.is_none() => {
                notes.push(format!("the branch {branch} exists, and is checked out unchanged"));
                BranchCheckout { branch, commit, is_new: false }
            }
            Some(_) => {
                let [name, branch_word] = [&request.name, branch].map(|name| text::quote_shell_word(name.as_str()));
                return Err(build_branch_exists_blocker(branch)
                    .with_suggested_command(format!("gatepost worktree new {name} --branch {branch_word}"))
                    .into());
            }
            None => BranchCheckout { branch, commit: self.resolve_start_commit(request, &mut notes)?, is_new: true },
        };
        let mut created =
            match request.reuse_after.map(|min_idle| self.find_reusable_worktree(min_idle)).transpose()?.flatten() {
                Some(worktree) => self.reuse_worktree(worktree, &request.name, &checkout)?,
                None => self.add_worktree(&request.name, &checkout)?,
            };
        if !request.scope.is_empty() {
            let session_list = SessionList::load_recorded(&self.repo.state());
            let assigned_by =
                actor::find_current_session(&session_list, self.repo.location()).map(|own| own.key.clone());
            Scope { assigned_by, ..Scope::from_globs(request.scope.clone(), self.actor) }.store(&created.worktree)?;
        }
        if let Some(text) = request.task.clone() {
            Task { text, set_by: self.actor }.store(&created.worktree)?;
        }
        created.notes.splice(..0, notes);
        Ok(created)
    }

    /// Fails if a sandbox forbids creating the worktree `name`.
    pub fn require_write_access(&self, name: &Name) -> Result<()> {
        sandbox::require_writable_worktrees(self.repo.location(), self.compute_root(name)?.parent().map(Into::into))
    }

    /// Gives a restored `worktree` the lowest free slot if another worktree has taken its saved one. Returns the new slot.
    pub fn resolve_slot_conflict(repo: &Repo, worktree: &Worktree) -> Result<Option<u32>> {
        let _lock = lock_worktrees(&repo.state(), OPERATION_TIMEOUT)?;
        let Some(assignment) = SlotAssignment::load_for_worktree(worktree)? else { return Ok(None) };
        let mut others = repo.location().list_linked_worktrees()?;
        others.retain(|other| other.id != worktree.id);
        if !SlotAssignment::list_used_slots(&others)?.contains(&assignment.slot) {
            return Ok(None);
        }
        let slot = SlotAssignment::find_lowest_free_slot(&others)?;
        SlotAssignment { slot, ..assignment }.store(worktree).map(|()| Some(slot))
    }

    /// The caller must hold the worktrees lock.
    pub(crate) fn add_worktree(
        &self,
        name: &Name,
        checkout: &BranchCheckout,
    ) -> std::result::Result<CreatedWorktree, Refusal> {
        let (worktrees, root) = (self.list_linked()?, self.compute_root(name)?);
        check_name_unused(name, &worktrees)?;
        if files::get_metadata(&root)?.is_some() || worktrees.iter().any(|other| other.root == root) {
            return Err(Blocker::new(
                BlockerReason::Taken,
                format!("{} exists; choose another name", text::format_path(&root)),
            )
            .into());
        }
        if let Some(limit) = self.effective_policy.policy.max_worktrees.filter(|&limit| worktrees.len() >= limit) {
            let detail = format!("`maxWorktrees` allows {limit}; remove one, or pass --reuse once one is free");
            return Err(Blocker::new(BlockerReason::Limit, detail)
                .with_suggested_command("gatepost worktree list".to_owned())
                .into());
        }
        let assignment = SlotAssignment::new(name, SlotAssignment::find_lowest_free_slot(&worktrees)?, checkout.commit);
        self.hide_from_primary(&root)?;
        let (call, commit) = (
            self.repo.git().with_pathspec_patterns().args(["worktree", "add", "--quiet"]),
            checkout.commit.to_string(),
        );
        // Tracking would write to the shared config, and make `git push` without arguments target trunk.
        let added = if checkout.is_new {
            call.args(["--no-track", "-b", checkout.branch.as_str()]).arg(&root).arg(&commit).run()
        } else {
            call.arg(&root).arg(checkout.branch.as_str()).run()
        };
        if added.is_err() && checkout.is_new && !root.exists() {
            // Git creates the branch first and keeps it on failure. Report git's error, not a cleanup error.
            let _ = self
                .repo
                .git()
                .args(["update-ref", "-d", &format!("refs/heads/{}", checkout.branch.as_str()), &commit])
                .run();
        }
        // Git removes the worktree if the checkout fails, but keeps it if the post-checkout hook fails.
        let hook_failure = if root.join(".git").exists() { added.err() } else { added.map(|_| None)? };
        let worktree = Location::find_containing(&root)?.and_then(|location| location.worktree());
        let worktree = worktree
            .ok_or_else(|| Error::repository(format!("git created no worktree at {}", text::format_path(&root))))?;
        assignment.store(&worktree)?;
        visibility::record_mount(&worktree)?;
        if let Some(error) = hook_failure {
            let hint = format!("the worktree {} is kept, and is not set up", text::format_path(&root));
            return Err(error.with_context("the post-checkout hook").hint(hint).into());
        }
        let needs_hook_registration = self.repo.find_primary().is_none() && self.repo.state().is_installed();
        let note = "in a bare clone hooks are registered for each worktree: run `gatepost install` again";
        Ok(CreatedWorktree {
            worktree,
            notes: Vec::from_iter(needs_hook_registration.then(|| note.to_owned())),
            assignment,
        })
    }

    /// Returns the reusable worktree with the lowest slot. Skips those without a slot, which gatepost did not create,
    /// and those with a claim, which the next user would inherit.
    fn find_reusable_worktree(&self, min_idle: Duration) -> Result<Option<Worktree>> {
        let mut candidates = self.inspect_all(Intent::Reuse { idle: min_idle })?;
        candidates.retain(|assessment| assessment.slot.is_some() && assessment.blockers.is_empty());
        let (claims, read_errors) = Claims::new(self.repo, self.effective_policy).list_claims()?;
        read_errors.into_iter().next().map_or(Ok(()), Err)?;
        candidates
            .retain(|assessment| claims.iter().all(|status| status.claim.owner.worktree != assessment.worktree.id));
        candidates.sort_by_key(|assessment| assessment.slot);
        for assessment in candidates {
            if self.inspect_thoroughly(&assessment.worktree, Intent::Reuse { idle: min_idle })?.blockers.is_empty() {
                return Ok(Some(assessment.worktree));
            }
        }
        Ok(None)
    }

    /// Keeps the worktree's path, on which build caches depend, and does not delete its previous branch.
    fn reuse_worktree(
        &self,
        worktree: Worktree,
        name: &Name,
        checkout: &BranchCheckout,
    ) -> std::result::Result<CreatedWorktree, Refusal> {
        check_name_unused(name, self.list_linked()?.iter().filter(|other| other.id != worktree.id))?;
        let previous = SlotAssignment::load_for_worktree(&worktree)?.ok_or_else(|| {
            Error::corrupt_record(format!(
                "cannot reuse worktree {}: slot.json is missing from {}",
                worktree.id,
                text::format_path(&worktree.state_directory())
            ))
        })?;
        let filtered = SnapshotRequest {
            paths: contents::list_filtered_files(self.repo, &worktree)?.into_iter().collect(),
            ..SnapshotRequest::new("worktree reuse", &worktree)
        };
        let saved = (!filtered.paths.is_empty()).then(|| self.create_snapshot(&filtered)).transpose()?;
        let call =
            Git::in_worktree(&worktree).with_pathspec_patterns().args(["switch", "--quiet", "--no-overwrite-ignore"]);
        if checkout.is_new {
            call.args(["--no-track", "-c", checkout.branch.as_str(), &checkout.commit.to_string()]).run()?;
        } else {
            call.arg(checkout.branch.as_str()).run()?;
        }
        let assignment = SlotAssignment::new(name, previous.slot, checkout.commit);
        assignment.store(&worktree)?;
        Scope::clear(&worktree)?;
        Task::clear(&worktree)?;
        let mut notes =
            vec![format!("reused the worktree of {}, slot {}", text::quote_name(previous.name), previous.slot)];
        notes.extend(saved.map(|saved| format!("its files that pass through a filter are in snapshot {}", saved.id)));
        Ok(CreatedWorktree { worktree, notes, assignment })
    }
}

pub(crate) fn build_branch_exists_blocker(branch: &Name) -> Blocker {
    Blocker::new(BlockerReason::Taken, format!("the branch {branch} exists; choose another name"))
}

fn check_name_unused<'a>(
    name: &Name,
    others: impl IntoIterator<Item = &'a Worktree>,
) -> std::result::Result<(), Refusal> {
    for other in others {
        if SlotAssignment::load_for_worktree(other)?.is_some_and(|assignment| assignment.name == name.as_str()) {
            let detail = format!("{name} is the name of {}; choose another", text::format_path(&other.root));
            return Err(Blocker::new(BlockerReason::Taken, detail).into());
        }
    }
    Ok(())
}
