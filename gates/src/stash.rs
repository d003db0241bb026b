//! The `stash` gate checks an agent's use of the stash, which every worktree of a clone shares.
//!
//! It fails open, with a notice.

use gatepost_core::{Result, text};
use gatepost_repo::StashEntry;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_shell::{Action, Stash};
use gatepost_verdict::{Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::GateChecks;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, find_change_owner, find_stash_owner};
use crate::prediction::{PlannedGitCall, list_affected_entries, list_affected_paths};
use crate::rule_test::{Call, Policies, RuleTest, TestCase};
use crate::target::GitCallContext;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    ForeignEntry,
    OthersEntry,
    HeldFile,
}

pub(crate) struct StashGate;

impl GateChecks for StashGate {
    fn check_git_call(&self, context: &GateContext, call: &PlannedGitCall) -> GateOutput {
        GateOutput::collect(|output| check_git_call(context, output, call))
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

fn check_git_call(context: &GateContext, output: &mut GateOutput, call: &PlannedGitCall) -> Result<()> {
    let &PlannedGitCall { git_context, action, prior_effects } = call;
    let Some(worktree) = &git_context.worktree else { return Ok(()) };
    match action {
        Action::Stash(Stash::Push { .. }) | Action::Integrate { autostash: true, .. } => {
            check_stash_push(context, output, git_context, worktree, action)
        }
        Action::Stash(command) => {
            // `discard` evaluates a plain drop. After an apply it loses nothing, and has the effect of a pop.
            let is_apply = |(_, earlier): (_, &Action)| matches!(earlier, Action::Stash(Stash::Apply(_)));
            let is_pop = matches!(command, Stash::Pop(_) | Stash::Branch { .. })
                || (matches!(command, Stash::Drop(_)) && prior_effects.calls_in_clone().any(is_apply));
            let entries = list_affected_entries(context.repo, git_context, command, prior_effects)?;
            entries.iter().try_for_each(|entry| evaluate_entry(context, output, worktree, entry, command, is_pop))
        }
        _ => Ok(()),
    }
}

fn check_stash_push(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    worktree: &Worktree,
    action: &Action,
) -> Result<()> {
    if !context.may_have_other_holders(&worktree.id)? {
        return Ok(());
    }
    for path in list_affected_paths(git_context, action, &Default::default())? {
        let build_finding = |name| {
            PendingFinding::for_path(
                RuleId::new(Gate::Stash, Rule::HeldFile),
                &path,
                format!("{name} holds this file, and a stash would take it from under it"),
            )
        };
        // Subagents of one session share its stashes.
        if let owner @ ChangeOwner::Peer(_) = find_change_owner(context, worktree, &path, &mut output.errors) {
            output.block_for_owner(
                &owner,
                &worktree.id,
                build_finding,
                "stash only your own files, with `git stash push -- FILE...`",
            );
        }
    }
    Ok(())
}

fn evaluate_entry(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    entry: &StashEntry,
    command: &Stash,
    is_pop: bool,
) -> Result<()> {
    let owner = find_stash_owner(context, entry);
    if matches!(owner, ChangeOwner::Caller) {
        return Ok(());
    }
    let build_finding = |rule: Rule, origin: String| -> Result<PendingFinding> {
        let is_own = |other: &StashEntry| matches!(find_stash_owner(context, other), ChangeOwner::Caller);
        let own_entry = context.repo.list_stashes()?.into_iter().find(is_own).map(|own| own.id);
        let advice =
            own_entry.map_or("this session has none".to_owned(), |id| format!("this session's newest is {id}"));
        let message = format!("the entry {} was made {origin}; {advice}", text::quote_name(&entry.subject));
        let suggested_command = own_entry.map_or("git stash list".to_owned(), |id| format!("git stash apply {id}"));
        Ok(PendingFinding::for_command(RuleId::new(Gate::Stash, rule), "git stash", message)
            .with_suggested_command(suggested_command))
    };
    match (find_foreign_origin(context, worktree, entry)?, &owner) {
        (Some(origin), _) => {
            output.add_finding(Severity::Deny, build_finding(Rule::ForeignEntry, format!("in {origin}"))?)
        }
        (None, ChangeOwner::Peer(peer)) if is_pop || matches!(command, Stash::Apply(_)) => {
            let finding = build_finding(Rule::ForeignEntry, format!("by {}", peer.session))?;
            output.block_for_peer(peer, &worktree.id, finding, "leave that entry in the stash");
        }
        (None, ChangeOwner::Unknown) if is_pop => {
            let origin = "by the person or an ended session, and this would remove it from the stash";
            output.add_finding(Severity::Ask, build_finding(Rule::OthersEntry, origin.to_owned())?);
        }
        _ => {}
    }
    Ok(())
}

/// The worktree that made `entry`, unless that can be `worktree` or the caller's home.
fn find_foreign_origin(context: &GateContext, worktree: &Worktree, entry: &StashEntry) -> Result<Option<WorktreeId>> {
    let is_local =
        |other: &Worktree| other.id == worktree.id || context.session.home_worktree.as_ref() == Some(&other.id);
    let (local, foreign): (Vec<_>, Vec<_>) = context.repo.worktrees()?.iter().partition(|other| is_local(other));
    for candidate in local.into_iter().chain(foreign) {
        if context.repo.could_have_stashed(candidate, entry)? {
            return Ok((!is_local(candidate)).then(|| candidate.id.clone()));
        }
    }
    Ok(None)
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let test_case = match rule {
        Rule::ForeignEntry => {
            TestCase::from_calls(Call::in_linked("git stash pop"), Call::in_linked("git stash && git stash pop"))
        }
        Rule::OthersEntry => TestCase::from_calls(
            Call::in_primary("git stash pop 1"),
            Call::in_primary("git stash push own.txt && git stash pop"),
        ),
        Rule::HeldFile => {
            TestCase::from_calls(Call::in_primary("git stash"), Call::in_primary("git stash push own.txt"))
        }
    };
    let severity = if rule == Rule::OthersEntry { Severity::Ask } else { Severity::Deny };
    RuleTest::for_agents(RuleId::new(Gate::Stash, rule), severity, test_case)
}
