//! Runs a commit through the gates. [`super::content`] scans its files.

use std::time::{Duration, Instant};

use gatepost_coord::consent::PendingApproval;
use gatepost_coord::session::Session;
use gatepost_core::Result;
use gatepost_evidence::run::RunObserver;
use gatepost_repo::ObjectId;
use gatepost_verdict::{Evaluation, Gate, Severity};

use super::agent_run::AgentRun;
use super::evaluate_gates;
use crate::context::{GateContext, RepositoryContext};
use crate::gate::{AgentCommit, VerificationTarget};
use crate::output::GateOutput;
use crate::registry::entry_point;

const AGENT_COMMIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Evaluates the staged changes with all gates except `skipped_gates`. `parents` are the commits whose content does not
/// count as new.
pub fn evaluate_staged(context: &RepositoryContext, parents: &[ObjectId], skipped_gates: &[Gate]) -> Evaluation {
    let check_commit = entry_point!(check_commit(context, parents));
    evaluate_gates(&context.effective_policy.policy, &|gate| {
        if skipped_gates.contains(&gate) { GateOutput::default() } else { check_commit(gate) }
    })
}

/// Evaluates the staged changes as an action of `session`, now that the exact content of the commit is known.
pub fn evaluate_agent_commit(
    context: &RepositoryContext,
    session: &Session,
    parents: &[ObjectId],
) -> Result<Evaluation> {
    let RepositoryContext { repo, effective_policy, .. } = *context;
    let Some(worktree) = repo.location().worktree() else { return Ok(Evaluation::default()) };
    let context = GateContext::new(repo, effective_policy, session, Instant::now() + AGENT_COMMIT_TIMEOUT);
    let (staged, approvals) =
        (repo.diff_index(parents)?, PendingApproval::list_approved(&repo.state(), &session.key())?);
    let commit = AgentCommit { worktree: &worktree, staged: &staged, approvals: &approvals };
    let mut run = AgentRun::new(&context);
    run.run_gates(&entry_point!(check_agent_commit(&context, &commit)));
    let mut evaluation = run.finish().evaluation;
    // A git hook cannot prompt the user, so `Ask` becomes `Deny`.
    for finding in evaluation.findings.iter_mut().filter(|finding| finding.severity == Severity::Ask) {
        finding.severity = Severity::Deny;
    }
    Ok(evaluation)
}

/// Runs the checks of the index that may start long commands.
pub fn verify_index(context: &RepositoryContext, observer: RunObserver) -> Evaluation {
    evaluate_gates(
        &context.effective_policy.policy,
        &entry_point!(verify_content(context, VerificationTarget::Index, observer)),
    )
}

pub fn evaluate_message(context: &RepositoryContext, message: &[u8]) -> Evaluation {
    evaluate_gates(&context.effective_policy.policy, &entry_point!(check_commit_message(context, message)))
}

/// Evaluates what the commit `to` adds to `from`.
pub fn evaluate_range(context: &RepositoryContext, from: ObjectId, to: ObjectId) -> Evaluation {
    evaluate_gates(&context.effective_policy.policy, &entry_point!(check_commit_range(context, from, to)))
}
