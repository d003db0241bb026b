//! Asks about a predicted loss that the checkpoint before the call has no copy of.

use gatepost_checkpoints::recorder::Coverage;
use gatepost_checkpoints::version::Exclusion;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_verdict::{Finding, Gate, Severity};

use super::Rule;
use super::collector::describe_loss;
use crate::context::GateContext;
use crate::output::{PendingFinding, PredictedLoss};

const MAX_LISTED_PATHS: usize = 8;

/// `coverage` is that of the checkpoint in the worktree of `loss`, or the reason why there is none.
pub fn check_coverage(context: &GateContext, loss: &PredictedLoss, coverage: &Result<Coverage>) -> Option<Finding> {
    let (policy, worktree, state) = (context.policy(), &loss.worktree, context.repo.state());
    let is_at_risk = |path: &&RepoPath| {
        policy.covers_path(Gate::Discard, path)
            && path.to_absolute(&worktree.root).symlink_metadata().is_ok()
            && !policy.is_rebuildable(&worktree.root, path)
    };
    let is_own = |path: &RepoPath| context.session.key().has_created(&state, &worktree.id, path);
    let (subject, cause) = match coverage {
        Err(error) => {
            let head = context.repo.read_head(&worktree.id).ok().and_then(|head| head.commit);
            let is_untracked = |path: &&RepoPath| context.repo.has_path(head, path) != Ok(true) && !is_own(path);
            let untracked =
                loss.named_paths.iter().filter(is_untracked).filter(|_| loss.cause == "rm").filter(is_at_risk);
            let loss = PredictedLoss { paths: loss.paths.iter().chain(untracked).cloned().collect(), ..loss.clone() };
            (loss.has_known_work().then(|| describe_loss(&loss))?, error.to_string())
        }
        Ok(coverage) => {
            let mut unsaved: Vec<(_, Exclusion)> = loss
                .paths
                .union(&loss.named_paths)
                .flat_map(|path| {
                    // The loss is the smaller of the predicted path and the excluded one.
                    let narrow =
                        move |(excluded, reason)| (if path.is_within(excluded) { path } else { excluded }, reason);
                    coverage.list_unsaved(path).into_iter().map(narrow)
                })
                .filter(|(path, _)| is_at_risk(path) && !is_own(path))
                .take(MAX_LISTED_PATHS)
                .collect();
            unsaved.dedup();
            let names: Vec<_> = unsaved.iter().map(|(path, _)| text::quote_name(path.as_bytes())).collect();
            let suffix = if names.len() == MAX_LISTED_PATHS { " and possibly more" } else { "" };
            (names.join(", ") + suffix, format!("it is {}", unsaved.first()?.1))
        }
    };
    let message =
        format!("work in {} would be lost with no way back: {subject}. No copy can be kept: {cause}", worktree.id);
    let severity = policy.adjust_severity(Gate::Discard, Severity::Ask);
    Some(PendingFinding::for_command(Rule::Unsaved.id(), loss.cause, message).into_finding(severity))
}
