//! Decides which files the gate keeps from the model: those that are private to this machine.

use std::path::Path;

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, env};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};
use gatepost_scan::leak;
use gatepost_shell::read::{DirectorySearch, FileRead, IgnoredFiles};
use gatepost_verdict::Gate;

use crate::context::GateContext;

/// The directories of the home directory in which programs save settings, besides the hidden ones.
const SETTINGS_DIRECTORIES: [&str; 2] = ["Library", "AppData"];

/// Whether `file` is protected under either of its names. `search` is the recursive search that finds it, if any.
pub(super) fn is_protected(context: &GateContext, file: &FileRead, search: Option<&DirectorySearch>) -> Result<bool> {
    let ignored_files = search.map_or(IgnoredFiles::Searched, |search| search.ignored_files);
    Ok(is_path_protected(context, &file.path, ignored_files)?
        || (file.requested_path != file.path && is_path_protected(context, &file.requested_path, ignored_files)?))
}

fn is_path_protected(context: &GateContext, path: &Path, ignored_files: IgnoredFiles) -> Result<bool> {
    let home = env::home_dir().map(|home| paths::resolve_path(&home));
    let location = path.parent().map(Location::find_containing).transpose()?.flatten();
    // A repository of dotfiles does not make the home directory a project.
    let worktree = location.as_ref().and_then(Location::worktree).filter(|it| Some(&it.root) != home.as_ref());
    let relative_path = worktree.as_ref().and_then(|worktree| RepoPath::from_absolute(&worktree.root, path));
    let (Some(location), Some(worktree), Some(relative_path)) = (location, worktree, relative_path) else {
        let is_git_file = path.iter().any(|name| name == ".git");
        let is_user_setting = home.is_some_and(|home| is_in_settings_directory(&home, path));
        return Ok(is_git_file || is_user_setting || leak::is_credential_store(paths::to_bytes(path)));
    };
    if location.common_dir != context.repo.location().common_dir {
        return is_private_in_worktree(&Repo::open(location)?, &worktree, &relative_path, ignored_files);
    }
    Ok(context.policy().covers_path(Gate::Secret, &relative_path)
        && is_private_in_worktree(context.repo, &worktree, &relative_path, ignored_files)?)
}

fn is_in_settings_directory(home: &Path, path: &Path) -> bool {
    let first_name = path.strip_prefix(home).ok().and_then(|path| path.iter().next());
    first_name.is_some_and(|name| {
        name.as_encoded_bytes().starts_with(b".") || SETTINGS_DIRECTORIES.iter().any(|directory| name == *directory)
    })
}

/// A committed file is not private. The `leak` gate is responsible for it.
fn is_private_in_worktree(
    repo: &Repo,
    worktree: &Worktree,
    path: &RepoPath,
    ignored_files: IgnoredFiles,
) -> Result<bool> {
    if path.components().next() == Some(b".git") {
        return Ok(true);
    }
    let is_committed = || repo.has_path(repo.read_head(&worktree.id)?.commit, path);
    let is_private = match (repo.is_ignored(worktree, path)?, ignored_files, path.parent()) {
        (false, ..) => leak::is_credential_store(path.as_bytes()),
        (_, IgnoredFiles::Skipped, _) => false,
        (_, IgnoredFiles::SearchedOutsideIgnoredDirectories, Some(directory)) if !directory.as_bytes().is_empty() => {
            !repo.ignores_directory(worktree, &directory)?
        }
        _ => true,
    };
    Ok(is_private && !is_committed()?)
}
