//! The recorded results of the policy's checks for each worktree's current content. No check is run.

use std::collections::BTreeMap;

use gatepost_coord::worktree_changes::WorktreeChanges;
use gatepost_core::{ErrorKind, Result, parallel};
use gatepost_evidence::{CheckDefinition, Content, EvidenceStatus, Store};
use gatepost_policy::Policy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use serde::Serialize;

/// In ascending order of severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckResult {
    Passed,
    Waived,
    Missing,
    Flaky,
    Failed,
}

/// The result of each check, by name.
pub type CheckResults = BTreeMap<String, CheckResult>;

/// Returns the results in the order of `all_changes`.
pub fn load_check_results(repo: &Repo, policy: &Policy, all_changes: &[WorktreeChanges]) -> Vec<Result<CheckResults>> {
    parallel::map_expensive_items(all_changes, repo, |repo, changes| {
        load_for_worktree(repo, policy, changes).map_err(|error| error.with_context(&changes.worktree.id))
    })
}

fn load_for_worktree(repo: &Repo, policy: &Policy, changes: &WorktreeChanges) -> Result<CheckResults> {
    if policy.checks.is_empty() || !changes.exists_on_disk {
        return Ok(CheckResults::new());
    }
    let content = match changes.head.commit.filter(|_| changes.uncommitted.is_empty()) {
        Some(commit) => Content::from_commit(repo, commit)?,
        None => {
            let location =
                Location::from_git_dir(changes.worktree.git_dir.clone(), Some(changes.worktree.root.clone()))?;
            Content::from_worktree(&Repo::open(location)?, policy)?
        }
    };
    let store = Store::open(repo)?;
    let load_result = |definition: CheckDefinition| -> Result<_> {
        let history = match store.build_subject(definition, &content) {
            // The content includes uncommitted changes in a submodule, so it cannot have a result.
            Err(error) if error.kind() == ErrorKind::Usage => return Ok(CheckResult::Missing),
            subject => store.load_history(&subject?)?,
        };
        Ok(match history.compute_status() {
            EvidenceStatus::Passed => CheckResult::Passed,
            _ if history.effective_waiver(definition.check).is_some() => CheckResult::Waived,
            EvidenceStatus::Missing => CheckResult::Missing,
            EvidenceStatus::Flaky => CheckResult::Flaky,
            EvidenceStatus::Failed => CheckResult::Failed,
        })
    };
    CheckDefinition::list_all(policy)
        .map(|definition| Ok((definition.name.to_string(), load_result(definition)?)))
        .collect()
}
