//! Predicts the `.gitignore` files that the earlier commands of a line leave in a worktree.

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_repo::location::Worktree;
use gatepost_repo::{IgnoreOverrides, ObjectId, Repo, Status};
use gatepost_shell::{Action, ResetMode, Restore, Stash, Switch, Word, WriteMode};

use super::prior_effects::{PriorEffects, is_ignore_file};
use super::refs::PredictedRefs;
use crate::target::{ChangeKind, FileChange, GitCallContext, to_known_bytes};

/// Returns the content of each `.gitignore` in `worktree` that `prior_effects` changes before the call at
/// `git_context`.
pub(crate) fn predict_ignore_files(
    repo: &Repo,
    git_context: &GitCallContext,
    worktree: &Worktree,
    prior_effects: &PriorEffects,
) -> Result<IgnoreOverrides> {
    let read_committed = |commit: Option<ObjectId>, path: &RepoPath| -> Result<Vec<u8>> {
        Ok(repo.find_file_blob(commit, path)?.map(|blob| repo.read_blob(blob)).transpose()?.unwrap_or_default())
    };
    let mut overrides = IgnoreOverrides::new();
    if prior_effects.calls_in_worktree(git_context).next().is_some() {
        let refs = PredictedRefs::load(repo, prior_effects)?;
        let checked_out = refs.get_worktree(git_context)?.checkouts.last().copied();
        let head = repo.read_head(&worktree.id)?.commit;
        if let Some(commit) = checked_out.filter(|&commit| head.is_some_and(|head| head != commit)) {
            let paths = git_context
                .list_paths_differing_from_head(&Word::Known(commit.to_string().into()), &[Word::Known(":/".into())])?;
            for path in paths.into_iter().filter(is_ignore_file) {
                overrides.insert(path.clone(), read_committed(Some(commit), &path)?);
            }
        }
        let mut before_stash = Vec::new();
        for (earlier_context, action) in prior_effects.calls_in_worktree(git_context) {
            let mut source = checked_out.or(head);
            match action {
                Action::Stash(Stash::Push { .. }) => before_stash.push(overrides.clone()),
                Action::Stash(Stash::Pop(_) | Stash::Apply(_)) => overrides = before_stash.pop().unwrap_or(overrides),
                Action::Restore(Restore { source: revision @ Some(_), .. }) => {
                    source = refs.resolve(earlier_context, revision.as_ref())?.and_then(|commit| commit.base);
                }
                Action::Rm { .. } => source = None,
                _ => {}
            }
            for path in list_reverted_files(earlier_context, action)?.into_iter().filter(is_ignore_file) {
                overrides.insert(path.clone(), read_committed(source, &path)?);
            }
        }
    }
    for change in &prior_effects.ignore_file_changes {
        if let Some((_, path)) = change.worktree_path.as_ref().filter(|(changed, _)| changed == worktree) {
            let before =
                overrides.remove(path).map_or_else(|| files::read_file(&change.absolute_path), |it| Ok(Some(it)))?;
            overrides.insert(path.clone(), predict_content(change, before.unwrap_or_default()));
        }
    }
    Ok(overrides)
}

/// Unknown content counts as having no rules, except that an append keeps the rules in `before`.
fn predict_content(change: &FileChange, before: Vec<u8>) -> Vec<u8> {
    let is_append = matches!(change.kind, ChangeKind::Write(WriteMode::Append(_)));
    change.predict_content(&before).or(is_append.then_some(before)).unwrap_or_default()
}

/// Lists the files that `action` removes, or replaces with a committed version.
fn list_reverted_files(git_context: &GitCallContext, action: &Action) -> Result<Vec<RepoPath>> {
    let list_changed = |pathspecs: &[Word], is_reverted: &dyn Fn(&Status) -> bool| -> Result<Vec<_>> {
        Ok(git_context.list_status(pathspecs, false)?.into_iter().filter(is_reverted).map(|entry| entry.path).collect())
    };
    match action {
        // `stash --all` also takes the ignored files, so a later `clean` cannot reach them.
        Action::Stash(Stash::Push { paths, untracked, ignored: false, staged_only, keep_index }) => {
            list_changed(paths, &|entry| match (staged_only, keep_index) {
                (true, _) => entry.is_staged(),
                _ if entry.is_untracked() => *untracked,
                (_, true) => entry.is_unstaged(),
                _ => true,
            })
        }
        Action::Reset { mode: ResetMode::Hard, .. }
        | Action::Switch(Switch { force: true, .. })
        | Action::ReadTree { force: true, .. } => list_changed(&[], &Status::is_tracked),
        Action::Restore(Restore { worktree: true, source: None, paths, .. }) => {
            list_changed(paths, &Status::is_unstaged)
        }
        Action::Restore(Restore { worktree: true, source: Some(source), paths, .. }) => {
            Ok([list_changed(paths, &Status::is_tracked)?, git_context.list_paths_differing_from_head(source, paths)?]
                .concat())
        }
        Action::Clean(clean) => list_changed(&clean.paths, &Status::is_untracked),
        Action::Rm { paths, cached: false, .. } if to_known_bytes(paths).is_some() => {
            Ok(git_context.resolve_literal_paths(paths).unwrap_or_default())
        }
        _ => Ok(Vec::new()),
    }
}
