//! Decides whether a command completes or cancels an operation that the caller left unfinished.

use gatepost_coord::operation::OperationRecord;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::Status;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_shell::{Action, ResetMode, Step, Word};

use crate::context::GateContext;
use crate::prediction::{PlannedGitCall, list_affected_paths};

/// Which unfinished operation a command would complete or cancel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Completion {
    /// One that the caller started.
    Own,
    /// One that no session is recorded to have started.
    Unattributed,
    Unrelated,
}

pub(crate) fn classify_completion(
    context: &GateContext,
    call: &PlannedGitCall,
    worktree: &Worktree,
) -> Result<Completion> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let is_head = |target: &Option<Word>| target.as_ref().is_none_or(|word| *word == Word::Known("HEAD".into()));
    // `true` if the command affects only what is staged, `false` if it can affect other files too.
    let is_index_only = match action {
        Action::Integrate { step: Step::Start, .. } => return Ok(Completion::Unrelated),
        Action::Integrate { .. } => true,
        Action::Commit { amend: false, all, paths, .. } => !all && paths.is_empty(),
        Action::Reset { mode, target, .. } if is_head(target) => *mode == ResetMode::Merge,
        Action::Add { .. } | Action::Restore(_) | Action::Rm { .. } => false,
        _ => return Ok(Completion::Unrelated),
    };
    let starts_operation = |(_, earlier): (_, &Action)| matches!(earlier, Action::Integrate { step: Step::Start, .. });
    if is_index_only && prior_effects.calls_in_worktree(git_context).any(starts_operation) {
        return Ok(Completion::Own);
    }
    Ok(match load_unfinished_operation(context, worktree)? {
        Some(record) if record.session == context.session.key() => {
            let stages_other_files = !is_index_only
                && list_affected_paths(git_context, action, &Default::default())?
                    .iter()
                    .any(|path| !record.has_output_path(path));
            if stages_other_files { Completion::Unrelated } else { Completion::Own }
        }
        None if worktree.read_operation_id()?.is_some() => Completion::Unattributed,
        _ => Completion::Unrelated,
    })
}

/// Whether `path` is one of the files of an operation that the caller left unfinished in `worktree`.
pub(crate) fn is_own_operation_path(context: &GateContext, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
    let record = load_unfinished_operation(context, worktree)?;
    Ok(record.is_some_and(|record| record.session == context.session.key() && record.has_output_path(path)))
}

/// The worktree's record, while git has its operation in progress or one of its outputs is uncommitted.
fn load_unfinished_operation(context: &GateContext, worktree: &Worktree) -> Result<Option<OperationRecord>> {
    let Some(record) = OperationRecord::load(&context.repo.state(), worktree)? else { return Ok(None) };
    if let Some(id) = worktree.read_operation_id()? {
        return Ok(Some(record).filter(|record| record.id == Some(id)));
    }
    for entry in Status::list(Git::in_worktree(worktree), &[], false)? {
        if record.is_unedited_output(worktree, &entry.path)? {
            return Ok(Some(record));
        }
    }
    Ok(None)
}
