//! What each destructive git command would lose.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gatepost_coord::operation::select_generated_files;
use gatepost_core::Result;
use gatepost_core::paths::{self, RepoPath};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Kind, Repo, StashEntry, Status};
use gatepost_shell::{Action, Clean, Ignored, Integration, ResetMode, Restore, Stash, Step, Switch, Word};

use super::classify::classify_destructive;
use super::collector::DiscardCollector;
use super::files::check_worktree_removal;
use super::ignored::{collect_obstructions, collect_overwritten, collect_unignored};
use super::refs::{check_history_rewrite, collect_lost_commits};
use super::unknown::{add_all_candidates, report_unknown_target};
use crate::context::GateContext;
use crate::output::GateOutput;
use crate::prediction::{
    PlannedGitCall, PredictedRefs, PriorEffects, list_affected_entries, list_cleaned_paths, list_entries_outside_cone,
};
use crate::target::{GitCallContext, to_known_bytes};

pub(super) fn check_git_call(context: &GateContext, output: &mut GateOutput, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, .. } = call;
    let (cause, words) = match (classify_destructive(action), action) {
        (Some(classified), _) => classified,
        (_, Action::Reset { mode: ResetMode::Mixed, .. } | Action::Restore(_) | Action::Rm { force: true, .. }) => {
            ("unstaging", Vec::new())
        }
        (_, Action::Integrate { step: Step::Abort | Step::Skip, .. }) => ("abandoning a merge or rebase", Vec::new()),
        (_, Action::Switch(Switch { target: Some(Word::Known(_)), .. })) => ("git switch", Vec::new()),
        (_, Action::SparseCheckout { .. }) => ("git sparse-checkout", Vec::new()),
        // Without `--force` it runs only in a fresh clone, or where it has run before.
        (_, Action::FilterRepo { .. }) if git_context.location.git_dir.join("filter-repo/already_ran").exists() => {
            ("git filter-repo", Vec::new())
        }
        (_, Action::ReverseUnknownPatch) => {
            if !add_all_candidates(context, output, git_context, "git apply -R", Status::is_tracked)? {
                report_unknown_target(output, "git apply -R", "whose changes it takes back");
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    if to_known_bytes(words).is_none() {
        report_unknown_target(output, cause, "on what");
        return add_all_candidates(context, output, git_context, cause, |entry| {
            entry.is_tracked() || matches!(action, Action::Clean(_))
        })
        .map(drop);
    }
    match action {
        Action::RemoveWorktree { worktree, force } => {
            let linked = git_context
                .find_worktree_by_argument(context.repo, worktree)?
                .filter(|worktree| !worktree.id.is_primary());
            return linked.map_or(Ok(()), |worktree| {
                check_worktree_removal(context, output, cause, worktree, *force > 0, false)
            });
        }
        Action::PruneWorktrees => {
            let is_prunable = |worktree: &&Worktree| {
                !worktree.root.join(".git").exists() && !worktree.git_dir.join("locked").exists()
            };
            return context
                .repo
                .worktrees()?
                .iter()
                .filter(is_prunable)
                .try_for_each(|worktree| check_worktree_removal(context, output, cause, worktree, true, false));
        }
        _ => {}
    }
    let bare_worktree = Worktree {
        id: git_context.location.worktree_id(),
        root: git_context.location.git_dir.clone(),
        git_dir: git_context.location.git_dir.clone(),
    };
    let mut collector = DiscardCollector::new(
        context,
        output,
        cause,
        &git_context.worktree.clone().or_else(|| git_context.location.worktree()).unwrap_or(bare_worktree),
    );
    if let Action::FilterRepo { partial, .. } = action {
        check_history_rewrite(&mut collector, cause, !partial)?;
    }
    collect_lost_commits(&mut collector, cause, call)?;
    collect_stash_entries(&mut collector, call)?;
    if let Some(worktree) = &git_context.worktree {
        collect_checkout(&mut collector, call)?;
        collector.add_entries(list_entries_outside_cone(context.repo, git_context, action, worktree)?, |_| true)?;
        collect_lost_files(&mut collector, call)?;
    }
    collector.finish();
    Ok(())
}

fn collect_stash_entries(collector: &mut DiscardCollector, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let (entries, drops_all, is_applied) = match action {
        Action::Stash(stash_action) => {
            let is_applied =
                prior_effects.calls_in_clone().any(|(_, prior_action)| match (prior_action, stash_action) {
                    (Action::Stash(Stash::Apply(applied)), Stash::Drop(dropped)) => applied == dropped,
                    _ => false,
                });
            let entries = list_affected_entries(collector.context.repo, git_context, stash_action, prior_effects)?;
            let drops_all = entries.is_empty() || *stash_action == Stash::Clear;
            (entries, drops_all, is_applied)
        }
        Action::ExpireStash { expire, expire_unreachable } => {
            let mut entries = list_affected_entries(collector.context.repo, git_context, &Stash::Clear, prior_effects)?;
            let expired = list_expired_stashes(
                collector.context.repo,
                git_context,
                expire.as_ref(),
                expire_unreachable.as_ref(),
            )?;
            entries.retain(|entry| expired.contains(entry));
            (entries, matches!(expire, Some(Word::Known(time)) if time == "now" || time == "all"), false)
        }
        _ => return Ok(()),
    };
    // The command line drops an entry that it has just stashed.
    if drops_all
        && !is_applied
        && prior_effects
            .calls_in_clone()
            .any(|(_, prior_action)| matches!(prior_action, Action::Stash(Stash::Push { .. })))
    {
        let (_, committed_or_stashed) = prior_effects.list_staged_and_saved(git_context)?;
        collector
            .add_entries(git_context.list_status(&[], false)?, |entry| committed_or_stashed.contains(&entry.path))?;
    }
    entries.iter().try_for_each(|entry| collector.add_stash_entry(entry, is_applied))
}

/// Lists the stash entries that a dry run of `reflog expire` prunes with these time options.
fn list_expired_stashes(
    repo: &Repo,
    git_context: &GitCallContext,
    expire: Option<&Word>,
    expire_unreachable: Option<&Word>,
) -> Result<Vec<StashEntry>> {
    let entries = repo.list_stashes()?;
    let options = [("--expire=", expire), ("--expire-unreachable=", expire_unreachable)];
    let options = options.into_iter().filter_map(|(option, time)| match time? {
        Word::Known(time) => Some(paths::from_bytes(&[option.as_bytes(), time].concat())),
        Word::Unknown => Some(format!("{option}now").into()),
    });
    // Git prints one line per entry, oldest first. If it rejects an option, so does the call itself.
    let mut command =
        git_context.git().args(["reflog", "expire", "--dry-run", "--verbose"]).args(options).arg("refs/stash");
    let listing = command.output()?.stdout;
    let outcomes = entries.into_iter().rev().zip(listing.lines());
    Ok(outcomes.filter(|(_, outcome)| !outcome.starts_with(b"keep")).map(|(entry, _)| entry).collect())
}

/// Adds the ignored files that `action` overwrites by checking out another commit.
fn collect_checkout(collector: &mut DiscardCollector, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let (Action::Switch(Switch { target: target @ Some(_), .. })
    | Action::Reset {
        mode: ResetMode::Hard | ResetMode::Merge | ResetMode::Keep, target: target @ Some(_), ..
    }) = action
    else {
        return Ok(());
    };
    let commit = resolve_commit(collector.context.repo, git_context, target.as_ref(), prior_effects)?;
    let is_forced =
        matches!(action, Action::Switch(Switch { force: true, .. }) | Action::Reset { mode: ResetMode::Hard, .. });
    commit.map_or(Ok(()), |commit| collect_overwritten(collector, git_context, commit, is_forced))
}

/// Resolves `revision` as it will be after the earlier calls of `prior_effects`, to the nearest commit that exists
/// already.
fn resolve_commit(
    repo: &Repo,
    git_context: &GitCallContext,
    revision: Option<&Word>,
    prior_effects: &PriorEffects,
) -> Result<Option<ObjectId>> {
    if prior_effects.calls_in_clone().next().is_none() {
        return git_context.resolve_commit(revision);
    }
    Ok(PredictedRefs::load(repo, prior_effects)?.resolve(git_context, revision)?.and_then(|commit| commit.base))
}

fn collect_lost_files(collector: &mut DiscardCollector, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let has_index_only_version = |entry: &Status| entry.is_staged() && entry.is_unstaged();
    let (pathspecs, source): (&[Word], _) = match action {
        Action::Reset { mode: ResetMode::Hard, target, .. } | Action::Switch(Switch { force: true, target, .. }) => {
            (&[], target.as_ref())
        }
        Action::ReadTree { trees, .. } => (&[], trees.last()),
        Action::Restore(Restore { paths, source, .. }) => (paths, source.as_ref()),
        Action::Reset { mode: ResetMode::Mixed | ResetMode::Merge, paths, .. }
        | Action::Rm { paths, .. }
        | Action::Clean(Clean { paths, .. }) => (paths, None),
        Action::Mv { destination, .. } if !is_directory(git_context, destination) => {
            (std::slice::from_ref(destination), None)
        }
        Action::Integrate { .. } | Action::ForceSubmodules | Action::FilterRepo { .. } => (&[], None),
        _ => return Ok(()),
    };
    if to_known_bytes(pathspecs).is_none() {
        return Ok(());
    }
    let repo = collector.context.repo;
    let source_commit =
        source.map(|word| resolve_commit(repo, git_context, Some(word), prior_effects)).transpose()?.flatten();
    let (staged, committed_or_stashed) = prior_effects.list_staged_and_saved(git_context)?;
    let (entries, has_unstaged) = (git_context.list_status(pathspecs, false)?, prior_effects.has_unstaged(git_context));
    collector.saved_without_prompt = committed_or_stashed;
    collector.set_source(source_commit);
    // An untracked file is overwritten too if the source has a file at that path.
    let is_replaced = |entry: &Status| {
        entry.is_tracked() || staged.contains(&entry.path) || repo.has_path(source_commit, &entry.path).unwrap_or(true)
    };
    match action {
        Action::Clean(clean) => {
            collect_unignored(collector, git_context, clean, prior_effects)?;
            let newly_untracked =
                entries.iter().filter(|entry| has_unstaged && entry.is_added()).map(|entry| entry.path.clone());
            let removed: BTreeSet<_> = list_cleaned_paths(git_context, clean, collector.worktree())?
                .into_iter()
                .chain(newly_untracked)
                .collect();
            let find_removed_prefix = |entry: &Status| entry.path.prefixes().find(|prefix| removed.contains(prefix));
            let with_untracked: BTreeSet<_> = entries.iter().filter_map(find_removed_prefix).collect();
            collector
                .add_entries(entries, |entry| find_removed_prefix(entry).is_some() && !staged.contains(&entry.path))?;
            if clean.ignored == Ignored::Kept {
                return Ok(());
            }
            removed.difference(&with_untracked).try_for_each(|path| collector.add_ignored(path.clone()))?;
            if !with_untracked.is_empty() {
                collector.add_entries(Status::list(Git::in_worktree(collector.worktree()), &[], true)?, |entry| {
                    entry.is_ignored() && find_removed_prefix(entry).is_some_and(|it| with_untracked.contains(&it))
                })?;
            }
            Ok(())
        }
        Action::Restore(Restore { worktree: true, staged: false, source: None, .. }) if !has_unstaged => {
            collect_replaced(collector, git_context, entries, &|entry| {
                entry.is_unstaged() && !staged.contains(&entry.path)
            })
        }
        Action::Restore(Restore { worktree: false, .. })
        | Action::Reset { mode: ResetMode::Mixed, .. }
        | Action::Rm { cached: true, .. } => {
            // Unstaging loses only a version that is not on disk, which is saved without prompting.
            collector.saved_without_prompt.extend(entries.iter().map(|entry| entry.path.clone()));
            collector.add_entries(entries, has_index_only_version)
        }
        Action::Reset { mode: ResetMode::Merge, .. } => collector.add_entries(entries, Status::is_staged),
        Action::Integrate { verb, .. } => {
            // What git generated is nobody's work, unlike a conflict resolution.
            let staged_paths = entries.iter().filter(|entry| entry.is_staged()).map(|entry| entry.path.clone());
            collector.saved_without_prompt.extend(select_generated_files(repo, collector.worktree(), staged_paths)?);
            let is_in_progress = collector.worktree().has_operation_in_progress();
            collector.add_entries(entries, |entry| {
                is_in_progress && (entry.is_staged() || (entry.is_tracked() && *verb == Integration::Rebase))
            })
        }
        Action::ForceSubmodules => {
            let root = collector.worktree().root.clone();
            collector.add_entries(entries, |entry| {
                entry.is_unstaged() && entry.path.to_absolute(&root).join(".git").exists()
            })
        }
        Action::Mv { .. } => collector.add_entries(entries, |_| true),
        Action::Rm { .. } => collector.add_entries(entries, is_replaced),
        _ => collect_replaced(collector, git_context, entries, &is_replaced),
    }
}

/// Adds what a forced checkout of the `entries` that `is_replaced` selects would lose.
fn collect_replaced(
    collector: &mut DiscardCollector,
    git_context: &GitCallContext,
    mut entries: Vec<Status>,
    is_replaced: &dyn Fn(&Status) -> bool,
) -> Result<()> {
    let (repo, worktree) = (collector.context.repo, collector.worktree().clone());
    let (head, recurses) = (repo.read_head(&worktree.id)?.commit, git_context.recurses_into_submodules());
    let is_submodule = |path: &RepoPath| {
        let committed = head.and_then(|head| repo.find_entry(head, path).ok()?);
        committed.is_some_and(|entry| entry.kind == Kind::Submodule) && path.to_absolute(&worktree.root).is_dir()
    };
    entries.retain(|entry| is_replaced(entry) && (recurses || entry.is_staged() || !is_submodule(&entry.path)));
    for entry in entries.iter().filter(|entry| entry.has_deletion() && !is_submodule(&entry.path)) {
        collect_obstructions(collector, &entry.path, true)?;
    }
    collector.add_entries(entries, |_| true)
}

fn is_directory(git_context: &GitCallContext, word: &Word) -> bool {
    matches!(word, Word::Known(name) if git_context.working_directory().join(paths::from_bytes(name)).is_dir())
}
