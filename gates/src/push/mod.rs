//! The `push` gate checks each pushed ref by its destination: protected refs, and commits that a force would erase.
//!
//! It fails closed. It cannot see a push that runs no hooks, or a merge made on the code host.

mod finding;
mod protected;
mod pruning;
mod rule_tests;

use finding::{BEHIND_MESSAGE, build_finding, quote_remote_name, suggest_pull};
use gatepost_checkpoints::snapshot;
use gatepost_core::{Result, text};
use gatepost_policy::Landing;
use gatepost_repo::ObjectId;
use gatepost_verdict::{Evaluation, Finding, Gate, RuleId, Severity};
use protected::check_protected_ref;
use pruning::{DeletionMode, check_implicit_deletion, detect_deletion_mode, list_mirror_deletions};
use rule_tests::build_rule_test;
use strum::VariantArray;

use crate::context::{GateContext, PushContext, RefUpdate};
use crate::gate::{AgentEvent, GateChecks};
use crate::output::{GateOutput, PendingFinding};
use crate::rule_test::{Policies, RuleTest};

const COORDINATION_REF_PREFIXES: [&str; 2] = ["refs/gatepost/claims/", "refs/gatepost/numbers/"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    ProtectedRef,
    UnseenWork,
    SnapshotRef,
    CoordinationRef,
    PullRequestMerge,
    Landing,
}

pub(crate) struct PushGate;

impl GateChecks for PushGate {
    fn check_ref_updates(&self, push: &PushContext) -> GateOutput {
        let (mut evaluation, deletion_mode) = (Evaluation::default(), detect_deletion_mode(push));
        let mirror_deletions = (deletion_mode == DeletionMode::Mirror).then(|| list_mirror_deletions(push));
        let mirror_deletions =
            mirror_deletions.and_then(|listed| evaluation.record_if_error(listed)).unwrap_or_default();
        for update in push.updates.iter().chain(&mirror_deletions) {
            let finding = evaluation.record_if_error(check_update(push, update, deletion_mode));
            evaluation.findings.extend(finding.flatten());
        }
        evaluation.into()
    }

    fn check_event(&self, context: &GateContext, event: AgentEvent) -> GateOutput {
        GateOutput::collect(|output| {
            if let AgentEvent::PullRequestMerge = event {
                let message = "this changes the target branch on the code host, where the push guard cannot see it";
                let rule = RuleId::new(Gate::Push, Rule::PullRequestMerge);
                output.add_finding(Severity::Ask, PendingFinding::for_command(rule, "gh pr merge", message));
            }
            if let AgentEvent::GatepostCommand(args) = event
                && is_landing(args)
                && context.policy().landing == Landing::Ask
            {
                let message = "this puts commits on trunk, which the person must approve";
                let finding =
                    PendingFinding::for_command(RuleId::new(Gate::Push, Rule::Landing), "gatepost land", message);
                output.add_finding(Severity::Ask, finding);
            }
            Ok(())
        })
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

/// Whether `gatepost` with `args` would move trunk.
pub fn is_landing(args: &[String]) -> bool {
    args.iter().find(|arg| !arg.starts_with('-')).is_some_and(|subcommand| subcommand == "land")
        && !args.iter().any(|arg| ["--dry-run", "--help", "-h"].contains(&arg.as_str()))
}

fn check_update(push: &PushContext, update: &RefUpdate, deletion_mode: DeletionMode) -> Result<Option<Finding>> {
    let (policy, trunk) = (&push.effective_policy.policy, push.effective_policy.resolve_trunk(push.repo)?);
    if update.source.starts_with(snapshot::TIP_REF_PREFIX.as_bytes()) {
        let message =
            "this ref keeps discarded commits for `gatepost undo`, and stays in this clone; push branches by name"
                .to_owned();
        return Ok(Some(build_finding(Rule::SnapshotRef, update, message, None)));
    }
    if COORDINATION_REF_PREFIXES.iter().any(|prefix| update.destination.starts_with(prefix.as_bytes())) {
        let message = "this would overwrite or delete the claims and numbers on the remote; push branches by name";
        return Ok(Some(build_finding(Rule::CoordinationRef, update, message.to_owned(), None)));
    }
    if policy.protects_ref(&trunk.name, &update.destination) {
        return check_protected_ref(push, update);
    }
    if let (None, Some(old), DeletionMode::Prune | DeletionMode::Mirror) = (update.new, update.old, deletion_mode) {
        return check_implicit_deletion(push, update, old);
    }
    let (Some(new), Some(old), Some(branch)) =
        (update.new, update.old, update.destination.strip_prefix(b"refs/heads/"))
    else {
        return Ok(None);
    };
    if push.repo.is_reachable(&[new], old)?
        || push.repo.is_reachable(&[list_former_tips(push, update)?, Vec::from_iter(trunk.remote)].concat(), old)?
    {
        return Ok(None);
    }
    if !push.repo.has_object(old) {
        return Ok(Some(build_finding(
            Rule::UnseenWork,
            update,
            BEHIND_MESSAGE.to_owned(),
            suggest_pull(push, update)?,
        )));
    }
    let message = format!(
        "the remote is at {}, which this branch has never contained, so the push would erase someone's commits; \
         merge or rebase onto them first",
        old.to_hex_with_len(10)
    );
    let build_log_command = |remote| {
        format!(
            "git fetch {remote} {} && git log --oneline {}..FETCH_HEAD",
            text::quote_shell_word([b"refs/heads/", branch].concat()),
            new.to_hex_with_len(12)
        )
    };
    Ok(Some(build_finding(Rule::UnseenWork, update, message, quote_remote_name(push).map(build_log_command))))
}

/// Lists every commit that the pushed branch has pointed to.
fn list_former_tips(push: &PushContext, update: &RefUpdate) -> Result<Vec<ObjectId>> {
    // For `HEAD` or a revision, use the current branch and the local branch named like the destination.
    let branches = if update.source.starts_with(b"refs/heads/") {
        vec![update.source.clone()]
    } else {
        vec![push.repo.read_symbolic_ref(b"HEAD")?.unwrap_or_else(|| "HEAD".into()), update.destination.clone()]
    };
    let mut ids = Vec::new();
    for branch in branches {
        if let Some(tip) = push.repo.resolve_ref(&branch)? {
            ids.push(tip);
            ids.extend(push.repo.read_reflog_ids(&branch)?);
        }
    }
    Ok(ids)
}
