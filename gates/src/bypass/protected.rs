//! The policy file and the protected paths, which an agent may change only with the user's approval.

use gatepost_coord::consent::{self, PendingApproval};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_policy as policy;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_repo::{Delta, Kind};
use gatepost_shell::Action;
use gatepost_verdict::Severity;

use super::Rule;
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::prediction::{PlannedGitCall, list_affected_paths};
use crate::target::{FileChange, list_committed_files};

fn find_protecting_rule(context: &GateContext, path: &RepoPath) -> Option<Rule> {
    if policy::FILE_NAMES.iter().any(|file| path.as_bytes() == file.as_bytes()) {
        Some(Rule::Policy)
    } else {
        context.policy().protected_paths.matches(path).then_some(Rule::ProtectedPath)
    }
}

/// Adds an `Ask` finding if `path` is protected. `verb` describes what the call does to it.
pub(super) fn request_approval(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &WorktreeId,
    path: &RepoPath,
    verb: &str,
) {
    let Some(rule) = find_protecting_rule(context, path) else { return };
    let description = if rule == Rule::Policy { "gatepost's policy" } else { "a protected file" };
    output.pending_approval.protected.insert((worktree.clone(), path.clone()));
    output.add_finding(
        Severity::Ask,
        PendingFinding::for_path(
            rule.id(),
            path,
            format!("this {verb} {description}, which needs the person's approval"),
        ),
    );
}

pub(super) fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let Some((worktree, path)) = change.worktree_path.as_ref().filter(|(_, path)| !path.as_bytes().is_empty()) else {
        return Ok(());
    };
    if !change.is_directory {
        request_approval(context, output, &worktree.id, path, "changes");
    } else if change.removes_path(&change.absolute_path) && !context.policy().protected_paths.is_empty() {
        for file in list_committed_files(context.repo, context.repo.read_head(&worktree.id)?.commit, path)? {
            request_approval(context, output, &worktree.id, &file, "removes");
        }
    }
    Ok(())
}

/// Whether the user has approved `content`, or trunk already has it.
fn is_approved_or_on_trunk(context: &GateContext, path: &RepoPath, content: Option<&[u8]>) -> Result<bool> {
    if consent::is_approved(&context.repo.state(), path, content) {
        return Ok(true);
    }
    let on_trunk = context
        .repo
        .find_trunk_file(&context.effective_policy.resolve_trunk(context.repo)?, path)?
        .map(|blob| context.repo.read_blob(blob))
        .transpose()?;
    Ok(on_trunk
        .as_deref()
        .zip(content)
        .map_or(on_trunk.is_none() && content.is_none(), |(old, new)| gatepost_core::lines::are_equal(old, new)))
}

/// Asks before a commit that would include an unapproved change, because git's hook could only refuse it.
pub(super) fn check_planned_commit(
    context: &GateContext,
    output: &mut GateOutput,
    call: &PlannedGitCall,
) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let (Some(worktree), Action::Commit { .. }) = (&git_context.worktree, action) else { return Ok(()) };
    let mut may_apply = !context.policy().protected_paths.is_empty();
    for file in policy::FILE_NAMES {
        may_apply = may_apply || context.repo.load_working_file(worktree, &RepoPath::new(file))?.is_changed;
    }
    if !may_apply {
        return Ok(());
    }
    let merge_heads = context.repo.read_merge_heads(&worktree.git_dir)?;
    for path in list_affected_paths(git_context, action, &prior_effects.list_staged_and_saved(git_context)?.0)?
        .iter()
        .filter(|path| find_protecting_rule(context, path).is_some())
    {
        let content = files::read_file(&path.to_absolute(&worktree.root)).unwrap_or_default();
        let is_merged = merge_heads
            .iter()
            .filter_map(|&commit| context.repo.read_blob(context.repo.find_file_blob(Some(commit), path).ok()??).ok())
            .any(|theirs| Some(theirs) == content);
        if !is_merged && !is_approved_or_on_trunk(context, path, content.as_deref())? {
            request_approval(context, output, &worktree.id, path, "commits a change to");
        }
    }
    Ok(())
}

pub(super) fn check_commit(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    staged: &Delta,
    approvals: &[PendingApproval],
) -> Result<()> {
    for change in
        staged.changes_from_all_parents().filter(|change| find_protecting_rule(context, &change.path).is_some())
    {
        let content = change
            .new
            .and_then(|entry| entry.id_if_kind(Kind::File))
            .map(|blob| context.repo.read_blob(blob))
            .transpose()?;
        let is_granted =
            approvals.iter().any(|approval| approval.protected.iter().any(|(_, path)| *path == change.path));
        if !is_granted && !is_approved_or_on_trunk(context, &change.path, content.as_deref())? {
            request_approval(context, output, &worktree.id, &change.path, "commits a change to");
        }
    }
    Ok(())
}
