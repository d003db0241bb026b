//! Runs the commits of a landing through the gates. The caller runs the policy's checks.

use gatepost_repo::{ExcludedHistory, ObjectId, Trunk};
use gatepost_verdict::Evaluation;

use super::commit::evaluate_range;
use super::evaluate_gates;
use super::push::scan_new_commits;
use crate::context::{PushContext, RefUpdate, RepositoryContext};
use crate::registry::entry_point;

/// Evaluates the commits that `new` adds to `old`, as a push of them would.
pub fn evaluate_landing(context: &RepositoryContext, old: ObjectId, new: ObjectId) -> Evaluation {
    let scan = || {
        let published = context.effective_policy.resolve_trunk(context.repo)?.remote;
        let excluded: Vec<_> = published.into_iter().chain([old]).collect();
        scan_new_commits(context, &[new], &context.repo.list_commits(&[new], ExcludedHistory::Only(&excluded))?)
    };
    let mut evaluation = scan().map_or_else(Evaluation::from, |report| report.evaluation);
    evaluation.extend(evaluate_range(context, old, new));
    evaluation
}

/// Evaluates whether the actor may fast-forward `trunk` on `remote`.
pub fn evaluate_trunk_push(context: &RepositoryContext, trunk: &Trunk, remote: &[u8]) -> Evaluation {
    let RepositoryContext { repo, effective_policy, actor } = *context;
    let name = [b"refs/heads/", trunk.name.as_slice()].concat();
    let (new, old) = (trunk.remote.or(trunk.local), trunk.remote);
    let updates = &[RefUpdate { source: name.clone().into(), new, destination: name.into(), old }];
    let push = PushContext {
        repo,
        effective_policy,
        actor,
        remote,
        url: remote,
        updates,
        unpublished_commits: Default::default(),
    };
    evaluate_gates(&effective_policy.policy, &entry_point!(check_ref_updates(&push)))
}
