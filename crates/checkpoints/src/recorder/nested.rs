//! Finds the worktrees whose directories are inside that of another.

use std::collections::HashSet;

use gatepost_core::{Result, files};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};

use super::{Coverage, WorktreeDirectory};
use crate::git_state::exists_on_disk;
use crate::version::Exclusion;

/// The worktrees at any depth below the root of `outer`, those with the oldest checkpoint first. `coverage` is that of
/// the checkpoint of `outer`, unless it failed.
pub fn list_nested_worktrees(repo: &Repo, outer: &Worktree, coverage: Option<&Coverage>) -> Result<Vec<Worktree>> {
    // Only git's list has those inside an excluded directory, and only `coverage` has those that were moved without git.
    let mut nested = repo.worktrees()?.to_vec();
    nested.retain(|it| it.root.starts_with(&outer.root) && exists_on_disk(it));
    let registered_roots: HashSet<_> = nested.iter().map(|it| it.root.clone()).collect();
    let exclusions = coverage.into_iter().flat_map(|coverage| &coverage.exclusions);
    let roots =
        exclusions.filter(|(_, reason)| **reason == Exclusion::Separate).map(|it| it.0.to_absolute(&outer.root));
    let moved =
        roots.filter(|root| !registered_roots.contains(root)).filter_map(|it| Location::find_containing(&it).ok()?);
    nested.extend(moved.filter(|it| it.common_dir == repo.location().common_dir).filter_map(|it| it.worktree()));
    nested.retain(|it| it.id != outer.id);
    nested.sort_by_cached_key(|it| {
        files::get_mtime(&WorktreeDirectory::for_worktree(&repo.state(), &it.id).calls_path())
    });
    Ok(nested)
}
