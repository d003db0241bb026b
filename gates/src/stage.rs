//! The `stage` gate keeps an agent from staging or committing files that another session holds.
//!
//! It fails open at the command, and closed at the commit. It cannot see who made a change that no hook saw.

use gatepost_coord::consent::PendingApproval;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::BlanketStage;
use gatepost_repo::Delta;
use gatepost_repo::location::Worktree;
use gatepost_shell::Action;
use gatepost_verdict::{Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentCommit, GateChecks};
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, find_change_owner};
use crate::prediction::{PlannedGitCall, list_affected_paths};
use crate::rule_test::{Call, Policies, RuleTest, TestCase};
use crate::target::{GitCallContext, to_known_bytes};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    HeldFile,
    Blanket,
}

pub(crate) struct StageGate;

impl GateChecks for StageGate {
    fn check_git_call(&self, context: &GateContext, call: &PlannedGitCall) -> GateOutput {
        GateOutput::collect(|output| check_git_call(context, output, call))
    }

    fn check_agent_commit(&self, context: &GateContext, commit: &AgentCommit) -> GateOutput {
        GateOutput::collect(|output| check_commit(context, output, commit.worktree, commit.staged, commit.approvals))
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

fn check_git_call(context: &GateContext, output: &mut GateOutput, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let (Some(worktree), Action::Add { paths, .. } | Action::Commit { paths, .. }) = (&git_context.worktree, action)
    else {
        return Ok(());
    };
    if context.policy().blanket_stage == BlanketStage::Never
        && matches!(action, Action::Add { blanket: true, .. } | Action::Commit { all: true, .. })
    {
        let finding = PendingFinding::for_command(
            RuleId::new(Gate::Stage, Rule::Blanket),
            "git add",
            "the policy allows no blanket staging; name the files",
        );
        output.add_finding(Severity::Deny, finding.with_suggested_command("git status --short"));
    }
    // Paths known only at run time are left to the commit hook, as is a commit after an earlier command unstages files.
    if to_known_bytes(paths).is_none()
        || !may_include_held_file(context, git_context, worktree, action)?
        || (prior_effects.has_unstaged(git_context)
            && paths.is_empty()
            && matches!(action, Action::Commit { all: false, .. }))
    {
        return Ok(());
    }
    for path in list_affected_paths(git_context, action, &Default::default())? {
        let owner = find_change_owner(context, worktree, &path, &mut output.errors);
        refuse_if_held(context, output, worktree, &path, &owner);
    }
    Ok(())
}

/// A fast pre-check without starting git, since most commands name only files that are not held.
fn may_include_held_file(
    context: &GateContext,
    git_context: &GitCallContext,
    worktree: &Worktree,
    action: &Action,
) -> Result<bool> {
    let Some(held) = context.list_paths_held_by_others(&worktree.id)? else { return Ok(true) };
    let (requested_paths, includes_index) = match action {
        _ if held.is_empty() => return Ok(false),
        Action::Add { paths, .. } if !paths.is_empty() => (paths, false),
        Action::Commit { paths, all: false, include, .. } => (paths, paths.is_empty() || *include),
        _ => return Ok(true),
    };
    let Some(requested_paths) =
        git_context.resolve_literal_paths(requested_paths).filter(|_| !context.repo.is_case_insensitive())
    else {
        return Ok(true);
    };
    let is_requested = held.iter().any(|path| requested_paths.iter().any(|directory| path.is_within(directory)));
    Ok(is_requested || (includes_index && context.repo.is_any_staged(worktree, &held)?))
}

fn check_commit(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    staged: &Delta,
    approvals: &[PendingApproval],
) -> Result<()> {
    if !context.may_have_other_holders(&worktree.id)? {
        return Ok(());
    }
    for change in staged.changes_from_all_parents() {
        let owner = find_change_owner(context, worktree, &change.path, &mut output.errors);
        let mut transferred = approvals.iter().flat_map(|approval| &approval.holders);
        if !matches!(&owner, ChangeOwner::Peer(peer) if transferred.any(|(key, _)| *key == peer.key)) {
            refuse_if_held(context, output, worktree, &change.path, &owner);
        }
    }
    Ok(())
}

fn refuse_if_held(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    path: &RepoPath,
    owner: &ChangeOwner,
) {
    let build_finding = |name| {
        PendingFinding::for_path(RuleId::new(Gate::Stage, Rule::HeldFile), path, format!("{name} holds this file"))
            .with_suggested_command("git status --short")
    };
    if context.policy().covers_path(Gate::Stage, path) {
        output.block_for_owner(
            owner,
            &worktree.id,
            build_finding,
            "name your own files, as in `git commit -- FILE...`",
        );
    }
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let test_case = match rule {
        Rule::HeldFile => {
            TestCase::from_calls(Call::in_primary("git add held.txt own.txt"), Call::in_primary("git add own.txt"))
        }
        Rule::Blanket if policies.agent.policy.blanket_stage == BlanketStage::Never => {
            TestCase::from_calls(Call::in_linked("git add -A"), Call::in_linked("git add linked.txt"))
        }
        Rule::Blanket => TestCase::NotApplicable("the policy allows blanket staging".to_owned()),
    };
    RuleTest::for_agents(RuleId::new(Gate::Stage, rule), Severity::Deny, test_case)
}
