//! Prevents an agent from bypassing the discard gate with these commands.
//!
//! A command cannot prompt the user, so it refuses and suggests the git command for which the gate does prompt.

use gatepost_core::{Result, files, text};
use gatepost_policy::Mode;
use gatepost_repo::ExcludedHistory;
use gatepost_repo::location::Worktree;
use gatepost_verdict::{Actor, Gate};

use super::WorktreeDetails;
use super::usage::WorktreeUsage;
use crate::Worktrees;
use crate::blocker::{Blocker, BlockerReason, format_path_list};

impl Worktrees<'_> {
    pub(super) fn find_approval_blocker(
        &self,
        worktree: &Worktree,
        details: &WorktreeDetails,
        usage: &WorktreeUsage,
    ) -> Result<Option<Blocker>> {
        let (policy, contents) = (&self.effective_policy.policy, &details.contents);
        let is_gated = policy.get_mode(Gate::Discard) == Mode::Deny && self.repo.state().get_disabled_time().is_none();
        if self.actor == Actor::Person || !is_gated {
            return Ok(None);
        }
        let (primary, mut unowned_paths) = (self.repo.find_primary(), Vec::new());
        for path in contents.changed.union(&contents.outside_git).filter(|path| policy.covers_path(Gate::Discard, path))
        {
            let is_exempt = if contents.changed.contains(path) {
                let holders = usage.find_holders(worktree, path)?;
                holders.iter().any(|holder| !holder.inherited && !usage.is_peer(&holder.session_entry.session))
            } else {
                primary.as_ref().map_or(Ok(false), |primary| {
                    files::are_identical(&path.to_absolute(&worktree.root), &path.to_absolute(&primary.root))
                })?
            };
            unowned_paths.extend((!is_exempt).then_some(path));
        }
        let detached =
            Vec::from_iter(details.head.commit.filter(|_| details.head.branch.is_none() && !details.is_merged));
        let loss = if !unowned_paths.is_empty() {
            format_path_list(unowned_paths)
        } else if !self.repo.list_commits(&detached, ExcludedHistory::WithRefsExcept(&[], &[]))?.is_empty() {
            "commits on no branch".to_owned()
        } else {
            return Ok(None);
        };
        let force = if contents.changed.is_empty() { "" } else { " --force" };
        let detail = format!("it has work that is not this session's own: {loss}; the person must agree");
        let suggested_command = format!("git worktree remove{force} {}", text::quote_shell_path(&worktree.root));
        Ok(Some(Blocker::new(BlockerReason::NeedsPerson, detail).with_suggested_command(suggested_command)))
    }
}
