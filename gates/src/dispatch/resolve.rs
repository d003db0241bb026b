//! Resolves the paths in an effect to a target in this clone.

use std::path::Path;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_repo::location::Location;
use gatepost_shell::GitCall;

use crate::context::GateContext;
use crate::prediction::PriorEffects;
use crate::target::{ChangeKind, FileChange, GitCallContext};

pub(super) fn resolve_file_change<'e>(
    context: &GateContext,
    absolute_path: &Path,
    kind: ChangeKind<'e>,
) -> Result<FileChange<'e>> {
    let is_directory = files::get_metadata(absolute_path)
        .is_ok_and(|discovered| discovered.is_some_and(|discovered| discovered.is_dir()));
    // A symbolic link to a worktree, a submodule or a nested repository counts as a file of its parent directory.
    let mut worktree = None;
    for start in is_directory.then_some(absolute_path).into_iter().chain(absolute_path.parent()) {
        if worktree.is_none() {
            worktree = context.find_containing_worktree(start)?;
        }
    }
    let worktree_path = worktree
        .and_then(|worktree| RepoPath::from_absolute(&worktree.root, absolute_path).map(|path| (worktree, path)));
    Ok(FileChange {
        absolute_path: absolute_path.to_owned(),
        kind,
        worktree_path,
        is_directory,
        is_by_git: false,
        is_direct: true,
        earlier_effects: &[],
    })
}

/// Returns `None` if the call's working directory is unknown or in another repository.
pub(super) fn resolve_git_context<'e>(
    context: &'e GateContext<'e>,
    call: &'e GitCall,
    prior_effects: &PriorEffects<'e>,
) -> Result<Option<GitCallContext<'e>>> {
    let Some(git_paths) = &call.paths else { return Ok(None) };
    let settings = &call.settings;
    if let Some((root, adding)) = prior_effects.find_added_worktree(&git_paths.cwd)
        && git_paths.git_dir.is_none()
        && !root.join(".git").exists()
    {
        return Ok(Some(GitCallContext {
            git_paths,
            settings,
            worktree: None,
            head_key: root.to_owned(),
            ..adding.clone()
        }));
    }
    let Some(cwd) = git_paths.cwd.ancestors().find(|directory| directory.is_dir()) else { return Ok(None) };
    if cwd != git_paths.cwd && prior_effects.may_have_created_repositories() {
        return Ok(None);
    }
    let mut discovered = match &git_paths.git_dir {
        Some(git_dir) => Location::from_git_dir(git_dir.clone(), Some(cwd.to_owned())).ok(),
        None => Location::find_containing(cwd)?,
    };
    let Some(mut location) =
        discovered.take_if(|discovered| discovered.common_dir == context.repo.location().common_dir)
    else {
        return Ok(None);
    };
    location.root = git_paths.work_tree.clone().or(location.root);
    let by_root = context.repo.worktrees()?.iter().find(|worktree| Some(&worktree.root) == location.root.as_ref());
    let worktree = by_root.cloned().or_else(|| location.worktree());
    Ok(Some(GitCallContext {
        context,
        git_paths,
        settings,
        cwd,
        worktree,
        head_key: location.git_dir.clone(),
        location,
    }))
}
