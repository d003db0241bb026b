//! Runs an agent's tool call or event through the gates.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, debug, text};
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;
use gatepost_shell::read::FileReads;
use gatepost_shell::{Action, Effect, Effects, GitCall, Stash, Word};
use gatepost_verdict::{Evaluation, Verdict};

use super::agent_run::AgentRun;
pub use super::agent_run::GateOutcome;
use super::reservation::check_and_reserve;
use super::resolve::{resolve_file_change, resolve_git_context};
use crate::context::GateContext;
pub use crate::gate::AgentEvent;
use crate::gate::PotentialLoss;
use crate::prediction::{PlannedGitCall, PriorEffects};
use crate::registry::{GATES, entry_point};
pub use crate::target::Rewrite;
use crate::target::{ChangeKind, FileChange, GitCallContext};

/// What a tool call would do. Paths are absolute and resolved.
#[derive(Clone, Copy)]
pub enum ToolOperation<'a> {
    /// A call of an edit tool. A patch may edit several files, and remove or move others.
    Files {
        edits: &'a [(&'a Path, Rewrite<'a>)],
        effects: &'a [Effect],
    },
    Shell(&'a Effects),
    /// A call of a read or search tool.
    Read(&'a FileReads),
    /// The client removes this worktree, its changes and its branch.
    DiscardWorktree(&'a Path),
    /// Starts a subagent that shares the session's worktree.
    Dispatch,
}

/// Whether any gate applies to `effect`. Most commands have no such effect and need no further work.
pub fn needs_evaluation(effect: &Effect) -> bool {
    !matches!(effect, Effect::Git(GitCall { action: Action::Read, .. }))
}

/// Whether any gate could report one of `reads`. If not, a call without other effects needs no repository or policy.
pub fn needs_read_evaluation(state: &StateDirectory, reads: &FileReads) -> bool {
    reads.iter().any(|read| GATES.iter().copied().any(entry_point!(may_report_read(state, read))))
}

/// A move is followed by a write of its destination. If a later effect removes that, the move amounts to a removal.
fn is_destination_removed_later(later_effects: &[Effect]) -> bool {
    let [Effect::Write { path: destination, .. }, rest @ ..] = later_effects else { return false };
    rest.iter()
        .any(|effect| matches!(effect, Effect::Remove { path, is_move: false, .. } if destination.starts_with(path)))
}

/// Evaluates an `event` that is not part of a tool call.
pub fn evaluate_event(context: &GateContext, event: AgentEvent) -> Evaluation {
    debug!("event: {}", <&str>::from(event));
    let mut run = AgentRun::new(context);
    run.run_gates(&entry_point!(check_event(context, event)));
    run.finish().evaluation
}

/// Evaluates a tool call and, unless it is blocked, reserves the files that it writes.
pub fn evaluate_operation(context: &GateContext, operation: ToolOperation) -> GateOutcome {
    let mut dispatcher = ToolCallDispatcher {
        run: AgentRun::new(context),
        prior_effects: PriorEffects::default(),
        writes: Vec::new(),
        removed_files: Vec::new(),
    };
    let result = dispatcher.check_operation(operation);
    let ToolCallDispatcher { mut run, writes, removed_files, .. } = dispatcher;
    for (worktree, paths) in &removed_files {
        run.run_gates(&entry_point!(check_loss(context, PotentialLoss::RemovedFiles(worktree, paths))));
    }
    run.record_if_incomplete(result);
    // Files are reserved last, when it is known whether any effect has blocked the call.
    let result = writes.iter().enumerate().try_for_each(|(index, change)| {
        context.check_deadline(|| format!("{} for collisions", text::format_count(writes.len() - index, "file")))?;
        let result = check_and_reserve(&mut run, change);
        run.record_if_error(result);
        Ok(())
    });
    run.record_if_error(result);
    run.finish()
}

struct ToolCallDispatcher<'a> {
    run: AgentRun<'a>,
    prior_effects: PriorEffects<'a>,
    /// The changes of single files, to be reserved.
    writes: Vec<FileChange<'a>>,
    /// Their loss is evaluated together, so that each owner gets one finding.
    removed_files: Vec<(Worktree, BTreeSet<RepoPath>)>,
}

impl<'a> ToolCallDispatcher<'a> {
    fn check_operation(&mut self, operation: ToolOperation<'a>) -> Result<()> {
        let context = self.run.context;
        match operation {
            ToolOperation::Files { edits, effects } => {
                for &(path, rewrite) in edits {
                    let change = resolve_file_change(context, path, ChangeKind::Edit(rewrite));
                    let result = change.map(|change| self.check_file_change(change));
                    self.run.record_if_incomplete(result);
                }
                self.check_effects(effects, &BTreeSet::new())?;
            }
            ToolOperation::Shell(analysis) => {
                self.run.run_gates(&entry_point!(check_command_line(context, analysis)));
                self.check_effects(&analysis.effects, &analysis.script_only_paths)?;
                self.check_reads(&analysis.reads);
            }
            ToolOperation::Read(reads) => self.check_reads(reads),
            ToolOperation::DiscardWorktree(root) => {
                let mut linked = context.repo.worktrees()?.iter().filter(|worktree| !worktree.id.is_primary());
                if let Some(worktree) = linked.find(|worktree| worktree.root == root) {
                    self.check_event(AgentEvent::WorktreeRemoval(worktree));
                    self.run.run_gates(&entry_point!(check_loss(context, PotentialLoss::Worktree(worktree))));
                }
            }
            ToolOperation::Dispatch => self.check_event(AgentEvent::Dispatch),
        }
        Ok(())
    }

    fn check_reads(&mut self, reads: &FileReads) {
        let context = self.run.context;
        let result = reads.iter().enumerate().try_for_each(|(index, read)| {
            context.check_deadline(|| text::format_count(reads.len() - index, "printed file"))?;
            debug!("effect: read {}", text::format_path(&read.path));
            self.run.run_gates(&entry_point!(check_file_read(context, read)));
            Ok(())
        });
        self.run.record_if_error(result);
    }

    fn check_effects(&mut self, effects: &'a [Effect], script_only_paths: &BTreeSet<PathBuf>) -> Result<()> {
        for index in 0..effects.len() {
            let describe_remaining =
                || format!("{} of the command", text::format_count(effects.len() - index, "effect"));
            self.run.context.check_deadline(describe_remaining)?;
            let result = self.check_effect(effects, index, script_only_paths);
            self.run.record_if_incomplete(result);
        }
        Ok(())
    }

    fn check_effect(
        &mut self,
        effects: &'a [Effect],
        index: usize,
        script_only_paths: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        let (context, earlier_effects, later_effects) = (self.run.context, &effects[..index], &effects[index + 1..]);
        let resolve = |path: &Path, kind| {
            let is_direct = !script_only_paths.contains(path);
            resolve_file_change(context, path, kind).map(|change| FileChange { is_direct, earlier_effects, ..change })
        };
        match &effects[index] {
            Effect::Write { path, mode } => self.check_file_effect(resolve(path, ChangeKind::Write(mode))?),
            Effect::Remove { path, recursive, is_move } => {
                let (recursive, is_move) =
                    (*recursive || *is_move, *is_move && !is_destination_removed_later(later_effects));
                self.check_file_effect(resolve(path, ChangeKind::Remove { recursive, is_move })?);
            }
            Effect::Signal(call) => self.check_event(AgentEvent::Signal(call)),
            Effect::PullRequestMerge => self.check_event(AgentEvent::PullRequestMerge),
            Effect::Publish(publication) => self.check_event(AgentEvent::Publication(publication)),
            Effect::Gatepost { args } => self.check_event(AgentEvent::GatepostCommand(args)),
            Effect::Git(call) => self.check_git_call(call)?,
        }
        Ok(())
    }

    fn check_event(&mut self, event: AgentEvent) {
        debug!("effect: {}", <&str>::from(event));
        let context = self.run.context;
        self.run.run_gates(&entry_point!(check_event(context, event)));
    }

    fn check_file_effect(&mut self, change: FileChange<'a>) {
        self.prior_effects.record_change(&change);
        self.check_file_change(change);
    }

    fn check_file_change(&mut self, change: FileChange<'a>) {
        debug!("effect: {} {}", <&str>::from(change.kind), text::format_path(&change.absolute_path));
        let (context, run) = (self.run.context, &mut self.run);
        run.run_gates(&entry_point!(check_file_access(context, &change)));
        let previous_refusal_count = run.outcome.evaluation.refusals().count();
        run.run_gates(&entry_point!(check_file_change(context, &change)));
        // If the write is denied outright, findings about what it would destroy only add noise.
        if run.outcome.evaluation.refusals().count() == previous_refusal_count || run.verdict() < Verdict::Deny {
            if let Some((worktree, path)) = change.get_removed_file() {
                match self.removed_files.iter_mut().find(|(other, _)| other.id == worktree.id) {
                    Some((_, paths)) => _ = paths.insert(path.clone()),
                    None => self.removed_files.push((worktree.clone(), [path.clone()].into())),
                }
            } else {
                run.run_gates(&entry_point!(check_loss(context, PotentialLoss::File(&change))));
            }
        }
        if change.is_single_file() && self.writes.last().is_none_or(|last| last.absolute_path != change.absolute_path) {
            self.writes.push(change);
        }
    }

    fn check_git_call(&mut self, git_call: &'a GitCall) -> Result<()> {
        let context = self.run.context;
        let git_context = resolve_git_context(context, git_call, &self.prior_effects)?;

        debug!(
            "effect: git {} in {}",
            <&str>::from(&git_call.action),
            git_context
                .as_ref()
                .map_or("an unknown or other repository".to_owned(), |it| it.location.worktree_id().to_string())
        );
        self.run.run_gates(&entry_point!(check_git_invocation(context, git_call, git_context.as_ref())));
        let Some(git_context) = git_context else {
            self.prior_effects.record_git_call(None, &git_call.action);
            return Ok(());
        };
        let action = git_context.resolve_ambiguous_action(context.repo, &git_call.action)?;
        let call = PlannedGitCall { git_context: &git_context, action, prior_effects: &self.prior_effects };
        self.run.run_gates(&entry_point!(check_worktree_change(context, &call)));
        if let Some(other) = git_context.find_other_affected(context.repo, action)? {
            let call = PlannedGitCall { git_context: &other, action: &Action::ModifyWorktree, ..call };
            self.run.run_gates(&entry_point!(check_worktree_change(context, &call)));
        }
        self.run.run_gates(&entry_point!(check_git_call(context, &call)));
        self.run.run_gates(&entry_point!(check_loss(context, PotentialLoss::Git(&call))));
        if let Action::Ambiguous { word: Word::Unknown, if_path, .. } = &git_call.action
            && self.run.verdict() < Verdict::Deny
        {
            let call = PlannedGitCall { action: if_path, ..call };
            self.run.run_gates(&entry_point!(check_loss(context, PotentialLoss::AmbiguousPaths(&call))));
        }
        self.check_mv_rm_changes(&git_context, action)?;
        // With nothing to stash, git creates no entry, so a following pop would take another session's entry.
        if !matches!(action, Action::Stash(Stash::Push { .. }))
            || self.prior_effects.has_changes_to_stash(context.repo, &git_context, action)?
        {
            self.prior_effects.record_git_call(Some(git_context), action);
        }
        Ok(())
    }

    fn check_mv_rm_changes(&mut self, git_context: &GitCallContext, action: &Action) -> Result<()> {
        let (context, repo) = (self.run.context, self.run.context.repo);
        for (path, kind) in git_context.list_mv_rm_changes(action) {
            let change = FileChange { is_by_git: true, ..resolve_file_change(context, &path, kind)? };
            self.run.run_gates(&entry_point!(check_file_access(context, &change)));
            self.run.run_gates(&entry_point!(check_file_change(context, &change)));
            // `git rm` fails on an untracked file, and the discard gate handles a file that is only staged.
            if let (Action::Rm { .. }, Some((worktree, path))) = (action, &change.worktree_path)
                && !repo.has_path(repo.read_head(&worktree.id)?.commit, path)?
            {
                continue;
            }
            if change.is_directory {
                self.run.run_gates(&entry_point!(check_loss(context, PotentialLoss::File(&change))));
            } else {
                self.writes.push(change);
            }
        }
        Ok(())
    }
}
