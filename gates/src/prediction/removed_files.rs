//! Predicts which files `git clean` and `git sparse-checkout` remove.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::paths::{self, RepoPath};
use gatepost_repo::location::Worktree;
use gatepost_repo::{Repo, Status, git};
use gatepost_shell::{Action, Clean, Ignored};

use crate::target::{GitCallContext, ignore_pathspec_error, to_known_bytes};

/// Lists the paths that this `clean` would remove, according to `git clean --dry-run`.
pub(crate) fn list_cleaned_paths(
    git_context: &GitCallContext,
    clean: &Clean,
    worktree: &Worktree,
) -> Result<Vec<RepoPath>> {
    let lacks_required_force =
        clean.force == 0 && read_boolean_config(git_context, "clean.requireForce")? != Some(false);
    let (Some(pathspecs), false, true) =
        (to_known_bytes(&clean.paths), lacks_required_force, git_context.working_directory().is_dir())
    else {
        return Ok(Vec::new());
    };
    let flags = [
        (clean.directories, "-d"),
        (clean.force > 1, "-ff"),
        (clean.ignored == Ignored::Also, "-x"),
        (clean.ignored == Ignored::Only, "-X"),
    ];
    let excludes = to_known_bytes(&clean.excludes)
        .unwrap_or_default()
        .into_iter()
        .map(|pattern| paths::from_bytes(&[b"--exclude=", pattern].concat()));
    let command = git_context
        .git()
        .args(["clean", "--dry-run"])
        .args(flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)));
    let listing = ignore_pathspec_error(
        command.args(excludes).arg("--").args(pathspecs.into_iter().map(paths::from_bytes)).run(),
    )?;
    let names = listing.lines().filter_map(|line| line.strip_prefix(b"Would remove ")).map(git::unquote_path);
    Ok(names.filter_map(|name| to_repo_path(git_context, worktree, &name)).collect())
}

fn read_boolean_config(git_context: &GitCallContext, key: &str) -> Result<Option<bool>> {
    Ok(git_context.git().args(["config", "--type=bool", key]).run_query()?.map(|value| value == b"true"))
}

/// `name` is relative to the call's working directory. Returns `None` if it is outside `worktree`.
fn to_repo_path(git_context: &GitCallContext, worktree: &Worktree, name: &[u8]) -> Option<RepoPath> {
    let path = paths::normalize_path(&git_context.working_directory().join(paths::from_bytes(name)));
    RepoPath::from_absolute(&worktree.root, &path)
}

/// Lists the untracked and ignored files that `sparse-checkout` removes because their directory is outside the cone.
pub(crate) fn list_entries_outside_cone(
    repo: &Repo,
    git_context: &GitCallContext,
    action: &Action,
    worktree: &Worktree,
) -> Result<Vec<Status>> {
    let Action::SparseCheckout { directories, replaces_cone, removes_untracked } = action else {
        return Ok(Vec::new());
    };

    // An unknown directory keeps nothing that can be named.
    let mut cone: Vec<_> = directories
        .iter()
        .flat_map(|word| to_known_bytes([word]))
        .flatten()
        .filter_map(|name| to_repo_path(git_context, worktree, name))
        .collect();
    if read_boolean_config(git_context, "core.sparseCheckoutCone")? == Some(false)
        && read_boolean_config(git_context, "core.sparseCheckout")? == Some(true)
    {
        return Ok(Vec::new());
    }
    if !replaces_cone {
        // This fails, with no output, in a worktree that is not sparse yet.
        let listing = git_context.git().args(["sparse-checkout", "list"]).output()?.stdout;
        cone.extend(listing.lines().map(|line| RepoPath::new(git::unquote_path(line))));
    }
    let entries = git_context.list_status(&[], true)?;
    let list_directories = |is_match: fn(&Status) -> bool| -> std::collections::BTreeSet<_> {
        entries.iter().filter(|entry| is_match(entry)).flat_map(|entry| entry.path.prefixes()).collect()
    };
    let (modified, untracked) = (list_directories(Status::is_unstaged), list_directories(Status::is_untracked));
    let head = repo.read_head(&worktree.id)?.commit;
    let mut removed = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_tracked()) {
        // Git collapses the outermost directory outside the cone that has no modified file.
        let is_collapsed = |directory: &RepoPath| {
            *directory != entry.path
                && !modified.contains(directory)
                && !cone.iter().any(|kept| kept.is_within(directory) || directory.is_within(kept))
        };
        if let Some(directory) = entry.path.prefixes().find(is_collapsed)
            && repo.has_path(head, &directory)?
            && (*removes_untracked || !untracked.contains(&directory))
        {
            removed.push(entry.clone());
        }
    }
    Ok(removed)
}
