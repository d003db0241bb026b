//! Destructive git commands whose target is known only at run time.

use std::collections::BTreeSet;

use crate::output::PredictedLoss;
use gatepost_core::Result;
use gatepost_repo::Status;
use gatepost_shell::Action;
use gatepost_verdict::Severity;

use super::Rule;
use super::classify::classify_destructive;
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, find_change_owner};
use crate::target::GitCallContext;

pub(super) fn report_unknown_target(output: &mut GateOutput, command: &str, unknown_part: &str) {
    let message = format!(
        "this can destroy work, and only running the command would tell {unknown_part}; spell that out to avoid this question"
    );
    output.add_finding(Severity::Ask, PendingFinding::for_command(Rule::UnknownTarget.id(), command, message));
}

pub(super) fn check_unknown_directory(output: &mut GateOutput, action: &Action) -> Result<()> {
    classify_destructive(action).into_iter().for_each(|(command, _)| report_unknown_target(output, command, "where"));
    Ok(())
}

/// Predicts the loss of every entry that `may_be_affected` accepts. Returns whether the caller owns all of them.
pub(super) fn add_all_candidates(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    cause: &'static str,
    may_be_affected: impl Fn(&Status) -> bool,
) -> Result<bool> {
    let Some(worktree) = &git_context.worktree else { return Ok(true) };
    let paths: BTreeSet<_> =
        git_context.list_status(&[], false)?.into_iter().filter(may_be_affected).map(|entry| entry.path).collect();
    let is_own = paths
        .iter()
        .all(|path| matches!(find_change_owner(context, worktree, path, &mut output.errors), ChangeOwner::Caller));
    if !paths.is_empty() {
        output.losses.push(PredictedLoss { paths, ..PredictedLoss::new(cause, worktree) });
    }
    Ok(is_own)
}

/// `git checkout $WORD` is nearly always a branch switch, so this asks only if, as a path, it could destroy changes
/// that are not the caller's.
pub(super) fn check_possible_paths(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    if_path: &Action,
) -> Result<()> {
    if let Some((cause, _)) = classify_destructive(if_path)
        && !add_all_candidates(context, output, git_context, cause, Status::is_unstaged)?
    {
        report_unknown_target(output, "git checkout", "whether it names a branch or files");
    }
    Ok(())
}
