//! Resolves the arguments that name a worktree or a path.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::platform::{Platform, expand_wildcards};
use gatepost_core::{Error, Result, env, text};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};

pub(super) fn require_current_worktree(location: &Location) -> Result<Worktree> {
    location.worktree().ok_or_else(|| Error::usage("there is no worktree here"))
}

/// Finds the worktree whose id, else directory, else branch is `name`.
pub(super) fn find_worktree<'a>(repo: &'a Repo, name: &str) -> Result<Option<&'a Worktree>> {
    let (worktrees, directory) = (repo.worktrees()?, paths::resolve_path(&env::current_dir()?.join(name)));
    let by_name = worktrees.iter().find(|worktree| worktree.id.as_bytes() == name.as_bytes());
    let found = by_name.or(worktrees
        .iter()
        .find(|worktree| worktree.root == directory || (name == "primary" && worktree.id.is_primary())));
    if found.is_some() { Ok(found.filter(|_| !name.is_empty())) } else { repo.find_worktree_by_branch(name.as_bytes()) }
}

/// Like [`find_worktree`], but fails if there is none.
pub(super) fn require_worktree<'a>(repo: &'a Repo, name: &str) -> Result<&'a Worktree> {
    find_worktree(repo, name)?.ok_or_else(|| {
        Error::usage(format!("{} names no worktree", text::quote_name(name))).hint("see `gatepost status`")
    })
}

/// The path of `argument`, which need not exist, in the worktree that contains it. A final symlink is not followed.
pub(super) fn resolve_repo_path(repo: &Repo, argument: &Path) -> Result<RepoPath> {
    let path = paths::normalize_path(&env::current_dir()?.join(argument));
    let resolved = match path.parent().zip(path.file_name()) {
        Some((parent, name)) if !path.is_dir() => paths::resolve_path(parent).join(name),
        _ => paths::resolve_path(&path),
    };
    let roots = repo.location().root.iter().chain(repo.worktrees()?.iter().map(|worktree| &worktree.root));
    let innermost =
        roots.filter_map(|root| RepoPath::from_absolute(root, &resolved)).min_by_key(|it| it.as_bytes().len());
    innermost.ok_or_else(|| Error::usage(format!("{} is not in a worktree of this clone", text::format_path(argument))))
}

/// Like [`resolve_repo_path`], but follows a final symlink, as a write does.
pub(super) fn resolve_target_path(repo: &Repo, argument: &Path) -> Result<RepoPath> {
    resolve_repo_path(repo, &paths::resolve_path(&env::current_dir()?.join(argument)))
}

/// Applies [`resolve_target_path`] to `arguments`, after it expands the wildcards that the shell has not.
pub(super) fn resolve_target_paths(repo: &Repo, arguments: &[PathBuf]) -> Result<Vec<RepoPath>> {
    expand_wildcards(arguments, Platform::CURRENT).iter().map(|path| resolve_target_path(repo, path)).collect()
}
