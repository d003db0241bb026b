//! The `checkout` gate checks where an agent writes: not in another session's worktree, not in the primary from a
//! worktree of its own, and no change of branch under someone else, nor of their commits.
//!
//! It fails open, with a notice. It cannot see what interpreters and compiled programs write.

mod history;
mod location;
mod rule_tests;
mod suggestion;

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::Primary;
use gatepost_shell::{Action, Integration};
use gatepost_verdict::{Gate, RuleId};
use history::{check_branch_switch, report_rewrite, switches_branch};
use location::{check_dispatch, check_session_start, check_worktree_removal, check_write, is_harmless_update};
use rule_tests::build_rule_test;
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentEvent, GateChecks};
use crate::output::GateOutput;
use crate::ownership::{self, Completion};
use crate::prediction::PlannedGitCall;
use crate::rule_test::{Policies, RuleTest};
use crate::target::{FileChange, get_mutating_command_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    PeerWorktree,
    Primary,
    ReadOnly,
    BranchSwitch,
    PeerCommit,
    OthersCommit,
    Dispatch,
    Leftover,
}

impl Rule {
    fn id(self) -> RuleId {
        RuleId::new(Gate::Checkout, self)
    }
}

pub(crate) struct CheckoutGate;

impl GateChecks for CheckoutGate {
    fn check_file_change(&self, context: &GateContext, change: &FileChange) -> GateOutput {
        GateOutput::collect(|output| if change.is_by_git { Ok(()) } else { check_file_change(context, output, change) })
    }

    fn check_worktree_change(&self, context: &GateContext, call: &PlannedGitCall) -> GateOutput {
        GateOutput::collect(|output| check_git_call(context, output, call))
    }

    fn check_event(&self, context: &GateContext, event: AgentEvent) -> GateOutput {
        GateOutput::collect(|output| match event {
            AgentEvent::Dispatch => check_dispatch(context, output),
            AgentEvent::WorktreeRemoval(worktree) => check_worktree_removal(context, output, worktree),
            AgentEvent::SessionStart { location, directory } => {
                check_session_start(output, location, directory);
                Ok(())
            }
            _ => Ok(()),
        })
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    if let Some((worktree, path)) = change
        .worktree_path
        .as_ref()
        .filter(|(_, path)| !path.as_bytes().is_empty() && context.policy().covers_path(Gate::Checkout, path))
    {
        let is_resolution = context.session.home_worktree.as_ref() != Some(&worktree.id)
            && ownership::is_own_operation_path(context, worktree, path)?;
        let completion = if is_resolution { Completion::Own } else { Completion::Unrelated };
        check_write(context, output, worktree, path, &change.absolute_path, completion)?;
    }
    if change.is_directory {
        let mut removed = context.repo.worktrees()?.iter().filter(|worktree| change.removes_path(&worktree.root));
        removed.try_for_each(|worktree| {
            if worktree.id.is_primary() {
                check_write(
                    context,
                    output,
                    worktree,
                    &RepoPath::new("its directory"),
                    &worktree.root,
                    Completion::Unrelated,
                )
            } else {
                check_worktree_removal(context, output, worktree)
            }
        })?;
    }
    Ok(())
}

fn check_git_call(context: &GateContext, output: &mut GateOutput, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, .. } = call;
    if let Action::MoveWorktree { worktree, .. } | Action::RemoveWorktree { worktree, .. } = action
        && let Some(worktree) =
            git_context.find_worktree_by_argument(context.repo, worktree)?.filter(|worktree| !worktree.id.is_primary())
    {
        return check_worktree_removal(context, output, worktree);
    }
    let (Some(worktree), Some(command)) = (&git_context.worktree, get_mutating_command_name(action)) else {
        return Ok(());
    };
    let is_update = matches!(action, Action::Integrate { verb: Integration::Merge | Integration::Pull, .. });
    if !(is_update
        && context.policy().primary == Primary::Shared
        && is_harmless_update(context, output, git_context, worktree, action)?)
    {
        let completion = if context.session.home_worktree.as_ref() == Some(&worktree.id) {
            Completion::Unrelated
        } else {
            ownership::classify_completion(context, call, worktree)?
        };
        check_write(context, output, worktree, &RepoPath::new(command), git_context.working_directory(), completion)?;
    }
    if switches_branch(context, worktree, action)? {
        check_branch_switch(context, output, worktree, command)?;
    }
    for (commit, owner) in ownership::list_foreign_rewrites(context, call, worktree)? {
        report_rewrite(output, worktree, command, commit, &owner);
    }
    Ok(())
}
