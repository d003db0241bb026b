//! Runs a push through the gates.

use gatepost_core::Result;
use gatepost_evidence::run::RunObserver;
use gatepost_policy::Mode;
use gatepost_repo::{Commit, ExcludedHistory, ObjectId};
use gatepost_verdict::{Evaluation, Severity};

use super::content::{ContentScan, list_content_gates};
use super::evaluate_gates;
use super::fetched_commits::scan_fetched_commits;
use crate::content::{Report, ScanTrigger};
use crate::context::{PushContext, RepositoryContext};
use crate::gate::VerificationTarget;
use crate::registry::entry_point;

/// Evaluates the refs and the commits of `push`. `policy_errors` are included in the report.
pub fn evaluate_push(push: &PushContext, policy_errors: Evaluation, observer: RunObserver) -> Report {
    let policy = &push.effective_policy.policy;
    let to_report = |result: Result<Report>| result.unwrap_or_else(|error| Evaluation::from(error).into());
    let mut report = Report::from(evaluate_gates(policy, &entry_point!(check_ref_updates(push))));
    report.merge(to_report(scan_fetched_commits(push)));
    report.evaluation.extend(evaluate_gates(policy, &entry_point!(check_pushed_commits(push))));
    report.evaluation.extend(policy_errors);
    let context = RepositoryContext { repo: push.repo, effective_policy: push.effective_policy, actor: push.actor };
    report.merge(to_report(scan_unpublished_commits(push, &context)));
    let target = VerificationTarget::Push(push.updates);
    report.evaluation.extend(evaluate_gates(policy, &entry_point!(verify_content(&context, target, observer))));
    report
}

/// Before it refuses, it asks the remote for its refs: a tag or an untracked branch there may already reach the commit.
fn scan_unpublished_commits(push: &PushContext, context: &RepositoryContext) -> Result<Report> {
    let (new_ids, history) = (push.list_new_ids(), push.list_unpublished_commits()?);
    let report = scan_new_commits(context, &new_ids, history)?;
    let is_refused = report.evaluation.refusals().next().is_some();
    let Some(Ok(remote_refs)) = is_refused.then(|| push.repo.list_remote_refs(push.url)) else { return Ok(report) };
    let published_ids = Vec::from_iter(remote_refs.into_values().chain(push.list_old_ids()));
    let remaining = push.repo.list_commits(&new_ids, ExcludedHistory::WithRemotes(&published_ids))?;
    if remaining.len() < history.len() { scan_new_commits(context, &new_ids, &remaining) } else { Ok(report) }
}

/// Runs the content gates on `history`, the new commits that `tips` reach.
pub(super) fn scan_new_commits(context: &RepositoryContext, tips: &[ObjectId], history: &[Commit]) -> Result<Report> {
    let RepositoryContext { repo, effective_policy, actor } = *context;
    let mut scan = ContentScan::new(Some(repo), effective_policy, actor, ScanTrigger::Push, &list_content_gates())?;
    let mut report = scan.scan_outgoing(repo, tips, history)?;
    // Note-level placeholder findings were already shown at commit. A gate lowered by the policy still warns.
    report.evaluation.findings.retain(|finding| {
        finding.severity > Severity::Note || effective_policy.policy.get_mode(finding.rule.gate) == Mode::Warn
    });
    report.unlisted_count *= usize::from(!report.evaluation.findings.is_empty());
    Ok(report)
}
