//! Finds the commits of other owners that a command would amend, undo or drop while keeping the worktree's files.

use gatepost_core::Result;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ExcludedHistory, ObjectId, Repo};
use gatepost_shell::{Action, Integration, ResetMode, Step, Word};

use super::authors::{MAX_SEARCHED_COMMITS, find_commit_owner, find_object_owner};
use super::changes::ChangeOwner;
use crate::context::GateContext;
use crate::prediction::{PlannedGitCall, PredictedHead, PredictedRefs, to_branch_ref};

/// Each commit that `action` would rewrite and that is not the caller's, with its owner.
pub(crate) fn list_foreign_rewrites(
    context: &GateContext,
    call: &PlannedGitCall,
    worktree: &Worktree,
) -> Result<Vec<(ObjectId, ChangeOwner)>> {
    let &PlannedGitCall { action, .. } = call;
    let mut rewrites = Vec::new();
    let is_foreign = |(_, owner): &(ObjectId, ChangeOwner)| !matches!(owner, ChangeOwner::Caller);
    if let Action::Integrate { step: Step::Abort, .. } = action {
        // The commits made since the operation started hold its conflict resolutions.
        let Some(base) = worktree.read_sequence_base()? else { return Ok(rewrites) };
        let updates = context.repo.list_head_updates_since(worktree, base)?;
        let resolutions = updates.iter().filter(|entry| entry.is_manual_commit());
        rewrites.extend(
            resolutions.map(|entry| (entry.commit, find_object_owner(context, entry.commit))).filter(is_foreign),
        );
    } else {
        for (index, id) in list_rewritten_commits(context.repo, call)?.into_iter().enumerate() {
            if index >= MAX_SEARCHED_COMMITS && !rewrites.is_empty() {
                break;
            }
            let owner = match find_object_owner(context, id) {
                ChangeOwner::Unknown => find_commit_owner(context, id)?,
                owner => owner,
            };
            rewrites.extend(Some((id, owner)).filter(is_foreign));
        }
    }

    Ok(rewrites)
}

fn list_rewritten_commits(repo: &Repo, call: &PlannedGitCall) -> Result<Vec<ObjectId>> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    // The number of commits that these commands create is not predicted.
    let generates_commits = |(_, earlier): (_, &Action)| matches!(earlier, Action::Integrate { verb, .. } if !matches!(verb, Integration::Pull | Integration::Rebase));
    let (target, branch) = match action {
        _ if prior_effects.calls_in_worktree(git_context).any(generates_commits) => return Ok(Vec::new()),
        Action::Commit { amend: true, .. } => {
            let head = PredictedRefs::load(repo, prior_effects)?.resolve(git_context, None)?;
            return Ok(Vec::from_iter(head.filter(|head| head.commit_calls.is_empty()).and_then(|head| head.base)));
        }
        Action::Reset { mode: ResetMode::Soft | ResetMode::Mixed, target: Some(target), paths } if paths.is_empty() => {
            (Some(target), None)
        }
        Action::Integrate { verb: Integration::Rebase, step: Step::Start, revisions, onto, interactive, .. }
            if onto.is_some() || *interactive =>
        {
            (onto.as_ref().or(revisions.first()), revisions.get(1))
        }
        _ => return Ok(Vec::new()),
    };
    let refs = PredictedRefs::load(repo, prior_effects)?;
    let resolve = |revision| -> Result<_> { Ok(refs.resolve(git_context, revision)?.and_then(|commit| commit.base)) };
    let upstream = Word::Known("@{upstream}".into());
    let (Some(mut tip), Some(target)) = (resolve(branch)?, resolve(target.or(Some(&upstream)))?) else {
        return Ok(Vec::new());
    };
    if let Action::Integrate { interactive: false, revisions, .. } = action {
        // The rebase replays the commits after `fork_point`, and drops the earlier ones that `target` lacks.
        let old_base = resolve(revisions.first().or(Some(&upstream)))?;
        let Some(fork_point) = old_base.map(|id| repo.find_merge_base(tip, id)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        if repo.is_merged(fork_point, repo.find_merge_base(fork_point, target)?.as_slice(), &[target])? {
            return Ok(Vec::new());
        }
        tip = fork_point;
    }
    let moved_ref = match (branch, refs.get_worktree(git_context)?.head) {
        (Some(Word::Known(name)), _) if name != "HEAD" => Some(to_branch_ref(name)),
        (_, PredictedHead::Branch(name)) => Some(to_branch_ref(&name)),
        _ => None,
    };
    let other_refs = refs.current.iter().filter(|(name, _)| Some(*name) != moved_ref.as_ref());
    let roots: Vec<_> = other_refs.flat_map(|(_, commit)| commit.list_ancestors()).chain([target]).collect();
    Ok(repo.list_commits(&[tip], ExcludedHistory::Only(&roots))?.iter().map(|commit| commit.id).collect())
}
