//! The `discard` gate checks what an agent's command would destroy, and whose it is.
//!
//! If it is nothing or the session's own, the call passes. If it is another session's, the call is denied. If it is
//! anyone else's, or if the checkpoint before the call has no copy of it, the person is asked. What an interpreter or a
//! compiled program destroys cannot be predicted, and is left to the checkpoints.

mod classify;
mod collector;
mod commits;
mod files;
mod git;
mod ignored;
mod owner_loss;
mod refs;
mod unknown;
mod unsaved;

pub use collector::describe_loss;
use gatepost_shell::{Effect, GitCall};
use gatepost_verdict::{Finding, FindingLocation, Gate, RuleId, Severity};
use strum::VariantArray;
pub use unsaved::check_coverage;

use crate::gate::{GateChecks, PotentialLoss};
use crate::rule_test::{Call, RuleTest, TestCase};

use crate::context::GateContext;
use crate::output::GateOutput;
use crate::rule_test::Policies;
use crate::target::GitCallContext;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    PeerWork,
    OthersWork,
    UnknownTarget,
    Unsaved,
}

impl Rule {
    pub fn id(self) -> RuleId {
        RuleId::new(Gate::Discard, self)
    }
}

pub(crate) struct DiscardGate;

impl GateChecks for DiscardGate {
    fn check_git_invocation(&self, _: &GateContext, call: &GitCall, _: Option<&GitCallContext>) -> GateOutput {
        GateOutput::collect(|output| {
            if call.paths.is_none() { unknown::check_unknown_directory(output, &call.action) } else { Ok(()) }
        })
    }

    fn check_loss(&self, context: &GateContext, loss: PotentialLoss) -> GateOutput {
        GateOutput::collect(|output| match loss {
            PotentialLoss::File(change) => files::check_file_change(context, output, change),
            PotentialLoss::RemovedFiles(worktree, paths) => {
                files::check_removed_files(context, output, worktree, paths)
            }
            PotentialLoss::Git(call) => git::check_git_call(context, output, call),
            PotentialLoss::AmbiguousPaths(call) => {
                unknown::check_possible_paths(context, output, call.git_context, call.action)
            }
            PotentialLoss::Worktree(worktree) => {
                files::check_worktree_removal(context, output, "ExitWorktree", worktree, true, true)
            }
        })
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

/// Whether `effect` is of a kind that can destroy work. It reads nothing, so it still answers when all else has failed.
pub fn may_discard(effect: &Effect) -> bool {
    match effect {
        Effect::Remove { is_move: moved, .. } => !moved,
        Effect::Git(call) => classify::classify_destructive(&call.action).is_some(),
        _ => false,
    }
}

/// The finding for a call that may destroy work and was not evaluated in full.
pub fn build_unevaluated_finding(severity: Severity) -> Finding {
    Finding {
        rule: Rule::Unsaved.id(),
        severity,
        location: FindingLocation::from_path(gatepost_core::paths::RepoPath::new("this call")),
        message: "it can destroy work, and the evaluation failed, so whose work and whether it is saved are unknown"
            .to_owned(),
        suggested_command: None,
        fingerprint: None,
    }
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let (severity, violation, negative_control) = match rule {
        Rule::PeerWork => (Severity::Deny, Call::in_primary("git reset --hard"), Call::in_linked("git reset --hard")),
        Rule::OthersWork => (
            Severity::Ask,
            Call::in_primary("git checkout -- unowned.txt"),
            Call::in_primary("git checkout -- own.txt"),
        ),
        Rule::UnknownTarget => (
            Severity::Ask,
            Call::in_linked("git -C \"$(./where)\" reset --hard"),
            Call::in_linked("git -C \"$(./where)\" log"),
        ),
        Rule::Unsaved => {
            (Severity::Ask, Call::in_linked("git clean -f huge.bin"), Call::in_linked("git clean -n huge.bin"))
        }
    };
    RuleTest::for_agents(rule.id(), severity, TestCase::from_calls(violation, negative_control))
}
