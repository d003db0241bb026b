//! The effects that earlier commands in a command line will have had when a later one runs. The whole line is
//! evaluated before any of it runs.

use std::collections::BTreeSet;
use std::path::Path;

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::location::Worktree;
use gatepost_repo::{IGNORE_FILE_NAME, Repo, Status};
use gatepost_shell::{Action, ResetMode, Restore, Stash};

use crate::target::{ChangeKind, FileChange, GitCallContext};

#[derive(Default)]
pub(crate) struct PriorEffects<'a> {
    written_files: Vec<(Worktree, RepoPath)>,
    /// The writes and removals of `.gitignore` files, in order.
    pub(super) ignore_file_changes: Vec<FileChange<'a>>,
    /// The git calls so far, in any repository. Git is queried about them only if a later call depends on them.
    git_calls: Vec<(Option<GitCallContext<'a>>, &'a Action)>,
}

/// Lists the paths that `action` would add to the index, a commit or the stash, given the paths `staged` before it.
pub(crate) fn list_affected_paths(
    git_context: &GitCallContext,
    action: &Action,
    staged: &BTreeSet<RepoPath>,
) -> Result<BTreeSet<RepoPath>> {
    let select_paths = |pathspecs: &[_], should_include: &dyn Fn(&Status) -> bool| -> Result<BTreeSet<_>> {
        Ok(git_context
            .list_status(pathspecs, false)?
            .into_iter()
            .filter(should_include)
            .map(|entry| entry.path)
            .collect())
    };
    let is_staged = |entry: &Status| entry.is_staged() || staged.contains(&entry.path);
    let is_in_index = |entry: &Status| entry.is_tracked() || is_staged(entry);
    match action {
        Action::Add { paths, tracked_only, .. } => {
            select_paths(paths, &|entry| entry.is_unstaged() || (entry.is_untracked() && !tracked_only))
        }
        Action::Commit { all: true, .. } => select_paths(&[], &is_in_index),
        Action::Commit { paths, include: false, .. } if !paths.is_empty() => select_paths(paths, &is_in_index),
        Action::Commit { paths, .. } if paths.is_empty() => select_paths(&[], &is_staged),
        Action::Commit { paths, .. } => Ok(&select_paths(&[], &is_staged)? | &select_paths(paths, &is_in_index)?),
        Action::Stash(Stash::Push { paths, staged_only: true, .. }) => select_paths(paths, &is_staged),
        Action::Stash(Stash::Push { paths, untracked, ignored, .. }) => {
            select_paths(paths, &|entry| is_in_index(entry) || *untracked || *ignored)
        }
        Action::Integrate { autostash: true, .. } => select_paths(&[], &is_in_index),
        _ => Ok(BTreeSet::new()),
    }
}

impl<'a> PriorEffects<'a> {
    pub fn record_git_call(&mut self, git_context: Option<GitCallContext<'a>>, action: &'a Action) {
        self.git_calls.push((git_context, action));
    }

    pub fn record_change(&mut self, change: &FileChange<'a>) {
        if matches!(change.kind, ChangeKind::Write(_)) {
            self.written_files.extend(change.worktree_path.clone());
        }
        if change.worktree_path.as_ref().is_some_and(|(_, path)| is_ignore_file(path)) {
            self.ignore_file_changes.push(change.clone());
        }
    }

    /// Returns the root of the worktree around `directory` that the line adds, and the call that adds it.
    pub fn find_added_worktree(&self, directory: &Path) -> Option<(&'a Path, &GitCallContext<'a>)> {
        let added = self.calls_in_clone().filter_map(|(git_context, action)| match action {
            Action::AddWorktree { root: Some(root), .. } if directory.starts_with(root) => {
                Some((root.as_path(), git_context))
            }
            _ => None,
        });
        added.last()
    }

    /// After a clone, an init or a new worktree, a directory that is missing now may not belong to its parent's
    /// repository.
    pub fn may_have_created_repositories(&self) -> bool {
        self.git_calls.iter().any(|(_, action)| {
            matches!(action, Action::CreateRepository | Action::AddWorktree { .. } | Action::Other | Action::Extension)
        })
    }

    pub fn has_changes_to_stash(&self, repo: &Repo, git_context: &GitCallContext, push: &Action) -> Result<bool> {
        let includes_untracked =
            matches!(push, Action::Stash(Stash::Push { untracked: true, .. } | Stash::Push { ignored: true, .. }));
        for (worktree, path) in
            self.written_files.iter().filter(|(worktree, _)| Some(worktree) == git_context.worktree.as_ref())
        {
            if includes_untracked || repo.has_path(repo.read_head(&worktree.id)?.commit, path)? {
                return Ok(true);
            }
        }
        Ok(!list_affected_paths(git_context, push, &self.list_staged_and_saved(git_context)?.0)?.is_empty())
    }

    /// The earlier calls in this clone.
    pub fn calls_in_clone(&self) -> impl Iterator<Item = (&GitCallContext<'a>, &'a Action)> {
        self.git_calls.iter().filter_map(|(git_context, action)| Some((git_context.as_ref()?, *action)))
    }

    pub fn calls_in_worktree(
        &self,
        current: &GitCallContext,
    ) -> impl Iterator<Item = (&GitCallContext<'a>, &'a Action)> {
        self.calls_in_clone().filter(|(git_context, _)| git_context.worktree == current.worktree)
    }

    /// Returns the files that the earlier calls will have staged, and those that they will have committed or stashed.
    pub fn list_staged_and_saved(&self, current: &GitCallContext) -> Result<(BTreeSet<RepoPath>, BTreeSet<RepoPath>)> {
        let (mut staged, mut committed_or_stashed) = (BTreeSet::new(), BTreeSet::new());
        for (git_context, action) in self.calls_in_worktree(current) {
            match action {
                Action::Add { .. } => staged.extend(list_affected_paths(git_context, action, &staged)?),
                Action::Commit { .. } | Action::Stash(Stash::Push { .. }) => {
                    committed_or_stashed.extend(list_affected_paths(git_context, action, &staged)?)
                }
                Action::Stash(Stash::Pop(_))
                | Action::Reset { mode: ResetMode::Soft | ResetMode::Mixed, target: Some(_), .. } => {
                    committed_or_stashed.clear()
                }
                _ => {}
            }
        }
        Ok((staged, committed_or_stashed))
    }

    /// Whether an earlier call will have moved HEAD by a soft or mixed reset.
    pub fn has_soft_reset(&self, current: &GitCallContext) -> bool {
        self.calls_in_worktree(current).any(|(_, action)| {
            matches!(action, Action::Reset { mode: ResetMode::Soft | ResetMode::Mixed, target: Some(_), .. })
        })
    }

    /// Whether an earlier call will have reset the index, so that currently staged content will exist only on disk.
    pub fn has_unstaged(&self, current: &GitCallContext) -> bool {
        self.calls_in_worktree(current).any(|(_, action)| {
            matches!(
                action,
                Action::Reset { mode: ResetMode::Mixed, .. }
                    | Action::Restore(Restore { staged: true, .. })
                    | Action::Rm { cached: true, .. }
            )
        })
    }
}

pub(super) fn is_ignore_file(path: &RepoPath) -> bool {
    path.file_name() == IGNORE_FILE_NAME
}
