//! What removing or overwriting a file, a directory or a worktree would lose.

use std::collections::BTreeSet;

use crate::output::PredictedLoss;
use gatepost_coord::visibility;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Content, Status};
use gatepost_shell::WriteMode;
use gatepost_verdict::Severity;

use super::Rule;
use super::collector::DiscardCollector;
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, find_change_owner};
use crate::target::{ChangeKind, FileChange};

pub(super) fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    if let Some((worktree, path)) = change.get_removed_file() {
        return check_removed_files(context, output, worktree, &[path.clone()].into());
    }
    let cause = match change.kind {
        ChangeKind::Remove { recursive, is_move: false } if recursive || !change.is_directory => Some("rm"),
        ChangeKind::Write(WriteMode::Replace(_)) if !change.is_directory => Some("overwriting"),
        _ => None,
    };
    if let Some((cause, (worktree, path))) = cause.zip(change.worktree_path.as_ref()) {
        output.losses.push(PredictedLoss { named_paths: [path.clone()].into(), ..PredictedLoss::new(cause, worktree) });
    }
    match (change.kind, &change.worktree_path) {
        (ChangeKind::Remove { recursive, is_move }, _) if change.is_directory => {
            if recursive || is_move {
                check_directory_removal(context, output, change, is_move)
            } else {
                Ok(())
            }
        }
        (ChangeKind::Remove { is_move: false, .. }, Some((worktree, path))) if path.as_bytes() == b".git" => {
            check_worktree_removal(context, output, "rm", worktree, true, false)
        }
        // Overwriting a file is never blocked. The old content is a loss unless the caller wrote it.
        (ChangeKind::Write(WriteMode::Replace(_)), Some((worktree, path)))
            if has_uncommitted_content(context, worktree, path)?
                && !matches!(find_change_owner(context, worktree, path, &mut output.errors), ChangeOwner::Caller) =>
        {
            let request = PredictedLoss { paths: [path.clone()].into(), ..PredictedLoss::new("overwriting", worktree) };
            output.losses.push(request);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// An error for one of `paths` does not prevent the findings for the others.
pub(super) fn check_removed_files(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    paths: &BTreeSet<RepoPath>,
) -> Result<()> {
    output.losses.push(PredictedLoss { named_paths: paths.clone(), ..PredictedLoss::new("rm", worktree) });
    let (mut collector, mut result) = (DiscardCollector::new(context, output, "rm", worktree), Ok(()));
    for (index, path) in paths.iter().enumerate() {
        if let Err(error) = context.check_deadline(|| text::format_count(paths.len() - index, "removed file")) {
            result = Err(error);
            break;
        }
        result = result.and(match has_uncommitted_content(context, worktree, path) {
            Ok(true) => collector.add_file(path.clone(), None),
            other => other.map(drop),
        });
    }
    collector.finish();
    result
}

/// Whether the file has uncommitted content that git does not ignore.
fn has_uncommitted_content(context: &GateContext, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
    if path.to_absolute(&worktree.root).symlink_metadata().is_err() {
        return Ok(false);
    }
    let file = context.repo.load_working_file(worktree, path)?;
    if file.head_blob.is_none() && matches!(file.on_disk, Content::Opaque(_)) {
        // A symbolic link may be committed, and is never read as a file.
        return Ok(!Status::list(Git::in_worktree(worktree), &[path.as_bytes()], false)?.is_empty());
    }
    Ok(file.is_changed && !context.holds.is_ignored(&file, path)?)
}

fn check_directory_removal(
    context: &GateContext,
    output: &mut GateOutput,
    change: &FileChange,
    is_move: bool,
) -> Result<()> {
    let common_dir = &context.repo.location().common_dir;
    if !is_move && ["objects", "refs", "worktrees"].iter().any(|part| change.removes_path(&common_dir.join(part))) {
        let build_finding = |rule: Rule, lost_work: String| {
            PendingFinding::for_command(
                rule.id(),
                "rm -r",
                format!("{lost_work} and every snapshot would be lost with {}", text::format_path(common_dir)),
            )
        };
        match context.active_peers().next() {
            Some(peer) => output.block_for_peer(
                peer,
                &context.repo.location().worktree_id(),
                build_finding(Rule::PeerWork, format!("the work of {}", peer.session)),
                "ask the person",
            ),
            None => {
                output.add_finding(Severity::Ask, build_finding(Rule::Unsaved, "all that was not pushed".to_owned()))
            }
        }
        return Ok(());
    }
    for worktree in context.repo.worktrees()?.iter().filter(|worktree| !is_move && change.removes_path(&worktree.root))
    {
        check_worktree_removal(context, output, "rm -r", worktree, true, false)?;
    }
    let Some((worktree, path)) = change.worktree_path.as_ref().filter(|(_, path)| !path.as_bytes().is_empty()) else {
        return Ok(());
    };
    let is_build_output = !context.repo.has_path(context.repo.read_head(&worktree.id)?.commit, path)?
        && context.repo.is_ignored(worktree, &path.join(b"file"))?;
    // No pattern can re-include a file below an ignored directory, so this frequent case needs no `git status`.
    if is_build_output && context.repo.ignores_directory(worktree, path)? {
        return Ok(());
    }
    let (mut collector, entries) = (
        DiscardCollector::new(context, output, if is_move { "mv" } else { "rm -r" }, worktree),
        Status::list(Git::in_worktree(worktree), &[path.as_bytes()], !is_move && !is_build_output)?,
    );
    // Ignored files inside a source directory are mostly its build products.
    collector
        .saved_without_prompt
        .extend(entries.iter().filter(|entry| entry.is_ignored()).map(|entry| entry.path.clone()));
    let nested = context.repo.worktrees()?;
    for entry in entries {
        let is_worktree = nested.iter().any(|other| other.root == entry.path.to_absolute(&worktree.root));
        // A move loses no content, but it removes a file that another session may hold.
        if !is_worktree
            && (!is_move
                || matches!(
                    find_change_owner(context, worktree, &entry.path, &mut collector.output.errors),
                    ChangeOwner::Peer(_) | ChangeOwner::Sibling(_)
                ))
        {
            collector.add_entries(vec![entry], |_| true)?;
        }
    }
    collector.finish();
    Ok(())
}

/// Without `force`, git removes a worktree only if it has no changes other than ignored files.
pub(super) fn check_worktree_removal(
    context: &GateContext,
    output: &mut GateOutput,
    cause: &'static str,
    worktree: &Worktree,
    force: bool,
    deletes_branch: bool,
) -> Result<()> {
    if visibility::is_hidden(worktree) {
        let message = format!(
            "{} would lose its index and HEAD; it is not mounted here, and was last used in another container or on the host",
            worktree.id
        );
        output.add_finding(Severity::Ask, PendingFinding::for_command(Rule::Unsaved.id(), cause, message));
    }
    let mut collector = DiscardCollector::new(context, output, cause, worktree);
    if worktree.root.join(".git").exists() {
        let entries = Status::list(Git::in_worktree(worktree), &[], true)?;
        if !force && entries.iter().any(|entry| !entry.is_ignored()) {
            return Ok(());
        }
        collector.add_entries(entries, |_| true)?;
    }
    collector.add_head_update(None)?;
    if let Some(branch) = context.repo.read_head(&worktree.id)?.branch.filter(|_| deletes_branch) {
        collector.add_branch_update(&branch, None)?;
    }
    collector.finish();
    Ok(())
}
