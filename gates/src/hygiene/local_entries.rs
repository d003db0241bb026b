//! Gitlinks and symbolic links that have a meaning only in the checkout where they were created.

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, text};
use gatepost_policy::is_known_cache;
use gatepost_repo::Repo;

pub(crate) const EMBEDDED_REPOSITORY_MESSAGE: &str = "this is a worktree or a nested repository that .gitmodules does not \
    list, so other clones get an empty directory; add it to .gitignore, or use `git submodule add`";

/// Returns the finding's message if the link at `path` points outside the repository's content, and either stands for
/// an ignored directory or points into another worktree.
pub(crate) fn check_link(repo: &Repo, path: &RepoPath, target: &[u8]) -> Result<Option<String>> {
    let worktree = repo.location().worktree();
    let root = worktree.as_ref().map_or(&repo.location().git_dir, |worktree| &worktree.root);
    let is_ignored = |path: &RepoPath| worktree.as_ref().map_or(Ok(false), |worktree| repo.is_ignored(worktree, path));
    // A pattern with a trailing slash matches a directory, and not a link of that name.
    let is_ignored_directory =
        |path: &RepoPath| worktree.as_ref().map_or(Ok(false), |worktree| repo.ignores_directory(worktree, path));
    let is_cache = |path: &RepoPath| is_known_cache(&path.to_absolute(root));

    let target_location =
        paths::normalize_path(&path.to_absolute(root).with_file_name("").join(paths::from_bytes(target)));
    let target_path = RepoPath::from_absolute(root, &target_location);
    if let Some(target_path) = &target_path
        && (target_location == *root || !(is_cache(target_path) || is_ignored_directory(target_path)?))
    {
        return Ok(None);
    }
    let is_in_other_worktree =
        target_path.is_none() && repo.worktrees()?.iter().any(|other| target_location.starts_with(&other.root));
    let is_local = is_in_other_worktree || is_cache(path) || (is_ignored_directory(path)? && !is_ignored(path)?);
    Ok(is_local.then(|| {
        format!(
            "this link to {} works only in this checkout, and a merge would replace the ignored file or directory of \
             that name; add the name to .gitignore without a trailing slash",
            text::quote_name(target)
        )
    }))
}
