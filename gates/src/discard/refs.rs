//! Which commits become unreachable when a git call moves or deletes a ref.

use std::collections::BTreeMap;

use bstr::BString;
use gatepost_checkpoints::snapshot::{Tip, TipName};
use gatepost_core::paths::Bytes;
use gatepost_core::{Result, paths};
use gatepost_repo::ExcludedHistory;
use gatepost_repo::ObjectId;
use gatepost_shell::{Action, Clean, ResetMode, Restore, Switch, Word};
use gatepost_verdict::Severity;

use super::Rule;
use super::collector::DiscardCollector;
use super::unknown::report_unknown_target;
use crate::output::PendingFinding;
use crate::ownership::ChangeOwner;
use crate::ownership::find_commits_owner;
use crate::prediction::{PlannedGitCall, PredictedCommit, PredictedHead, PredictedRefs, PriorEffects, to_branch_ref};
use crate::target::{GitCallContext, ignore_pathspec_error, to_known_bytes};

/// Evaluates one git call against the refs that the earlier calls of its line leave.
struct RefEvaluation<'a> {
    git_context: &'a GitCallContext<'a>,
    prior_effects: &'a PriorEffects<'a>,
    refs: PredictedRefs<'a>,
}

/// Adds to `collector` the commits that `action` makes unreachable.
pub(super) fn collect_lost_commits(collector: &mut DiscardCollector, cause: &str, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let discarded_paths = get_discarded_paths(action).filter(|_| prior_effects.has_soft_reset(git_context));
    if !may_move_refs(action) && discarded_paths.is_none() {
        return Ok(());
    }
    let mut evaluation =
        RefEvaluation { git_context, prior_effects, refs: PredictedRefs::load(collector.context.repo, prior_effects)? };
    for (head, target) in evaluation.list_moves(action)? {
        if head == PredictedHead::Unknown {
            if evaluation.has_unpushed_commits(collector, target.as_ref())? {
                report_unknown_target(collector.output, cause, "which branch it moves");
            }
        } else if let Some(from) = evaluation.refs.get_commit(&head) {
            evaluation.collect_move(collector, &head, &from, target)?;
        }
    }
    if let Some(pathspecs) = discarded_paths {
        evaluation.collect_soft_resets(collector, pathspecs, matches!(action, Action::Clean(_)))?;
    }
    Ok(())
}

fn may_move_refs(action: &Action) -> bool {
    matches!(
        action,
        Action::Switch(Switch { resets_branch: true, .. })
            | Action::Reset { mode: ResetMode::Hard | ResetMode::Merge | ResetMode::Keep, target: Some(_), .. }
            | Action::AddWorktree { .. }
            | Action::ResetBranch { .. }
            | Action::RenameBranch { .. }
            | Action::DeleteBranches { .. }
            | Action::UpdateRef { .. }
            | Action::Fetch { .. }
    )
}

/// Returns the pathspecs under which `action` discards uncommitted changes. An empty list is the whole worktree.
fn get_discarded_paths(action: &Action) -> Option<&[Word]> {
    match action {
        Action::Reset { mode: ResetMode::Hard, .. } | Action::Switch(Switch { force: true, .. }) => Some(&[]),
        Action::Restore(Restore { worktree: true, paths, .. }) | Action::Clean(Clean { paths, .. }) => Some(paths),
        _ => None,
    }
}

fn to_head(branch: &Word) -> PredictedHead {
    if let Word::Known(name) = branch { PredictedHead::Branch(name.clone()) } else { PredictedHead::Unknown }
}

/// Lists the existing commits that `target` and the `refs` other than `excluded` keep reachable.
fn list_roots(
    refs: &BTreeMap<BString, PredictedCommit>,
    excluded: Option<&BString>,
    target: Option<&PredictedCommit>,
) -> Vec<ObjectId> {
    let others = refs.iter().filter(|(name, _)| Some(*name) != excluded).map(|(_, commit)| commit);
    others.chain(target).flat_map(PredictedCommit::list_ancestors).collect()
}

impl RefEvaluation<'_> {
    /// Lists each ref that `action` moves, with its new commit, or with `None` if it is deleted.
    fn list_moves(&self, action: &Action) -> Result<Vec<(PredictedHead, Option<PredictedCommit>)>> {
        let get_head = || self.refs.get_worktree(self.git_context).map(|worktree| worktree.head);
        let (head, revision) = match action {
            Action::Switch(switch) | Action::AddWorktree { checkout: switch, .. } => match &switch.new_branch {
                Some(branch) if switch.resets_branch => (to_head(branch), switch.target.as_ref()),
                _ => return Ok(Vec::new()),
            },
            Action::ResetBranch { name, target } | Action::RenameBranch { to: name, from: target, .. } => {
                (to_head(name), target.as_ref())
            }
            Action::Reset { target: target @ Some(_), .. } => (get_head()?, target.as_ref()),
            Action::UpdateRef { branch, target } => {
                let head = branch.as_ref().map(to_head).map_or_else(get_head, Ok)?;
                if target.is_none() {
                    return Ok(vec![(head, None)]);
                }
                (head, target.as_ref())
            }
            Action::DeleteBranches { names, .. } => {
                return Ok(names.iter().map(|name| (to_head(name), None)).collect());
            }
            _ => {
                let forced = self.refs.list_fetch_updates(action).into_iter().filter(|(.., is_forced)| *is_forced);
                return Ok(forced.map(|(branch, commit, _)| (PredictedHead::Branch(branch), Some(commit))).collect());
            }
        };
        // Git fails without moving anything if it rejects the revision.
        Ok(Vec::from_iter(self.refs.resolve(self.git_context, revision)?.map(|target| (head, Some(target)))))
    }

    /// Adds what is lost when `head` goes from the commit `from` to `target`, and applies that move.
    fn collect_move(
        &mut self,
        collector: &mut DiscardCollector,
        head: &PredictedHead,
        from: &PredictedCommit,
        target: Option<PredictedCommit>,
    ) -> Result<()> {
        let (repo, moved_to) =
            (collector.context.repo, target.as_ref().and_then(|it| it.base).map(|id| id.to_string()));
        let (full_name, tip_name) = match head {
            PredictedHead::Branch(name) => (Some(to_branch_ref(name)), TipName::Branch(Bytes(name.clone()), moved_to)),
            _ => (None, TipName::Head(moved_to)),
        };
        let roots = list_roots(&self.refs.current, full_name.as_ref(), target.as_ref());
        let initial_roots = list_roots(&self.refs.initial, full_name.as_ref(), target.as_ref());
        if let Some(full_name) = full_name {
            self.refs.current.remove(&full_name);
            self.refs.current.extend(target.clone().map(|target| (full_name, target)));
        }

        // A commit that this line creates is lost together with the uncommitted changes that went into it.
        let is_reachable =
            |index: &usize| self.refs.current.values().chain(&target).any(|commit| commit.commit_calls.contains(index));
        if !from.commit_calls.iter().all(is_reachable) {
            let (_, committed) = self.prior_effects.list_staged_and_saved(self.git_context)?;
            collector
                .add_entries(self.git_context.list_status(&[], false)?, |entry| committed.contains(&entry.path))?;
        }

        for tip in from.list_ancestors() {
            let lost = repo.list_commits(&[tip], ExcludedHistory::Only(&roots))?;
            if !lost.is_empty() {
                // Content that has landed counts only on a trunk tip that stays reachable.
                let mut landing_targets = collector.context.effective_policy.resolve_trunk(repo)?.tips();
                landing_targets.retain(|trunk| roots.contains(trunk));
                landing_targets.extend(target.as_ref().and_then(|target| target.base));
                collector.add_unlanded(tip, tip_name.clone(), &lost, &landing_targets)?;
            } else if roots != initial_roots
                && !repo.list_commits(&[tip], ExcludedHistory::Only(&initial_roots))?.is_empty()
            {
                // Only an earlier call of the line keeps these commits, and that call may fail.
                collector.add_tip(Tip { commit: tip.to_string(), name: tip_name.clone() }, None, &ChangeOwner::Caller);
            }
        }
        Ok(())
    }

    /// Adds the commits that an earlier soft or mixed reset dropped, if they change files under `pathspecs`.
    fn collect_soft_resets(
        &mut self,
        collector: &mut DiscardCollector,
        pathspecs: &[Word],
        is_added_only: bool,
    ) -> Result<()> {
        let pathspecs = to_known_bytes(pathspecs).unwrap_or_default();
        for reset in self.refs.get_worktree(self.git_context)?.soft_resets {
            let (Some(from), Some(to)) = (reset.from.base, reset.to.base) else { continue };
            let call = self.git_context.git().args(["diff-tree", "-r", "--name-only"]);
            let call = call.args(is_added_only.then_some("--diff-filter=A")).args([to, from].map(|id| id.to_string()));
            let call = call.arg("--").args(pathspecs.iter().map(|pathspec| paths::from_bytes(pathspec)));
            if !ignore_pathspec_error(call.run())?.is_empty() {
                let target = match reset.head {
                    PredictedHead::Branch(_) => self.refs.get_commit(&reset.head),
                    _ => Some(reset.to),
                };
                self.collect_move(collector, &reset.head, &reset.from, target)?;
            }
        }
        Ok(())
    }

    /// Returns whether any local branch has a commit that neither `target` nor a remote-tracking ref has.
    fn has_unpushed_commits(&self, collector: &DiscardCollector, target: Option<&PredictedCommit>) -> Result<bool> {
        let branches = self.refs.current.iter().filter(|(name, _)| name.starts_with(b"refs/heads/"));
        let tips: Vec<_> = branches.flat_map(|(_, commit)| commit.list_ancestors()).collect();
        let kept: Vec<_> = target.into_iter().flat_map(PredictedCommit::list_ancestors).collect();
        Ok(!collector.context.repo.list_commits(&tips, ExcludedHistory::WithRemotes(&kept))?.is_empty())
    }
}

/// Evaluates `filter-repo`, which rewrites every ref. If it `prunes` the originals, a snapshot cannot keep them either.
pub(super) fn check_history_rewrite(collector: &mut DiscardCollector, cause: &'static str, prunes: bool) -> Result<()> {
    let context = collector.context;
    let tips = Vec::from_iter(context.repo.list_branch_tips()?);
    let unpushed = context.repo.list_commits(&tips, ExcludedHistory::WithRemotes(&[]))?;
    let stash_count = context.repo.list_stashes()?.len();
    let describe_conflict = |name| {
        PendingFinding::for_command(
            Rule::PeerWork.id(),
            cause,
            format!("this would rewrite unpushed commits of {name}"),
        )
    };
    let advice = "run it in a fresh clone";
    let (owner, worktree_id) = (find_commits_owner(context, &unpushed)?, collector.worktree().id.clone());
    collector.output.block_for_owner(&owner, &worktree_id, describe_conflict, advice);
    if prunes && (stash_count > 0 || !unpushed.is_empty()) {
        let message = format!(
            "this rewrites every ref and prunes the original objects, so `gatepost undo` cannot restore {} unpushed \
             commits and {stash_count} stash entries; {advice}",
            unpushed.len()
        );
        collector.output.add_finding(Severity::Ask, PendingFinding::for_command(Rule::Unsaved.id(), cause, message));
    }
    Ok(())
}
