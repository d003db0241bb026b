//! Which commits and stash entries a command would lose, and whose they are.

use gatepost_checkpoints::snapshot::{Tip, TipName};
use gatepost_core::Result;
use gatepost_core::paths::Bytes;
use gatepost_repo::ObjectId;
use gatepost_repo::{Commit, ExcludedHistory, StashEntry};

use super::collector::DiscardCollector;
use crate::ownership::ChangeOwner;
use crate::ownership::{find_commits_owner, find_stash_owner};

impl DiscardCollector<'_> {
    /// Adds the commits lost by moving `branch` to `target`, or by deleting it if `target` is `None`.
    pub fn add_branch_update(&mut self, branch: &[u8], target: Option<ObjectId>) -> Result<()> {
        let Some(tip) = self.context.repo.find_branch_tip(branch)? else { return Ok(()) };
        let name = TipName::Branch(Bytes(branch.into()), target.map(|id| id.to_string()));
        self.add_unreachable_commits(tip, name, target, &[branch])
    }

    /// Adds the commits lost by moving the worktree's HEAD to `target`, or by removing the worktree.
    pub fn add_head_update(&mut self, target: Option<ObjectId>) -> Result<()> {
        let head = self.context.repo.read_head(&self.worktree().id)?;
        match (head.branch, head.commit) {
            (Some(branch), _) if target.is_some() => self.add_branch_update(&branch, target),
            (None, Some(tip)) => {
                self.add_unreachable_commits(tip, TipName::Head(target.map(|id| id.to_string())), target, &[])
            }
            _ => Ok(()),
        }
    }

    fn add_unreachable_commits(
        &mut self,
        tip: ObjectId,
        name: TipName,
        target: Option<ObjectId>,
        excluded_branches: &[&[u8]],
    ) -> Result<()> {
        let (context, target) = (self.context, Vec::from_iter(target));
        if target == [tip] {
            return Ok(());
        }
        let unreachable_commits =
            context.repo.list_commits(&[tip], ExcludedHistory::WithRefsExcept(&target, excluded_branches))?;
        let mut targets = context.effective_policy.resolve_trunk(context.repo)?.tips();
        targets.retain(|&trunk| trunk != tip);
        targets.extend(target);
        self.add_unlanded(tip, name, &unreachable_commits, &targets)
    }

    /// Adds `tip`, whose `lost` commits become unreachable, unless their content has landed in one of `targets`.
    pub fn add_unlanded(
        &mut self,
        tip: ObjectId,
        name: TipName,
        unreachable_commits: &[Commit],
        targets: &[ObjectId],
    ) -> Result<()> {
        let repo = self.context.repo;
        if !unreachable_commits.is_empty()
            && !repo.is_merged(tip, &repo.find_boundary_commits(tip, unreachable_commits)?, targets)?
        {
            self.add_tip(
                Tip { commit: tip.to_string(), name },
                Some(unreachable_commits.len()),
                &find_commits_owner(self.context, unreachable_commits)?,
            );
        }
        Ok(())
    }

    pub fn add_stash_entry(&mut self, entry: &StashEntry, is_applied_first: bool) -> Result<()> {
        if self.is_on_disk_or_merged(entry)? {
            return Ok(());
        }
        let owner = if is_applied_first { ChangeOwner::Caller } else { find_stash_owner(self.context, entry) };
        self.add_tip(
            Tip { commit: entry.id.to_string(), name: TipName::Stash(Bytes(entry.subject.clone())) },
            None,
            &owner,
        );
        Ok(())
    }

    /// Whether the worktree or trunk already has everything in the entry.
    fn is_on_disk_or_merged(&self, entry: &StashEntry) -> Result<bool> {
        let (repo, base) = (self.context.repo, Vec::from_iter(entry.parents.first().copied()));
        let mut is_on_disk = true;
        for (commit, bases) in [(entry.id, &base[..])].into_iter().chain(entry.parents.get(2).map(|&id| (id, &[][..])))
        {
            for path in repo.list_changed_paths(commit, bases)? {
                is_on_disk = is_on_disk && repo.matches_commit(self.worktree(), commit, &path)?;
            }
        }
        let mut targets = self.context.effective_policy.resolve_trunk(repo)?.tips();
        targets.extend(repo.read_head(&self.worktree().id)?.commit);
        Ok(is_on_disk || (entry.parents.len() < 3 && repo.is_merged(entry.id, &base, &targets)?))
    }
}
