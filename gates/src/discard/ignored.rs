//! Ignored and untracked files that a git call removes or overwrites without being told to.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::{Kind, ObjectId, Status, list_obstructions};
use gatepost_shell::{Clean, Ignored, Word};

use super::collector::DiscardCollector;
use crate::prediction::{PriorEffects, predict_ignore_files};
use crate::target::{GitCallContext, to_known_bytes};

/// Adds the files that are ignored now, and that `clean` removes because `prior_effects` first removes their ignore
/// rule.
pub(super) fn collect_unignored(
    collector: &mut DiscardCollector,
    git_context: &GitCallContext,
    clean: &Clean,
    prior_effects: &PriorEffects,
) -> Result<()> {
    if clean.ignored != Ignored::Kept {
        return Ok(());
    }
    let (repo, worktree) = (collector.context.repo, collector.worktree().clone());
    let overrides = predict_ignore_files(repo, git_context, &worktree, prior_effects)?;
    if overrides.is_empty() {
        return Ok(());
    }
    let current_directory = [Word::Known(".".into())];
    let pathspecs = if clean.paths.is_empty() { &current_directory[..] } else { &clean.paths };
    let ignored =
        git_context.list_status(pathspecs, true)?.into_iter().filter(Status::is_ignored).map(|entry| entry.path);
    let (excludes, head) = (to_known_bytes(&clean.excludes).unwrap_or_default(), repo.read_head(&worktree.id)?.commit);
    for path in repo.filter_unignored(&worktree, &overrides, &excludes, ignored.collect())? {
        let location = path.to_absolute(&worktree.root);
        let is_in_untracked_directory =
            path.prefixes().rev().nth(1).map_or(Ok(false), |parent| repo.has_path(head, &parent).map(|has| !has))?;
        let needs_recursion = location.is_dir() || is_in_untracked_directory;
        let is_kept = (needs_recursion && !clean.directories && clean.paths.is_empty())
            || (clean.force < 2 && location.join(".git").exists());
        if !is_kept {
            collector.add_ignored(path)?;
        }
    }
    Ok(())
}

/// Adds the files that are in the way of a file at `path`. Git deletes an untracked one only if `is_forced`.
pub(super) fn collect_obstructions(collector: &mut DiscardCollector, path: &RepoPath, is_forced: bool) -> Result<()> {
    let (repo, worktree) = (collector.context.repo, collector.worktree().clone());
    let obstructions = list_obstructions(&worktree, path)?;
    if obstructions.is_empty() {
        return Ok(());
    }
    let (head, mut ignore_rules) = (repo.read_head(&worktree.id)?.commit, repo.load_ignore_rules(&worktree)?);
    for obstruction in obstructions {
        let committed = head.map(|head| repo.find_entry(head, &obstruction)).transpose()?.flatten();
        // The status of a committed file tells whether it has changes.
        if committed.is_some_and(|entry| entry.kind != Kind::Directory) {
            continue;
        } else if ignore_rules.is_ignored(&obstruction, false)? {
            collector.add_ignored(obstruction)?;
        } else if is_forced {
            collector.add_file(obstruction, None)?;
        }
    }
    Ok(())
}

/// Adds the ignored files at paths that `commit` tracks and HEAD does not, and the files in the way of those paths. A
/// checkout overwrites them without warning.
pub(super) fn collect_overwritten(
    collector: &mut DiscardCollector,
    git_context: &GitCallContext,
    commit: ObjectId,
    is_forced: bool,
) -> Result<()> {
    let (repo, worktree) = (collector.context.repo, collector.worktree().clone());
    let Some(head) = repo.read_head(&worktree.id)?.commit.filter(|&head| head != commit) else { return Ok(()) };
    let call = repo.git().args(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A"]);
    let added = call.args([head, commit].map(|id| id.to_string())).run()?;
    for path in RepoPath::parse_nul_separated(&added) {
        if !path.to_absolute(&worktree.root).is_file() {
            // Git keeps a directory where it adds a submodule.
            if repo.find_entry(commit, &path)?.is_some_and(|entry| entry.kind != Kind::Submodule) {
                collect_obstructions(collector, &path, is_forced)?;
            }
        } else if repo.is_ignored(&worktree, &path)? && !has_same_content(collector, git_context, commit, &path)? {
            collector.add_ignored(path)?;
        }
    }
    Ok(())
}

fn has_same_content(
    collector: &DiscardCollector,
    git_context: &GitCallContext,
    commit: ObjectId,
    path: &RepoPath,
) -> Result<bool> {
    let on_disk =
        git_context.git().args(["hash-object", "--"]).arg(path.to_absolute(&collector.worktree().root)).run()?;
    Ok(collector
        .context
        .repo
        .find_file_blob(Some(commit), path)?
        .is_some_and(|blob| blob.to_string().as_bytes() == on_disk.trim()))
}
